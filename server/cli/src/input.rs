//! The flags of every command that reads a file, and the report of what it skipped.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

use anyhow::{Context, Result};
use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use kith_contacts::{
    ColumnSpec, Contact, Error, HeaderRow, Identifier, Limits, Options, Reader, Region, Separator,
    SkipReason, legacy_encoding,
};

/// Skipped values are listed up to this many, and counted beyond it.
const LISTED_SKIPS: u64 = 100;

pub type Source = Box<dyn Read + Send>;

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Reading the file")]
pub struct InputArgs {
    /// The country of numbers that have no country code, such as US or DE
    #[arg(long, value_name = "CC")]
    pub region: Option<Region>,
    /// A column to read, by name or position; repeat for several. KIND is phone, email, text, ipv4 or u32
    #[arg(long = "column", value_name = "NAME[:KIND]")]
    pub columns: Vec<ColumnSpec>,
    /// What stands between cells: a punctuation mark, tab, space or none [default: detected]
    #[arg(long, value_name = "MARK")]
    pub separator: Option<Separator>,
    /// The line that names the columns, or none [default: detected]
    #[arg(long, value_name = "LINE")]
    pub header: Option<HeaderRow>,
    /// The file's encoding, such as windows-1250 or shift_jis [default: detected]
    #[arg(long, value_name = "NAME", value_parser = encoding)]
    pub encoding: Option<&'static Encoding>,
    /// List every skipped value, not only the first 100
    #[arg(long)]
    pub all_skipped: bool,
}

fn encoding(label: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(label.as_bytes())
        .ok_or("try utf-8, utf-16le, windows-1250 or shift_jis")
}

impl InputArgs {
    /// These flags, with `region` where they name none.
    pub fn or_region(&self, region: Option<Region>) -> Self {
        Self { region: self.region.or(region), ..self.clone() }
    }

    pub fn options(&self, limits: Limits) -> Options {
        let (region, separator, header) = (self.region, self.separator, self.header);
        Options { region, columns: self.columns.clone(), separator, header, limits }
    }

    /// The bytes of a file, or of standard input for `-`, in an encoding that the readers take.
    pub fn open(&self, path: &Path, limits: Limits) -> Result<Source> {
        self.try_open(path, limits).with_context(|| cannot_read(path))
    }

    fn try_open(&self, path: &Path, limits: Limits) -> Result<Source> {
        let mut source: Source = if path == "-" {
            Box::new(io::stdin())
        } else {
            let file = File::open(path)?;
            if file.metadata()?.len() > limits.bytes {
                return Err(Error::TooManyBytes(limits.bytes).into());
            }
            Box::new(file)
        };
        let mut head = Vec::new();
        source.by_ref().take(4096).read_to_end(&mut head)?;
        let encoding = self.encoding.or_else(|| Encoding::for_label(legacy_encoding(&head)?.as_bytes()));
        let whole = Cursor::new(head).chain(source);
        Ok(match encoding {
            Some(_) => Box::new(DecodeReaderBytesBuilder::new().encoding(encoding).build(whole)),
            None => Box::new(whole),
        })
    }

    /// Opens a file of contacts, and prints the reader's notes on it.
    pub fn contacts(&self, path: &Path, limits: Limits) -> Result<Contacts> {
        let reader = Reader::new(self.open(path, limits)?, &self.options(limits))
            .with_context(|| cannot_read(path))?;
        reader.notes().iter().for_each(|note| eprintln!("note: {note}"));
        Ok(Contacts { reader, failure: cannot_read(path), count: 0, skips: self.skip_report() })
    }

    /// The same, for commands to which an empty file is a list of nobody.
    pub fn contacts_if_any(&self, path: &Path, limits: Limits) -> Result<Option<Contacts>> {
        match self.contacts(path, limits) {
            Err(error) if matches!(error.downcast_ref(), Some(Error::Empty)) => Ok(None),
            contacts => contacts.map(Some),
        }
    }

    pub fn skip_report(&self) -> SkipReport {
        SkipReport { listed: if self.all_skipped { u64::MAX } else { LISTED_SKIPS }, counts: BTreeMap::new() }
    }
}

/// The context for an error from reading `path`.
pub fn cannot_read(path: &Path) -> String {
    if path == "-" { "cannot read standard input".into() } else { format!("cannot read {}", path.display()) }
}

/// A file's contacts. What is skipped goes to standard error on the way.
pub struct Contacts {
    pub reader: Reader<Source>,
    failure: String,
    count: u64,
    skips: SkipReport,
}

impl Contacts {
    /// Overwrites `contact` with the next one. Returns `false` at the end.
    pub fn read_into(&mut self, contact: &mut Contact) -> Result<bool> {
        let found = self.reader.read_into(contact).with_context(|| self.failure.clone())?;
        self.count += u64::from(found);
        for skipped in &contact.skipped {
            self.skips.add(skipped.line, &skipped.field, &skipped.value, skipped.reason);
        }
        Ok(found)
    }

    /// Reads to the end, and sorts the identifiers in byte order.
    pub fn distinct_identifiers(&mut self) -> Result<Vec<Identifier>> {
        let (mut identifiers, mut contact) = (Vec::new(), Contact::default());
        while self.read_into(&mut contact)? {
            identifiers.append(&mut contact.identifiers);
        }
        identifiers.sort_unstable();
        identifiers.dedup();
        Ok(identifiers)
    }

    pub fn skipped(&self) -> u64 {
        self.skips.total()
    }

    /// Such as `12 contacts; 2 values skipped (2 too_short)`.
    pub fn summary(&self) -> String {
        format!("{}; {}", counted(self.count, "contact"), self.skips.summary())
    }
}

/// Lists skipped values on standard error, and counts them by reason.
pub struct SkipReport {
    listed: u64,
    counts: BTreeMap<SkipReason, u64>,
}

impl SkipReport {
    pub fn add(&mut self, line: u64, field: &str, value: &str, reason: SkipReason) {
        *self.counts.entry(reason).or_default() += 1;
        if self.total() <= self.listed {
            // Escaped, so that a file cannot drive the terminal.
            let field = if field.is_empty() { String::new() } else { format!(", {}", field.escape_debug()) };
            let value = if value.is_empty() { String::new() } else { format!(" {value:?}") };
            eprintln!("line {line}{field}: skipped{value}: {reason}");
        }
    }

    /// Whether the next value would be listed.
    pub fn lists_more(&self) -> bool {
        self.total() < self.listed
    }

    pub fn total(&self) -> u64 {
        self.counts.values().sum()
    }

    /// The counts by reason, and the flags that would help.
    pub fn summary(&self) -> String {
        if self.counts.is_empty() {
            return "nothing skipped".into();
        }
        let reasons: Vec<_> =
            self.counts.iter().map(|(reason, count)| format!("{count} {}", reason.code())).collect();
        let mut summary = format!("{} skipped ({})", counted(self.total(), "value"), reasons.join(", "));
        if self.counts.contains_key(&SkipReason::NoRegion) {
            summary.push_str("; pass --region CC to read national numbers");
        }
        if self.total() > self.listed {
            summary.push_str("; pass --all-skipped to list them all");
        }
        summary
    }
}

/// `1 contact`, `2 contacts`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
