//! A party's distinct keys and, if it has them, their amounts.

use kith_contacts::{ColumnSpec, Row};
use kith_crypto::Block;
use kith_matching::figure::sums_fit;
use kith_psi::MAX_ITEMS;

use super::amount::{Amount, DecimalMark};
use crate::{Counts, Error, List, Result, Work};

const MARKS: [DecimalMark; 2] = [DecimalMark::Point, DecimalMark::Comma];
/// What a row takes here, with room for its vector to grow.
const ROW_BYTES: u64 = 96;

pub struct AmountColumn {
    pub column: ColumnSpec,
    /// `None` takes it from the amounts that can be read in only one way.
    pub decimal_mark: Option<DecimalMark>,
}

pub struct Ledger {
    pub counts: Counts,
    /// Ascending, each once.
    pub items: Vec<Block>,
    /// One for each item, or none.
    pub amounts: Vec<i128>,
}

/// What the cells so far show of how the column is written.
#[derive(Default)]
struct Reader {
    /// For each mark, whether some cell can be read with it alone.
    needed: [bool; 2],
    /// The first cell that the two marks read differently, such as 1,234.
    ambiguous: Option<(u64, String)>,
    /// The first empty cell's line, and how many there are.
    empty: Option<(u64, u64)>,
}

impl Reader {
    /// The cell's value under each mark.
    fn read(&mut self, row: &Row, index: usize, stated: Option<DecimalMark>) -> Result<[i128; 2]> {
        let cell = row.get(index).trim();
        if cell.is_empty() {
            self.empty.get_or_insert((row.line(), 0)).1 += 1;
            return Ok([0; 2]);
        }
        match MARKS.map(|mark| Amount::parse(cell, stated.unwrap_or(mark))) {
            [Ok(point), Ok(comma)] => {
                if point != comma {
                    self.ambiguous.get_or_insert_with(|| (row.line(), cell.into()));
                }
                Ok([point.units, comma.units])
            }
            [Err(point), Err(comma)] => Err(unreadable(row.line(), cell, point.max(comma))),
            readings @ ([Ok(only), _] | [_, Ok(only)]) => {
                self.needed[usize::from(readings[1].is_ok())] = true;
                Ok([only.units; 2])
            }
        }
    }

    /// Which of each cell's two values holds.
    fn mark(self, work: &Work) -> Result<usize> {
        if let Some((line, count)) = self.empty {
            work.note(&format!("empty amounts, which count as 0: {count}, the first on line {line}"));
        }
        match self.ambiguous {
            Some((line, cell)) if self.needed[0] == self.needed[1] => Err(unreadable(
                line,
                &cell,
                "could have decimals or thousands; pass --decimal-mark point or comma",
            )),
            _ => Ok(usize::from(self.needed[1])),
        }
    }
}

fn unreadable(line: u64, cell: &str, fault: impl std::fmt::Display) -> Error {
    let cell: String = cell.chars().take(60).collect();
    Error::own(
        "an amount in its file is unreadable",
        format!("the amount {cell:?} in the row on line {line} {fault}"),
    )
}

impl Ledger {
    pub fn read(list: &mut List, column: Option<&AmountColumn>, memory: u64, work: &Work) -> Result<Self> {
        let most_rows = (memory / ROW_BYTES).min(MAX_ITEMS as u64);
        let specs = Vec::from_iter(column.map(|amounts| amounts.column.clone()));
        let (mut reader, mut rows) = (Reader::default(), Vec::new());
        let counts = list.read_keys_with(work, &specs, |key, row, indexes| {
            if key.row >= most_rows {
                let message = format!(
                    "a figure takes at most {most_rows} rows with this --memory, and {MAX_ITEMS} with any"
                );
                return Err(Error::own("its list is too long", message));
            }
            let values = column.map(|amounts| reader.read(row, indexes[0], amounts.decimal_mark));
            rows.push((key.item, values.transpose()?.unwrap_or_default()));
            Ok(())
        })?;
        let mark = reader.mark(work)?;
        if !sums_fit(rows.iter().map(|(_, values)| values[mark])) {
            let message =
                "the sum could overflow: the positive or the negative amounts add up to more than 1.7e20";
            return Err(Error::own("its amounts are too large to add up", message));
        }
        rows.sort_unstable_by_key(|(item, _)| *item);
        let keys = || rows.chunk_by(|a, b| a.0 == b.0);
        let totals = keys().map(|rows| rows.iter().map(|(_, values)| values[mark]).sum());
        let amounts = if column.is_some() { totals.collect() } else { Vec::new() };
        Ok(Self { counts, items: keys().map(|rows| rows[0].0).collect(), amounts })
    }
}
