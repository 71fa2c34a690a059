//! What the servers keep: snapshots, the change log and quotas.
