//! Matching through a matchmaker, after "Scaling Private Set Intersection to Billion-Element Sets".
//!
//! Labels travel in ascending order. They are pseudorandom, so that order is the paper's random permutation,
//! and any range of prefixes is a partition that can be intersected on its own.

mod labels;
pub mod marks;
pub mod messages;
mod room;
mod seal;
mod strength;
mod tally;

pub use labels::{COMMON_DUMMY, Copier, Digester, OWN_DUMMY};
pub use messages::{Guarantee, Stream};
pub use room::{Board, Failure, Room, Seat, Upload};
pub use seal::Seal;
pub use strength::Strength;
pub use tally::{SetHash, Tally, tag};

use kith_wire::{Code, Error};

/// Labels in one chunk of a [`Stream`]: the unit of storage, of resuming and of parallel work.
pub const CHUNK: usize = 1 << 16;
/// Fills the fair protocol's result. A true label has this value with probability 2^-128.
pub const PADDING: kith_crypto::Block = kith_crypto::Block::MAX;

pub fn chunk_count(length: u64) -> u64 {
    length.div_ceil(CHUNK as u64)
}

pub fn chunk_length(length: u64, chunk: u64) -> usize {
    (length - chunk * CHUNK as u64).min(CHUNK as u64) as usize
}

/// Absorbs the fair protocol's padded result. The secret `opening` makes the commitment hiding.
pub fn commitment(opening: &kith_crypto::hash::Hash) -> blake3::Hasher {
    kith_crypto::hash::hasher("kith fair commitment", &[opening])
}

pub fn misbehaved(text: impl Into<String>) -> Error {
    Error::new(Code::Misbehaved, text)
}
