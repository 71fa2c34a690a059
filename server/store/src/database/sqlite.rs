//! The embedded back end.

use std::fs::OpenOptions;
use std::io;
use std::path::Path;
use std::time::Duration;

use rusqlite::types::{ToSql, ValueRef};
use rusqlite::{ErrorCode, OpenFlags, params_from_iter};

use super::connection::{Access, Connection, Failure, Outcome, Part, Row, Value, damaged, fatal, transient};

const LOCK_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) fn connect(log_path: &Path, part: Part) -> Outcome<Box<dyn Connection>> {
    let (path, synchronous) = match part {
        Part::Log => (log_path.to_owned(), "FULL"),
        Part::Quotas => (log_path.with_added_extension("quotas"), "NORMAL"),
    };
    let open = || -> Outcome<Box<dyn Connection>> {
        create_private(&path).map_err(fatal)?;
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = rusqlite::Connection::open_with_flags(&path, flags)?;
        connection.busy_timeout(LOCK_TIMEOUT)?;
        // `temp_store` keeps VACUUM's working copy out of the system's temporary folder.
        connection.execute_batch(&format!(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = {synchronous}; PRAGMA fullfsync = ON;
             PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY"
        ))?;
        Ok(Box::new(connection))
    };
    open().map_err(|failure| Failure {
        cause: format!("cannot open {}: {}", path.display(), failure.cause),
        ..failure
    })
}

/// SQLite gives its other files this one's mode. An existing file is never opened here, because
/// closing it would release every lock that SQLite holds on it in this process.
fn create_private(path: &Path) -> io::Result<()> {
    static CREATING: parking_lot::Mutex<()> = parking_lot::Mutex::new(());
    let _alone = CREATING.lock();
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    match options.write(true).create_new(true).open(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

impl Connection for rusqlite::Connection {
    fn begin(&mut self, access: Access) -> Outcome<()> {
        self.query(if matches!(access, Access::Read) { "BEGIN" } else { "BEGIN IMMEDIATE" }, &[]).map(drop)
    }

    fn query(&mut self, sql: &str, parameters: &[Value<'_>]) -> Outcome<Vec<Row>> {
        let sql = sql.replace('$', "?").replace("BIGINT", "INTEGER").replace("BYTEA", "BLOB");
        let mut statement = self.prepare_cached(&sql)?;
        let columns = statement.column_count();
        let parameters = parameters.iter().map(|value| match value {
            Value::Number(number) => number as &dyn ToSql,
            Value::Bytes(bytes) => bytes,
        });
        let rows = statement.query_and_then(params_from_iter(parameters), |row| {
            let values = (0..columns).map(|column| match row.get_ref(column)? {
                ValueRef::Integer(number) => Ok(Value::Number(number)),
                ValueRef::Blob(bytes) => Ok(Value::Bytes(bytes.to_vec().into())),
                _ => Err(damaged()),
            });
            Ok(Row(values.collect::<Outcome<Vec<_>>>()?.into_iter()))
        })?;
        rows.collect()
    }

    /// `secure_delete` misses the stale copies that rebalancing leaves in live pages, so the file is
    /// rewritten, and then the write-ahead log is emptied.
    fn purge(&mut self) -> Outcome<()> {
        self.execute_batch("VACUUM")?;
        match self.number("PRAGMA wal_checkpoint(TRUNCATE)", &[])? {
            Some(0) => Ok(()),
            _ => Err(transient("another connection keeps removed entries in the write-ahead log")),
        }
    }
}

impl From<rusqlite::Error> for Failure {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(
                ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked | ErrorCode::FileLockingProtocolFailed,
            ) => transient("another process keeps it locked"),
            Some(ErrorCode::DiskFull) => fatal("the disk is full"),
            Some(ErrorCode::SystemIoFailure) => fatal(format!("the disk is failing or full ({error})")),
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                fatal(format!("the file is damaged ({error})"))
            }
            _ => fatal(error),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::{Database, EntryKind, Guard};

    #[tokio::test]
    async fn a_full_disk_is_named_and_loses_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let database = Database::open_sqlite(folder.path().join("log")).await.unwrap();
        let append = |id| database.append([id; 16], 0, EntryKind::Changes, vec![id; 1 << 20], Guard::None);
        let first = append(1).await.unwrap().unwrap();
        // The cap gives the same error as a full disk, and lasts as long as the connection.
        database.writer.run(|db| db.number("PRAGMA max_page_count = 300", &[])).await.unwrap();
        assert!(append(2).await.unwrap_err().message.contains("the disk is full"));
        let second = append(3).await.unwrap().unwrap();
        assert!(second.epoch == 2 && database.entries_after(0, usize::MAX).await.unwrap() == [first, second]);
    }
}
