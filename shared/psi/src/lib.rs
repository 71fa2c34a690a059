//! Two-party private set intersection from oblivious transfer, for parties who follow the protocol.
//!
//! The receiver puts each item in one bin of a cuckoo table and learns one pseudorandom tag for it. The sender
//! can compute the tag of any item in any bin, and sends those of its own items, sorted. The five flights:
//!
//! 1. sender: opens the public-key transfers;
//! 2. receiver: answers them;
//! 3. sender: extends them to the code's width, and picks the code;
//! 4. receiver: picks the hash seed, and feeds each bin's code word into the extension;
//! 5. sender: one sorted list for each hash function.

pub mod bins;
pub mod cuckoo;
mod kkrt;
mod parameters;
pub mod permutation;
mod phasing;
mod receiver;
mod scheme;
mod sender;
mod tags;

pub use parameters::{MAX_ITEMS, MAX_PAYLOAD_BYTES, Parameters, Protocol, STATISTICAL_BITS, ceil_log2};
pub use receiver::{Match, receive, receive_part};
pub use sender::{ReadySender, Sender};

/// The kinds of this crate's messages.
pub mod kind {
    pub const CODE_KEYS: u8 = 40;
    pub const HASH_SEED: u8 = 41;
    pub const TAGS: u8 = 42;
}
