//! Shelly RPC notifications: numbered components are data; `mqtt`, `cloud` and the like are not.

use crate::decode::keys::{Object, child, field};
use crate::decode::walk::{Scope, Walker};
use crate::decode::{reasons, topic::is_component, values::text};

pub fn read(walker: &mut Walker, object: &Object, scope: Scope) -> Option<()> {
    let device = text(field(object, "src")?)?;
    text(field(object, "method")?)?.strip_prefix("Notify")?;
    if let Some(params) = child(object, "params") {
        let ts = walker.time(field(params, "ts")).or(scope.ts);
        let unwanted = |key: &str| (!is_component(key)).then_some(reasons::HOUSEKEEPING);
        walker.fields(params, Scope { ts, ..scope.of(Some(device)) }, unwanted);
    }
    walker.leave_out_others(object, &["params"], scope);
    Some(())
}
