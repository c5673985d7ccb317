//! Finds the header among a file's first lines, and names the columns by it.

use std::collections::HashSet;

use super::{Line, MAX_CELLS, MAX_COLUMNS, Sheet};
use crate::base::{Message, message};

const MOST_TITLES: usize = 10;
/// How many lines show how wide the table is.
const SAMPLE_LINES: usize = 30;

/// How many lines a reader must give for `sheet_of` to know whether there are more rows.
pub(super) fn lines_needed(most_rows: usize) -> usize {
    most_rows.saturating_add(SAMPLE_LINES)
}

pub(super) fn too_many_cells() -> Message {
    message!("the table has more than {MAX_CELLS} cells", MAX_CELLS)
}

pub(super) fn sheet_of(mut lines: Vec<Line>, most_rows: usize) -> Result<Sheet, Message> {
    let titles = lines.drain(..title_count(&lines));
    let titles = titles.map(|line| Vec::from_iter(line.filled()).join(" ")).collect();
    let is_cut = lines.len().saturating_sub(1) > most_rows;
    lines.truncate(most_rows.saturating_add(1));
    let Some(header) = lines.first() else { return Ok(Sheet::default()) };

    // With a cell too many, as from 1,234 with no quotes, the others may have moved.
    if let Some(line) = lines.iter().find(|line| line.cells.len() > header.width) {
        return Err(message!(
            "line {} has {} cells, and the header has {}: put quotes around a cell that holds a comma or another separator",
            line.number,
            line.cells.len(),
            header.width
        ));
    }
    let is_used = used_columns(&lines);
    let places = Vec::from_iter((0..is_used.len()).filter(|place| is_used[*place]));
    if places.len() > MAX_COLUMNS {
        return Err(message!("the table has more than {MAX_COLUMNS} columns", MAX_COLUMNS));
    }
    if places.len() * lines.len() > MAX_CELLS {
        return Err(too_many_cells());
    }
    let columns = column_names(header, &places);
    let row = |line: Line| {
        let mut cells = line.cells;
        let mut is_used = is_used.iter();
        cells.retain(|_| is_used.next() == Some(&true));
        cells.resize(places.len(), String::new());
        cells
    };
    let rows = lines.into_iter().skip(1).map(row).collect();
    Ok(Sheet { columns, rows, is_cut, titles, has_semicolons: false })
}

fn used_columns(lines: &[Line]) -> Vec<bool> {
    let mut is_used = vec![false; lines.iter().map(|line| line.cells.len()).max().unwrap_or(0)];
    for line in lines {
        for (is_used, cell) in is_used.iter_mut().zip(&line.cells) {
            *is_used |= !cell.is_empty();
        }
    }
    is_used
}

/// How many lines stand above the header.
pub(super) fn title_count(lines: &[Line]) -> usize {
    let sample = &lines[..lines.len().min(SAMPLE_LINES)];
    let width = sample.iter().map(|line| line.filled().count()).max().unwrap_or(0);
    let first_column = sample.iter().filter_map(first_filled).min();
    let is_title = |line: &Line| {
        let filled = line.filled().count();
        // A header of two columns may leave out the first one's name.
        let is_alone = filled == 1 && (width > 2 || first_filled(line) == first_column);
        let has_labels = line.filled().filter(|cell| is_label(cell)).count() * 2 >= filled;
        filled < width && (is_alone || has_labels || filled * 2 < width || is_remark(line))
    };
    let places = 0..sample.len().min(MOST_TITLES);
    let count = places
        .take_while(|place| is_title(&sample[*place]) && !heads_figures(&sample[*place..]))
        .count();
    // If figures come next, the last of those lines was a header with blank names.
    let has_figures = sample.get(count).is_some_and(|line| line.filled().any(is_figure));
    match count.checked_sub(1) {
        Some(last) if has_figures && (width == 2 || sample[last].filled().count() > 1) => last,
        _ => count,
    }
}

/// Whether the first line has names, and the next two have figures under just those.
fn heads_figures(lines: &[Line]) -> bool {
    let [names, first, second, ..] = lines else { return false };
    let is_its_row = |row: &Line| {
        row.cells.iter().map(String::is_empty).eq(names.cells.iter().map(String::is_empty))
            && row.filled().any(is_figure)
            && !row.filled().any(|cell| is_label(cell) && !is_figure(cell))
    };
    names.filled().count() > 1
        && !names.filled().any(|cell| is_figure(cell) || is_label(cell))
        && is_its_row(first)
        && is_its_row(second)
}

fn first_filled(line: &Line) -> Option<usize> {
    line.cells.iter().position(|cell| !cell.is_empty())
}

/// Such as `Unit: t`.
pub(super) fn is_label(cell: &str) -> bool {
    cell.contains([':', '：'])
}

/// A comment, or a label with its value, such as `Exported,2030-01-31`.
fn is_remark(line: &Line) -> bool {
    let cells = Vec::from_iter(line.filled());
    match cells[..] {
        [_, value] if is_figure(value) => true,
        [first, ..] => first.starts_with("# "),
        [] => false,
    }
}

/// A number, a date or a time, other than a year, which often names a column.
pub(super) fn is_figure(cell: &str) -> bool {
    let is_year = cell.parse().is_ok_and(|year: u16| (1990..=2100).contains(&year));
    let is_sign = |c: char| c.is_ascii_digit() || " +-.,:/%".contains(c);
    !is_year && cell.chars().all(is_sign) && cell.contains(|c: char| c.is_ascii_digit())
}

/// A column with no name takes its letter in a spreadsheet, and a repeated name takes a number.
fn column_names(header: &Line, places: &[usize]) -> Vec<String> {
    let written = |place: &usize| {
        let words = header.cells.get(*place).into_iter().flat_map(|cell| cell.split_whitespace());
        Vec::from_iter(words).join(" ")
    };
    let written: Vec<String> = places.iter().map(written).collect();
    let mut taken: HashSet<String> = written.iter().cloned().collect();
    let mut seen = HashSet::new();
    let name = |(name, place): (&String, &usize)| {
        if !name.is_empty() && seen.insert(name.clone()) {
            return name.clone();
        }
        let stem = if name.is_empty() { column_letters(*place) } else { name.clone() };
        let mut name = stem.clone();
        let mut number = 1;
        while !taken.insert(name.clone()) {
            number += 1;
            name = format!("{stem}_{number}");
        }
        name
    };
    written.iter().zip(places).map(name).collect()
}

/// A, B, … Z, AA, and so on, from 0.
pub(super) fn column_letters(place: usize) -> String {
    let last = char::from(b'A' + (place % 26) as u8);
    if place < 26 { last.into() } else { format!("{}{last}", column_letters(place / 26 - 1)) }
}
