//! The newest readings in a list, keywall's own or another program's.

use std::{sync::Arc, time::Duration};

use futures_util::future::BoxFuture;

use crate::base::{Encoding, Message, Reading, digest, message};
use crate::decode::{Decoder, Incoming};
use crate::sources::{Contents, Expected, Reader, Request, WallSettings, Watch};
use crate::store::changes::Interest;
use crate::store::inspect::unless_denied;
use crate::store::{End, Key, KeyType, Keys, ReadingsList, Result};

/// How far into the list `where` looks.
const ITEMS_TO_FILTER: usize = 100;

/// Which list to read. What is not set is as for the wall's main list.
#[derive(Clone, Debug)]
pub struct ListChoice {
    pub key: Option<Key>,
    pub newest: Option<End>,
    pub length: Option<usize>,
    pub encoding: Encoding,
    /// The panel has a `where`, and so needs more items than it shows.
    pub is_filtered: bool,
}

/// An item's readings, or why it is unreadable.
pub type Decoded = std::result::Result<Vec<Reading>, Message>;

/// One item of the list.
pub struct ListItem {
    bytes: Vec<u8>,
    pub decoded: Decoded,
}

/// What the source gives.
pub struct NewestItems {
    /// Newest first.
    pub items: Vec<Arc<ListItem>>,
    /// How many readings the panel shows.
    pub length: usize,
}

/// Gives the `readings` kind the `NewestItems`.
pub struct ReadingsReader {
    choice: ListChoice,
    /// Most items of a read were in the last one, and are not decoded again.
    last_items: Vec<Arc<ListItem>>,
}

impl ListChoice {
    pub fn list(&self, settings: &WallSettings) -> ReadingsList {
        let main = &settings.readings;
        let is_main = self.key.is_none();
        let connection = if is_main { &main.connection } else { &settings.default_connection };
        ReadingsList {
            connection: connection.clone(),
            key: self.key.as_ref().unwrap_or(&main.key).clone(),
            newest: self.newest.unwrap_or(if is_main { main.newest } else { End::Head }),
            length: self.length.unwrap_or(main.length),
            encoding: self.encoding,
            writable: main.writable && self.key.as_ref().is_none_or(|key| *key == main.key),
        }
    }
}

impl ReadingsReader {
    pub fn new(choice: ListChoice) -> Self {
        Self { choice, last_items: Vec::new() }
    }

    fn item(&self, bytes: Vec<u8>, list: &ReadingsList, decoder: &Decoder) -> Arc<ListItem> {
        match self.last_items.iter().find(|known| known.bytes == bytes) {
            Some(known) => known.clone(),
            None => Arc::new(ListItem { decoded: decode_item(&bytes, list, decoder), bytes }),
        }
    }
}

impl Reader for ReadingsReader {
    fn watches(&self, _: &Keys, settings: &WallSettings) -> Vec<Watch> {
        let list = self.choice.list(settings);
        let interest = Interest::key(list.key.clone(), &[KeyType::List]);
        vec![Watch::new(interest, Expected::Readings(list))]
    }

    fn read<'a>(&'a mut self, request: Request<'a>) -> BoxFuture<'a, Result<Contents>> {
        let Request { store, settings, .. } = request;
        Box::pin(async move {
            let mut list = self.choice.list(settings);
            let length = list.length;
            if self.choice.is_filtered {
                list.length = ITEMS_TO_FILTER;
            }
            let mut stored = store.newest(&list).await?;
            if stored.is_empty() && !list.is_own(store.keys()) {
                let twin = ReadingsList { key: list.key.java_twin(), ..list.clone() };
                stored = unless_denied(store.newest(&twin).await)?;
            }
            let digest = digest(&stored);
            let item = |bytes| self.item(bytes, &list, &settings.rules.decoder);
            self.last_items = stored.into_iter().map(item).collect();
            let newest = NewestItems { items: self.last_items.clone(), length };
            Ok(Contents::typed(newest, digest))
        })
    }

    /// Only `limits.pushes_per_second` holds it back.
    fn pace(&self, _: Duration) -> Duration {
        Duration::ZERO
    }
}

pub fn decode_item(item: &[u8], list: &ReadingsList, decoder: &Decoder) -> Decoded {
    let name = list.key.to_string();
    let mut decoded = decoder.decode(Incoming {
        payload: item,
        list: Some(&name),
        encoding: list.encoding,
        ..Default::default()
    })?;
    decoded.readings.truncate(list.length);
    for reading in &mut decoded.readings {
        reading.late = item.ends_with(Reading::LATE_ENDING);
    }
    match decoded.most_severe() {
        _ if decoded.had_values => Ok(decoded.readings),
        Some(part) => Err(message!("the item holds no value: {part}", part)),
        None => Err(message!("the item holds no value")),
    }
}
