//! rtl_433 events: a radio sensor is known by its model, channel and id together.

use crate::decode::keys::{Object, field, is_any};
use crate::decode::values::identifier;
use crate::decode::walk::{Scope, Walker};

const IDENTITY: [&str; 3] = ["model", "channel", "id"];
const METADATA: &[&str] =
    &["model", "channel", "subtype", "protocol", "freq", "freq1", "freq2", "noise"];

pub fn read(walker: &mut Walker, object: &Object, scope: Scope) -> Option<()> {
    field(object, "model")?;
    if !walker.message.topic.is_some_and(|topic| topic.starts_with("rtl_433/")) {
        field(object, "mic")?;
    }
    let parts: Vec<_> = IDENTITY.iter().filter_map(|key| identifier(field(object, key)?)).collect();
    let device = Some(parts.join("/")).filter(|device| !device.is_empty())?;
    walker.fields(object, Scope { device: &device, ..scope }, |key| !is_any(key, METADATA));
    Some(())
}
