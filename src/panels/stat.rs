//! One headline number from any key.

use askama::Template;
use serde::{Deserialize, Serialize};

use super::series::{Series, next_sample_in};
use super::{Common, Content, Context, Kind, Snapshot, Watch};
use crate::decode::stored_number;
use crate::model::{Alarm, Bounds, Period, Value, Within, now_ms};
use crate::store::inspect::NUMBER_BYTES;
use crate::store::{Cause, Error, Key, KeyType, Keys, Result, Store};

#[derive(Deserialize, Template)]
#[serde(deny_unknown_fields)]
#[template(path = "panels/stat.html")]
pub struct Stat {
    key: Key,
    field: Option<String>,
    unit: Option<String>,
    decimals: Option<Within<0, 10>>,
    warn_above: Option<f64>,
    warn_below: Option<f64>,
    /// What a missing key or field stands for.
    if_missing: Option<serde_json::Number>,
    #[serde(default = "ten_minutes")]
    window: Period,
}

fn ten_minutes() -> Period {
    Period::secs(600)
}

#[derive(Default)]
pub struct Memory {
    history: Series,
    /// Redis deletes a collection when it empties, and its length is then 0.
    was_collection: bool,
}

#[derive(Serialize)]
struct Data<'a> {
    value: &'a Option<Value>,
    alarm: Option<Alarm>,
    history: &'a Series,
}

impl Kind for Stat {
    type Memory = Memory;

    fn html(&self, _: &Keys, _: &Common) -> askama::Result<String> {
        self.render()
    }

    fn watches(&self, _: &Keys, _: &Common) -> Vec<Watch> {
        let types = if self.field.is_some() { &[KeyType::Hash] } else { KeyType::ALL };
        vec![Watch::new(self.key.clone(), types, Content::Number(self.field.clone()))]
    }

    async fn load(&self, memory: &mut Memory, context: Context<'_>) -> Result<Snapshot> {
        let Context { store, .. } = context;
        let now = now_ms();
        let value = self.read(memory, store).await?.or(self.if_missing.clone().map(Value::Number));
        let number = value.as_ref().and_then(Value::as_f64);
        if let Some(number) = number {
            let name = format!("stat:{}:{}", self.key, self.field.as_deref().unwrap_or_default());
            memory.history.record(store, &name, self.window, (now, number)).await?;
        }
        let bounds = Bounds { above: self.warn_above, below: self.warn_below };
        let data = Data {
            value: &value,
            alarm: number.and_then(|n| bounds.judge(n)),
            history: &memory.history,
        };
        Ok(Snapshot::new(data, number.map(f64::to_bits))
            .expiring_in(next_sample_in(self.window, now)))
    }
}

impl Stat {
    async fn read(&self, memory: &mut Memory, store: &Store) -> Result<Option<Value>> {
        let Some((key, kind)) = store.locate(&self.key).await? else {
            return Ok(memory.was_collection.then(|| Value::Number(0.into())));
        };
        memory.was_collection = self.field.is_none() && kind != KeyType::String;
        read_number(store, &key, kind, self.field.as_deref()).await
    }
}

/// A string's value, a hash field's value, or a collection's length. `None` for a missing field.
pub async fn read_number(
    store: &Store,
    key: &Key,
    kind: KeyType,
    field: Option<&str>,
) -> Result<Option<Value>> {
    let stored = match (field, kind) {
        (Some(field), _) => store.hash_field(key, field).await?,
        (None, KeyType::String) => Some(store.short_string(key).await?),
        (None, _) => return Ok(Some(Value::Number(store.length(key, kind).await?.into()))),
    };
    let not_a_number =
        || Error::new(Cause::WrongType, format!("the value in {key} is not a number"));
    let number = |bytes: Vec<u8>| stored_number(&bytes).filter(|_| bytes.len() <= NUMBER_BYTES);
    stored.map(|bytes| number(bytes).ok_or_else(not_a_number)).transpose()
}
