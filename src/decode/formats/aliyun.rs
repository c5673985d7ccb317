//! Aliyun's events: `value` holds the event's fields, and is no part of their names.

use crate::decode::keys::Object;
use crate::decode::walk::{Scope, Walker};

pub fn read_event(walker: &mut Walker, object: &Object, scope: Scope) -> Option<()> {
    let is_timed = object.len() == 2 && object.contains_key("time");
    let fields = is_timed.then(|| object.get("value"))?.filter(|json| json.is_object())?;
    walker.named("", fields, scope);
    walker.other_fields(object, &["value"], scope);
    Some(())
}
