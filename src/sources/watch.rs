//! The keys that a kind with a source of its own reads.

use crate::base::{Name, ScoreUnit};
use crate::store::changes::Interest;
use crate::store::{Key, KeyType, ReadingsList};

pub struct Watch {
    pub interest: Interest,
    pub content: Content,
    /// Without one, the panel's own.
    pub connection: Option<Name>,
}

/// What a key should hold, for `keywall doctor` to check.
pub enum Content {
    /// keywall's own, and missing until something is written.
    Ours,
    /// Another program's, of which only the length is read.
    Length,
    Readings(ReadingsList),
    Scores(ScoreUnit),
    /// Another program's sign that a queue is paused, which is usually absent.
    PauseMark,
}

impl Watch {
    pub fn ours(key: Key, types: &'static [KeyType]) -> Self {
        Self::new(key, types, Content::Ours)
    }

    pub fn new(key: Key, types: &'static [KeyType], content: Content) -> Self {
        Self { interest: Interest::key(key, types), content, connection: None }
    }

    pub fn on(self, connection: &Option<Name>) -> Self {
        Self { connection: connection.clone(), ..self }
    }

    /// Another program may be a Java one, which serializes the key's name.
    pub fn interests(self) -> Vec<(Option<Name>, Interest)> {
        let twin = Interest { key: self.interest.key.java_twin(), ..self.interest };
        let twin = (!matches!(self.content, Content::Ours)).then_some(twin);
        let interests = std::iter::once(self.interest).chain(twin);
        interests.map(|interest| (self.connection.clone(), interest)).collect()
    }
}
