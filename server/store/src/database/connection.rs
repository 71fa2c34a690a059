//! What a back end provides.

use std::borrow::Cow;
use std::fmt::Display;

use kith_wire::{Code, Error};

/// What a connection is for. The numbers are stored.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Part {
    /// Commits reach the disk before they return.
    Log = 0,
    /// Commits outlive the process, but the last few may not outlive a crash of the database's machine.
    Quotas = 1,
}

#[derive(Clone, Copy)]
pub(super) enum Access {
    /// Sees one snapshot, and holds up no writer.
    Read,
    /// Runs alone among the transactions with the same lock, in any process.
    Write { lock: i64 },
}

impl Access {
    /// The lock for the log and the schema.
    pub const WRITE: Self = Self::Write { lock: i64::from_be_bytes(*b"kith log") };
}

pub(super) trait Connection: Send {
    fn begin(&mut self, access: Access) -> Outcome<()>;

    /// Runs one statement. Columns are `BIGINT` or `BYTEA`, and parameters are `$1`, `$2` and so on.
    fn query(&mut self, sql: &str, parameters: &[Value<'_>]) -> Outcome<Vec<Row>>;

    /// Frees the space of the log's deleted rows. It runs outside any transaction.
    fn purge(&mut self) -> Outcome<()>;

    /// The first column of the first row.
    fn number(&mut self, sql: &str, parameters: &[Value<'_>]) -> Outcome<Option<u64>> {
        self.query(sql, parameters)?.first_mut().map(Row::number).transpose()
    }
}

pub(super) enum Value<'a> {
    Number(i64),
    Bytes(Cow<'a, [u8]>),
}

/// Both databases' integers are signed, so larger numbers saturate.
impl From<u64> for Value<'_> {
    fn from(number: u64) -> Self {
        Self::Number(number.try_into().unwrap_or(i64::MAX))
    }
}

impl<'a> From<&'a [u8]> for Value<'a> {
    fn from(bytes: &'a [u8]) -> Self {
        Self::Bytes(bytes.into())
    }
}

/// Gives up its columns from left to right.
pub(super) struct Row(pub std::vec::IntoIter<Value<'static>>);

impl Row {
    pub fn number(&mut self) -> Outcome<u64> {
        let Some(Value::Number(number)) = self.0.next() else { return Err(damaged()) };
        number.try_into().map_err(|_| damaged())
    }

    pub fn bytes<T: TryFrom<Vec<u8>>>(&mut self) -> Outcome<T> {
        let Some(Value::Bytes(bytes)) = self.0.next() else { return Err(damaged()) };
        bytes.into_owned().try_into().map_err(|_| damaged())
    }
}

pub(super) type Outcome<T> = Result<T, Failure>;

pub(super) struct Failure {
    pub cause: String,
    /// Whether a fresh connection may fare better.
    pub transient: bool,
}

pub(super) fn fatal(cause: impl Display) -> Failure {
    Failure { cause: cause.to_string(), transient: false }
}

pub(super) fn transient(cause: impl Display) -> Failure {
    Failure { cause: cause.to_string(), transient: true }
}

pub(super) fn damaged() -> Failure {
    fatal("it holds a damaged row")
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Error::new(Code::Internal, format!("the database failed: {}", failure.cause))
    }
}
