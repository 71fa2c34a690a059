//! Splitting text into rows of cells (RFC 4180, read leniently).
//!
//! The `csv` crate lets a stray quote swallow the rows after it without a word, which would lose contacts.

use std::fmt;
use std::ops::Range;

use crate::characters::trim;
use crate::decode::line_ending;
use crate::{Error, Separator};

/// As many as a spreadsheet has.
const MAX_CELLS: usize = 16_384;

/// One row's cells, without their quotes and otherwise as written.
#[derive(Clone, Default)]
pub struct Row {
    line: u64,
    text: String,
    cells: Vec<Range<usize>>,
}

/// How much of the text a row took.
pub(super) struct Taken {
    pub bytes: usize,
    pub lines: u64,
    /// A quote closed in the middle of a cell, which hints at the wrong separator.
    pub stray_quote: bool,
}

impl Row {
    /// The line on which the row starts, from 1.
    pub fn line(&self) -> u64 {
        self.line
    }

    /// The cell at `index`, or `""` where the row is shorter.
    pub fn get(&self, index: usize) -> &str {
        self.cells.get(index).map_or("", |range| &self.text[range.clone()])
    }

    pub fn cells(&self) -> impl ExactSizeIterator<Item = &str> + DoubleEndedIterator + Clone {
        self.cells.iter().map(|range| &self.text[range.clone()])
    }

    pub(crate) fn is_blank(&self) -> bool {
        self.cells().all(|cell| trim(cell).is_empty())
    }

    /// The number of cells up to the last that holds something.
    pub(crate) fn extent(&self) -> usize {
        self.cells().rposition(|cell| !trim(cell).is_empty()).map_or(0, |last| last + 1)
    }

    /// Becomes the first row of `text`. Returns `None` if the row may go on past the end of `text`.
    pub(super) fn read(
        &mut self,
        text: &str,
        line: u64,
        Separator(separator): Separator,
        ended: bool,
    ) -> Result<Option<Taken>, Error> {
        self.line = line;
        self.text.clear();
        self.cells.clear();
        let bytes = text.as_bytes();
        let separator = separator.unwrap_or(b'\n');
        let cell_end = |from: usize| {
            memchr::memchr3(separator, b'\n', b'\r', &bytes[from..])
                .map_or(bytes.len(), |length| from + length)
        };
        let mut taken = Taken { bytes: 0, lines: 1, stray_quote: false };
        loop {
            let (start, written) = (taken.bytes, self.text.len());
            let padding =
                bytes[start..].iter().take_while(|&&byte| byte == b' ' && byte != separator).count();
            let end = if bytes.get(start + padding) == Some(&b'"') {
                let unclosed = Error::UnclosedQuote { line: line + taken.lines - 1 };
                let Some(closed) = self.unquote(text, start + padding + 1) else {
                    return if ended { Err(unclosed) } else { Ok(None) };
                };
                let (end, breaks) = (cell_end(closed), count_line_breaks(&bytes[start..closed]));
                if !text[closed..end].trim().is_empty() {
                    if breaks > 0 {
                        return Err(unclosed);
                    }
                    // The quotes are part of the text, as in `"Lovelace, Ada" <ada@example.org>`.
                    self.text.truncate(written);
                    self.text.push_str(&text[start..end]);
                    taken.stray_quote = true;
                }
                taken.lines += breaks;
                end
            } else {
                let end = cell_end(start);
                self.text.push_str(&text[start..end]);
                end
            };
            self.cells.push(written..self.text.len());
            if self.cells.len() > MAX_CELLS {
                return Err(Error::RowTooLong { line });
            }
            if matches!(bytes.get(end), None | Some(b'\n' | b'\r')) {
                return Ok(
                    line_ending(&bytes[end..], ended).map(|ending| Taken { bytes: end + ending, ..taken })
                );
            }
            taken.bytes = end + 1;
        }
    }

    /// Appends the text up to the closing quote, and returns the position after it.
    fn unquote(&mut self, text: &str, mut from: usize) -> Option<usize> {
        loop {
            let quote = from + memchr::memchr(b'"', &text.as_bytes()[from..])?;
            self.text.push_str(&text[from..quote]);
            if text.as_bytes().get(quote + 1) != Some(&b'"') {
                return Some(quote + 1);
            }
            self.text.push('"');
            from = quote + 2;
        }
    }
}

fn count_line_breaks(mut bytes: &[u8]) -> u64 {
    let mut count = 0;
    while let Some(at) = memchr::memchr2(b'\n', b'\r', bytes) {
        bytes = &bytes[at + line_ending(&bytes[at..], true).unwrap_or(1)..];
        count += 1;
    }
    count
}

/// Shows no cell, so that no contact reaches a log by accident.
impl fmt::Debug for Row {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Row(line {}, {} cells)", self.line, self.cells.len())
    }
}
