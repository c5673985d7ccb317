//! A mistake in the settings: where it is, and what to do about it.

use std::ops::Range;

use super::Startup;
use super::wall::document::WHOLE;
use crate::base::plain_name as plain;

const NO_TABLE: &str = "expected a { table }";
const STANDS_FIRST: &str = "a general setting must stand above the first [table]";
/// What a Chinese keyboard or a word processor types in place of TOML's signs.
const LOOKALIKES: [(&str, &str); 4] = [
    ("“”＂‘’", "a Chinese or curly quotation mark: use the straight \""),
    ("，", "a full-width comma: use ,"),
    ("＝：", "a full-width sign: use ="),
    ("【】［］", "a full-width bracket: use [ and ]"),
];

pub struct Mistake {
    pub span: Range<usize>,
    message: String,
    pub unknown: Option<Unknown>,
    /// The setting does nothing, so its panel is the same without it.
    pub is_idle: bool,
}

pub struct Unknown {
    pub what: &'static str,
    pub name: String,
    pub known: Vec<String>,
}

impl Mistake {
    pub fn new(span: Range<usize>, message: impl ToString) -> Self {
        Self { span, message: message.to_string(), unknown: None, is_idle: false }
    }

    pub fn idle(span: Range<usize>, message: String) -> Self {
        Self { is_idle: true, ..Self::new(span, message) }
    }

    pub fn unknown<'a>(
        span: Range<usize>,
        what: &'static str,
        name: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let known = known.into_iter().map(String::from).collect();
        Self {
            span,
            message: String::new(),
            unknown: Some(Unknown { what, name: name.to_owned(), known }),
            is_idle: false,
        }
    }

    /// serde lists the valid names in its message, between backticks.
    pub fn from_toml(error: &toml::de::Error, fallback: Range<usize>) -> Self {
        let span = error.span().unwrap_or(fallback);
        let message = error.message();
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

    /// For text that is not TOML at all.
    pub fn in_syntax(error: &toml::de::Error, text: &str) -> Self {
        let mistake = Self::from_toml(error, 0..0);
        let line = text.lines().nth(mistake.line(text) - 1).unwrap_or_default();
        let unquoted: String = line.split('"').step_by(2).collect();
        let code = unquoted.split('#').next().unwrap_or_default();
        let is_unclosed = line.matches('"').count() % 2 == 1;
        let is_typed = |signs: &str| {
            (if is_unclosed && signs.contains('”') { line } else { code })
                .contains(|c| signs.contains(c))
        };
        match LOOKALIKES.iter().find(|(signs, _)| is_typed(signs)) {
            Some((_, advice)) => Self::new(mistake.span, format!("this line has {advice}")),
            None => mistake,
        }
    }

    /// The unknown name and a known one, if they differ only in letter case or separators.
    pub fn respelling(&self) -> Option<(&str, &str)> {
        let Unknown { name, known, .. } = self.unknown.as_ref()?;
        let right = known.iter().find(|known| plain(known) == plain(name) && *known != name)?;
        Some((name, right))
    }

    pub fn line(&self, text: &str) -> usize {
        text.bytes().take(self.span.start).filter(|byte| *byte == b'\n').count() + 1
    }

    /// In a file, where a general setting easily lands under the last table.
    pub fn advice_for_file(self) -> String {
        match &self.unknown {
            Some(Unknown { what: "setting", name, .. })
                if is_general(name) && self.respelling().is_none() =>
            {
                format!("`{name}` is under a [table] here, and {STANDS_FIRST}")
            }
            _ if self.message == NO_TABLE => format!("{NO_TABLE}; {STANDS_FIRST}"),
            _ => self.advice(),
        }
    }

    pub fn advice(self) -> String {
        let Some(Unknown { what, name, mut known }) = self.unknown else { return self.message };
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
        format!("unknown {what} `{name}`{advice}")
    }
}

pub fn is_general(name: &str) -> bool {
    Startup::NAMES.iter().chain(&WHOLE).any(|general| plain(general) == plain(name))
}

/// serde repeats a value of the wrong kind. That may be a secret, and mistakes show on every display.
fn without_value(message: &str) -> String {
    match message.rsplit_once(", expected ").filter(|_| message.starts_with("invalid ")) {
        Some((_, wanted)) if wanted.starts_with("struct ") || wanted == "a map" => NO_TABLE.into(),
        Some((_, "i64")) => "expected a whole number, with no quotes".into(),
        Some((_, "f64")) => "expected a number, with no quotes".into(),
        Some((_, wanted)) => format!("expected {wanted}"),
        None => message.into(),
    }
}
