//! Keeps the rows of an array apart where their own names do not, and says so.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use serde_json::Value as Json;

use super::found::{Found, bounded};
use super::keys::{self, Object, Role};
use super::states::Certainty;
use super::walk::{Place, Scope, Walker};
use super::{identity, point, reasons, values};

/// How many of the rows' own fields are tried as their names.
const MAX_CANDIDATES: usize = 8;

/// An object in an array, with the places in `found` of the readings that it gave.
struct Row<'j> {
    position: usize,
    fields: &'j Object,
    found: Range<usize>,
}

impl Walker<'_> {
    pub fn array(&mut self, items: &[Json], scope: Scope) {
        let has_own_key = scope.place == Place::Inner && !scope.path.is_empty();
        let is_point = |item: &Json| item.get("value").is_some();
        let scope =
            Scope { lists_points: scope.lists_points || items.iter().any(is_point), ..scope };
        if items.iter().all(values::is_scalar) {
            self.fail(scope);
            if self.filter.keeps_text(scope.path) {
                self.leave_out(scope.path, None, reasons::LIST_OF_STATES);
            }
        }
        let rows = self.walk_rows(items, |walker, position, item| match item {
            Json::Object(_) => {
                let position = has_own_key.then_some(position);
                walker.any(item, Scope { place: Place::Row, position, ..scope });
            }
            _ => walker.named(&position.to_string(), item, scope),
        });
        self.tell_apart(&rows, scope);
        // Rows that each state their device are a batch of messages.
        let is_message = |row: &&Row| identity::stated(row.fields).is_some();
        for row in rows.iter().filter(|_| scope.place != Place::Inner).filter(is_message) {
            self.found[row.found.clone()]
                .iter_mut()
                .for_each(|found| found.turn.item = row.position);
        }
    }

    /// Each line is a message, so lines that nothing tells apart came in turn.
    pub fn lines(&mut self, documents: &[Json]) {
        let rows = self.walk_rows(documents, |walker, line, document| {
            walker.turn.line = line;
            walker.document(document);
        });
        if rows.len() > 1 {
            let (origin, _) = self.origin_of(values::untyped(&documents[0]));
            self.tell_apart(&rows, Scope::at(&origin));
        }
    }

    fn walk_rows<'j>(
        &mut self,
        items: &'j [Json],
        walk: impl Fn(&mut Self, usize, &'j Json),
    ) -> Vec<Row<'j>> {
        let mut rows = Vec::new();
        for (position, item) in items.iter().map(values::untyped).enumerate() {
            let before = self.found.len();
            walk(self, position, item);
            if self.rejection.is_some() {
                return Vec::new();
            }
            if let Some(fields) = item.as_object().filter(|_| self.found.len() > before) {
                rows.push(Row { position, fields, found: before..self.found.len() });
            }
        }
        rows
    }

    /// For a row with no name. Whatever in it has a device or a time of its own needs no position.
    pub fn name_by_position(&mut self, first: usize, position: usize, scope: Scope) {
        let label = position.to_string();
        let scope = Scope { is_anonymous: false, ..scope };
        for found in &mut self.found[first..] {
            if found.reading.device == scope.device && found.reading.ts == scope.ts {
                rename(found, &label, scope);
            }
        }
    }

    /// Where rows share a series and differ in a name-like field, that field joins their names.
    fn tell_apart(&mut self, rows: &[Row], scope: Scope) {
        if rows.len() < 2 {
            return;
        }
        for (key, is_number) in self.candidates(rows) {
            let labels = Vec::from_iter(rows.iter().map(|row| self.label(row, key)));
            for index in self.differing(rows, &labels, is_number) {
                let row = &rows[index];
                let Some(label) = &labels[index] else { continue };
                let is_anonymous =
                    scope.is_anonymous && point::value_of(row.fields, scope).is_none();
                for found in &mut self.found[row.found.clone()] {
                    found.is_label |= found.certainty == Some(Certainty::Likely)
                        && found.reading.metric.rsplit('.').next() == Some(key);
                    rename(found, label, Scope { is_anonymous, ..scope });
                }
                self.leave_out_key(key, &row.fields[key], scope, reasons::LABEL_BY_NEIGHBOURS);
            }
        }
    }

    /// The rows of every series that has two labels. Numbers may only count the rows, so they
    /// matter only for one time.
    fn differing(&self, rows: &[Row], labels: &[Option<Cow<str>>], is_number: bool) -> Vec<usize> {
        let mut owners = HashMap::new();
        let mut shared = HashSet::new();
        // A field that no row has a value for, such as a remark, is no series.
        let all = rows.iter().flat_map(|row| &self.found[row.found.clone()]);
        let mut read = None;
        let mut is_read = |series| {
            let readings = || all.clone().filter(|found| !found.is_failure).map(Found::series);
            read.get_or_insert_with(|| HashSet::<_>::from_iter(readings())).contains(&series)
        };
        for (row, label) in rows.iter().zip(labels).filter(|(_, label)| label.is_some()) {
            for found in &self.found[row.found.clone()] {
                let time = found.reading.ts.filter(|_| is_number);
                if *owners.entry((found.series(), time)).or_insert(label) != label
                    && is_read(found.series())
                {
                    shared.insert(found.series());
                }
            }
        }
        let is_shared = |found: &Found| shared.contains(&found.series());
        let differs = |index: &usize| self.found[rows[*index].found.clone()].iter().any(is_shared);
        if shared.is_empty() { Vec::new() } else { (0..rows.len()).filter(differs).collect() }
    }

    /// Each with whether it is a number. Text comes first.
    fn candidates<'j>(&self, rows: &[Row<'j>]) -> Vec<(&'j str, bool)> {
        let mut candidates: Vec<(&str, bool)> = Vec::new();
        for row in rows {
            for key in row.fields.keys() {
                if candidates.len() < MAX_CANDIDATES
                    && candidates.iter().all(|(known, _)| known != key)
                    && let Some(label) = self.label(row, key)
                {
                    candidates.push((key, values::is_digits(&label)));
                }
            }
        }
        candidates.sort_by_key(|(_, is_number)| *is_number);
        candidates
    }

    fn label<'j>(&self, row: &Row<'j>, key: &str) -> Option<Cow<'j, str>> {
        let json = row.fields.get(key)?;
        match keys::role(key) {
            // Beside a device, it numbers the table's rows.
            Role::Id if identity::stated(row.fields).is_some() => None,
            Role::Id | Role::Label => identity::label(json),
            Role::Plain if keys::is(key, "metric") => None,
            _ => self.name_like(key, json),
        }
    }
}

/// The label names a device where nothing else has, and otherwise joins the metric's name.
fn rename(found: &mut Found, label: &str, scope: Scope) {
    let reading = &mut found.reading;
    if scope.is_anonymous && reading.device == scope.device {
        reading.device = bounded(&identity::within(scope.device, label));
    } else {
        let rest = reading.metric.strip_prefix(scope.path).unwrap_or(&reading.metric);
        let path = scope.join(label);
        reading.metric = Scope { path: &path, ..scope }.join(rest.trim_start_matches('.'));
    }
}
