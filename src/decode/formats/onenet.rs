//! OneNET data points, in their MQTT and HTTP shapes: the stream's name is the metric.

use std::borrow::Cow;

use serde_json::Value as Json;

use crate::decode::keys::{Object, child, field, is};
use crate::decode::reasons;
use crate::decode::values::identifier;
use crate::decode::walk::{Scope, Walker};

/// The keys of a data point's value and time.
struct PointKeys {
    value_key: &'static str,
    time_key: &'static str,
}

const DP_KEYS: PointKeys = PointKeys { value_key: "v", time_key: "t" };
const DATASTREAM_KEYS: PointKeys = PointKeys { value_key: "value", time_key: "at" };

pub fn read_dp(walker: &mut Walker, object: &Object, scope: Scope) -> Option<()> {
    let streams = child(object, "dp")?;
    streams.values().flat_map(objects).find_map(|point| field(point, "v"))?;
    for (name, points) in streams {
        read_points(walker, name, points, DP_KEYS, scope);
    }
    walker.other_fields(object, &["dp"], scope);
    Some(())
}

pub fn read_datastreams(walker: &mut Walker, object: &Object, scope: Scope) -> Option<()> {
    let streams = field(object, "datastreams")?.as_array()?;
    streams.iter().find_map(stream)?;
    for json in streams {
        match stream(json) {
            Some((fields, name, points)) => {
                read_points(walker, &name, points, DATASTREAM_KEYS, scope);
                let scope = Scope { path: &scope.join(&name), ..scope };
                walker.leave_out_others(fields, &["id", "datapoints"], scope);
            }
            None => walker.named("datastreams", json, scope),
        }
    }
    walker.other_fields(object, &["datastreams"], scope);
    Some(())
}

fn stream(json: &Json) -> Option<(&Object, Cow<'_, str>, &Json)> {
    let fields = json.as_object()?;
    Some((fields, identifier(field(fields, "id")?)?, field(fields, "datapoints")?))
}

/// Whatever is not a list of points is left to the general rules.
fn read_points(walker: &mut Walker, name: &str, points: &Json, keys: PointKeys, scope: Scope) {
    let PointKeys { value_key, time_key } = keys;
    let is_list = |items: &Vec<Json>| !items.is_empty() && items.iter().all(Json::is_object);
    if !points.as_array().is_some_and(is_list) {
        return walker.named(name, points, scope);
    }
    for point in objects(points) {
        let ts = walker.time(field(point, time_key));
        let scope = Scope { ts: ts.or(scope.ts), path: &scope.join(name), ..scope };
        walker.named("", field(point, value_key).unwrap_or(&Json::Null), scope);
        for (key, json) in point.iter().filter(|(key, _)| !is(key, value_key)) {
            let reason = match is(key, time_key) {
                true if ts.is_some() => reasons::TIME,
                true => walker.why_no_time(json),
                false => reasons::BESIDE_POINT,
            };
            walker.leave_out_key(key, json, scope, reason);
        }
    }
}

fn objects(array: &Json) -> impl Iterator<Item = &Object> {
    array.as_array().into_iter().flatten().filter_map(Json::as_object)
}
