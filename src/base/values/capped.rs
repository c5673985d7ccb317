//! JSON arrays and objects that are refused at the first item past their limit, so that one with
//! too many costs neither memory nor time.

use std::{fmt, marker::PhantomData};

use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};

use crate::base::{Message, message};

/// What the parser fails with.
pub(super) const TOO_MANY: Message = message!("too many items");

/// A JSON array of at most `MOST` items.
pub struct Capped<T, const MOST: usize>(pub Vec<T>);

/// A JSON object of at most `MOST` entries.
pub struct CappedEntries<V, const MOST: usize>(pub Vec<(String, V)>);

impl<'de, T: Deserialize<'de>, const MOST: usize> Deserialize<'de> for Capped<T, MOST> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_seq(Counting::<Self>(PhantomData))
    }
}

impl<'de, V: Deserialize<'de>, const MOST: usize> Deserialize<'de> for CappedEntries<V, MOST> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_map(Counting::<Self>(PhantomData))
    }
}

/// The item past the limit, which fails unread.
enum Surplus {}

impl<'de> Deserialize<'de> for Surplus {
    fn deserialize<D: Deserializer<'de>>(_: D) -> Result<Self, D::Error> {
        Err(D::Error::custom(TOO_MANY))
    }
}

/// The visitor that reads up to the limit.
struct Counting<C>(PhantomData<C>);

impl<'de, T: Deserialize<'de>, const MOST: usize> Visitor<'de> for Counting<Capped<T, MOST>> {
    type Value = Capped<T, MOST>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a sequence")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut input: A) -> Result<Self::Value, A::Error> {
        let items = std::iter::from_fn(|| input.next_element().transpose());
        let items: Vec<T> = items.take(MOST).collect::<Result<_, _>>()?;
        if items.len() == MOST {
            input.next_element::<Surplus>()?;
        }
        Ok(Capped(items))
    }
}

impl<'de, V: Deserialize<'de>, const MOST: usize> Visitor<'de>
    for Counting<CappedEntries<V, MOST>>
{
    type Value = CappedEntries<V, MOST>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut input: A) -> Result<Self::Value, A::Error> {
        let entries = std::iter::from_fn(|| input.next_entry().transpose());
        let entries: Vec<_> = entries.take(MOST).collect::<Result<_, _>>()?;
        if entries.len() == MOST {
            input.next_key::<Surplus>()?;
        }
        Ok(CappedEntries(entries))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::json::{Fault, parse};

    #[test]
    fn nothing_past_the_cap_is_read() {
        let too_deep = format!("[1,2,{}", "[".repeat(100));
        for (text, expected) in [
            ("[]", Ok(vec![])),
            ("[1,2]", Ok(vec![1, 2])),
            ("[1,2,3]", Err(Fault::TooMany)),
            ("[1,2,not JSON", Err(Fault::TooMany)),
            (&too_deep, Err(Fault::TooMany)),
        ] {
            assert_eq!(parse::<Capped<u8, 2>>(text.as_bytes()).map(|items| items.0), expected);
        }
        let entries = |text: &str| parse::<CappedEntries<u8, 1>>(text.as_bytes()).map(|all| all.0);
        assert_eq!(entries(r#"{"a":1}"#), Ok(vec![("a".into(), 1)]));
        assert_eq!(entries(r#"{"a":1,"b":not JSON"#), Err(Fault::TooMany));
    }
}
