//! What the servers keep: snapshots, the change log and quotas.

pub mod database;

pub use database::{Database, Entry, EntryKind, Guard, QuotaLimits};
