//! One reader for each sort of source, and the lists of them.

pub mod alarms;
mod dated;
pub mod devices;
mod displays;
pub mod keys;
mod notices;
mod pulled;
pub mod queues;
pub mod readings;
pub mod views;

use std::hash::{Hash, Hasher};

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Reader, Source};
use crate::base::Period;
use crate::store::Key;

// Its hash names stored notes, so a new variant goes last.
/// What keywall itself keeps.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Builtin {
    Queues,
    Pages,
    Displays,
    Alarms,
    Devices,
    Notices,
    /// The devices that have this metric.
    #[serde(skip)]
    Metric(String),
}

/// A source that gives one kind of panel a value of its own type, and no rows.
#[derive(Clone, Debug)]
pub enum Typed {
    Readings(readings::ListChoice),
    DeviceTiles(devices::TileChoice),
    QueueCounts(queues::Selection),
    Schedule { queues: queues::Selection, window: Period },
    PageViews(views::Ranking),
    Counters { prefix: Key, ranking: views::Ranking },
    Alarms,
}

/// A dated source's reader is for the keys that it has at `now`.
pub(super) fn reader_of(source: &Source, now: i64) -> Box<dyn Reader> {
    match source {
        Source::Dated(dated) => dated::reader_at(dated, now),
        _ if source.has_date_placeholder() => {
            Box::new(dated::UndatedReader::new(plain_reader_of(source), source.to_string()))
        }
        _ => plain_reader_of(source),
    }
}

fn plain_reader_of(source: &Source) -> Box<dyn Reader> {
    let decoding = source.decoding();
    match source.place().clone() {
        Source::Key(key) => Box::new(keys::KeyReader { key, decoding }),
        Source::Keys(pattern) => Box::new(keys::PatternReader::new(pattern)),
        Source::List(name) => Box::new(keys::ListReader::new(name, decoding)),
        Source::Pulled(pull) => Box::new(pulled::PulledReader::new(pull)),
        Source::From(builtin) => match builtin {
            Builtin::Queues => Box::<queues::RowReader>::default(),
            Builtin::Pages => Box::new(views::RowReader),
            Builtin::Displays => Box::new(displays::RowReader),
            Builtin::Alarms => Box::new(alarms::RowReader),
            Builtin::Devices => Box::new(devices::RowReader { metric: None }),
            Builtin::Notices => Box::new(notices::RowReader),
            Builtin::Metric(name) => Box::new(devices::RowReader { metric: Some(name) }),
        },
        Source::Typed(typed) => match typed {
            Typed::Readings(list) => Box::new(readings::ReadingsReader::new(list)),
            Typed::DeviceTiles(tiles) => Box::new(tiles),
            Typed::QueueCounts(queues) => Box::new(queues::CountReader::new(queues)),
            Typed::Schedule { queues, window } => {
                Box::new(queues::ScheduleReader::new(queues, window))
            }
            Typed::PageViews(ranking) => Box::new(views::TotalsReader::new(ranking)),
            Typed::Counters { prefix, ranking } => {
                Box::new(views::CounterReader::new(prefix, ranking))
            }
            Typed::Alarms => Box::new(alarms::SnapshotReader),
        },
        Source::Encoded(..) | Source::Dated(_) => unreachable!("these are no places"),
    }
}

/// A `where` holds floats, which cannot be hashed, so typed sources are told apart by their text.
impl Hash for Typed {
    fn hash<H: Hasher>(&self, state: &mut H) {
        format!("{self:?}").hash(state);
    }
}

impl PartialEq for Typed {
    fn eq(&self, other: &Self) -> bool {
        format!("{self:?}") == format!("{other:?}")
    }
}

impl Eq for Typed {}
