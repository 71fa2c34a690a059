//! Exact decimal amounts, as people and spreadsheets write them.

use std::fmt;

/// Fixed, because a scale chosen from the file would tell the other side something about it.
const PLACES: i32 = 18;
const UNITS: u128 = 10u128.pow(PLACES as u32);
const SPACING: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];
const CURRENCIES: [char; 10] = ['$', '€', '£', '¥', '₹', '₩', '₽', '₺', '₪', '¢'];

/// A number with 18 decimal places, up to about 1.7 × 10^20 either way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Amount {
    pub(crate) units: i128,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    Point,
    Comma,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    NotANumber,
    TooPrecise,
    TooLarge,
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::NotANumber => "is not a number",
            Self::TooPrecise => "has more than 18 decimal places",
            Self::TooLarge => "is too large: the limit is 1.7e20",
        })
    }
}

impl Amount {
    pub(crate) fn parse(cell: &str, mark: DecimalMark) -> Result<Self, Fault> {
        let (negative, text) = split_sign(cell);
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let exponent: i16 = exponent.parse().map_err(|_| Fault::NotANumber)?;
        let (decimal, grouping) = if mark == DecimalMark::Point { ('.', ',') } else { (',', '.') };
        let (whole, fraction) = mantissa.split_once(decimal).unwrap_or((mantissa, ""));
        let groups: Vec<&str> = whole.split(|c| c == grouping || SPACING.contains(&c)).collect();
        let digits = groups.concat() + fraction;
        // In 1 234.567 and 1.234E+3 the point cannot be a mark for thousands.
        let is_mixed = whole.contains(grouping) && (whole.contains(SPACING) || mantissa != text);
        let is_digits = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
        if !is_digits || is_mixed || !are_thousands(&groups) {
            return Err(Fault::NotANumber);
        }
        let significant = digits.trim_end_matches('0');
        if significant.is_empty() {
            return Ok(Self::default());
        }
        let zeros = (digits.len() - significant.len()) as i64 - fraction.len() as i64;
        let power =
            u32::try_from(zeros + i64::from(exponent) + i64::from(PLACES)).map_err(|_| Fault::TooPrecise)?;
        let units = significant.parse::<i128>().ok().zip(10i128.checked_pow(power));
        let units = units.and_then(|(number, scale)| number.checked_mul(scale)).ok_or(Fault::TooLarge)?;
        Ok(Self { units: if negative { -units } else { units } })
    }
}

/// Takes off a currency symbol, and a sign in front, a minus behind or an accountant's brackets.
fn split_sign(cell: &str) -> (bool, &str) {
    fn bare(text: &str) -> &str {
        text.trim_matches(|c: char| c.is_whitespace() || CURRENCIES.contains(&c))
    }
    let cell = cell.trim().trim_start_matches('\'');
    let text = bare(cell.strip_prefix("=\"").and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell));
    let bracketed = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    match bracketed.or(text.strip_prefix(['-', '−'])).or(text.strip_suffix('-')) {
        Some(rest) => (true, bare(rest)),
        None => (false, bare(text.strip_prefix('+').unwrap_or(text))),
    }
}

/// 1,234,567, or 12,34,567 as in India.
fn are_thousands(groups: &[&str]) -> bool {
    let [first, middle @ .., last] = groups else { return true };
    let all_of = |length: usize| first.len() <= length && middle.iter().all(|group| group.len() == length);
    first.starts_with(|digit| digit != '0') && last.len() == 3 && (all_of(3) || all_of(2))
}

/// With a decimal point, and no more places than it needs.
impl fmt::Display for Amount {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (sign, size) = (if self.units < 0 { "-" } else { "" }, self.units.unsigned_abs());
        let text = format!("{sign}{}.{:018}", size / UNITS, size % UNITS);
        formatter.write_str(text.trim_end_matches('0').trim_end_matches('.'))
    }
}

#[cfg(test)]
mod tests {
    use super::DecimalMark::{Comma, Point};
    use super::*;

    #[test]
    fn usual_spellings_are_read_exactly() {
        for (cell, mark, value) in [
            ("100", Comma, "100"),
            ("-0,00", Comma, "0"),
            (" 12,50 €", Comma, "12.5"),
            ("-$1,234,567.89", Point, "-1234567.89"),
            ("$-5", Point, "-5"),
            ("1.234,5-", Comma, "-1234.5"),
            ("(1\u{202f}000,25)", Comma, "-1000.25"),
            ("1'000.05", Point, "1000.05"),
            ("12,34,567", Point, "1234567"),
            ("−.5", Point, "-0.5"),
            ("+1,5E+3", Comma, "1500"),
            ("=\"7\"", Point, "7"),
            ("0.30000000000000004", Point, "0.30000000000000004"),
            ("1e-18", Point, "0.000000000000000001"),
            ("170000000000000000000", Point, "170000000000000000000"),
        ] {
            assert_eq!(Amount::parse(cell, mark).map(|amount| amount.to_string()).as_deref(), Ok(value));
        }
    }

    #[test]
    fn anything_else_is_refused_with_its_fault() {
        for cell in
            ["n/a", "-", ".", "12,50", "0,125", "1,2,3", "1.2.3", "--5", "5%", "NaN", "1e", "1 2", "٣"]
        {
            assert_eq!(Amount::parse(cell, Point), Err(Fault::NotANumber), "{cell}");
        }
        for cell in ["1 234.567", "1'234.567", "1.234E+3"] {
            assert_eq!(Amount::parse(cell, Comma), Err(Fault::NotANumber), "{cell}");
        }
        assert_eq!(Amount::parse("1e-19", Point), Err(Fault::TooPrecise));
        assert_eq!(["2e20", "1e999"].map(|cell| Amount::parse(cell, Point)), [Err(Fault::TooLarge); 2]);
    }
}
