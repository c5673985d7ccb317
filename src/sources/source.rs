//! What a panel's settings say of where its data lies.

use std::{fmt, ops::Range, sync::Arc};

use super::dated::{Dated, PLACEHOLDER};
use super::pull::Pull;
use super::{Builtin, Decoding, Pattern, ReadAs, Typed, WallSettings, Watch, readers};
use crate::base::calendar::Compare;
use crate::base::{Encoding, Message, Name, ToMessage, message, now_ms};
use crate::store::{Key, Keys};

/// Where a panel's data lies. Its hash names stored notes, so a new variant goes last.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    Key(Key),
    Keys(Pattern),
    List(Name),
    From(Builtin),
    /// A key or a list with an `encoding` or a `read_as`. A pattern holds its own.
    Encoded(Box<Source>, Decoding),
    Typed(Typed),
    /// A panel's own query or request.
    Pulled(Arc<Pull>),
    /// A key or a pattern whose name follows the date.
    Dated(Arc<Dated>),
}

/// Whose data a source is, which decides on which Redis it is looked for by default.
#[derive(Clone, Copy, PartialEq)]
pub enum Reads {
    OwnData,
    /// Keys that the panel names.
    ForeignKeys,
    /// keywall's list of readings, or the one that `--readings-key` names.
    MainReadings,
}

impl Source {
    /// `None` for a source that no other program writes.
    pub fn encoded(self, encoding: Encoding) -> Option<Self> {
        let decoding = Decoding { encoding, ..self.decoding() };
        (!matches!(self, Self::From(_) | Self::Pulled(_))).then(|| self.with_decoding(decoding))
    }

    /// `None` for a source that is neither a key nor a pattern.
    pub fn read_as(self, read_as: ReadAs) -> Option<Self> {
        let decoding = Decoding { read_as: Some(read_as), ..self.decoding() };
        matches!(self.place(), Self::Key(_) | Self::Keys(_)).then(|| self.with_decoding(decoding))
    }

    pub(super) fn with_decoding(&self, decoding: Decoding) -> Self {
        match self.place().clone() {
            Self::Keys(mut pattern) => {
                pattern.decoding = decoding;
                Self::Keys(pattern)
            }
            source if decoding == Decoding::default() => source,
            source => Self::Encoded(source.into(), decoding),
        }
    }

    /// Where the rows lie, whatever their encoding. A dated source's has `{date}` in it.
    pub fn place(&self) -> &Self {
        match self {
            Self::Encoded(source, _) => source,
            Self::Dated(dated) => dated.template.place(),
            _ => self,
        }
    }

    /// Whether it is a key or a pattern with `{date}` in it, be `date` set or not.
    pub fn has_date_placeholder(&self) -> bool {
        matches!(self.place(), Self::Key(_) | Self::Keys(_))
            && self.to_string().contains(PLACEHOLDER)
    }

    pub fn decoding(&self) -> Decoding {
        match self {
            Self::Keys(Pattern { decoding, .. }) | Self::Encoded(_, decoding) => *decoding,
            Self::Dated(dated) => dated.template.decoding(),
            _ => Decoding::default(),
        }
    }

    pub fn encoding(&self) -> Encoding {
        self.decoding().encoding
    }

    pub fn watches(&self, keys: &Keys, settings: &WallSettings) -> Vec<Watch> {
        readers::reader_of(self, now_ms()).watches(keys, settings)
    }

    pub fn reads(&self) -> Reads {
        match self.place() {
            Self::Typed(Typed::Readings(list)) if list.key.is_none() => Reads::MainReadings,
            Self::Key(_) | Self::Keys(_) => Reads::ForeignKeys,
            Self::Typed(Typed::Readings(_) | Typed::Counters { .. }) => Reads::ForeignKeys,
            _ => Reads::OwnData,
        }
    }

    /// Whether it gives the rows of a period by itself, so that `over` has nothing to record.
    pub fn follows_the_calendar(&self) -> bool {
        self.unchanged_around(0).is_some()
    }

    /// The time around `now` for which it stands for the same keys or the same period. `None` if
    /// that is for ever.
    pub fn unchanged_around(&self, now: i64) -> Option<Range<i64>> {
        match self {
            Self::Dated(dated) => Some(dated.unchanged_around(now)),
            Self::Pulled(pull) => pull.fetch.unchanged_around(now),
            _ => None,
        }
    }

    /// The same source for the earlier period, if it follows the calendar and can tell that period.
    pub fn earlier(&self, compare: Compare) -> Option<Self> {
        match self {
            Self::Dated(dated) => Some(Self::Dated(dated.earlier(compare)?.into())),
            Self::Pulled(pull) => Some(Self::Pulled(pull.earlier(compare)?.into())),
            _ => None,
        }
    }

    /// Whether a change to the `WallSettings` can change what it gives.
    pub fn depends_on_settings(&self) -> bool {
        matches!(self, Self::From(_) | Self::Typed(_))
    }
}

impl ToMessage for Source {
    fn to_message(&self) -> Message {
        match self {
            Self::Key(key) => Message::verbatim(key),
            Self::Keys(pattern) => Message::verbatim(pattern),
            Self::Encoded(source, _) => source.to_message(),
            Self::Dated(dated) => dated.template.to_message(),
            Self::Pulled(pull) => pull.to_message(),
            Self::List(name) => message!("the list {name}", name),
            Self::From(Builtin::Metric(name)) => message!("the metric {name:?}", name),
            Self::From(name) => Message::verbatim(format!("from = \"{name:?}\"").to_lowercase()),
            Self::Typed(typed) => Message::verbatim(format!("{typed:?}")),
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.to_message().english())
    }
}
