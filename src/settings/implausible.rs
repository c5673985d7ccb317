//! Settings that can be read, but that nobody could mean, such as a scale of 0.
//!
//! They stop a publication, and the doctor names them. They do not stop a wall from opening,
//! since nobody may be there to mend one that is already stored.

use crate::base::message;
use crate::base::tree::{Mistake, Node, Value};
use crate::rows::Condition;

/// The sections whose entries have formats and limits.
const STYLED_SECTIONS: [&str; 5] = ["panels", "metrics", "devices", "groups", "mapping"];
/// The tables and lists, inside such an entry, whose own entries have them too.
const STYLED_PARTS: [&str; 2] = ["metrics", "columns"];

pub fn find(tree: &Node) -> Vec<Mistake> {
    let mut found = Vec::new();
    check_entries(tree, &STYLED_SECTIONS, &mut found);
    found
}

fn check_entries(table: &Node, parts: &[&str], found: &mut Vec<Mistake>) {
    for entry in parts.iter().filter_map(|part| table.get(part)).flat_map(Node::children) {
        check_numbers(entry, found);
        let filters = entry.get("where").into_iter().flat_map(Node::children);
        for filter in filters.filter(|filter| has_empty_range(filter)) {
            let cause = message!("no number meets all the comparisons in this filter of `where`");
            found.push(filter.location.mistake(cause));
        }
        check_entries(entry, &STYLED_PARTS, found);
    }
}

fn has_empty_range(filter: &Node) -> bool {
    match &filter.value {
        Value::List(alternatives) => alternatives.iter().any(has_empty_range),
        _ => Condition::from(filter.to_json()).is_empty_range(),
    }
}

fn check_numbers(table: &Node, found: &mut Vec<Mistake>) {
    let number = |name| table.get(name).and_then(Node::as_number);
    let is_below = |one, other| number(one).zip(number(other)).is_some_and(|(a, b)| a < b);
    let mut add = |name, cause| found.extend(table.get(name).map(|at| at.location.mistake(cause)));
    if is_below("critical_above", "warn_above") {
        add(
            "critical_above",
            message!("`critical_above` must be above `warn_above`, or no warning comes first"),
        );
    }
    if is_below("warn_below", "critical_below") {
        add(
            "critical_below",
            message!("`critical_below` must be below `warn_below`, or no warning comes first"),
        );
    }
    if number("margin").is_some_and(|margin| margin < 0.0) {
        add("margin", message!("`margin` is a distance, and cannot be negative"));
    }
    if number("scale") == Some(0.0) {
        add("scale", message!("a `scale` of 0 would make every value 0"));
    }
    if number("max_rise").is_some_and(|rise| rise <= 0.0) {
        add("max_rise", message!("`max_rise` must be above 0, or no rise would count"));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_implausible_setting_is_found_wherever_limits_stand() {
        for (settings, expected) in [
            ("metrics.t = { warn_above = 20, critical_above = 30, margin = 0, scale = -1 }", ""),
            ("metrics.t = { warn_above = 20, critical_above = 20 }", ""),
            ("metrics.t = { warn_above = 30, critical_above = 20 }", "metrics.t.critical_above"),
            ("panels.p = { Warn-Below = 0, critical_below = 5 }", "panels.p.critical_below"),
            ("panels.p.columns = ['a', { field = 'b', scale = 0 }]", "panels.p.columns.1.scale"),
            ("panels.p = { kind = 'devices', metrics = ['scale'] }", ""),
            ("devices.d.metrics.t.margin = -1", "devices.d.metrics.t.margin"),
            ("groups.g.metrics.t.max_rise = 0", "groups.g.metrics.t.max_rise"),
            ("mapping = [{ scale = 0.0 }]", "mapping.0.scale"),
            ("panels.p.where = { t = '>= 30, < 20', h = '>= 5, <= 5' }", "panels.p.where.t"),
            ("panels.p.where.t = ['> 1, < 1.5', '> 5, < 5']", "panels.p.where.t"),
        ] {
            let found = find(&Node::from_toml(settings).unwrap());
            let paths = Vec::from_iter(found.iter().map(|mistake| mistake.path().join(".")));
            assert_eq!(paths.join(" "), expected, "{settings}");
        }
    }
}
