//! A party's CSV file: its keys first, and its chosen rows at the end.

mod csv;
mod key;
mod source;

use bytemuck::{Pod, Zeroable};
use kith_contacts::{ColumnKind, Options, RULES_VERSION, Row, Table};
use kith_crypto::Block;

use crate::{Error, Event, Result, Staged, Terms, Work};
use key::{Column, KeyReader};
use source::Fingerprinted;
pub use source::{Open, replayable};

const ROWS_BETWEEN_REPORTS: u64 = 4096;

/// A row's item, and the row's number among the data rows, from 0.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C, packed(8))]
pub struct Key {
    pub item: Block,
    pub row: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub rows: u64,
    /// Rows that cannot match because their key, or a part of it, is empty.
    pub empty: u64,
    /// Rows that cannot match because their key is not of its stated kind.
    pub unreadable: u64,
}

/// A set of row numbers, at a bit each.
#[derive(Default)]
pub struct RowSet(Vec<u64>);

impl RowSet {
    pub fn insert(&mut self, row: u64) {
        let word = (row / 64) as usize;
        self.0.resize(self.0.len().max(word + 1), 0);
        self.0[word] |= 1 << (row % 64);
    }

    pub fn contains(&self, row: u64) -> bool {
        self.0.get((row / 64) as usize).is_some_and(|word| word >> (row % 64) & 1 == 1)
    }

    pub fn count(&self) -> u64 {
        self.0.iter().map(|word| u64::from(word.count_ones())).sum()
    }
}

pub struct List {
    name: String,
    open: Open,
    bytes: Option<u64>,
    options: Options,
    fingerprint: Option<blake3::Hash>,
}

impl List {
    /// `options.columns` make up the key; a file of one column needs none. `name` is for errors, and `bytes`,
    /// the file's length, for progress.
    pub fn new(name: impl Into<String>, open: Open, bytes: Option<u64>, options: Options) -> Self {
        Self { name: name.into(), open, bytes, options, fingerprint: None }
    }

    fn kinds(&self) -> Vec<ColumnKind> {
        let kinds = self.options.columns.iter().map(|column| column.kind.unwrap_or(ColumnKind::Text));
        if self.options.columns.is_empty() { vec![ColumnKind::Text] } else { kinds.collect() }
    }

    /// Every item is below 2 to this power.
    pub fn item_bits(&self) -> u32 {
        key::item_bits(&self.kinds())
    }

    /// What must be the same on every side for equal keys to become equal items.
    pub fn terms(&self) -> Terms {
        let names: Vec<&str> = self.kinds().into_iter().map(ColumnKind::name).collect();
        let terms = Terms::default().require("the key's type (--column)", names.join("+"));
        terms.require("the version of the phone and email rules", RULES_VERSION)
    }

    /// Calls `visit` with each usable key, and its row.
    pub fn read_keys(
        &mut self,
        work: &Work,
        mut visit: impl FnMut(Key, &Row) -> Result<()>,
    ) -> Result<Counts> {
        self.read_keys_with(work, &[], |key, row, _| visit(key, row))
    }

    /// As [`Self::read_keys`], also giving `visit` the positions of the `others` columns.
    pub fn read_keys_with(
        &mut self,
        work: &Work,
        others: &[kith_contacts::ColumnSpec],
        mut visit: impl FnMut(Key, &Row, &[usize]) -> Result<()>,
    ) -> Result<Counts> {
        let mut hasher = blake3::Hasher::new();
        let mut table = self.table("reading", &mut hasher, work)?;
        let columns = self.key_columns(&table, work)?;
        let others =
            others.iter().map(|column| table.find_column(column).map_err(|error| self.failure(error)));
        let others = others.collect::<Result<Vec<_>>>()?;
        let (width, mut too_wide) = (table.width(), None);
        let is_comma_separated = table.separator().as_byte() == Some(b',');
        // Rows that a decimal comma has split are the wider ones.
        let usual_width =
            table.sample().iter().map(|row| row.cells().len()).min().filter(|_| table.header().is_none());
        let (mut reader, mut counts) = (KeyReader::new(self.options.region), Counts::default());
        while let Some(row) = self.next_row(&mut table, counts.rows, work)? {
            match reader.item(&columns, row) {
                Ok(Some(item)) => visit(Key { item, row: counts.rows }, row, &others)?,
                Ok(None) => counts.empty += 1,
                Err((column, reason)) => {
                    counts.unreadable += 1;
                    let value = row.get(column.index);
                    (work.report)(Event::Skipped { line: row.line(), column: &column.name, value, reason });
                }
            }
            // An unquoted decimal comma would otherwise change a value without a word.
            let is_split = |index: &usize| {
                row.get(*index).ends_with(char::is_numeric)
                    && row.get(index + 1).starts_with(char::is_numeric)
            };
            if row.cells().skip(width).any(|cell| !cell.trim().is_empty())
                || is_comma_separated
                    && row.cells().len() > usual_width.unwrap_or(width)
                    && others.iter().any(is_split)
            {
                if !others.is_empty() {
                    let line = row.line();
                    let message = format!(
                        "the row on line {line} has more cells than there are columns; put quotes around a cell that holds the separator"
                    );
                    return Err(Error::own("it cannot read its file", message));
                }
                too_wide.get_or_insert((row.line(), 0)).1 += 1;
            }
            counts.rows += 1;
        }
        for (oddity, what) in [
            (too_wide, "rows with more cells than there are columns, so that a key may be in the wrong one"),
            (reader.crowded, "key cells with several values, of which only the first is matched"),
        ] {
            if let Some((line, count)) = oddity {
                work.note(&format!("{what}: {count}, the first on line {line}"));
            }
        }
        if counts.unreadable > 0 && counts.unreadable + counts.empty == counts.rows {
            let message = format!("no row of {} has a usable key; check --column and --region", self.name);
            return Err(Error::own("no row of its file has a usable key", message));
        }
        drop(table);
        self.fingerprint = Some(hasher.finalize());
        Ok(counts)
    }

    /// Writes the header and the rows in `chosen` to one output, and the header and all other rows to another.
    pub fn write_rows(
        &mut self,
        work: &Work,
        chosen: &RowSet,
        inside: &mut Staged,
        mut outside: Option<&mut Staged>,
    ) -> Result<()> {
        let mut hasher = blake3::Hasher::new();
        let mut table = self.table("writing", &mut hasher, work)?;
        let (separator, mut line) = (table.separator().as_byte().unwrap_or(b','), Vec::new());
        if let Some(header) = table.header() {
            csv::write_row(&mut line, header, separator);
            inside.write(&line)?;
            outside.as_mut().map_or(Ok(()), |output| output.write(&line))?;
        }
        let mut number = 0;
        while let Some(row) = self.next_row(&mut table, number, work)? {
            if let Some(output) =
                if chosen.contains(number) { Some(&mut *inside) } else { outside.as_deref_mut() }
            {
                csv::write_row(&mut line, row, separator);
                output.write(&line)?;
            }
            number += 1;
        }
        drop(table);
        if self.fingerprint != Some(hasher.finalize()) {
            return Err(Error::own(
                "its file changed meanwhile",
                format!("{} changed during the match", self.name),
            ));
        }
        inside.sync()?;
        outside.map_or(Ok(()), Staged::sync)
    }

    fn table<'a>(
        &mut self,
        stage: &'static str,
        hasher: &'a mut blake3::Hasher,
        work: &Work,
    ) -> Result<Table<Fingerprinted<'a>>> {
        (work.report)(Event::Stage { name: stage, bytes: self.bytes });
        let source = (self.open)().map_err(|error| self.failure(error.into()))?;
        Table::new(Fingerprinted { source, hasher }, &self.options).map_err(|error| self.failure(error))
    }

    fn next_row<'a>(
        &self,
        table: &'a mut Table<Fingerprinted<'_>>,
        number: u64,
        work: &Work,
    ) -> Result<Option<&'a Row>> {
        if number.is_multiple_of(ROWS_BETWEEN_REPORTS) {
            work.check()?;
            (work.report)(Event::Progress(table.bytes_read()));
        }
        table.next_row().map_err(|error| self.failure(error))
    }

    /// Finds the key's columns, and says what was guessed about them.
    fn key_columns(&self, table: &Table<Fingerprinted<'_>>, work: &Work) -> Result<Vec<Column>> {
        let name_of = |index: usize| {
            table.header().map_or((index + 1).to_string(), |header| header.get(index).trim().into())
        };
        let specs = &self.options.columns;
        if specs.is_empty() && table.width() > 1 {
            let names: Vec<String> =
                (0..table.width().min(40)).map(|index| format!("{:?}", name_of(index))).collect();
            let message = format!(
                "say with --column which of {}'s columns is the key: {}",
                self.name,
                names.join(", ")
            );
            return Err(Error::own("it named no key column", message));
        }
        let by_position = specs.iter().all(|spec| spec.name.parse::<usize>().is_ok());
        match table.header() {
            Some(header) if self.options.header.is_none() && (by_position || table.title_rows() > 0) => {
                let line = header.line();
                work.note(&format!("the data starts below the header on line {line}; if not, pass --header LINE or --header none"));
            }
            _ => {}
        }
        let mut columns = Vec::new();
        for (place, kind) in self.kinds().into_iter().enumerate() {
            let index = specs
                .get(place)
                .map_or(Ok(0), |spec| table.find_column(spec))
                .map_err(|error| self.failure(error))?;
            let column = Column { index, name: name_of(index), kind };
            if kind == ColumnKind::Text
                && let Some(likely) = key::likely_kind(table.sample(), &column, self.options.region)
            {
                let (name, likely) = (column.name.escape_debug(), likely.name());
                work.note(&format!(
                    "the keys in column \"{name}\" look like {likely}s but are compared as exact text; \
                     to normalise them, both sides pass --column \"{name}:{likely}\""
                ));
            }
            columns.push(column);
        }
        Ok(columns)
    }

    fn failure(&self, error: kith_contacts::Error) -> Error {
        let cause = match error {
            kith_contacts::Error::Empty => "its file is empty",
            kith_contacts::Error::MissingColumn(_) => "a column that it named is missing from its file",
            _ => "it cannot read its file",
        };
        let detail: &dyn std::fmt::Display = match &error {
            kith_contacts::Error::Io(error) => error,
            other => other,
        };
        Error::own(cause, format!("cannot read {}: {detail}", self.name))
    }
}
