//! The change log and quotas, in SQLite or PostgreSQL.
//!
//! Each operation is written once, as a blocking closure over a `Connection`, in SQL that both accept.

mod connection;
mod log;
mod pool;
mod postgres;
mod quota;
mod sqlite;

use std::path::Path;
use std::sync::Arc;

use kith_wire::Result;

use connection::{Access, Connection, Outcome, Part, fatal};
pub use log::{Entry, EntryKind, Guard};
use pool::{Connector, Pool};
pub use quota::QuotaLimits;

const SCHEMA_VERSION: u64 = 1;
const READERS: usize = 4;

/// A handle that is cheap to clone. Any number of processes may share one database.
///
/// Failures have `Code::Internal`. A call that fails or is cancelled may still have taken effect,
/// but never in part.
#[derive(Clone)]
pub struct Database {
    writer: Arc<Pool>,
    readers: Arc<Pool>,
    quotas: Arc<Pool>,
}

impl Database {
    /// Opens or creates the log at `path`, whose folder must exist. Quotas go beside it, in
    /// `<path>.quotas`, because SQLite has one writer a file and they must not wait for the log.
    pub async fn open_sqlite(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref().to_owned();
        Self::open(Arc::new(move |part| sqlite::connect(&path, part)), 1).await
    }

    /// Opens a `postgres://` URL, and creates the tables if they are missing.
    ///
    /// TLS is off unless `sslmode` asks for it. Whenever it is used, the server's certificate and name are
    /// checked, against the PEM file in `sslrootcert` or else the system's authorities.
    pub async fn open_postgres(url: &str) -> Result<Self> {
        let server = postgres::Server::parse(url)?;
        Self::open(Arc::new(move |part| server.connect(part)), 4).await
    }

    /// Checks that the log can be read now.
    pub async fn ping(&self) -> Result<()> {
        self.last_epoch().await.map(drop)
    }

    async fn open(connector: Connector, quota_writers: usize) -> Result<Self> {
        let pool = |part, size| Pool::new(connector.clone(), part, size);
        let database = Self {
            writer: pool(Part::Log, 1),
            readers: pool(Part::Log, READERS),
            quotas: pool(Part::Quotas, quota_writers),
        };
        database.writer.transaction(Access::WRITE, |db| prepare(db, Part::Log, log::TABLES)).await?;
        database.quotas.transaction(Access::WRITE, |db| prepare(db, Part::Quotas, quota::TABLES)).await?;
        Ok(database)
    }
}

fn prepare(db: &mut dyn Connection, part: Part, tables: &[&str]) -> Outcome<()> {
    db.query(
        "CREATE TABLE IF NOT EXISTS kith_schema (part BIGINT PRIMARY KEY, version BIGINT NOT NULL)",
        &[],
    )?;
    let part = part as u64;
    match db.number("SELECT version FROM kith_schema WHERE part = $1", &[part.into()])? {
        Some(SCHEMA_VERSION) => Ok(()),
        Some(version) => Err(fatal(format!(
            "it has a newer schema (version {version}) than this release reads ({SCHEMA_VERSION}); upgrade Kith"
        ))),
        None => {
            for table in tables {
                db.query(table, &[])?;
            }
            db.query("INSERT INTO kith_schema VALUES ($1, $2)", &[part.into(), SCHEMA_VERSION.into()])
                .map(drop)
        }
    }
}
