//! The extension matrix at any width (Kolesnikov and Kumaresan, "Improved OT Extension for Transferring
//! Short Secrets"). For its code word `c` the receiver gets a row `t`, and the sender `q = t ⊕ (c ∧ s)`.
//!
//! A row is `words` 64-bit words, and a slice of rows lies flat. Rows are correlated through `s`:
//! hash one, with its index, before anything made from it is sent.

use kith_wire::{Channel, Result};
use zeroize::Zeroizing;

use super::transpose::transpose_squares;
use super::{iknp, kind};
use crate::hash::Hash;
use crate::{Block, Cipher, Prg};

/// Rows to a message: enough for AES to run at full speed, few enough to stay in the cache.
pub const BATCH: usize = 8192;

/// A pseudorandom bit matrix with one seed a column, read by rows.
struct Matrix {
    columns: Vec<Cipher>,
    counter: Block,
    slab: Zeroizing<Vec<Block>>,
}

impl Matrix {
    fn new(seeds: impl Iterator<Item = Block>) -> Self {
        Self { columns: seeds.map(Cipher::new).collect(), counter: 0, slab: Zeroizing::default() }
    }

    fn words(&self) -> usize {
        self.columns.len() / 64
    }

    /// XORs the matrix's next rows into `rows`.
    fn mask(&mut self, rows: &mut [u64]) {
        let words = self.words();
        let blocks = (rows.len() / words).div_ceil(128);
        let counters: Vec<Block> = (self.counter..).take(blocks).collect();
        self.counter += blocks as Block;
        self.slab.resize(64 * blocks, 0);
        for (word, columns) in self.columns.chunks(64).enumerate() {
            for (column, line) in columns.iter().zip(self.slab.chunks_mut(blocks)) {
                line.copy_from_slice(&counters);
                column.encrypt(line);
            }
            let slab: &mut [u64] = bytemuck::cast_slice_mut(&mut self.slab);
            transpose_squares(slab);
            // Any fixed order of the rows serves, so they are taken as they lie.
            rows.chunks_exact_mut(words).zip(slab).for_each(|(row, bits)| row[word] ^= *bits);
        }
    }
}

/// A sender that has sent its first flight.
pub struct Opening {
    seeds: iknp::Opening,
    secret: Zeroizing<Vec<u64>>,
}

impl Opening {
    /// Only sends.
    pub async fn open(
        channel: &mut impl Channel,
        session: &Hash,
        words: usize,
        rng: &mut Prg,
    ) -> Result<Self> {
        let secret = Zeroizing::new((0..words).map(|_| u64::from_le_bytes(rng.array())).collect());
        Ok(Self { seeds: iknp::Opening::open(channel, session, rng).await?, secret })
    }

    /// Receives one flight and sends one: bit `i` of `s` picks the seed of column `i`.
    pub async fn establish(self, channel: &mut impl Channel) -> Result<Sender> {
        let bits = self.secret.iter().flat_map(|word| (0..64).map(move |bit| word >> bit & 1 == 1));
        let choices: Zeroizing<Vec<bool>> = Zeroizing::new(bits.collect());
        let mut transfers = self.seeds.establish(channel).await?;
        let seeds = Zeroizing::new(transfers.receive(channel, &choices).await?);
        Ok(Sender::new(&self.secret, &seeds))
    }
}

pub struct Sender {
    matrix: Matrix,
    secret: Zeroizing<Vec<u64>>,
}

impl Sender {
    pub(super) fn new(secret: &[u64], seeds: &[Block]) -> Self {
        Self { matrix: Matrix::new(seeds.iter().copied()), secret: Zeroizing::new(secret.to_vec()) }
    }

    /// `s`
    pub fn secret(&self) -> &[u64] {
        &self.secret
    }

    /// Fills `rows` with `q`. Only receives. Each call must be as long as the receiver's.
    pub async fn extend(&mut self, channel: &mut impl Channel, rows: &mut [u64]) -> Result<()> {
        let words = self.secret.len();
        for batch in rows.chunks_mut(BATCH * words) {
            let corrections = channel.receive_exact(kind::CORRECTIONS, size_of_val(batch)).await?;
            bytemuck::cast_slice_mut(batch).copy_from_slice(&corrections);
            for row in batch.chunks_exact_mut(words) {
                row.iter_mut().zip(self.secret.iter()).for_each(|(word, secret)| *word &= secret);
            }
            self.matrix.mask(batch);
        }
        Ok(())
    }
}

pub struct Receiver {
    matrices: [Matrix; 2],
}

impl Receiver {
    pub(super) fn new(seeds: &[[Block; 2]]) -> Self {
        Self { matrices: [0, 1].map(|side| Matrix::new(seeds.iter().map(|pair| pair[side]))) }
    }

    /// Receives, sends and receives.
    pub async fn establish(
        channel: &mut impl Channel,
        session: &Hash,
        words: usize,
        rng: &mut Prg,
    ) -> Result<Self> {
        let mut transfers = iknp::Sender::establish(channel, session, rng).await?;
        Ok(Self::new(&Zeroizing::new(transfers.send(channel, 64 * words).await?)))
    }

    /// Replaces each code word in `rows` with its `t`. Only sends.
    pub async fn extend(&mut self, channel: &mut impl Channel, rows: &mut [u64]) -> Result<()> {
        for batch in rows.chunks_mut(BATCH * self.matrices[0].words()) {
            let mut corrections = batch.to_vec();
            batch.fill(0);
            self.matrices[0].mask(batch);
            self.matrices[1].mask(&mut corrections);
            corrections.iter_mut().zip(batch).for_each(|(word, own)| *word ^= *own);
            channel.send_bytes(kind::CORRECTIONS, bytemuck::cast_slice(&corrections)).await?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use futures::executor::block_on;
    use futures::future::try_join;
    use kith_wire::memory::{MemoryChannel, pair};

    use super::*;

    fn established(words: usize, seed: u8) -> (Sender, MemoryChannel, Receiver, MemoryChannel) {
        let (mut near, mut far) = pair();
        let mut rng = Prg::new([seed; 16]);
        let opening = block_on(Opening::open(&mut near, &[3; 32], words, &mut rng)).unwrap();
        let receiver = Receiver::establish(&mut far, &[3; 32], words, &mut rng);
        let (sender, receiver) = block_on(try_join(opening.establish(&mut near), receiver)).unwrap();
        near.received.clear();
        (sender, near, receiver, far)
    }

    #[test]
    fn rows_differ_by_the_code_word_under_the_secret() {
        for words in [1, 4, 7] {
            let (mut sender, mut near, mut receiver, mut far) = established(words, 1);
            let mut rng = Prg::new([2; 16]);
            for count in [0, 1, 127, 128, 129, BATCH - 1, BATCH, BATCH + 1] {
                let code: Vec<u64> = (0..count * words).map(|_| rng.block() as u64).collect();
                let (mut t, mut q) = (code.clone(), vec![0; code.len()]);
                block_on(try_join(receiver.extend(&mut far, &mut t), sender.extend(&mut near, &mut q)))
                    .unwrap();
                assert!((0..code.len()).all(|at| q[at] == t[at] ^ (code[at] & sender.secret()[at % words])));
            }
        }
    }

    #[test]
    fn equal_code_words_never_look_alike_within_a_run_or_across_runs() {
        let (mut seen, mut secrets) = (HashSet::new(), HashSet::new());
        for seed in [1, 2] {
            let (mut sender, mut near, mut receiver, mut far) = established(7, seed);
            assert!(sender.secret().iter().all(|word| secrets.insert(*word)));
            for count in [5, 5, BATCH + 200] {
                block_on(receiver.extend(&mut far, &mut vec![0; 7 * count])).unwrap();
                block_on(sender.extend(&mut near, &mut vec![0; 7 * count])).unwrap();
            }
            assert!(
                near.received_of_kind(kind::CORRECTIONS).chunks(8).all(|word| seen.insert(word.to_vec()))
            );
        }
    }
}
