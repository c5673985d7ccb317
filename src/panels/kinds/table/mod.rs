//! Rows that turn their own pages.

mod cells;
mod columns;
mod progress;

use std::{ops::Range, sync::Arc};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::{Message, Period, Within, message, millis_until};
use crate::panels::comparison::{Against, Better, CHANGE, PREVIOUS};
use crate::panels::goal::{Goal, NumberOrField};
use crate::panels::view::Cut;
use crate::panels::{Files, Kind, Query, View, require};
use crate::rows::{Field, Format, Row, Rows, Shape, paging};
use crate::sources::{Source, Want};
use crate::store::{self, KeyType};
use cells::Cells;
use columns::{
    Column, ColumnSetting, MAX_COLUMNS, add_comparison, guess, is_added, with_guessed_format,
    with_panels_style,
};

/// For the pace of a long table's blocks, when its page size is left to the display.
const USUAL_PAGE_SIZE: usize = 10;

/// The options of a `table` panel.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Table {
    #[serde(skip_serializing)]
    columns: Vec<ColumnSetting>,
    #[serde(skip_serializing)]
    #[schemars(with = "Vec<String>")]
    headings: Vec<Option<String>>,
    // The name `featured` gives other defaults.
    #[serde(skip)]
    is_featured: bool,
    page_size: Option<Within<1, 50>>,
    turn_every: Period,
    /// The value of an empty bar, in the column of `field`.
    #[serde(skip_serializing)]
    min: Option<NumberOrField>,
    /// The value of a full bar, in the column of `field`.
    #[serde(skip_serializing)]
    max: Option<NumberOrField>,
    /// What each row's `field` should reach.
    #[serde(skip_serializing)]
    target: Option<NumberOrField>,
    /// Which way is better. It colours the comparison, and `lower` makes the target a limit.
    #[serde(skip_serializing)]
    better: Option<Better>,
}

impl Default for Table {
    fn default() -> Self {
        Self {
            columns: Vec::new(),
            headings: Vec::new(),
            is_featured: false,
            page_size: None,
            turn_every: Period::secs(8),
            min: None,
            max: None,
            target: None,
            better: None,
        }
    }
}

/// What a table keeps between drawings.
#[derive(Default)]
pub struct Memory {
    block: Option<Range<u64>>,
    /// How far into the source a limit let a read go.
    reach: Option<u64>,
    guessed: Vec<Field>,
    origin: paging::Origin,
}

impl Memory {
    /// How many rows take turns. Only a late block meets the limit, and the early ones must
    /// count as it does, or each would say that it is the other's turn.
    fn within_reach(&mut self, total: u64, rows: usize, view: &mut View) -> u64 {
        let end = view.part.first + rows as u64;
        self.reach = match self.reach {
            _ if view.part.is_cut => Some(end),
            reach => reach.filter(|reach| (end..total).contains(reach)),
        };
        let Some(reach) = self.reach else { return total };
        if !view.query.has_steps() && view.contents.holds.is_some() && reach < total {
            view.caveats.cut = Some(Cut { shown: reach as usize, of: Some(total) });
        }
        total.min(reach)
    }
}

/// The block of rows whose turn it is.
#[derive(Serialize)]
pub struct Data {
    #[serde(flatten)]
    cells: Cells,
    /// The place of the first row in `total`.
    first: u64,
    total: u64,
    headings: Vec<String>,
    numeric: Vec<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    compared: Option<Compared>,
}

/// What the changes are against, and the columns whose headings the page words after that.
#[derive(Serialize)]
struct Compared {
    against: Against,
    change: Option<usize>,
    previous: Option<usize>,
}

impl Kind for Table {
    type Memory = Memory;
    type Data = Data;

    fn prepare(&mut self, query: &mut Query, _: &mut Files) -> Result<(), Message> {
        let count = self.columns.len();
        require(
            count <= MAX_COLUMNS,
            "columns",
            message!("a list may show at most {MAX_COLUMNS} columns", MAX_COLUMNS),
        )?;
        let has_each = self.headings.is_empty() || self.headings.len() == count;
        require(
            has_each,
            "headings",
            message!("`headings` needs one entry for each of `columns`"),
        )?;
        for (ColumnSetting(column), heading) in self.columns.iter_mut().zip(self.headings.drain(..))
        {
            column.heading = column.heading.take().or(heading);
        }
        query
            .option_fields
            .extend(self.columns.iter().map(|ColumnSetting(column)| column.field.clone()));
        self.prepare_goals(query)?;
        self.is_featured = query.kind == "featured";
        self.page_size = self.page_size.or(self.is_featured.then_some(Within(4)));
        query.source.get_or_insert_with(|| Source::List("featured".parse().expect("a valid name")));
        query.check_one_field()
    }

    fn has_limits(&self) -> bool {
        self.columns.iter().any(|ColumnSetting(column)| column.style.can_mark())
    }

    fn want(&self, query: &Query, memory: &Memory) -> Want {
        let block = memory.block.clone().unwrap_or(self.turn(0, 0).block);
        if query.has_steps() {
            query.want(usize::MAX >> 1)
        } else {
            Want::Block(block.start, block.end - block.start)
        }
    }

    async fn draw(&self, memory: &mut Memory, view: &mut View<'_>) -> store::Result<Data> {
        let named = &view.query.option_fields;
        view.merge_hash_if_it_has(named);
        if view.query.steps.reduce.is_none()
            && view.part.rows.iter().any(|row| row.shape != Shape::Bare)
        {
            view.note_absent(named);
            view.note_uncounted_today(named);
        }
        let in_turns = view.rows(usize::MAX)?;
        let total = memory.within_reach(view.total, in_turns.len(), view);
        let block = self.current_block(total, memory, view);
        let skipped = if view.query.has_steps() { 0 } else { view.part.first };
        let start = (block.start.saturating_sub(skipped) as usize).min(in_turns.len());
        let end = (start + block.clone().count()).min(in_turns.len());
        let rows: Rows = in_turns[start..end].to_vec();

        let columns = self.columns(&rows, memory, view)?;
        let limits = Vec::from_iter(columns.iter().map(Column::limited));
        let past_limit = view.rows_left_to_judge(&in_turns, &limits);
        for Column { field, style, .. } in columns.iter().filter(|one| one.style.has_limits()) {
            view.require_one_unit(in_turns.iter().chain(&past_limit), field, style, None)?;
        }
        // Where only a block has been read, alarms would come and go as the blocks turn.
        let is_stream = view.contents.holds == Some(KeyType::Stream);
        if block.start > 0 && (view.part.first > 0 || is_stream) {
            view.marks = None;
        }
        let is_guessing = self.columns.is_empty() && !has_own_columns(view);
        let most_guessed = is_guessing.then(|| self.most_guessed());
        let cells = Cells::of(&rows, &in_turns, &columns, most_guessed, self.better, view);
        if !is_stream {
            let other_blocks = in_turns[..start].iter().chain(&in_turns[end..]);
            cells::judge(other_blocks, &columns, most_guessed, view);
            view.caveats.marked_unshown =
                cells::judge(past_limit.iter(), &columns, most_guessed, view);
        }
        let left_out = rows.len() - cells.items.len();
        let absence = |column: &Column| column.goal().absence(rows.iter().map(|row| &**row));
        view.caveats.absence = view.caveats.absence.take().or(columns.iter().find_map(absence));
        let query = view.query;
        let is_numeric = |column: &Column| {
            column.has_bar()
                || column.is_compared(CHANGE, query)
                || column.is_numeric(&rows, view.decoder)
        };
        let unheaded = |name: &str| {
            let is_unheaded =
                |column: &Column| column.heading.is_none() && !query.names.contains_key(name);
            columns.iter().position(|column| column.is_compared(name, query) && is_unheaded(column))
        };
        Ok(Data {
            cells,
            numeric: columns.iter().map(is_numeric).collect(),
            compared: Against::of(query).map(|against| Compared {
                against,
                change: unheaded(CHANGE),
                previous: unheaded(PREVIOUS),
            }),
            headings: self.headings(&columns, view.query),
            first: block.start,
            total: total.saturating_sub(left_out as u64),
        })
    }
}

impl Table {
    fn goal(&self) -> Goal<'_> {
        Goal {
            target: self.target.as_ref(),
            min: self.min.as_ref(),
            max: self.max.as_ref(),
            better: self.better,
        }
    }

    /// Each target and end is checked against the style that its column will have.
    fn prepare_goals(&self, query: &mut Query) -> Result<(), Message> {
        let columns = || self.columns.iter().map(|ColumnSetting(column)| column);
        let has_target = self.target.is_some() || columns().any(|one| one.target.is_some());
        Better::check(self.better, has_target, query)?;
        let mut value_style = query.style.clone();
        for column in columns() {
            let mut style = column.style.clone();
            if column.field.is_like(&query.field()) {
                style = style.or(&query.style);
                value_style = style.clone();
            }
            column.goal().prepare_in(&style, query).map_err(|mistake| mistake.about("columns"))?;
        }
        self.goal().prepare_in(&value_style, query)
    }

    /// Whether the settings compare the panel's `field`, or give it a bar.
    fn needs_value_column(&self, query: &Query) -> bool {
        let Goal { target, min, max, .. } = self.goal();
        target.or(min).or(max).is_some()
            || query.style.format == Some(Format::Bar)
            || Against::of(query).is_some()
    }

    /// The panel's own ends and target are those of its `field`.
    fn with_panels_goal(&self, mut column: Column, rows: &Rows, query: &Query) -> Column {
        if column.is_of_value(rows, query) {
            column.min = column.min.or_else(|| self.min.clone());
            column.max = column.max.or_else(|| self.max.clone());
            column.target = column.target.or_else(|| self.target.clone());
        }
        column
    }

    /// The rows whose turn it is.
    fn current_block(&self, total: u64, memory: &mut Memory, view: &mut View) -> Range<u64> {
        // The page turns a single block by itself, so only a longer table has rounds.
        let round_ms = match total {
            ..=paging::BLOCK_ROWS => i64::MAX,
            _ => self.turn_every.millis().saturating_mul(self.turn(total, 0).pages as i64),
        };
        memory.origin.follow(view.contents.replaced_at, round_ms, view.now);
        let elapsed_ms = view.now - memory.origin.at;
        let block = self.turn(total, elapsed_ms).block;
        if total > block.end - block.start {
            view.redraw_in(millis_until(self.turn_every.millis(), elapsed_ms));
        }
        memory.block.insert(block).clone()
    }

    /// Empty where the columns explain themselves.
    fn headings(&self, columns: &[Column], query: &Query) -> Vec<String> {
        let unexplained = columns.iter().filter(|column| !column.is_compared(CHANGE, query));
        let has_headings = columns.iter().any(|column| column.heading.is_some())
            || (!self.is_featured && unexplained.count() > 2);
        let heading = |column: &Column| {
            let name = query.shown_name(column.field.name().trim_start_matches('/'));
            column.heading.as_deref().unwrap_or(name).to_owned()
        };
        columns.iter().filter(|_| has_headings).map(heading).collect()
    }

    fn turn(&self, total: u64, elapsed_ms: i64) -> paging::Turn {
        let page_size = self.page_size.map_or(USUAL_PAGE_SIZE, |size| size.0) as u64;
        paging::turn(total, page_size, (elapsed_ms / self.turn_every.millis()).unsigned_abs())
    }

    fn columns(
        &self,
        rows: &Rows,
        memory: &mut Memory,
        view: &mut View,
    ) -> store::Result<Vec<Column>> {
        let mut columns: Vec<Column> =
            self.columns.iter().map(|ColumnSetting(column)| column.clone()).collect();
        let has_cells = |row: &Arc<Row>| {
            row.shape == Shape::Bare || columns.iter().any(|column| row.has(&column.field))
        };
        if columns.is_empty() && has_own_columns(view) {
            let mut names = Vec::from_iter(rows.iter().take(1).flat_map(|row| row.fields()));
            names.retain(|(name, _)| !is_added(name, view.query));
            let most = if self.is_featured { self.most_guessed() } else { MAX_COLUMNS };
            view.caveats.unshown_columns = names.len().saturating_sub(most);
            columns.extend(names.iter().take(most).map(|(name, _)| Field::from(&name[..]).into()));
        } else if columns.is_empty() {
            let mut guessed = guess(rows, self.most_guessed(), view.query);
            let is_there = |label: &&Field| rows.iter().any(|row| row.has(label));
            if let Some(label) = view.query.label.as_ref().filter(is_there) {
                guessed.retain(|field| !field.name().eq_ignore_ascii_case(label.name()));
                guessed.insert(0, label.clone());
                guessed.truncate(self.most_guessed());
            }
            // What is compared or drawn as a bar must be among them.
            let field = view.query.field();
            let is_value = |one: &Field| Column::from(one.clone()).is_of_value(rows, view.query);
            if self.needs_value_column(view.query)
                && is_there(&&field)
                && !guessed.iter().any(is_value)
            {
                guessed.truncate(self.most_guessed() - 1);
                guessed.push(field);
            }
            // Rows may list their fields in any order, and the columns must not swap.
            if guessed.len() != memory.guessed.len()
                || guessed.iter().any(|field| !memory.guessed.contains(field))
            {
                memory.guessed = guessed;
            }
            if memory.guessed.is_empty()
                && !rows.is_empty()
                && rows.iter().all(|row| row.shape == Shape::Object)
            {
                return Err(view.mismatch(message!(
                    "None holds plain text or a number: name what to show in `columns`"
                )));
            }
            columns = memory.guessed.iter().cloned().map(Column::from).collect();
        } else if !rows.is_empty() && !rows.iter().any(has_cells) {
            return Err(view.mismatch(message!("Name some of those fields in `columns`")));
        }
        let mut columns = columns
            .into_iter()
            .map(|column| with_panels_style(column, rows, view.query))
            .map(|column| self.with_panels_goal(column, rows, view.query))
            .map(|column| with_guessed_format(column, rows, view.decoder))
            .collect();
        add_comparison(&mut columns, rows, view.query)?;
        Ok(columns)
    }

    fn most_guessed(&self) -> usize {
        if self.is_featured { 3 } else { 6 }
    }
}

/// Whether the source has chosen its columns already, as a query or a spreadsheet has.
fn has_own_columns(view: &View) -> bool {
    view.contents.is_table && view.query.steps.reduce.is_none()
}
