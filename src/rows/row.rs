//! A row, and the ways to name one of its fields.

use std::{borrow::Cow, fmt, sync::Arc};

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Map, Value as Json};

use super::number::plain;
use crate::decode::untyped;

/// A source's rows, which panels share.
pub type Rows = Vec<Arc<Row>>;

/// Named cells. A field whose name starts with `@` is keywall's own: it is never picked by
/// guessing, and answers to the name without the `@` if no other field has that.
#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    fields: Map<String, Json>,
    pub shape: Shape,
    /// The place of a field that also answers to `value`.
    value_at: Option<u8>,
}

/// What the stored value was.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Bare,
    Array,
    Object,
}

/// A field's name, in any letter case, or a JSON Pointer.
#[derive(Clone, Debug, PartialEq, Hash, Deserialize)]
#[serde(transparent)]
pub struct Field(String);

impl Row {
    fn new(fields: Map<String, Json>, shape: Shape) -> Self {
        Self { fields, shape, value_at: None }
    }

    /// An array's elements are the fields `0`, `1`…, and a pair is also a name and a value.
    pub fn of(value: Json) -> Self {
        let value = if value.is_array() { untyped(&value).clone() } else { value };
        match value {
            Json::Object(fields) => Self::new(fields, Shape::Object),
            Json::Array(cells) => {
                let pair = ["@name", "@value"].map(String::from).into_iter().zip(cells.clone());
                let numbered = (0_u32..).map(|index| index.to_string()).zip(cells);
                Self::new(numbered.chain(pair).collect(), Shape::Array)
            }
            bare => Self::new(Map::from_iter([("value".into(), bare)]), Shape::Bare),
        }
    }

    /// The fields of a value that is an object join the row, unless their names are taken. A name
    /// that several of the objects have would stand for any of them, so it stays inside.
    pub fn of_fields(pairs: impl IntoIterator<Item = (String, Json)>) -> Self {
        let mut fields: Map<_, _> = pairs.into_iter().collect();
        let mut inner: IndexMap<&String, Option<&Json>> = IndexMap::new();
        for (name, cell) in fields.values().filter_map(Json::as_object).flatten() {
            inner.entry(name).and_modify(|only| *only = None).or_insert(Some(cell));
        }
        let inner: Vec<_> = inner
            .into_iter()
            .filter_map(|(name, only)| Some((name.clone(), only?.clone())))
            .collect();
        for (name, cell) in inner {
            fields.entry(name).or_insert(cell);
        }
        Self::new(fields, Shape::Object)
    }

    /// A hash that stands for one thing. The `name` beside a measured value is that of the
    /// measurement, and not of the thing.
    pub fn of_hash(pairs: Vec<(String, Json)>) -> Self {
        let names_the_thing = |(name, cell): &(String, Json)| {
            name == "name" || (cell.get("name").is_some() && measured_value(cell).is_none())
        };
        let has_own_name = pairs.iter().any(names_the_thing);
        let mut row = Self::of_fields(pairs);
        if !has_own_name {
            row.fields.shift_remove("name");
        }
        row
    }

    /// A zset's member, which is a name unless it has fields.
    pub fn of_member(member: Json) -> Self {
        match Self::of(member) {
            Self { mut fields, shape: Shape::Bare, .. } => {
                Self::of_fields(fields.remove("value").map(|name| ("name".into(), name)))
            }
            row => row,
        }
    }

    /// A zset's member and its score.
    pub fn ranked(member: Json, score: f64) -> Self {
        let score = Json::from(if score.is_finite() { plain(score) } else { score.to_string() });
        let mut row = Self::of_member(member);
        row.fields.entry("value").or_insert(score.clone());
        row.fields.insert("@score".into(), score);
        row
    }

    /// Adds fields, in place of any with the same names.
    pub fn with(mut self, more: impl IntoIterator<Item = (String, Json)>) -> Self {
        self.fields.extend(more);
        self
    }

    /// Puts a cell in the place of this field's, however the row spells that.
    pub fn with_cell(mut self, field: &Field, cell: Json) -> Self {
        let name = field.name();
        let spelt_otherwise = || {
            let as_value = self.name_of_value().filter(|_| name == "value");
            let names = self.fields.keys().map(String::as_str);
            as_value.or(names.into_iter().find(|known| known.eq_ignore_ascii_case(name)))
        };
        let known = if self.fields.contains_key(name) { None } else { spelt_otherwise() };
        self.fields.insert(known.unwrap_or(name).to_owned(), cell);
        // A bare value that gains a field is a record.
        if self.fields.len() > 1 && self.shape == Shape::Bare {
            self.shape = Shape::Object;
        }
        self
    }

    /// The same row in less memory, since a parsed object has room for more fields.
    pub fn compacted(self) -> Self {
        let mut fields = Map::with_capacity(self.fields.len());
        self.fields.into_iter().for_each(|(name, cell)| _ = fields.insert(name, cell));
        Self { fields, ..self }
    }

    /// Lets the field of this name answer to `value` too.
    pub fn take_as_value(&mut self, name: &str) {
        let place = self.fields.keys().position(|known| known == name);
        self.value_at = place.and_then(|place| place.try_into().ok());
    }

    /// The name of the field that answers to `value` too.
    pub fn name_of_value(&self) -> Option<&str> {
        self.fields.keys().nth(self.value_at?.into()).map(String::as_str)
    }

    fn as_value(&self, name: &str) -> Option<&Json> {
        let place = self.value_at.filter(|_| name == "value")?;
        self.fields.values().nth(place.into())
    }

    /// Gives the row the name that it is stored under. One of its own wins, and `key` is then this.
    pub fn named(self, name: &str) -> Self {
        let mut row = self.led_by("name", name.into());
        row.fields.insert("@key".into(), name.into());
        row
    }

    /// Puts a field first, unless the row has its own of that name.
    pub fn led_by(mut self, name: &str, cell: Json) -> Self {
        if !self.fields.contains_key(name) {
            self.fields.shift_insert(0, name.into(), cell);
            self.value_at = self.value_at.and_then(|place| place.checked_add(1));
        }
        Self { shape: Shape::Object, ..self }
    }

    /// An array's elements, or an object's entries, as rows.
    pub fn within(cell: &Json) -> Vec<Self> {
        match untyped(cell) {
            Json::Array(elements) => elements.iter().cloned().map(Self::of).collect(),
            Json::Object(entries) => {
                let named = entries.iter().filter(|(name, _)| !name.starts_with('@'));
                named.map(|(name, value)| Self::of(value.clone()).named(name)).collect()
            }
            bare => vec![Self::of(bare.clone())],
        }
    }

    /// Of a row that was `named`: what was stored under that name.
    pub fn stored_value(&self) -> Json {
        let is_added =
            |name: &str| name == "name" && self.fields.get(name) == self.fields.get("@key");
        let own: Vec<_> = self.fields().filter(|(name, _)| !is_added(name)).collect();
        match &own[..] {
            [(name, cell)] if *name == "value" => (*cell).clone(),
            _ if self.fields.contains_key("@name") => {
                own.into_iter().map(|(_, cell)| cell.clone()).collect()
            }
            _ => Json::Object(
                own.into_iter().map(|(name, cell)| (name.clone(), cell.clone())).collect(),
            ),
        }
    }

    /// A JSON Pointer to the first array of objects inside.
    pub fn path_to_a_list(&self) -> Option<String> {
        fn search(name: &str, cell: &Json) -> Option<String> {
            let rest = match untyped(cell) {
                Json::Array(elements) => untyped(elements.first()?).is_object().then(String::new),
                other => other.as_object()?.iter().find_map(|(name, cell)| search(name, cell)),
            };
            Some(format!("/{name}{}", rest?))
        }
        self.fields().find_map(|(name, cell)| search(name, cell))
    }

    /// Whether the row is from a zset, and its `value` is its score.
    pub fn is_ranked_by_value(&self) -> bool {
        self.fields.get("@score").is_some_and(|score| Some(score) == self.fields.get("value"))
    }

    pub fn fields(&self) -> impl Iterator<Item = (&String, &Json)> {
        let shown = self.fields.iter().filter(|(name, _)| !name.starts_with('@'));
        shown.map(|(name, cell)| (name, untyped(cell)))
    }

    /// A field of keywall's own, whose spelling is known.
    pub fn exactly(&self, name: &str) -> Option<&Json> {
        self.fields.get(name)
    }

    /// Whether the row has the field, even if that is null.
    pub fn has(&self, field: &Field) -> bool {
        self.fields.contains_key(field.name())
            || self.as_value(field.name()).is_some()
            || self.get_whole(field).is_some()
            || self.fields.keys().any(|name| field.is_named(name))
    }

    /// `None` for a null too. An object such as `{"value": 62, "at": …}` gives its value.
    pub fn get(&self, field: &Field) -> Option<&Json> {
        let cell = self.get_whole(field)?;
        Some(measured_value(cell).unwrap_or(cell)).filter(|cell| !cell.is_null())
    }

    /// The unit that the row gives beside a field's number, as in `{"value": 900, "unit": "W"}`.
    pub fn stated_unit(&self, field: &Field) -> Option<&str> {
        let is_main = ["value", "today"].iter().any(|name| field.0.eq_ignore_ascii_case(name));
        let unit = match self.get_whole(field)? {
            Json::Object(wrapper) => wrapper.get("unit"),
            _ => self.fields.get("unit").filter(|_| is_main),
        };
        Some(unit?.as_str()?.trim())
    }

    /// `get`, where an object is wanted with all of its fields.
    pub fn get_whole(&self, field: &Field) -> Option<&Json> {
        let name = field.name();
        let loosely =
            || self.fields.iter().find(|(known, _)| field.is_named(known)).map(|(_, cell)| cell);
        let by_path = || field.is_path().then(|| self.follow(field.steps().into_iter()))?;
        let found =
            self.fields.get(name).or_else(|| self.as_value(name)).or_else(loosely).or_else(by_path);
        found.map(untyped).filter(|cell| !cell.is_null())
    }

    /// Jackson's type wrappers need not be named on the way.
    fn follow(&self, mut path: impl Iterator<Item = String>) -> Option<&Json> {
        fn child<'a>(json: &'a Json, step: &str) -> Option<&'a Json> {
            json.get(step).or_else(|| json.get(step.parse::<usize>().ok()?))
        }
        let first = self.fields.get(&path.next()?)?;
        path.try_fold(first, |json, step| {
            child(json, &step).or_else(|| child(untyped(json), &step))
        })
    }
}

/// The one value of an object that only wraps it, with such things as its time and its unit.
pub fn measured_value(cell: &Json) -> Option<&Json> {
    let is_value = |name: &str| name.eq_ignore_ascii_case("value") || name == "val";
    let (_, value) = cell.as_object()?.iter().find(|(name, _)| is_value(name))?;
    Some(untyped(value)).filter(|value| !value.is_object() && !value.is_array())
}

pub fn text_of(cell: &Json) -> Cow<'_, str> {
    match untyped(cell) {
        Json::Null => "".into(),
        Json::String(text) => text.into(),
        other => other.to_string().into(),
    }
}

impl Field {
    pub fn name(&self) -> &str {
        &self.0
    }

    /// Whether both name one field, in any letter case.
    pub fn is_like(&self, other: &Self) -> bool {
        self.0.eq_ignore_ascii_case(&other.0)
    }

    /// Each field once, in the order in which they first come.
    pub fn distinct(fields: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut distinct = Vec::<Self>::new();
        for field in fields {
            if !distinct.iter().any(|known| known.is_like(&field)) {
                distinct.push(field);
            }
        }
        distinct
    }

    fn is_named(&self, stored: &str) -> bool {
        stored.trim_start_matches('@').eq_ignore_ascii_case(&self.0)
    }

    fn is_path(&self) -> bool {
        self.0.starts_with('/') || self.0.contains('.')
    }

    /// The names that lead to it, whether it is a JSON Pointer, a dotted path or one name.
    pub fn steps(&self) -> Vec<String> {
        let unescaped = |step: &str| step.replace("~1", "/").replace("~0", "~");
        match self.0.strip_prefix('/') {
            Some(pointer) => pointer.split('/').map(unescaped).collect(),
            None => self.0.split('.').map(String::from).collect(),
        }
    }
}

/// Whether a field's name says that it holds ids.
pub fn is_id(name: &str) -> bool {
    name.eq_ignore_ascii_case("id") || name.ends_with("Id") || name.ends_with("_id")
}

impl From<&str> for Field {
    fn from(name: &str) -> Self {
        Self(name.to_owned())
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

crate::base::schema::schemas! {
    Field: { "type": "string", "format": "field" },
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_field_is_found_however_it_is_named() {
        let object = Row::of(json!({ "name": "Pump", "a/b": 1, "Power": 2, "none": null,
            "price": ["shop.Price", { "yuan": ["java.math.BigDecimal", "9.50"] }], "tags": ["x", "y"] }));
        let stream = Row::of_fields([("data".into(), json!({ "t": 3, "data": 4 }))]);
        for (row, field, expected) in [
            (object.clone().named("p1"), "name", Some(json!("Pump"))),
            (object.clone().named("p1"), "key", Some(json!("p1"))),
            (object.clone(), "power", Some(json!(2))),
            (object.clone(), "/a~1b", Some(json!(1))),
            (object.clone(), "/price/yuan", Some(json!("9.50"))),
            (object.clone(), "/price/1/yuan", Some(json!("9.50"))),
            (object.clone(), "tags.1", Some(json!("y"))),
            (object.clone(), "none", None),
            (object, "/price/cents", None),
            (Row::of(json!(["Mon", 5])), "value", Some(json!(5))),
            (Row::of(json!(["Mon", 5])), "/0", Some(json!("Mon"))),
            (Row::of(json!(7)).named("n"), "name", Some(json!("n"))),
            (Row::ranked(json!("m"), 0.1 + 0.2), "value", Some(json!("0.3"))),
            (Row::ranked(json!({ "value": 1 }), 9.0), "value", Some(json!(1))),
            (Row::ranked(json!({ "value": 1 }), 9.0), "score", Some(json!("9"))),
            (stream.clone(), "t", Some(json!(3))),
            (stream, "/data/data", Some(json!(4))),
        ] {
            assert_eq!(row.get(&field.into()), expected.as_ref(), "{field} of {row:?}");
        }
    }
}
