//! Settings that can be read, but that nobody could mean, such as a scale of 0.
//!
//! They stop a publication, and the doctor names them. They do not stop a wall from opening:
//! nobody may be there to mend one that is already stored.

use serde_json::{Map, Value as Json};

use super::Fault;
use super::wall::Document;
use crate::base::plain_name;
use crate::rows::Wanted;

/// The tables and lists, below a section's entry, whose own entries have formats and limits.
const STYLED_PARTS: [&str; 2] = ["metrics", "columns"];

/// Every slip in the document, each at its setting. An entry that the `file` overrules has no
/// effect, and no form in which to mend it.
pub fn slips_in(document: &Document, file: &Document) -> Vec<Fault> {
    let mut faults = Vec::new();
    for section in ["panels", "metrics", "devices", "groups", "mapping"] {
        if let Some(entries) = document.0.get(section) {
            check_each(entries, &[section.to_owned()], file, &mut faults);
        }
    }
    faults
}

fn check_each(entries: &Json, path: &[String], file: &Document, faults: &mut Vec<Fault>) {
    let named: Vec<(String, &Json)> = match entries {
        Json::Object(table) => table.iter().map(|(name, entry)| (name.clone(), entry)).collect(),
        Json::Array(list) => (0..).map(|index: usize| index.to_string()).zip(list).collect(),
        _ => return,
    };
    for (name, entry) in named {
        let Some(settings) = entry.as_object() else { continue };
        if file.overrules(&[path, std::slice::from_ref(&name)].concat(), entry) {
            continue;
        }
        let path_to = |setting: &str| [path, &[name.clone(), setting.to_owned()]].concat();
        for Slip { setting, message } in check(settings) {
            faults.push(Fault::new(path_to(setting), message.to_owned()));
        }
        let filters = settings.get("where").and_then(Json::as_object).into_iter().flatten();
        for (field, _) in filters.filter(|(_, wanted)| has_empty_range(wanted)) {
            let message = "no number meets all the comparisons in this filter of `where`";
            faults
                .push(Fault::new([path_to("where"), vec![field.clone()]].concat(), message.into()));
        }
        for part in STYLED_PARTS {
            if let Some(inner) = settings.get(part) {
                check_each(inner, &path_to(part), file, faults);
            }
        }
    }
}

fn has_empty_range(wanted: &Json) -> bool {
    match wanted {
        Json::Array(alternatives) => alternatives.iter().any(has_empty_range),
        one => Wanted::from(one.clone()).is_empty_range(),
    }
}

/// What is wrong with one setting.
struct Slip {
    setting: &'static str,
    message: &'static str,
}

fn check(settings: &Map<String, Json>) -> Vec<Slip> {
    let number = |wanted: &str| {
        let (_, value) =
            settings.iter().find(|(name, _)| plain_name(name) == plain_name(wanted))?;
        value.as_f64()
    };
    let is_below = |lower, higher| number(lower).zip(number(higher)).is_some_and(|(a, b)| a < b);
    let mut slips = Vec::new();
    let mut add = |setting, message| slips.push(Slip { setting, message });
    if is_below("critical_above", "warn_above") {
        add(
            "critical_above",
            "`critical_above` must be above `warn_above`, or no warning comes first",
        );
    }
    if is_below("warn_below", "critical_below") {
        add(
            "critical_below",
            "`critical_below` must be below `warn_below`, or no warning comes first",
        );
    }
    if number("margin").is_some_and(|margin| margin < 0.0) {
        add("margin", "`margin` is a distance, and cannot be negative");
    }
    if number("scale") == Some(0.0) {
        add("scale", "a `scale` of 0 would make every value 0");
    }
    if number("max_rise").is_some_and(|rise| rise <= 0.0) {
        add("max_rise", "`max_rise` must be above 0, or no rise would count");
    }
    slips
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_is_found_wherever_limits_stand() {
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
            ("metrics.in_file.scale = 0", ""),
        ] {
            let file = toml::from_str("metrics.IN_FILE.scale = 1").unwrap();
            let faults = slips_in(&toml::from_str(settings).unwrap(), &file);
            let paths: Vec<_> = faults.iter().map(|fault| fault.path.join(".")).collect();
            assert_eq!(paths.join(" "), expected, "{settings}");
        }
    }
}
