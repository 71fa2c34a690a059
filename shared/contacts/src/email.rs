//! Email addresses: found among display names and links, then given one spelling.

use crate::characters::{lower, nfc, percent_decoded, plain, strip_prefix};
use crate::{Kind, Parsed, SkipReason};

/// RFC 5321, section 4.5.3.1.
const MAX_ADDRESS_BYTES: usize = 254;
const MAX_LABEL_BYTES: usize = 63;

pub fn read(value: &str, parsed: &mut Parsed) {
    if !value.starts_with('\'') && is_ascii_address(value) {
        return parsed.add(Kind::Email, Ok(value.to_ascii_lowercase()));
    }
    let value = plain(value).collect::<String>().replace(":::", ";").replace(" / ", ";");
    let mut rest = value.as_str();
    loop {
        let (mailbox, after) = rest.split_at(mailbox_end(rest));
        read_mailbox(mailbox.trim(), parsed);
        rest = after.trim_start_matches(|c| is_divider(c) || c == ' ');
        if rest.is_empty() {
            return;
        }
    }
}

fn is_divider(c: char) -> bool {
    matches!(c, ',' | ';' | '|' | '\n')
}

/// A divider counts only after an address, since display names hold commas: `Lovelace, Ada <ada@example.org>`.
fn mailbox_end(text: &str) -> usize {
    let (mut quoted, mut addressed) = (false, false);
    for (index, c) in text.char_indices() {
        match c {
            '"' => quoted = !quoted,
            _ if quoted => {}
            '@' => addressed = true,
            '>' if addressed => return index + 1,
            _ if addressed && is_divider(c) => return index,
            _ => {}
        }
    }
    text.len()
}

fn read_mailbox(mailbox: &str, parsed: &mut Parsed) {
    let mut addresses = mailbox;
    for (open, close) in [('<', '>'), ('[', ']'), ('(', ')')] {
        if let Some((before, inside)) = addresses.strip_suffix(close).and_then(|text| text.rsplit_once(open))
        {
            addresses = if inside.contains('@') { inside } else { before }.trim();
        }
    }
    let words = || addresses.split_whitespace().filter(|word| !word.ends_with(':'));
    // Taking `doe@example.org` from `john doe@example.org` would look up somebody else.
    if words().next().is_none() || (words().count() > 1 && words().any(|word| !word.contains('@'))) {
        return parsed.skip(SkipReason::NotAnEmail);
    }
    for word in words() {
        parsed.add(Kind::Email, canonical(word).ok_or(SkipReason::NotAnEmail));
    }
}

fn canonical(word: &str) -> Option<String> {
    let word = word.trim_matches(['\'', '"', '‘', '’', '“', '”']);
    let address = match strip_prefix(word, "mailto:") {
        Some(link) => percent_decoded(link.split('?').next()?),
        None => strip_prefix(word, "smtp:").unwrap_or(word).into(),
    };
    let address = lower(&nfc(&plain(&address).collect::<String>()));
    let address = nfc(&address);
    let (local, domain) = address.trim_start_matches('\'').split_once('@')?;
    let domain = domain.replace(['。', '｡'], ".");
    let labels: Vec<String> =
        domain.strip_suffix('.').unwrap_or(&domain).split('.').map(ascii_label).collect::<Option<_>>()?;
    let domain = labels.join(".");
    let is_local_char = |c: char| if c.is_ascii() { is_local_byte(c as u8) } else { is_printable(c) };
    let address = [local, "@", &domain].concat();
    let is_address = !local.is_empty() && local.chars().all(is_local_char) && is_domain(&domain);
    (is_address && address.len() <= MAX_ADDRESS_BYTES).then_some(address)
}

fn is_printable(c: char) -> bool {
    !c.is_control() && c != char::REPLACEMENT_CHARACTER
}

fn ascii_label(label: &str) -> Option<String> {
    if label.is_ascii() {
        return Some(label.into());
    }
    if label.chars().count() > MAX_LABEL_BYTES || !label.chars().all(is_printable) {
        return None;
    }
    Some(["xn--", &idna::punycode::encode_str(label)?].concat())
}

fn is_ascii_address(text: &str) -> bool {
    let local = text.bytes().take_while(|&byte| is_local_byte(byte)).count();
    local > 0 && text.len() <= MAX_ADDRESS_BYTES && text[local..].strip_prefix('@').is_some_and(is_domain)
}

/// RFC 5322's `atext` and the dot. Dots may stand anywhere, since Japanese carriers issued such addresses.
fn is_local_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b".+-_'!#$%&*/=?^`{|}~".contains(&byte)
}

fn is_domain(domain: &str) -> bool {
    let is_label = |label: &[u8]| {
        (1..=MAX_LABEL_BYTES).contains(&label.len())
            && label.iter().all(|&byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'))
    };
    domain.as_bytes().contains(&b'.') && domain.as_bytes().split(|&byte| byte == b'.').all(is_label)
}
