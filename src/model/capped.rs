//! JSON arrays and objects that are counted while they are parsed, so that one with too many
//! items never fills memory.

use std::{fmt, marker::PhantomData};

use serde::de::{Deserialize, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

/// The first `MOST` items, and how many there were.
pub struct Capped<T, const MOST: usize> {
    items: Vec<T>,
    count: usize,
}

/// The same for an object's entries.
pub struct CappedEntries<V, const MOST: usize>(pub Capped<(String, V), MOST>);

impl<T, const MOST: usize> Capped<T, MOST> {
    /// The error is how many there were.
    pub fn whole(self) -> Result<Vec<T>, usize> {
        if self.count > MOST { Err(self.count) } else { Ok(self.items) }
    }
}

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

struct Counting<C>(PhantomData<C>);

impl<'de, T: Deserialize<'de>, const MOST: usize> Visitor<'de> for Counting<Capped<T, MOST>> {
    type Value = Capped<T, MOST>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a sequence")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut input: A) -> Result<Self::Value, A::Error> {
        let items = std::iter::from_fn(|| input.next_element().transpose());
        // One more than is allowed, since an input that has ended cannot be asked again.
        let items: Vec<T> = items.take(MOST + 1).collect::<Result<_, _>>()?;
        let mut count = items.len();
        while count > MOST && input.next_element::<IgnoredAny>()?.is_some() {
            count += 1;
        }
        Ok(Capped { items, count })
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
        let items: Vec<_> = entries.take(MOST + 1).collect::<Result<_, _>>()?;
        let mut count = items.len();
        while count > MOST && input.next_entry::<IgnoredAny, IgnoredAny>()?.is_some() {
            count += 1;
        }
        Ok(CappedEntries(Capped { items, count }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_past_the_cap_are_counted_and_not_kept() {
        for (text, expected) in [
            ("[]", Ok(vec![])),
            ("[1,2]", Ok(vec![1, 2])),
            ("[1,2,3]", Err(3)),
            ("[1,2,3,{},\"x\"]", Err(5)),
        ] {
            assert_eq!(serde_json::from_str::<Capped<u8, 2>>(text).unwrap().whole(), expected);
        }
        let entries = |text| serde_json::from_str::<CappedEntries<u8, 1>>(text).unwrap().0.whole();
        assert_eq!(entries(r#"{"a":1}"#), Ok(vec![("a".into(), 1)]));
        assert_eq!(entries(r#"{"a":1,"b":2,"c":[]}"#), Err(3));
    }
}
