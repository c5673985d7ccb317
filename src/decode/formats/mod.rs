//! Formats known by their shape. Each reader returns `None`, having emitted nothing, when the
//! object is not its own.

mod aliyun;
mod chirpstack;
mod huawei;
mod onenet;
pub mod rtl_433;
pub mod senml;
mod shelly;
pub mod tagged;
mod tasmota;
mod things_stack;
pub mod thingsboard;

use super::keys::Object;
use super::walk::{Scope, Walker};

/// Reads an object, if that is in its format.
type Reader = fn(&mut Walker, &Object, Scope) -> Option<()>;

pub const OBJECTS: &[Reader] = &[
    things_stack::read,
    chirpstack::read,
    shelly::read,
    tagged::read,
    thingsboard::read,
    huawei::read,
    aliyun::read_event,
    onenet::read_dp,
    onenet::read_datastreams,
    tasmota::read_modbus,
    tasmota::read_units,
];
