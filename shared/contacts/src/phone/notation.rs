//! The wrappings around a number: URIs, diallers' prefixes and what spreadsheets make of it.

use std::borrow::Cow;

use crate::SkipReason;
use crate::characters::{is_digits, percent_decoded, strip_prefix};

/// Dialled before a number to hide or show the caller's own.
const CALLER_ID_PREFIXES: [&str; 4] = ["*67", "*82", "#31#", "*31#"];

pub fn unwrapped(text: &str) -> Result<Cow<'_, str>, SkipReason> {
    let text = text.trim_start_matches(['\'', '=', ' ']);
    if text.contains('@') || is_date(text) || is_ip_address(text) {
        return Err(SkipReason::NotAPhone);
    }
    if let Some(digits) = spreadsheet_number(text) {
        return digits.map(Cow::Owned);
    }
    if let Some(uri) = ["tel:", "sms:", "callto:"].iter().find_map(|scheme| strip_prefix(text, scheme)) {
        return Ok(from_uri(&percent_decoded(uri)).into());
    }
    if text.contains("://") {
        return Err(SkipReason::NotAPhone);
    }
    let text = CALLER_ID_PREFIXES.iter().find_map(|prefix| text.strip_prefix(prefix)).unwrap_or(text);
    if text.is_empty() || text.starts_with(['*', '#']) {
        return Err(if text.contains(char::is_alphabetic) {
            SkipReason::NotAPhone
        } else {
            SkipReason::ServiceCode
        });
    }
    Ok(text.into())
}

/// RFC 3966: a local number's prefix is its `phone-context`, and other parameters do not name the subscriber.
fn from_uri(uri: &str) -> String {
    let Some((number, parameters)) = uri.split_once(';').filter(|(_, rest)| rest.contains('=')) else {
        return uri.split('?').next().unwrap_or_default().into();
    };
    let context = parameters.split(';').find_map(|parameter| strip_prefix(parameter, "phone-context="));
    let prefix = context.filter(|context| context.starts_with('+') && !number.contains('+'));
    [prefix.unwrap_or_default(), number].concat()
}

/// The digits of a number saved as a float, with an exponent or with commas between thousands.
pub fn spreadsheet_number(text: &str) -> Option<Result<String, SkipReason>> {
    let (sign, text) = text.split_at(usize::from(text.starts_with('+')));
    if !text.starts_with(|c| matches!(c, '1'..='9')) {
        return None;
    }
    if let Some((mantissa, exponent)) = text.split_once(['E', 'e']) {
        let exponent: u8 = exponent.parse().ok()?;
        let (whole, fraction) = mantissa.split_once(['.', ',']).unwrap_or((mantissa, ""));
        let digits = [whole, fraction].concat();
        if whole.len() != 1 || !is_digits(&digits) {
            return None;
        }
        return Some(match digits.split_at_checked(1 + usize::from(exponent)) {
            None => Err(SkipReason::DigitsLost),
            Some((digits, zeros)) if zeros.bytes().all(|byte| byte == b'0') => Ok([sign, digits].concat()),
            Some(_) => Err(SkipReason::NotAPhone),
        });
    }
    let without_zeros = [".0", ",0", ".00", ",00"].iter().find_map(|zeros| text.strip_suffix(zeros));
    let whole = without_zeros.unwrap_or(text);
    let in_thousands = |mark: char| {
        whole.split_once(mark).is_some_and(|(first, rest)| {
            first.len() <= 3
                && is_digits(first)
                && rest.split(mark).all(|group| group.len() == 3 && is_digits(group))
        })
    };
    let is_number = in_thousands(',') || (without_zeros.is_some() && (is_digits(whole) || in_thousands('.')));
    is_number.then(|| Ok([sign, &whole.replace([',', '.'], "")].concat()))
}

/// Danish and Norwegian numbers can be four dotted pairs, so only an address that starts with three digits counts.
fn is_ip_address(text: &str) -> bool {
    text.find('.') == Some(3) && text.parse::<std::net::Ipv4Addr>().is_ok()
}

/// Dates have a possible number's length in many countries.
pub fn is_date(text: &str) -> bool {
    let (date, time) = text.split_once([' ', 'T']).unwrap_or((text, ""));
    let within =
        |part: &str, most: u8| part.len() <= 2 && part.parse().is_ok_and(|n| (1..=most).contains(&n));
    let is_year = |part: &str| part.len() == 4 && is_digits(part) && matches!(&part[..2], "19" | "20");
    let mut parts = date.split(['-', '/', '.']);
    let (Some(a), Some(b), Some(c), None) = (parts.next(), parts.next(), parts.next(), parts.next()) else {
        return false;
    };
    let is_day = |x, y| (within(x, 12) && within(y, 31)) || (within(x, 31) && within(y, 12));
    (time.is_empty() || time.contains(':')) && ((is_year(a) && is_day(b, c)) || (is_year(c) && is_day(a, b)))
}
