//! What a cell looks like, without a region: the evidence for headers and columns.

use crate::characters::{count_digits, dialled, is_digits, strip_prefix};
use crate::phone::{is_date, spreadsheet_number};
use crate::value::{TEXT_PREFIX, has_at_sign, unguarded};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Blank,
    Email,
    /// A number after a plus.
    International,
    /// An id after `text:`.
    Id,
    /// Digits grouped as people write numbers.
    Grouped,
    /// Enough digits for a phone number, an order number or an account.
    Digits,
    Other,
}

impl Shape {
    pub fn of(cell: &str) -> Self {
        let cell = unguarded(cell);
        if cell.is_empty() {
            return Self::Blank;
        }
        if strip_prefix(cell, TEXT_PREFIX).is_some() {
            return Self::Id;
        }
        if has_at_sign(cell) {
            return if crate::parse_email(cell).identifiers.is_empty() { Self::Other } else { Self::Email };
        }
        let cell = dialled(cell);
        let cell = strip_prefix(&cell, "tel:").unwrap_or(&cell).trim_start_matches(['\'', '=', '(', ' ']);
        let number =
            cell.split(|c: char| !c.is_ascii_digit() && !" +-./()".contains(c)).next().unwrap_or_default();
        let runs_into_a_word =
            !number.ends_with(' ') && cell[number.len()..].starts_with(|c: char| c.is_ascii_hexdigit());
        if spreadsheet_number(cell).is_some() && count_digits(cell) >= 5 {
            Self::Digits
        } else if count_digits(number) < 7 || runs_into_a_word || is_date(cell) {
            Self::Other
        } else if number.starts_with('+') {
            Self::International
        } else if is_digits(number) {
            Self::Digits
        } else {
            Self::Grouped
        }
    }

    /// Whether nothing but an identifier looks like this.
    pub fn is_certain(self) -> bool {
        matches!(self, Self::Email | Self::International | Self::Id)
    }

    /// Whether no column would have this as its name.
    pub fn is_data(self) -> bool {
        !matches!(self, Self::Blank | Self::Other)
    }
}
