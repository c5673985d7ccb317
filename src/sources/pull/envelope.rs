//! Tells data from an error that is dressed as data, such as `{"code": 401, "msg": "…"}`.

use serde_json::Value as Json;

use super::fault::one_line;
use super::selection::Wrapper;
use super::{Failure, Fault};
use crate::base::{message, plain_name};
use crate::rows::text_of;

const CODES: [&str; 9] = [
    "code",
    "ret",
    "retcode",
    "errcode",
    "errorcode",
    "errno",
    "statuscode",
    "resultcode",
    "status",
];
const SWITCHES: [&str; 4] = ["success", "ok", "succeed", "issuccess"];
/// No row has these, though one may have any of the `WORDS` after them.
const ENVELOPES_WORDS: [&str; 3] = ["msg", "errmsg", "errormsg"];
const WORDS: [&str; 6] = ["msg", "errmsg", "errormsg", "message", "errormessage", "error"];
const PAYLOADS: [&str; 6] = ["data", "result", "rows", "list", "records", "content"];
const OTHER_FIELDS: [&str; 10] = [
    "total",
    "timestamp",
    "time",
    "path",
    "traceid",
    "requestid",
    "errortype",
    "errors",
    "detail",
    "extensions",
];
const GOOD_CODES: [&str; 4] = ["200", "ok", "success", "true"];
/// These mean success in some frameworks, and failure in others.
const DOUBTFUL_CODES: [&str; 5] = ["1", "1000", "2000", "10000", "20000"];
const GOOD_WORDS: [&str; 5] = ["ok", "success", "successful", "successfully", "succeeded"];
const BAD_WORDS: [&str; 10] = [
    "fail",
    "error",
    "exception",
    "invalid",
    "unsuccess",
    "失败",
    "错误",
    "异常",
    "不成功",
    "未成功",
];
const LOGIN_WORDS: [&str; 9] =
    ["token", "login", "unauth", "cookie", "session", "登录", "登陆", "认证", "令牌"];

/// "No faults" is good news.
const NEGATIONS: [&str; 4] = ["no ", "暂无", "无异常", "没有异常"];

/// The object that a service wraps around its data.
struct Envelope<'a> {
    wrapper: Wrapper<'a>,
    /// Both in lower case, and empty if it has none.
    code: String,
    words: String,
}

/// Fails if the JSON is an envelope that reports an error.
pub fn check(json: &str) -> Result<(), Failure> {
    let Some(envelope) = Envelope::of(json).filter(Envelope::reports_an_error) else {
        return Ok(());
    };
    let Envelope { code, wrapper, .. } = &envelope;
    let is_denied = code.starts_with("401")
        || code.starts_with("403")
        || envelope.says(&LOGIN_WORDS)
        || envelope.words.replace(' ', "").contains("\"code\":401");
    let fault = if is_denied { Fault::Denied } else { Fault::Reported };
    let words = one_line(&words_of(wrapper).unwrap_or_default());
    Err(fault.with(match code.is_empty() {
        true => message!("its reply says {words:?}", words),
        false => {
            message!("its reply has the code {code} and says {words:?}", one_line(code), words)
        }
    }))
}

/// What a reply with an error status says of that error.
pub fn words_in(json: &str) -> Option<String> {
    words_of(&Wrapper::of(json)?)
}

fn words_of(wrapper: &Wrapper) -> Option<String> {
    plain_text(wrapper, &WORDS).or_else(|| errors_of(wrapper).map(String::from))
}

/// An `error` or `errors` that holds something, as GraphQL and JSON-RPC give one.
fn errors_of<'a>(wrapper: &Wrapper<'a>) -> Option<&'a str> {
    let holds_something = |text: &&str| text.starts_with(['"', '{', '[']) && !is_empty(text);
    ["errors", "error"].iter().find_map(|name| wrapper.any_of(&[name]).filter(holds_something))
}

fn is_empty(json: &str) -> bool {
    json == "null"
        || json
            .trim_matches(|sign: char| "[]{}\"".contains(sign) || sign.is_whitespace())
            .is_empty()
}

impl<'a> Envelope<'a> {
    /// `None` for a row, such as `{"code": 404, "name": "Room 404"}`, which has fields that no envelope has.
    fn of(json: &'a str) -> Option<Self> {
        let wrapper = Wrapper::of(json)?;
        let known = [&CODES[..], &SWITCHES, &WORDS, &PAYLOADS, &OTHER_FIELDS].concat();
        let has = |names: &[&str]| wrapper.any_of(names).is_some();
        let is_envelope = has(&ENVELOPES_WORDS)
            || (has(&WORDS) && has(&["data"]))
            || (wrapper.any_of(&["success"]) == Some("false") && (has(&WORDS) || has(&PAYLOADS)))
            || wrapper.0.iter().all(|(name, _)| known.contains(&&*plain_name(name)));
        let code = plain_text(&wrapper, &CODES).unwrap_or_default().to_lowercase();
        let words = words_of(&wrapper).unwrap_or_default().to_lowercase();
        is_envelope.then_some(Self { wrapper, code, words })
    }

    fn says(&self, parts: &[&str]) -> bool {
        parts.iter().any(|part| self.words.contains(part))
    }

    /// By whole words, since "lookup" and "token" hold "ok".
    fn says_success(&self) -> bool {
        let mut words = self.words.split(|sign: char| !sign.is_ascii_alphabetic());
        self.words.contains("成功") || words.any(|word| GOOD_WORDS.contains(&word))
    }

    fn reports_an_error(&self) -> bool {
        let code = &self.code[..];
        let is_numbered = code.contains(|sign: char| sign.is_ascii_digit());
        let is_zero = is_numbered && code.bytes().all(|digit| digit == b'0');
        let payload = self.wrapper.any_of(&PAYLOADS).filter(|payload| *payload != "null");
        match plain_text(&self.wrapper, &SWITCHES).as_deref() {
            Some("true") => false,
            Some("false") => true,
            _ if GOOD_CODES.contains(&code) => false,
            _ if is_error_code(code) => true,
            _ if code.is_empty() && errors_of(&self.wrapper).is_some() => true,
            // Frameworks do not agree on any other code, so what comes with it decides.
            _ if payload.is_some_and(|payload| !is_empty(payload)) => false,
            // With neither a number nor a place for data, it is a row that holds a state or a text.
            _ if !is_numbered && self.wrapper.any_of(&PAYLOADS).is_none() => false,
            _ if self.says(&BAD_WORDS) => {
                !(is_zero && NEGATIONS.iter().any(|start| self.words.starts_with(start)))
            }
            _ if self.says_success() => false,
            _ if self.says(&LOGIN_WORDS) => true,
            _ if is_zero || !is_numbered => false,
            _ if DOUBTFUL_CODES.contains(&code) => payload.is_none() && !self.words.is_empty(),
            _ => !self.words.is_empty() || payload.is_some(),
        }
    }
}

/// As HTTP numbers them, with any digits after; a negative one; or a word for failure.
fn is_error_code(code: &str) -> bool {
    match code.parse::<i64>() {
        Ok(number) => number < 0 || (number >= 400 && code.starts_with(['4', '5'])),
        Err(_) => ["error", "fail", "failed", "failure", "false"].contains(&code),
    }
}

/// The first of these entries that is a single value, as text.
fn plain_text(wrapper: &Wrapper, names: &[&str]) -> Option<String> {
    names.iter().find_map(|name| {
        let text = wrapper.any_of(&[name]).filter(|text| !text.starts_with(['{', '[']))?;
        let value = serde_json::from_str::<Json>(text).ok().filter(|value| !value.is_null())?;
        Some(text_of(&value).into_owned())
    })
}

#[cfg(test)]
mod tests {
    use super::Fault::*;
    use super::*;

    fn fault_of(text: &str) -> Option<Fault> {
        check(text).err().map(|failure| failure.fault)
    }

    #[test]
    fn an_error_inside_a_reply_is_a_failure() {
        for (text, fault) in [
            (r#"{"msg":"请求访问：/a，认证失败，无法访问系统资源","code":401}"#, Denied),
            (r#"{"code":"403","msg":"no","serverTime":1}"#, Denied),
            (r#"{"code":500,"msg":"操作失败"}"#, Reported),
            (r#"{"code":500,"msg":"","rows":[],"total":0}"#, Reported),
            (r#"{"success":false}"#, Reported),
            (r#"{"success":false,"message":"Token失效","code":500,"result":null}"#, Denied),
            (r#"{"success":false,"message":"busy","node":"a"}"#, Reported),
            (r#"{"errcode":40014,"errmsg":"bad"}"#, Reported),
            (r#"{"code":-1,"message":"x","data":{"a":1}}"#, Reported),
            (r#"{"code":1,"msg":"no such shop","data":null}"#, Reported),
            (r#"{"code":1,"msg":"db error","data":[]}"#, Reported),
            (r#"{"code":0,"msg":"NOT_LOGIN","data":null}"#, Denied),
            (r#"{"code":0,"msg":"查询不成功"}"#, Reported),
            (r#"{"code":"A0230","message":"过期"}"#, Reported),
            (r#"{"status":"error","errorType":"bad_data","error":"parse"}"#, Reported),
            (r#"{"error":"no such index"}"#, Reported),
            (r#"{"ret":401,"msg":"x","data":null}"#, Denied),
            (r#"{"msg":"认证失败","data":null}"#, Denied),
            (r#"{"success":0,"msg":"query failed","data":[]}"#, Reported),
            (r#"{"error":{"code": 401,"message":"expired"}}"#, Denied),
            (r#"{"errors":[{"extensions":{"code":"UNAUTHENTICATED"}}]}"#, Denied),
            (r#"{"code":1,"msg":"lookup failed","data":null}"#, Reported),
            (r#"{"code":1,"msg":"cookie expired","data":null}"#, Denied),
            (r#"{"code":10001,"msg":"系统繁忙，请稍后再试","data":[]}"#, Reported),
            (r#"{"errors":[{"message":"no such field"}],"data":null}"#, Reported),
            (r#"{"success":false,"data":null,"serverTime":1}"#, Reported),
        ] {
            assert_eq!(fault_of(text), Some(fault), "{text}");
        }
    }

    #[test]
    fn a_rows_own_code_is_no_error() {
        for text in [
            r#"{"code":200,"msg":"操作成功"}"#,
            r#"{"code":200,"msg":"no errors","data":[]}"#,
            r#"{"code":0,"msg":"","data":null}"#,
            r#"{"code":"00000","message":"一切正常"}"#,
            r#"{"code":1,"msg":null,"data":[]}"#,
            r#"{"code":1,"msg":"success","data":null}"#,
            r#"{"code":20000,"data":{"items":[]}}"#,
            r#"{"success":true,"code":500,"result":[]}"#,
            r#"{"status":"success","data":{"result":[]}}"#,
            r#"{"code":404,"name":"Room 404"}"#,
            r#"{"code":500,"message":"Overheat","level":2}"#,
            r#"{"code":"WO-17","product":"Pump","success":false}"#,
            r#"[{"code":401,"msg":"a fault that a machine logged"}]"#,
            r#"{"success":120,"error":3,"total":123}"#,
            r#"{"ok":7,"error":0}"#,
            r#"{"status":"running","message":"Batch 12"}"#,
            r#"{"code":0,"msg":"暂无异常记录","data":[]}"#,
            r#"{"code":"A17"}"#,
            r#"{"message":"Login desk opens at nine"}"#,
            r#"{"code":0,"msg":"no error","data":[]}"#,
            r#"{"errors":[],"data":{"a":1}}"#,
            r#"{"code":7,"msg":"登录成功"}"#,
            "42",
        ] {
            assert_eq!(fault_of(text), None, "{text}");
        }
    }
}
