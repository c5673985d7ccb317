//! What one bare value gives: a number, a status, or a reason.

use serde_json::Value as Json;

use super::reasons::{self, Reason};
use super::walk::{Scope, Walker};
use super::{keys, quantity, values};
use crate::model::Value;

const MAX_STATUS_CHARS: usize = 64;
const LINK_WORDS: &[&str] = &["online", "offline", "connected", "disconnected", "在线", "离线"];
/// An integer this near the message's time is a clock, whatever its name.
const CLOCK_RANGE_MS: u64 = 15 * 3600 * 1000;

impl Walker<'_> {
    /// For a value that only its place in the payload names.
    pub fn leaf(&mut self, json: &Json, scope: Scope, unit: Option<&str>) {
        let is_wanted = self.filter.keeps_text(scope.path);
        let (value, own_unit) = match self.quantity(json) {
            Some((value, _)) if self.is_clock(&value, scope) => {
                return self.leave_out(scope.path, Some(json), reasons::CLOCK);
            }
            Some(quantity) => quantity,
            None => match self.status(json, is_wanted || keys::is_status(scope.path)) {
                Ok(text) => (Value::Text(text.to_owned()), None),
                Err(reason) => return self.leave_out(scope.path, Some(json), reason),
            },
        };
        let is_link = match json {
            Json::Bool(_) => keys::ends_with_any(scope.path, LINK_WORDS),
            _ => json.as_str().is_some_and(|text| values::is_one_of(text.trim(), LINK_WORDS)),
        };
        if let Some(found) = self.emit(scope, value, unit.or(own_unit.as_deref())) {
            found.is_link = is_link && !is_wanted;
        }
    }

    /// For a value that its sender or the user has named, where any text is worth showing.
    pub fn any_value(&mut self, json: &Json, scope: Scope, unit: Option<&str>) {
        let json = values::untyped(json);
        if let Some((value, own_unit)) = self.quantity(json) {
            self.emit(scope, value, unit.or(own_unit.as_deref()));
        } else if let Some(text) = json.as_str().filter(|text| !values::is_absent(text)) {
            if quantity::has_one_comma(text.trim()) {
                self.leave_out(scope.path, Some(json), reasons::COMMA);
            }
            self.emit(scope, Value::Text(text.to_owned()), unit);
        } else {
            self.leave_out(scope.path, Some(json), reasons::NULL);
        }
    }

    fn quantity(&self, json: &Json) -> Option<(Value, Option<String>)> {
        values::number(json).map(|value| (value, None)).or_else(|| {
            let text = json.as_str()?.trim();
            let mended = self.dialect.decimal_comma.then(|| quantity::with_decimal_point(text));
            let text = mended.as_ref().and_then(Option::as_deref).unwrap_or(text);
            let with_unit = || quantity::with_unit(text).map(|(n, unit)| (n, Some(unit.into())));
            quantity::number(text).map(|value| (value, None)).or_else(with_unit)
        })
    }

    fn status<'j>(&self, json: &'j Json, is_status: bool) -> Result<&'j str, Reason> {
        let text = json.as_str().unwrap_or_default().trim();
        let is_delimited = |text: &str| {
            text.contains([',', ';', '|', '\t', '=']) && text.contains(|c: char| c.is_ascii_digit())
        };
        match text {
            "" if json.is_string() => Err(reasons::EMPTY),
            _ if values::is_absent(text) => Err(reasons::NULL),
            _ if quantity::has_one_comma(text) => Err(reasons::COMMA),
            _ if is_status && text.chars().nth(MAX_STATUS_CHARS).is_none() => Ok(text),
            _ if is_status => Err(reasons::LONG_TEXT),
            _ if self.message.explains && self.is_time(json) => Err(reasons::CLOCK),
            _ if is_delimited(text) => Err(reasons::DELIMITED),
            _ => Err(reasons::TEXT),
        }
    }

    fn is_clock(&self, value: &Value, scope: Scope) -> bool {
        let Value::Number(number) = value else { return false };
        number.as_i64().zip(scope.ts.or(self.message.arrival)).is_some_and(|(number, now)| {
            [number, number.saturating_mul(1000)].iter().any(|ms| ms.abs_diff(now) < CLOCK_RANGE_MS)
        })
    }
}
