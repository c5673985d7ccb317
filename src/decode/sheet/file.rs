//! An uploaded file, which is a workbook or text.

use encoding_rs::Encoding;

use super::{Sheet, read_csv, workbook};
use crate::base::{Message, message};

const ZIP_MAGIC: &[u8] = b"PK\x03\x04";
/// The start of an `.xls` file, and of any workbook that has a password.
const COMPOUND_FILE_MAGIC: &[u8] = b"\xd0\xcf\x11\xe0";

/// What the person has said about a file.
#[derive(Clone, Copy, Default)]
pub struct Choices<'a> {
    /// A workbook's sheet. With none, it is the first that has rows.
    pub sheet: Option<&'a str>,
    /// A label such as `GBK`, for text with no byte order mark. With none, it is UTF-8.
    pub encoding: Option<&'a str>,
}

/// What was read from a file.
#[derive(Debug, Default)]
pub struct FileContents {
    pub sheet: Sheet,
    /// A workbook's visible sheets. Text has none.
    pub sheet_names: Vec<String>,
    /// The one of those that was read.
    pub sheet_name: Option<String>,
    /// Why that sheet gave no table. Another may still be chosen.
    pub sheet_fault: Option<Message>,
}

/// Why a file gave no table.
#[derive(Debug)]
pub enum FileFault {
    /// Another choice of encoding may read it.
    Encoding(Message),
    Unreadable(Message),
}

/// Reads up to `most_rows` rows of an XLSX or a CSV file.
pub fn read_file(
    bytes: &[u8],
    choices: Choices,
    most_rows: usize,
) -> Result<FileContents, FileFault> {
    if bytes.starts_with(ZIP_MAGIC) {
        return workbook::read(bytes, choices.sheet, most_rows).map_err(FileFault::Unreadable);
    }
    if bytes.starts_with(COMPOUND_FILE_MAGIC) {
        return Err(FileFault::Unreadable(message!(
            "this is an .xls file, or a workbook with a password: save it as .xlsx with no password, or copy its cells and paste them"
        )));
    }
    let label = choices.encoding.unwrap_or("UTF-8");
    let encoding = Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
        FileFault::Encoding(message!("there is no encoding named {label:?}", label))
    })?;
    let (text, encoding, has_errors) = encoding.decode(bytes);
    // UTF-16 with no byte order mark passes as UTF-8, with a NUL beside each letter.
    if has_errors || text.trim_end_matches('\0').contains('\0') {
        return Err(FileFault::Encoding(message!(
            "the file is not {} text: choose the encoding that it was saved in",
            encoding.name()
        )));
    }
    if is_markup(&text) {
        return Err(FileFault::Unreadable(message!(
            "this file is HTML or XML: open it in Excel and save it as .xlsx, or copy its cells and paste them"
        )));
    }
    let sheet = read_csv(&text, most_rows).map_err(FileFault::Unreadable)?;
    Ok(FileContents { sheet, ..FileContents::default() })
}

/// Many web applications export a page under a name that ends in `.xls`.
fn is_markup(text: &str) -> bool {
    let start: String = text.trim_start().chars().take(10).collect();
    let start = start.to_ascii_lowercase();
    ["<!doctype", "<html", "<?xml", "<table", "<meta"].iter().any(|tag| start.starts_with(tag))
}
