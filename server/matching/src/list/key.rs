//! From a row's cells to its item.

use std::borrow::Cow;
use std::net::Ipv4Addr;

use kith_contacts::{ColumnKind, Parsed, Region, Row, SkipReason, parse_email, parse_phone, parse_text};
use kith_crypto::Block;
use kith_crypto::block::read_block;
use kith_crypto::hash::{Hash, hash};

/// Room for 17 digits. E.164 allows 15, but some German extensions are longer.
const PHONE_BITS: u32 = 57;

pub struct Column {
    pub index: usize,
    pub name: String,
    pub kind: ColumnKind,
}

/// One short column is its own item. Any other key is hashed.
pub fn item_bits(kinds: &[ColumnKind]) -> u32 {
    match kinds {
        [ColumnKind::Ipv4 | ColumnKind::U32] => 32,
        [ColumnKind::Phone] => PHONE_BITS,
        _ => Block::BITS,
    }
}

enum Value<'a> {
    Empty,
    Number(u64),
    Text(Cow<'a, str>),
}

pub struct KeyReader {
    region: Option<Region>,
    hash_key: Hash,
    spelling: Vec<u8>,
    /// The lines of cells with several numbers or addresses: the first such line, and how many.
    pub crowded: Option<(u64, u64)>,
}

impl KeyReader {
    pub fn new(region: Option<Region>) -> Self {
        Self { region, hash_key: hash("kith match key 1", &[]), spelling: Vec::new(), crowded: None }
    }

    /// `None` if any part of the key is empty.
    pub fn item<'a>(
        &mut self,
        columns: &'a [Column],
        row: &Row,
    ) -> Result<Option<Block>, (&'a Column, SkipReason)> {
        self.spelling.clear();
        for column in columns {
            match self.value(row, column).map_err(|reason| (column, reason))? {
                Value::Empty => return Ok(None),
                Value::Number(number) if columns.len() == 1 => return Ok(Some(number.into())),
                Value::Number(number) => self.spelling.extend(number.to_le_bytes()),
                Value::Text(text) => {
                    self.spelling.extend((text.len() as u32).to_le_bytes());
                    self.spelling.extend_from_slice(text.as_bytes());
                }
            }
        }
        Ok(Some(read_block(blake3::keyed_hash(&self.hash_key, &self.spelling).as_bytes())))
    }

    fn value<'a>(&mut self, row: &'a Row, column: &Column) -> Result<Value<'a>, SkipReason> {
        let cell = row.get(column.index);
        Ok(match column.kind {
            ColumnKind::Email => {
                self.first(parse_email(cell), row)?.map_or(Value::Empty, |email| Value::Text(email.into()))
            }
            ColumnKind::Phone => match self.first(parse_phone(cell, self.region), row)? {
                Some(phone) => {
                    let number = phone.parse().ok().filter(|number: &u64| number >> PHONE_BITS == 0);
                    Value::Number(number.ok_or(SkipReason::TooLong)?)
                }
                None => Value::Empty,
            },
            kind => match (kind, text(cell)) {
                (_, text) if text.is_empty() => Value::Empty,
                (ColumnKind::Text, text) => Value::Text(text),
                (ColumnKind::Ipv4, text) => Value::Number(
                    text.parse::<Ipv4Addr>().map_err(|_| SkipReason::InvalidId)?.to_bits().into(),
                ),
                // Data frames write a column of integers with gaps as 7.0. Three zeros could be a thousand.
                (_, text) => {
                    let digits = text.strip_suffix(".0").or(text.strip_suffix(".00")).unwrap_or(&text);
                    Value::Number(digits.parse::<u32>().map_err(|_| SkipReason::InvalidId)?.into())
                }
            },
        })
    }

    fn first(&mut self, parsed: Parsed, row: &Row) -> Result<Option<String>, SkipReason> {
        if parsed.identifiers.len() > 1 {
            self.crowded.get_or_insert((row.line(), 0)).1 += 1;
        }
        match parsed.identifiers.first() {
            Some(identifier) => Ok(Some(identifier.as_str().into())),
            None => parsed.skipped.map_or(Ok(None), Err),
        }
    }
}

/// Exact, apart from what saving a file can change: outer spaces, no-break spaces, a spreadsheet's `="..."`,
/// and Unicode's form.
fn text(cell: &str) -> Cow<'_, str> {
    let cell = cell.trim();
    let cell = cell.strip_prefix("=\"").and_then(|rest| rest.strip_suffix('"')).map_or(cell, str::trim);
    if cell.is_ascii() {
        return cell.into();
    }
    let cell = cell.replace(['\u{a0}', '\u{202f}'], " ");
    let composed = parse_text(&format!("text:{cell}")).identifiers.pop();
    composed.map_or(cell.into(), |id| id.as_str()["text:".len()..].to_owned().into())
}

/// The kind that most of a text column's first cells seem to be.
pub fn likely_kind(sample: &[Row], column: &Column, region: Option<Region>) -> Option<ColumnKind> {
    let cells: Vec<&str> =
        sample.iter().map(|row| row.get(column.index).trim()).filter(|cell| !cell.is_empty()).collect();
    let mostly =
        |test: &dyn Fn(&str) -> bool| 2 * cells.iter().filter(|cell| test(cell)).count() > cells.len();
    let is_phone = |cell: &str| {
        let parsed = parse_phone(cell, region);
        let is_dialled = cell.starts_with(['+', '0', '(']) || cell.contains([' ', '-']);
        let is_long =
            cell.bytes().filter(u8::is_ascii_digit).count() >= 7 && !cell.contains(char::is_alphabetic);
        is_dialled
            && is_long
            && (!parsed.identifiers.is_empty() || parsed.skipped == Some(SkipReason::NoRegion))
    };
    if mostly(&|cell| !parse_email(cell).identifiers.is_empty()) {
        Some(ColumnKind::Email)
    } else {
        mostly(&is_phone).then_some(ColumnKind::Phone)
    }
}
