//! A panel's values through its formats and limits. What the limits mark becomes an alarm.

use serde_json::Value as Json;

use super::{Item, View};
use crate::alarms::{Mark, Marks, Outcome, Reliance};
use crate::rows::{Field, Reduce, Row, Shown, Style, Verdict, shortened};
use crate::sources::readers::devices::verdict_in;
use crate::sources::{Builtin, Source};
use crate::store::KeyType;

const MAX_LABEL_BYTES: usize = 300;

/// A value, and where it is from.
#[derive(Clone, Copy)]
pub struct Cell<'a> {
    pub value: Option<&'a Json>,
    /// `None` for a value that is in no row.
    pub origin: Option<(&'a Row, &'a Field)>,
}

impl<'a> Cell<'a> {
    pub fn of(row: &'a Row, field: &'a Field) -> Self {
        Self { value: row.get(field), origin: Some((row, field)) }
    }
}

impl View<'_> {
    /// Formats a value and judges it. `name` tells it from the panel's other values.
    pub fn show(&mut self, name: &str, value: Option<&Json>, style: &Style) -> Shown {
        self.show_cell(name, Cell { value, origin: None }, style)
    }

    pub(super) fn show_cell(&mut self, name: &str, cell: Cell, style: &Style) -> Shown {
        let label = self.query.shown_name(name);
        self.show_labelled(name, || label.to_owned(), cell, style)
    }

    /// For a `subject` that people must not see, or could not read: its alarm shows `label`.
    /// A device's value has its tile's level and its alarm, unless `style` gives a higher level.
    pub fn show_labelled(
        &mut self,
        subject: &str,
        label: impl FnOnce() -> String,
        cell: Cell,
        style: &Style,
    ) -> Shown {
        let value = cell.value.unwrap_or(&Json::Null);
        let shown =
            Shown { verdict: self.devices_verdict(cell), ..style.show(value, self.decoder) };
        if !(self.is_judging && style.can_mark()) {
            return shown;
        }
        let subject = Marks::subject(subject);
        let limit_tracker = &mut self.memory.limit_tracker;
        // A stream comes newest first, and its older entries are history.
        let is_past =
            self.contents.holds == Some(KeyType::Stream) && limit_tracker.has_judged(subject);
        let verdict = limit_tracker.judge(subject, style, value, self.now);
        let is_higher = verdict.level > shown.verdict.level;
        let is_lacking = cell.origin.is_some_and(|(row, _)| self.is_lacking(row));
        if let Some(marks) = self.marks.as_mut().filter(|_| !is_past) {
            let outcome = match verdict.level {
                _ if is_higher => Outcome::Marked(Mark {
                    label: shortened(&label(), MAX_LABEL_BYTES),
                    value: shown.value.clone(),
                    text: style.with_unit(shown.clone()),
                    text_zh: style.with_unit_zh(&shown),
                    verdict,
                }),
                // The device's own alarm has taken over.
                Some(_) => return shown,
                None if style.can_judge(value) => Outcome::Calm,
                None if !value.is_null() || is_lacking => Outcome::Unjudged,
                None => Outcome::Missing,
            };
            marks.note(subject, outcome);
        }
        if is_higher { Shown { verdict, ..shown } } else { shown }
    }

    /// A row's value under a label, through the panel's own formats and limits.
    pub fn item(&mut self, label: &str, row: Option<&Row>, field: &Field) -> Item {
        let cell = row.map_or(Cell { value: None, origin: None }, |row| Cell::of(row, field));
        Item {
            label: shortened(self.query.shown_name(label), MAX_LABEL_BYTES),
            stored_label: label.to_owned(),
            row: None,
            shown: self.show_cell(label, cell, &self.query.style),
        }
    }

    fn devices_verdict(&self, cell: Cell) -> Verdict {
        let is_its_value = |field: &Field| {
            ["value", "online", "level"].iter().any(|name| field.name().eq_ignore_ascii_case(name))
        };
        match cell.origin {
            Some((row, field))
                if self.is_judging && self.is_of_devices() && is_its_value(field) =>
            {
                verdict_in(row)
            }
            _ => Verdict::default(),
        }
    }

    /// `None` for rows that raise no alarm, and end none.
    pub(super) fn take_marks(&mut self) -> Option<Marks> {
        let reliance = match self.query.source {
            // A limit on the alarms themselves would keep its own alarm open for ever.
            Some(Source::From(Builtin::Alarms)) => return Some(Marks::default()),
            _ if !self.has_absent => Reliance::None,
            Some(Source::From(Builtin::Devices)) => Reliance::OnPresence,
            Some(Source::From(Builtin::Metric(_)))
                if self.query.is_derived
                    || self.query.steps.reduce.is_some_and(|how| how != Reduce::Min) =>
            {
                Reliance::OnValues
            }
            _ => Reliance::None,
        };
        Some(Marks { reliance, ..self.marks.take()? })
    }
}
