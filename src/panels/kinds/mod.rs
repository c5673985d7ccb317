//! One module for each kind of panel, and the list of them.

mod alarms;
mod bars;
mod chart;
mod devices;
mod donut;
mod frame;
mod gauge;
mod image;
mod notice;
mod plan;
mod queues;
mod radar;
mod readings;
mod stat;
mod table;
mod timeline;
mod views;

use super::{Registered, Takes};

/// Each name is also that of a script and a style sheet in `static/panels/`.
pub const KINDS: &[Registered] = &[
    Registered::typed::<readings::Readings>("readings", Takes::Connection),
    Registered::typed::<devices::Devices>("devices", Takes::Nothing),
    Registered::typed::<queues::Queues>("queues", Takes::Nothing),
    Registered::typed::<timeline::Timeline>("timeline", Takes::Nothing),
    Registered::typed::<views::Views>("views", Takes::Nothing),
    Registered::typed::<alarms::Alarms>("alarms", Takes::Nothing),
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
