//! Redis's `notify-keyspace-events`, which other programs share.

use std::collections::{BTreeSet, HashMap};

use redis::cmd;

use super::{Interest, Mode, Options};
use crate::base::message;
use crate::store::connect::dial::Node;
use crate::store::{Cause, Error, Result};

const SETTING: &str = "notify-keyspace-events";
/// Needed where Redis may evict, and added along with any other flag in case it comes to.
const EVICTIONS: char = 'e';

/// What to do when Redis's notification flags lack a class that is needed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flags {
    Add,
    Leave,
    /// Set them to what they are, which proves the permission and changes nothing.
    Rehearse,
}

/// The flags that a subscription depends on, and a connection on which to look at them.
pub struct FlagWatch {
    node: Node,
    classes: Vec<char>,
}

impl FlagWatch {
    /// Adds the flags that are missing, and keeps the rest. `None` where they cannot be seen.
    pub async fn ensure(
        node: Node,
        interests: &[Interest],
        options: Options,
    ) -> Result<Option<Self>> {
        let types = interests.iter().flat_map(|interest| interest.types);
        let mut watch =
            Self { node, classes: types.map(|kind| kind.notification_class()).collect() };
        let current = match watch.current().await {
            // A managed service hides CONFIG and sets the flags in its console: trust the user.
            Err(_) | Ok(None) if options.mode == Mode::Notifications => return Ok(None),
            answer => answer?.unwrap_or_default(),
        };
        let lacking = watch.lacking(&current).await;
        if lacking.is_empty() {
            return Ok(Some(watch));
        }
        let refusal =
            Error::new(Cause::Denied, message!("{SETTING} lacks {lacking:?}", SETTING, lacking));
        match options.flags {
            Flags::Leave => return Err(refusal),
            Flags::Rehearse => watch.set(&current).await?,
            Flags::Add => {
                watch.set(&format!("{current}{lacking}{EVICTIONS}")).await?;
                // Some proxies say OK to any setting.
                if watch.has_lost_flags().await {
                    return Err(refusal);
                }
            }
        }
        Ok(Some(watch))
    }

    /// Whether Redis says that a needed flag is off. One that does not answer says nothing.
    pub async fn has_lost_flags(&mut self) -> bool {
        let Ok(current) = self.current().await else { return false };
        !self.lacking(&current.unwrap_or_default()).await.is_empty()
    }

    async fn lacking(&mut self, current: &str) -> String {
        let mut classes = self.classes.clone();
        if !current.contains([EVICTIONS, 'A']) && self.may_evict().await {
            classes.push(EVICTIONS);
        }
        missing(current, &classes)
    }

    async fn may_evict(&mut self) -> bool {
        let question = cmd("CONFIG").arg("GET").arg("maxmemory*").take();
        let settings: HashMap<String, String> =
            question.query_async(&mut self.node).await.unwrap_or_default();
        let is_not = |name: &str, value: &str| settings.get(name).is_some_and(|set| set != value);
        is_not("maxmemory", "0") && is_not("maxmemory-policy", "noeviction")
    }

    async fn current(&mut self) -> Result<Option<String>> {
        let settings: Vec<(String, String)> =
            cmd("CONFIG").arg("GET").arg(SETTING).query_async(&mut self.node).await?;
        Ok(settings.into_iter().next().map(|(_, flags)| flags))
    }

    async fn set(&mut self, flags: &str) -> Result<()> {
        Ok(cmd("CONFIG").arg("SET").arg(SETTING).arg(flags).exec_async(&mut self.node).await?)
    }
}

/// Spring sets its own flags only where it finds none, and its expiry listener needs `Ex`.
/// So whoever fills an empty setting must leave those in it.
fn missing(current: &str, classes: &[char]) -> String {
    let always = if current.is_empty() { "KEgx" } else { "Kgx" };
    let needed: BTreeSet<char> = classes.iter().copied().chain(always.chars()).collect();
    let is_set = |flag: &char| current.contains(*flag) || (*flag != 'K' && current.contains('A'));
    needed.into_iter().filter(|flag| !is_set(flag)).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_what_is_needed_is_added() {
        let cases = [("", "EKglx"), ("xE", "Kgl"), ("AE", "K"), ("AK", ""), ("Kg", "lx")];
        for (current, added) in cases {
            assert_eq!(super::missing(current, &['l']), added, "{current}");
        }
    }
}
