//! A snapshot's first 4,096 bytes: magic, version, the header in Borsh, zeros, and a hash of all that.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;

use borsh::{BorshDeserialize, BorshSerialize};
use kith_crypto::Block;
use kith_crypto::hash::hash;
use kith_discovery::payload::MAX_PAYLOAD_BYTES;
use kith_discovery::table::{Format, Geometry, Id, Mode, Scope};
use kith_table::Table;
use kith_wire::{Code, Error, Result, encode};

use super::{WINDOW_DAYS, damaged};
use crate::io_error;

const MAGIC: [u8; 8] = *b"KITHSNAP";
const VERSION: u16 = 1;
pub(super) const HEADER_BYTES: usize = 4096;
const HASH_DOMAIN: &str = "kith snapshot header";

/// What a snapshot is of. With the rows it decides every byte of the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Label {
    pub id: Id,
    pub format: Format,
    pub history: Id,
    pub day: u32,
    /// 2, or 3 or 4 for a table that a dealer made.
    pub servers: u8,
}

impl Label {
    pub fn cell_bytes(&self) -> usize {
        self.format.cell_bytes(Scope::Full)
    }

    /// The full table, then any tables of recent changes from the smallest up.
    pub(super) fn scopes(&self) -> Vec<Scope> {
        let windows = WINDOW_DAYS.map(|days| Scope::ChangedSince { day: self.day.saturating_sub(days) });
        // A cheating client could read a small plain table whole.
        let windows = windows.into_iter().filter(|_| self.format.mode != Mode::Plain);
        std::iter::once(Scope::Full).chain(windows).collect()
    }
}

#[derive(Clone, Copy, Debug, Default, BorshSerialize, BorshDeserialize)]
pub struct Section {
    pub offset: u64,
    pub bytes: u64,
    /// XXH3, 64 bits.
    pub checksum: u64,
}

#[derive(Clone, Copy, Debug, BorshSerialize, BorshDeserialize)]
pub struct TableHeader {
    pub scope: Scope,
    pub geometry: Geometry,
    pub records: u64,
    pub sum: Block,
    pub section: Section,
}

#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
pub struct Header {
    pub label: Label,
    pub rows: Section,
    pub tables: Vec<TableHeader>,
}

impl Header {
    pub(super) fn write(&self, mut file: &File) -> io::Result<()> {
        let mut bytes = encode(&(MAGIC, VERSION, self));
        bytes.resize(HEADER_BYTES - 32, 0);
        bytes.extend(hash(HASH_DOMAIN, &[&bytes]));
        file.rewind()?;
        file.write_all(&bytes)
    }

    pub(super) fn read(mut file: &File, path: &Path) -> Result<Self> {
        let length = file.metadata().map_err(io_error("read", path))?.len();
        if length < HEADER_BYTES as u64 {
            return Err(damaged(path, "it is cut short"));
        }
        let mut bytes = [0; HEADER_BYTES];
        file.read_exact(&mut bytes).map_err(io_error("read", path))?;
        let (mut body, saved) = bytes.split_at(HEADER_BYTES - 32);
        let unreadable = || damaged(path, "its header is unreadable");
        if hash(HASH_DOMAIN, &[body]) != saved {
            return Err(unreadable());
        }
        match <([u8; 8], u16)>::deserialize(&mut body) {
            Ok((MAGIC, VERSION)) => {}
            Ok((MAGIC, version)) => {
                let text = format!("{} has format {version}, which needs a newer release", path.display());
                return Err(Error::new(Code::UnsupportedVersion, text));
            }
            _ => return Err(unreadable()),
        }
        let header = Self::deserialize(&mut body).ok().filter(Self::is_consistent).ok_or_else(unreadable)?;
        let is_cut = |section: Section| section.offset.saturating_add(section.bytes) > length;
        if is_cut(header.rows) || header.tables.iter().any(|table| is_cut(table.section)) {
            return Err(damaged(path, "it is cut short"));
        }
        Ok(header)
    }

    /// A snapshot may come from a peer, so its header is not taken on trust.
    fn is_consistent(&self) -> bool {
        let Label { format, servers, .. } = self.label;
        let fits = |table: &TableHeader| {
            table.geometry.is_valid()
                && table.section.offset.is_multiple_of(HEADER_BYTES as u64)
                && table.section.bytes
                    == Table::bytes_needed(table.geometry, format.cell_bytes(table.scope)) as u64
        };
        format.payload_bytes <= MAX_PAYLOAD_BYTES
            && (2..=4).contains(&servers)
            && self.tables.first().is_some_and(|table| table.scope == Scope::Full)
            && self.tables.iter().all(fits)
    }
}
