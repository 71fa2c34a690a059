//! Puts an import's users in digest order, in bounded memory. Digests are uniform, so their leading bits cut
//! the users into nearly equal runs, which wait in unnamed files and are sorted one at a time.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Seek};

use borsh::{BorshDeserialize, BorshSerialize};
use kith_discovery::record::Locator;
use kith_wire::Result;

use crate::{Folder, io_error};

/// 128 files stay under every system's default limit on open files.
const RUN_BITS: u32 = 7;

#[derive(BorshSerialize, BorshDeserialize)]
pub struct User {
    pub locator: Locator,
    pub payload: Vec<u8>,
    /// Where the input names this user.
    pub line: u64,
}

pub struct Sorter {
    folder: Folder,
    runs: Vec<BufWriter<File>>,
}

impl Sorter {
    pub fn new(folder: &Folder) -> Result<Self> {
        let run = |_| Ok(BufWriter::with_capacity(1 << 16, tempfile::tempfile_in(folder.root())?));
        let runs = (0..1 << RUN_BITS).map(run).collect::<io::Result<_>>();
        Ok(Self { folder: folder.clone(), runs: runs.map_err(io_error("write to", folder.root()))? })
    }

    pub fn push(&mut self, user: &User) -> Result<()> {
        let run = &mut self.runs[(user.locator.digest >> (128 - RUN_BITS)) as usize];
        user.serialize(run).map_err(|error| io_error("write to", self.folder.root())(error))
    }

    /// The runs in order, each sorted by digest and then by line.
    pub fn into_runs(self) -> impl Iterator<Item = Result<Vec<User>>> {
        self.runs.into_iter().map(move |run| sorted(run).map_err(io_error("write to", self.folder.root())))
    }
}

fn sorted(run: BufWriter<File>) -> io::Result<Vec<User>> {
    let mut file = BufReader::with_capacity(1 << 16, run.into_inner()?);
    file.rewind()?;
    let mut users = Vec::new();
    while !file.fill_buf()?.is_empty() {
        users.push(User::deserialize_reader(&mut file)?);
    }
    users.sort_unstable_by_key(|user| (user.locator.digest, user.line));
    Ok(users)
}
