//! ThingsBoard's gateway API: the top-level keys are devices.

use crate::decode::keys::Object;
use crate::decode::walk::{Place, Scope, Walker};

pub fn read(walker: &mut Walker, object: &Object, scope: Scope) -> Option<()> {
    let is_gateway =
        matches!(walker.message.topic?, "v1/gateway/telemetry" | "v1/gateway/attributes");
    (is_gateway && scope.place == Place::Top).then(|| {
        for (device, samples) in object {
            walker.named("", samples, scope.of(Some(device)));
        }
    })
}
