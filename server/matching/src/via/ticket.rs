//! What a party keeps between visits to a room: its own randomness, and which list it brought.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use borsh::{BorshDeserialize, BorshSerialize};
use kith_crypto::hash::{Hash, hash};
use kith_net::random;
use kith_wire::{Code, decode, encode};

use super::Venue;
use crate::{Error, Result};

const FORMAT: u8 = 1;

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
    _file: File,
    path: PathBuf,
    record: Record,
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
        let (room, mut bytes) = (hash("kith ticket room", &[room_key]), Vec::new());
        (&file).take(1024).read_to_end(&mut bytes).map_err(&unusable)?;
        let kept = decode::<Record>(&bytes, "a ticket").ok().filter(|record| record.format == FORMAT);
        let record = match kept {
            None if !bytes.is_empty() => {
                return Err(unusable(io::Error::other(
                    "this room's ticket is damaged, or from a newer release",
                )));
            }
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
                    file.rewind()?;
                    file.write_all(&encode(&record))?;
                    file.sync_all()
                };
                write().map_err(&unusable)?;
                record
            }
        };
        Ok(Self { _file: file, path, record })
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
