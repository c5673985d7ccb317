//! The `[panels.NAME]` tables.

use std::{collections::BTreeMap, sync::Arc};

use schemars::JsonSchema;
use serde::Deserialize;

use super::pulls::read_connection;
use super::sources::{NamedSource, read_source};
use super::{Environment, NoEffect, figures, no_effect};
use crate::base::calendar::{Calendar, Timeframe};
use crate::base::tree::{Location, Mistake, Named, Problem, Result, Table};
use crate::base::{Name, Period, Several, digest, field_names, message, plain_name};
use crate::panels::{Files, KINDS, Panel, PeriodSettings, Query, Reads, Registered, Takes};
use crate::rows::{Catalog, Field};
use crate::sources::pull::Upstream;

/// The console's notes of the options that a panel had as other kinds. keywall does not read them.
const OTHER_KINDS: &str = "other_kinds";

/// What a panel may refer to, beside its own settings.
pub struct PanelContext<'a> {
    pub files: &'a mut Files,
    pub environment: &'a Environment,
    pub catalog: &'a Catalog,
    pub calendar: &'a Calendar,
    pub no_effect: NoEffect,
}

/// What a table's `connection` names.
#[derive(Default)]
pub struct SourceConnection {
    name: Option<Name>,
    /// `None` for a Redis.
    upstream: Option<Arc<Upstream>>,
}

/// The settings that every panel takes.
#[derive(Deserialize, JsonSchema)]
pub struct SharedSettings {
    title: Option<String>,
    empty: Option<String>,
    max_age: Option<Period>,
    #[schemars(extend("default" = true))]
    alarms: Option<bool>,
    #[schemars(extend("default" = false))]
    public: Option<bool>,
}

/// The settings that say what a panel takes from each row.
#[derive(Deserialize, JsonSchema)]
pub struct FieldSettings {
    field: Option<Several<Field>>,
    label: Option<Field>,
    names: Option<BTreeMap<String, String>>,
}

/// The files that a setting at `location` may name. The console may name only uploads.
pub fn files_for<'a>(location: &Location, files: &'a mut Files) -> &'a mut Files {
    files.takes_only_uploads = location.is_in_console();
    files
}

pub fn read(id: Name, mut table: Table, context: &mut PanelContext) -> Result<Panel> {
    let node = table.node_mut();
    loop {
        match read_as_written(id.clone(), Table::of(node), context) {
            Err(Mistake { problem: Problem::NoEffect(_), location: Some(setting) })
                if context.no_effect == NoEffect::Remove && node.remove(&setting) => {}
            outcome => return outcome,
        }
    }
}

fn read_as_written(id: Name, mut table: Table, context: &mut PanelContext) -> Result<Panel> {
    let location = table.node().location.clone();
    let shared: SharedSettings = table.take_struct()?;
    table.reserve(&[OTHER_KINDS])?;
    let Registered { name: kind, takes, parse, .. } = *read_kind(&id, &mut table)?;
    if kind == "frame" && location.is_in_console() {
        let cause = message!("a frame and its `url` can only be set in the settings file");
        return Err(location.mistake(cause));
    }
    let connection = match takes {
        Takes::Query | Takes::Connection => {
            SourceConnection::read(&mut table, context.environment)?
        }
        Takes::Nothing => SourceConnection::default(),
    };
    if connection.upstream.is_some() && takes == Takes::Connection {
        let cause = message!("the kind {kind} reads only Redis", kind);
        return Err(table.location_of("connection").mistake(cause));
    }
    let query = match takes {
        Takes::Connection | Takes::Nothing => Query { kind, ..Query::default() },
        Takes::Query => {
            let query = read_query(kind, &mut table, &connection, context)?;
            let query = Query { style: table.take_struct()?, ..query }.with_states_naming_groups();
            let query = figures::read(query, &mut table, context)?;
            query.style.check().map_err(|cause| table.mistake(cause))?;
            query
        }
    };
    let files = files_for(&location, context.files);
    let files_before = files.asked.len();
    let options = table.rest_with(parse)?(query, files).map_err(|cause| table.mistake(cause))?;
    let panel = Panel {
        id,
        kind,
        title: shared.title,
        empty: shared.empty,
        connection: connection.redis_for(options.reads(), context.environment),
        max_age: shared.max_age,
        raises_alarms: shared.alarms.unwrap_or(true),
        is_public: shared.public == Some(true),
        options,
        digest: digest((data_settings(&table), &files.asked[files_before..])),
    };
    no_effect::check(&panel, table.node())?;
    Ok(panel)
}

/// The settings that decide a panel's data, as text. A change of its title restarts nothing.
fn data_settings(table: &Table) -> String {
    let mut json = table.node().to_sorted_json();
    let shared = field_names::<SharedSettings>();
    if let Some(settings) = json.as_object_mut() {
        settings
            .retain(|name, _| name != "kind" && name != OTHER_KINDS && !shared.contains(&&**name));
    }
    json.to_string()
}

/// A panel that is named after a kind needs no `kind`.
fn read_kind(id: &Name, table: &mut Table) -> Result<&'static Registered> {
    let kinds = Vec::from_iter(KINDS.iter().map(|kind| kind.name));
    if let Some(node) = table.take_node("kind")? {
        node.normalise_text(&kinds);
        let name: String = node.read()?;
        let unknown = || node.location.mistake(Problem::unknown(Named::Kind, &name, &kinds));
        return Registered::named(&name).ok_or_else(unknown);
    }
    Registered::named(id).ok_or_else(|| {
        let is_misspelt = |name: &str| strsim::damerau_levenshtein(&plain_name(name), "kind") <= 1;
        match table.node().entries().find(|(name, _)| is_misspelt(name)) {
            Some((name, node)) => {
                node.location.mistake(Problem::unknown(Named::Setting, name, &["kind"]))
            }
            None => {
                table.mistake(message!("the panel {id} needs a `kind`: {}", id, kinds.join(", ")))
            }
        }
    })
}

/// A source and its steps, for a panel or for a `with`.
pub fn read_query(
    kind: &'static str,
    table: &mut Table,
    connection: &SourceConnection,
    context: &PanelContext,
) -> Result<Query> {
    let calendar = context.calendar;
    let upstream = connection.upstream.as_ref();
    let period: PeriodSettings = table.take_struct()?;
    let timeframe =
        Timeframe { calendar: calendar.clone(), over: period.over, show: period.show, back: None };
    let NamedSource { source, rows_at } = read_source(kind, table, upstream, &timeframe)?;
    let FieldSettings { field, label, names } = table.take_struct()?;
    let mut query = Query {
        kind,
        source,
        named_connection: connection.name.clone(),
        rows_at,
        steps: table.take_struct()?,
        fields: field.unwrap_or_default().0,
        label,
        names: names.unwrap_or_default(),
        period,
        calendar: calendar.clone(),
        ..Query::default()
    };
    query.connection = connection.redis_for(query.reads(), context.environment);
    Ok(query)
}

impl SourceConnection {
    pub fn read(table: &mut Table, environment: &Environment) -> Result<Self> {
        let name = read_connection(table, environment)?;
        let upstream = name.as_ref().and_then(|name| environment.upstreams.get(name)).cloned();
        Ok(Self { name, upstream })
    }

    /// The Redis that a source is read from. Pulled rows are in keywall's own.
    fn redis_for(&self, reads: Reads, environment: &Environment) -> Option<Name> {
        let sources = &environment.sources;
        self.name.clone().filter(|_| self.upstream.is_none()).or_else(|| match reads {
            Reads::OwnData => None,
            Reads::ForeignKeys => sources.default_connection(),
            Reads::MainReadings => sources.readings.connection.clone(),
        })
    }
}
