//! Writing rows that are safe to open in a spreadsheet.

use kith_contacts::Row;

pub fn write_row(line: &mut Vec<u8>, row: &Row, separator: u8) {
    line.clear();
    for (index, cell) in row.cells().enumerate() {
        if index > 0 {
            line.push(separator);
        }
        // A spreadsheet may split on another separator than the file's.
        let is_special =
            |byte: u8| byte == separator || matches!(byte, b'"' | b',' | b';' | b'\t' | b'\n' | b'\r');
        let guard: &[u8] = if is_formula(cell) { b"'" } else { b"" };
        if cell.bytes().any(is_special) {
            line.extend([b"\"", guard, cell.replace('"', "\"\"").as_bytes(), b"\""].concat());
        } else {
            line.extend_from_slice(guard);
            line.extend_from_slice(cell.as_bytes());
        }
    }
    line.push(b'\n');
}

fn is_formula(cell: &str) -> bool {
    let text = cell.trim();
    match text.chars().next() {
        Some('=' | '@' | '＝' | '＠') => true,
        Some('+' | '-' | '＋' | '－') => {
            text != "-"
                && !text.parse().is_ok_and(f64::is_finite)
                && !text.split([',', ';', '/']).all(is_number)
        }
        _ => false,
    }
}

/// A sign, then digits as phone numbers and amounts are written, and perhaps an extension.
fn is_number(text: &str) -> bool {
    let text = text.trim();
    let text = text.strip_prefix(['+', '-', '＋', '－']).unwrap_or(text).to_ascii_lowercase();
    let (number, extension) =
        ["extension", "ext", "x", "#"].iter().find_map(|word| text.split_once(word)).unwrap_or((&text, ""));
    let is_mark =
        |c: char| matches!(c, '(' | ')' | '.' | '-' | '\u{200e}'..='\u{2015}' | '\u{202a}'..='\u{202e}');
    let is_plain = |part: &str| part.chars().all(|c| c.is_numeric() || c.is_whitespace() || is_mark(c));
    number.contains(char::is_numeric) && is_plain(number) && is_plain(extension)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_are_told_from_numbers() {
        for cell in [
            "=1+1",
            " =A1",
            "\t@SUM(A1)",
            "+1+1",
            "-2+3",
            "+cmd|' /C calc'!A0",
            "-1;=A1",
            "+x1",
            "＝1",
            "-inf",
        ] {
            assert!(is_formula(cell), "{cell}");
        }
        for cell in [
            "+493012345678",
            "+1 (415) 555-0100 ext. 12",
            "+49 30/1234\u{2011}5",
            "+1 415 555 0100; +1 415 555 0101",
            "-12,50",
            "-1e5",
            "-",
            "a=b",
            "",
        ] {
            assert!(!is_formula(cell), "{cell}");
        }
    }
}
