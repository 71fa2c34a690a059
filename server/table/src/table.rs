//! A table is parallel lanes of 64-bit words: the fingerprints, then the payload cells eight bytes at a time.

use kith_crypto::hash::{Hash, hash, hash_to_block};
use kith_crypto::{Block, Cipher};
use kith_discovery::table::{Geometry, Placement, UNIT_ENTRIES};

use crate::Memory;
use crate::unit::{self, UNIT_BYTES, Unit};

/// An insertion found no room. The table needs another seed or size.
#[derive(Debug, PartialEq, Eq)]
pub struct Full;

/// A change to one word. Applying it again undoes it.
#[derive(Clone, Copy, Debug)]
pub struct Delta {
    pub position: u64,
    pub lane: usize,
    pub bits: u64,
}

pub struct Table {
    geometry: Geometry,
    cell_bytes: usize,
    pub(crate) placement: Placement,
    pub(crate) memory: Memory,
    pub(crate) checksum: Checksum,
}

impl Table {
    pub fn bytes_needed(geometry: Geometry, cell_bytes: usize) -> usize {
        geometry.units() as usize * UNIT_BYTES * (1 + cell_bytes.div_ceil(8))
    }

    /// Takes over what [`Table::bytes`] and [`Table::sum`] gave.
    pub fn from_parts(geometry: Geometry, cell_bytes: usize, memory: Memory, sum: Block) -> Self {
        assert_eq!(memory.bytes().len(), Self::bytes_needed(geometry, cell_bytes));
        let cipher = Cipher::new(hash_to_block("kith table sum", &[&geometry.seed]));
        Self {
            geometry,
            cell_bytes,
            placement: Placement::new(geometry),
            memory,
            checksum: Checksum { cipher, sum },
        }
    }

    pub fn geometry(&self) -> Geometry {
        self.geometry
    }

    pub fn cell_bytes(&self) -> usize {
        self.cell_bytes
    }

    pub fn bytes(&self) -> &[u8] {
        self.memory.bytes()
    }

    /// The running sum behind the digest. It stays on the servers: two sums would show what changed between them.
    pub fn sum(&self) -> Block {
        self.checksum.sum
    }

    /// Equal for equal contents, whatever the history or the layout in memory.
    pub fn digest(&self) -> Hash {
        hash("kith table digest", &[&self.sum().to_le_bytes()])
    }

    pub(crate) fn lanes(&self) -> std::slice::ChunksExact<'_, Unit> {
        self.memory.units().chunks_exact(self.geometry.units() as usize)
    }

    fn unit_of(&self, lane: usize, position: u64) -> (usize, usize) {
        (
            (lane as u64 * self.geometry.units() + position / UNIT_ENTRIES) as usize,
            (position % UNIT_ENTRIES) as usize,
        )
    }

    pub fn word(&self, lane: usize, position: u64) -> u64 {
        let (unit, entry) = self.unit_of(lane, position);
        unit::get(&self.memory.units()[unit], entry)
    }

    /// Every lane's word at one position.
    pub(crate) fn entry(&self, position: u64) -> Vec<u64> {
        (0..self.lanes().len()).map(|lane| self.word(lane, position)).collect()
    }

    pub fn apply(&mut self, Delta { position, lane, bits }: Delta) {
        let old = self.word(lane, position);
        self.checksum.toggle(lane, [(position, old), (position, old ^ bits)].into_iter());
        let (unit, entry) = self.unit_of(lane, position);
        unit::xor(&mut self.memory.units_mut()[unit], entry, bits);
    }
}

/// The words of a cell, the last one padded with zeros.
pub(crate) fn cell_words(cell: &[u8]) -> impl Iterator<Item = u64> {
    cell.chunks(8).map(|bytes| bytes.iter().rev().fold(0, |word, byte| word << 8 | u64::from(*byte)))
}

/// The XOR of a hash of every nonzero word and its place. It detects accidents, not forgery.
pub(crate) struct Checksum {
    cipher: Cipher,
    sum: Block,
}

impl Checksum {
    /// Adds words that are not in the sum, and removes those that are.
    pub fn toggle(&mut self, lane: usize, words: impl Iterator<Item = (u64, u64)>) {
        let block =
            |(position, word)| (lane as Block) << 120 | Block::from(position) << 64 | Block::from(word);
        let mut blocks: Vec<Block> = words.filter(|(_, word)| *word != 0).map(block).collect();
        self.cipher.feed_forward(&mut blocks);
        self.sum = blocks.iter().fold(self.sum, |sum, block| sum ^ block);
    }
}
