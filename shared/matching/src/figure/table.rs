//! Circuit-Phasing's two hash tables, each as the input wires' values for a range of bins.

use std::ops::Range;

use kith_crypto::Block;
use kith_crypto::hash::{Hash, hash_to_block};
use kith_psi::bins::Bins;
use kith_psi::cuckoo::{self, EMPTY};
use kith_psi::permutation::Permutation;
use kith_psi::{STATISTICAL_BITS, ceil_log2};
use kith_wire::{Code, Error, Result};

use crate::circuit::{Bits, Wires};
use crate::max_load;

/// Beside a much longer list, a short one gets more bins than it needs, so that one bin stays a small batch.
const MOST_ITEMS_A_CUCKOO_ITEM: usize = 256;
/// Cut to a bin's width, this lies above every stored value and below the other side's filler, all ones.
const CUCKOO_FILLER: Block = Block::MAX - 1;

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub bins: Bins,
    /// The size of a bin under simple hashing.
    pub slots: usize,
    /// What a bin stores of an item.
    pub stored_bits: usize,
    item_bits: u32,
    short_bits: u32,
}

impl Shape {
    pub fn new(simple_items: usize, cuckoo_items: usize, item_bits: u32) -> Self {
        let bins = Bins::three_way(cuckoo_items.max(simple_items / MOST_ITEMS_A_CUCKOO_ITEM), 1);
        let slots = max_load(simple_items as u64, bins.per_function as u64, bins.total() as u64).max(1);
        // No two items of the two lists together may collide once they are hashed.
        let items = (simple_items + cuckoo_items) as u128;
        let short_bits = item_bits.min(STATISTICAL_BITS + ceil_log2(items * items / 2));
        let values_and_fillers = (1u128 << short_bits).div_ceil(bins.per_function as u128) + 2;
        let stored_bits = ceil_log2(values_and_fillers) as usize;
        Self { bins, slots: slots as usize, stored_bits, item_bits, short_bits }
    }

    /// What is stored of each item, and for each function each item's bin within that function's region.
    fn hash(&self, session: &Hash, items: &[Block]) -> (Vec<Block>, Vec<Vec<u32>>) {
        let seed = hash_to_block("kith circuit bins", &[session]).to_le_bytes();
        let permutation = Permutation::new(seed, self.bins, self.item_bits, self.short_bits);
        let mut values = items.to_vec();
        permutation.split(&mut values);
        let choices =
            (0..self.bins.functions).map(|function| permutation.locate(function, &values)).collect();
        (values.into_iter().map(Permutation::stored).collect(), choices)
    }
}

/// Every item in one of its bins.
pub struct CuckooTable {
    stored: Vec<Block>,
    item_in: Vec<u32>,
}

impl CuckooTable {
    pub fn new(shape: &Shape, session: &Hash, items: &[Block]) -> Result<Self> {
        let (stored, choices) = shape.hash(session, items);
        Ok(Self { stored, item_in: cuckoo::place(shape.bins, &choices)? })
    }

    /// By plane, then bin: the stored values, and then the amounts if there are any.
    pub fn planes(&self, shape: &Shape, bins: Range<usize>, amounts: Option<&[i128]>) -> Bits {
        let column = |filler: Block, of: &dyn Fn(usize) -> Block| -> Vec<Block> {
            let value = |item: &u32| if *item == EMPTY { filler } else { of(*item as usize) };
            self.item_in[bins.clone()].iter().map(value).collect()
        };
        let mut planes = Bits::planes(&column(CUCKOO_FILLER, &|item| self.stored[item]), shape.stored_bits);
        if let Some(amounts) = amounts {
            planes.append(&Bits::planes(&column(0, &|item| amounts[item] as Block), super::SUM_BITS));
        }
        planes
    }
}

/// Every item in all of its bins.
pub struct SimpleTable {
    stored: Vec<Block>,
    /// Bin and item, sorted.
    entries: Vec<(u32, u32)>,
}

impl SimpleTable {
    pub fn new(shape: &Shape, session: &Hash, items: &[Block]) -> Result<Self> {
        let (stored, choices) = shape.hash(session, items);
        let mut entries = Vec::with_capacity(choices.len() * items.len());
        for (function, bins) in choices.into_iter().enumerate() {
            let region = (function * shape.bins.per_function) as u32;
            entries.extend(bins.into_iter().map(|bin| region + bin).zip(0..));
        }
        entries.sort_unstable();
        if entries.chunk_by(|a, b| a.0 == b.0).any(|bin| bin.len() > shape.slots) {
            return Err(Error::new(Code::Internal, "a bin overflowed, a 2^-40 chance: run again"));
        }
        Ok(Self { stored, entries })
    }

    /// By plane, then slot, then bin. The values are inverted, so that XOR gives 1 where two bits agree.
    pub fn inverted_planes(&self, shape: &Shape, bins: Range<usize>) -> Bits {
        let plane = shape.slots * bins.len();
        let mut planes = Bits::zeros(shape.stored_bits * plane);
        let [start, end] = [bins.start, bins.end]
            .map(|bound| self.entries.partition_point(|(bin, _)| (*bin as usize) < bound));
        for entries in self.entries[start..end].chunk_by(|a, b| a.0 == b.0) {
            for (slot, (bin, item)) in entries.iter().enumerate() {
                let (place, value) =
                    (slot * bins.len() + *bin as usize - bins.start, self.stored[*item as usize]);
                (0..shape.stored_bits).for_each(|bit| planes.set(bit * plane + place, value >> bit & 1 == 0));
            }
        }
        planes
    }
}
