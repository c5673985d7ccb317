//! Reads a spreadsheet's file for the console, and stores nothing.

use schemars::JsonSchema;
use serde::Serialize;

use crate::base::{Message, message, offload};
use crate::decode::sheet::{Choices, FileContents, FileFault, MAX_WORKBOOK_MIB, read_file};
use crate::web::console::table::{LIMITS, Table};
use crate::web::openapi::FileBytes;
use crate::web::reply::{Problem, Reply};
use crate::web::request::Request;

/// A small file may unpack to this much.
const WORKING_BYTES: usize = (MAX_WORKBOOK_MIB as usize) << 20;

routes! {
    /// The table in a CSV or XLSX file; 400 with the field `encoding` if text is in another one
    readSheet: POST "/api/v1/console/sheet" ? sheet encoding, Admin, read, FileBytes, LIMITS.bytes => 200: ReadSheet, 400;
}

/// The table that a file holds.
#[derive(Serialize, JsonSchema)]
struct ReadSheet {
    #[serde(flatten)]
    table: Table,
    /// The lines above the header, which are left out.
    titles: Vec<String>,
    /// Such files come from places where 1.234 is over a thousand.
    has_semicolons: bool,
    /// A workbook's sheets, and the one that was read.
    sheets: Vec<String>,
    sheet: Option<String>,
    /// Why that sheet gives no table, though another may.
    #[serde(skip_serializing_if = "Option::is_none")]
    fault: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fault_zh: Option<String>,
}

async fn read(mut request: Request) -> Reply {
    request.share.grow(WORKING_BYTES)?;
    let sheet = request.query("sheet");
    let encoding = request.query("encoding");
    let choices = Choices { sheet: sheet.as_deref(), encoding: encoding.as_deref() };
    let answer = || match read_file(&request.body, choices, LIMITS.rows) {
        Ok(contents) => Ok(serde_json::to_vec(&checked(contents)?).unwrap_or_default()),
        Err(FileFault::Encoding(cause)) => Err(Problem::in_field("encoding", cause)),
        Err(FileFault::Unreadable(cause)) => Err(Problem::bad_request(cause)),
    };
    let json = offload::in_turn(WORKING_BYTES, answer).await?;
    request.answer_large(json)
}

/// Refuses a table that is too large, and cuts nothing off.
fn checked(contents: FileContents) -> Result<ReadSheet, Problem> {
    let FileContents { sheet, sheet_names, sheet_name, sheet_fault } = contents;
    let table = Table { columns: sheet.columns, rows: sheet.rows };
    let fault = if sheet_fault.is_some() {
        sheet_fault
    } else if sheet.is_cut {
        Some(message!("a table may have at most {} rows", LIMITS.rows))
    } else if table.columns.is_empty() {
        Some(message!("there are no cells to read"))
    } else {
        table.check_size().err()
    };
    if let Some(fault) = fault.clone().filter(|_| sheet_names.len() < 2) {
        return Err(Problem::bad_request(fault));
    }
    Ok(ReadSheet {
        table: if fault.is_some() { Table::default() } else { table },
        titles: sheet.titles,
        has_semicolons: sheet.has_semicolons,
        sheets: sheet_names,
        sheet: sheet_name,
        fault: fault.as_ref().map(Message::english),
        fault_zh: fault.as_ref().map(Message::chinese),
    })
}
