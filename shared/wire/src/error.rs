//! Errors that name their cause and can cross the wire.

use std::fmt;

pub type Result<T, E = Error> = std::result::Result<T, E>;

macro_rules! codes {
    ($($(#[$doc:meta])* $variant:ident = $number:literal, $name:literal;)*) => {
        /// Why something failed. Numbers (on the wire) and names (in the SDKs) never change.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Code { $($(#[$doc])* $variant = $number,)* }

        impl Code {
            pub const ALL: &[Code] = &[$(Code::$variant),*];

            pub fn name(self) -> &'static str {
                match self { $(Code::$variant => $name,)* }
            }
        }
    };
}

codes! {
    /// A message was truncated or could not be decoded.
    Malformed = 1, "malformed_message";
    /// A message was longer than the protocol allows.
    TooLarge = 2, "message_too_large";
    /// A message came out of order.
    UnexpectedMessage = 3, "unexpected_message";
    /// The two sides share no version of the protocol or of the identifier rules.
    UnsupportedVersion = 4, "unsupported_version";
    /// The peer sent something well formed that the protocol forbids.
    Misbehaved = 5, "peer_misbehaved";
    /// The connection could not be opened, or broke.
    Network = 6, "network";
    Timeout = 7, "timeout";
    /// The server is at capacity or shutting down.
    Busy = 8, "busy";
    /// A token, key or secret was missing or refused.
    Unauthorized = 9, "unauthorized";
    QuotaExceeded = 10, "quota_exceeded";
    /// The helper does not hold the key that the app was built with.
    WrongHelperKey = 11, "wrong_helper_key";
    /// The helper or a share holder is down or still catching up.
    HelperUnavailable = 12, "helper_unavailable";
    /// The servers disagree about the table.
    TablesDiffer = 13, "tables_differ";
    /// The caller's input or settings cannot be used.
    InvalidInput = 14, "invalid_input";
    /// The server failed for a reason of its own, or one that this release does not know.
    Internal = 15, "internal";
    /// Two parties were started with settings that do not fit together.
    Disagreement = 16, "disagreement";
}

impl Code {
    pub fn from_number(number: u8) -> Code {
        Code::ALL.iter().copied().find(|code| *code as u8 == number).unwrap_or(Code::Internal)
    }

    /// Whether the same request may succeed a moment later.
    pub fn is_transient(self) -> bool {
        matches!(self, Code::Network | Code::Timeout | Code::Busy | Code::HelperUnavailable | Code::Internal)
    }
}

/// The text never holds a contact, a digest or a token, so it is safe to log and to send.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub code: Code,
    pub message: String,
    pub retry_after_seconds: Option<u32>,
}

impl Error {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), retry_after_seconds: None }
    }

    pub fn retry_after(self, seconds: u32) -> Self {
        Self { retry_after_seconds: Some(seconds), ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} [{}]", self.message, self.code.name())
    }
}

impl std::error::Error for Error {}
