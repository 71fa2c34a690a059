//! vCard 2.1, 3.0 (RFC 2426) and 4.0 (RFC 6350), as far as names, phones and emails go.
//!
//! A general parser would hold a whole file and its photos in memory; this one keeps one property at a time.

use std::io::Read;

use super::contact::{Contact, Field};
use crate::characters::{strip_prefix, trim};
use crate::decode::{Decoder, decode_bytes};
use crate::{ColumnKind, Error, Options, Region, SkipReason};

/// The rest of a longer property is not kept. It is well above the longest value that is read.
const KEPT_BYTES: usize = 32 << 10;
/// Bounds the memory of a card that never ends. The rest of its values come as another contact.
const CARD_VALUES: usize = 1024;

const MAX_INDENT: usize = 64;

pub fn is_vcard(head: &str) -> bool {
    let lines = head.split(['\n', '\r']).map(trim).filter(|line| !line.is_empty());
    lines.take(5).any(|line| is_marker(line, "BEGIN:"))
}

fn is_marker(line: &str, prefix: &str) -> bool {
    strip_prefix(trim(line), prefix).is_some_and(|rest| trim(rest).eq_ignore_ascii_case("VCARD"))
}

fn indentation(line: &str) -> usize {
    line.bytes().take(MAX_INDENT).take_while(|byte| matches!(byte, b' ' | b'\t')).count()
}

pub struct Cards<R> {
    decoder: Decoder<R>,
    region: Option<Region>,
    /// How far the whole file is indented, as it can be when pasted.
    indent: usize,
    /// One property, unfolded, and the line on which it starts.
    property: String,
    line: u64,
    /// The property belongs to the next contact.
    held_back: bool,
    cards_read: u64,
    card_limit: u64,
}

impl<R: Read> Cards<R> {
    pub fn new(decoder: Decoder<R>, options: &Options) -> Self {
        let first = decoder.window().split(['\n', '\r']).find(|line| is_marker(line, "BEGIN:"));
        let indent = indentation(first.unwrap_or_default());
        let (region, card_limit) = (options.region, options.limits.contacts);
        Self {
            decoder,
            region,
            indent,
            property: String::new(),
            line: 0,
            held_back: false,
            cards_read: 0,
            card_limit,
        }
    }

    pub fn bytes_read(&self) -> u64 {
        self.decoder.bytes_read()
    }

    pub fn read_into(&mut self, contact: &mut Contact) -> Result<bool, Error> {
        let (mut open, mut name_rank, mut after_agent) = (false, 0, false);
        while std::mem::take(&mut self.held_back) || self.next_property()? {
            let begins = is_marker(&self.property, "BEGIN:");
            if open && is_marker(&self.property, "END:") {
                return Ok(true);
            }
            if begins && std::mem::take(&mut after_agent) {
                // Version 2.1 nests an assistant's card, which is not this contact's.
                while self.next_property()? && !is_marker(&self.property, "END:") {}
                continue;
            }
            if begins && open {
                self.held_back = true;
                break;
            }
            let Some(property) = Property::parse(&self.property) else { continue };
            // A number outside any card is still somebody's.
            if !open && (begins || property.kind().is_some()) {
                (open, contact.line) = (true, self.line);
                self.cards_read += 1;
                if self.cards_read > self.card_limit {
                    return Err(Error::TooManyContacts(self.card_limit));
                }
            }
            after_agent = property.is("AGENT") && trim(property.value).is_empty();
            if let Some((name, kind)) = property.kind() {
                contact.add(
                    &Field { line: self.line, name, kind: Some(kind) },
                    &property.parts().join(";"),
                    self.region,
                );
                if contact.identifiers.len() + contact.skipped.len() >= CARD_VALUES {
                    return Ok(true);
                }
            } else if open {
                property.offer_name(contact, &mut name_rank);
            }
        }
        if open {
            contact.skip(&Field { line: contact.line, name: "", kind: None }, "", SkipReason::UnfinishedCard);
        }
        Ok(open)
    }

    /// Joins folded lines, and those that quoted-printable breaks with a final `=`.
    fn next_property(&mut self) -> Result<bool, Error> {
        self.property.clear();
        self.line = self.decoder.line;
        let (mut started, mut soft_break) = (false, false);
        let (mut named, mut quoted_printable, mut is_email) = (false, false, false);
        loop {
            if self.decoder.window().len() < 2 * MAX_INDENT && !self.decoder.ended() {
                self.decoder.extend()?;
            }
            let next = self.decoder.window();
            let indent = indentation(next);
            // Some phones end the last line of a value with `=` as well.
            let continues = soft_break && strip_prefix(&next[indent..], "END:VCARD").is_none();
            let folded = started && !continues && indent > self.indent;
            if started && !continues && !folded {
                return Ok(true);
            }
            let Some(line) = self.decoder.next_line()? else { return Ok(started) };
            let line = &line[indent.min(self.indent) + usize::from(folded)..];
            let before = self.property.len();
            let kept = line.floor_char_boundary(KEPT_BYTES.saturating_sub(before));
            self.property.push_str(&line[..kept]);
            if !named
                && line[..kept].contains(':')
                && let Some(property) = Property::parse(&self.property)
            {
                (named, quoted_printable, is_email) =
                    (true, property.is_quoted_printable(), property.is("EMAIL"));
            }
            soft_break = quoted_printable && line.trim_end().ends_with('=');
            // Editors leave spaces at the ends of lines, which must not land inside an address.
            if (soft_break || is_email) && kept == line.len() {
                self.property.truncate(before + line.trim_end().len() - usize::from(soft_break));
            }
            started = true;
        }
    }
}

/// `group.NAME;parameters:value`
struct Property<'a> {
    name: &'a str,
    parameters: &'a str,
    value: &'a str,
}

impl<'a> Property<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let mut quoted = false;
        let outside_quotes = line.bytes().position(|byte| {
            quoted ^= byte == b'"';
            byte == b':' && !quoted
        });
        let colon = outside_quotes.or_else(|| line.find(':'))?;
        let (name, parameters) = line[..colon].split_once(';').unwrap_or((&line[..colon], ""));
        Some(Self { name: trim(name.rsplit('.').next()?), parameters, value: &line[colon + 1..] })
    }

    fn is(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name)
    }

    fn kind(&self) -> Option<(&'static str, ColumnKind)> {
        [("TEL", ColumnKind::Phone), ("EMAIL", ColumnKind::Email)].into_iter().find(|(name, _)| self.is(name))
    }

    /// Whole parameters only: Android names the encoding of a custom label inside that label's parameter.
    fn is_quoted_printable(&self) -> bool {
        self.parameters.split(';').map(trim).any(|parameter| {
            let encoding = strip_prefix(parameter, "ENCODING=").unwrap_or(parameter);
            encoding.trim_matches('"').eq_ignore_ascii_case("QUOTED-PRINTABLE")
        })
    }

    /// The value's parts between semicolons, decoded and unescaped.
    fn parts(&self) -> Vec<String> {
        let mut decoded = String::new();
        if self.is_quoted_printable() {
            // Quoted-printable is percent-encoding with another escape character.
            let escaped = self.value.replace('%', "%25").replace('=', "%");
            decode_bytes(
                &percent_encoding::percent_decode_str(&escaped).collect::<Vec<u8>>(),
                true,
                &mut decoded,
            );
        } else {
            decoded.push_str(self.value);
        }
        let (mut parts, mut part) = (Vec::new(), String::new());
        let mut chars = decoded.chars();
        while let Some(c) = chars.next() {
            match c {
                ';' => parts.push(std::mem::take(&mut part)),
                '\\' => part.extend(chars.next().map(|c| if matches!(c, 'n' | 'N') { '\n' } else { c })),
                _ => part.push(c),
            }
        }
        parts.push(part);
        parts
    }

    /// Names the contact, unless a better property already has.
    fn offer_name(&self, contact: &mut Contact, best_rank: &mut usize) {
        let Some(index) = ["ORG", "NICKNAME", "N", "FN"].iter().position(|name| self.is(name)) else {
            return;
        };
        let mut parts = self.parts();
        if index < *best_rank || parts.iter().all(|part| trim(part).is_empty()) {
            return;
        }
        if self.is("FN") {
            parts = vec![parts.join(";")];
        } else if self.is("N") {
            // Family, given, additional; then titles.
            parts.truncate(3);
            parts.rotate_left(1);
        }
        contact.name.clear();
        parts.iter().for_each(|part| contact.add_to_name(part));
        *best_rank = index + 1;
    }
}
