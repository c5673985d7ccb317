//! Telegraf's JSON output: `fields` are data, `tags` only say whose.

use crate::decode::keys::{DEVICE, Object, child, field, first};
use crate::decode::values::{identifier, text};
use crate::decode::walk::{Scope, Walker};

pub fn read(walker: &mut Walker, object: &Object, scope: Scope) -> Option<()> {
    let (fields, tags) = (child(object, "fields")?, child(object, "tags")?);
    let path = scope.join(text(field(object, "name")?)?);
    let device = first(tags, DEVICE, identifier).or_else(|| identifier(field(tags, "host")?));
    let device = device.as_deref().unwrap_or(scope.device);
    walker.plain(fields, Scope { device, path: &path, ..scope });
    Some(())
}
