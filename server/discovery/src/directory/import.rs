//! Replaces the directory with a list of users. Nothing changes until the log names the finished snapshot.

use kith_contacts::{Identifier, RULES_VERSION};
use kith_crypto::oprf;
use kith_discovery::payload;
use kith_discovery::record;
use kith_discovery::table::{Format, Mode};
use kith_net::random;
use kith_store::changes::{Base, SECONDS_A_DAY, body};
use kith_store::snapshot::{Header, Label, Row, Writer};
use kith_store::sorter::{Sorter, User};
use kith_store::{EntryKind, Guard};
use kith_wire::Result;

use super::Store;
use super::store::locate;
use crate::{invalid, unix_time};

const BATCH: usize = 1 << 14;

#[derive(Clone, Copy, Default)]
pub struct ImportOptions {
    pub plain: bool,
    /// `None` takes the longest payload.
    pub payload_bytes: Option<u8>,
    /// Blind with a fresh key, whatever became of the old one.
    pub new_key: bool,
}

pub struct Imported {
    pub users: u64,
    pub format: Format,
    pub epoch: u64,
}

/// [`Import::add`] every user, then [`Import::finish`]. Both compute on the calling thread and on every core.
pub struct Import {
    store: Store,
    options: ImportOptions,
    key: Option<oprf::Key>,
    sorter: Sorter,
    inputs: Vec<Vec<u8>>,
    /// Each input's payload and line.
    details: Vec<(Vec<u8>, u64)>,
    longest_payload: u8,
}

impl Import {
    pub async fn begin(store: &Store, options: ImportOptions) -> Result<Self> {
        let current = store.base().await?.map_or(Mode::Plain, |(base, _)| base.format.mode);
        let key = match (options.plain, options.new_key, current) {
            (true, ..) => None,
            (_, true, _) => Some(oprf::Key::random(&mut random::prg())),
            (_, _, Mode::Plain) => store.keyring.read()?.pop(),
            (_, _, blinded) => store.keyring.key_for(blinded)?,
        };
        let sorter = Sorter::new(&store.folder)?;
        Ok(Self {
            store: store.clone(),
            options,
            key,
            sorter,
            inputs: Vec::new(),
            details: Vec::new(),
            longest_payload: 0,
        })
    }

    /// `payload` is at most 64 bytes, and empty where there is none.
    pub fn add(&mut self, identifier: &Identifier, payload: &[u8], line: u64) -> Result<()> {
        let limit = self.options.payload_bytes.unwrap_or(payload::MAX_PAYLOAD_BYTES);
        if payload.len() > limit.into() {
            return Err(invalid(format!(
                "line {line}: the payload is too long: {} bytes, and --payload-bytes is {limit}",
                payload.len()
            )));
        }
        self.longest_payload = self.longest_payload.max(payload.len() as u8);
        self.inputs.push(record::input(identifier));
        self.details.push((payload.to_vec(), line));
        if self.inputs.len() == BATCH { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        for (locator, (payload, line)) in
            locate(&self.inputs, self.key.as_ref()).into_iter().zip(self.details.drain(..))
        {
            self.sorter.push(&User { locator, payload, line })?;
        }
        self.inputs.clear();
        Ok(())
    }

    pub async fn finish(mut self) -> Result<Imported> {
        self.flush()?;
        let mode = self.key.as_ref().map_or(Mode::Plain, |key| Mode::Blinded { key: key.id() });
        let payload_bytes = self.options.payload_bytes.unwrap_or(self.longest_payload);
        let format = Format { mode, rules: RULES_VERSION, payload_bytes };
        let (keyring, new_key) = (&self.store.keyring, self.key.filter(|_| self.options.new_key));
        let fill = |writer: &mut Writer| {
            write_rows(self.sorter, payload_bytes, writer)?;
            // Both keys are on disk while the directory changes over, so a crash at any point leaves the right one.
            let both = |key: &oprf::Key| [keyring.read().unwrap_or_default(), vec![key.clone()]].concat();
            new_key.as_ref().map_or(Ok(()), |key| keyring.write(&both(key)))
        };
        let (header, epoch) = self.store.replace(format, fill).await?;
        new_key.map_or(Ok(()), |key| keyring.write(&[key]))?;
        Ok(Imported { users: header.tables[0].records, format, epoch })
    }
}

fn write_rows(sorter: Sorter, payload_bytes: u8, writer: &mut Writer) -> Result<()> {
    let version = random::bytes();
    for run in sorter.into_runs() {
        for same in run?.chunk_by(|a, b| a.locator.digest == b.locator.digest) {
            let User { locator, payload, line } = &same[0];
            if let Some(other) = same.iter().find(|other| other.payload != *payload) {
                return Err(invalid(format!(
                    "lines {line} and {} hold the same identifier with two different payloads",
                    other.line
                )));
            }
            let cell = payload::seal(payload, payload_bytes, locator.payload_key, version);
            writer.push(Row { digest: locator.digest, day: 0, cell: Some(&cell) })?;
        }
    }
    Ok(())
}

impl Store {
    /// Makes the rows that `fill` writes the whole directory, and gives the epoch at which they are.
    pub async fn replace(
        &self,
        format: Format,
        fill: impl FnOnce(&mut Writer) -> Result<()>,
    ) -> Result<(Header, u64)> {
        let _lock = self.folder.lock_drafts()?;
        let day = (unix_time() / SECONDS_A_DAY) as u32;
        let label = Label { id: random::bytes(), format, history: random::bytes(), day, servers: 2 };
        let mut writer = Writer::new(&self.folder, label)?;
        fill(&mut writer)?;
        let header = writer.finish()?;
        Ok((header, self.log_import(label).await?))
    }

    pub(crate) async fn log_import(&self, label: Label) -> Result<u64> {
        let base = body(&Base { format: label.format, history: label.history });
        let entry = self.log.append(label.id, unix_time(), EntryKind::Import, base, Guard::None).await?;
        Ok(entry.expect("there is no guard to fail").epoch)
    }
}
