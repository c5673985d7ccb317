//! Data that back-references share. Each value knows what it will weigh as JSON, where nothing is
//! shared, so a stream that would blow up is refused before it does.

use std::rc::Rc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value as Json};

/// About what a value takes in memory, without its text.
pub const VALUE_BYTES: usize = 150;

/// A value from a stream. A clone shares its data.
#[derive(Clone)]
pub struct Value(Rc<Node>);

/// A value's data, with its size as JSON and its depth.
struct Node {
    shape: Shape,
    weight: usize,
    depth: usize,
}

/// The kinds of data that a value may be.
pub enum Shape {
    Plain(Json),
    Bytes(Vec<u8>),
    List(Vec<Value>),
    Map(Vec<(Value, Value)>),
}

impl Value {
    pub fn new(shape: Shape) -> Self {
        let (inner, depth) = match &shape {
            Shape::Plain(json) => (json.as_str().map_or(0, str::len), 0),
            Shape::Bytes(bytes) => (bytes.len().div_ceil(3) * 4, 0),
            Shape::List(items) => sum(items.iter().map(|item| (item.weight(), item.depth()))),
            Shape::Map(entries) => sum(entries.iter().flat_map(|(key, value)| {
                [(key.weight() - VALUE_BYTES, key.depth()), (value.weight(), value.depth())]
            })),
        };
        Self(Rc::new(Node { shape, weight: inner.saturating_add(VALUE_BYTES), depth }))
    }

    pub fn plain(json: impl Into<Json>) -> Self {
        Self::new(Shape::Plain(json.into()))
    }

    pub fn list(items: impl IntoIterator<Item = Self>) -> Self {
        Self::new(Shape::List(items.into_iter().collect()))
    }

    pub fn map(entries: impl IntoIterator<Item = (Self, Self)>) -> Self {
        Self::new(Shape::Map(entries.into_iter().collect()))
    }

    pub fn shape(&self) -> &Shape {
        &self.0.shape
    }

    pub fn weight(&self) -> usize {
        self.0.weight
    }

    pub fn depth(&self) -> usize {
        self.0.depth
    }

    /// What it took to make this from values that were there already.
    pub fn own_bytes(&self) -> usize {
        match self.shape() {
            Shape::Plain(_) | Shape::Bytes(_) => self.weight() - VALUE_BYTES,
            Shape::List(items) => size_of_val(&items[..]),
            Shape::Map(entries) => size_of_val(&entries[..]),
        }
    }

    pub fn as_plain(&self) -> Option<&Json> {
        if let Shape::Plain(json) = self.shape() { Some(json) } else { None }
    }

    pub fn as_str(&self) -> Option<&str> {
        self.as_plain()?.as_str()
    }

    pub fn as_list(&self) -> Option<&[Self]> {
        if let Shape::List(items) = self.shape() { Some(items) } else { None }
    }

    pub fn to_json(&self) -> Json {
        match self.shape() {
            Shape::Plain(json) => json.clone(),
            Shape::Bytes(bytes) => base64_text(bytes).into(),
            Shape::List(items) => items.iter().map(Self::to_json).collect(),
            Shape::Map(entries) => object_of(entries).into(),
        }
    }

    /// A key that is an object is named by its values. JSON here would double its escapes at each level.
    fn to_name(&self) -> String {
        let joined = |names: Vec<String>| names.join(",");
        match self.shape() {
            Shape::Plain(Json::String(text)) => text.clone(),
            Shape::Plain(other) => other.to_string(),
            Shape::Bytes(bytes) => BASE64_STANDARD.encode(bytes),
            Shape::List(items) => joined(items.iter().map(Self::to_name).collect()),
            Shape::Map(entries) => {
                joined(entries.iter().map(|(_, value)| value.to_name()).collect())
            }
        }
    }
}

/// Some bytes spell `1234` or `12kW` in Base64, and must not pass for a number.
fn base64_text(bytes: &[u8]) -> String {
    let text = BASE64_STANDARD.encode(bytes);
    let is_number = text.parse::<f64>().is_ok()
        || text.eq_ignore_ascii_case("true")
        || crate::decode::quantity::with_unit(&text).is_some();
    if is_number { format!("base64:{text}") } else { text }
}

/// The weight and the depth of what holds these.
fn sum(parts: impl Iterator<Item = (usize, usize)>) -> (usize, usize) {
    parts.fold((0, 1), |(total, deepest), (weight, depth)| {
        (total.saturating_add(weight), deepest.max(depth + 1))
    })
}

/// The keys `1` and `"1"` share a name, as does a field with one that it hides. The later keeps it,
/// and the earlier gains `#` and a number.
fn object_of(entries: &[(Value, Value)]) -> Map<String, Json> {
    let mut object = Map::new();
    let mut clashes = 0;
    for (key, value) in entries {
        let Some(earlier) = object.insert(key.to_name(), value.to_json()) else { continue };
        let free_name = loop {
            clashes += 1;
            let name = format!("{}#{clashes}", key.to_name());
            if !object.contains_key(&name) {
                break name;
            }
        };
        object.insert(free_name, earlier);
    }
    object
}
