//! XLSX workbooks, read cell by cell so that a sheet's size in memory follows from what it holds.

use std::collections::BTreeMap;
use std::io::{self, Cursor, Read};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxError};

use super::cell_format::shown;
use super::{
    FileContents, Line, MAX_COLUMNS, MAX_TEXT_BYTES, Sheet, header, merges, too_much_text,
};
use crate::base::{Message, bail, ensure, message};

/// For all the parts of a workbook together.
pub const MAX_WORKBOOK_MIB: u64 = 64;
/// A style takes some fifty times more memory once it is parsed.
const MAX_STYLES_MIB: u64 = 2;
/// What a cell takes in memory, beside its text.
const CELL_BYTES: usize = 32;

/// An open workbook.
type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

/// The cells of a sheet that have a value, by row and then by column, both from 0.
#[derive(Default)]
struct Cells {
    rows: BTreeMap<u32, BTreeMap<u32, String>>,
    bytes: usize,
    filled_rows: usize,
}

impl Cells {
    fn has(&self, row: u32, column: u32) -> bool {
        self.rows.get(&row).is_some_and(|cells| cells.contains_key(&column))
    }

    fn add(&mut self, row: u32, column: u32, text: String) -> Result<(), Message> {
        ensure!(
            (column as usize) < MAX_COLUMNS || text.is_empty(),
            "the cell {} lies beyond the first {MAX_COLUMNS} columns",
            format!("{}{}", header::column_letters(column as usize), u64::from(row) + 1),
            MAX_COLUMNS
        );
        let cells = self.rows.entry(row).or_default();
        self.filled_rows += usize::from(!text.is_empty() && cells.values().all(String::is_empty));
        self.bytes += text.len() + CELL_BYTES;
        cells.insert(column, text);
        if self.bytes > MAX_TEXT_BYTES { Err(too_much_text()) } else { Ok(()) }
    }

    fn into_lines(self) -> Vec<Line> {
        let line = |(row, filled): (u32, BTreeMap<u32, String>)| {
            let mut cells = Vec::new();
            for (column, text) in filled.into_iter().filter(|(_, text)| !text.is_empty()) {
                cells.resize(column as usize, String::new());
                cells.push(text);
            }
            // A cell keeps its column here, so no row can be too long for the header.
            Some(Line { width: MAX_COLUMNS, ..Line::new(u64::from(row) + 1, cells)? })
        };
        self.rows.into_iter().filter_map(line).collect()
    }
}

pub(super) fn read(
    bytes: &[u8],
    wanted: Option<&str>,
    most_rows: usize,
) -> Result<FileContents, Message> {
    check_unpacked_size(bytes)?;
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(|_| not_a_workbook())?;
    let sheets = workbook.sheets_metadata().iter();
    let sheet_names: Vec<String> = sheets
        .filter(|sheet| sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible)
        .map(|sheet| sheet.name.clone())
        .collect();
    if let Some(name) = wanted.filter(|name| !sheet_names.iter().any(|known| known == name)) {
        bail!("the workbook has no sheet named {name:?}", name);
    }
    ensure!(!sheet_names.is_empty(), "the workbook has no sheet that is visible");

    let mut contents = FileContents::default();
    for name in sheet_names.iter().filter(|name| wanted.is_none_or(|wanted| wanted == *name)) {
        let (sheet, sheet_fault) = match read_sheet(&mut workbook, name, most_rows) {
            Ok(sheet) => (sheet, None),
            Err(fault) => (Sheet::default(), Some(fault)),
        };
        // A cover with a line of text is passed over, unless no sheet has more.
        let has_rows = !sheet.rows.is_empty() || sheet_fault.is_some();
        if has_rows || contents.sheet.columns.is_empty() {
            contents =
                FileContents { sheet, sheet_fault, sheet_name: Some(name.clone()), ..contents };
        }
        if has_rows {
            break;
        }
    }
    Ok(FileContents { sheet_names, ..contents })
}

fn not_a_workbook() -> Message {
    message!(
        "this file is damaged, or is no .xlsx workbook: save it as .xlsx, or copy its cells and paste them"
    )
}

/// Unpacks every part and keeps nothing, since the sizes that an archive states may be false.
fn check_unpacked_size(bytes: &[u8]) -> Result<(), Message> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(|_| not_a_workbook())?;
    let mut room = MAX_WORKBOOK_MIB << 20;
    for index in 0..archive.len() {
        let part = archive.by_index(index).map_err(|_| not_a_workbook())?;
        let is_styles = part.name_raw().to_ascii_lowercase().ends_with(b"styles.xml");
        let size =
            io::copy(&mut part.take(room + 1), &mut io::sink()).map_err(|_| not_a_workbook())?;
        ensure!(
            size <= room,
            "the workbook is over {MAX_WORKBOOK_MIB} MiB once unpacked: copy the cells that you need, and paste them",
            MAX_WORKBOOK_MIB
        );
        ensure!(
            !is_styles || size <= MAX_STYLES_MIB << 20,
            "the workbook has over {MAX_STYLES_MIB} MiB of styles: copy the cells that you need, and paste them",
            MAX_STYLES_MIB
        );
        room -= size;
    }
    Ok(())
}

fn read_sheet(workbook: &mut Workbook, name: &str, most_rows: usize) -> Result<Sheet, Message> {
    let damaged = |_: XlsxError| not_a_workbook();
    let mut cells = Cells::default();
    let mut has_blanks = false;
    let mut reader = workbook.worksheet_cells_reader(name).map_err(damaged)?;
    while let Some((cell, style)) = reader.next_cell_with_style_id().map_err(damaged)? {
        let (row, column) = cell.get_position();
        if *cell.get_value() == DataRef::Empty {
            has_blanks = true;
            continue;
        }
        let format = reader.styles().get(style).and_then(|style| style.number_format.as_ref());
        cells.add(row, column, shown(cell.get_value(), format))?;
        // The rows that are past the limit need no closer look.
        if cells.filled_rows >= header::lines_needed(most_rows) {
            return header::sheet_of(cells.into_lines(), most_rows);
        }
    }
    drop(reader);

    // Programs such as Apache POI may store a formula with no result. It must not pass as a blank.
    if has_blanks {
        let mut reader = workbook.worksheet_cells_reader(name).map_err(damaged)?;
        while let Some(cell) = reader.next_formula().map_err(damaged)? {
            let (row, column) = cell.get_position();
            if !cell.get_value().is_empty() && !cells.has(row, column) {
                cells.add(row, column, format!("={}", cell.get_value()))?;
            }
            if cells.filled_rows >= header::lines_needed(most_rows) {
                return header::sheet_of(cells.into_lines(), most_rows);
            }
        }
    }

    let merged = workbook.merge_cells_by_sheet_name(name).map_err(damaged)?;
    let room = MAX_TEXT_BYTES - cells.bytes;
    let mut lines = cells.into_lines();
    merges::spread(&mut lines, &merged, room)?;
    header::sheet_of(lines, most_rows)
}
