//! The one value of a source, for any kind that shows one.

use serde_json::Value as Json;

use super::View;
use crate::base::digest;
use crate::rows::{Field, Shown, number_in, shortened, text_of};
use crate::sources::Want;
use crate::store::{Cause, Error, KeyType, Result};

const MAX_CAPTION_BYTES: usize = 100;

#[derive(Default)]
pub struct Single {
    /// Redis deletes a collection when it empties, and its length is then 0. `None` until known.
    was_collection: Option<bool>,
}

impl Single {
    pub async fn show(&mut self, view: &mut View<'_>, if_missing: Option<&Json>) -> Result<Shown> {
        let style = &view.query.style;
        let is_left_out = if_missing.is_some() && view.leaves_out_field();
        let cell = if is_left_out { None } else { view.one_cell()? };
        // What cannot be read is not missing.
        if cell.is_none() && if_missing.is_some() {
            view.require_all_read()?;
        }
        let was_collection =
            view.query.want_one() == Want::Length && self.is_collection(view).await;
        // As text, so that it keeps its digits.
        let stand_in = if was_collection {
            Some(0.into())
        } else {
            if_missing.map(|value| text_of(value).into())
        };
        view.caveats.absence.take_if(|_| stand_in.is_some());
        let cell = cell.map(with_exponent_read).or(stand_in);
        // Text would pass every limit in silence.
        if cell.as_ref().is_some_and(|cell| style.has_limits() && !style.can_judge(cell)) {
            let reason = format!(
                "the value in {} is not a number, so its limits cannot judge it; `states` can give text a level",
                view.source()
            );
            return Err(Error::new(Cause::WrongType, reason));
        }
        let row = view.first.clone();
        let field = view.query.field();
        Ok(view.show_in(row.as_deref().map(|row| (row, &field)), "", cell.as_ref(), style))
    }

    /// What the value is of, where `label` or `names` says so. It follows `show`.
    pub fn caption(view: &View) -> Option<String> {
        let query = view.query;
        let row = view.first.as_ref().or(view.part.rows.first().filter(|_| !query.has_steps()));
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

    /// A note in keywall's own Redis carries this across a restart.
    async fn is_collection(&mut self, view: &View<'_>) -> bool {
        let subject = digest(("collection", &view.query.source, &view.query.named_connection));
        let Some(home) = view.home else { return false };
        if self.was_collection.is_none() {
            self.was_collection =
                home.note(subject).await.ok().map(|note| note.as_deref() == Some("1"));
        }
        let is_one = view.contents.holds.map(|kind| kind != KeyType::String);
        if let Some(is_one) = is_one.filter(|is_one| self.was_collection != Some(*is_one)) {
            self.was_collection = Some(is_one);
            let _ = home.set_note(subject, if is_one { "1" } else { "0" }).await;
        }
        self.was_collection == Some(true)
    }
}

/// Among rows "1e5" passes for a piece of an id, but a panel's one value is a number if it can be.
fn with_exponent_read(cell: Json) -> Json {
    let text = cell.as_str().filter(|_| number_in(&cell).is_none());
    let signed = text.map(|text| Json::from(text.replace(['e', 'E'], "e+")));
    signed.filter(|signed| number_in(signed).is_some()).unwrap_or(cell)
}
