//! Settings that a panel could take, but that would do nothing on it. They are refused, so that
//! nobody relies on one.

use std::{collections::BTreeMap, ops::Range};

use super::mistake::Mistake;
use crate::panels::{Panel, Query};
use crate::rows::{Steps, Style};

/// Where in the text each of a panel's settings has its value.
pub type Written = BTreeMap<String, Range<usize>>;

/// Beside the steps, formats and limits.
const ABOUT_A_SOURCE: [&str; 6] = ["max_age", "connection", "rows", "field", "label", "names"];

pub fn check(panel: &Panel, written: &Written) -> Result<(), Mistake> {
    let idle = written.iter().find_map(|(name, span)| {
        let cause = why_idle(name, panel, written)?;
        Some(Mistake::idle(span.clone(), format!("`{name}` does nothing here: {cause}")))
    });
    idle.map_or(Ok(()), Err)
}

fn why_idle(name: &str, panel: &Panel, written: &Written) -> Option<&'static str> {
    let query = panel.options.rows().map(|rows| rows.query());
    let has_source = query.is_none_or(|query| query.source.is_some());
    let can_have_limits = query.map_or(panel.kind == "queues", |_| has_source);
    let needs_a_source =
        ABOUT_A_SOURCE.iter().chain(Steps::NAMES).chain(Style::NAMES).any(|known| *known == name);
    match name {
        "alarms" if !panel.raises_alarms && !can_have_limits => {
            Some("this panel has no limits of its own, and it raises no alarm")
        }
        "empty" if panel.kind == "frame" => Some("a frame always shows its page"),
        _ if needs_a_source && !has_source => Some("this panel has no source"),
        "for" | "margin" if query.is_some() && !panel.options.duties().has_limits => {
            Some("it needs a limit, such as `warn_above`")
        }
        "label" => why_label_is_idle(query?, written),
        _ => None,
    }
}

fn why_label_is_idle(query: &Query, written: &Written) -> Option<&'static str> {
    let label = query.label.as_ref()?;
    let names_the_groups = query.steps.by.as_ref().is_some_and(|by| {
        by.name().eq_ignore_ascii_case(label.name()) || label.name().eq_ignore_ascii_case("name")
    });
    if query.kind == "chart" && written.contains_key("x") {
        let names_an_axis_or_a_series = query.kinds_fields.contains(label);
        (!names_an_axis_or_a_series).then_some("`x` names a chart's points, and `by` its series")
    } else if query.steps.reduce.is_some() && !names_the_groups {
        Some("`reduce` merges rows, and only `by` names the result")
    } else if query.fields.len() > 1 {
        Some("the names in `field` are the labels, and `names` can change them")
    } else {
        None
    }
}
