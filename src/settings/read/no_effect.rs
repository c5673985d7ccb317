//! Settings that a panel could take, but that would do nothing on it. They are refused, so that
//! nobody relies on one.

use super::figures::needs_over;
use crate::base::tree::{Node, Problem, Result};
use crate::base::{Message, field_names, message};
use crate::panels::{Panel, PeriodSettings, Query};
use crate::rows::{Steps, Style};

/// The settings that need a source, beside the steps, formats and limits.
const ABOUT_A_SOURCE: [&str; 8] =
    ["max_age", "connection", "rows", "field", "label", "names", "with", "compute"];

/// What becomes of a setting that does nothing.
#[derive(Clone, Copy, PartialEq)]
pub enum NoEffect {
    Refuse,
    /// For a document that is already stored, or is a draft.
    Remove,
}

/// `table` is the one that `panel` was read from.
pub fn check(panel: &Panel, table: &Node) -> Result<()> {
    for (name, node) in table.entries() {
        if let Some(cause) = why_no_effect(name, panel, table) {
            let message = message!("`{name}` does nothing here: {cause}", name, cause);
            return Err(node.location.mistake(Problem::NoEffect(message)));
        }
    }
    Ok(())
}

fn why_no_effect(name: &str, panel: &Panel, table: &Node) -> Option<Message> {
    let query = panel.options.row_query();
    let has_source = query.is_none_or(|query| query.source.is_some());
    let can_have_limits = query.map_or(panel.kind == "queues", |_| has_source);
    let needs_a_source = [
        &ABOUT_A_SOURCE,
        field_names::<Steps>(),
        field_names::<Style>(),
        field_names::<PeriodSettings>(),
    ]
    .iter()
    .any(|names| names.contains(&name));
    match name {
        "alarms" if !panel.raises_alarms && !can_have_limits => {
            Some(message!("this panel has no limits of its own, and it raises no alarm"))
        }
        "empty" if panel.kind == "frame" => Some(message!("a frame always shows its page")),
        _ if needs_a_source && !has_source => Some(message!("this panel has no source")),
        "for" | "margin" if query.is_some() && !panel.options.has_limits() => {
            Some(message!("it needs a limit, such as `warn_above`"))
        }
        "show" | "state" | "counter" if query.is_some() && table.get("over").is_none() => {
            let is_recorded_chart = panel.kind == "chart" && table.get("x").is_none();
            (!is_recorded_chart).then(needs_over)
        }
        "label" => why_label_has_no_effect(query?, table),
        _ => None,
    }
}

fn why_label_has_no_effect(query: &Query, table: &Node) -> Option<Message> {
    let label = query.label.as_ref()?;
    let names_the_groups = query.steps.by.as_ref().is_some_and(|by| {
        by.name().eq_ignore_ascii_case(label.name()) || label.name().eq_ignore_ascii_case("name")
    });
    if query.kind == "chart" && table.get("x").is_some() {
        let names_an_axis_or_a_series = query.option_fields.contains(label);
        (!names_an_axis_or_a_series)
            .then_some(message!("`x` names a chart's points, and `by` its series"))
    } else if query.steps.reduce.is_some() && !names_the_groups {
        Some(message!("`reduce` merges rows, and only `by` names the result"))
    } else if query.fields.len() > 1 {
        Some(message!("the names in `field` are the labels, and `names` can change them"))
    } else {
        None
    }
}
