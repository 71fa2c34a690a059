//! Writes a snapshot from rows in digest order. The same label and rows always give the same bytes.

use std::fs::File;
use std::hash::Hasher;
use std::io::{self, Seek, SeekFrom, Write};

use kith_crypto::Block;
use kith_crypto::hash::hash_to_block;
use kith_discovery::payload;
use kith_discovery::table::{Geometry, Scope};
use kith_table::{Builder, Table};
use kith_wire::{Code, Error, Result};
use tempfile::NamedTempFile;
use twox_hash::XxHash3_64;

use super::header::HEADER_BYTES;
use super::{Header, Label, Row, Rows, Section, TableHeader, read_rows};
use crate::{Folder, io_error};

const HUGE_PAGE: u64 = 2 << 20;
const BUILD_ATTEMPTS: u8 = 8;

/// Appends one section to a file.
pub(super) struct SectionWriter {
    section: Section,
    hasher: XxHash3_64,
}

impl SectionWriter {
    pub fn rows() -> Self {
        Self {
            section: Section { offset: HEADER_BYTES as u64, ..Section::default() },
            hasher: XxHash3_64::new(),
        }
    }

    /// A large table starts on a huge page, so that it can be mapped with them.
    pub fn table(after: Section, table: &Table) -> Self {
        let alignment =
            if table.bytes().len() as u64 >= 8 * HUGE_PAGE { HUGE_PAGE } else { HEADER_BYTES as u64 };
        let offset = (after.offset + after.bytes).next_multiple_of(alignment);
        Self { section: Section { offset, ..Section::default() }, hasher: XxHash3_64::new() }
    }

    pub fn write(&mut self, mut file: &File, bytes: &[u8]) -> io::Result<()> {
        file.seek(SeekFrom::Start(self.section.offset + self.section.bytes))?;
        self.hasher.write(bytes);
        self.section.bytes += bytes.len() as u64;
        file.write_all(bytes)
    }

    pub fn finish(&self) -> Section {
        Section { checksum: self.hasher.finish(), ..self.section }
    }
}

pub struct Writer {
    folder: Folder,
    label: Label,
    draft: NamedTempFile,
    rows: SectionWriter,
    buffer: Vec<u8>,
    last_digest: Option<Block>,
    /// Each table's scope, and how many rows fall in it.
    tables: Vec<(Scope, u64)>,
}

impl Writer {
    pub fn new(folder: &Folder, label: Label) -> Result<Self> {
        Ok(Self {
            folder: folder.clone(),
            label,
            draft: folder.draft()?,
            rows: SectionWriter::rows(),
            buffer: Vec::new(),
            last_digest: None,
            tables: label.scopes().into_iter().map(|scope| (scope, 0)).collect(),
        })
    }

    pub fn label(&self) -> Label {
        self.label
    }

    /// A row that no table needs, which is that of a user who left long ago, is dropped.
    pub fn push(&mut self, row: Row<'_>) -> Result<()> {
        if self.last_digest.replace(row.digest) >= Some(row.digest) {
            return Err(Error::new(Code::Malformed, "a snapshot's records are out of order"));
        }
        let tables = self.tables.iter_mut().filter(|(scope, _)| row.is_in(*scope));
        if tables.map(|(_, records)| *records += 1).count() > 0 {
            row.write(self.label.cell_bytes(), &mut self.buffer);
        }
        if self.buffer.len() >= 1 << 20 { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        self.rows.write(self.draft.as_file(), &self.buffer).map_err(io_error("write", self.draft.path()))?;
        self.buffer.clear();
        Ok(())
    }

    /// Builds the tables, and makes the file durable under the label's id.
    pub fn finish(mut self) -> Result<Header> {
        self.flush()?;
        let failed = io_error("write", self.draft.path());
        let mut header = Header { label: self.label, rows: self.rows.finish(), tables: Vec::new() };
        for &(scope, records) in &self.tables {
            let table = self.build(scope, records)?;
            let mut section =
                SectionWriter::table(header.tables.last().map_or(header.rows, |last| last.section), &table);
            section.write(self.draft.as_file(), table.bytes()).map_err(&failed)?;
            let (geometry, sum) = (table.geometry(), table.sum());
            header.tables.push(TableHeader { scope, geometry, records, sum, section: section.finish() });
        }
        header.write(self.draft.as_file()).map_err(failed)?;
        self.folder.keep(self.draft, &self.label.id)?;
        Ok(header)
    }

    fn build(&self, scope: Scope, records: u64) -> Result<Table> {
        // A table of changes has room for another such day, and its size shows only a power of two.
        let users = self.tables[0].1;
        let room = if scope == Scope::Full {
            users
        } else {
            (2 * records).max((users / 64).min(1 << 19)).next_power_of_two()
        };
        let cell_bytes = self.label.format.cell_bytes(scope);
        for attempt in 0..BUILD_ATTEMPTS {
            let seed =
                hash_to_block("kith table seed", &[&self.label.id, &kith_wire::encode(&(scope, attempt))]);
            let mut builder = Builder::new(Geometry::for_users(room, seed.to_le_bytes()), cell_bytes)
                .map_err(|error| {
                    Error::new(Code::Internal, format!("no memory for a table of {room} users: {error}"))
                })?;
            let mut inserted = Ok(());
            self.read_back(records, |rows| {
                let mut digests = rows.filter(|row| row.is_in(scope)).map(|row| row.digest);
                if inserted.is_ok() {
                    inserted = digests.try_for_each(|digest| builder.insert(digest));
                }
            })?;
            if inserted.and_then(|()| builder.settle()).is_ok() {
                if cell_bytes > 0 {
                    let removal = payload::removal(cell_bytes);
                    self.read_back(records, |rows| {
                        let rows: Vec<Row<'_>> = rows.filter(|row| row.is_in(scope)).collect();
                        let digests: Vec<Block> = rows.iter().map(|row| row.digest).collect();
                        builder.attach(&digests, rows.iter().map(|row| row.cell.unwrap_or(&removal)));
                    })?;
                }
                return Ok(builder.finish());
            }
        }
        Err(Error::new(Code::Internal, "the records fit no table: some of their digests nearly collide"))
    }

    /// Goes through the rows again, unless none of them is wanted.
    fn read_back(&self, wanted: u64, mut visit: impl FnMut(Rows<'_>)) -> Result<()> {
        if wanted == 0 {
            return Ok(());
        }
        read_rows(
            self.draft.as_file(),
            self.draft.path(),
            self.rows.finish(),
            self.label.cell_bytes(),
            |rows| {
                visit(rows);
                Ok(())
            },
        )
    }
}
