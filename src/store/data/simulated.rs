//! The writes of the application that the demo plays, under the demo's own prefix.

use redis::pipe;

use crate::store::{Result, Store};

/// One write to a key of the simulated application.
pub enum Write {
    Text(String),
    Fields(Vec<(&'static str, String)>),
    Scores(Vec<(f64, &'static str)>),
    /// Onto a list's head, which keeps this many.
    Push(String, usize),
}

impl Store {
    pub async fn simulate(&self, name: &str, write: Write) -> Result<()> {
        let key = self.keys().simulated(name);
        let mut commands = pipe();
        match write {
            Write::Text(text) => commands.cmd("SET").arg(&key).arg(text),
            Write::Fields(fields) => commands.cmd("HSET").arg(&key).arg(fields),
            Write::Scores(scores) => commands.cmd("ZADD").arg(&key).arg(scores),
            Write::Push(item, length) => {
                commands.atomic().cmd("LPUSH").arg(&key).arg(item);
                commands.cmd("LTRIM").arg(&key).arg((0, length - 1))
            }
        };
        self.pipeline(&commands).await
    }
}
