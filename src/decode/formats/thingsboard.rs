//! ThingsBoard: a gateway's top-level keys are devices, and any other device calls itself `me`.

use crate::base::message;
use crate::decode::keys::Object;
use crate::decode::reasons;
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

/// ThingsBoard knows a device by its login, which a subscriber never sees.
pub fn warn_of_me(walker: &mut Walker) {
    let is_its_topic =
        walker.message.topic.is_some_and(|topic| topic.starts_with("v1/devices/me/"));
    if is_its_topic && walker.found.iter().any(|found| found.reading.device == "me") {
        walker.decoded.leave_out(reasons::EVERY_DEVICE_IS_ME, || message!("the topic"));
    }
}
