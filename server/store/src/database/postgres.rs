//! The back end that replicas share.

use std::error::Error as _;
use std::sync::Arc;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use tokio::runtime::Runtime;
use tokio_postgres::config::SslMode;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::connection::{Access, Connection, Failure, Outcome, Part, Row, Value, fatal, transient};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// For a server that has gone silent. One that is alive gives up first, and says why.
const REPLY_TIMEOUT: Duration = Duration::from_secs(35);
/// The second limit frees the locks of a replica that froze or vanished inside a transaction.
const LIMITS: &str =
    "SET LOCAL statement_timeout = '30s'; SET LOCAL idle_in_transaction_session_timeout = '20s'";

pub(super) struct Server {
    config: Config,
    tls: MakeRustlsConnect,
}

impl Server {
    /// Takes out the TLS parameters, of which `tokio-postgres` knows only some.
    pub fn parse(url: &str) -> Outcome<Self> {
        // The parser's own errors can quote part of a password.
        let malformed = || {
            fatal(
                "its URL is not postgres://user:password@host:port/name, percent-encoded, with known options",
            )
        };
        if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
            return Err(malformed());
        }
        let (credentials, rest) = url.split_at(url.find('@').unwrap_or(0));
        let (address, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (mut mode, mut authorities, mut others) = (SslMode::Disable, None, Vec::new());
        for parameter in query.split('&') {
            match parameter.split_once('=') {
                Some(("sslmode", "disable" | "allow")) => mode = SslMode::Disable,
                Some(("sslmode", "prefer")) => mode = SslMode::Prefer,
                Some(("sslmode", "require" | "verify-ca" | "verify-full")) => mode = SslMode::Require,
                Some(("sslrootcert", "system")) => authorities = None,
                Some(("sslrootcert", path)) => {
                    authorities = Some(percent_decode_str(path).decode_utf8_lossy())
                }
                _ => others.push(parameter),
            }
        }
        let url = format!("{credentials}{address}?{}", others.join("&"));
        let mut config: Config = url.parse().map_err(|_| malformed())?;
        config.ssl_mode(mode);
        let certificates = match authorities {
            _ if mode == SslMode::Disable => Vec::new(),
            None => rustls_native_certs::load_native_certs().certs,
            Some(path) => read_certificates(&path)?,
        };
        Ok(Self { config, tls: trusting(certificates)? })
    }

    pub fn connect(&self, part: Part) -> Outcome<Box<dyn Connection>> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(fatal)?;
        let driver = Driver(Some(runtime));
        let (client, connection) = driver.wait(CONNECT_TIMEOUT, self.config.connect(self.tls.clone()))?;
        driver.runtime().spawn(connection);
        Ok(Box::new(Session { client, driver, part }))
    }
}

fn read_certificates(path: &str) -> Outcome<Vec<CertificateDer<'static>>> {
    let file =
        std::fs::read(path).map_err(|error| fatal(format!("cannot read sslrootcert {path}: {error}")))?;
    let pem = file.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&file);
    let certificates: Vec<_> = CertificateDer::pem_slice_iter(pem).map_while(Result::ok).collect();
    if certificates.is_empty() {
        return Err(fatal(format!("sslrootcert {path} holds no PEM certificate")));
    }
    Ok(certificates)
}

#[expect(deprecated, reason = "ring has no post-quantum key exchange, and nor has the rest of Kith")]
fn trusting(certificates: Vec<CertificateDer<'static>>) -> Outcome<MakeRustlsConnect> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates);
    let builder = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let builder = builder.with_safe_default_protocol_versions().map_err(fatal)?;
    Ok(MakeRustlsConnect::new(builder.with_root_certificates(roots).with_no_client_auth()))
}

/// A connection's own runtime, so that a transaction can finish while the caller's shuts down.
struct Driver(Option<Runtime>);

impl Driver {
    fn runtime(&self) -> &Runtime {
        self.0.as_ref().expect("only dropping takes the runtime")
    }

    fn wait<T>(
        &self,
        limit: Duration,
        work: impl Future<Output = Result<T, tokio_postgres::Error>>,
    ) -> Outcome<T> {
        let reply = self.runtime().block_on(async { tokio::time::timeout(limit, work).await });
        Ok(reply.map_err(|_| transient(format!("PostgreSQL is unreachable: no answer in {limit:?}")))??)
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        // A plain drop blocks, which async code must not do.
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}

struct Session {
    client: Client,
    driver: Driver,
    part: Part,
}

impl Session {
    fn batch(&self, sql: &str) -> Outcome<()> {
        self.driver.wait(REPLY_TIMEOUT, self.client.batch_execute(sql))
    }
}

impl Connection for Session {
    fn begin(&mut self, access: Access) -> Outcome<()> {
        let Access::Write { lock } = access else {
            return self.batch(&format!("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {LIMITS}"));
        };
        let durability = match self.part {
            // Any setting but `off` is durable, and is the operator's choice.
            Part::Log => {
                "SELECT set_config('synchronous_commit', 'on', true)
                 WHERE current_setting('synchronous_commit') = 'off'"
            }
            Part::Quotas => "SET LOCAL synchronous_commit = off",
        };
        // At READ COMMITTED, the statements after the lock see all that its last holder wrote.
        self.batch(&format!(
            "BEGIN ISOLATION LEVEL READ COMMITTED; {LIMITS}; {durability}; SELECT pg_advisory_xact_lock({lock})"
        ))
    }

    fn query(&mut self, sql: &str, parameters: &[Value<'_>]) -> Outcome<Vec<Row>> {
        let typed = parameters.iter().map(|value| match value {
            Value::Number(number) => (number as &(dyn ToSql + Sync), Type::INT8),
            Value::Bytes(bytes) => (bytes as &(dyn ToSql + Sync), Type::BYTEA),
        });
        let rows =
            self.driver.wait(REPLY_TIMEOUT, self.client.query_typed(sql, &typed.collect::<Vec<_>>()))?;
        let convert = |row: tokio_postgres::Row| {
            let values = row.columns().iter().enumerate().map(|(index, column)| match *column.type_() {
                Type::BYTEA => row.try_get(index).map(|bytes: Vec<u8>| Value::Bytes(bytes.into())),
                _ => row.try_get(index).map(Value::Number),
            });
            Ok(Row(values.collect::<Result<Vec<_>, _>>().map_err(fatal)?.into_iter()))
        };
        rows.into_iter().map(convert).collect()
    }

    fn purge(&mut self) -> Outcome<()> {
        self.batch("VACUUM kith_log")
    }
}

impl From<tokio_postgres::Error> for Failure {
    fn from(error: tokio_postgres::Error) -> Self {
        let Some(refusal) = error.as_db_error() else {
            let detail = error.source().map(|source| format!(": {source}")).unwrap_or_default();
            return transient(format!("PostgreSQL is unreachable: {error}{detail}"));
        };
        // Only the message is kept, since the detail can quote a row.
        let (state, message) = (refusal.code(), refusal.message());
        match state.code().get(..2) {
            _ if *state == SqlState::DISK_FULL => fatal(format!("PostgreSQL's disk is full: {message}")),
            // A broken connection, a deadlock, no resources, a shutdown, or a failover to a standby.
            Some("08" | "25" | "40" | "53" | "57") => {
                transient(format!("PostgreSQL is unavailable: {message}"))
            }
            _ => fatal(format!("PostgreSQL refused: {message}")),
        }
    }
}
