//! Where rooms and their chunks are kept. Every call blocks.

use kith_crypto::Block;
use kith_crypto::hash::Hash;
use kith_matching::aided::{Room, Stream, chunk_count, marks};
use kith_wire::{Code, Error, Result, decode, encode};

const FORMAT: u8 = 1;

#[derive(Clone, Copy)]
pub struct Chunk {
    pub seat: u8,
    pub stream: Stream,
    pub number: u64,
}

impl Chunk {
    pub fn name(self) -> String {
        format!("{}-{}-{}", self.seat, self.stream as u8, self.number)
    }
}

/// Names a room's chunks, which a later room of the same name must not find.
pub fn instance(room: &Room) -> String {
    hex::encode(&room.derive("instance")[..16])
}

pub fn write_record(room: &Room) -> Vec<u8> {
    encode(&(FORMAT, room))
}

pub fn read_record(record: &[u8]) -> Result<Room> {
    let unreadable = || Error::new(Code::Internal, "a room's record is damaged, or from a newer release");
    decode(record.strip_prefix(&[FORMAT]).ok_or_else(unreadable)?, "a room").map_err(|_| unreadable())
}

pub fn lost() -> Error {
    Error::new(Code::InvalidInput, "the matchmaker no longer has this room's data; use a new --room")
}

pub trait Store: Send + Sync {
    fn rooms(&self) -> Result<Vec<Hash>>;

    fn load(&self, id: &Hash) -> Result<Option<Room>>;

    /// Writes `new` only if the record is still `old`, and says whether it was.
    fn replace(&self, id: &Hash, old: Option<&Room>, new: &Room) -> Result<bool>;

    /// Deletes the room's chunks, and its record if that is still `room`.
    fn delete(&self, id: &Hash, room: &Room) -> Result<()>;

    /// Writes a chunk whole and once. False if it is there already.
    fn put(&self, room: &Room, chunk: Chunk, bytes: &[u8]) -> Result<bool>;

    /// Up to `limit` bytes from a chunk's start.
    fn get(&self, room: &Room, chunk: Chunk, limit: usize) -> Result<Option<Vec<u8>>>;

    /// Told of each stored chunk of a party's labels, perhaps twice. `before` is the label before it.
    fn index(
        &self,
        _room: &Room,
        _seat: u8,
        _before: Option<Block>,
        _labels: &[Block],
        _ends: bool,
    ) -> Result<()> {
        Ok(())
    }

    /// Up to `limit` labels from a chunk's start.
    fn labels(&self, room: &Room, chunk: Chunk, limit: usize) -> Result<Vec<Block>> {
        let bytes = self.get(room, chunk, limit * size_of::<Block>())?;
        Ok(bytemuck::pod_collect_to_vec(&bytes.filter(|bytes| !bytes.is_empty()).ok_or_else(lost)?))
    }

    /// Marks those of a party's ascending `labels` that every other party has too.
    fn marks(&self, room: &Room, seat: u8, labels: &[Block]) -> Result<Vec<u8>> {
        let mut common = vec![u8::MAX; labels.len().div_ceil(8)];
        for seat in (0..room.parties).filter(|other| *other != seat) {
            let chunks = chunk_count(room.finished(seat, Stream::Labels)?.length);
            let read =
                |number, limit| self.labels(room, Chunk { seat, stream: Stream::Labels, number }, limit);
            common.iter_mut().zip(marks::find(labels, chunks, read)?).for_each(|(all, one)| *all &= one);
        }
        Ok(common)
    }
}
