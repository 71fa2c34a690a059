//! OT-Phasing (Pinkas, Schneider, Segev and Zohner, "Phasing: Private Set Intersection using Permutation-based
//! Hashing", §6): one 1-out-of-256 transfer for each byte that a bin stores, and one mask a bin.
//!
//! The paper XORs the transfers' outputs, which leaves linear relations among the masks of items that share a
//! bin. Here a tag is one hash of all of a bin's rows.

use kith_crypto::ot::hadamard::{self, CodeWord, NO_CHOICE};
use kith_crypto::{Block, Prg, Seed};

use crate::parameters::Shape;
use crate::permutation::Permutation;
use crate::scheme::Scheme;

/// No item has this value. A random filler would be a real query when items are short.
const FILLER: Block = Block::MAX;

pub struct Phasing {
    permutation: Permutation,
    code: Vec<CodeWord>,
    bin_words: usize,
}

impl Phasing {
    pub fn new(shape: &Shape, hash_seed: Seed) -> Self {
        Self {
            permutation: Permutation::new(
                hash_seed,
                shape.bins,
                shape.parameters.item_bits,
                shape.short_bits,
            ),
            code: hadamard::code(),
            bin_words: shape.bin_words(),
        }
    }
}

impl Scheme for Phasing {
    fn prepare(&self, items: &mut [Block]) {
        self.permutation.split(items);
    }

    fn locate(&self, function: usize, values: &[Block]) -> Vec<u32> {
        self.permutation.locate(function, values)
    }

    fn filler(&self, _: &mut Prg) -> Block {
        FILLER
    }

    fn encode(&self, _: usize, values: &[Block], words: &mut [u64]) {
        for (rows, value) in words.chunks_exact_mut(self.bin_words).zip(values) {
            for (row, byte) in
                rows.as_chunks_mut().0.iter_mut().zip(Permutation::stored(*value).to_le_bytes())
            {
                *row = if *value == FILLER { NO_CHOICE } else { self.code[usize::from(byte)] };
            }
        }
    }
}
