//! The change log: entries with consecutive epochs.

use borsh::{BorshDeserialize, BorshSerialize};
use kith_wire::{Result, encode};
use twox_hash::XxHash3_64;

use super::Database;
use super::connection::{Access, Connection, Outcome, Row, Value, damaged, fatal};

/// `kith_latest` has the last epoch of each kind of base, so that guards outlive truncation.
/// `kith_deletions` counts deletions and purges, so that a crash between the two is made good.
pub(super) const TABLES: &[&str] = &[
    "CREATE TABLE kith_log (epoch BIGINT PRIMARY KEY, id BYTEA NOT NULL UNIQUE, time BIGINT NOT NULL,
        kind BIGINT NOT NULL, body BYTEA NOT NULL, checksum BYTEA NOT NULL)",
    "CREATE INDEX kith_log_bases ON kith_log (epoch) WHERE kind <> 0",
    "CREATE TABLE kith_latest (kind BIGINT PRIMARY KEY, epoch BIGINT NOT NULL)",
    "CREATE TABLE kith_deletions (made BIGINT PRIMARY KEY, purged BIGINT NOT NULL)",
    "INSERT INTO kith_deletions VALUES (0, 0)",
];

const MAX_BATCH: u64 = 4096;

#[derive(Clone, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Entry {
    pub epoch: u64,
    /// Chosen at random by the writer.
    pub id: [u8; 16],
    /// Unix seconds. It never decreases along the log.
    pub time: u64,
    pub kind: EntryKind,
    pub body: Vec<u8>,
}

impl Entry {
    pub const MAX_BODY: usize = 16 << 20;
    /// What an encoded entry takes besides its body.
    pub const OVERHEAD: usize = 37;

    /// Neither database checks its rows by default, and an altered one would reach every server's table.
    fn checksum(&self) -> [u8; 8] {
        XxHash3_64::oneshot(&encode(self)).to_le_bytes()
    }
}

/// Leaves out the body, which holds users' digests.
impl std::fmt::Debug for Entry {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { epoch, time, kind, body, .. } = self;
        write!(formatter, "{kind:?} at epoch {epoch}, time {time}, of {} bytes", body.len())
    }
}

/// A checkpoint or an import is a base. The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
#[borsh(use_discriminant = true)]
pub enum EntryKind {
    Changes = 0,
    Checkpoint = 1,
    Import = 2,
}

/// A condition on the entries after an epoch, truncated ones included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guard {
    None,
    NoImportAfter(u64),
    NoBaseAfter(u64),
}

impl Database {
    /// Durably adds an entry after the last, or at epoch 1. Gives `None` if `guard` fails.
    /// If the log holds `id` already, gives that entry and changes nothing.
    pub async fn append(
        &self,
        id: [u8; 16],
        time: u64,
        kind: EntryKind,
        body: Vec<u8>,
        guard: Guard,
    ) -> Result<Option<Entry>> {
        let append = move |db: &mut dyn Connection| {
            if let Some(stored) = select(db, "id = $1", &[id[..].into()])?.pop() {
                return Ok(Some(stored));
            }
            if !holds(db, guard)? {
                return Ok(None);
            }
            let (epoch, time) = last(db)?.map_or((1, time), |last| (last.epoch + 1, time.max(last.time)));
            let entry = Entry { epoch, id, time, kind, body: body.clone() };
            insert(db, &entry)?;
            Ok(Some(entry))
        };
        self.writer.transaction(Access::WRITE, append).await
    }

    /// Stores another log's entries as they are, all or none. They must be consecutive, and follow
    /// the last entry if there is one. `reset` first erases the log, as [`Database::truncate_before`] does.
    /// Repeating the latest copy changes nothing.
    pub async fn copy(&self, entries: &[Entry], reset: bool) -> Result<()> {
        let entries = entries.to_vec();
        let copy = move |db: &mut dyn Connection| {
            if reset {
                delete_before(db, u64::MAX)?;
                db.query("DELETE FROM kith_latest", &[])?;
            }
            let last = last(db)?;
            if last.as_ref().map(|last| (last.epoch, last.id))
                == entries.last().map(|new| (new.epoch, new.id))
            {
                return Ok(());
            }
            let mut previous = last.map(|last| last.epoch);
            for entry in &entries {
                if let Some(previous) = previous.filter(|previous| previous + 1 != entry.epoch) {
                    return Err(fatal(format!(
                        "epoch {} does not continue the log at {previous}",
                        entry.epoch
                    )));
                }
                insert(db, entry)?;
                previous = Some(entry.epoch);
            }
            Ok(())
        };
        self.writer.transaction(Access::WRITE, copy).await?;
        if reset { self.writer.run(purge).await } else { Ok(()) }
    }

    /// The next entries, up to `max_bytes` when encoded and 4,096 in number, but one at least if there is
    /// one. If the log was truncated past `epoch`, the first is later than `epoch + 1`.
    pub async fn entries_after(&self, epoch: u64, max_bytes: usize) -> Result<Vec<Entry>> {
        let read = move |db: &mut dyn Connection| {
            let sizes = "SELECT epoch, CAST(length(body) AS BIGINT) FROM kith_log WHERE epoch > $1
                ORDER BY epoch LIMIT $2";
            let (mut end, mut total) = (None, 0);
            for mut row in db.query(sizes, &[epoch.into(), MAX_BATCH.into()])? {
                let next = row.number()?;
                total += row.number()? + Entry::OVERHEAD as u64;
                if end.is_some() && total > max_bytes as u64 {
                    break;
                }
                end = Some(next);
            }
            let Some(end) = end else { return Ok(Vec::new()) };
            select(db, "epoch > $1 AND epoch <= $2", &[epoch.into(), end.into()])
        };
        self.readers.transaction(Access::Read, read).await
    }

    pub async fn id_at(&self, epoch: u64) -> Result<Option<[u8; 16]>> {
        let read = move |db: &mut dyn Connection| {
            let mut rows = db.query("SELECT id FROM kith_log WHERE epoch = $1", &[epoch.into()])?;
            rows.first_mut().map(Row::bytes).transpose()
        };
        self.readers.transaction(Access::Read, read).await
    }

    pub async fn last_epoch(&self) -> Result<Option<u64>> {
        self.readers.transaction(Access::Read, |db| Ok(last(db)?.map(|last| last.epoch))).await
    }

    /// The checkpoints and imports, oldest first.
    pub async fn bases(&self) -> Result<Vec<Entry>> {
        self.readers.transaction(Access::Read, |db| select(db, "kind <> 0", &[])).await
    }

    /// Removes the entries before `epoch`, but never the last one, from which epochs count on.
    ///
    /// SQLite rewrites the remaining log, so that its files hold no trace of them. PostgreSQL frees their
    /// space for reuse, but its files, write-ahead log and backups keep the bytes until overwritten.
    pub async fn truncate_before(&self, epoch: u64) -> Result<()> {
        let delete = move |db: &mut dyn Connection| {
            let last = last(db)?.map_or(0, |last| last.epoch);
            delete_before(db, epoch.min(last))
        };
        self.writer.transaction(Access::WRITE, delete).await?;
        self.writer.run(purge).await
    }
}

struct Last {
    epoch: u64,
    id: [u8; 16],
    time: u64,
}

fn last(db: &mut dyn Connection) -> Outcome<Option<Last>> {
    let row = db.query("SELECT epoch, id, time FROM kith_log ORDER BY epoch DESC LIMIT 1", &[])?.pop();
    row.map(|mut row| Ok(Last { epoch: row.number()?, id: row.bytes()?, time: row.number()? })).transpose()
}

fn holds(db: &mut dyn Connection, guard: Guard) -> Outcome<bool> {
    let (epoch, lowest_kind) = match guard {
        Guard::None => return Ok(true),
        Guard::NoImportAfter(epoch) => (epoch, EntryKind::Import as u64),
        Guard::NoBaseAfter(epoch) => (epoch, EntryKind::Checkpoint as u64),
    };
    let later = "SELECT epoch FROM kith_latest WHERE epoch > $1 AND kind >= $2";
    Ok(db.query(later, &[epoch.into(), lowest_kind.into()])?.is_empty())
}

fn select(db: &mut dyn Connection, condition: &str, parameters: &[Value<'_>]) -> Outcome<Vec<Entry>> {
    let sql = format!(
        "SELECT epoch, id, time, kind, body, checksum FROM kith_log WHERE {condition} ORDER BY epoch"
    );
    let entry = |mut row: Row| {
        let (epoch, id, time) = (row.number()?, row.bytes()?, row.number()?);
        let kind = u8::try_from(row.number()?).ok().and_then(|kind| borsh::from_slice(&[kind]).ok());
        let entry = Entry { epoch, id, time, kind: kind.ok_or_else(damaged)?, body: row.bytes()? };
        if row.bytes::<[u8; 8]>()? != entry.checksum() {
            return Err(fatal(format!("entry {epoch} of the change log is damaged")));
        }
        Ok(entry)
    };
    db.query(&sql, parameters)?.into_iter().map(entry).collect()
}

fn insert(db: &mut dyn Connection, entry: &Entry) -> Outcome<()> {
    if entry.body.len() > Entry::MAX_BODY {
        return Err(fatal(format!("an entry is longer than the limit of {} bytes", Entry::MAX_BODY)));
    }
    if entry.epoch.max(entry.time) >= i64::MAX as u64 {
        return Err(fatal("an entry's epoch or time is out of range"));
    }
    let (epoch, kind, checksum) = (entry.epoch, entry.kind as u64, entry.checksum());
    let values = [
        epoch.into(),
        entry.id[..].into(),
        entry.time.into(),
        kind.into(),
        entry.body[..].into(),
        checksum[..].into(),
    ];
    db.query("INSERT INTO kith_log VALUES ($1, $2, $3, $4, $5, $6)", &values)?;
    if entry.kind != EntryKind::Changes {
        let latest = "INSERT INTO kith_latest VALUES ($1, $2) ON CONFLICT (kind) DO UPDATE SET epoch = $2";
        db.query(latest, &[kind.into(), epoch.into()])?;
    }
    Ok(())
}

fn delete_before(db: &mut dyn Connection, epoch: u64) -> Outcome<()> {
    if db.number("SELECT epoch FROM kith_log WHERE epoch < $1 LIMIT 1", &[epoch.into()])?.is_some() {
        db.query("DELETE FROM kith_log WHERE epoch < $1", &[epoch.into()])?;
        db.query("UPDATE kith_deletions SET made = made + 1", &[])?;
    }
    Ok(())
}

fn purge(db: &mut dyn Connection) -> Outcome<()> {
    if let Some(made) = db.number("SELECT made FROM kith_deletions WHERE made > purged", &[])? {
        db.purge()?;
        db.query("UPDATE kith_deletions SET purged = $1 WHERE purged < $1", &[made.into()])?;
    }
    Ok(())
}
