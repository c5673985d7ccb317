//! Other frameworks' queues, known by the names of their keys.

use std::collections::{BTreeMap, BTreeSet};

use regex_lite::Regex;
use serde_json::{Value as Json, json};

const MAX_QUEUES: usize = 24;

/// How the keys of one framework's queues are named.
struct Framework {
    preset: &'static str,
    /// Matches a key that shows a queue, and captures its prefix `p` and its name `q`.
    queue_key: &'static str,
    /// Matches all the keys of that queue, once P and Q are replaced with its prefix and name.
    all_keys: &'static str,
}

const FRAMEWORKS: [Framework; 8] = [
    Framework {
        preset: "bullmq",
        queue_key: r"^(?<p>bull):(?<q>[^:]+):(meta|id|wait|delayed|active|failed|events)$",
        all_keys: r"^P:Q:",
    },
    Framework {
        preset: "bullmq",
        queue_key: r"^(?<p>.+):(?<q>[^:]+):(marker|stalled-check)$",
        all_keys: r"^P:Q:",
    },
    Framework {
        preset: "rq",
        queue_key: r"^rq:(queue|scheduled|failed):(?<q>[^:]+)$",
        all_keys: r"^rq:",
    },
    Framework {
        preset: "asynq",
        queue_key: r"^asynq:\{(?<q>.+)\}:(pending|scheduled|retry|active|archived)$",
        all_keys: r"^asynq:",
    },
    Framework {
        preset: "laravel",
        queue_key: r"^(?<p>(.*[-_:])?)queues:(?<q>[^:]+)(:delayed|:reserved|:notify)?$",
        all_keys: r"^Pqueues:Q",
    },
    Framework {
        preset: "celery",
        queue_key: r"^_kombu\.binding\.(?<q>[\w-]+)$",
        all_keys: r"^(_kombu|celery-task|unacked|Q($|\x06))",
    },
    Framework {
        preset: "redisson",
        queue_key: r"^redisson_delay_queue_timeout:\{(?<q>.+)\}$",
        all_keys: r"^(redisson_|Q$)",
    },
    Framework {
        preset: "sidekiq",
        queue_key: r"^queue:(?<q>[^:]+)$",
        all_keys: r"^(queue:|stat:|(queues|schedule|retry|dead|processes)$)",
    },
];

/// Returns `[[watch]]` tables, and takes their keys out of `names`, which are sorted.
pub fn take_queues(names: &mut Vec<String>) -> Vec<Json> {
    let mut watches = BTreeMap::new();
    let mut owned = BTreeSet::new();
    for Framework { preset, queue_key, all_keys } in FRAMEWORKS {
        // Any program may have a `queue:x`. Sidekiq also lists them.
        if preset == "sidekiq" && names.binary_search(&"queues".to_owned()).is_err() {
            continue;
        }
        let queue_key = Regex::new(queue_key).expect("a valid pattern");
        let hint = |name: &&String| {
            ["queue", "bull:", "rq:", "asynq:", "_kombu", ":marker", ":stalled"]
                .iter()
                .any(|part| name.contains(part))
        };
        for found in names.iter().filter(hint).filter_map(|name| queue_key.captures(name)) {
            let queue = &found["q"];
            let prefix = found.name("p").map(|prefix| prefix.as_str());
            if watches.len() < MAX_QUEUES && queue != "celeryev" {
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
                owned.insert(all_keys.chars().map(fill).collect::<String>());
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
