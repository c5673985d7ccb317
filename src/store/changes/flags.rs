//! Redis's `notify-keyspace-events`, which other programs share.

use std::collections::BTreeSet;

use redis::cmd;

use super::{Interest, Mode, Options};
use crate::store::dial::Node;
use crate::store::{Cause, Error, Result};

const SETTING: &str = "notify-keyspace-events";

/// What to do when Redis's notification flags lack a class that is needed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flags {
    Add,
    Leave,
    /// Set them to what they are, which proves the permission and changes nothing.
    Rehearse,
}

/// Adds the flags that are missing, and keeps the rest.
pub async fn ensure(node: &mut Node, interests: &[Interest], options: Options) -> Result<()> {
    let settings: Vec<(String, String)> =
        match cmd("CONFIG").arg("GET").arg(SETTING).query_async(node).await {
            // A managed service hides CONFIG and sets the flags in its console: trust the user.
            Err(_) if options.mode == Mode::Notifications => return Ok(()),
            answer => answer?,
        };
    let current = settings.into_iter().next().unwrap_or_default().1;
    let classes = interests.iter().flat_map(|interest| interest.types).map(|kind| kind.facts().1);
    let missing = missing(&current, classes);
    if missing.is_empty() {
        return Ok(());
    }
    let flags = match options.flags {
        Flags::Add => current + &missing,
        Flags::Rehearse => current,
        Flags::Leave => {
            return Err(Error::new(Cause::Denied, format!("{SETTING} lacks {missing:?}")));
        }
    };
    Ok(cmd("CONFIG").arg("SET").arg(SETTING).arg(flags).exec_async(node).await?)
}

/// Spring sets its own flags only where it finds none, and its expiry listener needs `Ex`.
/// So whoever fills an empty setting must leave those in it.
fn missing(current: &str, classes: impl Iterator<Item = char>) -> String {
    let always = if current.is_empty() { "KEgx" } else { "Kgx" };
    let needed: BTreeSet<char> = classes.chain(always.chars()).collect();
    let is_set = |flag: &char| current.contains(*flag) || (*flag != 'K' && current.contains('A'));
    needed.into_iter().filter(|flag| !is_set(flag)).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_what_is_needed_is_added() {
        let cases = [("", "EKglx"), ("xE", "Kgl"), ("AE", "K"), ("AK", ""), ("Kg", "lx")];
        for (current, added) in cases {
            assert_eq!(super::missing(current, "l".chars()), added, "{current}");
        }
    }
}
