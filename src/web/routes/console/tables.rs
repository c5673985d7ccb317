//! The tables that staff edit. Each is stored as the list of its name.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::{Capped, Message, Name, message, now_ms, offload};
use crate::store::tables::TableRecord;
use crate::store::{Cause, Store};
use crate::web::console::table::{LIMITS, Table, TableLimits, version_of};
use crate::web::reply::{Problem, Reply};
use crate::web::request::Request;
use crate::web::{Web, reply};

/// The most that `limits.lists` may be.
const MOST_LISTS: usize = 10_000;
/// What a full table takes in memory, as items, as cells and as an answer.
const WORKING_BYTES: usize = 4 * LIMITS.bytes;
const UNKNOWN: Message = message!("there is no such table");

routes! {
    /// The tables, and their limits
    listTables: GET "/api/v1/tables", Admin, list => 200: TableListing;
    /// A table's columns and rows
    getTable: GET "/api/v1/tables/{name}", Admin, get => 200: OpenedTable, 404;
    /// Save a table as the list of its name; 409 if that would replace rows that were not seen
    saveTable: PUT "/api/v1/tables/{name}", Admin, save, TableChange, LIMITS.bytes => 200: SavedTable, 400, 409;
    /// Delete a table and its list; 409 if it no longer has `version`
    deleteTable: DELETE "/api/v1/tables/{name}" ? version, Admin, delete => 204, 404, 409;
}

/// The tables, and what else a new one must know of.
#[derive(Serialize, JsonSchema)]
struct TableListing {
    items: Vec<ListedTable>,
    /// The lists that programs have put.
    program_lists: Vec<Name>,
    /// The lists that the settings file fills.
    filled_lists: Vec<Name>,
    limits: TableLimits,
}

/// A table as it was last saved.
#[derive(Serialize, JsonSchema)]
struct ListedTable {
    name: String,
    row_count: usize,
    saved_at: i64,
    version: String,
}

/// A table as its list holds it now.
#[derive(Serialize, JsonSchema)]
struct OpenedTable {
    #[serde(flatten)]
    table: Table,
    version: String,
    /// Whether a program has replaced or deleted the list since the table was saved.
    is_replaced: bool,
}

/// A table to save.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct TableChange {
    #[schemars(with = "Vec<String>")]
    columns: Cells,
    #[schemars(with = "Vec<Vec<String>>")]
    rows: Capped<Cells, { LIMITS.rows }>,
    /// The version that it was made from. A new table has none.
    version: Option<String>,
    /// Replaces whatever the list holds.
    #[serde(default)]
    overwrite: bool,
}

/// One row of a request.
type Cells = Capped<String, { LIMITS.columns }>;

/// The answer to a save.
#[derive(Serialize, JsonSchema)]
struct SavedTable {
    version: String,
}

/// A table's record with its list's items.
struct Stored {
    record: TableRecord,
    items: Vec<Vec<u8>>,
    /// Of those items, which differs from the record's once a program has changed them.
    version: String,
}

async fn read_stored(store: &Store, name: &Name) -> Result<Option<Stored>, Problem> {
    let Some(record) = store.table_record(name).await? else { return Ok(None) };
    // The one row more shows in the version that a program's list goes on past a full table.
    let items = match store.list_run(&store.keys().list(name), 0, LIMITS.rows as u64 + 1).await {
        Ok(listing) => listing.items,
        // A table whose list a program has made too large to read can still be saved or deleted.
        Err(error) if error.cause == Cause::Limit => Vec::new(),
        Err(error) => return Err(error.into()),
    };
    let bytes = items.iter().map(Vec::len).sum();
    let version = offload::in_turn(bytes, || version_of(&record.columns, &items)).await;
    Ok(Some(Stored { record, items, version }))
}

fn filled_lists(web: &Web) -> Vec<Name> {
    web.wall().lists.keys().cloned().collect()
}

async fn list_names(store: &Store) -> Result<Vec<Name>, Problem> {
    Ok(store.registered(store.keys().list_names(), MOST_LISTS).await?)
}

/// A 409 whose `field` tells the console which question to ask.
fn conflict(field: &str, detail: Message) -> Problem {
    Problem::new(409, detail).about_field(field)
}

async fn list(request: Request) -> Reply {
    let store = &request.web.store;
    let records = store.table_records().await?;
    let filled_lists = filled_lists(&request.web);
    let mut program_lists = list_names(store).await?;
    program_lists.retain(|name| !records.contains_key(&**name) && !filled_lists.contains(name));
    let listed = |(name, record): (String, TableRecord)| {
        let TableRecord { row_count, saved_at, version, .. } = record;
        ListedTable { name, row_count, saved_at, version }
    };
    let items = records.into_iter().map(listed).collect();
    reply::json(200, TableListing { items, program_lists, filled_lists, limits: LIMITS })
}

async fn get(mut request: Request) -> Reply {
    request.share.grow(WORKING_BYTES)?;
    let stored = read_stored(&request.web.store, &request.name()?).await?;
    let Stored { record, items, version } = stored.ok_or_else(|| Problem::not_found(UNKNOWN))?;
    let answer = || {
        let table = Table::from_items(&record.columns, &items);
        let is_replaced = version != record.version;
        serde_json::to_vec(&OpenedTable { table, version, is_replaced }).unwrap_or_default()
    };
    let json = offload::in_turn(items.iter().map(Vec::len).sum(), answer).await;
    request.answer_large(json)
}

async fn save(mut request: Request) -> Reply {
    let name = request.name()?;
    if filled_lists(&request.web).contains(&name) {
        let detail =
            message!("the settings file fills the list {name}, so it cannot be a table", name);
        return Err(Problem::in_field("name", detail));
    }
    request.share.grow(WORKING_BYTES)?;
    let too_many =
        || message!("a table may have at most {} rows and {} columns", LIMITS.rows, LIMITS.columns);
    let change: TableChange = request.process_body(|| request.capped_json(too_many)).await?;
    let rows = change.rows.0.into_iter().map(|row| row.0).collect();
    let table = Table { columns: change.columns.0, rows };
    let items = request.process_body(|| table.to_items()).await.map_err(Problem::bad_request)?;
    let version = request.process_body(|| version_of(&table.columns, &items)).await;
    let record =
        TableRecord { columns: table.columns, row_count: items.len(), saved_at: now_ms(), version };

    let Web { store, lists, .. } = &*request.web;
    let turn = store.take_table_turn(&name).await?;
    let saving = async {
        let stored = read_stored(store, &name).await?;
        // A save whose answer was lost may be sent again.
        let is_repeat = stored.as_ref().is_some_and(|stored| stored.version == record.version);
        if !change.overwrite && !is_repeat {
            check_unchanged(store, &name, stored.as_ref(), change.version.as_deref()).await?;
        }
        if stored.is_none() {
            store.check_room_for_table().await?;
        }
        lists.replace_table(&name, &Vec::from_iter(items.iter().map(String::as_str))).await?;
        store.put_table_record(&name, &record).await?;
        reply::json(200, SavedTable { version: record.version.clone() })
    };
    let outcome = saving.await;
    store.end_table_turn(turn).await;
    outcome
}

/// Fails unless the list still holds what the person started from.
async fn check_unchanged(
    store: &Store,
    name: &Name,
    stored: Option<&Stored>,
    seen: Option<&str>,
) -> Result<(), Problem> {
    match stored {
        Some(stored) if seen == Some(&stored.version) => Ok(()),
        Some(stored) if stored.version != stored.record.version => {
            Err(conflict("version", message!("a program has replaced the rows of this table")))
        }
        Some(_) => Err(conflict("version", message!("someone else has saved this table"))),
        None if list_names(store).await?.contains(name) => {
            Err(conflict("name", message!("a program has put a list of this name")))
        }
        None if seen.is_some() => {
            Err(conflict("name", message!("someone else has deleted this table")))
        }
        None => Ok(()),
    }
}

async fn delete(mut request: Request) -> Reply {
    let name = request.name()?;
    request.share.grow(WORKING_BYTES)?;
    let store = &request.web.store;
    let turn = store.take_table_turn(&name).await?;
    let deleting = async {
        let stored = read_stored(store, &name).await?.ok_or_else(|| Problem::not_found(UNKNOWN))?;
        // Once the settings file fills the list, its rows are no longer the table's.
        if !filled_lists(&request.web).contains(&name) {
            if let Some(seen) = request.query("version") {
                check_unchanged(store, &name, Some(&stored), Some(&seen)).await?;
            }
            store.delete_list(&name).await?;
        }
        store.delete_table_record(&name).await?;
        Ok(reply::empty(204))
    };
    let outcome = deleting.await;
    store.end_table_turn(turn).await;
    outcome
}
