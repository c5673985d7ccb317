//! A panel's values through its formats and limits. What the limits mark becomes an alarm.

use serde_json::Value as Json;

use super::{Item, View};
use crate::alarms::Mark;
use crate::rows::{Field, Row, Shown, Style, Verdict, shortened};
use crate::sources::devices::verdict_in;

const MAX_LABEL_BYTES: usize = 300;

impl View<'_> {
    /// `name` tells this value from the panel's others.
    pub fn show(&mut self, name: &str, cell: Option<&Json>, style: &Style) -> Shown {
        let label = self.query.shown_name(name);
        self.show_as(name, || label.to_owned(), cell, style)
    }

    /// For a `subject` that people must not see, or could not read.
    pub fn show_as(
        &mut self,
        subject: &str,
        label: impl FnOnce() -> String,
        cell: Option<&Json>,
        style: &Style,
    ) -> Shown {
        let cell = cell.unwrap_or(&Json::Null);
        let mut shown = style.show(cell, self.decoder);
        if !(self.is_judging && style.can_mark()) {
            return shown;
        }
        let subject = Mark::subject(subject);
        shown.verdict = self.judges.judge(subject, style, cell, self.now);
        if let Some(marks) = self.marks.as_mut().filter(|_| shown.verdict.level.is_some()) {
            let (label, text) =
                (shortened(&label(), MAX_LABEL_BYTES), style.with_unit(shown.clone()));
            marks.push(Mark {
                subject,
                label,
                value: shown.value.clone(),
                text,
                verdict: shown.verdict,
            });
        }
        shown
    }

    /// A device's value has its tile's level, unless the panel's own limits give a higher one.
    pub fn with_devices_verdict(
        &self,
        mut shown: Shown,
        row: Option<&Row>,
        field: &Field,
    ) -> Shown {
        let is_its_value = self.is_judging
            && self.is_of_devices()
            && ["value", "online", "level"]
                .iter()
                .any(|name| field.name().eq_ignore_ascii_case(name));
        let given = row.filter(|_| is_its_value).map_or(Verdict::default(), verdict_in);
        if given.level > shown.verdict.level {
            shown.verdict = given;
        }
        shown
    }

    pub fn item(&mut self, label: &str, row: Option<&Row>, field: &Field) -> Item {
        let shown = self.show(label, row.and_then(|row| row.get(field)), &self.query.style);
        Item {
            label: shortened(self.query.shown_name(label), MAX_LABEL_BYTES),
            stored_label: label.to_owned(),
            shown: self.with_devices_verdict(shown, row, field),
        }
    }
}
