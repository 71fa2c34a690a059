//! What the servers keep: snapshots, the change log and quotas.

pub mod changes;
pub mod database;
mod folder;
pub mod snapshot;
pub mod sorter;

use std::path::Path;

use kith_wire::{Code, Error};

pub use database::{Database, Entry, EntryKind, Guard, QuotaLimits};
pub use folder::{Folder, create_private_folder, write_private_file};

/// Turns a failure to `action` a path, such as "read", into an error that names both.
pub fn io_error(action: &str, path: &Path) -> impl Fn(std::io::Error) -> Error + use<> {
    let context = format!("cannot {action} {}", path.display());
    move |error| Error::new(Code::Internal, format!("{context}: {error}"))
}
