//! What a database says of itself: its tables for the console, and its user's rights for the doctor.

use std::sync::Arc;

use indexmap::IndexMap;
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value as Json};

use super::{Engine, Statement};
use crate::base::offload;
use crate::rows::text_of;
use crate::sources::pull::{Failure, Fetch, Timing, Upstream};

const MAX_COLUMNS: usize = 20_000;
const MYSQL_COLUMNS: &str = "\
    SELECT c.table_schema AS s, c.table_schema = DATABASE() AS is_near, c.table_name AS t, \
    IF(t.table_type = 'VIEW', '', t.table_comment) AS tc, c.column_name AS c, c.column_type AS ty, \
    c.column_comment AS cc FROM information_schema.columns c JOIN information_schema.tables t \
    ON t.table_schema = c.table_schema AND t.table_name = c.table_name \
    WHERE c.table_schema = DATABASE() OR (DATABASE() IS NULL AND c.table_schema NOT IN \
    ('information_schema', 'performance_schema', 'mysql', 'sys')) \
    ORDER BY c.table_schema, c.table_name, c.ordinal_position";
const POSTGRES_COLUMNS: &str = "\
    SELECT n.nspname AS s, pg_table_is_visible(t.oid) AS is_near, t.relname AS t, \
    obj_description(t.oid, 'pg_class') AS tc, a.attname AS c, \
    format_type(a.atttypid, a.atttypmod) AS ty, col_description(t.oid, a.attnum) AS cc \
    FROM pg_class t JOIN pg_namespace n ON n.oid = t.relnamespace \
    JOIN pg_attribute a ON a.attrelid = t.oid \
    WHERE t.relkind IN ('r', 'p', 'v', 'm', 'f') AND a.attnum > 0 AND NOT a.attisdropped \
    AND n.nspname !~ '^(pg_|information_schema$)' AND has_schema_privilege(n.oid, 'USAGE') \
    AND has_column_privilege(t.oid, a.attnum, 'SELECT') ORDER BY 2 DESC, 1, 3, a.attnum";
const POSTGRES_MAY_WRITE: &str = "\
    SELECT (SELECT rolsuper FROM pg_roles WHERE rolname = current_user) OR EXISTS (\
    SELECT 1 FROM pg_class t JOIN pg_namespace n ON n.oid = t.relnamespace \
    WHERE t.relkind IN ('r', 'p') AND n.nspname !~ '^(pg_|information_schema$)' \
    AND has_table_privilege(t.oid, 'INSERT, UPDATE, DELETE, TRUNCATE')) AS may_write";
const MYSQL_WRITING_RIGHTS: [&str; 9] =
    ["ALL", "INSERT", "UPDATE", "DELETE", "DROP", "ALTER", "CREATE", "FILE", "SUPER"];

/// The tables and views that a connection's user can read.
#[derive(Serialize, JsonSchema)]
pub struct Catalog {
    tables: Vec<Table>,
    is_complete: bool,
}

/// A table or a view.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "DatabaseTable")]
struct Table {
    name: String,
    /// Its name as a query must write it.
    quoted: String,
    comment: String,
    columns: Vec<Column>,
}

/// One of a table's columns.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "DatabaseColumn")]
struct Column {
    name: String,
    quoted: String,
    #[serde(rename = "type")]
    kind: String,
    comment: String,
}

/// `upstream` is a database of this `engine`.
pub async fn tables(upstream: &Arc<Upstream>, engine: Engine) -> Result<Catalog, Failure> {
    let sql = if engine == Engine::MySql { MYSQL_COLUMNS } else { POSTGRES_COLUMNS };
    let rows = ask(upstream, &format!("{sql} LIMIT {}", MAX_COLUMNS + 1)).await?;
    let mut tables = IndexMap::new();
    for row in rows.iter().take(MAX_COLUMNS) {
        let text = |name: &str| row.get(name).map(text_of).unwrap_or_default().into_owned();
        let is_near = ["1", "true"].contains(&&*text("is_near"));
        let path = Vec::from_iter((!is_near).then(|| text("s")).into_iter().chain([text("t")]));
        let quoted = Vec::from_iter(path.iter().map(|name| quote(name, engine))).join(".");
        let table = tables.entry(quoted.clone()).or_insert_with(|| Table {
            name: path.join("."),
            quoted,
            comment: text("tc"),
            columns: Vec::new(),
        });
        let quoted = quote(&text("c"), engine);
        table.columns.push(Column {
            name: text("c"),
            quoted,
            kind: text("ty"),
            comment: text("cc"),
        });
    }
    Ok(Catalog { tables: tables.into_values().collect(), is_complete: rows.len() <= MAX_COLUMNS })
}

/// Whether the connection's user has a right to change data.
pub async fn may_write(upstream: &Arc<Upstream>, engine: Engine) -> Result<bool, Failure> {
    let sql = if engine == Engine::MySql { "SHOW GRANTS" } else { POSTGRES_MAY_WRITE };
    let rows = ask(upstream, sql).await?;
    let mut cells = rows.iter().flat_map(Map::values);
    Ok(cells.any(|cell| cell.as_bool().unwrap_or_else(|| grants_writing(&text_of(cell)))))
}

fn grants_writing(grant: &str) -> bool {
    let rights = grant.strip_prefix("GRANT ").and_then(|rest| rest.split_once(" ON "));
    let mut rights = rights.map_or("", |(rights, _)| rights).split(", ");
    rights.any(|right| {
        let verb = right.split(' ').next().unwrap_or_default();
        MYSQL_WRITING_RIGHTS.contains(&verb) && !right.contains("TEMPORARY")
    })
}

async fn ask(upstream: &Arc<Upstream>, sql: &str) -> Result<Vec<Map<String, Json>>, Failure> {
    let statement = Statement::new(sql).expect("these queries only read");
    let fetch = Fetch::Sql { upstream: upstream.clone(), statement, zone: TimeZone::UTC };
    let json = fetch.run_once(Timing::USUAL.timeout).await?.json;
    Ok(offload::in_turn(json.len(), || serde_json::from_str(&json).unwrap_or_default()).await)
}

/// Always quoted, since any name may be a reserved word, such as `order`.
fn quote(name: &str, engine: Engine) -> String {
    let mark = if engine == Engine::MySql { "`" } else { "\"" };
    format!("{mark}{}{mark}", name.replace(mark, &mark.repeat(2)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_grant_that_changes_data_is_noticed() {
        for (grant, writes) in [
            ("GRANT USAGE ON *.* TO `wall`@`%` IDENTIFIED BY PASSWORD 'x'", false),
            ("GRANT SELECT, SHOW VIEW, CREATE TEMPORARY TABLES ON `insert`.* TO `wall`@`%`", false),
            ("GRANT `UPDATE` TO `wall`@`%`", false),
            ("GRANT ALL PRIVILEGES ON `mes`.* TO `wall`@`%`", true),
            ("GRANT SELECT, UPDATE (`done`) ON `mes`.`orders` TO `wall`@`%`", true),
        ] {
            assert_eq!(grants_writing(grant), writes, "{grant}");
        }
    }
}
