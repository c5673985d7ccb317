//! The capped list of readings, and the ends of any list.

use redis::{cmd, pipe};
use serde::Deserialize;

use super::inspect::unless_denied;
use super::{Cause, Error, Key, KeyType, Result, Store};

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum End {
    /// Where LPUSH adds.
    #[default]
    #[serde(alias = "left")]
    #[value(alias = "left")]
    Head,
    /// Where RPUSH adds.
    #[serde(alias = "right")]
    #[value(alias = "right")]
    Tail,
}

#[derive(Clone, Debug)]
pub struct ReadingsList {
    pub key: Key,
    pub newest: End,
    pub length: usize,
    /// False for another program's list, unless the user opted in.
    pub writable: bool,
}

impl Store {
    /// Pushes `items`, oldest first, and trims in the same transaction.
    pub async fn push_capped(&self, list: &ReadingsList, items: &[String]) -> Result<()> {
        if list.key != self.keys().readings() {
            self.check_no_java_twin(&list.key).await?;
        }
        let (first, last) = list.range();
        let push = if list.newest == End::Head { "LPUSH" } else { "RPUSH" };
        let mut transaction = pipe();
        transaction.atomic().cmd(push).arg(&list.key).arg(items);
        transaction.cmd("LTRIM").arg(&list.key).arg(first).arg(last);
        match self.writing().pipeline(&transaction).await {
            Err(error) => Err(self.explain(error, &list.key, KeyType::List).await),
            done => done,
        }
    }

    /// A list under the plain name would hide the application's, whose value format is unknown.
    async fn check_no_java_twin(&self, key: &Key) -> Result<()> {
        if unless_denied(self.key_type(&key.java_twin()).await)?.is_none() {
            return Ok(());
        }
        let reason = format!(
            "{key} has a Java-serialized name, and keywall only reads such lists: \
             set the application's key serializer to StringRedisSerializer"
        );
        Err(Error::new(Cause::WrongType, reason))
    }

    /// The newest items, newest first.
    pub async fn newest(&self, list: &ReadingsList) -> Result<Vec<Vec<u8>>> {
        let (first, last) = list.range();
        let read = cmd("LRANGE").arg(&list.key).arg(first).arg(last).take();
        let mut items: Vec<Vec<u8>> = self.query_key(&read, &list.key, KeyType::List).await?;
        if list.newest == End::Tail {
            items.reverse();
        }
        Ok(items)
    }
}

impl ReadingsList {
    fn range(&self) -> (isize, isize) {
        let length = self.length as isize;
        if self.newest == End::Head { (0, length - 1) } else { (-length, -1) }
    }
}
