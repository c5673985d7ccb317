//! Questions about the server itself and about the user's rights, for `keywall doctor`.

use std::collections::HashMap;

use redis::{FromRedisValue, cmd};

use crate::base::Encoding;
use crate::store::connect::session::timeouts;
use crate::store::{Key, Result, Store};

impl Store {
    /// Asks the first primary directly, since Cluster would answer for every node at once.
    async fn ask_primary<T: FromRedisValue>(&self, db: i64, command: &redis::Cmd) -> Result<T> {
        let endpoint = &self.0.endpoint;
        let session = self.session()?;
        let node = session.primaries.first().unwrap_or(&endpoint.seeds[0]);
        let mut connection =
            endpoint.connect_node(node, endpoint.login.clone().set_db(db), &timeouts()).await?;
        Ok(command.query_async(&mut connection).await?)
    }

    pub async fn server_info(&self) -> Result<HashMap<String, String>> {
        let text: String = self.ask_primary(0, &cmd("INFO")).await?;
        let pairs = text.lines().filter_map(|line| line.split_once(':'));
        Ok(pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect())
    }

    pub async fn setting(&self, name: &str) -> Result<String> {
        let pair: Vec<String> = self.ask_primary(0, cmd("CONFIG").arg("GET").arg(name)).await?;
        Ok(pair.into_iter().nth(1).unwrap_or_default())
    }

    pub fn db(&self) -> i64 {
        self.0.endpoint.db()
    }

    pub async fn exists_in(&self, db: i64, key: &Key, encoding: Encoding) -> Result<bool> {
        let names: Vec<_> = key.spellings(encoding).collect();
        let found: u8 = self.ask_primary(db, cmd("EXISTS").arg(names)).await?;
        Ok(found > 0)
    }

    /// Tries a write and a script that cannot change anything.
    pub async fn check_write_access(&self) -> Result<()> {
        let absent = self.keys().history("never written");
        self.query::<()>(cmd("LPUSHX").arg(&absent).arg("")).await?;
        self.query(cmd("EVAL").arg("return 0").arg(1).arg(&absent)).await
    }

    /// The scripts for jobs and devices read Redis's clock.
    pub async fn check_clock_access(&self) -> Result<()> {
        let absent = self.keys().history("never written");
        self.query(cmd("EVAL").arg("return(redis.call('TIME'))").arg(1).arg(&absent)).await
    }
}
