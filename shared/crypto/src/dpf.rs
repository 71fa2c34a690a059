//! The tree DPF of Boyle, Gilboa and Ishai, "Function Secret Sharing: Improvements and Extensions",
//! with early termination. Keys are made and evaluated in batches, level by level.
//!
//! A node is a block whose lowest bit is the control bit. Every step is [`expand`] with another tweak.

use std::ops::Range;

use zeroize::Zeroizing;

use crate::block::read_block;
use crate::{Block, Cipher, Prg, Seed};

/// The size of the keys in a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub keys: usize,
    pub depth: usize,
    /// A power of two.
    pub leaf_blocks: usize,
}

impl Shape {
    /// The smallest keys whose output has `blocks` blocks of 128 bits.
    pub fn covering(keys: usize, blocks: u64, leaf_blocks: usize) -> Self {
        let depth = blocks.div_ceil(leaf_blocks as u64).next_power_of_two().ilog2() as usize;
        Self { keys, depth, leaf_blocks }
    }

    /// The leaf that holds output block `block`, and the block's place in it.
    pub fn split(&self, block: u64) -> (u64, usize) {
        (block / self.leaf_blocks as u64, (block % self.leaf_blocks as u64) as usize)
    }

    /// The child that the path to `leaf` takes below `level`.
    pub fn turn(&self, leaf: u64, level: usize) -> usize {
        (leaf >> (self.depth - 1 - level)) as usize & 1
    }

    pub fn encoded_length(&self) -> usize {
        self.keys * (self.depth + self.leaf_blocks) * 16 + (self.keys * self.depth).div_ceil(8)
    }
}

/// Which key of a pair. The two differ only in their root seeds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    First = 0,
    Second = 1,
}

pub fn roots(seed: &Seed, side: Side, keys: usize) -> Zeroizing<Vec<Block>> {
    let mut roots = Zeroizing::new(Prg::new(*seed).blocks(keys));
    roots.iter_mut().for_each(|root| *root = *root & !1 | side as Block);
    roots
}

pub fn leaf_tweak(block: usize) -> Block {
    (block as Block) << 64
}

/// One step for many keys: AES with feed-forward on the tweaked seed, corrected where the control bit is set.
pub fn expand(cipher: &Cipher, parents: &[Block], tweak: Block, corrections: &[Block], output: &mut [Block]) {
    hash_seeds(cipher, parents, tweak, output);
    for ((node, parent), correction) in output.iter_mut().zip(parents).zip(corrections) {
        *node ^= correction & spread(*parent);
    }
}

fn hash_seeds(cipher: &Cipher, parents: &[Block], tweak: Block, output: &mut [Block]) {
    output.iter_mut().zip(parents).for_each(|(node, parent)| *node = (parent & !1) ^ tweak);
    cipher.feed_forward(output);
}

/// All ones if the lowest bit is set. Secret bits choose by mask, not by branch.
fn spread(bit: Block) -> Block {
    (bit & 1).wrapping_neg()
}

/// The correction words of a batch, which both sides share.
#[derive(Clone)]
pub struct Corrections {
    shape: Shape,
    /// By level, then child, then key. A level's two words differ in the control bit alone.
    inner: Vec<Block>,
    /// By the leaf's block, then key.
    leaves: Vec<Block>,
}

impl Corrections {
    /// Makes key pairs whose outputs differ in bit `indexes[key]` and nowhere else.
    pub fn generate(cipher: &Cipher, shape: Shape, indexes: &[u64], root_seeds: [&Seed; 2]) -> Self {
        assert_eq!(indexes.len(), shape.keys);
        let scratch = || Zeroizing::new(vec![0; shape.keys]);
        let mut nodes =
            [roots(root_seeds[0], Side::First, shape.keys), roots(root_seeds[1], Side::Second, shape.keys)];
        let mut hashed = [[scratch(), scratch()], [scratch(), scratch()]];

        let mut inner = vec![0; 2 * shape.depth * shape.keys];
        for level in 0..shape.depth {
            for (nodes, [left, right]) in nodes.iter().zip(&mut hashed) {
                hash_seeds(cipher, nodes, 0, left);
                hash_seeds(cipher, nodes, 1, right);
            }
            for (key, index) in indexes.iter().enumerate() {
                let turn = shape.turn(shape.split(index / 128).0, level) as Block;
                let pick = |left: Block, right: Block| left ^ ((left ^ right) & spread(turn));
                let [left, right] = [0, 1].map(|child| hashed[0][child][key] ^ hashed[1][child][key]);
                // The lost child's control bit stays out of the seed correction: it would show the turn.
                let seed = pick(right, left) & !1;
                let words = [seed | ((left ^ turn ^ 1) & 1), seed | ((right ^ turn) & 1)];
                inner[2 * level * shape.keys + key] = words[0];
                inner[(2 * level + 1) * shape.keys + key] = words[1];
                for (nodes, [left, right]) in nodes.iter_mut().zip(&hashed) {
                    nodes[key] =
                        pick(left[key], right[key]) ^ (pick(words[0], words[1]) & spread(nodes[key]));
                }
            }
        }

        let mut leaves = Vec::with_capacity(shape.leaf_blocks * shape.keys);
        let [[first, second], _] = &mut hashed;
        for block in 0..shape.leaf_blocks {
            // A leaf's seed goes through AES once more, or its known control bit would show in the word.
            hash_seeds(cipher, &nodes[0], leaf_tweak(block), first);
            hash_seeds(cipher, &nodes[1], leaf_tweak(block), second);
            leaves.extend(indexes.iter().enumerate().map(|(key, index)| {
                let point = Block::from(shape.split(index / 128).1 == block) << (index % 128);
                first[key] ^ second[key] ^ point
            }));
        }
        Self { shape, inner, leaves }
    }

    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// Every key's word for one child at one level.
    pub fn inner(&self, level: usize, child: usize) -> &[Block] {
        &self.inner[(2 * level + child) * self.shape.keys..][..self.shape.keys]
    }

    pub fn leaf(&self, block: usize) -> &[Block] {
        &self.leaves[block * self.shape.keys..][..self.shape.keys]
    }

    /// The left words by level, the leaf words, then the right words' control bits.
    pub fn encode(&self) -> Vec<u8> {
        let Shape { keys, depth, .. } = self.shape;
        let mut bytes = Vec::with_capacity(self.shape.encoded_length());
        let mut bits = vec![0; (keys * depth).div_ceil(8)];
        for level in 0..depth {
            bytes.extend_from_slice(bytemuck::cast_slice(self.inner(level, 0)));
            for (place, word) in (level * keys..).zip(self.inner(level, 1)) {
                bits[place / 8] |= (*word as u8 & 1) << (place % 8);
            }
        }
        bytes.extend_from_slice(bytemuck::cast_slice(&self.leaves));
        bytes.extend(bits);
        bytes
    }

    pub fn decode(shape: Shape, bytes: &[u8]) -> Option<Self> {
        if bytes.len() != shape.encoded_length() {
            return None;
        }
        let (words, bits) = bytes.split_at(shape.keys * (shape.depth + shape.leaf_blocks) * 16);
        let mut words = words.chunks_exact(16).map(read_block);
        let mut inner = Vec::with_capacity(2 * shape.depth * shape.keys);
        for level in 0..shape.depth {
            inner.extend(words.by_ref().take(shape.keys));
            for place in level * shape.keys..(level + 1) * shape.keys {
                let left = inner[inner.len() - shape.keys];
                inner.push(left & !1 | Block::from(bits[place / 8] >> (place % 8) & 1));
            }
        }
        Some(Self { shape, inner, leaves: words.collect() })
    }
}

/// One side's keys.
pub struct Keys {
    pub cipher_key: Block,
    pub corrections: Corrections,
    pub roots: Zeroizing<Vec<Block>>,
}

impl Keys {
    /// Output block `block` of each key in `keys`, walked down from the root.
    pub fn evaluate(&self, cipher: &Cipher, keys: Range<usize>, block: u64) -> Vec<Block> {
        let shape = self.corrections.shape;
        let (leaf, block) = shape.split(block);
        let mut nodes = self.roots[keys.clone()].to_vec();
        let mut next = nodes.clone();
        for level in 0..shape.depth {
            let turn = shape.turn(leaf, level);
            expand(
                cipher,
                &nodes,
                turn as Block,
                &self.corrections.inner(level, turn)[keys.clone()],
                &mut next,
            );
            std::mem::swap(&mut nodes, &mut next);
        }
        expand(cipher, &nodes, leaf_tweak(block), &self.corrections.leaf(block)[keys], &mut next);
        next
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SEEDS: [&Seed; 2] = [&[1; 16], &[2; 16]];

    fn keys(corrections: &Corrections, side: Side) -> Keys {
        let roots = roots(SEEDS[side as usize], side, corrections.shape.keys);
        Keys { cipher_key: 5, corrections: corrections.clone(), roots }
    }

    #[test]
    fn a_pair_differs_at_its_index_alone() {
        let cipher = Cipher::new(5);
        let mut rng = Prg::new([4; 16]);
        for (blocks, leaf_blocks) in [(1, 1), (3, 4), (5, 1), (16, 2), (37, 4), (40, 16)] {
            let mut indexes: Vec<u64> = (0..9).map(|_| rng.below(blocks * 128)).collect();
            indexes.extend([0, blocks * 128 - 1]);
            let shape = Shape::covering(indexes.len(), blocks, leaf_blocks);
            let sent = Corrections::generate(&cipher, shape, &indexes, SEEDS).encode();
            let corrections = Corrections::decode(shape, &sent).unwrap();
            for block in 0..blocks {
                let [first, second] = [Side::First, Side::Second]
                    .map(|side| keys(&corrections, side).evaluate(&cipher, 0..shape.keys, block));
                for (key, index) in indexes.iter().enumerate() {
                    assert_eq!(first[key] ^ second[key], Block::from(index / 128 == block) << (index % 128));
                }
            }
            assert!(Corrections::decode(shape, &sent[1..]).is_none());
        }
    }

    /// Neither any bit of a key, nor the XOR of two control bits of a level, leans with the index.
    #[test]
    fn key_bits_do_not_depend_on_the_index() {
        let shape = Shape::covering(4096, 16, 2);
        for index in [0, 1, 16 * 128 - 1] {
            let corrections = Corrections::generate(&Cipher::new(5), shape, &[index; 4096], SEEDS);
            let mut columns: Vec<Vec<Block>> = (0..2).map(|block| corrections.leaf(block).to_vec()).collect();
            for level in 0..shape.depth {
                let (left, right) = (corrections.inner(level, 0), corrections.inner(level, 1));
                let both = left.iter().zip(right).map(|(left, right)| left ^ (right & 1)).collect();
                columns.extend([left.to_vec(), right.to_vec(), both]);
            }
            for (column, bit) in columns.iter().flat_map(|column| (0..128).map(move |bit| (column, bit))) {
                let ones = column.iter().filter(|word| *word >> bit & 1 == 1).count();
                assert!((1880..2216).contains(&ones), "bit {bit} is set in {ones} of 4096 keys");
            }
        }
    }
}
