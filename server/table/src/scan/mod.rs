//! Answers a lookup's keys: for each, the XOR of the entries of its bin that its output selects.

mod ahead;
mod band;
mod tiles;

use kith_crypto::{Cipher, dpf};
use kith_discovery::plan::Grid;
use kith_discovery::table::UNIT_ENTRIES;
use rayon::prelude::*;

use self::tiles::Tiles;
use crate::{Delta, Kernel, Table};

/// One word for each answer and lane.
#[derive(Debug, PartialEq, Eq)]
pub struct Answers {
    words: Vec<u64>,
    lanes: usize,
    cell_bytes: usize,
}

/// One pass over the table, shared among the threads of the current rayon pool.
pub fn scan(table: &Table, grid: &Grid, keys: &dpf::Keys, kernel: Kernel) -> Answers {
    let length = grid.section_units as usize;
    let sections = (0..usize::from(grid.plan.block)).flat_map(|section| {
        table
            .lanes()
            .map(move |lane| &lane[lane.len().min(section * length)..lane.len().min((section + 1) * length)])
    });
    let tiles = Tiles::new(grid, keys, kernel, sections.collect());
    let threads = rayon::current_num_threads().min(tiles.count());
    let words = (0..threads)
        .into_par_iter()
        .map(|thread| tiles.scan(tiles.count() * thread / threads..tiles.count() * (thread + 1) / threads))
        .reduce_with(|sum, part| sum.iter().zip(part).map(|(a, b)| a ^ b).collect())
        .expect("a table has at least one tile");
    Answers { words, lanes: table.lanes().len(), cell_bytes: table.cell_bytes() }
}

/// The slow oracle for [`scan`]: every word on its own, every key from its root, AES from the `aes` crate.
pub fn reference(table: &Table, grid: &Grid, keys: &dpf::Keys) -> Answers {
    let lanes = table.lanes().len();
    let mut answers =
        Answers { words: vec![0; grid.answers() * lanes], lanes, cell_bytes: table.cell_bytes() };
    let words = (0..table.geometry().entries()).flat_map(|position| {
        (0..lanes).map(move |lane| Delta { position, lane, bits: table.word(lane, position) })
    });
    answers.include(grid, keys, words);
    answers
}

impl Answers {
    /// Gives the answers of a table that differs by `deltas`. This is how a lookup reads an earlier epoch.
    pub fn include(&mut self, grid: &Grid, keys: &dpf::Keys, deltas: impl Iterator<Item = Delta>) {
        let cipher = Cipher::new(keys.cipher_key);
        let mut selected = (u64::MAX, Vec::new());
        for Delta { position, lane, bits } in deltas {
            if selected.0 != position / UNIT_ENTRIES {
                let selectors = grid.routes(position).flat_map(|route| {
                    let bin = grid.keys_of(route.bin..route.bin + 1);
                    bin.clone().zip(keys.evaluate(&cipher, bin, route.index / UNIT_ENTRIES))
                });
                selected = (position / UNIT_ENTRIES, selectors.collect());
            }
            let section = grid.section_of(position);
            for (key, selector) in &selected.1 {
                let mask = ((selector >> (position % UNIT_ENTRIES)) as u64 & 1).wrapping_neg();
                self.words[(key * usize::from(grid.plan.block) + section) * self.lanes + lane] ^= bits & mask;
            }
        }
    }

    /// For each answer, the fingerprint zero-extended to 16 bytes, then the cell.
    pub fn records(&self) -> Vec<u8> {
        let mut records = Vec::with_capacity(self.words.len() / self.lanes * (16 + self.cell_bytes));
        for words in self.words.chunks_exact(self.lanes) {
            records.extend(u128::from(words[0]).to_le_bytes());
            records.extend(&bytemuck::cast_slice::<u64, u8>(&words[1..])[..self.cell_bytes]);
        }
        records
    }
}
