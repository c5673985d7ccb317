//! ChirpStack 3 and 4 events: only the codec's `object` and the battery's level are data.

use crate::decode::keys::{Object, child, field, first, is_any};
use crate::decode::values::{identifier, text};
use crate::decode::walk::{Scope, Walker};
use crate::decode::{reasons, syntax};

pub fn read(walker: &mut Walker, object: &Object, scope: Scope) -> Option<()> {
    let is_version_3 =
        || field(object, "applicationid").and(field(object, "rxinfo").or(field(object, "fcnt")));
    let info = child(object, "deviceinfo").or_else(|| is_version_3().map(|_| object))?;
    field(info, "deveui")?;
    let device = first(info, &["devicename", "deveui"], identifier);
    let scope = scope.of(device.as_deref());
    let encoded = || syntax::parse_lenient(text(field(object, "objectjson")?)?).ok();
    let data = field(object, "object").cloned().or_else(encoded);
    for (key, json) in object.iter().filter(|(key, _)| !is_any(key, &["object", "objectjson"])) {
        if key == "batteryLevel" && has_battery(object) {
            walker.named(key, json, scope);
            continue;
        }
        let is_undecoded = key == "data" && data.is_none();
        walker.leave_out_key(
            key,
            json,
            scope,
            if is_undecoded { reasons::RAW } else { reasons::NETWORK },
        );
    }
    data.inspect(|data| walker.named("", data, scope));
    Some(())
}

/// Without one, the level is sent as 0.
fn has_battery(status: &Object) -> bool {
    let is_set = |flag: &&str| field(status, flag).is_some_and(|json| *json == true);
    !["externalpowersource", "batterylevelunavailable"].iter().any(is_set)
}
