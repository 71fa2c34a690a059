//! Finding the separator and the header from the first rows of a file.

use super::Row;
use crate::characters::trim;
use crate::labels::Label;
use crate::phone::spreadsheet_number;
use crate::shape::Shape;
use crate::{ColumnSpec, Error, Separator};

const SAMPLE_ROWS: usize = 200;
/// How far down a header is looked for.
const HEADER_ROWS: usize = 30;

/// The first rows that hold something, under one separator.
pub struct Sample {
    pub separator: Separator,
    pub rows: Vec<Row>,
    stray_quotes: usize,
}

impl Sample {
    pub fn new(mut head: &str, mut line: u64, separator: Separator, ended: bool) -> Self {
        let mut sample = Self { separator, rows: Vec::new(), stray_quotes: 0 };
        let mut row = Row::default();
        while !head.is_empty() && sample.rows.len() < SAMPLE_ROWS {
            // A broken row is reported when reading reaches it.
            let Ok(Some(taken)) = row.read(head, line, separator, ended) else { break };
            head = &head[taken.bytes..];
            line += taken.lines;
            sample.stray_quotes += usize::from(taken.stray_quote);
            if !row.is_blank() {
                sample.rows.push(row.clone());
            }
        }
        sample
    }

    /// Tries each usual separator, and takes the one under which most rows have the same width.
    pub fn detect(head: &str, line: u64, ended: bool) -> Result<Self, Error> {
        let mut best: Option<(Self, (usize, usize))> = None;
        let mut rival = None;
        for separator in *b"\t,;|" {
            let sample = Self::new(head, line, Separator(Some(separator)), ended);
            let Some(score) = sample.score() else { continue };
            match &best {
                Some((_, leading)) if score < *leading => {}
                // A tab is hardly ever part of a cell.
                Some((leader, leading)) if score == *leading => {
                    rival = leader.separator.0.filter(|&byte| byte != b'\t').map(|byte| (byte, separator));
                }
                _ => (best, rival) = (Some((sample, score)), None),
            }
        }
        match (best, rival) {
            (_, Some((first, second))) => Err(Error::AmbiguousSeparator(first.into(), second.into())),
            (Some((sample, _)), None) => Ok(sample),
            (None, None) => Ok(Self::new(head, line, Separator::NONE, ended)),
        }
    }

    /// How many rows agree on a width, and that width. `None` if this is a list with a separator here and there.
    fn score(&self) -> Option<(usize, usize)> {
        let width = |row: &Row| if is_decimal_comma(row) { 1 } else { row.cells().len() };
        let widths: Vec<usize> = self.rows.iter().map(width).collect();
        let (agreeing, width) = most_common(&widths)?;
        let first = widths.iter().position(|&width| width > 1)?;
        let split = widths.iter().filter(|&&width| width > 1).count();
        let (above, below) = self.rows.split_at(first);
        let is_table = if above.iter().any(is_data) || above.last().is_some_and(is_one_label) {
            below.iter().take(HEADER_ROWS).any(|row| row.extent() > 1 && names_identifiers(row))
                || (split * 2 > widths.len() && above.iter().any(is_data))
        } else {
            split * 2 > below.len() || names_identifiers(&below[0])
        };
        is_table.then_some((agreeing.saturating_sub(self.stray_quotes), width))
    }

    /// The index of the header among the rows.
    pub fn find_header(&self, columns: &[ColumnSpec]) -> Option<usize> {
        let rows = &self.rows[..self.rows.len().min(HEADER_ROWS)];
        let named: Vec<_> = columns.iter().filter(|column| column.name.parse::<usize>().is_err()).collect();
        let has_names = |row: &Row| {
            let cells: Vec<&str> = row.cells().collect();
            !named.is_empty() && named.iter().all(|column| !column.matches(&cells).is_empty())
        };
        let has_words = |&index: &usize| rows[index].cells().any(|cell| cell.contains(char::is_alphabetic));
        let guessed = self.guess_header(rows).filter(has_words);
        // A title can repeat a column's name, but it is narrower than the header.
        match (rows.iter().position(has_names), guessed) {
            (Some(found), Some(guess))
                if has_names(&rows[guess]) && rows[guess].extent() > rows[found].extent() =>
            {
                guessed
            }
            (found, _) => found.or(guessed),
        }
    }

    fn guess_header(&self, rows: &[Row]) -> Option<usize> {
        let extents: Vec<usize> = self.rows.iter().map(Row::extent).collect();
        let first_data = rows.iter().position(is_data).unwrap_or(rows.len());
        let Some((_, usual)) = most_common(&extents) else {
            return rows[..first_data].iter().rposition(is_one_label).or((first_data > 0).then_some(0));
        };
        // A title may hold a phone number or an address, but then the header is wider than all above it.
        let is_widest_yet = |index: usize| extents[..index].iter().all(|&extent| extent < extents[index]);
        let labelled = (0..rows.len()).find(|&index| {
            let fits = is_widest_yet(index) || (index + 1 == first_data && first_data < rows.len());
            let heads_the_data = extents[index] >= usual || index + 1 == first_data;
            fits && heads_the_data && extents[index] > 1 && names_identifiers(&rows[index])
        });
        labelled.or_else(|| (0..first_data).find(|&index| extents[index] >= usual))
    }
}

/// How often the commonest width above one occurs, and that width.
fn most_common(widths: &[usize]) -> Option<(usize, usize)> {
    let count = |width: usize| widths.iter().filter(|&&other| other == width).count();
    widths.iter().filter(|&&width| width > 1).map(|&width| (count(width), width)).max()
}

/// `4,91714E+11`, which is one value.
fn is_decimal_comma(row: &Row) -> bool {
    let is_exponent = || spreadsheet_number(&[row.get(0), ",", row.get(1)].concat()).is_some();
    row.cells().len() == 2 && row.get(1).contains('E') && is_exponent()
}

fn is_data(row: &Row) -> bool {
    row.cells().any(|cell| Shape::of(cell).is_data())
}

fn names_identifiers(row: &Row) -> bool {
    !is_data(row) && row.cells().any(|cell| Label::of(cell).holds_identifiers())
}

/// Whether the row is the header of a list with one column.
pub fn is_one_label(row: &Row) -> bool {
    let label = Label::of(row.get(0));
    let is_brief = trim(row.get(0)).split_whitespace().count() <= 3;
    row.extent() == 1 && is_brief && !is_data(row) && (label.holds_identifiers() || label == Label::Generic)
}
