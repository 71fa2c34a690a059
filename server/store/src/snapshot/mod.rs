//! A snapshot file: a header, every record in digest order, and the tables built from them.
//! docs/storage.md gives the layout.

mod checkpoint;
mod header;
mod share;
mod write;

use std::fs::File;
use std::hash::Hasher;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use kith_crypto::Block;
use kith_crypto::block::read_block;
use kith_discovery::table::Scope;
use kith_table::{Memory, Table};
use kith_wire::{Code, Error, Result};
use twox_hash::XxHash3_64;

pub use self::checkpoint::Pending;
pub use self::header::{Header, Label, Section, TableHeader};
pub use self::share::{deal_shares, deal_whole};
pub use self::write::Writer;
use crate::io_error;

/// The tables of recent changes reach back this many days before their snapshot's day.
pub const WINDOW_DAYS: [u32; 3] = [1, 7, 30];

const REMOVED: u32 = 1 << 31;
const ROW_HEAD_BYTES: usize = 20;
const ROWS_A_READ: usize = 8192;

/// A user, or the trace of one who left lately.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub digest: Block,
    /// The day of the last change, or 0 for a row that is as it was imported.
    pub day: u32,
    /// `None` for a user who left.
    pub cell: Option<&'a [u8]>,
}

impl<'a> Row<'a> {
    fn read(bytes: &'a [u8]) -> Self {
        let (head, cell) = bytes.split_at(ROW_HEAD_BYTES);
        let stamp = u32::from_le_bytes(*head.last_chunk().expect("a row has a stamp"));
        Self { digest: read_block(head), day: stamp & !REMOVED, cell: (stamp & REMOVED == 0).then_some(cell) }
    }

    fn write(&self, cell_bytes: usize, bytes: &mut Vec<u8>) {
        bytes.extend(self.digest.to_le_bytes());
        bytes.extend((self.day | if self.cell.is_none() { REMOVED } else { 0 }).to_le_bytes());
        let end = bytes.len() + cell_bytes;
        bytes.extend(self.cell.unwrap_or_default());
        bytes.resize(end, 0);
    }

    fn is_in(&self, scope: Scope) -> bool {
        match scope {
            Scope::Full => self.cell.is_some(),
            Scope::ChangedSince { day } => self.day >= day.max(1),
        }
    }
}

pub struct Snapshot {
    path: PathBuf,
    file: File,
    pub header: Header,
}

impl Snapshot {
    /// Checks the header. Each section is checked when it is read. Damage has the code `Malformed`.
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).map_err(io_error("open", path))?;
        let header = Header::read(&file, path)?;
        Ok(Self { path: path.into(), file, header })
    }

    /// Maps the tables, after checking the whole file. Changes to them stay in memory.
    pub fn load(&self) -> Result<Vec<Table>> {
        self.read_rows(|_| Ok(()))?;
        let load = |table: &TableHeader| {
            let Section { offset, bytes, checksum } = table.section;
            let memory =
                Memory::mapped(&self.file, offset, bytes as usize).map_err(io_error("map", &self.path))?;
            if XxHash3_64::oneshot(memory.bytes()) != checksum {
                return Err(damaged(&self.path, "a table fails its checksum"));
            }
            Ok(Table::from_parts(
                table.geometry,
                self.header.label.format.cell_bytes(table.scope),
                memory,
                table.sum,
            ))
        };
        self.header.tables.iter().map(load).collect()
    }

    /// Gives the rows in runs. Damage shows only at the end, so nothing made from them counts before that.
    fn read_rows(&self, visit: impl FnMut(Rows<'_>) -> Result<()>) -> Result<()> {
        read_rows(&self.file, &self.path, self.header.rows, self.header.label.cell_bytes(), visit)
    }
}

type Rows<'a> = std::iter::Map<std::slice::ChunksExact<'a, u8>, fn(&'a [u8]) -> Row<'a>>;

fn read_rows(
    mut file: &File,
    path: &Path,
    section: Section,
    cell_bytes: usize,
    mut visit: impl FnMut(Rows<'_>) -> Result<()>,
) -> Result<()> {
    let row_bytes = ROW_HEAD_BYTES + cell_bytes;
    let mut buffer = vec![0; ROWS_A_READ * row_bytes];
    let mut hasher = XxHash3_64::new();
    let failed = io_error("read", path);
    file.seek(SeekFrom::Start(section.offset)).map_err(&failed)?;
    for done in (0..section.bytes).step_by(buffer.len()) {
        let run = &mut buffer[..(section.bytes - done).min((ROWS_A_READ * row_bytes) as u64) as usize];
        file.read_exact(run).map_err(&failed)?;
        hasher.write(run);
        visit(run.chunks_exact(row_bytes).map(Row::read))?;
    }
    if hasher.finish() == section.checksum {
        Ok(())
    } else {
        Err(damaged(path, "its records fail their checksum"))
    }
}

fn damaged(path: &Path, how: &str) -> Error {
    Error::new(Code::Malformed, format!("the snapshot {} is damaged: {how}", path.display()))
}
