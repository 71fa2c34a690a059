//! An app's values and files as identifiers.

use kith_contacts::{Identifier, Options, Reader, Region, SkipReason, parse_any, parse_email, parse_phone};
use serde::Serialize;

use crate::{Failure, Result, json, texts};

/// Each is spelled as on the command line.
#[derive(Default)]
pub struct FileOptions {
    pub region: Option<String>,
    pub columns: Vec<String>,
    pub separator: Option<String>,
    pub header: Option<String>,
}

#[derive(Serialize)]
struct Why {
    reason: &'static str,
    message: &'static str,
}

impl From<SkipReason> for Why {
    fn from(reason: SkipReason) -> Self {
        Self { reason: reason.code(), message: reason.message() }
    }
}

pub fn values(values: &str, region: Option<&str>, found: &mut Vec<Identifier>) -> Result<String> {
    let region: Option<Region> = region.map(str::parse).transpose()?;
    let parse = |value: &str| match value.split_at_checked(1) {
        Some(("p", phone)) => Ok(parse_phone(phone, region)),
        Some(("e", email)) => Ok(parse_email(email)),
        Some(("a", any)) => Ok(parse_any(any, region)),
        _ => Err(Failure::invalid("a value does not start with its kind")),
    };
    let parsed = values.split_terminator('\0').map(parse).collect::<Result<Vec<_>>>()?;
    let rows: Vec<_> =
        parsed.iter().map(|value| (texts(&value.identifiers), value.skipped.map(Why::from))).collect();
    let text = json(&rows);
    found.extend(parsed.into_iter().flat_map(|value| value.identifiers));
    Ok(text)
}

pub fn file(file: &[u8], options: &FileOptions, found: &mut Vec<Identifier>) -> Result<String> {
    let options = Options {
        region: options.region.as_deref().map(str::parse).transpose()?,
        columns: options.columns.iter().map(|column| column.parse()).collect::<Result<_, _>>()?,
        separator: options.separator.as_deref().map(str::parse).transpose()?,
        header: options.header.as_deref().map(str::parse).transpose()?,
        ..Options::default()
    };
    let mut reader = Reader::new(file, &options)?;
    let contacts = reader.by_ref().collect::<Result<Vec<_>, _>>()?;
    let rows = contacts.iter().map(|contact| {
        let skipped = contact.skipped.iter().map(|skip| (skip.line, &skip.value, Why::from(skip.reason)));
        (contact.line, &contact.name, texts(&contact.identifiers), skipped.collect::<Vec<_>>())
    });
    let text = json(&(rows.collect::<Vec<_>>(), reader.notes()));
    found.extend(contacts.into_iter().flat_map(|contact| contact.identifiers));
    Ok(text)
}
