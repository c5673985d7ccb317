//! What one bare value gives: a number, a status, or a reason.

use serde_json::Value as Json;

use super::keys::Role;
use super::link::Link;
use super::quantity::Bound;
use super::reasons::Reason;
use super::walk::{Place, Scope, Walker};
use super::{keys, quality, quantity, reasons, states, values};
use crate::base::Value;

const MAX_STATUS_CHARS: usize = 64;
/// An integer this near the message's time is a clock, whatever its name.
const CLOCK_RANGE_MS: u64 = 15 * 3600 * 1000;
/// From 2020 to 2040, in seconds.
const RECENT_EPOCHS: std::ops::Range<i64> = 1_577_836_800..2_208_988_800;
/// A date further ahead than this is no longer a likely reading of a number.
const YEAR_SECS: i64 = 366 * 24 * 3600;
/// With one of these in its name, a number may well be as large as an epoch.
#[rustfmt::skip]
const LARGE_QUANTITIES: &[&str] = &[
    "total", "sum", "count", "cnt", "pulse", "energy", "wh", "meter", "volume", "flow", "amount",
    "byte", "octet", "bit", "bps", "packet", "rx", "tx", "size", "mem", "heap", "disk", "free", "used",
    "usage", "hz", "freq", "uptime", "runtime", "run_time", "duration", "tick", "value", "累计", "总",
    "量", "数", "电能", "金额", "时长",
];

impl Walker<'_> {
    /// For a value that only its place in the payload names.
    pub fn leaf(&mut self, json: &Json, scope: Scope, unit: Option<&str>) {
        let is_wanted = self.filter.keeps_text(scope.path);
        let mut certainty = None;
        let (value, own_unit) = match self.quantity(json, scope) {
            Some((value, _)) if self.is_clock(&value, scope) => {
                return self.give_no_reading(json, scope, reasons::CLOCK);
            }
            Some((value, None)) if unit.is_none() && self.is_likely_date(&value, scope) => {
                return self.give_no_reading(json, scope, reasons::LIKELY_DATE);
            }
            Some(quantity) => quantity,
            None => {
                let word = json.as_str().unwrap_or_default().trim();
                let is_text = is_wanted || keys::is_status(scope.path) || Bound::of(word).is_some();
                certainty = states::certainty(scope.path, word).filter(|_| !is_text);
                match self.status(json, scope, is_text || certainty.is_some()) {
                    Ok(text) => (Value::Text(text.to_owned()), None),
                    Err(reason) => return self.give_no_reading(json, scope, reason),
                }
            }
        };
        if let Some(found) = self.emit(scope, value, unit.or(own_unit.as_deref())) {
            found.link = Link::of(scope.path, json).filter(|_| !is_wanted);
            found.certainty = certainty;
        }
    }

    /// Leaves a value out, and ends the one that its metric had before.
    pub fn give_no_reading(&mut self, json: &Json, scope: Scope, reason: Reason) {
        self.fail(scope);
        self.leave_out(scope.path, Some(json), reason);
    }

    /// For a value that its sender or the user has named, where any text is worth showing.
    pub fn any_value(&mut self, json: &Json, scope: Scope, unit: Option<&str>) {
        let json = values::untyped(json);
        if let Some((value, own_unit)) = self.quantity(json, scope) {
            self.emit(scope, value, unit.or(own_unit.as_deref()));
        } else if let Some(text) = json.as_str().filter(|text| !values::is_absent(text)) {
            if quantity::has_one_comma(text.trim()) {
                self.leave_out(scope.path, Some(json), reasons::COMMA_AS_TEXT);
            }
            self.emit(scope, Value::Text(text.to_owned()), unit);
        } else {
            let reason =
                if values::is_scalar(json) { reasons::NULL } else { reasons::NOT_ONE_VALUE };
            self.give_no_reading(json, scope, reason);
        }
    }

    /// For a value that a mapping points at, where `007` is 7.
    pub fn mapped_value(&mut self, json: &Json, scope: Scope) {
        match json.as_str().and_then(|text| quantity::padded_whole(text.trim())) {
            Some(value) => _ = self.emit(scope, value, None),
            None => self.any_value(json, scope, None),
        }
    }

    fn quantity(&mut self, json: &Json, scope: Scope) -> Option<(Value, Option<String>)> {
        let Some(text) = json.as_str().map(str::trim) else {
            return values::number(json).map(|value| (value, None));
        };
        let mended = (self.dialect.decimal == Some(','))
            .then(|| quantity::with_decimal_point(text))
            .flatten();
        let name = || scope.path.rsplit('.').next().unwrap_or_default();
        let is_named_cell = || {
            self.dialect.split.is_some_and(|split| split.fields.iter().any(|field| field == name()))
        };
        let bare = match &mended {
            Some(mended) => quantity::number(mended),
            None => values::number(json)
                .or_else(|| is_named_cell().then(|| quantity::padded_whole(text))?),
        };
        let with_unit = || {
            let (value, unit) = match self.dialect.decimal {
                Some('.') => quantity::with_thousands(text)?,
                _ => quantity::with_unit(mended.as_deref().unwrap_or(text))?,
            };
            // A whole payload such as `12,345.6` may be two cells.
            let may_be_cells = self.dialect.decimal.is_none()
                && text.contains(',')
                && unit.is_empty()
                && self.message.payload.trim_ascii() == text.as_bytes();
            (!may_be_cells).then(|| (value, (!unit.is_empty()).then(|| unit.into())))
        };
        let quantity = bare.map(|value| (value, None)).or_else(with_unit)?;
        if mended.is_some() && !text.contains(',') {
            self.leave_out(scope.path, Some(json), reasons::THOUSANDS);
        }
        Some(quantity)
    }

    fn status<'j>(&self, json: &'j Json, scope: Scope, is_status: bool) -> Result<&'j str, Reason> {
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
            _ if quality::may_grade_the_air(scope.path, json) => Err(reasons::BAD_OR_AIR),
            _ if self.is_time(json) => Err(reasons::CLOCK),
            _ if values::is_digits(text) => Err(reasons::PADDED),
            // `split` cuts a whole payload, and not one field.
            _ if scope.place == Place::Top && is_delimited(text) => Err(reasons::DELIMITED),
            _ => Err(reasons::TEXT),
        }
    }

    /// Such as the time of a peak, under a name that does not say so.
    fn is_likely_date(&self, value: &Value, scope: Scope) -> bool {
        let Value::Number(number) = value else { return false };
        let now = scope.ts.or(self.message.arrival);
        let latest = now.map_or(RECENT_EPOCHS.end, |ms| ms / 1000 + YEAR_SECS);
        let is_recent = |seconds| (RECENT_EPOCHS.start..latest).contains(&seconds);
        if !number.as_i64().is_some_and(|number| is_recent(number) || is_recent(number / 1000)) {
            return false;
        }
        let name = scope.path.to_lowercase();
        let is_quantity = name.is_empty()
            || LARGE_QUANTITIES.iter().any(|word| name.contains(word))
            // A duration, or the walk would have left it out already.
            || keys::role(scope.path) == Role::Timing;
        !is_quantity && !self.filter.has_settings(scope.path)
    }

    fn is_clock(&self, value: &Value, scope: Scope) -> bool {
        let Value::Number(number) = value else { return false };
        number.as_i64().zip(scope.ts.or(self.message.arrival)).is_some_and(|(number, now)| {
            [number, number.saturating_mul(1000)].iter().any(|ms| ms.abs_diff(now) < CLOCK_RANGE_MS)
        })
    }
}
