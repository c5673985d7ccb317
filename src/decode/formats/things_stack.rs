//! The Things Stack uplinks: only the decoded payload is data; the rest describes the radio.

use crate::decode::keys::{Object, child, field};
use crate::decode::values::identifier;
use crate::decode::walk::{Scope, Walker};

pub fn read(walker: &mut Walker, object: &Object, scope: Scope) -> Option<()> {
    let device = field(child(object, "enddeviceids")?, "deviceid").and_then(identifier);
    let scope = Scope {
        device: device.as_deref().unwrap_or(scope.device),
        ts: walker.time(field(object, "receivedat")).or(scope.ts),
        ..scope
    };
    if let Some(data) = child(object, "uplinkmessage").and_then(|up| field(up, "decodedpayload")) {
        walker.named("", data, scope);
    }
    Some(())
}
