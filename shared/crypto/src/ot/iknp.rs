//! Any number of random 1-out-of-2 transfers (Ishai, Kilian, Nissim and Petrank, "Extending Oblivious
//! Transfers Efficiently"): the extension matrix at width 128, with the choice repeated as the code word.

use kith_wire::{Channel, Result};

use super::{base, wide};
use crate::hash::{Hash, hash_to_block};
use crate::{Block, Cipher, Prg};

/// `π(π(x) ⊕ index) ⊕ π(x)`, the tweakable correlation-robust hash of Guo, Katz, Wang and Yu, "Efficient and
/// Secure Multiparty Computation from Fixed-Key Block Ciphers". The session picks π.
pub struct IndexedHash {
    permutation: Cipher,
    next_index: Block,
}

impl IndexedHash {
    pub fn new(session: &Hash) -> Self {
        Self { permutation: Cipher::new(hash_to_block("kith iknp", &[session])), next_index: 0 }
    }

    /// Hashes the next transfers' rows in place. Each transfer has `ROWS` of them.
    pub fn apply<const ROWS: usize>(&mut self, rows: &mut [Block]) {
        let mut outer = [0; 256];
        for inner in rows.chunks_mut(outer.len()) {
            let outer = &mut outer[..inner.len()];
            self.permutation.encrypt(inner);
            for (place, (outer, inner)) in outer.iter_mut().zip(inner.iter()).enumerate() {
                *outer = inner ^ (self.next_index + (place / ROWS) as Block);
            }
            self.permutation.encrypt(outer);
            self.next_index += (inner.len() / ROWS) as Block;
            inner.iter_mut().zip(outer).for_each(|(inner, outer)| *inner ^= *outer);
        }
    }
}

pub struct Sender {
    rows: wide::Sender,
    hash: IndexedHash,
}

impl Sender {
    /// Receives one flight and sends one.
    pub async fn establish(channel: &mut impl Channel, session: &Hash, rng: &mut Prg) -> Result<Self> {
        let secret = rng.block();
        let seeds = base::receive(channel, session, secret, rng).await?;
        let rows = wide::Sender::new(bytemuck::cast_slice(&[secret]), &seeds);
        Ok(Self { rows, hash: IndexedHash::new(session) })
    }

    /// Both random keys of the next `count` transfers. Only receives.
    pub async fn send(&mut self, channel: &mut impl Channel, count: usize) -> Result<Vec<[Block; 2]>> {
        let mut rows: Vec<Block> = vec![0; count];
        self.rows.extend(channel, bytemuck::cast_slice_mut(&mut rows)).await?;
        let secret: Block = bytemuck::pod_read_unaligned(bytemuck::cast_slice(self.rows.secret()));
        let mut keys: Vec<[Block; 2]> = rows.iter().map(|row| [*row, row ^ secret]).collect();
        self.hash.apply::<2>(keys.as_flattened_mut());
        Ok(keys)
    }
}

/// A receiver that has sent its first flight.
pub struct Opening {
    seeds: base::Sender,
    hash: IndexedHash,
}

impl Opening {
    /// Only sends.
    pub async fn open(channel: &mut impl Channel, session: &Hash, rng: &mut Prg) -> Result<Self> {
        Ok(Self { seeds: base::Sender::open(channel, session, rng).await?, hash: IndexedHash::new(session) })
    }

    /// Only receives.
    pub async fn establish(self, channel: &mut impl Channel) -> Result<Receiver> {
        Ok(Receiver { rows: wide::Receiver::new(&self.seeds.finish(channel).await?), hash: self.hash })
    }
}

pub struct Receiver {
    rows: wide::Receiver,
    hash: IndexedHash,
}

impl Receiver {
    /// The chosen key of each of the next transfers. Only sends.
    pub async fn receive(&mut self, channel: &mut impl Channel, choices: &[bool]) -> Result<Vec<Block>> {
        let mut rows: Vec<Block> = choices.iter().map(|choice| Block::from(*choice).wrapping_neg()).collect();
        self.rows.extend(channel, bytemuck::cast_slice_mut(&mut rows)).await?;
        self.hash.apply::<1>(&mut rows);
        Ok(rows)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use futures::executor::block_on;
    use kith_wire::memory::pair;

    use super::*;

    #[test]
    fn the_receiver_gets_the_chosen_key_and_the_pairs_are_unrelated() {
        let (mut near, mut far) = pair();
        let mut rng = Prg::new([1; 16]);
        let opening = block_on(Opening::open(&mut far, &[2; 32], &mut rng)).unwrap();
        let mut sender = block_on(Sender::establish(&mut near, &[2; 32], &mut rng)).unwrap();
        let mut receiver = block_on(opening.establish(&mut far)).unwrap();
        let mut differences = HashSet::new();
        for count in [1, 448, wide::BATCH + 3] {
            let choices: Vec<bool> = (0..count).map(|_| rng.below(2) == 1).collect();
            let chosen = block_on(receiver.receive(&mut far, &choices)).unwrap();
            let pairs = block_on(sender.send(&mut near, count)).unwrap();
            for ((keys, choice), chosen) in pairs.iter().zip(choices).zip(chosen) {
                assert_eq!(keys[usize::from(choice)], chosen);
                assert!(differences.insert(keys[0] ^ keys[1]));
            }
        }
    }

    #[test]
    fn the_hash_is_bound_to_the_session_and_the_index() {
        let mut seen = HashSet::new();
        for mut hash in [[1; 32], [2; 32]].iter().map(IndexedHash::new) {
            for _ in 0..2 {
                let mut rows = [9; 300];
                hash.apply::<1>(&mut rows);
                assert!(rows.iter().all(|row| seen.insert(*row)));
            }
        }
    }
}
