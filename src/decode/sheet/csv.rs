//! CSV, with commas, semicolons or tabs.

use std::io::Read;

use super::{Line, MAX_CELLS, Sheet, header, merges, trimmed};
use crate::base::{Message, message};

/// The later one wins a tie, since cells hold commas more often than semicolons or tabs.
const SEPARATORS: [u8; 3] = [b',', b';', b'\t'];
/// How much of the text's start decides the separator.
const SAMPLE_BYTES: u64 = 256 << 10;
const SAMPLE_LINES: usize = 50;
/// The parser ends an open quote at the end of the text with no error. This line is put after the
/// text, and comes back as a record of its own only if every quote was closed.
const END_MARK: &str = "\u{4}";

/// Reads up to `most_rows` rows under the header. Empty text is a sheet with no columns.
pub fn read_csv(text: &str, most_rows: usize) -> Result<Sheet, Message> {
    let text = text.trim_start_matches('\u{feff}').trim_end_matches(['\0', '\u{1a}']);
    let stated = stated_separator(text);
    // The rest starts with that line's end, so the lines keep their numbers.
    let text = if stated.is_some() { &text["sep=,".len()..] } else { text };
    let separator = stated.unwrap_or_else(|| likeliest_separator(text));
    let mut lines = read_lines(text, separator, most_rows)?;
    merges::join_header_of_text(&mut lines)?;
    let sheet = header::sheet_of(lines, most_rows)?;
    Ok(Sheet { has_semicolons: separator == b';', ..sheet })
}

/// Excel obeys a first line such as `sep=;`.
fn stated_separator(text: &str) -> Option<u8> {
    let (word, rest) = text.as_bytes().split_at_checked("sep=".len())?;
    match rest {
        [separator, b'\r' | b'\n', ..] if word.eq_ignore_ascii_case(b"sep=") => Some(*separator),
        _ => None,
    }
}

fn parser<R: Read>(text: R, separator: u8) -> csv::Reader<R> {
    csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(text)
}

/// The one that cuts the most lines into the same number of cells.
fn likeliest_separator(text: &str) -> u8 {
    let lines_alike = |separator: u8| {
        let records = parser(text.as_bytes().take(SAMPLE_BYTES), separator).into_byte_records();
        let widths: Vec<_> = records.flatten().take(SAMPLE_LINES).map(|line| line.len()).collect();
        let count = |width: usize| widths.iter().filter(|other| **other == width).count();
        // In a file of one column, a semicolon in a few cells separates nothing.
        if widths.first() == Some(&1) && count(1) * 2 > widths.len() + 2 {
            return 0;
        }
        widths.iter().filter(|width| **width > 1).map(|width| count(*width)).max().unwrap_or(0)
    };
    let best = SEPARATORS.into_iter().max_by_key(|separator| lines_alike(*separator));
    best.filter(|separator| lines_alike(*separator) > 0).unwrap_or(b',')
}

fn read_lines(text: &str, separator: u8, most_rows: usize) -> Result<Vec<Line>, Message> {
    let mut parser =
        parser(text.as_bytes().chain(&b"\n"[..]).chain(END_MARK.as_bytes()), separator);
    let mut record = csv::StringRecord::new();
    let mut lines = Vec::new();
    let mut cell_count = 0;
    while lines.len() < header::lines_needed(most_rows) {
        // Text that is cut at ASCII signs stays UTF-8, and reading memory cannot fail.
        if !parser.read_record(&mut record).unwrap_or(false) || record.as_slice() == END_MARK {
            break;
        }
        let number = line_number(text, &record);
        if record.as_slice().ends_with(END_MARK) {
            return Err(message!("a quote that opens on line {number} is never closed", number));
        }
        if record.len() > MAX_CELLS {
            return Err(header::too_many_cells());
        }
        let Some(line) = Line::new(number, record.iter().map(cell_text).collect()) else {
            continue;
        };
        cell_count += line.cells.len();
        if cell_count > MAX_CELLS {
            return Err(header::too_many_cells());
        }
        lines.push(line);
    }
    Ok(lines)
}

/// The parser's own position lies before the line ends that it passed over to reach the record.
fn line_number(text: &str, record: &csv::StringRecord) -> u64 {
    let Some(position) = record.position() else { return 1 };
    let rest = text.as_bytes().get(position.byte() as usize..).unwrap_or_default();
    let line_ends = rest.iter().take_while(|byte| matches!(byte, b'\r' | b'\n'));
    position.line() + line_ends.filter(|byte| **byte == b'\n').count() as u64
}

/// Programs write `="007"` or `'007` so that Excel keeps the digits.
fn cell_text(cell: &str) -> String {
    let cell = trimmed(cell);
    let in_formula = cell.strip_prefix("=\"").and_then(|rest| rest.strip_suffix('"'));
    let is_digits =
        |rest: &&str| !rest.is_empty() && rest.bytes().all(|byte| byte.is_ascii_digit());
    let text = in_formula.filter(|text| !text.contains('"'));
    let text = text.or_else(|| cell.strip_prefix('\'').filter(is_digits)).unwrap_or(cell);
    if text.contains('\r') { text.replace("\r\n", "\n") } else { text.to_owned() }
}
