//! Large text, from the settings or from a source.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Drawing, Files, Query, View};
use crate::model::{Period, Several};
use crate::rows::{Field, Meaning};
use crate::sources::{Own, Source, Want};
use crate::store::Result;

const MOST_TEXTS: usize = 100;
const MAX_TEXT_BYTES: usize = 2000;
const USUAL_FIELDS: [&str; 6] = ["value", "text", "message", "content", "title", "name"];

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Notice {
    #[serde(skip_serializing)]
    text: Option<Several<String>>,
    style: Motion,
    turn_every: Period,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Motion {
    Wrap,
    Ticker,
}

impl Default for Notice {
    fn default() -> Self {
        Self { text: None, style: Motion::Wrap, turn_every: Period::secs(8) }
    }
}

/// The texts, in order.
#[derive(Default, Serialize)]
pub struct Data {
    items: Vec<String>,
    /// Which of them are numbers whose thousands the page sets apart.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    amounts: Vec<usize>,
}

/// One text, before it is trimmed.
struct Text {
    words: String,
    is_amount: bool,
}

impl Drawing for Notice {
    type Memory = ();
    type Data = Data;

    fn prepare(&mut self, query: &mut Query, _: &mut Files) -> std::result::Result<(), String> {
        match (&self.text, &query.source) {
            (None, None) => {
                query.source = Some(Source::From(Own::Notices));
                query.check_one_field()
            }
            (Some(_), Some(_)) => Err("give a notice `text` or a source, not both".into()),
            (Some(Several(texts)), None)
                if texts.len() > MOST_TEXTS
                    || texts.iter().any(|text| text.len() > MAX_TEXT_BYTES) =>
            {
                Err(format!("a notice may have {MOST_TEXTS} texts of {MAX_TEXT_BYTES} bytes"))
            }
            (Some(_), None) => Ok(()),
            (None, Some(_)) => query.check_one_field(),
        }
    }

    fn want(&self, query: &Query, (): &()) -> Want {
        query.want(MOST_TEXTS)
    }

    async fn draw(&self, (): &mut (), view: &mut View<'_>) -> Result<Data> {
        let texts = match &self.text {
            Some(Several(texts)) => {
                texts.iter().map(|text| Text { words: text.clone(), is_amount: false }).collect()
            }
            None => texts_in(view)?,
        };
        let mut data = Data::default();
        for text in texts.iter().filter(|text| !text.words.trim().is_empty()) {
            if text.is_amount {
                data.amounts.push(data.items.len());
            }
            data.items.push(text.words.trim().replace("\r\n", "\n"));
        }
        Ok(data)
    }
}

fn texts_in(view: &mut View) -> Result<Vec<Text>> {
    let ((rows, _), query) = (view.rows(MOST_TEXTS)?, view.query);
    // A zset's value is its score, and its text is its member.
    let usual =
        USUAL_FIELDS.iter().skip(usize::from(rows.iter().any(|row| row.is_ranked_by_value())));
    let candidates: Vec<Field> = if query.fields.is_empty() {
        usual.map(|name| (*name).into()).collect()
    } else {
        query.fields.clone()
    };
    let cells: Vec<_> =
        rows.iter().filter_map(|row| candidates.iter().find_map(|field| row.get(field))).collect();
    if cells.is_empty() && !rows.is_empty() {
        return Err(view.mismatch("Name the one that holds the text in `field`"));
    }
    if cells.len() < rows.len() {
        view.note_unreadable(rows.len() - cells.len(), "a row has no text".into());
    }
    // A notice of digits alone is a number to ring or to call out, unless the settings say more.
    let names = query.fields.iter().map(Field::name).chain(["text"]);
    let meaning = Meaning::of(&query.style, names);
    let text = |cell| {
        let shown = query.style.show(cell, view.decoder);
        Text { is_amount: meaning.groups(&shown.text), words: query.style.with_unit(shown) }
    };
    Ok(cells.into_iter().map(text).collect())
}
