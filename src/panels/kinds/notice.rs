//! Large text, from the settings or from a source.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::{Message, Period, Several, message};
use crate::panels::view::{Cell, LimitedField};
use crate::panels::{Files, Kind, Query, View};
use crate::rows::{Field, Meaning, Row, Verdict, shortened, text_of};
use crate::sources::{Builtin, Source, Want};
use crate::store::{self, KeyType};

const MOST_TEXTS: usize = 100;
const MAX_TEXT_BYTES: usize = 2000;
const MAX_LABEL_BYTES: usize = 100;
const USUAL_FIELDS: [&str; 6] = ["value", "text", "message", "content", "title", "name"];

/// The options of a `notice` panel.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Notice {
    #[serde(skip_serializing)]
    text: Option<Several<String>>,
    style: Motion,
    turn_every: Period,
}

/// Whether the texts turn as pages, or scroll.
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
    /// For each text, its Chinese where that differs. Empty if none does.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    items_zh: Vec<Option<String>>,
    /// Which of them are numbers whose thousands the page sets apart.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    amounts: Vec<usize>,
    /// For each text, what stands before it. Empty without `label`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    labels: Vec<String>,
    /// For each text, what the limits make of it. Empty if they mark none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    verdicts: Vec<Verdict>,
}

/// One text, before it is trimmed.
#[derive(Default)]
struct Text {
    words: String,
    words_zh: Option<String>,
    is_amount: bool,
    label: String,
    verdict: Verdict,
}

impl Kind for Notice {
    type Memory = ();
    type Data = Data;

    fn prepare(&mut self, query: &mut Query, _: &mut Files) -> Result<(), Message> {
        match (&self.text, &query.source) {
            (None, None) => {
                query.source = Some(Source::From(Builtin::Notices));
                query.check_one_field()
            }
            (Some(_), Some(_)) => {
                Err(message!("give a notice `text` or a source, not both").about("text"))
            }
            (Some(Several(texts)), None)
                if texts.len() > MOST_TEXTS
                    || texts.iter().any(|text| text.len() > MAX_TEXT_BYTES) =>
            {
                Err(message!(
                    "a notice may have {MOST_TEXTS} texts of {MAX_TEXT_BYTES} bytes",
                    MOST_TEXTS,
                    MAX_TEXT_BYTES
                )
                .about("text"))
            }
            (Some(_), None) => Ok(()),
            (None, Some(_)) => query.check_one_field(),
        }
    }

    fn want(&self, query: &Query, (): &()) -> Want {
        query.want(MOST_TEXTS)
    }

    async fn draw(&self, (): &mut (), view: &mut View<'_>) -> store::Result<Data> {
        let texts = match &self.text {
            Some(Several(texts)) => {
                texts.iter().map(|text| Text { words: text.clone(), ..Text::default() }).collect()
            }
            None => texts_in(view)?,
        };
        let mut data = Data::default();
        for text in texts.iter().filter(|text| !text.words.trim().is_empty()) {
            if text.is_amount {
                data.amounts.push(data.items.len());
            }
            data.items.push(text.words.trim().replace("\r\n", "\n"));
            data.items_zh.push(text.words_zh.clone());
            data.labels.push(text.label.clone());
            data.verdicts.push(text.verdict);
        }
        if data.items_zh.iter().all(Option::is_none) {
            data.items_zh.clear();
        }
        if data.labels.iter().all(String::is_empty) {
            data.labels.clear();
        }
        if data.verdicts.iter().all(|verdict| verdict.level.is_none()) {
            data.verdicts.clear();
        }
        Ok(data)
    }
}

fn texts_in(view: &mut View) -> store::Result<Vec<Text>> {
    let rows = view.rows(MOST_TEXTS)?;
    let query = view.query;
    // A zset's value is its score, and its text is its member.
    let usual =
        USUAL_FIELDS.iter().skip(usize::from(rows.iter().any(|row| row.is_ranked_by_value())));
    let candidates: Vec<Field> = if query.fields.is_empty() {
        usual.map(|name| (*name).into()).collect()
    } else {
        query.fields.clone()
    };
    let field_of = |row: &Row| candidates.iter().find(|field| row.get(field).is_some());
    let with_text = rows.iter().filter(|row| field_of(row).is_some()).count();
    if with_text == 0 && !rows.is_empty() {
        return Err(view.mismatch(message!("Name the one that holds the text in `field`")));
    }
    if with_text < rows.len() {
        view.note_unreadable(rows.len() - with_text, message!("a row has no text"));
    }
    let unshown = view
        .rows_left_to_judge(&rows, &[LimitedField { field: &query.field(), style: &query.style }]);
    let mut texts = Vec::new();
    for (place, row) in rows.iter().chain(&unshown).enumerate() {
        texts.extend(field_of(row).map(|field| text_in(row, field, place, view)));
    }
    texts.truncate(with_text);
    Ok(texts)
}

/// `place` tells a row that has no name from the others.
fn text_in(row: &Row, field: &Field, place: usize, view: &mut View) -> Text {
    let query = view.query;
    let cell = row.get(field);
    // The text itself may be masked, so it never serves as its own name.
    let name_in = |field: &Field| {
        let is_the_text = |name: &&_| cell.is_some_and(|cell| std::ptr::eq(*name, cell));
        row.get(field).filter(|name| !is_the_text(name)).map(text_of)
    };
    let label = query.label.as_ref().and_then(name_in);
    let name = label.clone().or_else(|| name_in(&"name".into())).unwrap_or_default();
    let is_told_by_place = name.is_empty() && view.contents.holds != Some(KeyType::Stream);
    let subject = if is_told_by_place { place.to_string() } else { name.to_string() };
    let shown_name = || query.shown_name(&name).to_owned();
    let mut shown = view.show_labelled(&subject, shown_name, Cell::of(row, field), &query.style);
    if label.is_none() {
        shown.text = query.shown_name(&shown.text).to_owned();
    }
    // A notice of digits alone is a number to dial or to call out, unless the settings say more.
    let names = query.fields.iter().map(Field::name).chain(["text"]);
    Text {
        is_amount: Meaning::of(&query.style, names).groups(&shown.text),
        label: shortened(query.shown_name(&label.unwrap_or_default()), MAX_LABEL_BYTES),
        verdict: shown.verdict,
        words_zh: query.style.with_unit_zh(&shown),
        words: query.style.with_unit(shown),
    }
}
