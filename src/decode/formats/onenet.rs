//! OneNET data points, in their MQTT and HTTP shapes: the stream's name is the metric.

use serde_json::Value as Json;

use crate::decode::keys::{Object, child, field};
use crate::decode::values::identifier;
use crate::decode::walk::{Scope, Walker};

pub fn read_dp(walker: &mut Walker, object: &Object, scope: Scope) -> Option<()> {
    let streams = child(object, "dp")?;
    streams.values().flat_map(objects).find_map(|point| field(point, "v"))?;
    for (name, points) in streams {
        read_points(walker, name, points, ("v", "t"), scope);
    }
    walker.other_fields(object, &["dp"], scope);
    Some(())
}

pub fn read_datastreams(walker: &mut Walker, object: &Object, scope: Scope) -> Option<()> {
    let mut streams = objects(field(object, "datastreams")?)
        .filter_map(|stream| {
            Some((identifier(field(stream, "id")?)?, field(stream, "datapoints")?))
        })
        .peekable();
    streams.peek()?;
    for (name, points) in streams {
        read_points(walker, &name, points, ("value", "at"), scope);
    }
    walker.other_fields(object, &["datastreams"], scope);
    Some(())
}

fn read_points(walker: &mut Walker, name: &str, points: &Json, keys: (&str, &str), scope: Scope) {
    let (value_key, time_key) = keys;
    for point in objects(points) {
        let ts = walker.time(field(point, time_key)).or(scope.ts);
        walker.named(name, field(point, value_key).unwrap_or(&Json::Null), Scope { ts, ..scope });
    }
}

fn objects(array: &Json) -> impl Iterator<Item = &Object> {
    array.as_array().into_iter().flatten().filter_map(Json::as_object)
}
