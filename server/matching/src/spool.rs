//! Keys in buckets, in bounded memory. The overflow goes to a temporary file that has no name.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use kith_crypto::{Block, Prg};
use kith_psi::bins::Bins;
use kith_psi::permutation::BinFunctions;

use crate::{Error, Key, Result, Work};

/// More would only trade the file's cache for page faults.
const MOST_HELD_BYTES: u64 = 32 << 20;
const BATCH: usize = 4096;

#[derive(Clone, Default)]
struct Bucket {
    held: Vec<Key>,
    /// Where each full buffer of this bucket starts in the file.
    spilled: Vec<u64>,
}

pub struct Spool {
    buckets: Vec<Bucket>,
    memory: u64,
    buffer_keys: usize,
    file: Option<File>,
}

impl Spool {
    /// Holds about `memory` bytes at most.
    pub fn new(buckets: usize, memory: u64) -> Self {
        let buffer_keys = (memory.min(MOST_HELD_BYTES) as usize / size_of::<Key>() / buckets).max(64);
        Self { buckets: vec![Bucket::default(); buckets], memory, buffer_keys, file: None }
    }

    /// Another with as many buckets and as much memory.
    pub fn empty_twin(&self) -> Self {
        Self::new(self.buckets.len(), self.memory)
    }

    pub fn push(&mut self, bucket: usize, key: Key) -> Result<()> {
        if self.buckets[bucket].held.len() == self.buffer_keys {
            self.spill(bucket).map_err(Error::scratch)?;
        }
        self.buckets[bucket].held.push(key);
        Ok(())
    }

    fn spill(&mut self, bucket: usize) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile()?),
        };
        let Bucket { held, spilled } = &mut self.buckets[bucket];
        spilled.push(file.seek(SeekFrom::End(0))?);
        file.write_all(bytemuck::cast_slice(held))?;
        held.clear();
        Ok(())
    }

    /// Visits a bucket's keys in batches, in the order in which they came.
    pub fn read(&mut self, bucket: usize, mut visit: impl FnMut(&[Key]) -> Result<()>) -> Result<()> {
        let Bucket { held, spilled } = &self.buckets[bucket];
        if let Some(file) = &mut self.file {
            let mut buffer = vec![Key::default(); BATCH];
            for start in spilled {
                file.seek(SeekFrom::Start(*start)).map_err(Error::scratch)?;
                for first in (0..self.buffer_keys).step_by(BATCH) {
                    let batch = &mut buffer[..BATCH.min(self.buffer_keys - first)];
                    file.read_exact(bytemuck::cast_slice_mut(batch)).map_err(Error::scratch)?;
                    visit(batch)?;
                }
            }
        }
        held.chunks(BATCH).try_for_each(visit)
    }

    /// A bucket's items, sorted and each once. Memory follows their number, however often they repeat.
    pub fn distinct(&mut self, bucket: usize) -> Result<Vec<Block>> {
        let compact = |items: &mut Vec<Block>| {
            items.sort_unstable();
            items.dedup();
        };
        let (mut items, mut compact_at) =
            (Vec::new(), 2 * self.memory.min(MOST_HELD_BYTES) as usize / size_of::<Block>());
        self.read(bucket, |keys| {
            items.extend(keys.iter().map(|key| key.item));
            if items.len() > compact_at {
                compact(&mut items);
                compact_at = compact_at.max(2 * items.len());
            }
            Ok(())
        })?;
        compact(&mut items);
        Ok(items)
    }

    /// Deals the keys of a one-bucket spool into `parts` buckets by a hash that `seed` picks.
    pub fn partition(mut self, parts: usize, seed: Block, work: &Work) -> Result<Self> {
        if parts == 1 {
            return Ok(self);
        }
        let hash =
            BinFunctions::new(Bins { functions: 1, per_function: parts }, &mut Prg::new(seed.to_le_bytes()));
        let mut dealt = Self::new(parts, self.memory);
        self.read(0, |keys| {
            work.check()?;
            let buckets = hash.apply(0, keys.iter().map(|key| key.item).collect());
            keys.iter().zip(buckets).try_for_each(|(key, bucket)| dealt.push(bucket as usize, *key))
        })?;
        Ok(dealt)
    }
}
