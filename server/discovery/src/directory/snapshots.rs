//! Getting the snapshot that a base entry names: from the folder, from an older snapshot, or from a peer.

use std::sync::Arc;

use kith_store::snapshot::{Pending, Snapshot};
use kith_store::{Entry, EntryKind};
use kith_wire::{Code, Error, Result};

use super::{Directory, Generation, READ_BYTES};
use crate::{blocking, replication};

impl Directory {
    /// Serves the newest snapshot on disk, if there is one, while a newer one may still have to be made.
    pub async fn load_from_disk(&self) -> Result<()> {
        for base in self.store.log.bases().await?.iter().rev().filter(|base| self.has_file(base)) {
            match self.install(base).await {
                Err(error) if error.code == Code::Malformed => {
                    tracing::error!(error = error.message, "passing over a snapshot")
                }
                result => {
                    // Before the restart this server may have answered from a later epoch, and must not go back.
                    self.generations().iter().for_each(|generation| generation.end_grace());
                    return result;
                }
            }
        }
        Ok(())
    }

    /// Makes the log's last base the newest generation, unless it is already.
    pub async fn load_newest(&self) -> Result<()> {
        let bases = self.store.log.bases().await?;
        let Some((base, earlier)) = bases.split_last() else { return Ok(()) };
        if self.newest().is_some_and(|newest| newest.label.id == base.id) {
            return Ok(());
        }
        if !self.has_file(base) {
            // A checkpoint can be built from any snapshot since the last import.
            let since_import = earlier.iter().rposition(|entry| entry.kind == EntryKind::Import).unwrap_or(0);
            let can_build = base.kind == EntryKind::Checkpoint && *self.distrusted.lock() != Some(base.id);
            match earlier[since_import..].iter().rfind(|older| can_build && self.has_file(older)) {
                Some(older) => self.setting_damage_aside(older, self.build(older, base).await)?,
                None => self.fetch(base).await?,
            }
        }
        self.install(base).await
    }

    fn has_file(&self, base: &Entry) -> bool {
        self.store.folder.snapshot(&base.id).exists()
    }

    fn setting_damage_aside<T>(&self, base: &Entry, result: Result<T>) -> Result<T> {
        if result.as_ref().is_err_and(|error| error.code == Code::Malformed) {
            self.store.folder.set_aside(&base.id)?;
        }
        result
    }

    async fn build(&self, older: &Entry, checkpoint: &Entry) -> Result<()> {
        let mut pending = Pending::new(Snapshot::open(&self.store.folder.snapshot(&older.id))?);
        let mut epoch = older.epoch;
        while epoch < checkpoint.epoch {
            let mut entries = self.store.log.entries_after(epoch, READ_BYTES).await?;
            entries.retain(|entry| entry.epoch <= checkpoint.epoch);
            if entries.first().is_none_or(|first| first.epoch != epoch + 1) {
                return Err(Error::new(
                    Code::Internal,
                    "the change log was cut while a checkpoint was made from it",
                ));
            }
            epoch += entries.len() as u64;
            pending =
                blocking(move || entries.iter().try_for_each(|entry| pending.add(entry)).map(|()| pending))
                    .await?;
        }
        let (folder, checkpoint) = (self.store.folder.clone(), checkpoint.clone());
        blocking(move || pending.write(&folder, &checkpoint)).await.map(drop)
    }

    async fn fetch(&self, base: &Entry) -> Result<()> {
        let mut cause =
            "no peer is set to give it. Restore the data folder from a backup, or run `kith import`"
                .to_owned();
        for source in &self.sources {
            match replication::fetch(source, &base.id, &self.store.folder).await {
                Ok(()) => {
                    tracing::info!(id = hex::encode(base.id), from = source.url, "fetched a snapshot");
                    return Ok(());
                }
                Err(error) => cause = format!("fetching it from {} failed: {}", source.url, error.message),
            }
        }
        let path = self.store.folder.snapshot(&base.id);
        Err(Error::new(
            Code::Internal,
            format!("the snapshot {} is missing or damaged, and {cause}", path.display()),
        ))
    }

    async fn install(&self, base: &Entry) -> Result<()> {
        let (path, entry) = (self.store.folder.snapshot(&base.id), base.clone());
        let loaded = blocking(move || {
            let snapshot = Snapshot::open(&path)?;
            if snapshot.header.label.id != entry.id {
                return Err(Error::new(
                    Code::Malformed,
                    format!("{} holds another snapshot than its name says", path.display()),
                ));
            }
            Generation::load(&snapshot, &entry)
        });
        let generation = Arc::new(self.setting_damage_aside(base, loaded.await)?);
        if self.catch_up(&generation).await? {
            let progress = generation.progress();
            self.generations.send_modify(|generations| generations.insert(0, generation));
            self.notice_entries();
            tracing::info!(
                snapshot = hex::encode(base.id),
                epoch = progress.epoch,
                users = progress.records[0],
                "loaded a table"
            );
        }
        Ok(())
    }
}
