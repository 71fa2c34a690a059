//! `H(session, bin, function, rows)`: an item's tag, and after it the pad for its payload.

use kith_crypto::Block;
use kith_crypto::hash::{Hash, hash};

use crate::parameters::Shape;

pub(crate) struct Tagger {
    key: Hash,
    /// The bin and function, then the rows. With KKRT's 448 bits that is exactly one BLAKE3 block.
    input: Vec<u64>,
    output: Vec<u8>,
    tag_bytes: usize,
}

impl Tagger {
    pub fn new(shape: &Shape) -> Self {
        Self {
            key: hash("kith psi tag", &[&shape.parameters.session]),
            input: vec![0; 1 + shape.bin_words()],
            output: vec![0; shape.entry_bytes()],
            tag_bytes: shape.tag_bytes,
        }
    }

    pub fn tag_and_pad(&mut self, function: usize, bin: u32, rows: &[u64]) -> (&[u8], &[u8]) {
        self.input[0] = (function as u64) << 32 | u64::from(bin);
        self.input[1..].copy_from_slice(rows);
        let input = bytemuck::cast_slice(&self.input);
        let length = self.output.len();
        if length <= blake3::OUT_LEN {
            // The same bytes as below, without setting up a hasher.
            self.output.copy_from_slice(&blake3::keyed_hash(&self.key, input).as_bytes()[..length]);
        } else {
            blake3::Hasher::new_keyed(&self.key).update(input).finalize_xof().fill(&mut self.output);
        }
        self.output.split_at(self.tag_bytes)
    }
}

/// A tag and an item's index as one number, which sorts as the tag's bytes do.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Tagged(Block);

impl Tagged {
    pub fn new(tag: &[u8], index: usize) -> Self {
        let mut bytes = [0; 16];
        bytes[..tag.len()].copy_from_slice(tag);
        Self(Block::from_be_bytes(bytes) | index as Block)
    }

    pub fn tag(self) -> Block {
        self.0 >> 32
    }

    /// The tag comes first.
    pub fn bytes(self) -> [u8; 16] {
        self.0.to_be_bytes()
    }

    pub fn index(self) -> usize {
        self.0 as u32 as usize
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::{Parameters, Protocol};

    fn output(session: u8, payload_bytes: usize, function: usize, bin: u32, rows: [u64; 7]) -> Vec<u8> {
        let parameters = Parameters {
            protocol: Protocol::Kkrt,
            session: [session; 32],
            receiver_items: 3072,
            sender_items: 3664,
            payload_bytes,
            item_bits: 128,
        };
        let mut tagger = Tagger::new(&Shape::new(&parameters, 1).unwrap());
        let (tag, pad) = tagger.tag_and_pad(function, bin, &rows);
        assert_eq!((tag.len(), pad.len()), (8, payload_bytes), "40 + log2(3072 × 3664) bits");
        [tag, pad].concat()
    }

    #[test]
    fn a_tag_depends_on_the_session_the_function_the_bin_and_the_whole_row() {
        let mut tags = vec![output(0, 0, 0, 0, [0; 7]), output(1, 0, 0, 0, [0; 7])];
        tags.extend([output(0, 0, 1, 0, [0; 7]), output(0, 0, 0, 1, [0; 7])]);
        let one_bit = |bit: usize| std::array::from_fn(|word| u64::from(word == bit / 64) << (bit % 64));
        tags.extend((0..448).map(|bit| output(0, 0, 0, 0, one_bit(bit))));
        assert_eq!(tags.iter().collect::<HashSet<_>>().len(), tags.len());
    }

    #[test]
    fn short_and_long_outputs_are_one_stream() {
        assert!(output(0, 72, 1, 2, [3; 7]).starts_with(&output(0, 24, 1, 2, [3; 7])));
    }
}
