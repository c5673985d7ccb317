//! The settings of one queue.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::base::{Name, Period, Pointer, Within};

/// A `[queues.NAME]` table.
#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct QueueOptions {
    pub max_attempts: Within<1, 1000>,
    /// The wait before the first retry, doubled for each later one.
    pub backoff: Period,
    /// How long a caller's id makes a repeat the same job.
    pub remember_ids: Period,
    /// Where a raw job's payload names its type.
    pub type_at: Option<Pointer>,
    /// For `keywall work`: the command for each type.
    pub commands: BTreeMap<String, Vec<String>>,
}

pub static DEFAULT_OPTIONS: QueueOptions = QueueOptions {
    max_attempts: Within(5),
    backoff: Period::secs(1),
    remember_ids: Period::secs(24 * 3600),
    type_at: None,
    commands: BTreeMap::new(),
};

impl Default for QueueOptions {
    fn default() -> Self {
        DEFAULT_OPTIONS.clone()
    }
}

/// The `type_at` of each queue that has one.
pub fn type_pointers(queues: &BTreeMap<Name, QueueOptions>) -> BTreeMap<Name, Pointer> {
    queues.iter().filter_map(|(name, queue)| Some((name.clone(), queue.type_at.clone()?))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_left_out_has_its_default() {
        const DAY: u64 = 24 * 3600;
        for (table, max_attempts, backoff_secs, remember_secs) in [
            ("", 5, 1, DAY),
            ("max_attempts = 1", 1, 1, DAY),
            ("max_attempts = 1000\nbackoff = '2m'", 1000, 120, DAY),
            ("remember_ids = '7d'", 5, 1, 7 * DAY),
        ] {
            let options: QueueOptions = toml::from_str(table).unwrap();
            assert_eq!(options.max_attempts.0, max_attempts, "{table}");
            assert_eq!(options.backoff, Period::secs(backoff_secs), "{table}");
            assert_eq!(options.remember_ids, Period::secs(remember_secs), "{table}");
        }
    }

    #[test]
    fn a_wrong_option_is_refused_with_its_cause() {
        for (table, cause) in [
            ("max_attempts = 0", "from 1 to 1000"),
            ("max_attempts = 1001", "from 1 to 1000"),
            ("backoff = 5", "with a unit"),
            ("remember_ids = '0s'", "from 1ms"),
            ("type_at = 'job.kind'", "\"/job/kind\""),
            ("retries = 3", "`retries`"),
        ] {
            let error = toml::from_str::<QueueOptions>(table).err().unwrap();
            assert!(error.message().contains(cause), "{table}: {error}");
        }
    }

    #[test]
    fn only_queues_with_type_at_have_a_pointer() {
        let queues = toml::from_str("mail.type_at = '/kind'\nsms.max_attempts = 2").unwrap();
        let names = Vec::from_iter(type_pointers(&queues).into_keys().map(|name| name.to_string()));
        assert_eq!(names, ["mail"]);
    }
}
