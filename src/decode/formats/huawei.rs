//! Huawei IoTDA property reports: the service is part of the metric's name.

use crate::decode::keys::{Object, field};
use crate::decode::values::identifier;
use crate::decode::walk::{Scope, Walker};

pub fn read(walker: &mut Walker, object: &Object, scope: Scope) -> Option<()> {
    let service = identifier(field(object, "serviceid")?)?;
    walker.named(&service, field(object, "properties")?, scope);
    walker.other_fields(object, &["serviceid", "properties"], scope);
    Some(())
}
