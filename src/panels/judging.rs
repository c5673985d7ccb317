//! A panel's values through its formats and limits. What the limits mark becomes an alarm.

use serde_json::Value as Json;

use super::{Item, View};
use crate::alarms::{Mark, Marks, Outcome, Reliance};
use crate::rows::{Field, Reduce, Row, Shown, Style, Verdict, shortened};
use crate::sources::{Own, Source, devices::verdict_in};
use crate::store::KeyType;

const MAX_LABEL_BYTES: usize = 300;

impl View<'_> {
    /// `name` tells this value from the panel's others.
    pub fn show(&mut self, name: &str, cell: Option<&Json>, style: &Style) -> Shown {
        self.show_in(None, name, cell, style)
    }

    /// With the row and the field that it is from.
    pub fn show_in(
        &mut self,
        from: Option<(&Row, &Field)>,
        name: &str,
        cell: Option<&Json>,
        style: &Style,
    ) -> Shown {
        let label = self.query.shown_name(name);
        self.show_as(from, (name, || label.to_owned()), cell, style)
    }

    /// For a `subject` that people must not see, or could not read. A device's value has its tile's
    /// level and its alarm, unless the panel's own limits give a higher one.
    pub fn show_as(
        &mut self,
        from: Option<(&Row, &Field)>,
        (subject, label): (&str, impl FnOnce() -> String),
        cell: Option<&Json>,
        style: &Style,
    ) -> Shown {
        let cell = cell.unwrap_or(&Json::Null);
        let shown = Shown { verdict: self.devices_verdict(from), ..style.show(cell, self.decoder) };
        if !(self.is_judging && style.can_mark()) {
            return shown;
        }
        let subject = Marks::subject(subject);
        // A stream comes newest first, and its older entries are history.
        let is_past =
            self.contents.holds == Some(KeyType::Stream) && self.judges.has_judged(subject);
        let verdict = self.judges.judge(subject, style, cell, self.now);
        let is_higher = verdict.level > shown.verdict.level;
        let is_lacking = from.is_some_and(|(row, _)| self.is_lacking(row));
        if let Some(marks) = self.marks.as_mut().filter(|_| !is_past) {
            marks.note(
                subject,
                match verdict.level {
                    _ if is_higher => {
                        let label = shortened(&label(), MAX_LABEL_BYTES);
                        let text = style.with_unit(shown.clone());
                        Outcome::Marked(Mark { label, value: shown.value.clone(), text, verdict })
                    }
                    // The device's own alarm has taken over.
                    Some(_) => return shown,
                    None if style.can_judge(cell) => Outcome::Calm,
                    None if !cell.is_null() || is_lacking => Outcome::Unjudged,
                    None => Outcome::Missing,
                },
            );
        }
        if is_higher { Shown { verdict, ..shown } } else { shown }
    }

    fn devices_verdict(&self, from: Option<(&Row, &Field)>) -> Verdict {
        let is_its_value = |(_, field): &(_, &Field)| {
            self.is_judging
                && self.is_of_devices()
                && ["value", "online", "level"]
                    .iter()
                    .any(|name| field.name().eq_ignore_ascii_case(name))
        };
        from.filter(is_its_value).map_or(Verdict::default(), |(row, _)| verdict_in(row))
    }

    /// `None` for rows that raise no alarm, and end none.
    pub fn take_marks(&mut self) -> Option<Marks> {
        let reliance = match self.query.source {
            // A limit on the alarms themselves would keep its own alarm open for ever.
            Some(Source::From(Own::Alarms)) => return Some(Marks::default()),
            _ if !self.has_absent => Reliance::None,
            Some(Source::From(Own::Devices)) => Reliance::OnPresence,
            Some(Source::From(Own::Metric(_)))
                if self.query.steps.reduce.is_some_and(|how| how != Reduce::Min) =>
            {
                Reliance::OnValues
            }
            _ => Reliance::None,
        };
        Some(Marks { reliance, ..self.marks.as_mut().map(std::mem::take)? })
    }

    pub fn item(&mut self, label: &str, row: Option<&Row>, field: &Field) -> Item {
        let from = row.map(|row| (row, field));
        let cell = row.and_then(|row| row.get(field));
        Item {
            label: shortened(self.query.shown_name(label), MAX_LABEL_BYTES),
            stored_label: label.to_owned(),
            shown: self.show_in(from, label, cell, &self.query.style),
        }
    }
}
