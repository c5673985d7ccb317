//! Reads what a service or a command gave, and tells data from an error that is dressed as data.

use serde_json::{Value as Json, value::RawValue};

use super::fault::one_line;
use super::row_writer::{Cell, RowWriter};
use super::selection::Wrapper;
use super::{Failure, Fault, Fetched};
use crate::base::{Encoding, Message, json, message, offload, plain_name};
use crate::decode::{sheet, stored_json};
use crate::rows::text_of;
use crate::sources::MAX_ROWS;

const CODES: [&str; 7] =
    ["code", "errcode", "errorcode", "errno", "statuscode", "resultcode", "status"];
const SWITCHES: [&str; 4] = ["success", "ok", "succeed", "issuccess"];
/// Only a wrapper has the first three. A row may have a `message` or an `error` of its own.
const WORDS: [&str; 6] = ["msg", "errmsg", "errormsg", "message", "errormessage", "error"];
const PAYLOADS: [&str; 6] = ["data", "result", "rows", "list", "records", "content"];
const OTHER_WRAPPING: [&str; 9] =
    ["total", "timestamp", "time", "path", "traceid", "requestid", "errortype", "errors", "detail"];
/// The codes for success that frameworks agree on. Others, such as 1, depend on the framework.
const GOOD_CODES: [&str; 4] = ["200", "ok", "success", "true"];
const GOOD_WORDS: [&str; 3] = ["success", "ok", "成功"];
/// These hold a good word, and mean the opposite.
const DENIALS: [&str; 5] = ["unsuccess", "not ok", "token", "不成功", "未成功"];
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
const LOGIN_WORDS: [&str; 7] = ["token", "login", "unauthorized", "登录", "登陆", "认证", "令牌"];
const LOGIN_PAGE_WORDS: [&str; 7] =
    ["password", "login", "log in", "sign in", "signin", "登录", "登陆"];
const TOTAL_LABELS: [&str; 5] = ["total", "grandtotal", "合计", "总计", "總計"];
/// Up to this size, JSON that only a Java library would write is mended.
const MAX_MENDED_BYTES: usize = 1 << 20;

/// A command's output as JSON. One that prints nothing has no rows.
pub async fn of_command(output: Vec<u8>) -> Result<String, Failure> {
    offload::in_turn(output.len(), || {
        let text = text_in(&output, Encoding::default())?;
        let json = valid_json(text)?;
        check_wrapper(&json).map(|()| json)
    })
    .await
}

pub fn text_in(bytes: &[u8], encoding: Encoding) -> Result<String, Failure> {
    let unreadable = |cause| Fault::NotData.with(message!("it is {cause}", cause));
    Ok(encoding.text(bytes).map_err(unreadable)?.trim_start_matches('\u{feff}').to_owned())
}

/// The body of an HTTP reply whose status is a success. `is_csv` is what its type or its name says.
pub fn of_service(text: String, is_csv: bool) -> Result<Fetched, Failure> {
    let start = text.trim_start();
    if start.starts_with('<') {
        return Err(of_markup(start));
    }
    let is_json = start.is_empty() || start.starts_with(['{', '[']);
    if !is_json && (is_csv || start.contains('\n')) {
        let sheet = sheet::read_csv(&text, MAX_ROWS as usize)
            .map_err(|cause| Fault::NotData.with(cause))?;
        // Any text would pass for a table of one column.
        if is_csv || (sheet.columns.len() > 1 && !sheet.rows.is_empty()) {
            return Ok(of_sheet(sheet));
        }
    }
    let json = valid_json(text)?;
    check_wrapper(&json)?;
    Ok(Fetched::document(json))
}

fn of_markup(page: &str) -> Failure {
    let page = page.to_lowercase();
    if page.starts_with("<?xml") && !page.contains("<html") {
        Fault::NotData.with(message!("it is XML; keywall reads JSON and CSV"))
    } else if LOGIN_PAGE_WORDS.iter().any(|word| page.contains(word)) {
        Fault::LoginPage.with(message!("give the connection `headers` or a `login`"))
    } else {
        Fault::NotData.with(message!("it is a web page; name the address that its data comes from"))
    }
}

fn of_sheet(mut sheet: sheet::Sheet) -> Fetched {
    // A report's closing total would count everything twice.
    if !sheet.is_cut && sheet.rows.len() > 1 {
        sheet.rows.pop_if(|row| {
            let label = row.iter().find(|cell| !cell.is_empty()).map(|cell| plain_name(cell));
            label.is_some_and(|label| TOTAL_LABELS.contains(&label.trim_end_matches([':', '：'])))
        });
    }
    let mut rows = RowWriter::new(sheet.columns);
    for row in &sheet.rows {
        for cell in row {
            rows.add(if cell.is_empty() { Cell::Null } else { Cell::Text(cell) });
        }
        if !rows.end_row() {
            break;
        }
    }
    if sheet.is_cut {
        rows.cut();
    }
    rows.finish()
}

fn valid_json(text: String) -> Result<String, Failure> {
    if text.trim().is_empty() {
        return Ok("[]".into());
    }
    let Err(fault) = json::parse::<&RawValue>(text.as_bytes()) else { return Ok(text) };
    let mended =
        (text.len() <= MAX_MENDED_BYTES).then(|| stored_json(text.as_bytes(), Encoding::default()));
    match mended {
        Some(Ok(json)) if json.is_object() || json.is_array() => Ok(json.to_string()),
        _ => Err(Fault::NotData.with(fault.text(|| Message::verbatim("")))),
    }
}

/// Fails if the JSON is a wrapper that reports an error, such as `{"code": 401, "msg": "…"}`.
pub fn check_wrapper(json: &str) -> Result<(), Failure> {
    let Some(wrapper) = Wrapper::of(json).filter(is_wrapper) else { return Ok(()) };
    let code = plain_text(&wrapper, &CODES).unwrap_or_default().to_lowercase();
    let words = plain_text(&wrapper, &WORDS).unwrap_or_default();
    let says = |known: &[&str]| known.iter().any(|word| words.to_lowercase().contains(word));
    let payload = wrapper.any_of(&PAYLOADS).filter(|payload| *payload != "null");
    let is_empty = payload.is_none_or(|payload| ["[]", "{}", "\"\""].contains(&payload));
    let has_failed = match plain_text(&wrapper, &SWITCHES).as_deref() {
        Some("true") => false,
        Some("false") => true,
        _ if GOOD_CODES.contains(&&*code) => false,
        _ if is_error_code(&code) => true,
        _ if !is_empty => false,
        _ if says(&GOOD_WORDS) && !says(&DENIALS) => false,
        _ if code.is_empty() => wrapper
            .any_of(&["error"])
            .is_some_and(|error| error.len() > 2 && error.starts_with(['"', '{'])),
        _ if says(&BAD_WORDS) || says(&LOGIN_WORDS) => true,
        // 0 means success almost everywhere, and any other code with nothing beside it does not.
        _ => payload.is_none() && !code.bytes().all(|digit| digit == b'0') && !words.is_empty(),
    };
    if !has_failed {
        return Ok(());
    }
    let is_denied = code.starts_with("401") || code.starts_with("403") || says(&LOGIN_WORDS);
    let fault = if is_denied { Fault::Denied } else { Fault::Reported };
    Err(fault.with(match code.is_empty() {
        true => message!("its reply says {words:?}", one_line(&words)),
        false => message!(
            "its reply has the code {code} and says {words:?}",
            one_line(&code),
            one_line(&words)
        ),
    }))
}

/// What a reply with an error status says of that error.
pub fn words_in(json: &str) -> Option<String> {
    plain_text(&Wrapper::of(json)?, &WORDS)
}

/// A row, such as `{"code": 404, "name": "Room 404"}`, has fields that no wrapper has.
fn is_wrapper(wrapper: &Wrapper) -> bool {
    let known = [&CODES[..], &SWITCHES, &WORDS, &PAYLOADS, &OTHER_WRAPPING].concat();
    let has_only_wrapping = wrapper.0.iter().all(|(name, _)| known.contains(&&*plain_name(name)));
    let has_words = wrapper.any_of(&WORDS).is_some();
    wrapper.any_of(&WORDS[..3]).is_some()
        || (has_words && wrapper.any_of(&["data"]).is_some())
        || (has_words && wrapper.any_of(&["success"]) == Some("false"))
        || has_only_wrapping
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
        of_service(text.to_owned(), false).err().map(|failure| failure.fault)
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
            ("<!DOCTYPE html><form><input type=password>", LoginPage),
            ("\n<html><title>登录</title>", LoginPage),
            ("<html><div id=app></div>", NotData),
            ("<?xml version=\"1.0\"?><login/>", NotData),
            ("Service unavailable", NotData),
            ("Service unavailable\nTry again later\n", NotData),
            (r#"{"data":[1,"#, NotData),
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
            r#"{"status":"running"}"#,
            r#"{"message":"Login desk opens at nine"}"#,
            r#"{"data":{1:2}}"#,
            "42",
            " \n",
        ] {
            assert_eq!(fault_of(text), None, "{text}");
        }
    }

    #[test]
    fn csv_gives_a_row_a_line() {
        for (text, is_csv, json) in [
            (
                "line,tons\r\nA,4.50\r\nB,\r\n",
                false,
                r#"[{"line":"A","tons":"4.50"},{"line":"B","tons":null}]"#,
            ),
            ("line,tons\n", true, "[]"),
            ("line,tons\nA,4\n合 计：,4\n", true, r#"[{"line":"A","tons":"4"}]"#),
            ("tons\n4\n", true, r#"[{"tons":"4"}]"#),
        ] {
            assert_eq!(of_service(text.to_owned(), is_csv).unwrap().json, json);
        }
    }
}
