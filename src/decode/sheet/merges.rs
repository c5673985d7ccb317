//! Merged cells, whose text a workbook stores only in the first.

use calamine::Dimensions;

use super::{Line, MAX_COLUMNS, MAX_TEXT_BYTES, header, too_much_text};
use crate::base::{Message, ensure};
use crate::decode::Written;

const MOST_HEADER_ROWS: u64 = 4;
const MAX_MERGES: usize = 50_000;

/// Cells that are merged. Lines are numbered as `Line`s are, and columns from 0.
struct Merge {
    first_line: u64,
    last_line: u64,
    first_column: usize,
    last_column: usize,
}

impl Merge {
    fn of(range: &Dimensions) -> Self {
        Self {
            first_line: u64::from(range.start.0) + 1,
            last_line: u64::from(range.end.0) + 1,
            first_column: range.start.1 as usize,
            last_column: (range.end.1 as usize).min(MAX_COLUMNS - 1),
        }
    }

    fn is_wide(&self) -> bool {
        self.last_column > self.first_column
    }
}

/// Joins a header of several rows into one, and gives each row the label that is merged across it.
/// The copies may take `room` bytes.
pub(super) fn spread(
    lines: &mut Vec<Line>,
    ranges: &[Dimensions],
    mut room: usize,
) -> Result<(), Message> {
    ensure!(
        ranges.len() <= MAX_MERGES,
        "the sheet has more than {MAX_MERGES} merged cells",
        MAX_MERGES
    );
    let merges = Vec::from_iter(ranges.iter().map(Merge::of));
    join_header(lines, &merges, &mut room)?;
    let Some(header) = lines.get(header::title_count(lines)).map(|line| line.number) else {
        return Ok(());
    };
    for merge in merges.iter().filter(|merge| merge.first_line > header) {
        let Ok(first) = lines.binary_search_by_key(&merge.first_line, |line| line.number) else {
            continue;
        };
        let label = lines[first].cell(merge.first_column).to_owned();
        // A number that was repeated would count several times in a sum.
        let is_number =
            Written::of(&label).is_some_and(|number| number.digits.parse::<f64>().is_ok());
        if label.is_empty() || is_number {
            continue;
        }
        for line in lines[first + 1..].iter_mut().take_while(|line| line.number <= merge.last_line)
        {
            spend(&mut room, &label)?;
            line.cells.resize(line.cells.len().max(merge.first_column + 1), String::new());
            line.cells[merge.first_column].clone_from(&label);
        }
    }
    Ok(())
}

/// Text has no merges, and a spreadsheet writes one as a cell with blanks after it. In a header,
/// they show as names that lie over several further names, each with a figure under it.
pub(super) fn join_header_of_text(lines: &mut Vec<Line>) -> Result<(), Message> {
    let count = header::title_count(lines);
    let mut merges = Vec::new();
    for index in count.saturating_sub(1)..=count {
        let Some([top, next, figures]) = lines.get(index..index + 3) else { break };
        let first = top.cells.iter().position(|cell| !cell.is_empty()).unwrap_or(0);
        // What passed as a title is part of the header only if it names a column that the next does not.
        let is_title = index < count && !next.cell(first).is_empty();
        let is_too_wide = top.cells.len().max(next.cells.len()) > MAX_COLUMNS;
        if is_title || is_too_wide || next.filled().any(header::is_figure) {
            continue;
        }
        let is_grouped = |column: &usize| {
            !next.cell(*column).is_empty() && header::is_figure(figures.cell(*column))
        };
        for first_column in (0..top.cells.len()).filter(|column| !top.cell(*column).is_empty()) {
            let is_covered =
                |column: &usize| *column == first_column || top.cell(*column).is_empty();
            let covered = (first_column..next.cells.len()).take_while(is_covered);
            if let Some(last_column) = covered.take_while(is_grouped).last() {
                merges.push(Merge {
                    first_line: top.number,
                    last_line: top.number,
                    first_column,
                    last_column,
                });
            }
        }
    }
    let mut room = MAX_TEXT_BYTES;
    join_header(lines, &merges, &mut room)
}

/// Counts a copy of a cell against the bytes that copies may take.
fn spend(room: &mut usize, text: &str) -> Result<(), Message> {
    *room = room.checked_sub(text.len()).ok_or_else(too_much_text)?;
    Ok(())
}

/// `Output` above `Planned` and `Done` becomes `Output Planned` and `Output Done`.
fn join_header(lines: &mut Vec<Line>, merges: &[Merge], room: &mut usize) -> Result<(), Message> {
    let mut candidates = 0..lines.len().min(header::title_count(lines) + 1);
    let Some(top) = candidates.find(|top| heads_groups(&lines[*top..], merges)) else {
        return Ok(());
    };
    let number = lines[top].number;
    let own_merges = merges.iter().filter(|merge| merge.first_line == number);
    let last_line = own_merges.map(|merge| merge.last_line).max().unwrap_or(number);
    let last_line = last_line.clamp(number + 1, number + MOST_HEADER_ROWS - 1);
    let depth = lines[top..].iter().take_while(|line| line.number <= last_line).count();

    let width = lines[top..top + depth].iter().map(|line| line.width).max().unwrap_or(0);
    let mut names = vec![String::new(); MAX_COLUMNS];
    for line in lines.drain(top..top + depth) {
        let mut words = Vec::from_iter((0..MAX_COLUMNS).map(|column| line.cell(column)));
        for merge in
            merges.iter().filter(|merge| merge.first_line == line.number && merge.is_wide())
        {
            words[merge.first_column..=merge.last_column].fill(line.cell(merge.first_column));
        }
        for (name, word) in names.iter_mut().zip(words).filter(|(_, word)| !word.is_empty()) {
            spend(room, word)?;
            *name = format!("{name} {word}");
        }
    }
    let header = Line::new(number, names).map(|line| Line { width, ..line });
    lines.splice(top..top, header);
    Ok(())
}

/// Whether the first line has a name that is merged across names of the next, beside a name that has
/// nothing under it. A title has no such neighbour, and the labels under a title have the header.
fn heads_groups(lines: &[Line], merges: &[Merge]) -> bool {
    let [top, next, ..] = lines else { return false };
    let is_over_names = |merge: &Merge| {
        merge.first_line == top.number
            && merge.last_line == top.number
            && merge.is_wide()
            && (merge.first_column..=merge.last_column).all(|column| !next.cell(column).is_empty())
    };
    // A first row of figures may just have a blank in it, so then only a merge shows a second row of names.
    let reaches_down = |column: usize| {
        merges.iter().any(|merge| {
            merge.first_line == top.number
                && merge.first_column == column
                && merge.last_line > top.number
        })
    };
    let has_figures = next.filled().any(header::is_figure);
    let stands_alone = |column: usize| {
        !top.cell(column).is_empty()
            && next.cell(column).is_empty()
            && (!has_figures || reaches_down(column))
    };
    let is_beside_a_name = (0..top.cells.len()).any(stands_alone);
    // With every name in a group, only their being several and no labels tells them from a title.
    let has_only_groups =
        top.filled().count() > 1 && !top.filled().any(header::is_label) && !has_figures;
    next.number == top.number + 1
        && (is_beside_a_name || has_only_groups)
        && merges.iter().any(is_over_names)
}
