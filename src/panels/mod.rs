//! The kinds of panel. They know nothing of sockets or timing.

mod absence;
mod alarms;
mod bars;
mod chart;
mod columns;
mod counters;
mod course;
mod devices;
mod donut;
mod drawing;
mod files;
mod frame;
mod gauge;
mod image;
mod judging;
mod kind;
mod measures;
mod mismatch;
mod notice;
mod picking;
mod plan;
mod plot;
mod query;
mod queues;
mod radar;
mod readings;
mod recorded;
mod single;
mod span;
mod stat;
mod table;
mod timeline;
mod trend;
mod view;
mod views;

use std::sync::Arc;

use serde::de::DeserializeOwned;
use toml::de::{Error, ValueDeserializer};

use crate::model::{Name, Period};
use crate::sources::{Common, Content, Watch};
use drawing::{Drawing, Unprepared, drawing};
pub use files::{File, Files};
pub use kind::{AnyKind, Context, DrawsRows, Kind, Snapshot};
pub use query::Query;
pub use readings::decode_item;
pub use view::Caveats;
use view::{Item, Items, View};

#[derive(Clone, Copy)]
pub enum Parser {
    /// With whether it takes `connection`.
    Special(fn(ValueDeserializer) -> Result<Arc<dyn AnyKind>, Error>, bool),
    /// It takes a source, steps, formats and limits.
    Rows(fn(ValueDeserializer) -> Result<Unprepared, Error>),
    /// It is drawn from its options alone.
    Fixed(fn(ValueDeserializer) -> Result<Unprepared, Error>),
}

/// The registry. Each name is also that of a script and a style sheet in `static/panels/`.
pub const KINDS: &[(&str, Parser)] = &[
    ("readings", Parser::Special(special::<readings::Readings>, true)),
    ("devices", Parser::Special(special::<devices::Devices>, false)),
    ("queues", Parser::Special(special::<queues::Queues>, false)),
    ("timeline", Parser::Special(special::<timeline::Timeline>, false)),
    ("views", Parser::Special(special::<views::Views>, false)),
    ("alarms", Parser::Special(special::<alarms::Alarms>, false)),
    ("table", Parser::Rows(drawing::<table::Table>)),
    ("featured", Parser::Rows(drawing::<table::Table>)),
    ("stat", Parser::Rows(drawing::<stat::Stat>)),
    ("gauge", Parser::Rows(drawing::<gauge::Gauge>)),
    ("bars", Parser::Rows(drawing::<bars::Bars>)),
    ("donut", Parser::Rows(drawing::<donut::Donut>)),
    ("radar", Parser::Rows(drawing::<radar::Radar>)),
    ("chart", Parser::Rows(drawing::<chart::Chart>)),
    ("notice", Parser::Rows(drawing::<notice::Notice>)),
    ("plan", Parser::Rows(drawing::<plan::Plan>)),
    ("image", Parser::Fixed(drawing::<image::Image>)),
    ("frame", Parser::Fixed(drawing::<frame::Frame>)),
];

#[derive(Clone)]
pub struct Panel {
    pub id: Name,
    pub kind: &'static str,
    pub title: Option<String>,
    /// The text for no data.
    pub empty: Option<String>,
    pub connection: Option<Name>,
    pub max_age: Option<Period>,
    /// Off where its limits only give colour.
    pub raises_alarms: bool,
    pub options: Arc<dyn AnyKind>,
    /// Changes with every setting that its data depends on.
    pub digest: u64,
}

impl Panel {
    /// Whether, with no title, the page shows the kind's name in its own language.
    pub fn has_kinds_title(&self) -> bool {
        self.options.rows().is_none() || self.kind == "featured"
    }
}

fn special<K: Kind + DeserializeOwned>(
    options: ValueDeserializer,
) -> Result<Arc<dyn AnyKind>, Error> {
    Ok(Arc::new(K::deserialize(options)?))
}
