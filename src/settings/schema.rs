//! The JSON Schema of the wall document, from the types that read it. The console makes its forms of this.

use std::{borrow::Cow, collections::BTreeMap};

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Map, Value as Json, json};

use super::read::figures::{ComputeSettings, PartnerSettings};
use super::read::look::{LookTable, Phrases};
use super::read::panels::{FieldSettings, SharedSettings};
use super::read::screens::{PlaylistTable, ScreenTable};
use super::read::sources::SourceSettings;
use super::{Document, PullSettings};
use crate::base::{Shifts, Zone};
use crate::decode::Mapping;
use crate::panels::{KINDS, PeriodSettings, Query, Registered, Takes};
use crate::queues::watched::WatchedQueue;
use crate::rows::{DeviceInfo, GroupInfo, MetricInfo, Steps, Style};

/// With no references, so that a form needs to follow none.
pub fn whole() -> Schema {
    let settings =
        SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<Document>()
}

impl JsonSchema for Document {
    fn schema_name() -> Cow<'static, str> {
        "Wall".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let kinds = KINDS.iter().filter(|kind| kind.name != "frame");
        let panel = json!({ "anyOf": Vec::from_iter(kinds.map(|kind| panel(kind, generator))) });
        let mut properties = group("look", LookTable::json_schema(generator));
        let sections = [
            ("timezone", generator.subschema_for::<Zone>()),
            ("shifts", generator.subschema_for::<Shifts>()),
            ("playlist", generator.subschema_for::<PlaylistTable>()),
            ("screens", generator.subschema_for::<BTreeMap<String, ScreenTable>>()),
            ("panels", json_schema!({ "type": "object", "additionalProperties": panel })),
            ("metrics", generator.subschema_for::<BTreeMap<String, MetricInfo>>()),
            ("devices", generator.subschema_for::<BTreeMap<String, DeviceInfo>>()),
            ("groups", generator.subschema_for::<BTreeMap<String, GroupInfo>>()),
            ("mapping", generator.subschema_for::<Vec<Mapping>>()),
            ("translations", generator.subschema_for::<BTreeMap<String, Phrases>>()),
            ("watch", generator.subschema_for::<Vec<WatchedQueue>>()),
        ];
        properties.extend(sections.map(|(name, schema)| (name.to_owned(), schema.to_value())));
        json_schema!({ "type": "object", "properties": properties, "additionalProperties": false })
    }
}

fn panel(kind: &Registered, generator: &mut SchemaGenerator) -> Json {
    let mut properties = Map::from_iter([("kind".into(), json!({ "const": kind.name }))]);
    properties.extend(group("shared", SharedSettings::json_schema(generator)));
    if kind.takes != Takes::Nothing {
        properties.insert("connection".into(), connection());
    }
    if kind.takes == Takes::Query {
        properties.extend(source_and_steps(generator));
        if !Query::compares(kind.name) && kind.name != "chart" {
            properties.shift_remove("compare");
        }
        let with = json!({ "type": "object", "additionalProperties": partner(generator), "x-group": "figures" });
        properties.insert("with".into(), with);
        properties.extend(group("figures", ComputeSettings::json_schema(generator)));
        properties.extend(group("style", Style::json_schema(generator)));
    }
    properties.extend(group("own", (kind.schema)(generator)));
    // The options that it had as each other kind. They are in no group, so no form shows them.
    properties.insert("other_kinds".into(), json!({ "type": "object" }));
    json!({ "title": kind.name, "type": "object", "properties": properties, "additionalProperties": false })
}

fn connection() -> Json {
    json!({ "type": "string", "format": "connection", "x-group": "source" })
}

fn source_and_steps(generator: &mut SchemaGenerator) -> Map<String, Json> {
    let mut properties = group("source", SourceSettings::json_schema(generator));
    properties.extend(group("source", PullSettings::json_schema(generator)));
    properties.extend(group("fields", FieldSettings::json_schema(generator)));
    properties.extend(group("steps", Steps::json_schema(generator)));
    properties.extend(group("figures", PeriodSettings::json_schema(generator)));
    properties
}

/// A `with.NAME` table.
fn partner(generator: &mut SchemaGenerator) -> Json {
    let mut properties = Map::from_iter([("connection".into(), connection())]);
    properties.extend(source_and_steps(generator));
    properties.shift_remove("compare");
    properties.extend(group("style", PartnerSettings::json_schema(generator)));
    json!({ "type": "object", "properties": properties, "additionalProperties": false })
}

/// A table's properties, marked as one part of a form.
fn group(name: &str, table: Schema) -> Map<String, Json> {
    let mut properties =
        table.get("properties").and_then(Json::as_object).cloned().unwrap_or_default();
    for property in properties.values_mut().filter_map(Json::as_object_mut) {
        property.insert("x-group".into(), name.into());
        // Pages get a period in milliseconds, which is not how it is written.
        if let Some(ms) = property
            .get("default")
            .and_then(Json::as_u64)
            .filter(|_| property.get("format") == Some(&json!("period")))
        {
            let units = [("h", 3_600_000), ("m", 60_000), ("s", 1000)];
            let (unit, size) =
                units.into_iter().find(|(_, size)| ms % size == 0).unwrap_or(("ms", 1));
            property.insert("default".into(), format!("{}{unit}", ms / size).into());
        }
    }
    properties
}
