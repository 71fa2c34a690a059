//! OT-Phasing (Pinkas, Schneider, Segev and Zohner, "Phasing: Private Set Intersection using Permutation-based
//! Hashing", §6): one 1-out-of-256 transfer for each byte that a bin stores, and one mask a bin.
//!
//! The paper XORs the transfers' outputs, which leaves linear relations among the masks of items that share a
//! bin. Here a tag is one hash of all of a bin's rows.

use kith_crypto::{Block, Prg, Seed};

use crate::parameters::Shape;
use crate::permutation::Permutation;
use crate::scheme::Scheme;

pub const CODE_WORDS: usize = 4;
type CodeWord = [u64; CODE_WORDS];

/// No item has this value. A random filler would be a real query when items are short.
const FILLER: Block = Block::MAX;
/// At least 128 bits from every Walsh–Hadamard word.
const FILLER_WORD: CodeWord = [u64::MAX; CODE_WORDS];

/// Bit i of the word for a byte is the parity of `byte ∧ i`.
fn walsh_hadamard(byte: usize) -> CodeWord {
    let bit = |place: usize| u64::from((byte & place).count_ones() & 1);
    std::array::from_fn(|word| (0..64).fold(0, |bits, place| bits | bit(64 * word + place) << place))
}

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
            code: (0..256).map(walsh_hadamard).collect(),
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
                *row = if *value == FILLER { FILLER_WORD } else { self.code[usize::from(byte)] };
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_words_and_the_filler_are_128_bits_apart() {
        let words: Vec<CodeWord> = (0..256).map(walsh_hadamard).chain([FILLER_WORD]).collect();
        for (index, word) in words.iter().enumerate() {
            for other in &words[..index] {
                assert!(word.iter().zip(other).map(|(a, b)| (a ^ b).count_ones()).sum::<u32>() >= 128);
            }
        }
    }
}
