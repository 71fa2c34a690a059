//! Permutation-based hashing ("Phasing: Private Set Intersection using Permutation-based Hashing", §4).
//!
//! With t bins a function, item x goes to bin `(x mod t + f(x div t)) mod t` and only `x div t` is stored.
//! Bin and stored value give back both x and the function's index, for any t.

use kith_crypto::{Block, Cipher, Prg, Seed};

use crate::bins::Bins;
use crate::ceil_log2;

const FEISTEL_ROUNDS: Block = 10;

/// Independent pseudorandom functions into one region's bins.
pub struct BinFunctions {
    ciphers: Vec<Cipher>,
    per_function: usize,
}

impl BinFunctions {
    pub fn new(bins: Bins, keys: &mut Prg) -> Self {
        let ciphers = (0..bins.functions).map(|_| Cipher::new(keys.block())).collect();
        Self { ciphers, per_function: bins.per_function }
    }

    pub fn apply(&self, function: usize, mut inputs: Vec<Block>) -> Vec<u32> {
        self.ciphers[function].encrypt(&mut inputs);
        inputs.iter().map(|bits| (((bits >> 64) * self.per_function as Block) >> 64) as u32).collect()
    }
}

/// The length of what a bin stores of an item of `short_bits`.
pub fn stored_bits(short_bits: u32, bins: Bins) -> u32 {
    ceil_log2((1u128 << short_bits).div_ceil(bins.per_function as u128))
}

pub struct Permutation {
    functions: BinFunctions,
    scrambler: Cipher,
    item_bits: u32,
    short_bits: u32,
}

impl Permutation {
    /// Items of more than `short_bits`, which is at most 96, are hashed to that length.
    pub fn new(seed: Seed, bins: Bins, item_bits: u32, short_bits: u32) -> Self {
        assert!(short_bits <= item_bits.min(96));
        let mut keys = Prg::new(seed);
        let functions = BinFunctions::new(bins, &mut keys);
        Self { functions, scrambler: Cipher::new(keys.block()), item_bits, short_bits }
    }

    /// Replaces each item with a value that [`Self::locate`] and [`Self::stored`] take.
    pub fn split(&self, items: &mut [Block]) {
        let bins = self.functions.per_function as Block;
        for batch in items.chunks_mut(1024) {
            if self.short_bits < self.item_bits {
                self.scrambler.encrypt(batch);
                batch.iter_mut().for_each(|item| *item >>= Block::BITS - self.short_bits);
            } else {
                self.scramble(batch);
            }
            batch.iter_mut().for_each(|item| *item = ((*item / bins) << 32) | (*item % bins));
        }
    }

    /// A Feistel permutation of the short items. Without it a run of consecutive items, such as an address
    /// range, stays a run in every region, and four runs that overlap overflow the table far too often.
    fn scramble(&self, items: &mut [Block]) {
        let low_half: Block = (1 << (self.short_bits / 2)) - 1;
        let halves = [low_half, ((1 << self.short_bits) - 1) ^ low_half];
        for round in 0..FEISTEL_ROUNDS {
            let (read, write) = (halves[round as usize % 2], halves[1 - round as usize % 2]);
            let mut pads: Vec<Block> = items.iter().map(|item| item & read | round << 96).collect();
            self.scrambler.encrypt(&mut pads);
            items.iter_mut().zip(pads).for_each(|(item, pad)| *item ^= pad & write);
        }
    }

    pub fn stored(value: Block) -> Block {
        value >> 32
    }

    /// Each value's bin within the function's region.
    pub fn locate(&self, function: usize, values: &[Block]) -> Vec<u32> {
        let mut bins = self.functions.apply(function, values.iter().copied().map(Self::stored).collect());
        for (bin, value) in bins.iter_mut().zip(values) {
            *bin = (*bin + *value as u32) % self.functions.per_function as u32;
        }
        bins
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn no_two_items_share_both_bin_and_stored_value() {
        for (bits, per_function) in [(1, 26), (11, 26), (12, 401), (13, 64), (5, 1569)] {
            let bins = Bins { functions: 3, per_function };
            let permutation = Permutation::new([1; 16], bins, bits, bits);
            let mut values: Vec<Block> = (0..1 << bits).collect();
            permutation.split(&mut values);
            let stored = || values.iter().map(|value| Permutation::stored(*value));
            assert!(stored().all(|stored| stored >> stored_bits(bits, bins) == 0));
            for function in 0..3 {
                let places: HashSet<_> =
                    permutation.locate(function, &values).into_iter().zip(stored()).collect();
                assert_eq!(places.len(), 1 << bits);
                assert!(places.iter().all(|(bin, _)| (*bin as usize) < per_function));
            }
        }
    }

    #[test]
    fn a_run_of_items_fills_bins_as_random_items_do() {
        let bins = Bins { functions: 3, per_function: 10_000 };
        let mut values: Vec<Block> = (0..10_000).collect();
        let permutation = Permutation::new([1; 16], bins, 32, 32);
        permutation.split(&mut values);
        let used = permutation.locate(0, &values).into_iter().collect::<HashSet<_>>().len();
        assert!((6200..6450).contains(&used), "1 − 1/e of the bins should be used, not {used}");
    }
}
