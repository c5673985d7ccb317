//! What a kind of panel provides, and the form in which the rest of keywall holds any kind.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::{sync::Arc, time::Duration};

use futures_util::future::{BoxFuture, FutureExt};
use serde::{Serialize, de::DeserializeOwned};
use toml::de::ValueDeserializer;

use super::{Activity, Common};
use crate::model::ScoreUnit;
use crate::store::changes::Interest;
use crate::store::{Key, KeyType, Keys, ReadingsList, Result, Store};

/// Implemented by a kind's options, as the settings file gives them.
pub trait Kind: DeserializeOwned + Send + Sync + 'static {
    /// Kept from one load to the next.
    type Memory: Default + Send;

    /// The shortest time between loads, for a kind that is dear to read.
    const PACE: Duration = Duration::from_millis(200);

    /// Finds mistakes that no single option shows.
    fn check(&self) -> std::result::Result<(), String> {
        Ok(())
    }

    /// The prefix of keys that it finds by scanning, and does not watch.
    fn scanned_prefix(&self) -> Option<&Key> {
        None
    }

    fn html(&self, keys: &Keys, common: &Common) -> askama::Result<String>;

    fn watches(&self, keys: &Keys, common: &Common) -> Vec<Watch>;

    fn load(
        &self,
        memory: &mut Self::Memory,
        context: Context<'_>,
    ) -> impl Future<Output = Result<Snapshot>> + Send;
}

/// What a load works with.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub store: &'a Store,
    pub common: &'a Common,
    pub activity: &'a Activity,
}

pub struct Snapshot {
    /// The message's `data`, as JSON.
    pub data: String,
    /// Changes only when a watched key does, so a change in it with no hint is a missed one.
    pub witness: u64,
    /// When the result will change with no write, such as at a page turn.
    pub expires_in: Duration,
}

impl Snapshot {
    pub fn new(data: impl Serialize, witness: impl Hash) -> Self {
        Self {
            data: serde_json::to_string(&data).expect("panel data has only string keys"),
            witness: BuildHasherDefault::<DefaultHasher>::new().hash_one(witness),
            expires_in: Duration::MAX,
        }
    }

    pub fn expiring_in(self, expires_in: Duration) -> Self {
        Self { expires_in, ..self }
    }
}

/// A key that a panel reads.
pub struct Watch {
    pub interest: Interest,
    pub content: Content,
}

/// What a key should hold, for `keywall doctor` to check.
pub enum Content {
    /// keywall's own, and missing until something is written.
    Ours,
    /// Another program's, of which only the length is read.
    Length,
    Readings(ReadingsList),
    Rows,
    Scores(ScoreUnit),
    /// With the hash field that holds it.
    Number(Option<String>),
}

impl Watch {
    pub fn ours(key: Key, types: &'static [KeyType]) -> Self {
        Self::new(key, types, Content::Ours)
    }

    pub fn new(key: Key, types: &'static [KeyType], content: Content) -> Self {
        Self { interest: Interest::key(key, types), content }
    }

    /// Another program may be a Java one, which serializes the key's name.
    pub fn interests(self) -> Vec<Interest> {
        let twin = Interest { key: self.interest.key.java_twin(), ..self.interest };
        match self.content {
            Content::Ours => vec![self.interest],
            _ => vec![self.interest, twin],
        }
    }
}

pub trait AnyKind: Send + Sync {
    fn check(&self) -> std::result::Result<(), String>;
    fn scanned_prefix(&self) -> Option<&Key>;
    fn html(&self, keys: &Keys, common: &Common) -> askama::Result<String>;
    fn watches(&self, keys: &Keys, common: &Common) -> Vec<Watch>;
    fn pace(&self) -> Duration;
    fn loader(self: Arc<Self>) -> Box<dyn Loader>;
}

pub trait Loader: Send {
    fn load<'a>(&'a mut self, context: Context<'a>) -> BoxFuture<'a, Result<Snapshot>>;
}

pub fn parse<K: Kind>(
    options: ValueDeserializer,
) -> std::result::Result<Arc<dyn AnyKind>, toml::de::Error> {
    Ok(Arc::new(K::deserialize(options)?))
}

impl<K: Kind> AnyKind for K {
    fn check(&self) -> std::result::Result<(), String> {
        Kind::check(self)
    }

    fn scanned_prefix(&self) -> Option<&Key> {
        Kind::scanned_prefix(self)
    }

    fn html(&self, keys: &Keys, common: &Common) -> askama::Result<String> {
        Kind::html(self, keys, common)
    }

    fn watches(&self, keys: &Keys, common: &Common) -> Vec<Watch> {
        Kind::watches(self, keys, common)
    }

    fn pace(&self) -> Duration {
        K::PACE
    }

    fn loader(self: Arc<Self>) -> Box<dyn Loader> {
        Box::new((self, K::Memory::default()))
    }
}

impl<K: Kind> Loader for (Arc<K>, K::Memory) {
    fn load<'a>(&'a mut self, context: Context<'a>) -> BoxFuture<'a, Result<Snapshot>> {
        self.0.load(&mut self.1, context).boxed()
    }
}
