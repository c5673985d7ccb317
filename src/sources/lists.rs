//! keywall's named lists, which a program puts or a pull fills.

use serde_json::value::RawValue;

use crate::base::{Capped, Message, Name, json, message, now_ms, offload};
use crate::store::{Result, Store};

pub const MAX_LIST_BYTES: usize = 64 << 20;
const MAX_ITEMS: usize = 100_000;
pub const MAX_ITEM_BYTES: usize = 64 << 10;

/// keywall's own lists.
#[derive(Clone)]
pub struct Lists {
    pub store: Store,
    pub max_lists: usize,
}

/// The items of a JSON array, each exactly as written.
pub async fn parse_items(body: &[u8]) -> std::result::Result<Vec<&str>, Message> {
    let parsed = offload::in_turn(body.len(), || json::parse(body)).await;
    let Capped::<&RawValue, MAX_ITEMS>(items) = parsed.map_err(|fault| match fault {
        json::Fault::TooMany => message!("a list may have at most {MAX_ITEMS} items", MAX_ITEMS),
        json::Fault::Invalid(cause) => message!("expected a JSON array: {cause}", cause),
    })?;
    match items.iter().position(|item| item.get().len() > MAX_ITEM_BYTES) {
        Some(index) => Err(message!(
            "item {} is over the limit of {MAX_ITEM_BYTES} bytes",
            index + 1,
            MAX_ITEM_BYTES
        )),
        None => Ok(items.into_iter().map(RawValue::get).collect()),
    }
}

impl Lists {
    pub async fn replace(&self, name: &Name, items: &[&str]) -> Result<()> {
        self.register(name).await?;
        self.store.list(name).replace(items, now_ms()).await
    }

    /// `replace`, for rows whose columns someone has chosen.
    pub async fn replace_table(&self, name: &Name, rows: &[&str]) -> Result<()> {
        self.register(name).await?;
        self.store.list(name).replace_table(rows, now_ms()).await
    }

    /// Fails if a new list would be one too many.
    pub(super) async fn register(&self, name: &Name) -> Result<()> {
        let names = self.store.keys().list_names();
        self.store.register(names, name, self.max_lists, "lists").await.map(drop)
    }
}
