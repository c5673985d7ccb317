//! Collections that are kept to a limit, such as the names of the queues and of the lists.

use redis::cmd;

use crate::base::{Name, message};
use crate::store::script::lua;
use crate::store::{Cause, Error, Key, Result, Store};

impl Store {
    /// Adds a name to a registry, unless that is full. `what` is the plural for the error, such as
    /// "queues".
    pub async fn register(
        &self,
        registry: Key,
        name: &Name,
        limit: usize,
        what: &str,
    ) -> Result<()> {
        let key = |_: &str| registry.clone();
        if self
            .mark_as_writer()
            .run(lua!("register.lua"), key, |call| call.arg(&**name).arg(limit))
            .await?
        {
            return Ok(());
        }
        let reason = message!(
            "the limit of {limit} {what} is reached: delete one, or raise limits.{what}",
            limit,
            what
        );
        Err(Error::new(Cause::Limit, reason))
    }

    /// Sets a hash's field. Returns false if the hash has no room for another.
    pub(super) async fn put_field(
        &self,
        hash: Key,
        field: &str,
        value: &str,
        limit: usize,
    ) -> Result<bool> {
        let key = |_: &str| hash.clone();
        self.mark_as_writer()
            .run(lua!("put_field.lua"), key, |call| call.arg(field).arg(value).arg(limit))
            .await
    }

    pub async fn unregister(&self, registry: Key, name: &Name) -> Result<()> {
        self.query(cmd("ZREM").arg(registry).arg(&**name)).await
    }

    /// Returns a registry's names, in alphabetical order.
    pub async fn registered(&self, registry: Key, limit: usize) -> Result<Vec<Name>> {
        let names: Vec<(String, f64)> = self.lowest(&registry, limit).await?;
        Ok(names.into_iter().filter_map(|(name, _)| name.try_into().ok()).collect())
    }
}
