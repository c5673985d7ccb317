//! Reads format 1, in which a device is one JSON array of its metrics.

use super::{record::Record, tally::Tally, trail::Trail};

/// A metric that cannot be read costs no other.
pub fn metrics(stored: &[u8]) -> impl Iterator<Item = (String, Record)> {
    let metrics: Vec<Vec<String>> = serde_json::from_slice(stored).unwrap_or_default();
    metrics.into_iter().zip(0..).filter_map(|(parts, rank)| metric(&parts, rank))
}

/// Name, value as JSON, unit, arrival ms, alarm flag, last point's second, points and, only on a
/// late one, a flag.
fn metric(parts: &[String], rank: u32) -> Option<(String, Record)> {
    let [name, value, unit, arrival, _, _, points, late @ ..] = parts else { return None };
    let point = |text: &str| {
        let (second, value) = text.split_once(':')?;
        Some((
            second.parse::<u32>().ok()?.into(),
            value.parse().ok().filter(|n: &f64| n.is_finite())?,
        ))
    };
    let arrival: i64 = arrival.parse().ok()?;
    let value = serde_json::from_str::<crate::base::Value>(value).ok()?;
    let mut record = Record {
        unit: unit.clone(),
        arrival_us: arrival.checked_mul(1000)?,
        late: late.iter().any(|flag| !flag.is_empty()),
        rank,
        trail: Trail(points.split(' ').filter_map(point).collect()).pack(),
        counter: value.as_f64().map(|number| Tally::starting(number, arrival)),
        ..Record::default()
    };
    record.set_value(&value);
    Some((name.clone(), record))
}
