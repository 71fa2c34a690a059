//! Errors in two wordings, because paths, column names and cells are none of the other party's business.

use std::{fmt, io};

use kith_wire::Code;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug)]
pub struct Error {
    pub code: Code,
    /// For this party's user.
    pub message: String,
    /// What the other party is told.
    pub cause: String,
}

impl Error {
    /// This party's own file or settings cannot be used. `cause` completes "the other side stopped: ".
    pub fn own(cause: &str, message: impl fmt::Display) -> Self {
        Self { code: Code::InvalidInput, message: message.to_string(), cause: cause.into() }
    }

    pub fn interrupted() -> Self {
        Self::own("it was interrupted", "interrupted")
    }

    pub(crate) fn scratch(error: io::Error) -> Self {
        let folder = std::env::temp_dir();
        let message = format!("cannot use a temporary file in {}: {error}; set TMPDIR", folder.display());
        Self::own("it cannot write a temporary file", message)
    }

    pub fn for_peer(&self) -> kith_wire::Error {
        kith_wire::Error::new(self.code, format!("the other side stopped: {}", self.cause))
    }
}

impl From<kith_wire::Error> for Error {
    fn from(error: kith_wire::Error) -> Self {
        Self { code: error.code, cause: error.message.clone(), message: error.message }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
