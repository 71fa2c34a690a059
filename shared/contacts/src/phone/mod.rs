//! Phone numbers: a clean-up step, then libphonenumber's rules, then retired national forms.

mod notation;
mod number;
mod region;
mod renumbering;

use crate::characters::{count_digits, dialled};
use crate::labels::Label;
use crate::{Kind, Parsed, SkipReason};
pub(crate) use notation::{is_date, spreadsheet_number};
pub(crate) use number::is_assigned;
pub use region::Region;

/// Fewer digits than this beside a number are part of its label, as in `Phone 2:` or `room 114`.
const LABEL_DIGITS: usize = 5;
/// Fewer digits than this after a comma are keys to press, not a second number.
const SUBSCRIBER_DIGITS: usize = 7;
/// Two numbers with their international prefixes.
const PAIR_DIGITS: usize = 34;

const EXTENSION_WORDS: [&str; 20] = [
    "x",
    "p",
    "w",
    "ext",
    "extn",
    "extension",
    "int",
    "interno",
    "anexo",
    "ramal",
    "poste",
    "dw",
    "durchwahl",
    "toestel",
    "wew",
    "доб",
    "内線",
    "pin",
    "code",
    "id",
];

pub(crate) fn read(value: &str, region: Option<Region>, parsed: &mut Parsed) {
    if value.strip_prefix('+').is_some_and(crate::characters::is_digits) {
        return parsed.add(Kind::Phone, number::canonical(value, region));
    }
    match notation::unwrapped(&dialled(value)) {
        Ok(text) => read_runs(&text, region, parsed),
        Err(reason) => parsed.skip(reason),
    }
}

/// A stretch of digits and the punctuation of a number, with the text on either side.
struct Run<'a> {
    before: &'a str,
    text: &'a str,
    after: &'a str,
}

fn next_run(text: &str) -> Option<Run<'_>> {
    let first_digit = text.find(|c: char| c.is_ascii_digit())?;
    let lead = text[..first_digit].trim_end_matches([' ', '(', '[', '-', '.']);
    let start = lead.strip_suffix('+').map_or(first_digit, str::len);
    let body =
        text[first_digit..].split(|c: char| !c.is_ascii_digit() && !" -./()[]'_".contains(c)).next()?;
    let end = first_digit + body.trim_end_matches(|c: char| !c.is_ascii_digit()).len();
    Some(Run { before: &text[..start], text: &text[start..end], after: &text[end..] })
}

fn read_runs(text: &str, region: Option<Region>, parsed: &mut Parsed) {
    let runs: Vec<Run> = std::iter::successors(next_run(text), |run| next_run(run.after)).collect();
    let Some(longest) = runs.iter().map(|run| count_digits(run.text)).max() else {
        return parsed.skip(SkipReason::NotAPhone);
    };
    if let Some(number) = number::vanity(runs[0].text, runs[0].after, region) {
        return parsed.add(Kind::Phone, Ok(number));
    }
    let mut previous_digits = None;
    for run in &runs {
        let digits = count_digits(run.text);
        if digits < LABEL_DIGITS.min(longest) {
            continue;
        }
        if previous_digits.is_some_and(|count| is_extension(run, count)) {
            if let Some((_, next)) =
                run.text.split_once('/').filter(|(_, next)| count_digits(next) >= LABEL_DIGITS)
            {
                read_numbers(next, region, parsed);
            }
            continue;
        }
        previous_digits = Some(digits);
        if is_part_of_a_word(run) || (digits < LABEL_DIGITS && text.contains(char::is_alphabetic)) {
            parsed.skip(SkipReason::NotAPhone);
        } else {
            read_numbers(run.text, region, parsed);
        }
    }
}

/// Digits within a hex string, a UUID or a user name, which can have a number's length by chance.
fn is_part_of_a_word(run: &Run) -> bool {
    let letter = |c: char| c.is_ascii_alphabetic();
    let label = run.before.rsplit(|c| !letter(c)).next().unwrap_or_default().to_ascii_lowercase();
    let joined_before = !run.text.starts_with('+')
        && !matches!(label.as_str(), "" | "t" | "m" | "ph")
        && Label::of(&label) != Label::Phone;
    let is_hex_letter = |c: char| letter(c) && c.is_ascii_hexdigit();
    let word = run.after.split(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or_default();
    joined_before || (word.starts_with(is_hex_letter) && word.chars().all(|c| c.is_ascii_hexdigit()))
}

/// Whether a run that follows a number is dialled after connecting.
fn is_extension(run: &Run, previous_digits: usize) -> bool {
    if run.text.starts_with('+') {
        return false;
    }
    let marker = run.before.trim_matches([' ', '.', ':', '=', '(', '-']);
    if run.after.starts_with('#') || marker.ends_with(['#', '*', '~']) || marker.ends_with(",,") {
        return true;
    }
    if matches!(marker, "," | ";") {
        let digits = count_digits(run.text);
        let written_as_a_number =
            run.before.len() > 1 || digits < run.text.len() || run.text.starts_with('0');
        return digits < SUBSCRIBER_DIGITS || !(written_as_a_number || digits == previous_digits);
    }
    let word = crate::characters::lower(marker.rsplit([' ', ',', ';', '(']).next().unwrap_or_default());
    let is_pauses = !word.is_empty() && word.bytes().all(|byte| matches!(byte, b'p' | b'w'));
    // Before a whole number and a colon, `W` is the label for work.
    let is_label = word.len() == 1
        && count_digits(run.text) >= SUBSCRIBER_DIGITS
        && run.before.ends_with([' ', ':', '(']);
    (is_pauses || EXTENSION_WORDS.contains(&word.as_str())) && !is_label
}

/// Slashes and spaces stand both within numbers and between them, so a run is split only if it is not one number.
fn read_numbers(mut run: &str, region: Option<Region>, parsed: &mut Parsed) {
    loop {
        let whole = number::canonical(run, region);
        let split = if whole.is_ok() { None } else { split(run, region) };
        let Some((first, rest)) = split else { return parsed.add(Kind::Phone, whole) };
        parsed.add(Kind::Phone, Ok(first));
        run = rest;
    }
}

fn split(run: &str, region: Option<Region>) -> Option<(String, &str)> {
    let cuts = |mark| run.match_indices(mark).take(8).map(|(at, _)| (&run[..at], &run[at + 1..]));
    let first = |left: &str| {
        (count_digits(left) >= SUBSCRIBER_DIGITS).then(|| number::canonical(left, region).ok())?
    };
    let is_pair = |&(left, right): &(&str, &str)| {
        count_digits(run) <= PAIR_DIGITS
            && [left, right]
                .iter()
                .all(|half| count_digits(half) >= SUBSCRIBER_DIGITS && is_assigned(half, region))
    };
    cuts('/').chain(cuts(' ').filter(is_pair)).find_map(|(left, right)| Some((first(left)?, right)))
}
