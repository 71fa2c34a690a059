//! When to start a new generation, and when the old ones leave memory and disk.

use std::time::{Duration, Instant};

use kith_discovery::table::Id;
use kith_store::changes::Base;
use kith_store::{Entry, EntryKind, Guard};
use kith_wire::Result;

use super::{Directory, Frozen, Generation, POLL, Trouble};
use crate::config::Config;
use crate::{blocking, unix_time};

/// The newest, and those that a slower peer may still be on.
const MAX_GENERATIONS: usize = 3;
const MIN_CHANGES_A_CHECKPOINT: u64 = 1 << 20;

#[derive(Clone, Copy)]
pub struct Policy {
    /// `None` for a server that copies its log from another.
    checkpoint_seconds: Option<u64>,
    retention_seconds: u64,
}

impl Policy {
    pub fn of(config: &Config) -> Self {
        let checkpoint_seconds = config.owns_directory().then_some(config.checkpoint_seconds);
        Self { checkpoint_seconds, retention_seconds: config.log_retention_seconds }
    }

    fn wants_checkpoint(&self, generation: &Generation) -> bool {
        let progress = generation.progress();
        self.checkpoint_seconds.is_some_and(|interval| {
            progress.frozen == Some(Frozen::Overfull)
                || generation.is_crowded()
                || progress.changes > (progress.records[0] / 16).max(MIN_CHANGES_A_CHECKPOINT)
                || unix_time() / interval > generation.base_time / interval
        })
    }

    /// How long the generations before this one stay: time for a slower peer to build or fetch it.
    fn handover(&self, generation: &Generation) -> Duration {
        generation.handover().min(Duration::from_secs(self.retention_seconds))
    }
}

impl Directory {
    /// Starts, loads and retires generations, for ever.
    pub async fn keep_up(&self, policy: Policy) {
        let (mut trouble, mut swept) = (Trouble::default(), None);
        loop {
            let started = Instant::now();
            let advanced = self.advance(policy).await;
            // Retiring frees space, so it goes ahead even when a full disk has stopped the rest.
            let retired = match self.newest() {
                Some(newest) => self.retire(policy, &newest, &mut swept).await,
                None => Ok(()),
            };
            // A build that keeps failing takes at most half of the time.
            let pause = if advanced.is_err() { started.elapsed().max(POLL) } else { POLL };
            trouble.report("cannot bring the snapshots up to date", advanced.and(retired)).await;
            tokio::time::sleep(pause).await;
        }
    }

    async fn advance(&self, policy: Policy) -> Result<()> {
        self.load_newest().await?;
        if let Some(newest) = self.newest().filter(|newest| policy.wants_checkpoint(newest)) {
            // Another replica may have got there first, and then there is nothing to do.
            let base = Base { format: newest.label.format, history: newest.label.history };
            self.store.append(EntryKind::Checkpoint, &base, Guard::NoBaseAfter(newest.base_epoch)).await?;
        }
        Ok(())
    }

    async fn retire(&self, policy: Policy, newest: &Generation, swept: &mut Option<Vec<Id>>) -> Result<()> {
        self.generations.send_if_modified(|generations| {
            let settled = generations
                .iter()
                .position(|generation| generation.loaded.elapsed() >= policy.handover(generation));
            let kept = settled.map_or(MAX_GENERATIONS, |index| MAX_GENERATIONS.min(index + 1));
            let retired = generations.len() > kept;
            generations.truncate(kept);
            retired
        });

        let bases = self.store.log.bases().await?;
        let is_old = |base: &Entry| {
            base.epoch <= newest.base_epoch && base.time + policy.retention_seconds <= unix_time()
        };
        let first_kept = bases.iter().rposition(is_old).unwrap_or(0);

        // The snapshot before the newest stays while the log does, to rebuild from if the newest is damaged.
        let wanted = |bases: &[Entry]| {
            let newest = bases.iter().position(|base| base.id == newest.label.id)?;
            Some(bases[newest.saturating_sub(1)..].iter().map(|base| base.id).collect::<Vec<_>>())
        };
        let Some(first) = bases.get(first_kept) else { return Ok(()) };
        if first_kept == 0 && wanted(&bases) == *swept {
            return Ok(());
        }
        // With nothing left to cut, this still finishes an erasure that a crash or a full disk interrupted.
        *swept = None;
        let truncated = self.store.log.truncate_before(first.epoch).await;
        if let Some(_lock) = self.store.folder.try_lock_drafts()?
            && let Some(wanted) = wanted(&self.store.log.bases().await?)
        {
            let folder = self.store.folder.clone();
            let wanted = blocking(move || folder.sweep(&wanted).map(|()| wanted)).await?;
            *swept = truncated.is_ok().then_some(wanted);
        }
        truncated
    }
}
