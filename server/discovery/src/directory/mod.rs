//! A server's copy of the directory: the log, and the generations of tables that follow it.
//!
//! An import or a checkpoint in the log starts a generation. Every server makes its snapshot in the background
//! and serves the older generation meanwhile, so that there is always one that all of them hold.

mod generation;
mod import;
mod snapshots;
mod store;
mod upkeep;

use std::sync::Arc;
use std::time::Duration;

use kith_discovery::table::{Id, TableInfo};
use kith_wire::{Code, Error, Result};
use parking_lot::Mutex;
use tokio::sync::{Notify, watch};

pub(crate) use self::generation::{Frozen, Generation, Pin};
pub use self::import::{Import, ImportOptions, Imported};
pub use self::store::{Edit, MAX_EDITS, Store, parse_identifier, parse_payload};
pub(crate) use self::upkeep::Policy;
use crate::blocking;
use crate::replication::Peer;

/// How soon an entry that another process wrote is seen.
pub(crate) const POLL: Duration = Duration::from_millis(100);
/// How long a lookup or a change waits for this server to reach an epoch.
const CATCH_UP_WAIT: Duration = Duration::from_secs(3);
const READ_BYTES: usize = 1 << 20;

pub(crate) struct Directory {
    pub store: Store,
    /// Who may have a snapshot that this server cannot make.
    sources: Vec<Peer>,
    /// Newest first. Receivers also hear of each new epoch.
    generations: watch::Sender<Vec<Arc<Generation>>>,
    log_grew: Notify,
    /// A generation that came out unlike the leader's, and so is fetched rather than built.
    distrusted: Mutex<Option<Id>>,
    /// Asks the follower to copy the log again from its last base.
    pub log_is_suspect: Notify,
}

impl Directory {
    pub fn new(store: Store, sources: Vec<Peer>) -> Self {
        let (generations, distrusted) = Default::default();
        Self {
            store,
            sources,
            generations,
            log_grew: Notify::new(),
            distrusted,
            log_is_suspect: Notify::new(),
        }
    }

    pub fn generations(&self) -> Vec<Arc<Generation>> {
        self.generations.borrow().clone()
    }

    pub fn newest(&self) -> Option<Arc<Generation>> {
        self.generations.borrow().first().cloned()
    }

    /// The newest generation, unless it has fallen too far behind the log to answer from.
    pub fn current(&self) -> Option<Arc<Generation>> {
        self.newest().filter(|newest| !newest.is_stale())
    }

    /// For when the log has been replaced, so that no table keeps entries that it no longer holds.
    pub fn drop_all_generations(&self) {
        self.generations.send_modify(Vec::clear);
    }

    /// Spares the wait for the next poll.
    pub fn notice_entries(&self) {
        self.log_grew.notify_one();
    }

    pub fn subscribe(&self) -> watch::Receiver<Vec<Arc<Generation>>> {
        self.generations.subscribe()
    }

    /// Waits a short while for `find` to succeed.
    async fn wait_for<T>(&self, mut find: impl FnMut(&[Arc<Generation>]) -> Option<T>) -> Option<T> {
        let (mut found, mut generations) = (None, self.subscribe());
        let search = generations.wait_for(|generations| {
            found = find(generations);
            found.is_some()
        });
        drop(tokio::time::timeout(CATCH_UP_WAIT, search).await);
        found
    }

    /// Gives a change that was just logged a moment to reach this server's tables.
    pub async fn wait_until_applied(&self, epoch: u64) {
        self.notice_entries();
        self.wait_for(|generations| {
            generations.first().filter(|newest| newest.progress().epoch >= epoch).map(drop)
        })
        .await;
    }

    /// Pins this server's copy of the first of `wanted` that it has, and says which.
    ///
    /// An older generation will do while the newest is being made, unless it has stopped at an older epoch:
    /// then the newest is worth a short wait, so that a change shows as soon as it can.
    pub async fn pin_one_of(&self, wanted: &[TableInfo]) -> Result<(usize, Pin)> {
        let find = |generations: &[Arc<Generation>], least_epoch: u64| {
            wanted.iter().enumerate().filter(|(_, table)| table.epoch >= least_epoch).find_map(
                |(index, table)| {
                    let generation =
                        generations.iter().find(|generation| generation.label.id == table.generation)?;
                    Some((index, generation.pin(table.epoch, table.scope)?))
                },
            )
        };
        let latest = wanted.first().map_or(0, |table| table.epoch);
        let found = self.wait_for(|generations| find(generations, latest)).await;
        found.or_else(|| find(&self.generations(), 0)).ok_or_else(|| {
            Error::new(
                Code::HelperUnavailable,
                "the helper has not caught up with the leader's directory yet",
            )
        })
    }

    /// Drops a generation that differs from the leader's, so that its snapshot and log are fetched afresh.
    pub fn distrust(&self, id: Id) {
        *self.distrusted.lock() = Some(id);
        if let Err(error) = self.store.folder.set_aside(&id) {
            tracing::warn!(%error, "cannot set a snapshot aside");
        }
        self.drop_generation(id);
        self.log_is_suspect.notify_one();
    }

    fn drop_generation(&self, id: Id) {
        self.generations
            .send_modify(|generations| generations.retain(|generation| generation.label.id != id));
    }

    /// Applies the rest of the log. Gives `false` if the log no longer holds the generation's last entry.
    async fn catch_up(&self, generation: &Arc<Generation>) -> Result<bool> {
        loop {
            let progress = generation.progress();
            if progress.frozen.is_some() {
                return Ok(true);
            }
            let entries = self.store.log.entries_after(progress.epoch, READ_BYTES).await?;
            if self.store.log.id_at(progress.epoch).await? != Some(progress.entry) {
                return Ok(false);
            }
            if entries.is_empty() {
                return Ok(true);
            }
            let applying = generation.clone();
            blocking(move || applying.apply(&entries)).await?;
            generation.forget_old_epochs();
            self.generations.send_modify(|_| {});
        }
    }

    async fn catch_up_all(&self) -> Result<()> {
        for generation in self.generations() {
            generation.forget_old_epochs();
            if !self.catch_up(&generation).await? {
                self.drop_generation(generation.label.id);
            }
        }
        Ok(())
    }

    /// Keeps every generation at the end of the log, for ever.
    pub async fn follow_log(&self) {
        let mut trouble = Trouble::default();
        loop {
            trouble.report("cannot apply the change log", self.catch_up_all().await).await;
            drop(tokio::time::timeout(POLL, self.log_grew.notified()).await);
        }
    }
}

/// Logs a background task's failure once, not at every attempt, and slows the attempts down.
#[derive(Default)]
pub(crate) struct Trouble {
    last: Option<Error>,
    failures: u32,
}

impl Trouble {
    pub async fn report(&mut self, task: &str, result: Result<()>) {
        let Err(error) = result else {
            if std::mem::take(self).last.is_some() {
                tracing::info!(from = task, "recovered");
            }
            return;
        };
        if self.last.as_ref() != Some(&error) {
            tracing::error!(code = error.code.name(), error = error.message, "{task}");
        }
        self.last = Some(error);
        self.failures += 1;
        tokio::time::sleep(POLL * self.failures.min(10)).await;
    }
}
