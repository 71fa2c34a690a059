//! Kolesnikov, Kumaresan, Rosulek and Trieu, "Efficient Batched Oblivious PRF with Applications to Private Set
//! Intersection": one transfer a bin, whose code word is a pseudorandom function of the whole item.

use kith_crypto::block::read_block;
use kith_crypto::{Block, Cipher, Prg, Seed};

use crate::parameters::Shape;
use crate::permutation::BinFunctions;
use crate::scheme::Scheme;

pub const KEY_BYTES: usize = 4 * 16;
const MOST_ITEMS_AT_448_BITS: u64 = 30_000_000;

/// Two random 448-bit words are closer than 128 bits with probability 2^-66.5, and each of the sender's items
/// meets three of the receiver's. Past 30 million items it takes 512 bits.
pub fn code_words(sender_items: u64) -> usize {
    if sender_items <= MOST_ITEMS_AT_448_BITS { 7 } else { 8 }
}

pub struct Kkrt {
    functions: BinFunctions,
    code: Vec<Cipher>,
    words: usize,
}

impl Kkrt {
    pub fn new(shape: &Shape, hash_seed: Seed, code_keys: &[u8]) -> Self {
        Self {
            functions: BinFunctions::new(shape.bins, &mut Prg::new(hash_seed)),
            code: code_keys.chunks(16).map(|key| Cipher::new(read_block(key))).collect(),
            words: shape.row_words,
        }
    }
}

impl Scheme for Kkrt {
    fn prepare(&self, _: &mut [Block]) {}

    fn locate(&self, function: usize, values: &[Block]) -> Vec<u32> {
        self.functions.apply(function, values.to_vec())
    }

    fn filler(&self, rng: &mut Prg) -> Block {
        rng.block()
    }

    fn encode(&self, function: usize, values: &[Block], words: &mut [u64]) {
        for (quarter, cipher) in self.code.iter().enumerate() {
            // A bin belongs to one function, so within a bin this input is as distinct as the item.
            let mut blocks: Vec<Block> = values.iter().map(|value| value ^ function as Block).collect();
            cipher.encrypt(&mut blocks);
            for (row, block) in words.chunks_exact_mut(self.words).zip(blocks) {
                row[2 * quarter] = block as u64;
                if let Some(word) = row.get_mut(2 * quarter + 1) {
                    *word = (block >> 64) as u64;
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_code_is_wide_enough_to_keep_its_words_128_bits_apart() {
        for items in [MOST_ITEMS_AT_448_BITS, 1 << 44] {
            let bits = 64 * code_words(items) as i32;
            let (mut exactly, mut too_close) = (0.5f64.powi(bits), 0.0);
            for distance in 0..128 {
                too_close += exactly;
                exactly *= f64::from(bits - distance) / f64::from(distance + 1);
            }
            assert!((3.0 * items as f64 * too_close).log2() <= -40.0);
        }
    }
}
