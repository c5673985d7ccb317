//! Lets serde read a tree. Every error leaves with the location of the node that caused it.

use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeOwned, DeserializeSeed, Visitor};

use super::{Mistake, Node, Problem, Result, Value};
use crate::base::message;

/// A node, or some of a table's entries, as serde's input.
pub struct Deserializer<'a> {
    pub(super) node: &'a mut Node,
    pub(super) selection: Selection<'a>,
}

/// Which of a table's entries are read.
#[derive(Clone, Copy)]
pub(super) enum Selection<'a> {
    Only(&'a [&'static str]),
    /// The others have been read already, and so are valid names too.
    Except(&'a [&'static str]),
}

impl<'a> Deserializer<'a> {
    pub(super) fn of(node: &'a mut Node) -> Self {
        Self { node, selection: Selection::Except(&[]) }
    }

    pub(super) fn read<T: DeserializeOwned>(self) -> Result<T> {
        self.read_with(|input| T::deserialize(input))
    }

    /// Also places the mistakes that a type finds once it has its value, as in a `TryFrom`.
    pub(super) fn read_with<T>(self, read: impl FnOnce(Deserializer) -> Result<T>) -> Result<T> {
        let Self { node, selection } = self;
        read(Deserializer { node, selection }).map_err(|mistake| mistake.or_within(node))
    }

    fn visit<'de, V: Visitor<'de>>(self, visitor: V, is_struct: bool) -> Result<V::Value> {
        let selection = self.selection;
        match &mut self.node.value {
            Value::Null => Err(Problem::NullInList.into()),
            Value::Bool(flag) => visitor.visit_bool(*flag),
            Value::Integer(number) => match (i64::try_from(*number), u64::try_from(*number)) {
                (Ok(number), _) => visitor.visit_i64(number),
                (_, Ok(number)) => visitor.visit_u64(number),
                _ => Err(message!("this number is too large").into()),
            },
            Value::Float(number) => visitor.visit_f64(*number),
            Value::Text(text) => visitor.visit_str(text),
            Value::List(items) => visitor.visit_seq(Items(items.iter_mut())),
            Value::Table(entries) => {
                let is_selected = |name: &str| match selection {
                    Selection::Only(names) => names.contains(&name),
                    Selection::Except(names) => !names.contains(&name),
                };
                let mut entries =
                    Vec::from_iter(entries.iter_mut().filter(|(name, _)| is_selected(name)));
                // Settings are read as they are written, so that the first mistake is the one
                // named. The order of the user's own names must make no difference.
                if !is_struct {
                    entries.sort_by_key(|(name, _)| *name);
                }
                visitor.visit_map(Entries { entries: entries.into_iter(), value: None, selection })
            }
        }
    }
}

impl<'de> de::Deserializer<'de> for Deserializer<'_> {
    type Error = Mistake;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.visit(visitor, false)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        self.node.normalise_names(fields)?;
        self.visit(visitor, true)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        self.node.normalise_text(variants);
        match self.node.as_text() {
            Some(text) => visitor.visit_enum(StrDeserializer::new(text)),
            None => Err(message!("expected text in \"quotes\"").into()),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.node.value {
            Value::Null => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        bool u8 u16 u32 u64 i8 i16 i32 i64 f32 f64 char str string bytes byte_buf
        unit unit_struct seq tuple tuple_struct map identifier
    }
}

/// The items of a list that are yet to be read.
struct Items<'a>(std::slice::IterMut<'a, Node>);

impl<'de> de::SeqAccess<'de> for Items<'_> {
    type Error = Mistake;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        let Some(item) = self.0.next() else { return Ok(None) };
        Deserializer::of(item).read_with(|input| seed.deserialize(input)).map(Some)
    }
}

/// The entries of a table that are yet to be read.
struct Entries<'a> {
    entries: std::vec::IntoIter<(&'a String, &'a mut Node)>,
    /// The value whose name was read last.
    value: Option<&'a mut Node>,
    selection: Selection<'a>,
}

impl<'de> de::MapAccess<'de> for Entries<'_> {
    type Error = Mistake;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>> {
        let Some((name, value)) = self.entries.next() else { return Ok(None) };
        let key =
            seed.deserialize(StrDeserializer::<Mistake>::new(name)).map_err(|mut mistake| {
                if let Problem::Unknown { known, .. } = &mut mistake.problem
                    && let Selection::Except(taken) = self.selection
                {
                    known.extend(taken.iter().map(|name| name.to_string()));
                }
                value.location.mistake(mistake.problem)
            })?;
        self.value = Some(value);
        Ok(Some(key))
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value> {
        let value = self.value.take().expect("serde reads a name before its value");
        Deserializer::of(value).read_with(|input| seed.deserialize(input))
    }
}
