//! Why a file or an option could not be used.

/// Why a file or an option could not be used. No message holds a contact's data.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("reading failed: {0}")]
    Io(#[from] std::io::Error),
    #[error("{0}")]
    InvalidOption(String),
    #[error("the file is empty")]
    Empty,
    #[error("the file is {found}, not a vCard file, a CSV file or a plain list; {advice}")]
    UnsupportedFormat { found: &'static str, advice: &'static str },
    #[error("the file is in the {0} encoding; save it as UTF-8")]
    UnsupportedEncoding(&'static str),
    #[error("the file is larger than the limit of {0} bytes")]
    TooManyBytes(u64),
    #[error("the file has more than the limit of {0} contacts")]
    TooManyContacts(u64),
    #[error("line {line} is longer than the limit of 16 MiB or 16,384 cells")]
    RowTooLong { line: u64 },
    #[error("line {line} opens a quote that is never properly closed; close it or remove it")]
    UnclosedQuote { line: u64 },
    #[error("both '{0}' and '{1}' could be the separator; choose one with --separator")]
    AmbiguousSeparator(char, char),
    #[error("{0}")]
    MissingColumn(String),
    #[error("{0}")]
    AmbiguousColumns(String),
}

impl Error {
    /// A name for programs, which never changes.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Io(_) => "io",
            Self::InvalidOption(_) => "invalid_option",
            Self::Empty => "empty_file",
            Self::UnsupportedFormat { .. } => "unsupported_format",
            Self::UnsupportedEncoding(_) => "unsupported_encoding",
            Self::TooManyBytes(_) => "too_many_bytes",
            Self::TooManyContacts(_) => "too_many_contacts",
            Self::RowTooLong { .. } => "row_too_long",
            Self::UnclosedQuote { .. } => "unclosed_quote",
            Self::AmbiguousSeparator(..) => "ambiguous_separator",
            Self::MissingColumn(_) => "missing_column",
            Self::AmbiguousColumns(_) => "ambiguous_columns",
        }
    }
}
