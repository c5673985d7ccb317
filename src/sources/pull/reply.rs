//! Reads what a service or a command gave, as JSON or as CSV.

use serde_json::value::RawValue;

use super::row_writer::{Cell, RowWriter};
use super::{Failure, Fault, Fetched, envelope};
use crate::base::{Encoding, Message, json, message, offload, plain_name};
use crate::decode::{sheet, stored_json};
use crate::sources::MAX_ROWS;

const LOGIN_PAGE_WORDS: [&str; 7] =
    ["password", "login", "log in", "sign in", "signin", "登录", "登陆"];
const TOTAL_LABELS: [&str; 5] = ["total", "grandtotal", "合计", "总计", "總計"];
/// Up to this size, JSON that only a Java library would write is mended.
const MAX_MENDED_BYTES: usize = 1 << 20;

/// What an HTTP reply says of its body.
#[derive(Clone, Copy, PartialEq)]
pub enum Declared {
    Nothing,
    /// The status 204.
    NoContent,
    Csv,
    /// Only its address ends in `.csv`, as that of an error does too.
    NamedCsv,
}

/// A command's output as JSON. One that prints nothing has no rows.
pub async fn of_command(output: Vec<u8>) -> Result<String, Failure> {
    offload::in_turn(output.len(), move || match text_in(output, Encoding::default())? {
        text if text.trim().is_empty() => Ok("[]".into()),
        text => checked_json(text),
    })
    .await
}

/// It takes the bytes, so that a large reply in UTF-8 is not copied.
pub fn text_in(bytes: Vec<u8>, encoding: Encoding) -> Result<String, Failure> {
    let unreadable = |cause| Fault::NotData.with(message!("it is {cause}", cause));
    let mut text = match encoding.is_utf8() {
        true => String::from_utf8(bytes).map_err(|_| unreadable(Encoding::NOT_UTF8))?,
        false => encoding.text(&bytes).map_err(unreadable)?.into_owned(),
    };
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    Ok(text)
}

/// The body of an HTTP reply whose status is a success.
pub fn of_service(text: String, declared: Declared) -> Result<Fetched, Failure> {
    let start = text.trim_start();
    match start.chars().next() {
        None if matches!(declared, Declared::NoContent | Declared::Csv) => {
            Ok(Fetched::document("[]".into()))
        }
        // This is how many filters refuse a request, and it must not count as 0.
        None => Err(Fault::NotData
            .with(message!("it is empty; a reply with no rows is [] or has the status 204"))),
        Some('<') => Err(of_markup(start)),
        Some('{' | '[') => checked_json(text).map(Fetched::document),
        Some(_) => {
            let sheet = sheet::read_csv(&text, MAX_ROWS as usize)
                .map_err(|cause| Fault::NotData.with(cause))?;
            // Any text would pass for a header, and any lines for one column.
            let is_table = match declared {
                Declared::Csv => true,
                Declared::NamedCsv => !sheet.rows.is_empty(),
                // JSON with a warning printed before it has commas too.
                _ => !sheet.rows.is_empty() && sheet.columns.len() > 1 && !text.contains("{\""),
            };
            if is_table { Ok(of_sheet(sheet)) } else { checked_json(text).map(Fetched::document) }
        }
    }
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

fn checked_json(text: String) -> Result<String, Failure> {
    let json = valid_json(text)?;
    envelope::check(&json).map(|()| json)
}

fn valid_json(text: String) -> Result<String, Failure> {
    let Err(fault) = json::parse::<&RawValue>(text.as_bytes()) else { return Ok(text) };
    let mended =
        (text.len() <= MAX_MENDED_BYTES).then(|| stored_json(text.as_bytes(), Encoding::default()));
    match mended {
        Some(Ok(json)) if json.is_object() || json.is_array() => Ok(json.to_string()),
        _ => Err(Fault::NotData.with(fault.text(|| Message::verbatim("")))),
    }
}

#[cfg(test)]
mod tests {
    use super::Declared::*;
    use super::Fault::{Denied, LoginPage, NotData};
    use super::*;

    #[test]
    fn a_reply_is_data_or_says_why_not() {
        for (text, declared, expected) in [
            ("42", Nothing, Ok("42")),
            (r#"{"data":{1:2}}"#, Nothing, Ok(r#"{"data":{"1":2}}"#)),
            ("", NoContent, Ok("[]")),
            ("line,tons\n", Csv, Ok("[]")),
            ("tons\n4\n", NamedCsv, Ok(r#"[{"tons":"4"}]"#)),
            (
                "line,tons\r\nA,4.50\r\nB,\r\n",
                Nothing,
                Ok(r#"[{"line":"A","tons":"4.50"},{"line":"B","tons":null}]"#),
            ),
            ("line,tons\nA,4\n合 计：,4\n", Csv, Ok(r#"[{"line":"A","tons":"4"}]"#)),
            (r#"{"code":401,"msg":""}"#, Csv, Err(Denied)),
            ("<!DOCTYPE html><form><input type=password>", Nothing, Err(LoginPage)),
            ("\n<html><title>登录</title>", Csv, Err(LoginPage)),
            ("<html><div id=app></div>", Nothing, Err(NotData)),
            ("<?xml version=\"1.0\"?><login/>", Nothing, Err(NotData)),
            (" \n", Nothing, Err(NotData)),
            ("Warning: a, b\n{\"a\":1,\"b\":2}\n", Nothing, Err(NotData)),
            ("Database lost, try again", NamedCsv, Err(NotData)),
            ("Service unavailable\nTry again later\n", Nothing, Err(NotData)),
            (r#"{"data":[1,"#, Nothing, Err(NotData)),
        ] {
            let outcome = of_service(text.to_owned(), declared);
            assert_eq!(
                outcome.as_ref().map(|fetched| &fetched.json[..]).map_err(|failure| failure.fault),
                expected,
                "{text}"
            );
        }
    }
}
