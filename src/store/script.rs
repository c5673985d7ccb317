//! Runs the Lua files in `lua/`.

use std::sync::OnceLock;

use redis::{Cmd, FromRedisValue, cmd};

use super::{Key, Result, Store};

pub struct Script {
    source: &'static str,
    hash: OnceLock<String>,
}

/// The named files, joined, as one script.
macro_rules! lua {
    ($($file:literal),+) => {{
        static SCRIPT: $crate::store::script::Script = $crate::store::script::Script::new(concat!(
            $(include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/src/store/lua/", $file, ".lua"))),+
        ));
        &SCRIPT
    }};
}
pub(super) use lua;

impl Script {
    pub const fn new(source: &'static str) -> Self {
        Self { source, hash: OnceLock::new() }
    }
}

impl Store {
    /// Falls back on `EVAL`, which on Cluster reaches the very node that lacks the script.
    pub(super) async fn run<T: FromRedisValue>(
        &self,
        script: &Script,
        keys: &[Key],
        add_arguments: impl Fn(&mut Cmd) -> &mut Cmd,
    ) -> Result<T> {
        let call = |verb: &str, body: &str| {
            add_arguments(cmd(verb).arg(body).arg(keys.len()).arg(keys)).take()
        };
        let hash = script.hash.get_or_init(|| redis::Script::new(script.source).get_hash().into());
        match call("EVALSHA", hash).query_async(&mut self.session()?.connection()).await {
            Err(error) if error.code() == Some("NOSCRIPT") => {
                self.query(&call("EVAL", script.source)).await
            }
            outcome => outcome.map_err(|error| self.noted(error)),
        }
    }
}
