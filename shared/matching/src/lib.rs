//! Protocols for matching lists. Those for two parties alone assume parties who follow them.

pub mod aided;
mod bloom;
pub mod circuit;
mod ecdh;
pub mod figure;
mod load;
mod ot_hashing;
mod plan;
mod run;
mod tag_list;

pub use load::max_load;
pub use plan::{Choice, Plan, Sizes, choose};
pub use run::{Protocol, Run};

/// The kinds of this crate's messages. Two-party matching uses 96 to 111.
pub mod kind {
    pub const HASH_SEED: u8 = 96;
    pub const TAGS: u8 = 97;
    pub const BLINDED: u8 = 98;
    pub const EVALUATED: u8 = 99;
    pub const PROGRESS: u8 = 100;
    pub const MASKED_SHARES: u8 = 101;
    pub const GARBLED_TABLES: u8 = 102;
    pub const INPUT_LABELS: u8 = 103;
    pub const OUTPUT_SHARES: u8 = 110;
}
