//! What both parties agree on, and every size that follows from it.

use kith_crypto::Block;
use kith_crypto::ot::hadamard;
use kith_wire::{Code, Error, Result};

use crate::bins::{Bins, MAX_TABLES};
use crate::{kkrt, permutation};

/// Every statistical failure has probability at most 2 to the minus this.
pub const STATISTICAL_BITS: u32 = 40;
pub const MAX_ITEMS: usize = 1 << 24;
pub const MAX_PAYLOAD_BYTES: usize = 1024;
/// A tag and an item's 32-bit index are sorted as one block.
const MAX_TAG_BITS: u32 = 96;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Protocol {
    Kkrt,
    OtPhasing,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Parameters {
    pub protocol: Protocol,
    /// The same at both ends, and never used for another run.
    pub session: [u8; 32],
    /// The most items that the receiver may bring. Messages do not show how many it did bring.
    pub receiver_items: usize,
    pub sender_items: usize,
    pub payload_bytes: usize,
    /// Every item is below 2 to this power.
    pub item_bits: u32,
}

impl Parameters {
    /// The bytes of bins and tags in one of `parts` runs: all traffic but framing and at most 13 KB of set-up.
    pub fn traffic(&self, parts: usize) -> Result<u64> {
        Ok(Shape::new(self, parts)?.traffic())
    }
}

pub fn ceil_log2(value: u128) -> u32 {
    u128::BITS - value.saturating_sub(1).leading_zeros()
}

#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub parameters: Parameters,
    pub bins: Bins,
    /// The width of the extension, in 64-bit words.
    pub row_words: usize,
    pub rows_per_bin: usize,
    /// The length of an item once long ones are hashed.
    pub short_bits: u32,
    pub tag_bytes: usize,
}

impl Shape {
    pub fn new(parameters: &Parameters, parts: usize) -> Result<Self> {
        let &Parameters { receiver_items, sender_items, item_bits, .. } = parameters;
        if receiver_items.max(sender_items) > MAX_ITEMS
            || parameters.payload_bytes > MAX_PAYLOAD_BYTES
            || !(1..=Block::BITS).contains(&item_bits)
            || !(1..=MAX_TABLES).contains(&parts)
        {
            return Err(past_limits());
        }
        let against_sender =
            |items: usize| STATISTICAL_BITS + ceil_log2(items as u128 * sender_items as u128 * parts as u128);
        // Two of the sender's own items must not collide either: their payloads would share a pad.
        let hashed_bits = against_sender(receiver_items.max(sender_items)) + 1;
        if hashed_bits > MAX_TAG_BITS {
            return Err(past_limits());
        }
        let three_way = Bins::three_way(receiver_items, parts);
        Ok(match parameters.protocol {
            Protocol::Kkrt => Self {
                parameters: *parameters,
                bins: three_way,
                row_words: kkrt::code_words(sender_items as u64 * parts as u64),
                rows_per_bin: 1,
                short_bits: item_bits,
                tag_bytes: against_sender(receiver_items).div_ceil(8) as usize,
            },
            Protocol::OtPhasing => {
                let short_bits = item_bits.min(hashed_bits);
                let with = |bins| Self {
                    parameters: *parameters,
                    bins,
                    row_words: hadamard::WORDS,
                    rows_per_bin: permutation::stored_bits(short_bits, bins).div_ceil(8).max(1) as usize,
                    short_bits,
                    // Hashed items and tags can each match falsely, so each gets half of the 2^-40.
                    tag_bytes: (against_sender(receiver_items) + 1).div_ceil(8) as usize,
                };
                let two_way = Bins::two_way(receiver_items, parts).map(with);
                two_way.filter(|two| two.traffic() < with(three_way).traffic()).unwrap_or(with(three_way))
            }
        })
    }

    pub fn bin_words(&self) -> usize {
        self.row_words * self.rows_per_bin
    }

    /// A tag and its payload.
    pub fn entry_bytes(&self) -> usize {
        self.tag_bytes + self.parameters.payload_bytes
    }

    fn traffic(&self) -> u64 {
        let lists = self.bins.functions as u64 * self.parameters.sender_items as u64;
        8 * self.bins.total() as u64 * self.bin_words() as u64 + lists * self.entry_bytes() as u64
    }

    /// The items in order, each with its index. Refuses what the parameters do not allow.
    pub fn sorted(&self, items: &[Block], most: usize) -> Result<Vec<(Block, u32)>> {
        let too_long = |item: &Block| Block::BITS - item.leading_zeros() > self.parameters.item_bits;
        if items.len() > most || items.iter().any(too_long) {
            return Err(Error::new(Code::InvalidInput, "there are more items, or longer ones, than agreed"));
        }
        let mut sorted: Vec<(Block, u32)> = items.iter().copied().zip(0..).collect();
        sorted.sort_unstable();
        Ok(sorted)
    }
}

fn past_limits() -> Error {
    Error::new(Code::InvalidInput, "the set sizes, item length or payload width are past the PSI's limits")
}
