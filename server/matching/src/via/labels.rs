//! A party's labels in bounded memory: partitioned by prefix, sorted, and at the end traced back to rows.

use std::collections::HashSet;
use std::fs::File;
use std::hash::{BuildHasherDefault, Hasher};
use std::io::{self, Read, Seek, SeekFrom, Write};

use kith_crypto::hash::Hash;
use kith_crypto::{Block, Cipher};
use kith_matching::aided::{
    CHUNK, COMMON_DUMMY, OWN_DUMMY, PADDING, Strength, Tally, chunk_count, chunk_length, marks, tag,
};
use kith_net::random;
use parking_lot::Mutex;
use rayon::prelude::*;

use crate::{Error, Event, Key, Result, RowSet, Spool, Work};

/// A partition this small is sorted within the processor's cache.
const PARTITION_LABELS: u64 = 1 << 18;
/// A thread's labels, with the table that finds them again.
const PARTITION_BYTES: u64 = 48 * PARTITION_LABELS;
const BATCH: usize = 4096;
/// Rows from here on are fillers, which stand in for repeated, empty and padded keys.
const FIRST_FILLER: u64 = 1 << 40;

/// Turns items, or dummies' numbers, into labels of one kind.
pub type Labelling<'a> = &'a dyn Fn(&mut [Block], u8);

#[derive(Clone, Copy)]
pub struct Partitions {
    bits: u32,
}

impl Partitions {
    pub fn for_labels(labels: u64) -> Self {
        Self { bits: labels.div_ceil(PARTITION_LABELS).next_power_of_two().ilog2() }
    }

    pub fn count(self) -> usize {
        1 << self.bits
    }

    pub fn of(self, label: Block) -> usize {
        ((label >> 96) as u64 >> (32 - self.bits)) as usize
    }
}

/// A list's keys, before there is a key to label them with.
pub struct Keys {
    spool: Spool,
    memory: u64,
    size: u64,
    fingerprint: blake3::Hasher,
    unhashed: Vec<Block>,
}

impl Keys {
    pub fn new(memory: u64) -> Self {
        let spool = Spool::new(1, memory / 8);
        Self { spool, memory, size: 0, fingerprint: blake3::Hasher::new(), unhashed: Vec::new() }
    }

    pub fn push(&mut self, key: Key) -> Result<()> {
        self.size += 1;
        self.unhashed.push(key.item);
        if self.unhashed.len() == BATCH {
            self.fingerprint.update(bytemuck::cast_slice(&self.unhashed));
            self.unhashed.clear();
        }
        self.spool.push(0, key)
    }

    /// Shows the others this size, if it is more than the number of keys.
    pub fn pad_to(&mut self, size: u64) {
        self.size = self.size.max(size);
    }

    pub(super) fn size(&self) -> u64 {
        self.size
    }

    pub(super) fn fingerprint(&self) -> Hash {
        let mut hasher = self.fingerprint.clone();
        hasher.update(bytemuck::cast_slice(&self.unhashed)).update(&self.size.to_le_bytes()).finalize().into()
    }
}

/// Labels in a temporary file that has no name.
pub struct LabelFile {
    file: Mutex<File>,
    pub length: u64,
}

impl LabelFile {
    pub fn new() -> Result<Self> {
        Ok(Self { file: Mutex::new(tempfile::tempfile().map_err(Error::scratch)?), length: 0 })
    }

    pub fn append(&mut self, labels: &[Block]) -> Result<()> {
        let file = self.file.get_mut();
        file.seek(SeekFrom::End(0))
            .and_then(|_| file.write_all(bytemuck::cast_slice(labels)))
            .map_err(Error::scratch)?;
        self.length += labels.len() as u64;
        Ok(())
    }

    fn read(&self, start: u64, count: usize) -> Result<Vec<Block>> {
        let (mut labels, mut file) = (vec![0; count], self.file.lock());
        let mut read = || -> io::Result<()> {
            file.seek(SeekFrom::Start(start * size_of::<Block>() as u64))?;
            file.read_exact(bytemuck::cast_slice_mut(&mut labels))
        };
        read().map_err(Error::scratch)?;
        Ok(labels)
    }

    pub fn chunk(&self, number: u64, limit: usize) -> Result<Vec<Block>> {
        self.read(number * CHUNK as u64, chunk_length(self.length, number).min(limit))
    }

    /// Marks those of these labels that `other` has too. Both files ascend.
    pub fn marks_in(&self, other: &Self, work: &Work) -> Result<Vec<u8>> {
        let find = |number| {
            work.check()?;
            marks::find(&self.chunk(number, CHUNK)?, chunk_count(other.length), |number, limit| {
                other.chunk(number, limit)
            })
        };
        let chunks: Result<Vec<Vec<u8>>> = (0..chunk_count(self.length)).into_par_iter().map(find).collect();
        Ok(chunks?.concat())
    }
}

/// Labels are pseudorandom already.
#[derive(Default)]
struct LowBits(u64);

impl Hasher for LowBits {
    fn write(&mut self, bytes: &[u8]) {
        self.0 = u64::from_le_bytes(*bytes.first_chunk().expect("only labels are hashed"));
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

pub struct Labels {
    /// Each label once, in ascending order.
    pub sorted: LabelFile,
    pub strength: Strength,
    partitions: Partitions,
    /// Where each partition starts in `sorted`, and where the last one ends.
    starts: Vec<u64>,
    /// Labels with their tags. Partitions take turns among the spools, of which each thread has one.
    spools: Vec<Spool>,
}

impl Labels {
    /// Gives exactly `strength.labels(size)` labels, however many keys repeat. `filler_key` stays with this party.
    pub fn new(
        keys: &mut Keys,
        strength: Strength,
        label: Labelling,
        filler_key: Block,
        work: &Work,
    ) -> Result<Self> {
        let total = strength.labels(keys.size);
        (work.report)(Event::Stage { name: "sorting", bytes: Some(total * size_of::<Block>() as u64) });
        let partitions = Partitions::for_labels(total);
        let affordable = (keys.memory / 2 / PARTITION_BYTES).max(1) as usize;
        let threads = 1
            << rayon::current_num_threads()
                .next_power_of_two()
                .min(affordable)
                .min(partitions.count())
                .ilog2();
        let spools =
            (0..threads).map(|_| Spool::new(partitions.count() / threads, keys.memory / 8 / threads as u64));
        let mut labels = Self {
            sorted: LabelFile::new()?,
            strength,
            partitions,
            starts: Vec::new(),
            spools: spools.collect(),
        };

        let copies = || 0..strength.copies;
        keys.spool.read(0, |batch| work.check().and_then(|()| labels.deal(batch, copies(), label)))?;
        for batch in numbered(0, strength.dummies) {
            labels.deal(&batch, [COMMON_DUMMY, OWN_DUMMY], label)?;
        }
        labels.sort(work)?;
        // Only now is it known how many keys repeat.
        let missing = (total - labels.sorted.length) / u64::from(strength.copies);
        if missing > 0 {
            let cipher = Cipher::new(filler_key);
            for mut batch in numbered(FIRST_FILLER, missing) {
                work.check()?;
                let mut items: Vec<Block> = batch.iter().map(|key| key.item).collect();
                cipher.encrypt(&mut items);
                batch.iter_mut().zip(items).for_each(|(key, item)| key.item = item);
                labels.deal(&batch, copies(), label)?;
            }
            labels.sort(work)?;
        }
        Ok(labels)
    }

    fn deal(&mut self, keys: &[Key], kinds: impl IntoIterator<Item = u8>, label: Labelling) -> Result<()> {
        let bits = self.spools.len().ilog2();
        for kind in kinds {
            let mut labels: Vec<Block> = keys.iter().map(|key| key.item).collect();
            label(&mut labels, kind);
            for (key, item) in keys.iter().zip(labels) {
                let partition = self.partitions.of(item);
                let spool = &mut self.spools[partition & ((1 << bits) - 1)];
                spool.push(partition >> bits, Key { item, row: tag(key.row, kind) })?;
            }
        }
        Ok(())
    }

    fn sort(&mut self, work: &Work) -> Result<()> {
        (self.sorted, self.starts) = (LabelFile::new()?, vec![0]);
        for turn in 0..self.partitions.count() / self.spools.len() {
            work.check()?;
            let sorted: Result<Vec<_>> =
                self.spools.par_iter_mut().map(|spool| spool.distinct(turn)).collect();
            for partition in sorted? {
                self.sorted.append(&partition)?;
                self.starts.push(self.sorted.length);
            }
            (work.report)(Event::Progress(self.sorted.length * size_of::<Block>() as u64));
        }
        Ok(())
    }

    /// Checks a result, which has a bit for each of the sorted labels, and gives its rows.
    pub fn rows(mut self, common: &[u8], work: &Work) -> Result<RowSet> {
        let (tally, rows) = self.trace(common, work)?;
        tally.finish()?;
        Ok(rows)
    }

    /// Traces the other labels too, since the matchmaker can time a party and tracing is most of its work.
    pub fn rows_in_even_time(mut self, common: &[u8], work: &Work) -> Result<RowSet> {
        let others: Vec<u8> = common.iter().map(|marks| !marks).collect();
        std::hint::black_box(self.trace(&others, work)?);
        self.rows(common, work)
    }

    fn trace(&mut self, common: &[u8], work: &Work) -> Result<(Tally, RowSet)> {
        let &mut Self { ref sorted, strength, partitions, ref starts, ref mut spools } = self;
        (work.report)(Event::Stage { name: "checking", bytes: None });
        let found = Mutex::new((Tally::new(strength, random::prg().block()), RowSet::default()));
        let threads = spools.len();
        spools.par_iter_mut().enumerate().try_for_each(|(thread, spool)| {
            let mut marked = HashSet::<Block, BuildHasherDefault<LowBits>>::default();
            (0..partitions.count() / threads).try_for_each(|turn| {
                work.check()?;
                let [start, end] = [0, 1].map(|next| starts[turn * threads + thread + next]);
                let labels = (start..).zip(sorted.read(start, (end - start) as usize)?);
                marked.clear();
                // An empty set would answer without hashing, and so faster.
                marked.insert(PADDING);
                marked.extend(
                    labels.filter(|(place, _)| marks::is_set(common, *place)).map(|(_, label)| label),
                );
                spool.read(turn, |keys| {
                    let tags: Vec<u64> =
                        keys.iter().filter(|key| marked.contains(&{ key.item })).map(|key| key.row).collect();
                    let (tally, rows) = &mut *found.lock();
                    let matched = tags.into_iter().filter_map(|tag| tally.add(tag));
                    matched.filter(|row| *row < FIRST_FILLER).for_each(|row| rows.insert(row));
                    Ok(())
                })
            })
        })?;
        Ok(found.into_inner())
    }
}

/// Batches of keys whose items and rows are the numbers from `first` on.
fn numbered(first: u64, count: u64) -> impl Iterator<Item = Vec<Key>> {
    let end = first + count;
    let batch = move |start: u64| (start..end).take(BATCH).map(|row| Key { item: row.into(), row }).collect();
    (first..end).step_by(BATCH).map(batch)
}
