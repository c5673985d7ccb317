//! SenML packs (RFC 8428): base fields hold until a later record replaces them.

use serde_json::Value as Json;

use crate::base::{Value, clip, message};
use crate::decode::keys::Object;
use crate::decode::walk::{Scope, Walker};
use crate::decode::{reasons, time, values};

/// Times under 2^28 seconds count from the pack's arrival.
const RELATIVE_BELOW_NS: i128 = (1 << 28) * 1_000_000_000;

/// What is added to a record's value and to its sum.
struct Bases {
    value: f64,
    sum: f64,
}

pub fn read(walker: &mut Walker, items: &[Json], scope: Scope) -> Option<()> {
    let has = |labels: &[&str]| items.iter().any(|r| labels.iter().any(|l| r.get(l).is_some()));
    if !(items.iter().all(Json::is_object)
        && has(&["bn", "n"])
        && has(&["v", "vb", "vs", "vd", "s"]))
    {
        return None;
    }
    let mut base_name = "";
    let mut base_unit = None;
    let mut base_value = 0.0;
    let mut base_time = 0;
    let mut base_sum = 0.0;
    for record in items.iter().filter_map(Json::as_object) {
        if let Some(label) = record.keys().find(|label| label.ends_with('_')) {
            let label = clip(label, 40);
            walker.reject(|| {
                message!("the SenML label {label:?} must be understood, and is not", label)
            });
        }
        let text = |label| record.get(label).and_then(Json::as_str);
        let number = |label| record.get(label).and_then(values::number);
        base_name = text("bn").map_or(base_name, |name| name.trim_end_matches([':', '/', '.']));
        base_unit = text("bu").or(base_unit);
        base_value = number("bv").and_then(|value| value.as_f64()).unwrap_or(base_value);
        base_time = record.get("bt").and_then(nanoseconds).unwrap_or(base_time);
        base_sum = number("bs").and_then(|value| value.as_f64()).unwrap_or(base_sum);

        let at = base_time.saturating_add(record.get("t").and_then(nanoseconds).unwrap_or(0));
        let scope = Scope {
            ts: epoch_ms(at, walker.message.arrival).or(scope.ts),
            path: &scope.join(text("n").unwrap_or_default()),
            ..scope.of(Some(base_name).filter(|name| !name.is_empty()))
        };
        read_values(
            walker,
            record,
            Bases { value: base_value, sum: base_sum },
            scope,
            text("u").or(base_unit),
        );
    }
    Some(())
}

/// A sum beside a value is `NAME.sum`, and has another unit: the value's, times seconds.
fn read_values(
    walker: &mut Walker,
    record: &Object,
    bases: Bases,
    scope: Scope,
    unit: Option<&str>,
) {
    let has_value = ["v", "vb", "vs", "vd"].iter().any(|label| record.contains_key(*label));
    for (label, json) in record {
        let based = |base: f64| match values::number(json)? {
            own if base == 0.0 => Some(own),
            own => Value::sum(base, own.as_f64()?),
        };
        match (&label[..], based(if label == "s" { bases.sum } else { bases.value })) {
            ("s", Some(sum)) if has_value => {
                _ = walker.emit(Scope { path: &scope.join("sum"), ..scope }, sum, None)
            }
            ("v" | "s", Some(value)) => _ = walker.emit(scope, value, unit),
            ("v" | "s" | "vb" | "vs", _) => walker.any_value(json, scope, unit),
            ("vd", _) => walker.leave_out(scope.path, Some(json), reasons::RAW),
            ("n" | "u" | "t" | "bn" | "bu" | "bt" | "bv" | "bs", _) => {}
            _ => walker.leave_out_key(label, json, scope, reasons::NETWORK),
        }
    }
}

fn nanoseconds(seconds: &Json) -> Option<i128> {
    match seconds {
        Json::String(text) => time::shifted(text, 9),
        other => time::shifted(&other.as_number()?.to_string(), 9),
    }
}

fn epoch_ms(nanoseconds: i128, arrival: Option<i64>) -> Option<i64> {
    let ms = i64::try_from(nanoseconds / 1_000_000).ok()?;
    match nanoseconds {
        0 => None,
        ..RELATIVE_BELOW_NS => time::credible(arrival?.checked_add(ms)?),
        _ => time::credible(ms),
    }
}
