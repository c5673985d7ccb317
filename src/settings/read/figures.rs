//! A panel's settings for periods and computed values: `over`, `with` and `compute`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value as Json;

use super::panels::{PanelContext, SourceConnection, read_query};
use crate::base::calendar::{Over, Show};
use crate::base::tree::{Node, Problem, Result, Table, Value};
use crate::base::{Several, message};
use crate::panels::comparison::{CHANGE, PREVIOUS};
use crate::panels::derivation::Partner;
use crate::panels::{Query, require};
use crate::rows::{Catalog, Condition, Field, Format, Formula, Style};
use crate::sources::{Builtin, Source};

const MOST_PARTNERS: usize = 6;
/// A partner of such a name would replace what a row needs for itself.
const TAKEN_NAMES: [&str; 4] = ["value", "name", PREVIOUS, CHANGE];

/// The setting that works out values from others.
#[derive(Deserialize, JsonSchema)]
pub struct ComputeSettings {
    compute: Option<Formula>,
}

/// What a `with.NAME` table takes beside a source and its steps.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PartnerSettings {
    unit: Option<String>,
    scale: Option<f64>,
    if_missing: Option<Json>,
}

/// Adds `with` and `compute` to a panel's query, and the formats of its metric where they fit.
pub fn read(mut query: Query, table: &mut Table, context: &PanelContext) -> Result<Query> {
    let ComputeSettings { compute } = table.take_struct()?;
    query.computation.formula = compute.unwrap_or_default();
    if let Some(node) = table.take_node("with")? {
        query.computation.partners = read_partners(node, query.kind, context)?;
    }
    // The kind takes this setting too, and refuses it if it has no use for it.
    query.computation.if_missing = table.node().get("if_missing").map(Node::to_json);
    query.has_stand_in = query.computation.if_missing.is_some();
    check_period(&mut query, table, context.catalog)?;

    settle_measured_fields(&mut query);
    let is_computed = !query.computation.is_own(&query.field());
    let is_time = query.period.show == Some(Show::Time);
    if is_computed || is_time {
        keep_metrics_formats_for_source(&mut query, context.catalog);
    } else {
        query = query.with_metrics_formats(context.catalog);
    }
    let is_an_extreme = matches!(query.period.show, Some(Show::Min | Show::Max));
    let style = &mut query.style;
    // An amount of use or of time, or a mean, is no state.
    if !is_computed && (is_time || (query.period.over.is_some() && !is_an_extreme)) {
        style.states = None;
    }
    let is_in_seconds = style.format.is_none() && style.unit.is_none() && style.scale.is_none();
    if is_time && !is_computed && is_in_seconds {
        style.format = Some(Format::Duration);
    }
    Ok(query)
}

/// `field` names what the source gives, and the kind may show something else.
fn settle_measured_fields(query: &mut Query) {
    let is_table = query.is_table();
    let Query { computation, fields, period, .. } = query;
    if !fields.iter().all(|field| computation.is_own(field)) {
        return;
    }
    if let [field] = &fields[..] {
        computation.formula.take_value_from(field);
        computation.measured = fields.clone();
    } else if computation.formula.sets(&"value".into()) || (is_table && period.over.is_some()) {
        computation.measured = std::mem::take(fields);
    }
}

/// For a panel whose own style is for other numbers than its source's.
fn keep_metrics_formats_for_source(query: &mut Query, catalog: &Catalog) {
    let fields = query.computation.measured.clone();
    let own = Query { fields, style: Style::default(), ..query.clone() };
    let own = own.with_metrics_formats(catalog);
    query.counter = own.counter;
    let unit = own.style.unit.filter(|_| query.period.show != Some(Show::Time));
    query.computation.source_style = Some(Style { unit, ..Style::default() });
}

fn read_partners(
    node: &mut Node,
    kind: &'static str,
    context: &PanelContext,
) -> Result<Vec<Partner>> {
    let Node { value: Value::Table(entries), location } = node else {
        return Err(node.location.mistake(Problem::NotNamedTables("with")));
    };
    if entries.len() > MOST_PARTNERS {
        let cause = message!("`with` may name at most {MOST_PARTNERS} sources", MOST_PARTNERS);
        return Err(location.mistake(cause));
    }
    let read = |(name, node): (&String, &mut Node)| {
        if !matches!(node.value, Value::Table(_)) {
            let cause = message!(
                "a `with` is a name and a source, as in with.total = {}",
                "{ key = \"seats\" }"
            );
            return Err(node.location.mistake(cause));
        }
        if TAKEN_NAMES.iter().any(|taken| taken.eq_ignore_ascii_case(name)) {
            let cause = message!("every row has a `{name}` of its own: choose another name", name);
            return Err(node.location.mistake(cause));
        }
        read_partner(name.as_str().into(), &mut Table::of(node), kind, context)
    };
    entries.iter_mut().map(read).collect()
}

fn read_partner(
    name: Field,
    table: &mut Table,
    kind: &'static str,
    context: &PanelContext,
) -> Result<Partner> {
    let connection = SourceConnection::read(table, context.environment)?;
    let mut query = read_query(kind, table, &connection, context)?;
    let PartnerSettings { unit, scale, if_missing } = table.rest()?;
    // It is read as a source of values, whatever kind its panel is.
    query.kind = "with";
    query.has_stand_in = if_missing.is_some();
    query.style = Style { unit, scale, ..Style::default() };
    check_period(&mut query, table, context.catalog)?;
    let has_no_compare = require(
        query.period.compare.is_none(),
        "compare",
        message!("`compare` belongs on the panel, and then covers its `with` too"),
    );
    has_no_compare.and(query.check_one_field()).map_err(|cause| table.mistake(cause))?;
    let is_measured = query.period.over.is_some() || kind == "chart";
    let stray =
        ["show", "state", "counter"].into_iter().find(|name| table.node().get(name).is_some());
    if let Some(name) = stray.filter(|_| !is_measured) {
        let cause = message!("`{name}` does nothing here: {cause}", name, needs_over());
        return Err(table.location_of(name).mistake(cause));
    }
    let is_time = query.period.show == Some(Show::Time);
    let mut query = query.with_metrics_formats(context.catalog);
    let Style { unit, scale, .. } = query.style;
    query.style = Style { unit: unit.filter(|_| !is_time), scale, ..Style::default() };
    Ok(Partner { name, query, if_missing })
}

/// Why `show`, `state` or `counter` does nothing by itself.
pub fn needs_over() -> crate::base::Message {
    message!("it needs a period in `over`, such as \"today\"")
}

fn check_period(query: &mut Query, table: &Table, catalog: &Catalog) -> Result<()> {
    let has_shifts = !query.calendar.shifts.starts().is_empty();
    require(has_shifts || query.period.over != Some(Over::Shift), "over", Query::needs_shifts())
        .map_err(|cause| table.mistake(cause))?;
    let of_metric = match &query.source {
        Some(Source::From(Builtin::Metric(metric))) => catalog.general(metric),
        _ => None,
    };
    let styles = [Some(&query.style), of_metric.map(|info| &info.style)];
    let states = styles.into_iter().flatten().flat_map(|style| style.states.iter().flatten());
    let names = BTreeMap::from_iter(
        states.filter_map(|(stored, state)| Some((stored, state.name.as_ref()?))),
    );
    // People know a state by the name that the wall shows for it.
    let on_value =
        query.steps.filter.iter_mut().filter(|(name, _)| name.eq_ignore_ascii_case("value"));
    for Several(wanted) in on_value.map(|(_, any)| any).chain(&mut query.period.state) {
        let is_wanted = |name: &String| wanted.iter().any(|one| one.matches(&name.as_str().into()));
        let named = names.iter().filter(|(stored, name)| is_wanted(name) && !is_wanted(stored));
        let stored = Vec::from_iter(named.map(|(stored, _)| Json::from(stored.as_str()).into()));
        wanted.extend(stored);
    }
    // Where the states are numbers, a word that names none of them can only be mistyped.
    let are_codes = !names.is_empty() && names.keys().all(|stored| stored.parse::<f64>().is_ok());
    let is_unknown = |wanted: &&Condition| {
        matches!(wanted, Condition::Like(_, None))
            && !names
                .iter()
                .flat_map(|(stored, name)| [*stored, *name])
                .any(|text| wanted.matches(&text.as_str().into()))
    };
    if are_codes && query.period.state.iter().flat_map(|any| &any.0).any(|one| is_unknown(&one)) {
        let known = Vec::from_iter(names.values().map(|name| name.as_str())).join(", ");
        let cause = message!("`state` names none of the states {known}", known);
        return Err(table.location_of("state").mistake(cause));
    }
    Ok(())
}
