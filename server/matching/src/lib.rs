//! List matching, from CSV file to CSV file.
//!
//! [`match_rows`] and [`match_figure`] are each the whole of a two-party match. They are built from shared parts:
//!
//! - [`List`] reads a file's keys, and later writes its chosen rows to an [`Output`].
//! - [`Spool`] holds keys in bounded memory, in partitions.
//! - [`Peer`] is the encrypted connection, on which both parties have agreed on their [`Terms`].
//!
//! [`match_via`] is the whole of a match through a [`Matchmaker`].

mod error;
mod figure;
mod list;
mod matchmaker;
mod output;
mod pairing;
mod peer;
mod report;
mod rows;
mod secret;
mod spool;
mod terms;
mod via;

pub use error::{Error, Result};
pub use figure::{
    Amount, AmountColumn, Answer, DecimalMark, FigureJob, FigureSummary, Question, match_figure,
};
pub use list::{Counts, Key, List, Open, RowSet, replayable};
pub use matchmaker::{Matchmaker, Settings};
pub use output::{Output, Staged};
pub use pairing::{Endpoint, Meeting};
pub use peer::Peer;
pub use report::{Event, Reporter, Work};
pub use rows::{RowsJob, Summary, intersect, match_rows};
pub use secret::Secret;
pub use spool::Spool;
pub use terms::Terms;
pub use via::{Keys, Party, Venue, ViaJob, ViaSummary, match_via};

/// The kinds of this crate's messages, which come after those of `kith_matching::kind`.
mod kind {
    pub const HELLO: u8 = 104;
    pub const WELCOME: u8 = 105;
    pub const TERMS: u8 = 106;
    pub const STATUS: u8 = 107;
    pub const PLAN: u8 = 108;
    pub const COMMON_KEYS: u8 = 109;
}
