//! Every kind, with how its options are read and what they may be.

use std::sync::Arc;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;

use super::drawing::{Drawing, Unprepared, drawing};
use super::{AnyKind, Kind, alarms, bars, chart, devices, donut, frame, gauge, image, notice};
use super::{plan, queues, radar, readings, stat, table, timeline, views};
use crate::settings::{Deserializer, Mistake};

/// Each name is also that of a script and a style sheet in `static/panels/`.
pub const KINDS: &[Registered] = &[
    Registered::special::<readings::Readings>("readings", true),
    Registered::special::<devices::Devices>("devices", false),
    Registered::special::<queues::Queues>("queues", false),
    Registered::special::<timeline::Timeline>("timeline", false),
    Registered::special::<views::Views>("views", false),
    Registered::special::<alarms::Alarms>("alarms", false),
    Registered::rows::<table::Table>("table"),
    Registered::rows::<table::Table>("featured"),
    Registered::rows::<stat::Stat>("stat"),
    Registered::rows::<gauge::Gauge>("gauge"),
    Registered::rows::<bars::Bars>("bars"),
    Registered::rows::<donut::Donut>("donut"),
    Registered::rows::<radar::Radar>("radar"),
    Registered::rows::<chart::Chart>("chart"),
    Registered::rows::<notice::Notice>("notice"),
    Registered::rows::<plan::Plan>("plan"),
    Registered::fixed::<image::Image>("image"),
    Registered::fixed::<frame::Frame>("frame"),
];

pub struct Registered {
    pub name: &'static str,
    pub parser: Parser,
    /// Of its own options.
    pub schema: fn(&mut SchemaGenerator) -> Schema,
}

#[derive(Clone, Copy)]
pub enum Parser {
    /// With whether it takes `connection`.
    Special(fn(Deserializer) -> Result<Arc<dyn AnyKind>, Mistake>, bool),
    /// It takes a source, steps, formats and limits.
    Rows(fn(Deserializer) -> Result<Unprepared, Mistake>),
    /// It is drawn from its options alone.
    Fixed(fn(Deserializer) -> Result<Unprepared, Mistake>),
}

impl Registered {
    pub fn named(name: &str) -> Option<&'static Self> {
        KINDS.iter().find(|kind| kind.name == name)
    }

    const fn special<K: Kind + DeserializeOwned + JsonSchema>(
        name: &'static str,
        takes_connection: bool,
    ) -> Self {
        let parser =
            Parser::Special(|options| Ok(Arc::new(K::deserialize(options)?)), takes_connection);
        Self { name, parser, schema: K::json_schema }
    }

    const fn rows<D: Drawing + JsonSchema>(name: &'static str) -> Self {
        Self { name, parser: Parser::Rows(drawing::<D>), schema: D::json_schema }
    }

    const fn fixed<D: Drawing + JsonSchema>(name: &'static str) -> Self {
        Self { name, parser: Parser::Fixed(drawing::<D>), schema: D::json_schema }
    }
}
