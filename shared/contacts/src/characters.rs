//! The characters that keyboards, phones and word processors put in place of plain ones.

use std::borrow::Cow;

use icu_normalizer::ComposingNormalizerBorrowed;

/// The zero of each decimal script in everyday use. Each is followed by its other nine digits.
const ZEROS: [u32; 22] = [
    0x660, 0x6F0, 0x7C0, 0x966, 0x9E6, 0xA66, 0xAE6, 0xB66, 0xBE6, 0xC66, 0xCE6, 0xD66, 0xDE6, 0xE50, 0xED0,
    0xF20, 0x1040, 0x1090, 0x17E0, 0x1810, 0x1C50, 0xABF0,
];

/// Soft hyphens, zero-width and direction marks, variation selectors and the keycap frame.
pub fn is_invisible(c: char) -> bool {
    matches!(c, '\u{AD}' | '\u{34F}' | '\u{61C}' | '\u{180E}' | '\u{200B}'..='\u{200F}'
        | '\u{202A}'..='\u{202E}' | '\u{2060}'..='\u{206F}' | '\u{20E3}' | '\u{FE00}'..='\u{FE0F}' | '\u{FEFF}')
}

pub fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || (!c.is_ascii() && is_invisible(c)))
}

/// Drops invisible characters, and turns full-width forms and unusual spaces into ASCII.
pub fn plain(text: &str) -> impl Iterator<Item = char> {
    text.chars().filter(|&c| !is_invisible(c)).map(|c| match c {
        '\u{FF01}'..='\u{FF5E}' => char::from((c as u32 - 0xFEE0) as u8),
        '\n' | '\r' => '\n',
        _ if c.is_whitespace() => ' ',
        _ => c,
    })
}

/// As [`plain`], with every script's digits and every dash in ASCII too.
pub fn dialled(text: &str) -> Cow<'_, str> {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return text.into();
    }
    let ascii = |c: char| match c {
        '\u{2010}'..='\u{2015}'
        | '\u{2043}'
        | '\u{2212}'
        | '\u{30FC}'
        | '\u{FE58}'
        | '\u{FE63}'
        | '\u{FF70}' => '-',
        '\u{B7}' | '\u{2022}' | '\u{2027}' | '\u{30FB}' => '.',
        '\u{2018}' | '\u{2019}' => '\'',
        '\u{207A}' | '\u{2795}' | '\u{FE62}' => '+',
        '\u{60C}' | '\u{3001}' => ',',
        '\u{1D7CE}'..='\u{1D7FF}' => char::from(b'0' + ((c as u32 - 0x1D7CE) % 10) as u8),
        _ => match ZEROS.iter().map(|&zero| (c as u32).wrapping_sub(zero)).find(|&value| value < 10) {
            Some(value) => char::from(b'0' + value as u8),
            None => c,
        },
    };
    plain(text).map(ascii).collect::<String>().into()
}

pub fn nfc(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return text.into();
    }
    ComposingNormalizerBorrowed::new_nfc().normalize_iter(text.chars()).collect::<String>().into()
}

/// Lower-cases each character alone, so that the result does not depend on its neighbours.
pub fn lower(text: &str) -> String {
    text.chars().flat_map(char::to_lowercase).collect()
}

/// `prefix` is ASCII, and case is ignored.
pub fn strip_prefix<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}

pub fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

pub fn count_digits(text: &str) -> usize {
    text.bytes().filter(u8::is_ascii_digit).count()
}

pub fn percent_decoded(text: &str) -> Cow<'_, str> {
    percent_encoding::percent_decode_str(text).decode_utf8_lossy()
}
