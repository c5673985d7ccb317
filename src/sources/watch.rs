//! The keys that a source listens to.

use crate::base::{Name, ScoreUnit};
use crate::store::changes::Interest;
use crate::store::{Key, KeyType, ReadingsList};

/// A key or a prefix whose change makes a source read again.
pub struct Watch {
    pub interest: Interest,
    pub expected: Expected,
    /// Without one, the source's own.
    pub connection: Option<Name>,
}

/// What a key should hold, for `keywall doctor` to check.
pub enum Expected {
    /// keywall's own, and missing until something is written.
    Ours,
    /// Another program's, of any type.
    Rows,
    /// Another program's, of which only the length is read.
    Length,
    Readings(ReadingsList),
    Scores(ScoreUnit),
    /// Another program's sign that a queue is paused, which is usually absent.
    PauseMark,
}

impl Watch {
    /// One of keywall's own keys.
    pub fn ours(key: Key, types: &'static [KeyType]) -> Self {
        Self::new(Interest::key(key, types), Expected::Ours)
    }

    pub fn new(interest: Interest, expected: Expected) -> Self {
        Self { interest, expected, connection: None }
    }

    pub fn on(self, connection: &Option<Name>) -> Self {
        Self { connection: connection.clone(), ..self }
    }

    /// What to listen to, and on which connection. Another program may be a Java one, which
    /// serializes the key's name. A source of rows has a watch for each spelling already.
    pub fn interests(self) -> Vec<(Option<Name>, Interest)> {
        let twin = Interest { key: self.interest.key.java_twin(), ..self.interest };
        let twin = (!matches!(self.expected, Expected::Ours | Expected::Rows)).then_some(twin);
        let interests = std::iter::once(self.interest).chain(twin);
        interests.map(|interest| (self.connection.clone(), interest)).collect()
    }
}
