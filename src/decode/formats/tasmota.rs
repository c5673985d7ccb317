//! Tasmota: units stated once for the whole message, and raw Modbus registers.

use crate::decode::found::Found;
use crate::decode::keys::{Object, child, field, is_any};
use crate::decode::values::{identifier, text};
use crate::decode::walk::{Place, Scope, Walker};

/// The key that states a unit, and the leaves it is the unit of.
const UNITS: [(&str, &[&str]); 2] =
    [("tempunit", &["temperature", "dewpoint"]), ("pressureunit", &["pressure", "seapressure"])];
const MAX_UNIT_BYTES: usize = 16;

pub fn read_units(walker: &mut Walker, object: &Object, scope: Scope) -> Option<()> {
    let stated = |key| text(field(object, key)?).filter(|unit| unit.len() <= MAX_UNIT_BYTES);
    let units = (scope.place == Place::Top)
        .then(|| UNITS.map(|(key, leaves)| Some((stated(key)?, leaves))))?;
    units.iter().flatten().next()?;
    let before = walker.found.len();
    let is_unit = |key: &str| UNITS.iter().any(|(name, _)| is_any(key, &[name]));
    walker.fields(object, scope, |key| is_unit(key).then_some(crate::decode::reasons::UNIT));
    for Found { reading, .. } in &mut walker.found[before..] {
        let leaf = reading.metric.rsplit('.').next().unwrap_or_default();
        if let Some((unit, _)) = units.iter().flatten().find(|(_, leaves)| is_any(leaf, leaves)) {
            reading.unit = Some((*unit).to_owned());
        }
    }
    Some(())
}

pub fn read_modbus(walker: &mut Walker, object: &Object, scope: Scope) -> Option<()> {
    let reply = child(object, "modbusreceived")?;
    let address = |key| field(reply, key).and_then(identifier);
    let name = format!("modbus.{}.{}", address("deviceaddress")?, address("startaddress")?);
    walker.named(&name, field(reply, "values")?, scope);
    walker.leave_out_others(reply, &["values"], scope);
    walker.other_fields(object, &["modbusreceived"], scope);
    Some(())
}
