//! Runs the Lua files, which lie beside the code that uses them.
//!
//! A script writes `KEYS.name` for each key. That becomes a literal `KEYS[n]`, which Aliyun's
//! proxy demands, and no key can go undeclared.
//!
//! A failing script keeps its earlier writes, and while a Cluster slot moves, touching a key that
//! has just been emptied fails. So every script adds first, removes last, and leaves a key alone
//! once it may be empty. Before its first write, a queue's script reads every key that it may
//! write, if only for its length, and so fails there on one of the wrong type.

use std::sync::OnceLock;

use redis::{Cmd, FromRedisValue, cmd};
use regex_lite::{Captures, Regex};

use super::write_guard::ADDING_COMMANDS;
use super::{Key, Result, Store};

/// A Lua script, which is prepared when it first runs.
pub struct Script {
    source: &'static str,
    prepared: OnceLock<Prepared>,
}

/// A script as Redis gets it, with its keys numbered.
struct Prepared {
    body: String,
    hash: String,
    key_names: Vec<String>,
    adds_data: bool,
}

/// Joins files from the caller's folder into one script.
macro_rules! lua {
    ($($file:literal),+) => {{
        static SCRIPT: $crate::store::script::Script = $crate::store::script::Script::new(concat!(
            $(include_str!($file)),+
        ));
        &SCRIPT
    }};
}
pub(super) use lua;

impl Script {
    pub const fn new(source: &'static str) -> Self {
        Self { source, prepared: OnceLock::new() }
    }
}

impl Prepared {
    fn new(source: &str) -> Self {
        let mut key_names: Vec<String> = Vec::new();
        let numbered = |found: &Captures| {
            let name = found[1].replace('_', "-");
            let index = key_names.iter().position(|known| *known == name).unwrap_or_else(|| {
                key_names.push(name);
                key_names.len() - 1
            });
            format!("KEYS[{}]", index + 1)
        };
        let named_key = Regex::new(r"KEYS\.(\w+)").expect("a valid pattern");
        let body = named_key.replace_all(source, numbered).into_owned();
        let adds_data = ADDING_COMMANDS.iter().any(|name| body.contains(&format!("('{name}',")));
        Self { hash: redis::Script::new(&body).get_hash().into(), body, key_names, adds_data }
    }
}

impl Store {
    /// Falls back on `EVAL`, which on Cluster reaches the very node that lacks the script.
    pub(super) async fn run<T: FromRedisValue>(
        &self,
        script: &Script,
        key_named: impl Fn(&str) -> Key,
        add_arguments: impl Fn(&mut Cmd) -> &mut Cmd,
    ) -> Result<T> {
        let Prepared { body, hash, key_names, adds_data } =
            script.prepared.get_or_init(|| Prepared::new(script.source));
        let keys: Vec<Key> = key_names.iter().map(|name| key_named(name)).collect();
        let mut connection = self.session()?.connection();
        // `[[promote]]` moves another program's jobs, which are no data of keywall's.
        if *adds_data
            && let Err(refusal) = self.check_safe_to_write()
            && keys.iter().any(|key| self.keys().owns(&key.to_string()))
        {
            return Err(refusal);
        }
        let call = |verb: &str, body: &str| {
            add_arguments(cmd(verb).arg(body).arg(keys.len()).arg(&keys)).take()
        };
        let outcome = match call("EVALSHA", hash).query_async(&mut connection).await {
            Err(error) if error.code() == Some("NOSCRIPT") => self.query(&call("EVAL", body)).await,
            outcome => outcome.map_err(|error| self.convert_error(error)),
        };
        let error = match outcome {
            Ok(value) => return Ok(value),
            Err(error) => error,
        };
        Err(self.explain_silence(error, &keys[0]).await)
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    fn scripts_under(path: &Path) -> Vec<String> {
        if path.is_dir() {
            let entries = path.read_dir().unwrap();
            entries.flat_map(|entry| scripts_under(&entry.unwrap().path())).collect()
        } else if path.extension().is_some_and(|extension| extension == "lua") {
            vec![std::fs::read_to_string(path).unwrap()]
        } else {
            Vec::new()
        }
    }

    #[test]
    fn named_keys_are_numbered_in_the_order_they_appear() {
        let prepared = Prepared::new("f(KEYS.dead_jobs, KEYS.dead) g(KEYS.dead_jobs)");
        assert_eq!(prepared.body, "f(KEYS[1], KEYS[2]) g(KEYS[1])");
        assert_eq!(prepared.key_names, ["dead-jobs", "dead"]);
    }

    #[test]
    fn every_call_of_every_script_names_a_declared_key() {
        let call = Regex::new(r"redis\.call\(([^,)]*)(?:, ([^,)]*))?").unwrap();
        let scripts = scripts_under(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src/store"));
        assert!(scripts.len() > 40);
        for source in scripts {
            for found in call.captures_iter(&source).filter(|found| &found[1] != "'TIME'") {
                assert!(found[1].starts_with('\'') && found[2].starts_with("KEYS."), "{found:?}");
            }
        }
    }
}
