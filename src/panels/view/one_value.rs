//! The one value of a source, for any kind that shows one.

use std::sync::Arc;

use serde_json::Value as Json;

use super::{Cell, View};
use crate::base::{digest, message};
use crate::rows::{Field, Reduce, Row, Rows, Shape, Shown, number_in, shortened, text_of};
use crate::sources::{ENTRIES_TO_SEARCH, Want};
use crate::store::{Cause, Error, KeyType, Result};

const MAX_CAPTION_BYTES: usize = 100;

impl View<'_> {
    /// The value of a kind that wants `Query::want_one`, through the panel's formats and limits.
    pub async fn one_value(&mut self, if_missing: Option<&Json>) -> Result<Shown> {
        let style = &self.query.style;
        // A figure that could not be worked out is not missing, and nor is one that is not read yet.
        let if_missing = if_missing.filter(|_| !self.query.is_derived && !self.contents.is_unknown);
        let value = self.one_cell(if_missing.is_some()).await?;
        // It goes as text, so that it keeps its digits.
        let value = value.or(if_missing.map(|value| text_of(value).into()));
        // Text would pass every limit in silence.
        if value.as_ref().is_some_and(|value| style.has_limits() && !style.can_judge(value)) {
            let reason = message!(
                "the value in {} is not a number, so its limits cannot judge it; `states` can give text a level",
                self.source()
            );
            return Err(Error::new(Cause::WrongType, reason));
        }
        let row = self.first.clone();
        let field = self.query.field();
        let cell = Cell { value: value.as_ref(), origin: row.as_deref().map(|row| (row, &field)) };
        Ok(self.show_cell("", cell, style))
    }

    /// That value as it is stored.
    pub(super) async fn one_cell(&mut self, has_stand_in: bool) -> Result<Option<Json>> {
        if self.contents.is_unknown {
            return Ok(None);
        }
        let is_left_out = has_stand_in && self.leaves_out_field();
        let value = if is_left_out { None } else { self.stored_value()? };
        // What cannot be read is not missing.
        if value.is_none() && has_stand_in {
            self.require_all_read()?;
        }
        let is_a_length = self.query.want_one() == Want::Length && self.was_collection().await;
        self.caveats.absence.take_if(|_| has_stand_in || is_a_length);
        Ok(value.map(with_exponent_read).or(is_a_length.then(|| 0.into())))
    }

    /// The row that the value is from. It follows `one_value`.
    pub fn row_of_value(&self) -> Option<&Row> {
        let unstepped = self.part.rows.first().filter(|_| !self.query.has_steps());
        self.first.as_ref().or(unstepped).map(|row| &**row)
    }

    /// What the value is of, where `label` or `names` says so. It follows `one_value`.
    pub fn caption(&self) -> Option<String> {
        let query = self.query;
        let row = self.row_of_value();
        let text_in = |field: &Field| Some(text_of(row?.get(field)?).into_owned());
        // The value itself may be masked.
        let label = query.label.as_ref().filter(|label| **label != query.field());
        let name = match label.and_then(text_in) {
            Some(stored) => query.shown_name(&stored).to_owned(),
            None => {
                let stored = text_in(&"name".into()).into_iter().chain([query.field().to_string()]);
                stored.filter_map(|stored| query.names.get(&stored)).next()?.clone()
            }
        };
        Some(shortened(&name, MAX_CAPTION_BYTES))
    }

    /// Whether the rows are records that all leave out the panel's field, as a serializer does with
    /// a null or a zero.
    fn leaves_out_field(&self) -> bool {
        let field = self.query.field();
        let leaves_it_out = |row: &Arc<Row>| row.shape == Shape::Object && !row.has(&field);
        // The field may be in an entry that is too far back to have been read.
        let has_unread_entries =
            self.contents.holds == Some(KeyType::Stream) && self.length > ENTRIES_TO_SEARCH;
        !self.query.fields.is_empty()
            && !has_unread_entries
            && self.query.steps.reduce != Some(Reduce::Count)
            && !self.is_of_devices()
            && !self.part.rows.is_empty()
            && self.part.rows.iter().all(leaves_it_out)
    }

    fn stored_value(&mut self) -> Result<Option<Json>> {
        let query = self.query;
        let field = query.field();
        let is_list_of_figures =
            self.contents.is_table || (self.contents.is_pulled && self.contents.is_one_value);
        // `SELECT count(*)` fills a list whose length is always 1.
        if is_list_of_figures && *self.want == Want::Length && !query.has_steps() {
            let reason = message!(
                "{} has columns: name one in `field`, or count its rows with reduce = \"count\"",
                self.source()
            );
            return Err(Error::new(Cause::WrongType, reason));
        }
        if !self.contents.exists && query.steps.reduce != Some(Reduce::Count) {
            return Ok(None);
        }
        let rows = self.candidate_rows(&field)?;
        self.caveats.cut.take_if(|_| !self.part.is_cut);
        if rows.is_empty()
            && !query.has_steps()
            && let Some(reason) = &self.caveats.unreadable_reason
        {
            return Err(self.unreadable(reason));
        }
        self.require_a_first(&rows)?;
        let value = rows.first().and_then(|row| row.get(&field));
        if value.is_none() && query.steps.reduce.is_none() {
            if !rows.is_empty() && !self.part.rows.iter().any(|row| row.has(&field)) {
                self.require_all_read()?;
                return Err(match query.fields.first() {
                    Some(field) => self.missing_field("field", field),
                    None => self.mismatch(message!("Name one of those fields in `field`")),
                });
            }
            let is_of_a_hash = self.contents.holds == Some(KeyType::Hash) && !query.has_steps();
            self.caveats.absence = is_of_a_hash.then(|| self.no_such_field(&field));
        }
        if value.is_some_and(|value| value.is_object() || value.is_array()) {
            return Err(self.mismatch(message!(
                "`{field}` holds several values: name one with a JSON Pointer, as in field = \"/{field}/NAME\"",
                field.name().trim_start_matches('/')
            )));
        }
        Ok(value.cloned())
    }

    /// The row that has the value, and after it any that show that there are several.
    fn candidate_rows(&mut self, field: &Field) -> Result<Rows> {
        if self.contents.is_one_value && !self.query.has_steps() {
            return Ok(self.part.rows.to_vec());
        }
        if !self.is_newest_first() || self.part.unreadable > 0 {
            return self.rows(2);
        }
        let mut rows = self.rows(usize::MAX)?;
        let newest = rows.iter().position(|row| row.has(field)).unwrap_or(0);
        self.note_lag(&rows, newest);
        rows.drain(..newest);
        self.first = rows.first().cloned();
        Ok(rows)
    }

    /// Redis deletes a collection when it empties, and its length is then 0, not missing.
    /// A note in keywall's own Redis carries the key's last type across a restart.
    async fn was_collection(&mut self) -> bool {
        let Some(live) = self.live else { return false };
        let subject = digest(("collection", &self.query.source, &self.query.named_connection));
        let known = &mut self.memory.was_collection;
        if known.is_none() {
            *known = live.home.note(subject).await.ok().map(|note| note.as_deref() == Some("1"));
        }
        let is_one = self.contents.holds.map(|kind| kind != KeyType::String);
        if let Some(is_one) = is_one.filter(|is_one| *known != Some(*is_one)) {
            *known = Some(is_one);
            let _ = live.home.set_note(subject, if is_one { "1" } else { "0" }).await;
        }
        *known == Some(true)
    }
}

/// Among rows "1e5" passes for a piece of an id, but a panel's one value is a number if it can be.
fn with_exponent_read(value: Json) -> Json {
    let text = value.as_str().filter(|_| number_in(&value).is_none());
    let signed = text.map(|text| Json::from(text.replace(['e', 'E'], "e+")));
    signed.filter(|signed| number_in(signed).is_some()).unwrap_or(value)
}
