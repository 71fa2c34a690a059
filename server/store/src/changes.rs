//! The bodies of the log's entries: a version byte, then Borsh.

use borsh::{BorshDeserialize, BorshSerialize};
use kith_crypto::Block;
use kith_discovery::table::{Format, Id};
use kith_wire::{Code, Error, Result, decode, encode};

use crate::Entry;

const VERSION: u8 = 1;

pub const SECONDS_A_DAY: u64 = 86_400;

/// A `Changes` entry holds a list of these, with distinct digests.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Change {
    pub digest: Block,
    /// `None` removes the user.
    pub cell: Option<Vec<u8>>,
}

/// The body of an import or a checkpoint. The entry's id names its snapshot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Base {
    pub format: Format,
    pub history: Id,
}

pub fn body(value: &impl BorshSerialize) -> Vec<u8> {
    encode(&(VERSION, value))
}

impl Entry {
    pub fn day(&self) -> u32 {
        (self.time / SECONDS_A_DAY) as u32
    }

    /// The changes of a `Changes` entry, whose cells must be `cell_bytes` wide.
    pub fn changes(&self, cell_bytes: usize) -> Result<Vec<Change>> {
        let changes: Vec<Change> = self.read()?;
        let fits = |change: &Change| change.cell.as_ref().is_none_or(|cell| cell.len() == cell_bytes);
        if changes.iter().all(fits) { Ok(changes) } else { Err(self.unreadable("is damaged")) }
    }

    pub fn base(&self) -> Result<Base> {
        self.read()
    }

    fn read<T: BorshDeserialize>(&self) -> Result<T> {
        match self.body.split_first() {
            Some((&VERSION, body)) => decode(body, "the entry").map_err(|_| self.unreadable("is damaged")),
            _ => Err(self.unreadable("is damaged, or was written by a newer release")),
        }
    }

    fn unreadable(&self, why: &str) -> Error {
        Error::new(Code::Internal, format!("entry {} of the change log {why}", self.epoch))
    }
}
