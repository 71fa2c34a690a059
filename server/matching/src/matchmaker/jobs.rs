//! The matchmaker's own steps in Figs. 3 and 4. Each is deterministic, so a restart just does it again.

use kith_crypto::block::read_block;
use kith_crypto::hash::{Hash, hash};
use kith_crypto::{Block, Cipher};
use kith_matching::aided::{
    CHUNK, COMMON_DUMMY, Copier, OWN_DUMMY, PADDING, Room, SetHash, Stream, chunk_count, chunk_length,
    commitment, marks,
};
use kith_wire::{Code, Error, Result};
use rayon::prelude::*;

use super::Service;
use super::rooms::Handle;
use super::store::Chunk;
use super::unix_time;
use crate::via::Partitions;
use crate::{Key, Spool};

const SHUFFLE_MEMORY: u64 = 32 << 20;

/// Cuts what it is given into the chunks of one stream.
struct Writer<'a> {
    service: &'a Service,
    room: &'a Room,
    next: Chunk,
    pending: Vec<u8>,
}

impl<'a> Writer<'a> {
    fn new(service: &'a Service, room: &'a Room, stream: Stream) -> Self {
        Self { service, room, next: Chunk { seat: 0, stream, number: 0 }, pending: Vec::new() }
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.pending.extend_from_slice(bytes);
        self.store_while(self.next.stream.chunk_bytes(CHUNK))
    }

    fn finish(mut self) -> Result<()> {
        self.store_while(self.pending.len().max(1))
    }

    fn store_while(&mut self, length: usize) -> Result<()> {
        while self.pending.len() >= length {
            self.service.rooms.store.put(self.room, self.next, &self.pending[..length])?;
            self.pending.drain(..length);
            self.next.number += 1;
        }
        Ok(())
    }
}

impl Service {
    /// Maps an upload's chunks on all cores, and visits the results in order.
    fn scan<T: Send>(
        &self,
        room: &Room,
        (seat, stream): (u8, Stream),
        map: impl Fn(Vec<Block>) -> Result<T> + Sync,
        mut visit: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let numbers: Vec<u64> = (0..chunk_count(room.finished(seat, stream)?.length)).collect();
        let read =
            |&number: &u64| map(self.rooms.store.labels(room, Chunk { seat, stream, number }, CHUNK)?);
        for batch in numbers.chunks(2 * self.pool.current_num_threads()) {
            let mapped: Result<Vec<T>> = self.pool.install(|| batch.par_iter().map(read).collect());
            mapped?.into_iter().try_for_each(&mut visit)?;
        }
        Ok(())
    }

    /// Fig. 3, steps 5 and 6.
    pub(super) fn commit(&self, handle: &Handle) -> Result<Hash> {
        let room = self.rooms.load(handle)?;
        if let Some(known) = room.commitment {
            return Ok(known);
        }
        let mut space = room.padded_length()?;
        let (mut hasher, mut writer) =
            (commitment(&room.derive("opening")), Writer::new(self, &room, Stream::Common));
        // Only labels that will fail the audit can overflow the padded length.
        let mut write = |labels: &[Block]| {
            let labels = &labels[..space.min(labels.len() as u64) as usize];
            space -= labels.len() as u64;
            hasher.update(bytemuck::cast_slice(labels));
            writer.write(bytemuck::cast_slice(labels)).map(|()| space)
        };
        let common = |labels: Vec<Block>| {
            let found = self.rooms.store.marks(&room, 0, &labels)?;
            let common = (0..).zip(labels).filter(|(place, _)| marks::is_set(&found, *place));
            Ok(common.map(|(_, label)| label).collect::<Vec<_>>())
        };
        self.scan(&room, (0, Stream::Labels), common, |labels| write(&labels).map(drop))?;
        let padding = vec![PADDING; CHUNK];
        while write(&padding)? > 0 {}
        writer.finish()?;
        let value = hasher.finalize().into();
        self.rooms.update(handle, |room| Ok(*room.commitment.get_or_insert(value))).map(|(_, value)| value)
    }

    /// Fig. 3, step 8: a party's labels must be exactly those that its digests and `key` give.
    pub(super) fn audit(&self, handle: &Handle, seat: u8, key: Block) -> Result<()> {
        let room = self.rooms.load(handle)?;
        if room.board.is_decided() || room.board.seats[usize::from(seat)].audited.is_some() {
            return Ok(());
        }
        let (labels, digests) = (room.finished(seat, Stream::Labels)?, room.finished(seat, Stream::Digests)?);
        let (strength, copier) = (labels.strength, Copier::new(key, seat));
        let sum = |labels: Vec<Block>| {
            let mut sum = SetHash::new(read_block(&room.derive("audit")));
            labels.into_iter().for_each(|label| sum.add(label));
            sum.value()
        };
        let labelled = |mut values: Vec<Block>, kind| {
            copier.label(&mut values, kind);
            sum(values)
        };
        let (mut difference, mut sound) = (0, strength.items(labels.length) == Some(digests.length));
        let mut add = |(sum, is_sound): (Block, bool)| {
            difference ^= sum;
            sound &= is_sound;
            Ok(())
        };
        let copies = |digests: Vec<Block>| {
            let sum = (0..strength.copies).fold(0, |sum, copy| sum ^ labelled(digests.clone(), copy));
            Ok((sum, digests.iter().all(|digest| *digest as u8 == 0)))
        };
        self.scan(&room, (seat, Stream::Labels), |labels| Ok((sum(labels), true)), &mut add)?;
        self.scan(&room, (seat, Stream::Digests), copies, &mut add)?;
        for chunk in 0..chunk_count(strength.dummies) {
            let numbers =
                || (Block::from(chunk) * CHUNK as Block..).take(chunk_length(strength.dummies, chunk));
            difference ^=
                labelled(numbers().collect(), COMMON_DUMMY) ^ labelled(numbers().collect(), OWN_DUMMY);
        }
        let passed_with = (sound && difference == 0).then(|| hash("kith audited key", &[&key.to_le_bytes()]));
        self.rooms.update(handle, |room| room.record_audit(seat, passed_with, unix_time())).map(drop)
    }

    /// Fig. 4, step 6. Sorting the new labels is the permutation π3.
    pub(super) fn shuffle(&self, handle: &Handle, room: &Room) -> Result<()> {
        if self.rooms.load(handle)?.shuffled {
            return Ok(());
        }
        let scratch = |error: crate::Error| Error::new(Code::Internal, error.message);
        let cipher = Cipher::new(read_block(&room.secret(1)?));
        let partitions = Partitions::for_labels(room.finished(0, Stream::Labels)?.length);
        let (mut spool, mut places) = (Spool::new(partitions.count(), SHUFFLE_MEMORY), 0..);
        let relabel = |mut labels: Vec<Block>| {
            cipher.encrypt(&mut labels);
            Ok(labels)
        };
        self.scan(room, (0, Stream::Labels), relabel, |labels| {
            let mut keys = labels.into_iter().zip(&mut places).map(|(item, row)| Key { item, row });
            keys.try_for_each(|key| spool.push(partitions.of(key.item), key)).map_err(scratch)
        })?;
        let [mut shuffled, mut order] =
            [Stream::Shuffled, Stream::Order].map(|stream| Writer::new(self, room, stream));
        for partition in 0..partitions.count() {
            let mut keys = Vec::new();
            let gather = |batch: &[Key]| {
                keys.extend_from_slice(batch);
                Ok(())
            };
            spool.read(partition, gather).map_err(scratch)?;
            self.pool.install(|| keys.par_sort_unstable_by_key(|key| key.item));
            let (labels, places): (Vec<Block>, Vec<u64>) = keys.iter().map(|key| (key.item, key.row)).unzip();
            shuffled.write(bytemuck::cast_slice(&labels))?;
            order.write(bytemuck::cast_slice(&places))?;
        }
        shuffled.finish().and_then(|()| order.finish())?;
        let done = |room: &mut Room| Ok(std::mem::replace(&mut room.shuffled, true));
        self.rooms.update(handle, done).map(drop)
    }
}
