//! ThingsBoard's gateway API: the top-level keys are devices.

use crate::decode::keys::Object;
use crate::decode::walk::{Scope, Walker};

pub fn read(walker: &mut Walker, object: &Object, scope: Scope) -> Option<()> {
    (scope.is_top && walker.message.topic == Some("v1/gateway/telemetry")).then(|| {
        for (device, samples) in object {
            walker.named("", samples, Scope { device, ..scope });
        }
    })
}
