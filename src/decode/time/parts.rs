//! A time in pieces, as Jackson and Gson write one when they have no format for it.

use jiff::civil::{Date, Time};
use serde_json::Value as Json;

use super::Moment;
use crate::decode::keys::Object;

pub fn in_array(parts: &[Json]) -> Option<Moment> {
    let part = |index: usize| parts.get(index).map_or(Some(0), Json::as_i64);
    (5..=7)
        .contains(&parts.len())
        .then(|| local([part(0)?, part(1)?, part(2)?], [part(3)?, part(4)?, part(5)?, part(6)?]))?
}

pub fn in_object(object: &Object) -> Option<Moment> {
    if let Some(Json::Object(inner)) = object.get("dateTime") {
        let Moment::Local(local) = in_object(inner)? else { return None };
        let seconds = object.get("offset")?.get("totalSeconds")?.as_i64()?.try_into().ok()?;
        return Some(
            jiff::tz::Offset::from_seconds(seconds).ok()?.to_timestamp(local).ok()?.into(),
        );
    }
    let seconds = number(object, &["epochSecond", "seconds"]);
    if let Some((seconds, nanos)) = seconds.zip(number(object, &["nano", "nanos"])) {
        return Some(Moment::Instant(seconds.checked_mul(1000)?.checked_add(nanos / 1_000_000)?));
    }
    let inner = |name| object.get(name).and_then(Json::as_object);
    let (date, clock) = inner("date").zip(inner("time")).unwrap_or((object, object));
    // Only a `Calendar` has `hourOfDay`, and it counts months from 0.
    let first_month = i64::from(clock.contains_key("hourOfDay"));
    let year = number(date, &["year"])?;
    let month = number(date, &["monthValue", "month"])?.checked_add(first_month)?;
    let [second, nano] = ["second", "nano"].map(|name| number(clock, &[name]).unwrap_or(0));
    local(
        [year, month, number(date, &["dayOfMonth", "day"])?],
        [number(clock, &["hour", "hourOfDay"])?, number(clock, &["minute"])?, second, nano],
    )
}

fn number(object: &Object, names: &[&str]) -> Option<i64> {
    names.iter().find_map(|name| object.get(*name)?.as_i64())
}

fn local([year, month, day]: [i64; 3], [hour, minute, second, nano]: [i64; 4]) -> Option<Moment> {
    fn fit<T: TryFrom<i64>>(number: i64) -> Option<T> {
        number.try_into().ok()
    }
    let date = Date::new(fit(year)?, fit(month)?, fit(day)?).ok()?;
    let time = Time::new(fit(hour)?, fit(minute)?, fit(second)?, fit(nano)?).ok()?;
    Some(Moment::Local(date.to_datetime(time)))
}
