//! ChirpStack 4 events: only the codec's `object` is data.

use crate::decode::keys::{Object, child, field, first};
use crate::decode::values::identifier;
use crate::decode::walk::{Scope, Walker};

pub fn read(walker: &mut Walker, object: &Object, scope: Scope) -> Option<()> {
    let info = child(object, "deviceinfo").filter(|info| field(info, "deveui").is_some())?;
    let device = first(info, &["devicename", "deveui"], identifier);
    if let Some(data) = field(object, "object") {
        walker.named(
            "",
            data,
            Scope { device: device.as_deref().unwrap_or(scope.device), ..scope },
        );
    }
    Some(())
}
