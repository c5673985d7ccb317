//! Series with tags, as Telegraf, InfluxDB, OpenTSDB and Prometheus have them. One tag names the
//! device, and the others' values join the metric's name, so that no two series merge.

use std::borrow::Cow;

use crate::decode::keys::{self, Object, Role};
use crate::decode::values::{identifier, is_scalar, text};
use crate::decode::walk::{Place, Scope, Walker};

pub fn read(walker: &mut Walker, object: &Object, scope: Scope) -> Option<()> {
    let fields = keys::child(object, "fields")?;
    let name = keys::first(object, &["name", "measurement"], text);
    let tags = tags_of(object);
    if tags.is_none() && keys::field(object, "measurement").is_none() {
        return None;
    }
    let (device, path) = series(name.unwrap_or_default(), tags.map(|(_, tags)| tags), scope);
    let inner =
        Scope { device: &device, path: &path, is_anonymous: false, place: Place::Inner, ..scope };
    walker.plain(fields, inner);
    walker.other_fields(object, &["fields", "name", "measurement", "tags", "labels"], scope);
    Some(())
}

pub fn tags_of(object: &Object) -> Option<(&str, &Object)> {
    ["tags", "labels"].iter().find_map(|name| {
        let (key, json) = keys::entry(object, name)?;
        Some((key, json.as_object().filter(|tags| tags.values().all(is_scalar))?))
    })
}

/// The device and the metric. Tags come in the order of their keys, as senders have no fixed one.
pub fn series<'a>(
    name: &str,
    tags: Option<&'a Object>,
    scope: Scope<'a>,
) -> (Cow<'a, str>, String) {
    let mut path = if tags.is_some() { scope.join(name) } else { scope.join_once(name) };
    let Some(tags) = tags else { return (scope.device.into(), path) };
    let roles = [Role::Device, Role::Hardware, Role::Serial];
    let owner = (roles
        .iter()
        .find_map(|role| keys::best(tags, *role, |json| identifier(json).map(|_| json))))
    .or_else(|| keys::first(tags, &["host", "instance"], |json| identifier(json).map(|_| json)));
    let is_owner = |json| owner.is_some_and(|owner| std::ptr::eq(owner, json));
    let mut others: Vec<_> = tags.iter().filter(|(_, json)| !is_owner(*json)).collect();
    others.sort_by_key(|(key, _)| *key);
    for value in others.into_iter().filter_map(|(_, json)| identifier(json)) {
        path = Scope { path: &path, ..scope }.join(&value);
    }
    (owner.and_then(identifier).unwrap_or(scope.device.into()), path)
}
