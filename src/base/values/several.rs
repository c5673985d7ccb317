//! A setting that takes one value or a list of them.

use std::{fmt, marker::PhantomData};

use serde::de::value::SeqAccessDeserializer;
use serde::de::{Deserialize, Deserializer, Error, IntoDeserializer, SeqAccess, Visitor};

/// A list, which may also be written as its only item.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Several<T>(pub Vec<T>);

impl<T> Default for Several<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Several<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(OneOrList(PhantomData)).map(Self)
    }
}

/// The visitor that takes either form.
struct OneOrList<T>(PhantomData<T>);

fn one<'de, T: Deserialize<'de>, E: Error>(
    value: impl IntoDeserializer<'de, E>,
) -> Result<Vec<T>, E> {
    T::deserialize(value.into_deserializer()).map(|one| vec![one])
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for OneOrList<T> {
    type Value = Vec<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("text, or a list of texts")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Vec<T>, E> {
        one(text)
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<Vec<T>, E> {
        one(number)
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<Vec<T>, E> {
        one(number)
    }

    fn visit_bool<E: Error>(self, flag: bool) -> Result<Vec<T>, E> {
        one(flag)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Vec<T>, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(list))
    }
}
