//! A time in pieces, as Jackson and Gson write one when they have no format for it.

use jiff::civil::{Date, Time};
use serde_json::Value as Json;

use super::Moment;
use crate::decode::keys::Object;

pub fn in_array(parts: &[Json]) -> Option<Moment> {
    if !(5..=7).contains(&parts.len()) {
        return None;
    }
    let part = |index: usize| parts.get(index).map_or(Some(0), Json::as_i64);
    let date = Date::new(fit(part(0))?, fit(part(1))?, fit(part(2))?).ok()?;
    let time = Time::new(fit(part(3))?, fit(part(4))?, fit(part(5))?, fit(part(6))?).ok()?;
    Some(Moment::Local(date.to_datetime(time)))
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
    let year = fit(number(date, &["year"]))?;
    let month = fit(number(date, &["monthValue", "month"])?.checked_add(first_month))?;
    let day = fit(number(date, &["dayOfMonth", "day"]))?;
    let hour = fit(number(clock, &["hour", "hourOfDay"]))?;
    let minute = fit(number(clock, &["minute"]))?;
    let second = fit(number(clock, &["second"]).or(Some(0)))?;
    let nano = fit(number(clock, &["nano"]).or(Some(0)))?;
    let time = Time::new(hour, minute, second, nano).ok()?;
    Some(Moment::Local(Date::new(year, month, day).ok()?.to_datetime(time)))
}

fn number(object: &Object, names: &[&str]) -> Option<i64> {
    names.iter().find_map(|name| object.get(*name)?.as_i64())
}

/// The number in a narrower type, if it fits.
fn fit<T: TryFrom<i64>>(number: Option<i64>) -> Option<T> {
    number?.try_into().ok()
}
