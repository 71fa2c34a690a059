//! Reading one value: a cell, a vCard property or a string from an app.

use std::net::Ipv4Addr;

use crate::characters::{nfc, strip_prefix, trim};
use crate::{ColumnKind, Identifier, Kind, Region, SkipReason, email, phone};

const MAX_VALUE_BYTES: usize = 4096;
pub(crate) const TEXT_PREFIX: &str = "text:";

/// What one value gave. A blank value gives nothing; a value with two numbers can give one and skip the other.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Parsed {
    /// Distinct, in the order written.
    pub identifiers: Vec<Identifier>,
    /// Why the value, or the first unusable part of it, was skipped.
    pub skipped: Option<SkipReason>,
}

/// Reads phone numbers, as E.164.
pub fn parse_phone(value: &str, region: Option<Region>) -> Parsed {
    Parsed::new(value, Some(ColumnKind::Phone), region)
}

/// Reads email addresses.
pub fn parse_email(value: &str) -> Parsed {
    Parsed::new(value, Some(ColumnKind::Email), None)
}

/// Reads an opaque id, with or without its `text:` prefix. Case matters.
pub fn parse_text(value: &str) -> Parsed {
    Parsed::new(value, Some(ColumnKind::Text), None)
}

/// Reads an opaque id after `text:`, an email if there is an `@`, and otherwise a phone number.
pub fn parse_any(value: &str, region: Option<Region>) -> Parsed {
    Parsed::new(value, None, region)
}

impl Parsed {
    fn new(value: &str, kind: Option<ColumnKind>, region: Option<Region>) -> Self {
        let mut parsed = Self::default();
        parsed.read(value, kind, region);
        parsed
    }

    /// Adds what `value` holds. Without a kind, the value itself decides.
    pub(crate) fn read(&mut self, value: &str, kind: Option<ColumnKind>, region: Option<Region>) {
        let value = unguarded(value);
        if value.is_empty() {
            return;
        }
        if value.len() > MAX_VALUE_BYTES {
            return self.skip(SkipReason::Oversized);
        }
        match kind.unwrap_or_else(|| kind_of(value)) {
            ColumnKind::Phone => phone::read(value, region, self),
            ColumnKind::Email => email::read(value, self),
            ColumnKind::Text => self.add(Kind::Text, text(strip_prefix(value, TEXT_PREFIX).unwrap_or(value))),
            ColumnKind::Ipv4 => self.add(Kind::Text, respelled::<Ipv4Addr>(value)),
            ColumnKind::U32 => self.add(Kind::Text, respelled::<u32>(value)),
        }
    }

    pub(crate) fn add(&mut self, kind: Kind, canonical: Result<String, SkipReason>) {
        match canonical {
            Ok(canonical) => self.identifiers.push(Identifier::from_canonical(kind, canonical)),
            Err(reason) => return self.skip(reason),
        }
        // Looking back a bounded way keeps a card with a million numbers linear.
        let (new, earlier) = self.identifiers.split_last().expect("one was just added");
        if earlier.iter().rev().take(MAX_VALUE_BYTES / 4).any(|known| known == new) {
            self.identifiers.pop();
        }
    }

    pub(crate) fn skip(&mut self, reason: SkipReason) {
        self.skipped.get_or_insert(reason);
    }
}

/// Trims a value and takes it out of the `="..."` that keeps a spreadsheet from reformatting it.
pub(crate) fn unguarded(value: &str) -> &str {
    let value = trim(value);
    value.strip_prefix("=\"").and_then(|rest| rest.strip_suffix('"')).map_or(value, trim)
}

pub(crate) fn has_at_sign(value: &str) -> bool {
    value.as_bytes().contains(&b'@') || (!value.is_ascii() && value.contains('＠'))
}

fn kind_of(value: &str) -> ColumnKind {
    if strip_prefix(value, TEXT_PREFIX).is_some() {
        ColumnKind::Text
    } else if has_at_sign(value) || strip_prefix(value, "mailto:").is_some() {
        ColumnKind::Email
    } else {
        ColumnKind::Phone
    }
}

fn text(id: &str) -> Result<String, SkipReason> {
    let id = trim(id);
    if id.is_empty() || id.contains(char::is_control) {
        return Err(SkipReason::InvalidId);
    }
    Ok([TEXT_PREFIX, &nfc(id)].concat())
}

fn respelled<T: std::str::FromStr + ToString>(id: &str) -> Result<String, SkipReason> {
    text(&id.parse::<T>().map_err(|_| SkipReason::InvalidId)?.to_string())
}
