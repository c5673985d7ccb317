//! What an object means: a type that Java's library defines, or else its fields.

use super::class::Class;
use super::input::Input;
use super::value::{Shape, Value};
use super::{Fault, Result, collections, numbers, times};
use crate::base::message;

/// The field that names a class whose own format was left out. No Java field can have this name.
const UNREAD: &str = "(not read)";
pub const MISSHAPEN: Fault =
    Fault::Damaged(message!("one of Java's own types in an unknown shape"));

/// The part of an object that one class of its ancestry wrote.
pub struct Layer<'a> {
    pub class: &'a Class,
    /// One for each of the class's fields.
    pub values: Vec<Value>,
    pub extras: Extras,
}

/// What a `writeObject` or a `writeExternal` wrote.
#[derive(Default)]
pub struct Extras {
    pub bytes: Vec<u8>,
    pub values: Vec<Value>,
}

impl Layer<'_> {
    pub fn field(&self, name: &str) -> Result<&Value> {
        let found = self.fields().find(|(known, _)| known.as_str() == Some(name));
        found.map(|(_, value)| value).ok_or(MISSHAPEN)
    }

    pub fn integer(&self, name: &str) -> Result<i64> {
        self.field(name)?.as_plain().and_then(|json| json.as_i64()).ok_or(MISSHAPEN)
    }

    pub fn count(&self, name: &str) -> Result<usize> {
        self.integer(name)?.try_into().map_err(|_| MISSHAPEN)
    }

    pub fn input(&self) -> Input<'_> {
        Input(&self.extras.bytes)
    }

    fn fields(&self) -> impl Iterator<Item = (&Value, &Value)> {
        self.class.fields.iter().map(|(_, name)| name).zip(&self.values)
    }
}

/// A subclass of a known type counts as that type, as it does to Jackson.
pub fn value_of(layers: &[Layer]) -> Result<Value> {
    for (index, layer) in layers.iter().enumerate() {
        if let Some(value) = times::time(layer, &layers[index + 1..])? {
            return Ok(Value::plain(value));
        }
        for read in [numbers::number, collections::collection, other_known] {
            if let Some(value) = read(layer)? {
                return Ok(value);
            }
        }
    }
    Ok(of_fields(layers))
}

fn other_known(layer: &Layer) -> Result<Option<Value>> {
    let first_units = |chars: Option<&Value>, count| {
        let units = chars.and_then(Value::as_str).ok_or(MISSHAPEN)?.encode_utf16().take(count);
        Ok(Value::plain(String::from_utf16_lossy(&units.collect::<Vec<_>>())))
    };
    Ok(Some(match layer.class.name() {
        "java.lang.Boolean"
        | "java.lang.Character"
        | "java.util.concurrent.atomic.AtomicReference" => layer.field("value")?.clone(),
        "java.util.concurrent.atomic.AtomicBoolean" => Value::plain(layer.integer("value")? != 0),
        "java.lang.StringBuffer" => first_units(layer.field("value").ok(), layer.count("count")?)?,
        "java.lang.StringBuilder" => {
            first_units(layer.extras.values.first(), layer.input().i32()? as usize)?
        }
        "java.util.UUID" => {
            let high = layer.integer("mostSigBits")?;
            let low = layer.integer("leastSigBits")?;
            let hex = format!("{high:016x}{low:016x}");
            Value::plain([0..8, 8..12, 12..16, 16..20, 20..32].map(|part| &hex[part]).join("-"))
        }
        "org.springframework.cache.support.NullValue" => Value::plain(()),
        _ => return Ok(None),
    }))
}

fn of_fields(layers: &[Layer]) -> Value {
    let fields = layers.iter().flat_map(Layer::fields);
    let unread = layers
        .iter()
        .filter(|Layer { extras, .. }| !extras.bytes.is_empty() || !extras.values.is_empty())
        .map(|layer| (Value::plain(UNREAD), layer.class.name.clone()));
    Value::map(unread.chain(fields.map(|(name, value)| (name.clone(), value.clone()))))
}

/// The class of an object of which nothing at all could be read.
pub fn wholly_unread(value: &Value) -> Option<&str> {
    let Shape::Map(entries) = value.shape() else { return None };
    match &entries[..] {
        [(name, class)] if name.as_str() == Some(UNREAD) => class.as_str(),
        _ => None,
    }
}
