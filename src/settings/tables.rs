//! Reads TOML a piece at a time, so that every mistake has a line and the nearest valid name.

use std::{collections::BTreeMap, ops::Range};

use serde::{Deserialize, de::DeserializeOwned};
use toml::Spanned;
use toml::de::{DeTable, DeValue, ValueDeserializer};

use super::mistake::{Mistake, is_general};
use crate::base::{Name, digest, plain_name as plain};

pub const MAX_RESPELLINGS: usize = 200;

pub type Result<T> = std::result::Result<T, Mistake>;

/// Returns the text too, with its names as keywall spells them. The error is a line number and a message.
pub fn read<T>(
    text: &str,
    parse: impl Fn(Table) -> Result<T>,
) -> std::result::Result<(T, String), (usize, String)> {
    let mut text = text.trim_start_matches('\u{feff}').to_owned();
    let mut respellings = 0..MAX_RESPELLINGS;
    loop {
        match Table::parse(&text).and_then(&parse) {
            Ok(value) => return Ok((value, text)),
            Err(mistake)
                if respellings.next().and_then(|_| respell(&mistake, &mut text)).is_some() => {}
            Err(mistake) => return Err((mistake.line(&text), mistake.advice_for_file())),
        }
    }
}

fn respell(mistake: &Mistake, text: &mut String) -> Option<()> {
    let (name, right) = mistake.respelling()?;
    let start = mistake.span.start + text.get(mistake.span.clone())?.find(name)?;
    text.replace_range(start..start + name.len(), right);
    Some(())
}

fn join<'a>(entries: &mut DeTable<'a>, more: DeTable<'a>) {
    for (name, value) in more {
        let Some(own) = entries.get_mut(&name) else {
            entries.insert(name, value);
            continue;
        };
        let span = value.span();
        match (own.get_mut(), value.into_inner()) {
            (DeValue::Table(own), DeValue::Table(more)) => join(own, more),
            (DeValue::Array(own), DeValue::Array(more)) => {
                more.into_iter().for_each(|entry| own.push(entry))
            }
            (_, misfit) => *own = Spanned::new(span, misfit),
        }
    }
}

#[derive(Clone)]
pub struct Table<'a> {
    pub span: Range<usize>,
    entries: DeTable<'a>,
    /// The names taken so far, which are valid too when the rest has an unknown one.
    asked: Vec<&'static str>,
}

impl<'a> Table<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        let root = DeTable::parse(text).map_err(|error| Mistake::in_syntax(&error, text))?;
        Ok(Self { entries: root.into_inner(), ..Self::empty(0..0) })
    }

    /// Adds `more`'s entries to the tables and lists of the same names.
    pub fn joined(mut self, more: Self) -> Self {
        join(&mut self.entries, more.entries);
        self
    }

    pub fn empty(span: Range<usize>) -> Self {
        Self { span, entries: DeTable::new(), asked: Vec::new() }
    }

    /// The mistake for a needed setting that is absent, or there under another spelling.
    pub fn missing(&self, name: &str, message: String) -> Mistake {
        match self
            .entries
            .keys()
            .find(|key| strsim::damerau_levenshtein(&plain(key.get_ref()), name) <= 1)
        {
            Some(key) => Mistake::unknown(key.span(), "setting", key.get_ref(), [name]),
            None => Mistake::new(self.span.clone(), message),
        }
    }

    fn remove(&mut self, name: &'static str) -> Option<Spanned<DeValue<'a>>> {
        self.asked.push(name);
        self.entries.remove(name)
    }

    pub fn take<T: DeserializeOwned>(&mut self, name: &'static str) -> Result<Option<T>> {
        let parse = |value: Spanned<DeValue>| {
            let span = value.span();
            T::deserialize(ValueDeserializer::from(value))
                .map_err(|error| Mistake::from_toml(&error, span))
        };
        self.remove(name).map(parse).transpose()
    }

    /// A setting that is left for whoever takes it, and who names any mistake in it. It may be
    /// spelt in any way that is later put right.
    pub fn peek<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        let (_, value) =
            self.entries.iter().find(|(key, _)| plain(key.get_ref()) == plain(name))?;
        T::deserialize(ValueDeserializer::from(value.clone())).ok()
    }

    pub fn take_or_default<T: DeserializeOwned + Default>(
        &mut self,
        name: &'static str,
    ) -> Result<T> {
        self.take(name).map(Option::unwrap_or_default)
    }

    /// Parses those of `names` that are here as one value.
    pub fn take_together<T: DeserializeOwned>(&mut self, names: &[&'static str]) -> Result<T> {
        self.asked.extend(names);
        let entries = names.iter().filter_map(|name| self.entries.remove_entry(*name)).collect();
        Self { entries, ..Self::empty(self.span.clone()) }.rest(|rest| T::deserialize(rest))
    }

    /// Where each entry that has not been taken has its value.
    pub fn spans(&self) -> BTreeMap<String, Range<usize>> {
        self.entries
            .iter()
            .map(|(name, value)| (name.get_ref().to_string(), value.span()))
            .collect()
    }

    /// Changes with anything that has not been taken.
    pub fn digest(&self) -> u64 {
        let entries = self.clone().rest(|rest| toml::Table::deserialize(rest));
        digest(entries.ok().map(|entries| entries.to_string()))
    }

    /// The same, for just these names.
    pub fn digest_of(&self, names: &[&str]) -> u64 {
        let named = self.entries.iter().filter(|(name, _)| names.contains(&&name.get_ref()[..]));
        let entries = named.map(|(name, value)| (name.clone(), value.clone())).collect();
        Self { entries, ..Self::empty(self.span.clone()) }.digest()
    }

    /// The tables `[name.X]`, in the file's order.
    pub fn take_named(&mut self, name: &'static str) -> Result<Vec<(Name, Self)>> {
        let expected =
            |span| Mistake::new(span, format!("write each of these as a table, [{name}.NAME]"));
        let Some(group) = self.remove(name) else { return Ok(Vec::new()) };
        let span = group.span();
        let DeValue::Table(group) = group.into_inner() else { return Err(expected(span)) };
        let mut tables = Vec::new();
        for (key, value) in group {
            let span = key.span();
            let entries = match value.into_inner() {
                DeValue::Table(entries) => entries,
                _ if is_general(key.get_ref()) => {
                    return Err(Mistake::unknown(span, "setting", key.get_ref(), []));
                }
                _ => return Err(expected(span)),
            };
            let id: Name =
                key.get_ref().parse().map_err(|cause| Mistake::new(span.clone(), cause))?;
            tables.push((id, Self { span, entries, asked: Vec::new() }));
        }
        tables.sort_by_key(|(_, table)| table.span.start);
        Ok(tables)
    }

    /// Parses all that has not been taken.
    pub fn rest<T>(
        self,
        parse: impl FnOnce(ValueDeserializer) -> std::result::Result<T, toml::de::Error>,
    ) -> Result<T> {
        let rest = Spanned::new(self.span.clone(), DeValue::Table(self.entries));
        parse(rest.into()).map_err(|error| {
            let mut mistake = Mistake::from_toml(&error, self.span);
            if let Some(unknown) = &mut mistake.unknown {
                unknown.known.extend(self.asked.into_iter().map(String::from));
            }
            mistake
        })
    }
}
