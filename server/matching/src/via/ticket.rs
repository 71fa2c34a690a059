//! What a party keeps between visits to a room: its own randomness, which list it brought, and what it has
//! said and been told. The file is a [`Record`] and then the pins, which are only ever appended.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use borsh::{BorshDeserialize, BorshSerialize};
use kith_crypto::hash::{Hash, hash};
use kith_matching::aided::misbehaved;
use kith_net::random;
use kith_wire::{Code, decode, encode};

use super::Venue;
use crate::{Error, Result};

const FORMAT: u8 = 1;
const RECORD_BYTES: usize = 1 + 3 * size_of::<Hash>();

/// The hashes of a name and of its value.
type Pin = [Hash; 2];

#[derive(BorshSerialize, BorshDeserialize)]
struct Record {
    format: u8,
    seed: Hash,
    /// A hash of the room's key.
    room: Hash,
    list: Hash,
}

pub struct Ticket {
    /// Locked, so that two parties that run at once with one file get a ticket each.
    file: File,
    path: PathBuf,
    record: Record,
    pins: Vec<Pin>,
}

/// A pin that was cut short was never acted on, and is left out.
fn read(file: &File) -> io::Result<(Option<Record>, Vec<Pin>)> {
    let mut bytes = Vec::new();
    file.take(4096).read_to_end(&mut bytes)?;
    if bytes.is_empty() {
        return Ok((None, Vec::new()));
    }
    let (record, pins) = bytes.split_at(RECORD_BYTES.min(bytes.len()));
    let record = decode::<Record>(record, "a ticket").ok().filter(|record| record.format == FORMAT);
    let record =
        record.ok_or_else(|| io::Error::other("this room's ticket is damaged, or from a newer release"))?;
    Ok((Some(record), pins.chunks_exact(size_of::<Pin>()).map(bytemuck::pod_read_unaligned).collect()))
}

fn unusable(folder: &Path) -> impl Fn(io::Error) -> Error {
    move |error| {
        let message = format!("cannot keep state in {}: {error}; pass --state-dir", folder.display());
        Error::own("it cannot keep its state", message)
    }
}

fn spent_marker(ticket: &Path, room: &Hash) -> PathBuf {
    ticket.with_file_name(format!("{}.spent", hex::encode(&room[..16])))
}

fn lock_free_ticket(venue: &Venue) -> io::Result<(File, PathBuf)> {
    let name = hash("kith ticket", &[venue.secret.bytes(), venue.room.as_bytes(), venue.identity.as_bytes()]);
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut number = 0;
    loop {
        let path = venue.state_folder.join(format!("{}-{number}.ticket", hex::encode(&name[..16])));
        let file = options.read(true).write(true).create(true).truncate(false).open(&path)?;
        match file.try_lock() {
            Ok(()) => return Ok((file, path)),
            Err(TryLockError::WouldBlock) => number += 1,
            Err(TryLockError::Error(error)) => return Err(error),
        }
    }
}

impl Ticket {
    /// Ties the room's key to one list. Two lists under one key would show the matchmaker how they differ.
    pub fn take(venue: &Venue, room_key: &Hash, list: Hash) -> Result<Self> {
        let unusable = unusable(&venue.state_folder);
        kith_store::create_private_folder(&venue.state_folder)
            .map_err(|error| unusable(io::Error::other(error.message)))?;
        let (mut file, path) = lock_free_ticket(venue).map_err(&unusable)?;
        let room = hash("kith ticket room", &[room_key]);
        let (kept, mut pins) = read(&file).map_err(&unusable)?;
        let record = match kept {
            Some(kept) if kept.room == room && kept.list == list => kept,
            Some(kept) if kept.room == room => {
                let message = "the keys or --pad-to have changed since this party entered the room; \
                               restore them, or use a new --room";
                return Err(Error::own("its file changed meanwhile", message));
            }
            _ if spent_marker(&path, &room).exists() => {
                let text = "this room has already been used for a match; use a new --room";
                return Err(kith_wire::Error::new(Code::InvalidInput, text).into());
            }
            earlier => {
                let record = Record { format: FORMAT, seed: random::bytes(), room, list };
                let mut write = || {
                    earlier
                        .as_ref()
                        .map(|earlier| File::create(spent_marker(&path, &earlier.room)))
                        .transpose()?;
                    file.set_len(0)?;
                    file.rewind()?;
                    file.write_all(&encode(&record))?;
                    file.sync_all()
                };
                write().map_err(&unusable)?;
                pins.clear();
                record
            }
        };
        Ok(Self { file, path, record, pins })
    }

    /// Whether another ticket in the same folder is for the same room.
    pub fn has_company(&self) -> bool {
        let files = self.path.parent().into_iter().flat_map(Path::read_dir).flatten().flatten();
        let mut others = files.map(|file| file.path()).filter(|path| *path != self.path);
        others.any(|path| {
            let kept = File::open(path).and_then(|file| read(&file));
            matches!(kept, Ok((Some(record), _)) if record.room == self.record.room)
        })
    }

    /// Records a value durably, and fails if an earlier visit recorded another under this name.
    pub fn pin(&mut self, name: &str, value: &impl BorshSerialize) -> Result<()> {
        let pin = [hash("kith ticket pin", &[name.as_bytes()]), hash("kith ticket value", &[&encode(value)])];
        match self.pins.iter().find(|known| known[0] == pin[0]) {
            Some(known) if *known == pin => return Ok(()),
            Some(_) => {
                let text =
                    "the room is not as it was on the last visit: the matchmaker or the other side cheated";
                return Err(misbehaved(text).into());
            }
            None => {}
        }
        let end = (RECORD_BYTES + size_of_val(&self.pins[..])) as u64;
        let written =
            self.file.seek(SeekFrom::Start(end)).and_then(|_| self.file.write_all(pin.as_flattened()));
        written.and_then(|()| self.file.sync_all()).map_err(unusable(&self.path))?;
        self.pins.push(pin);
        Ok(())
    }

    /// One of this party's own secrets for the room.
    pub fn derive(&self, purpose: &str) -> Hash {
        hash("kith ticket secret", &[&self.record.seed, purpose.as_bytes()])
    }

    /// Remembers only that the room's key is not to be used again.
    pub fn spend(&self) -> io::Result<()> {
        File::create(spent_marker(&self.path, &self.record.room))?;
        fs::remove_file(&self.path)
    }
}
