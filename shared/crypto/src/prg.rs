//! Seed expansion: AES-128 in counter mode.

use zeroize::Zeroize;

use crate::block::{Block, Cipher};
use crate::hash::hash_to_block;

pub type Seed = [u8; 16];

const BUFFERED_BLOCKS: usize = 64;
const BUFFERED_BYTES: usize = BUFFERED_BLOCKS * 16;

/// The bytes of `AES(seed, 0), AES(seed, 1), …`, the same however they are asked for.
/// It is also every protocol's source of randomness, seeded by the caller from the system.
pub struct Prg {
    cipher: Cipher,
    counter: Block,
    buffer: [Block; BUFFERED_BLOCKS],
    used: usize,
}

impl Prg {
    pub fn new(seed: Seed) -> Self {
        let cipher = Cipher::new(Block::from_le_bytes(seed));
        Self { cipher, counter: 0, buffer: [0; BUFFERED_BLOCKS], used: BUFFERED_BYTES }
    }

    /// One of several independent streams from one seed.
    pub fn labelled(seed: &Seed, label: &str) -> Self {
        Self::new(hash_to_block("kith stream", &[label.as_bytes(), seed]).to_le_bytes())
    }

    /// An independent generator, for a task that runs on its own.
    pub fn fork(&mut self) -> Self {
        Self::new(self.array())
    }

    pub fn fill(&mut self, mut target: &mut [u8]) {
        while !target.is_empty() {
            if self.used == BUFFERED_BYTES {
                next_blocks(&self.cipher, &mut self.counter, &mut self.buffer);
                self.used = 0;
            }
            let ready: &[u8] = &bytemuck::cast_slice(&self.buffer)[self.used..];
            let (now, later) = target.split_at_mut(ready.len().min(target.len()));
            now.copy_from_slice(&ready[..now.len()]);
            self.used += now.len();
            target = later;
        }
    }

    pub fn fill_blocks(&mut self, target: &mut [Block]) {
        if self.used == BUFFERED_BYTES {
            next_blocks(&self.cipher, &mut self.counter, target);
        } else {
            self.fill(bytemuck::cast_slice_mut(target));
        }
    }

    pub fn array<const N: usize>(&mut self) -> [u8; N] {
        let mut bytes = [0; N];
        self.fill(&mut bytes);
        bytes
    }

    pub fn bytes(&mut self, length: usize) -> Vec<u8> {
        let mut bytes = vec![0; length];
        self.fill(&mut bytes);
        bytes
    }

    pub fn block(&mut self) -> Block {
        Block::from_le_bytes(self.array())
    }

    pub fn blocks(&mut self, count: usize) -> Vec<Block> {
        let mut blocks = vec![0; count];
        self.fill_blocks(&mut blocks);
        blocks
    }

    /// Exactly uniform in `0..bound`: the first 64-bit draw whose low bits fall in range.
    pub fn below(&mut self, bound: u64) -> u64 {
        assert!(bound > 0);
        let mask = u64::MAX.checked_shr((bound - 1).leading_zeros()).unwrap_or(0);
        loop {
            let draw = u64::from_le_bytes(self.array()) & mask;
            if draw < bound {
                return draw;
            }
        }
    }

    /// Fisher–Yates, from the last place down.
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for place in (1..items.len()).rev() {
            items.swap(place, self.below(place as u64 + 1) as usize);
        }
    }
}

fn next_blocks(cipher: &Cipher, counter: &mut Block, target: &mut [Block]) {
    for block in target.iter_mut() {
        *block = *counter;
        *counter += 1;
    }
    cipher.encrypt(target);
}

impl Drop for Prg {
    fn drop(&mut self) {
        self.buffer.zeroize();
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn the_stream_does_not_depend_on_how_it_is_read() {
        let whole = Prg::new([1; 16]).bytes(5000);
        let mut prg = Prg::new([1; 16]);
        let mut pieces: Vec<u8> = bytemuck::cast_slice(&prg.blocks(3)).to_vec();
        pieces.extend(prg.bytes(7));
        pieces.extend(bytemuck::cast_slice::<_, u8>(&prg.blocks(100)));
        pieces.extend(prg.bytes(5000 - pieces.len()));
        assert_eq!(pieces, whole);
    }

    #[test]
    fn every_order_of_three_is_equally_likely() {
        let mut prg = Prg::new([2; 16]);
        let mut counts = HashMap::new();
        for _ in 0..60_000 {
            let mut order = [0, 1, 2];
            prg.shuffle(&mut order);
            *counts.entry(order).or_insert(0) += 1;
        }
        assert_eq!(counts.len(), 6);
        assert!(counts.values().all(|count| (9_600..10_400).contains(count)), "{counts:?}");
    }
}
