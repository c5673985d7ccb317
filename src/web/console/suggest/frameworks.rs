//! Other frameworks' queues, known by the names of their keys.

use std::collections::{BTreeMap, BTreeSet};

use regex_lite::Regex;
use serde_json::{Value as Json, json};

const MOST_QUEUES: usize = 24;

/// Each preset, a key of one of its queues, and all of its keys, where P is the prefix and Q the queue.
const SIGNS: [(&str, &str, &str); 8] = [
    ("bullmq", r"^(?<p>bull):(?<q>[^:]+):(meta|id|wait|delayed|active|failed|events)$", r"^P:Q:"),
    ("bullmq", r"^(?<p>.+):(?<q>[^:]+):(marker|stalled-check)$", r"^P:Q:"),
    ("rq", r"^rq:(queue|scheduled|failed):(?<q>[^:]+)$", r"^rq:"),
    ("asynq", r"^asynq:\{(?<q>.+)\}:(pending|scheduled|retry|active|archived)$", r"^asynq:"),
    (
        "laravel",
        r"^(?<p>(.*[-_:])?)queues:(?<q>[^:]+)(:delayed|:reserved|:notify)?$",
        r"^Pqueues:Q",
    ),
    ("celery", r"^_kombu\.binding\.(?<q>[\w-]+)$", r"^(_kombu|celery-task|unacked|Q($|\x06))"),
    ("redisson", r"^redisson_delay_queue_timeout:\{(?<q>.+)\}$", r"^(redisson_|Q$)"),
    ("sidekiq", r"^queue:(?<q>[^:]+)$", r"^(queue:|stat:|(queues|schedule|retry|dead|processes)$)"),
];

/// Returns `[[watch]]` tables, and takes their keys out of `names`, which are sorted.
pub fn take_queues(names: &mut Vec<String>) -> Vec<Json> {
    let mut watches = BTreeMap::new();
    let mut owned = BTreeSet::new();
    for (preset, sign, keys) in SIGNS {
        // Any program may have a `queue:x`. Sidekiq also lists them.
        if preset == "sidekiq" && names.binary_search(&"queues".to_owned()).is_err() {
            continue;
        }
        let sign = Regex::new(sign).expect("a valid pattern");
        let hint = |name: &&String| {
            ["queue", "bull:", "rq:", "asynq:", "_kombu", ":marker", ":stalled"]
                .iter()
                .any(|part| name.contains(part))
        };
        for found in names.iter().filter(hint).filter_map(|name| sign.captures(name)) {
            let queue = &found["q"];
            let prefix = found.name("p").map(|prefix| prefix.as_str());
            if watches.len() < MOST_QUEUES && queue != "celeryev" {
                let mut watch = json!({ "preset": preset, "queue": queue });
                if let Some(prefix) = prefix.filter(|prefix| *prefix != "bull") {
                    watch["prefix"] = prefix.into();
                }
                watches.insert(watch.to_string(), watch);
                let fill = |c| match c {
                    'P' => regex_lite::escape(prefix.unwrap_or_default()),
                    'Q' => regex_lite::escape(queue),
                    c => c.into(),
                };
                owned.insert(keys.chars().map(fill).collect::<String>());
            }
        }
    }
    let owned: Vec<_> = owned.iter().filter_map(|pattern| Regex::new(pattern).ok()).collect();
    names.retain(|name| !owned.iter().any(|pattern| pattern.is_match(name)));
    watches.into_values().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frameworks_keys_become_its_queue_and_others_stay() {
        for (keys, watch) in [
            ("bull:mail:7 bull:mail:meta", json!({ "preset": "bullmq", "queue": "mail" })),
            (
                "app:mail:7 app:mail:marker",
                json!({ "preset": "bullmq", "queue": "mail", "prefix": "app" }),
            ),
            ("rq:job:1 rq:queue:mail", json!({ "preset": "rq", "queue": "mail" })),
            ("asynq:queues asynq:{mail}:pending", json!({ "preset": "asynq", "queue": "mail" })),
            (
                "shop_database_queues:mail:delayed",
                json!({ "preset": "laravel", "queue": "mail", "prefix": "shop_database_" }),
            ),
            (
                "_kombu.binding.celery.pidbox _kombu.binding.mail mail",
                json!({ "preset": "celery", "queue": "mail" }),
            ),
            (
                "mail redisson_delay_queue_timeout:{mail}",
                json!({ "preset": "redisson", "queue": "mail" }),
            ),
            ("queue:mail queues retry", json!({ "preset": "sidekiq", "queue": "mail" })),
        ] {
            let mut names: Vec<String> =
                keys.split(' ').chain(["zone:mail"]).map(String::from).collect();
            assert_eq!(
                (take_queues(&mut names), names),
                (vec![watch], vec!["zone:mail".to_owned()])
            );
        }
    }
}
