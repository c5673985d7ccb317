//! Reads what spreadsheets save into named columns and rows of text.
//!
//! A file's format gives `Line`s of cells, and `header` makes a `Sheet` of them.
//!
//! Invariant: a cell stays the text that its writer saw, so `007` and `19.90` keep their digits.

mod cell_format;
mod csv;
mod file;
mod header;
mod merges;
mod workbook;

#[cfg(test)]
mod tests;

pub use self::csv::read_csv;
pub use file::{Choices, FileContents, FileFault, read_file};
pub use workbook::MAX_WORKBOOK_MIB;

use crate::base::{Message, message};

const MAX_COLUMNS: usize = 1000;
/// Empty ones count too, since short rows are filled up.
const MAX_CELLS: usize = 4_000_000;
/// For cells that a file may repeat at no cost, as shared strings or merged cells.
const MAX_TEXT_BYTES: usize = 32 << 20;

/// A table of text. Rows and columns that hold nothing are left out.
#[derive(Debug, Default, PartialEq)]
pub struct Sheet {
    /// None is empty, and no two are the same.
    pub columns: Vec<String>,
    /// Each is as long as `columns`.
    pub rows: Vec<Vec<String>>,
    /// Whether there were more rows than were asked for.
    pub is_cut: bool,
    /// The lines above the header, which are not among the rows.
    pub titles: Vec<String>,
    /// Whether semicolons separated the cells, as they do where numbers have decimal commas.
    pub has_semicolons: bool,
}

/// A row of a file that holds something.
struct Line {
    /// Counted from 1, as an editor or a spreadsheet does.
    number: u64,
    /// Up to the last one that is not empty.
    cells: Vec<String>,
    /// How many cells the file gave it, with the empty ones at its end.
    width: usize,
}

impl Line {
    /// `None` if every cell is empty.
    fn new(number: u64, mut cells: Vec<String>) -> Option<Self> {
        let width = cells.len();
        cells.truncate(cells.iter().rposition(|cell| !cell.is_empty())? + 1);
        cells.shrink_to_fit();
        Some(Self { number, cells, width })
    }

    fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }

    fn filled(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(String::as_str).filter(|cell| !cell.is_empty())
    }
}

fn too_much_text() -> Message {
    message!("the sheet holds more than {} MiB of cells", MAX_TEXT_BYTES >> 20)
}

/// Without the spaces around it, and the invisible marks that come with copied text.
fn trimmed(cell: &str) -> &str {
    cell.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}'))
}
