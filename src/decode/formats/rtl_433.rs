//! rtl_433 events: a radio sensor is known by its model, channel and id together.

use crate::decode::keys::{Object, field, is_any};
use crate::decode::values::{identifier, text};
use crate::decode::walk::{Place, Scope, Walker};
use crate::decode::{identity, reasons};

const IDENTITY: [&str; 3] = ["model", "channel", "id"];
const RADIO: &[&str] = &["subtype", "protocol", "freq", "freq1", "freq2", "noise", "mic", "mod"];

pub fn read(walker: &mut Walker, object: &Object, scope: Scope) -> Option<()> {
    text(field(object, "model")?)?;
    let is_its_topic = walker.message.topic.is_some_and(|topic| topic.starts_with("rtl_433/"));
    let is_certain = is_its_topic || field(object, "mic").is_some();
    let parts: Vec<_> = IDENTITY.iter().filter_map(|key| identifier(field(object, key)?)).collect();
    let is_numbered =
        IDENTITY.iter().any(|key| field(object, key).is_some_and(|json| json.is_number()));
    let is_open = scope.is_anonymous && scope.place != Place::Inner;
    if !(is_certain || (is_numbered && is_open && identity::stated(object).is_none())) {
        return None;
    }
    walker.fields(object, scope.of(Some(&parts.join("/"))), |key| match key {
        _ if is_any(key, &IDENTITY) => Some(reasons::IDENTIFIER),
        _ => (is_certain && is_any(key, RADIO)).then_some(reasons::RADIO),
    });
    Some(())
}
