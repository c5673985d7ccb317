//! Which lists are tables that staff edit in the console, and what a list cannot say of them.

use std::collections::BTreeMap;
use std::time::Duration;

use redis::cmd;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};

use crate::base::{Name, message, random_id};
use crate::store::script::lua;
use crate::store::{Cause, Error, Key, Result, Store};

const MAX_TABLES: usize = 200;
/// A turn whose holder died ends by itself.
const TURN: Duration = Duration::from_secs(15);
const TURN_RETRY: Duration = Duration::from_millis(50);

/// A table as it was last saved. Its rows are the list of the same name.
#[derive(Serialize, Deserialize)]
pub struct TableRecord {
    /// In their order.
    pub columns: Vec<String>,
    pub row_count: usize,
    /// In epoch ms.
    pub saved_at: i64,
    /// Of the columns and rows, which shows when a program has replaced the list since.
    pub version: String,
}

/// The sole right to change one table, among all instances.
pub struct TableTurn {
    key: Key,
    mark: String,
}

impl Store {
    pub async fn table_records(&self) -> Result<BTreeMap<String, TableRecord>> {
        let records: BTreeMap<String, String> =
            self.query(cmd("HGETALL").arg(self.keys().tables())).await?;
        let parsed =
            |(name, json): (String, String)| Some((name, serde_json::from_str(&json).ok()?));
        Ok(records.into_iter().filter_map(parsed).collect())
    }

    pub async fn table_record(&self, name: &Name) -> Result<Option<TableRecord>> {
        let json = self.hash_field(&self.keys().tables(), name).await?;
        Ok(json.and_then(|json| serde_json::from_slice(&json).ok()))
    }

    /// Fails if a new table would be one too many.
    pub async fn check_room_for_table(&self) -> Result<()> {
        let count: usize = self.query(cmd("HLEN").arg(self.keys().tables())).await?;
        if count < MAX_TABLES { Ok(()) } else { Err(too_many_tables()) }
    }

    pub async fn put_table_record(&self, name: &Name, record: &TableRecord) -> Result<()> {
        let json = serde_json::to_string(record).unwrap_or_default();
        let had_room = self.put_field(self.keys().tables(), name, &json, MAX_TABLES).await?;
        if had_room { Ok(()) } else { Err(too_many_tables()) }
    }

    pub async fn delete_table_record(&self, name: &Name) -> Result<()> {
        self.query(cmd("HDEL").arg(self.keys().tables()).arg(&**name)).await
    }

    /// Waits until nobody else is changing the table.
    pub async fn take_table_turn(&self, name: &Name) -> Result<TableTurn> {
        let turn = TableTurn { key: self.keys().list(name).part("table:turn"), mark: random_id() };
        let mut take = cmd("SET");
        take.arg(&turn.key).arg(&turn.mark).arg("NX").arg("PX").arg(TURN.as_millis() as u64);
        let deadline = Instant::now() + TURN + TURN_RETRY;
        while !self.mark_as_writer().query::<bool>(&take).await? {
            if Instant::now() > deadline {
                return Err(Error::new(
                    Cause::Limit,
                    message!("others keep saving this table; try again"),
                ));
            }
            sleep(TURN_RETRY).await;
        }
        Ok(turn)
    }

    /// If this fails, the turn runs out by itself.
    pub async fn end_table_turn(&self, turn: TableTurn) {
        let ending =
            self.run::<()>(lua!("end_turn.lua"), |_| turn.key.clone(), |call| call.arg(&turn.mark));
        let _ = ending.await;
    }
}

fn too_many_tables() -> Error {
    Error::new(
        Cause::Limit,
        message!("there may be {MAX_TABLES} tables: delete one first", MAX_TABLES),
    )
}
