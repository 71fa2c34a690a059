//! Contacts from the rows of a CSV file or the lines of a plain list.

use std::io::Read;

use super::columns::{self, Chosen};
use super::contact::{Contact, Field};
use crate::characters::trim;
use crate::decode::Decoder;
use crate::labels::Label;
use crate::shape::Shape;
use crate::table::is_one_label;
use crate::value::unguarded;
use crate::{Error, Options, Region, Row, SkipReason, Table};

pub struct Rows<R> {
    table: Table<R>,
    mapping: Mapping,
}

/// Which cell is what.
struct Mapping {
    region: Option<Region>,
    header: Option<Row>,
    identifiers: Vec<(Chosen, String)>,
    /// Without a header the columns may not line up, so other cells count where they are unmistakable.
    reads_other_cells: bool,
    /// The columns of each way to name a contact, best first.
    names: Vec<Vec<usize>>,
    payload: Option<usize>,
}

impl<R: Read> Rows<R> {
    pub fn new(decoder: Decoder<R>, options: &Options, notes: &mut Vec<String>) -> Result<Self, Error> {
        // A plain list's first line is a value, to be reported if it is a bad one, unless it is a known label.
        let is_named =
            |row: &Row| options.columns.iter().any(|column| !column.matches(&[row.get(0)]).is_empty());
        let is_header = |row: &Row| row.extent() > 1 || is_one_label(row) || is_named(row);
        let table = Table::from_decoder(decoder, options, is_header)?;
        let header = table.header().cloned();
        if let Some(header) = header.as_ref().filter(|_| table.title_rows() > 0) {
            notes.push(format!("The lines above the header on line {} were passed over.", header.line()));
        }
        let labels: Vec<Label> = header.iter().flat_map(Row::cells).map(Label::of).collect();
        let chosen = columns::choose(&table, &labels, options, notes)?;
        let labelled = |wanted: &[Label]| -> Vec<usize> {
            wanted.iter().filter_map(|label| labels.iter().position(|other| other == label)).collect()
        };
        let mut names = vec![
            labelled(&[Label::FullName]),
            labelled(&[Label::GivenName, Label::FamilyName]),
            labelled(&[Label::Company]),
        ];
        if names[1].len() == 1 && labels[names[1][0]] == Label::GivenName {
            // Beside `Vorname`, `Name` is the family name.
            let family = std::mem::take(&mut names[0]);
            names[1].extend(family);
        }
        if header.is_none() && chosen.iter().all(|column| column.index > 0) {
            names = vec![vec![0]];
        }
        let field_name = |index: usize| match &header {
            Some(header) => trim(header.get(index)).chars().take(120).collect(),
            None if table.width() > 1 => format!("column {}", index + 1),
            None => String::new(),
        };
        let mapping = Mapping {
            region: options.region,
            identifiers: chosen.into_iter().map(|column| (column, field_name(column.index))).collect(),
            reads_other_cells: header.is_none() && options.columns.is_empty(),
            names,
            payload: labelled(&[Label::Payload]).pop(),
            header,
        };
        Ok(Self { table, mapping })
    }

    pub fn has_payloads(&self) -> bool {
        self.mapping.payload.is_some()
    }

    pub fn bytes_read(&self) -> u64 {
        self.table.bytes_read()
    }

    pub fn read_into(&mut self, contact: &mut Contact) -> Result<bool, Error> {
        while let Some(row) = self.table.next_row()? {
            if !self.mapping.repeats_the_header(row) {
                self.mapping.fill(row, contact);
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl Mapping {
    /// As it does where two exports were joined.
    fn repeats_the_header(&self, row: &Row) -> bool {
        self.header.as_ref().is_some_and(|header| row.cells().map(trim).eq(header.cells().map(trim)))
    }

    fn fill(&self, row: &Row, contact: &mut Contact) {
        let line = row.line();
        contact.line = line;
        for (column, name) in &self.identifiers {
            contact.add(&Field { line, name, kind: column.kind }, row.get(column.index), self.region);
        }
        let unnamed = Field { line, name: "", kind: None };
        if let Some(header) = &self.header {
            if let Some(extra) = row.cells().skip(header.cells().len()).find(|cell| !trim(cell).is_empty()) {
                contact.skip(&unnamed, extra, SkipReason::ExtraCells);
            }
        } else if self.reads_other_cells && row.cells().len() > self.identifiers.len().min(1) {
            self.fill_from_other_cells(row, &unnamed, contact);
        }
        for columns in &self.names {
            if contact.name.is_empty() {
                columns.iter().for_each(|&index| contact.add_to_name(row.get(index)));
            }
        }
        if let Some(index) = self.payload {
            contact.payload.push_str(unguarded(row.get(index)));
        }
    }

    fn fill_from_other_cells(&self, row: &Row, field: &Field, contact: &mut Contact) {
        let is_chosen =
            |index| self.identifiers.binary_search_by_key(&index, |(column, _)| column.index).is_ok();
        let others = || row.cells().enumerate().filter(|&(index, _)| !is_chosen(index)).map(|(_, cell)| cell);
        for cell in others().filter(|cell| Shape::of(cell).is_certain()) {
            contact.add(field, cell, self.region);
        }
        // A row with nothing in the usual columns may be a list's line with a number alone.
        if contact.identifiers.is_empty() && contact.skipped.is_empty() && row.cells().len() == 1 {
            contact.add(field, row.get(0), self.region);
        }
    }
}
