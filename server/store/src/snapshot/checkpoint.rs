//! Folds logged changes into an older snapshot's rows, to make the next snapshot.

use std::collections::BTreeMap;

use kith_crypto::Block;
use kith_wire::Result;

use super::{Header, Label, Row, Snapshot, Writer};
use crate::{Entry, EntryKind, Folder};

/// A snapshot, and the last change to each record since.
pub struct Pending {
    snapshot: Snapshot,
    changes: BTreeMap<Block, (u32, Option<Vec<u8>>)>,
}

impl Pending {
    pub fn new(snapshot: Snapshot) -> Self {
        Self { snapshot, changes: BTreeMap::new() }
    }

    /// Entries come in the log's order.
    pub fn add(&mut self, entry: &Entry) -> Result<()> {
        if entry.kind == EntryKind::Changes {
            let changes = entry.changes(self.snapshot.header.label.cell_bytes())?;
            self.changes
                .extend(changes.into_iter().map(|change| (change.digest, (entry.day(), change.cell))));
        }
        Ok(())
    }

    /// Writes the snapshot that the entry `checkpoint` names.
    pub fn write(self, folder: &Folder, checkpoint: &Entry) -> Result<Header> {
        let history = checkpoint.base()?.history;
        let label = Label { id: checkpoint.id, history, day: checkpoint.day(), ..self.snapshot.header.label };
        let mut writer = Writer::new(folder, label)?;
        let changes = self.changes.iter().map(|(digest, (day, cell))| Row {
            digest: *digest,
            day: *day,
            cell: cell.as_deref(),
        });
        let mut changes = changes.peekable();
        self.snapshot.read_rows(|rows| {
            for row in rows {
                while let Some(earlier) = changes.next_if(|change| change.digest < row.digest) {
                    writer.push(earlier)?;
                }
                writer.push(changes.next_if(|change| change.digest == row.digest).unwrap_or(row))?;
            }
            Ok(())
        })?;
        changes.try_for_each(|change| writer.push(change))?;
        writer.finish()
    }
}
