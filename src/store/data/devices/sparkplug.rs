//! The names of the Sparkplug nodes that each MQTT subscription has heard.

use std::collections::BTreeMap;

use redis::cmd;

use crate::store::{Key, Result, Store};

impl Store {
    fn nodes_key(&self, subscription: &str) -> Key {
        self.keys().devices(&format!("nodes:{subscription}"))
    }

    pub async fn sparkplug_nodes(&self, subscription: &str) -> Result<Vec<String>> {
        let key = self.nodes_key(subscription);
        let nodes: BTreeMap<String, ()> = self.query(cmd("HGETALL").arg(key)).await?;
        Ok(nodes.into_keys().collect())
    }

    pub async fn add_sparkplug_nodes(&self, subscription: &str, nodes: &[String]) -> Result<()> {
        let fields = Vec::from_iter(nodes.iter().map(|node| (node, "")));
        self.mark_as_writer().query(cmd("HSET").arg(self.nodes_key(subscription)).arg(fields)).await
    }

    pub async fn remove_sparkplug_nodes(&self, subscription: &str, nodes: &[String]) -> Result<()> {
        self.mark_as_writer().query(cmd("HDEL").arg(self.nodes_key(subscription)).arg(nodes)).await
    }
}
