//! The tables of one snapshot, kept up to date from the log, and readable as they were a moment ago.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use kith_crypto::dpf;
use kith_discovery::payload;
use kith_discovery::plan::Grid;
use kith_discovery::table::{Id, Scope, TableInfo};
use kith_store::changes::Change;
use kith_store::snapshot::{Label, Snapshot};
use kith_store::{Entry, EntryKind};
use kith_table::{Delta, Full, Kernel, Table};
use kith_wire::Result;
use parking_lot::{Mutex, RwLock};

/// How far a peer may lag and still find its epoch here.
const EPOCHS_KEPT_FOR: Duration = Duration::from_secs(15);
/// A table is rebuilt at 1.15 entries a record, well before insertions begin to fail near 1.09.
const CROWDED_PERCENT: u64 = 115;

/// The tables at one epoch. Holding it keeps the deltas of all later epochs alive, and no table is copied.
struct Version {
    tables: Vec<TableInfo>,
    created: Instant,
    /// Each table's deltas to the next epoch.
    next: OnceLock<(Vec<Vec<Delta>>, Arc<Version>)>,
}

impl Drop for Version {
    /// Unlinks in a loop, since a long chain would overflow the stack.
    fn drop(&mut self) {
        let mut next = self.next.take();
        while let Some(mut version) = next.and_then(|(_, version)| Arc::into_inner(version)) {
            next = version.next.take();
        }
    }
}

/// Why a generation takes no more entries. It can be read at its last epoch until it is stale.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Frozen {
    Overfull,
    Replaced,
}

#[derive(Clone)]
pub struct Progress {
    pub epoch: u64,
    pub entry: Id,
    pub frozen: Option<Frozen>,
    /// For each table.
    pub records: Vec<u64>,
    /// Since the snapshot.
    pub changes: u64,
}

struct Timeline {
    progress: Progress,
    /// Oldest first, and never empty.
    versions: VecDeque<Arc<Version>>,
    /// When a frozen generation becomes too old to answer from.
    stale_at: Option<Instant>,
}

pub struct Generation {
    pub label: Label,
    pub base_epoch: u64,
    pub base_time: u64,
    pub loaded: Instant,
    tables: RwLock<Vec<Table>>,
    /// Apart from the tables, so that pinning an epoch never waits for a scan.
    timeline: Mutex<Timeline>,
}

impl Generation {
    /// `base` is the entry that names the snapshot.
    pub fn load(snapshot: &Snapshot, base: &Entry) -> Result<Self> {
        let (tables, label) = (snapshot.load()?, snapshot.header.label);
        let describe = |(table, scope): (&Table, Scope)| TableInfo {
            format: label.format,
            history: label.history,
            generation: label.id,
            scope,
            epoch: base.epoch,
            day: base.day(),
            geometry: table.geometry(),
            digest: table.digest(),
            servers: label.servers,
        };
        let headers = snapshot.header.tables.iter();
        let infos = tables.iter().zip(headers.clone().map(|table| table.scope)).map(describe).collect();
        let version = Version { tables: infos, created: Instant::now(), next: OnceLock::new() };
        let records = headers.map(|table| table.records).collect();
        let progress = Progress { epoch: base.epoch, entry: base.id, frozen: None, records, changes: 0 };
        Ok(Self {
            label,
            base_epoch: base.epoch,
            base_time: base.time,
            loaded: Instant::now(),
            tables: RwLock::new(tables),
            timeline: Mutex::new(Timeline { progress, versions: [Arc::new(version)].into(), stale_at: None }),
        })
    }

    pub fn progress(&self) -> Progress {
        self.timeline.lock().progress.clone()
    }

    fn head(&self) -> Arc<Version> {
        self.timeline.lock().versions.back().expect("there is always a version").clone()
    }

    /// Time enough for a server to build or fetch a generation of this size.
    pub fn handover(&self) -> Duration {
        Duration::from_secs(60 + self.head().tables[0].geometry.entries() / 500_000)
    }

    /// Whether it stopped following the log so long ago that its successor should have come.
    pub fn is_stale(&self) -> bool {
        self.timeline.lock().stale_at.is_some_and(|moment| moment <= Instant::now())
    }

    /// If it is frozen, makes it stale at once.
    pub fn end_grace(&self) {
        let stale_at = &mut self.timeline.lock().stale_at;
        *stale_at = stale_at.map(|_| Instant::now());
    }

    /// Whether a table is near enough to full that a checkpoint should size it anew.
    pub fn is_crowded(&self) -> bool {
        let crowded =
            |(table, records): (&TableInfo, u64)| records * CROWDED_PERCENT > table.geometry.entries() * 100;
        self.head().tables.iter().zip(self.progress().records).any(crowded)
    }

    /// Applies the entries that follow the current epoch, each whole or not at all.
    pub fn apply(&self, entries: &[Entry]) -> Result<()> {
        let mut tables = self.tables.write();
        for entry in entries {
            let mut progress = self.progress();
            if progress.frozen.is_some() {
                break;
            }
            assert_eq!(entry.epoch, progress.epoch + 1);
            let changes = match entry.kind {
                EntryKind::Changes => entry.changes(self.label.cell_bytes())?,
                EntryKind::Checkpoint if entry.base()?.history == self.label.history => Vec::new(),
                // Clients' states from this history must not be honoured past its end.
                EntryKind::Checkpoint | EntryKind::Import => return self.freeze(Frozen::Replaced),
            };
            let mut deltas = vec![Vec::new(); tables.len()];
            if change(&mut tables, &changes, &mut progress.records, &mut deltas).is_err() {
                for (table, deltas) in tables.iter_mut().zip(deltas) {
                    deltas.into_iter().for_each(|delta| table.apply(delta));
                }
                return self.freeze(Frozen::Overfull);
            }

            let head = self.head();
            let advance = |(info, table): (&TableInfo, &Table)| TableInfo {
                epoch: entry.epoch,
                day: entry.day(),
                digest: table.digest(),
                ..*info
            };
            let infos = head.tables.iter().zip(tables.iter()).map(advance).collect();
            let version = Arc::new(Version { tables: infos, created: Instant::now(), next: OnceLock::new() });
            head.next.get_or_init(|| (deltas, version.clone()));
            let mut timeline = self.timeline.lock();
            let changes = progress.changes + changes.len() as u64;
            timeline.progress = Progress { epoch: entry.epoch, entry: entry.id, changes, ..progress };
            timeline.versions.push_back(version);
        }
        Ok(())
    }

    fn freeze(&self, why: Frozen) -> Result<()> {
        let stale_at = Some(Instant::now() + self.handover());
        let mut timeline = self.timeline.lock();
        (timeline.progress.frozen, timeline.stale_at) = (Some(why), stale_at);
        Ok(())
    }

    pub fn forget_old_epochs(&self) {
        let versions = &mut self.timeline.lock().versions;
        while versions.get(1).is_some_and(|successor| successor.created.elapsed() > EPOCHS_KEPT_FOR) {
            versions.pop_front();
        }
    }

    /// Pins the current epoch of the smallest table that holds every change from `since` on.
    pub fn pin_latest(self: &Arc<Self>, since: Option<u32>) -> Pin {
        let version = self.head();
        let covers = |info: &TableInfo| matches!((info.scope, since), (Scope::ChangedSince { day }, Some(since)) if day <= since);
        Pin { generation: self.clone(), table: version.tables.iter().position(covers).unwrap_or(0), version }
    }

    pub fn pin(self: &Arc<Self>, epoch: u64, scope: Scope) -> Option<Pin> {
        let version =
            self.timeline.lock().versions.iter().rfind(|version| version.tables[0].epoch == epoch)?.clone();
        let table = version.tables.iter().position(|info| info.scope == scope)?;
        Some(Pin { generation: self.clone(), table, version })
    }

    /// The full table as it is now. Changes wait meanwhile.
    pub fn with_full_table<T>(&self, read: impl FnOnce(&Table) -> T) -> T {
        read(&self.tables.read()[0])
    }
}

/// The full table takes a change as it is. A table of recent changes also records a removal.
fn change(
    tables: &mut [Table],
    changes: &[Change],
    records: &mut [u64],
    deltas: &mut [Vec<Delta>],
) -> Result<(), Full> {
    for (index, ((table, records), log)) in tables.iter_mut().zip(records).zip(deltas).enumerate() {
        for Change { digest, cell } in changes {
            match cell {
                Some(cell) => *records += u64::from(table.put(*digest, cell, log)?),
                None if index == 0 => *records -= u64::from(table.remove(*digest, log)),
                None => {
                    *records += u64::from(table.put(*digest, &payload::removal(table.cell_bytes()), log)?)
                }
            }
        }
    }
    Ok(())
}

/// One table at one epoch.
#[derive(Clone)]
pub struct Pin {
    generation: Arc<Generation>,
    version: Arc<Version>,
    table: usize,
}

impl Pin {
    pub fn info(&self) -> TableInfo {
        self.version.tables[self.table]
    }

    /// Scans the table as it is now, and takes the later changes back out of the answers.
    pub fn scan(&self, grid: &Grid, keys: &dpf::Keys, kernel: Kernel) -> Vec<u8> {
        let tables = self.generation.tables.read();
        let mut answers = kith_table::scan::scan(&tables[self.table], grid, keys, kernel);
        let later = std::iter::successors(self.version.next.get(), |(_, version)| version.next.get());
        answers.include(grid, keys, later.flat_map(|(deltas, _)| deltas[self.table].iter().copied()));
        answers.records()
    }
}
