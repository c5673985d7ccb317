//! Reads TOML a piece at a time, so that every mistake has a line and the nearest valid name.

use std::ops::Range;

use serde::{Deserialize, de::DeserializeOwned};
use toml::Spanned;
use toml::de::{DeTable, DeValue, ValueDeserializer};

use crate::model::{Name, digest};

const MAX_RESPELLINGS: usize = 200;

pub type Result<T> = std::result::Result<T, Mistake>;

pub struct Mistake {
    span: Range<usize>,
    message: String,
    /// A name that is not known, and those that are.
    unknown: Option<(String, Vec<String>)>,
}

impl Mistake {
    pub fn new(span: Range<usize>, message: impl ToString) -> Self {
        Self { span, message: message.to_string(), unknown: None }
    }

    pub fn unknown<'a>(
        span: Range<usize>,
        what: &str,
        name: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let unknown = Some((name.to_owned(), known.into_iter().map(String::from).collect()));
        Self { span, message: format!("unknown {what}"), unknown }
    }

    /// serde lists the valid names in its message, between backticks.
    pub fn from_toml(error: &toml::de::Error, fallback: Range<usize>) -> Self {
        let (span, message) = (error.span().unwrap_or(fallback), error.message());
        let mut quoted = message.split('`').skip(1).step_by(2);
        match (message.split(" `").next(), quoted.next()) {
            (Some("unknown field"), Some(name)) => Self::unknown(span, "setting", name, quoted),
            (Some("unknown variant"), Some(name)) => Self::unknown(span, "value", name, quoted),
            _ => Self::new(
                span,
                without_value(message).replace("a sequence", "a list in [brackets]"),
            ),
        }
    }

    /// Where the unknown name differs from a known one only in letter case or separators, puts
    /// the known one in `text`.
    fn respell(&self, text: &mut String) -> Option<()> {
        let (name, known) = self.unknown.as_ref()?;
        let right = known.iter().find(|known| plain(known) == plain(name) && *known != name)?;
        let start = self.span.start + text.get(self.span.clone())?.find(name.as_str())?;
        text.replace_range(start..start + name.len(), right);
        Some(())
    }

    fn explain(self, text: &str) -> (usize, String) {
        let line = text.bytes().take(self.span.start).filter(|byte| *byte == b'\n').count() + 1;
        let Some((name, mut known)) = self.unknown else { return (line, self.message) };
        known.sort();
        known.dedup();
        let written = plain(&name);
        let likeness =
            |known: &&String| (strsim::jaro_winkler(&written, &plain(known)) * 1e6) as u32;
        // Likeness alone misses a slip in a short name.
        let is_close = |known: &&String| {
            likeness(known) >= 850_000
                || strsim::damerau_levenshtein(&written, &plain(known)) <= (known.len() / 4).max(1)
        };
        let advice = match known.iter().filter(is_close).max_by_key(likeness) {
            Some(nearest) => format!("; did you mean `{nearest}`?"),
            None if known.is_empty() => String::new(),
            None => format!("; the valid ones are `{}`", known.join("`, `")),
        };
        (line, format!("{} `{name}`{advice}", self.message))
    }
}

/// serde repeats a value of the wrong kind. That may be a secret, and mistakes show on every display.
fn without_value(message: &str) -> String {
    match message.rsplit_once(", expected ").filter(|_| message.starts_with("invalid ")) {
        Some((_, wanted)) if wanted.starts_with("struct ") || wanted == "a map" => {
            "expected a { table }; a general setting must stand above the first [table]".into()
        }
        Some((_, "i64")) => "expected a whole number, with no quotes".into(),
        Some((_, "f64")) => "expected a number, with no quotes".into(),
        Some((_, wanted)) => format!("expected {wanted}"),
        None => message.into(),
    }
}

pub fn plain(name: &str) -> String {
    name.to_lowercase().replace(['-', '_', ' '], "")
}

/// The error is a line number and a message.
pub fn read<T>(
    text: &str,
    parse: impl Fn(Table) -> Result<T>,
) -> std::result::Result<T, (usize, String)> {
    let (mut text, mut respellings) =
        (text.trim_start_matches('\u{feff}').to_owned(), 0..MAX_RESPELLINGS);
    loop {
        let document = DeTable::parse(&text).map_err(|error| Mistake::from_toml(&error, 0..0));
        let outcome = document.and_then(|root| {
            parse(Table { span: 0..0, entries: root.into_inner(), asked: Vec::new() })
        });
        match outcome {
            Ok(value) => return Ok(value),
            Err(mistake)
                if respellings.next().and_then(|_| mistake.respell(&mut text)).is_some() => {}
            Err(mistake) => return Err(mistake.explain(&text)),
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
            let DeValue::Table(entries) = value.into_inner() else { return Err(expected(span)) };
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
            if let Some((_, known)) = &mut mistake.unknown {
                known.extend(self.asked.into_iter().map(String::from));
            }
            mistake
        })
    }
}
