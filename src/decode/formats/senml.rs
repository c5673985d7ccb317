//! SenML packs (RFC 8428): base fields hold until a later record replaces them.

use serde_json::Value as Json;

use crate::decode::walk::{Scope, Walker};
use crate::decode::{time, values};
use crate::model::{Value, clip};

/// Times under 2^28 seconds count from the pack's arrival.
const RELATIVE_BELOW_NS: i128 = (1 << 28) * 1_000_000_000;

pub fn read(walker: &mut Walker, items: &[Json], scope: Scope) -> Option<()> {
    let has = |labels: [&str; 2]| items.iter().any(|r| labels.iter().any(|l| r.get(l).is_some()));
    if !(items.iter().all(Json::is_object) && has(["bn", "n"]) && has(["v", "vb"])) {
        return None;
    }
    let (mut base_name, mut base_unit, mut base_value, mut base_time) = ("", None, 0.0, 0);
    for record in items.iter().filter_map(Json::as_object) {
        if let Some(label) = record.keys().find(|label| label.ends_with('_')) {
            let label = clip(label, 40);
            walker.reject(|| format!("the SenML label {label:?} must be understood, and is not"));
        }
        let text = |label| record.get(label).and_then(Json::as_str);
        let number = |label| record.get(label).and_then(values::number);
        base_name = text("bn").map_or(base_name, |name| name.trim_end_matches([':', '/', '.']));
        base_unit = text("bu").or(base_unit);
        base_value = number("bv").and_then(|value| value.as_f64()).unwrap_or(base_value);
        base_time = record.get("bt").and_then(nanoseconds).unwrap_or(base_time);

        let value = match number("v") {
            Some(own) if base_value != 0.0 => own.as_f64().and_then(|v| Value::sum(base_value, v)),
            own => own.or_else(|| number("vb")),
        };
        let at = base_time.saturating_add(record.get("t").and_then(nanoseconds).unwrap_or(0));
        let scope = Scope {
            device: if base_name.is_empty() { scope.device } else { base_name },
            ts: epoch_ms(at, walker.message.arrival).or(scope.ts),
            path: &scope.join(text("n").unwrap_or_default()),
            ..scope
        };
        walker.emit(scope, value, text("u").or(base_unit));
    }
    Some(())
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
