//! TOML and JSON into trees.

use serde_json::Value as Json;
use toml::de::{DeTable, DeValue};

use super::{Location, Node, Origin, Result, Value, syntax};
use crate::base::message;

/// The parser limits brackets and dotted names apart, so together they could nest thousands deep.
const MAX_DEPTH: usize = 32;

impl Node {
    /// Parses the text of a settings file.
    pub fn from_toml(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}');
        let lines = Lines::of(text);
        match DeTable::parse(text) {
            Ok(root) => {
                let location = Location::root(Origin::File { line: 1 });
                lines.convert(DeValue::Table(root.into_inner()), location)
            }
            Err(error) => {
                let line = lines.number_at(error.span().map_or(0, |span| span.start));
                let written = text.lines().nth(line - 1).unwrap_or_default();
                let advice = syntax::explain(error.message(), written);
                Err(Location::root(Origin::File { line }).mistake(advice))
            }
        }
    }

    /// Converts the part of the console's document that is at `location`.
    pub fn from_json(json: &Json, location: Location) -> Self {
        let child = |name: &str, json| Self::from_json(json, location.child(name));
        let value = match json {
            Json::Null => Value::Null,
            Json::Bool(flag) => Value::Bool(*flag),
            Json::Number(number) => match number.as_i128() {
                Some(whole) => Value::Integer(whole),
                None => Value::Float(number.as_f64().unwrap_or_default()),
            },
            Json::String(text) => Value::Text(text.clone()),
            Json::Array(items) => {
                let items = items.iter().enumerate();
                Value::List(items.map(|(index, item)| child(&index.to_string(), item)).collect())
            }
            Json::Object(entries) => {
                let set = entries.iter().filter(|(_, entry)| !entry.is_null());
                Value::Table(set.map(|(name, entry)| (name.clone(), child(name, entry))).collect())
            }
        };
        Self { value, location }
    }
}

/// The offset of each line break in a file, to give its values their line numbers.
struct Lines(Vec<usize>);

impl Lines {
    fn of(text: &str) -> Self {
        Self(text.match_indices('\n').map(|(offset, _)| offset).collect())
    }

    fn number_at(&self, offset: usize) -> usize {
        self.0.partition_point(|&line_break| line_break < offset) + 1
    }

    fn convert(&self, value: DeValue, location: Location) -> Result<Node> {
        if location.path.len() > MAX_DEPTH {
            let cause = message!("settings may be nested at most {MAX_DEPTH} deep", MAX_DEPTH);
            return Err(location.mistake(cause));
        }
        let too_large = || location.mistake(message!("this number is too large"));
        let child = |name: &str, offset, value| {
            let origin = Origin::File { line: self.number_at(offset) };
            self.convert(value, Location { origin, ..location.child(name) })
        };
        let value = match value {
            DeValue::Boolean(flag) => Value::Bool(flag),
            DeValue::Integer(digits) => Value::Integer(
                i128::from_str_radix(digits.as_str(), digits.radix()).map_err(|_| too_large())?,
            ),
            DeValue::Float(digits) => {
                let is_as_written = |n: &f64| !n.is_infinite() || digits.as_str().contains("inf");
                let number = digits.as_str().parse().ok().filter(is_as_written);
                Value::Float(number.ok_or_else(too_large)?)
            }
            DeValue::String(text) => Value::Text(text.into_owned()),
            DeValue::Datetime(time) => Value::Text(time.to_string()),
            DeValue::Array(items) => {
                let items = items.into_iter().enumerate().map(|(index, item)| {
                    child(&index.to_string(), item.span().start, item.into_inner())
                });
                Value::List(items.collect::<Result<_>>()?)
            }
            DeValue::Table(entries) => {
                let mut entries = Vec::from_iter(entries);
                entries.sort_by_key(|(name, _)| name.span().start);
                let entries = entries.into_iter().map(|(name, value)| {
                    let node = child(name.get_ref(), name.span().start, value.into_inner())?;
                    Ok((name.into_inner().into_owned(), node))
                });
                Value::Table(entries.collect::<Result<_>>()?)
            }
        };
        Ok(Node { value, location })
    }
}
