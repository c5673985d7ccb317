//! A sender's own marks on a read that failed.

use serde_json::Value as Json;

use super::keys::{Object, is_any};
use super::values::{is_one_of, number, untyped};

/// The worst comes last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Quality {
    Good,
    /// 1 or 192, by which a 0 in the same message is bad.
    GoodAboveZero,
    /// Good in OPC UA and IEC 104, bad in OPC DA.
    Zero,
    Bad,
}

const GRADES: &[&str] = &["quality", "qual", "q", "statuscode"];
const SUCCESSES: &[&str] = &["valid", "isvalid", "success"];
const ERRORS: &[&str] = &["err", "error", "errcode", "errorcode", "errno"];
const GOOD_WORDS: &[&str] = &["", "ok", "good", "success", "none", "no error", "null"];
const FAILURE_WORDS: &[&str] = &["bad", "uncertain", "fail", "timeout", "timed out", "invalid"];

/// What a key beside a point's value says of it, if it is such a mark.
pub fn of_point(key: &str, json: &Json) -> Option<Quality> {
    let json = untyped(json);
    let (figure, text) = (number(json).and_then(|value| value.as_f64()), json.as_str());
    let is_good = json.is_null() || text.is_some_and(|text| is_one_of(text.trim(), GOOD_WORDS));
    let verdict = |is_bad| Some(if is_bad { Quality::Bad } else { Quality::Good });
    if is_any(key, ERRORS) {
        verdict(!is_good && figure != Some(0.0))
    } else if is_any(key, SUCCESSES) || (is_any(key, GRADES) && json.is_boolean()) {
        verdict(figure == Some(0.0))
    } else if is_any(key, GRADES) {
        figure.map(|code| of_code(key, code as i64)).or_else(|| verdict(tells_failure(json)))
    } else if is_any(key, &["status"]) && (is_good || tells_failure(json)) {
        verdict(!is_good)
    } else {
        None
    }
}

fn of_code(key: &str, code: i64) -> Quality {
    match code {
        0 if is_any(key, &["statuscode"]) => Quality::Good,
        0 => Quality::Zero,
        1 | 192..=219 => Quality::GoodAboveZero,
        // OPC DA's bad and uncertain codes, then OPC UA's.
        4..=32 | 64 if code % 4 == 0 => Quality::Bad,
        ..0 | 0x4000_0000.. => Quality::Bad,
        _ => Quality::Good,
    }
}

/// Among several values, `q` may be reactive power and `error` the machine's own fault code.
pub fn has_failed(object: &Object) -> bool {
    object.iter().any(|(key, json)| match json {
        Json::Bool(false) => is_any(key, SUCCESSES),
        Json::Bool(true) => is_any(key, ERRORS),
        Json::String(_) => (is_any(key, ERRORS) || is_any(key, GRADES)) && tells_failure(json),
        _ => false,
    })
}

fn tells_failure(json: &Json) -> bool {
    let text = json.as_str().unwrap_or_default().to_ascii_lowercase();
    text == "error" || FAILURE_WORDS.iter().any(|word| text.contains(word))
}
