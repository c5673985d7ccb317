//! Keeps the rows of an array apart, so that two things never become one series.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use serde_json::Value as Json;

use super::found::{Found, bounded};
use super::keys::{self, Object, Role};
use super::walk::{Place, Scope, Walker};
use super::{identity, point, values};

/// How many of the rows' own fields are tried as their names.
const MAX_CANDIDATES: usize = 8;

struct Row<'j> {
    position: usize,
    fields: &'j Object,
    found: Range<usize>,
}

impl Walker<'_> {
    pub fn array(&mut self, items: &[Json], scope: Scope) {
        let rows = self.walk_rows(items, |walker, position, item| match item {
            Json::Object(_) => walker.any(item, Scope { place: Place::Row, ..scope }),
            _ => walker.named(&position.to_string(), item, scope),
        });
        let (rest, is_batch) = (self.tell_apart(rows, scope), scope.place != Place::Inner);
        for row in rest {
            let found = &mut self.found[row.found];
            if is_batch && identity::stated(row.fields).is_some() {
                found
                    .iter_mut()
                    .for_each(|found| found.is_successive = found.reading.ts == scope.ts);
            } else if found.iter().all(|found| found.reading.ts == scope.ts) {
                rename(found, &row.position.to_string(), Scope { is_anonymous: false, ..scope });
            }
        }
    }

    /// Each line is a message, so lines that nothing tells apart came in turn.
    pub fn lines(&mut self, documents: &[Json]) {
        let rows = self.walk_rows(documents, |walker, _, document| walker.document(document));
        if rows.len() > 1 {
            let (origin, _) = self.origin_of(values::untyped(&documents[0]));
            self.tell_apart(rows, Scope::at(&origin));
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
            if let Some(fields) = item.as_object().filter(|_| self.found.len() > before) {
                rows.push(Row { position, fields, found: before..self.found.len() });
            }
        }
        rows
    }

    /// A row with a name has it also when it comes alone, so that its series stays one.
    pub fn label_by_name(&mut self, row: &Object, first: usize, scope: Scope) {
        let by = |role| keys::best(row, role, identity::label);
        let id = || by(Role::Id).filter(|id| !values::is_digits(id));
        let label = by(Role::Label).or_else(id).or_else(|| by(Role::Address));
        if let Some(label) = label.filter(|_| point::value_of(row, scope).is_none()) {
            rename(&mut self.found[first..], &label, scope);
        }
    }

    /// Names the rows that clash by their own fields, and returns those that still clash.
    fn tell_apart<'j>(&mut self, rows: Vec<Row<'j>>, scope: Scope) -> Vec<Row<'j>> {
        let rows = self.clashing(rows);
        for (row, label) in rows.iter().zip(self.best_labels(&rows)) {
            let is_anonymous = scope.is_anonymous && point::value_of(row.fields, scope).is_none();
            rename(&mut self.found[row.found.clone()], &label, Scope { is_anonymous, ..scope });
        }
        self.clashing(rows)
    }

    /// The rows of every series that two rows give a value for one time.
    fn clashing<'j>(&self, mut rows: Vec<Row<'j>>) -> Vec<Row<'j>> {
        if rows.len() < 2 {
            return Vec::new();
        }
        let (mut owners, mut clashes) = (HashMap::new(), HashSet::new());
        for row in &rows {
            for found in &self.found[row.found.clone()] {
                let owner = owners.entry((series(found), found.reading.ts)).or_insert(row.position);
                if *owner != row.position {
                    clashes.insert(series(found));
                }
            }
        }
        let clashes = |found| clashes.contains(&series(found));
        rows.retain(|row| self.found[row.found.clone()].iter().any(clashes));
        rows
    }

    /// Adds the field that tells most rows apart, until no other helps.
    fn best_labels(&self, rows: &[Row]) -> Vec<String> {
        let distinct = |labels: &[String]| {
            let values = rows.iter().zip(labels).flat_map(|(row, label)| {
                let found = self.found[row.found.clone()].iter();
                found.map(move |found| (label, series(found), found.reading.ts))
            });
            values.collect::<HashSet<_>>().len()
        };
        let (mut labels, candidates) = (vec![String::new(); rows.len()], self.candidates(rows));
        loop {
            let with = |key: &&str| -> Vec<String> {
                let longer = rows.iter().zip(&labels).map(|(row, label)| {
                    let own = row.fields.get(*key).and_then(|json| self.label(row, key, json));
                    let parts = [&label[..], own.as_deref().unwrap_or_default()];
                    parts.join(if parts.contains(&"") { "" } else { "." })
                });
                longer.collect()
            };
            match candidates.iter().rev().map(with).max_by_key(|labels| distinct(labels)) {
                Some(better) if distinct(&better) > distinct(&labels) => labels = better,
                _ => return labels,
            }
        }
    }

    /// Text comes before numbers.
    fn candidates<'j>(&self, rows: &[Row<'j>]) -> Vec<&'j str> {
        let mut candidates: Vec<(&str, bool)> = Vec::new();
        for row in rows {
            for (key, json) in row.fields {
                let is_new = candidates.iter().all(|(known, _)| known != key);
                if is_new
                    && candidates.len() < MAX_CANDIDATES
                    && self.label(row, key, json).is_some()
                {
                    candidates.push((key, json.is_number()));
                }
            }
        }
        candidates.sort_by_key(|(_, is_number)| *is_number);
        candidates.into_iter().map(|(key, _)| key).collect()
    }

    fn label<'j>(&self, row: &Row, key: &str, json: &'j Json) -> Option<Cow<'j, str>> {
        let is_name = match keys::role(key) {
            // Beside a device, it numbers the table's rows.
            Role::Id => identity::stated(row.fields).is_none(),
            Role::Hardware | Role::Serial | Role::Address | Role::Label => true,
            Role::Skipped(reason) => reason == super::reasons::IDENTIFIER,
            Role::Plain => {
                let is_value = keys::is_status(key) || keys::is_any(key, &["value", "val", "v"]);
                let is_reading = || {
                    let found = &self.found[row.found.clone()];
                    found.iter().take(64).any(|found| found.reading.metric.ends_with(key))
                };
                json.is_string() && !is_value && !is_reading() && !self.is_time(json)
            }
            _ => false,
        };
        identity::label(json).filter(|_| is_name)
    }

    /// The last resort: a second value for one device, metric and time is `#2.metric`.
    pub fn number_the_repeats(&mut self, first: usize) {
        if self.found.len() < first + 2 {
            return;
        }
        let mut counts = HashMap::new();
        let repeats: Vec<_> = (self.found.iter().enumerate().skip(first))
            .filter(|(_, found)| !found.is_successive)
            .filter_map(|(index, found)| {
                let count = counts.entry((series(found), found.reading.ts)).or_insert(0);
                *count += 1;
                (*count > 1).then_some((index, *count))
            })
            .collect();
        for (index, count) in repeats {
            self.found[index].reading.metric.insert_str(0, &format!("#{count}."));
        }
    }
}

fn series(found: &Found) -> (&str, &str) {
    (&found.reading.device, &found.reading.metric)
}

/// The label names a device where nothing else has, and otherwise joins the metric's name.
fn rename(found: &mut [Found], label: &str, scope: Scope) {
    for Found { reading, .. } in found.iter_mut().filter(|_| !label.is_empty()) {
        if scope.is_anonymous && reading.device == scope.device {
            reading.device = bounded(&identity::within(scope.device, label));
        } else {
            let rest = reading.metric.strip_prefix(scope.path).unwrap_or(&reading.metric);
            let path = scope.join(label);
            reading.metric = Scope { path: &path, ..scope }.join(rest.trim_start_matches('.'));
        }
    }
}
