//! One number's digits, read by libphonenumber's rules.

use std::borrow::Cow;

use rlibphonenumber::{
    NumberLengthType, PHONE_NUMBER_UTIL, ParseError, PhoneNumber, PhoneNumberType, ValidationError,
    get_national_significant_number_owned,
};

use super::{Region, renumbering};
use crate::SkipReason;
use crate::characters::is_digits;

/// An exit prefix, a carrier code and the longest number.
const MAX_DIALLED_DIGITS: usize = 24;
/// The shortest digit string that is taken for an international number whose plus was dropped.
const MIN_INTERNATIONAL_DIGITS: usize = 10;

/// The E.164 form of digits with punctuation and perhaps a leading plus.
pub fn canonical(written: &str, region: Option<Region>) -> Result<String, SkipReason> {
    let dialled = without_punctuation(written);
    if dialled.len() > MAX_DIALLED_DIGITS {
        return Err(SkipReason::TooLong);
    }
    if is_canonical(&dialled) {
        return Ok(dialled.into_owned());
    }
    if let Some(number) = region.and_then(|home| plainly_national(&dialled, home)) {
        return Ok(number);
    }
    interpret(&dialled, region).map(|number| e164(&number))
}

/// Whether the metadata lists the number as in use. It is evidence where a reading is in doubt, never a requirement.
pub fn is_assigned(written: &str, region: Option<Region>) -> bool {
    let dialled = without_punctuation(written);
    dialled.len() <= MAX_DIALLED_DIGITS && interpret(&dialled, region).is_ok_and(|number| number.is_valid())
}

/// A free number spelled with letters, such as `1-800-FLOWERS`. Any other letters after digits are a label.
pub fn vanity(digits: &str, letters: &str, region: Option<Region>) -> Option<String> {
    let is_keys = letters.len() <= 16
        && letters.bytes().all(|byte| byte.is_ascii_alphanumeric() || b" -".contains(&byte));
    if letters.is_empty() || !is_keys || canonical(digits, region).is_ok() {
        return None;
    }
    let key = |c: char| match c.to_ascii_uppercase() {
        letter @ 'A'..='Z' => char::from(b"22233344455566677778889999"[letter as usize - 'A' as usize]),
        other => other,
    };
    let keyed: String = digits.chars().chain(letters.chars().map(key)).collect();
    let number = possible(&without_punctuation(&keyed), region).ok()?;
    (number.get_type() == PhoneNumberType::TollFree).then(|| canonical(&keyed, region).ok())?
}

fn without_punctuation(written: &str) -> Cow<'_, str> {
    if is_digits(written.strip_prefix('+').unwrap_or(written)) {
        return written.into();
    }
    written.chars().filter(|&c| c.is_ascii_digit() || c == '+').collect::<String>().into()
}

/// Recognises a number that is already in canonical form without running any of libphonenumber's patterns.
fn is_canonical(dialled: &str) -> bool {
    let Some(digits) = dialled.strip_prefix('+').filter(|digits| !digits.starts_with('0')) else {
        return false;
    };
    // No calling code is the start of another, so at most one split has a possible length.
    (1..=3).filter_map(|length| digits.split_at_checked(length)).any(|(code, national)| {
        let Ok(code) = code.parse() else { return false };
        number(code, national).is_some_and(|number| check_length(&number).is_ok())
            && !may_start_with_a_trunk_prefix(code, national)
            && renumbering::current(code, national).is_none()
    })
}

/// The everyday national form in large plans with simple prefixes, again without running any pattern.
fn plainly_national(dialled: &str, home: Region) -> Option<String> {
    let code = home.calling_code.to_string();
    let national = match (home.calling_code, dialled.as_bytes()) {
        _ if dialled.len() < 9 || dialled.starts_with("011") => return None,
        (
            20 | 27 | 31..=33 | 40 | 41 | 43 | 44 | 46 | 49 | 61..=63 | 66 | 84 | 90..=92 | 234 | 380,
            [b'0', b'1'..=b'9', ..],
        ) => &dialled[1..],
        (1 | 30 | 34 | 39 | 48 | 52 | 91 | 351, [b'2'..=b'9', ..])
            if dialled.len() <= 10 && !dialled.starts_with(&code) =>
        {
            dialled
        }
        _ => return None,
    };
    Some(["+", &code, national].concat()).filter(|number| is_canonical(number))
}

/// Plans in which a number with a trunk or carrier prefix left in can still have a possible length.
fn may_start_with_a_trunk_prefix(calling_code: i32, national: &str) -> bool {
    match calling_code {
        39 | 225 | 229 | 242 | 378 => false,
        55 => national.starts_with('0') || national.starts_with("90"),
        86 => national.starts_with('0') || (national.starts_with('1') && national.len() > 11),
        352 => national.starts_with("15"),
        375 => national.starts_with(['0', '8']),
        _ => national.starts_with('0'),
    }
}

fn interpret(dialled: &str, region: Option<Region>) -> Result<PhoneNumber, SkipReason> {
    if dialled.starts_with('+') {
        return possible(dialled, region);
    }
    let Some(home) = region else {
        return Err(if dialled.len() < 5 { SkipReason::TooShort } else { SkipReason::NoRegion });
    };
    let at_home = possible(dialled, region);
    let exit_prefix = dialled.strip_prefix("00").or_else(|| dialled.strip_prefix("011"));
    let international = exit_prefix.unwrap_or(dialled);
    // China's mobile numbers look like North America's without the plus.
    let stays_home =
        at_home.is_ok() && (international.len() <= 10 || (home.calling_code == 86 && dialled.len() == 11));
    if stays_home
        || international.starts_with('0')
        || international.len() < MIN_INTERNATIONAL_DIGITS
        || (!prefers_abroad(dialled, home) && at_home.as_ref().is_ok_and(PhoneNumber::is_valid))
    {
        return at_home;
    }
    match possible(&["+", international].concat(), None) {
        Ok(abroad) if abroad.is_valid() || (at_home.is_err() && dialled.starts_with("00")) => Ok(abroad),
        _ => at_home,
    }
}

/// Digits that start with the home country's code, or are very many, are valid at home only by accident:
/// Germany and Austria let extensions lengthen a number.
fn prefers_abroad(dialled: &str, home: Region) -> bool {
    dialled.starts_with(&home.calling_code.to_string())
        || (matches!(home.calling_code, 43 | 49) && dialled.len() >= 12 && !dialled.starts_with('0'))
}

fn e164(number: &PhoneNumber) -> String {
    format!("+{}{}", number.country_code, get_national_significant_number_owned(number))
}

fn possible(dialled: &str, region: Option<Region>) -> Result<PhoneNumber, SkipReason> {
    let parsed =
        PHONE_NUMBER_UTIL.parse(dialled, region.map(|region| region.plan)).map_err(|error| match error {
            ParseError::InvalidCountryCode => SkipReason::UnknownCountryCode,
            ParseError::TooLongNsn => SkipReason::TooLong,
            _ => SkipReason::TooShort,
        })?;
    let code = parsed.country_code;
    let national = get_national_significant_number_owned(&parsed);
    let national = renumbering::current(code, &national).unwrap_or(national);
    let current = number(code, &national).ok_or(SkipReason::TooLong)?;
    check_length(&current)?;
    // libphonenumber strips one trunk prefix at a time, and a canonical form must read back as itself.
    if may_start_with_a_trunk_prefix(code, &national) {
        let again = e164(&current);
        if !dialled.starts_with('+') || again.len() < dialled.len() {
            return possible(&again, None);
        }
    }
    Ok(current)
}

fn number(calling_code: i32, national: &str) -> Option<PhoneNumber> {
    let zeros =
        national.bytes().take(national.len().checked_sub(1)?).take_while(|&byte| byte == b'0').count();
    Some(PhoneNumber {
        country_code: calling_code,
        national_number: national.parse().ok()?,
        italian_leading_zero: (zeros > 0).then_some(true),
        number_of_leading_zeros: (zeros > 1).then_some(zeros as i32),
        ..PhoneNumber::default()
    })
}

fn check_length(number: &PhoneNumber) -> Result<(), SkipReason> {
    match number.is_possible_with_reason() {
        Ok(NumberLengthType::IsPossible) => Ok(()),
        Ok(NumberLengthType::IsPossibleLocalOnly) if number.national_number < 1000 => {
            Err(SkipReason::TooShort)
        }
        Ok(NumberLengthType::IsPossibleLocalOnly) => Err(SkipReason::NoAreaCode),
        Err(ValidationError::InvalidCountryCode) => Err(SkipReason::UnknownCountryCode),
        Err(ValidationError::TooShort) => Err(SkipReason::TooShort),
        Err(ValidationError::TooLong) => Err(SkipReason::TooLong),
        Err(ValidationError::InvalidLength) => Err(SkipReason::WrongLength),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shortcuts_agree_with_libphonenumber_in_every_region() {
        let (mut taken, mut wrong) = (0, Vec::new());
        for home in Region::all() {
            for (start, length) in (0..100u64).flat_map(|start| (4..=13).map(move |length| (start, length))) {
                let scrambled = (start * 16 + length as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
                let national = &format!("{start:02}{:012}", scrambled % 10u64.pow(12))[..length];
                let international = format!("+{}{national}", home.calling_code);
                let shortcuts = [
                    (national, plainly_national(national, home)),
                    (&international, is_canonical(&international).then(|| international.clone())),
                ];
                for (dialled, shortcut) in shortcuts.into_iter().filter(|(_, shortcut)| shortcut.is_some()) {
                    let slow = interpret(dialled, Some(home)).ok().as_ref().map(e164);
                    if shortcut != slow {
                        wrong.push(format!("{dialled} in {home} is {slow:?}"));
                    }
                    taken += 1;
                }
            }
        }
        assert!(wrong.is_empty() && taken > 40_000, "{taken}: {wrong:?}");
    }
}
