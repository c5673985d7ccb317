//! A table's rows as texts, with what the page needs to mark them and to group their digits.

use std::{borrow::Cow, collections::HashMap, sync::Arc};

use serde::Serialize;
use serde_json::Value as Json;

use super::columns::{Column, MAX_COLUMNS, guess, is_id_or_link, with_panels_style};
use super::progress::Progress;
use crate::base::message;
use crate::panels::comparison::{Better, CHANGE, Change, Tone};
use crate::panels::view::Cell;
use crate::panels::{Query, View};
use crate::rows::{
    Field, Format, Meaning, Row, Shape, Shown, Verdict, bare_number_in, shortened, text_of,
};
use crate::store::KeyType;

const MAX_CELL_BYTES: usize = 300;

/// The rows that have something to show.
#[derive(Default, Serialize)]
pub struct Cells {
    pub items: Vec<Vec<String>>,
    /// For each row, the columns whose thousands the page sets apart. Empty if there are none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    amounts: Vec<Vec<usize>>,
    marks: Vec<CellMark>,
}

/// A cell that is more than its text: it has a level, an age, a Chinese text, a tone or a bar.
#[derive(Serialize)]
struct CellMark {
    row: usize,
    column: usize,
    #[serde(flatten)]
    verdict: Verdict,
    #[serde(skip_serializing_if = "Option::is_none")]
    at: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text_zh: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tone: Option<Tone>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bar: Option<Progress>,
}

/// What the cells of one column have in common.
struct Manner {
    meaning: Meaning,
    /// The value of a full bar where the settings give none. `None` if it has no bars.
    usual_max: Option<f64>,
    better: Option<Better>,
}

/// Which columns show a row.
enum Fit {
    /// The table's.
    Shared,
    /// Those of a bare value or an array.
    Own(Vec<Column>),
    /// Its own fields, since it has none of those that were guessed from the other rows.
    Foreign(Vec<Column>),
    /// It would be blank. Fields that `columns` does not name may be private, and are never shown.
    Nothing,
}

impl Cells {
    /// `most_guessed` is `None` where the settings name the columns. `all_rows` are those of every block.
    pub fn of(
        rows: &[Arc<Row>],
        all_rows: &[Arc<Row>],
        columns: &[Column],
        most_guessed: Option<usize>,
        better: Option<Better>,
        view: &mut View,
    ) -> Self {
        let query = view.query;
        let manners = |columns: &[Column], rows: &[Arc<Row>]| {
            let manner = |(column, meaning): (&Column, Meaning)| Manner {
                meaning,
                usual_max: column.has_bar().then(|| column.usual_max(all_rows)),
                better,
            };
            Vec::from_iter(columns.iter().zip(meanings(columns, rows, query)).map(manner))
        };
        let shared_manners = manners(columns, rows);
        let mut own_manners = HashMap::new();
        let mut cells = Self::default();
        for row in rows {
            match fit(row, columns, most_guessed, query) {
                Fit::Shared => cells.add_row(row, columns, &shared_manners, view),
                Fit::Own(own) => {
                    // Rows of one shape and length have the same columns.
                    let known = own_manners.entry((row.shape == Shape::Bare, own.len()));
                    cells.add_row(row, &own, known.or_insert_with(|| manners(&own, rows)), view);
                }
                Fit::Foreign(own) => {
                    cells.add_row(row, &own, &manners(&own, std::slice::from_ref(row)), view);
                    cells.join_last_row();
                }
                Fit::Nothing => {
                    view.note_unreadable(1, message!("a row has none of the table's columns"))
                }
            }
        }
        if cells.amounts.iter().all(Vec::is_empty) {
            cells.amounts.clear();
        }
        cells
    }

    fn add_row(&mut self, row: &Row, columns: &[Column], manners: &[Manner], view: &mut View) {
        let subject = RowSubject::of(row, columns, view);
        let mut cells = Vec::new();
        let mut amounts = Vec::new();
        for (column @ Column { style, .. }, manner) in columns.iter().zip(manners) {
            let mut shown = subject.show(column, view);
            let is_its_name = subject.naming.is_some_and(|naming| std::ptr::eq(naming, column));
            if (is_its_name || shown.value.is_string()) && !style.rewrites() {
                shown.text = view.query.shown_name(&shown.text).to_owned();
            }
            let is_change = column.is_compared(CHANGE, view.query);
            let change =
                is_change.then(|| Change::of(Some(row), view.query, manner.better)).flatten();
            let mark = CellMark {
                row: self.items.len(),
                column: cells.len(),
                verdict: shown.verdict,
                at: shown.at,
                text_zh: style.with_unit_zh(&shown),
                tone: change.as_ref().and_then(|change| change.tone),
                bar: manner
                    .usual_max
                    .and_then(|max| column.progress(&shown, row, max, manner.better, view.decoder)),
            };
            self.marks.extend(Some(mark).filter(CellMark::says_anything));
            if let Some(change) = change {
                shown.text = change.text;
            }
            let meaning = match manner.meaning {
                Meaning::Unknown => meaning_in(row, column),
                known => known,
            };
            if meaning.groups(&shown.text) {
                amounts.push(cells.len());
            }
            cells.push(shortened(&style.with_unit(shown), MAX_CELL_BYTES));
        }
        self.items.push(cells);
        self.amounts.push(amounts);
    }

    /// Makes one text of the last row, which then spans the table and stands under no heading.
    fn join_last_row(&mut self) {
        let Some(last) = self.items.len().checked_sub(1) else { return };
        self.items[last] = vec![shortened(&self.items[last].join(" · "), MAX_CELL_BYTES)];
        self.amounts[last].retain(|column| *column == 0);
        self.marks.retain(|mark| mark.row != last || mark.at.is_none());
        for mark in self.marks.iter_mut().filter(|mark| mark.row == last) {
            mark.column = 0;
            mark.text_zh = None;
            mark.bar = None;
        }
    }
}

impl CellMark {
    fn says_anything(&self) -> bool {
        self.verdict.level.is_some()
            || self.at.is_some()
            || self.text_zh.is_some()
            || self.tone.is_some()
            || self.bar.is_some()
    }
}

/// Holds rows that are not on show against their columns' limits.
/// Returns how many of them are past a limit.
pub fn judge<'a>(
    rows: impl Iterator<Item = &'a Arc<Row>>,
    columns: &[Column],
    most_guessed: Option<usize>,
    view: &mut View,
) -> usize {
    let has_limits = |column: &&Column| column.style.can_mark();
    if !view.query.style.can_mark() && !columns.iter().any(|column| has_limits(&column)) {
        return 0;
    }
    let mut marked = 0;
    for row in rows {
        let fit = fit(row, columns, most_guessed, view.query);
        let columns = match &fit {
            Fit::Shared => columns,
            Fit::Own(own) | Fit::Foreign(own) => own,
            Fit::Nothing => continue,
        };
        let subject = RowSubject::of(row, columns, view);
        let levels = columns.iter().filter(has_limits);
        let worst = levels.filter_map(|column| subject.show(column, view).verdict.level).max();
        marked += usize::from(worst.is_some());
    }
    marked
}

/// A row, with the name under which its cells raise alarms.
struct RowSubject<'a> {
    row: &'a Row,
    naming: Option<&'a Column>,
    name: Cow<'a, str>,
    /// The cell that `label` names, if no column shows it.
    label: Option<&'a Json>,
}

impl<'a> RowSubject<'a> {
    fn of(row: &'a Row, columns: &'a [Column], view: &View) -> Self {
        let naming = naming_column(row, columns, view);
        let name_cell = naming.and_then(|column| row.get(&column.field));
        let own_key =
            row.get(&"@key".into()).filter(|_| view.contents.holds != Some(KeyType::Stream));
        let is_unshown = |label: &&Field| !columns.iter().any(|column| column.is_of(label, row));
        let label = view.query.label.as_ref().filter(is_unshown).and_then(|label| row.get(label));
        Self { row, naming, label, name: own_key.or(name_cell).map(text_of).unwrap_or_default() }
    }

    /// One of its cells, through the column's formats and limits.
    fn show(&self, column: &Column, view: &mut View) -> Shown {
        let Column { field, style, heading, .. } = column;
        let decoder = view.decoder;
        let query = view.query;
        // The name as it is shown, since it may be masked.
        let label = || {
            let naming = self.naming.filter(|naming| !std::ptr::eq(*naming, column));
            let name = naming.and_then(|naming| {
                Some(naming.style.show(self.row.get(&naming.field)?, decoder).text)
            });
            let name = self.label.map(|cell| text_of(cell).into_owned()).or(name);
            let name = name.map(|name| format!("{} ", query.shown_name(&name)));
            name.unwrap_or_default() + heading.as_deref().unwrap_or(field.name())
        };
        let subject = format!("{field} {}", self.name);
        view.show_labelled(&subject, label, Cell::of(self.row, field), style)
    }
}

fn fit(row: &Arc<Row>, columns: &[Column], most_guessed: Option<usize>, query: &Query) -> Fit {
    let alone = std::slice::from_ref(row);
    let styled = |field: Field| with_panels_style(field.into(), alone, query);
    let is_guessed = most_guessed.is_some();
    match row.shape {
        Shape::Bare => Fit::Own(vec![bare_column(row, columns, query)]),
        Shape::Array if is_guessed && row.fields().next().is_some() => {
            let fields = row.fields().take(MAX_COLUMNS).map(|(name, _)| Field::from(&name[..]));
            Fit::Own(fields.map(styled).collect())
        }
        _ if columns.iter().any(|column| row.get(&column.field).is_some()) => Fit::Shared,
        _ => {
            let mut fields = guess(alone, most_guessed.unwrap_or(0), query);
            fields.retain(|field| row.get(field).is_some() && !is_id_or_link(field, alone));
            let own: Vec<_> = fields.into_iter().map(styled).collect();
            if own.is_empty() { Fit::Nothing } else { Fit::Foreign(own) }
        }
    }
}

/// Whether each column holds amounts or codes.
fn meanings(columns: &[Column], rows: &[Arc<Row>], query: &Query) -> Vec<Meaning> {
    let meaning = |(index, column): (usize, &Column)| {
        let field = &column.field;
        let names = column.heading.as_deref().into_iter().chain([field.name()]);
        let unexplained = rows.iter().filter(|row| meaning_in(row, column) == Meaning::Unknown);
        let texts: Vec<_> = unexplained.filter_map(|row| row.get(field)).map(text_of).collect();
        match Meaning::of(&column.style, names) {
            Meaning::Unknown if field.name() == "value" && query.meaning() != Meaning::Unknown => {
                query.meaning()
            }
            // The first of several columns names the row.
            Meaning::Unknown if index == 0 && columns.len() > 1 && field.name() != "value" => {
                Meaning::Code
            }
            meaning => meaning.or_by_column(&texts),
        }
    };
    columns.iter().enumerate().map(meaning).collect()
}

/// In a table of names and values, a row's name may say what its value is. A score is an amount.
fn meaning_in(row: &Row, column: &Column) -> Meaning {
    match row.get(&"name".into()) {
        _ if column.field.name() != "value" => Meaning::Unknown,
        _ if row.is_ranked_by_value() => Meaning::Amount,
        Some(name) => Meaning::of(&column.style, [&*text_of(name)]),
        None => Meaning::Unknown,
    }
}

/// What a row is about: the column of `label`, or else its first, but in a stream the first with plain text.
fn naming_column<'a>(row: &Row, columns: &'a [Column], view: &View) -> Option<&'a Column> {
    let is_plain_text = |Column { field, style, .. }: &&Column| {
        let is_time = matches!(
            style.format,
            Some(Format::Time | Format::Date | Format::Datetime | Format::Ago)
        );
        !style.can_mark()
            && !is_time
            && row.get(field).is_some_and(|cell| bare_number_in(cell).is_none())
    };
    let label = view.query.label.as_ref();
    if let Some(named) =
        label.and_then(|label| columns.iter().find(|column| column.is_of(label, row)))
    {
        Some(named)
    } else if view.contents.holds == Some(KeyType::Stream) {
        columns.iter().find(is_plain_text)
    } else {
        columns.first()
    }
}

/// The one column of a row that is only a number or text.
fn bare_column(row: &Row, columns: &[Column], query: &Query) -> Column {
    if let Some(own) = columns.iter().find(|column| row.has(&column.field)) {
        return own.clone();
    }
    let mut style = query.style.clone();
    // The text may be broken JSON, with the masked field in it.
    if columns.iter().any(|column| column.style.format == Some(Format::Mask)) {
        style.format = Some(Format::Mask);
    }
    Column { style, ..Field::from("value").into() }
}
