//! The Things Stack uplinks: only the decoded payload is data; the rest describes the radio.

use crate::decode::keys::{Object, child, field, is};
use crate::decode::reasons;
use crate::decode::values::identifier;
use crate::decode::walk::{Scope, Walker};

pub fn read(walker: &mut Walker, object: &Object, scope: Scope) -> Option<()> {
    let device = field(child(object, "enddeviceids")?, "deviceid").and_then(identifier);
    let ts = walker.time(field(object, "receivedat")).or(scope.ts);
    let scope = Scope { ts, ..scope.of(device.as_deref()) };
    walker.leave_out_others(object, &["uplinkmessage"], scope);
    if let Some(uplink) = child(object, "uplinkmessage") {
        let data = field(uplink, "decodedpayload");
        for (key, json) in uplink.iter().filter(|(key, _)| !is(key, "decodedpayload")) {
            let is_undecoded = is(key, "frmpayload") && data.is_none();
            walker.leave_out_key(
                key,
                json,
                scope,
                if is_undecoded { reasons::RAW } else { reasons::NETWORK },
            );
        }
        data.inspect(|data| walker.named("", data, scope));
    }
    Some(())
}
