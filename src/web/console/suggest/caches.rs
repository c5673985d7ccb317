//! Which keys are only a cache. An application fills one when someone calls it, so a panel on such
//! a key goes blank as soon as nobody does.

use std::{sync::LazyLock, time::Duration};

use regex_lite::Regex;

use super::names::words;
use crate::store::KeyType;

/// A key that has longer to live is kept on purpose, as a day's counter is.
const LONGEST_CACHE_LIFE: Duration = Duration::from_secs(3600);
/// What RuoYi and Spring Session put in their keys' names. `::` follows the name of a Spring cache.
const FRAMEWORK_MARKS: [&str; 9] = [
    "::",
    "spring:session:",
    "login_tokens:",
    "captcha_codes:",
    "sys_dict:",
    "sys_config:",
    "repeat_submit:",
    "rate_limit:",
    "pwd_err_cnt:",
];
const CACHE_WORDS: [&str; 3] = ["cache", "caches", "cached"];
/// Such a key expires to show that its device has gone silent, or because its day is over.
const LIVE_WORDS: [&str; 9] =
    ["device", "devices", "sensor", "sensors", "meter", "machine", "heartbeat", "online", "today"];
const LIVE_WORDS_ZH: [&str; 5] = ["设备", "传感器", "心跳", "在线", "今日"];

pub fn is_named_like_a_cache(name: &str) -> bool {
    FRAMEWORK_MARKS.iter().any(|mark| name.contains(mark))
        || name.contains("缓存")
        || words(name).iter().any(|word| CACHE_WORDS.contains(&&word[..]))
}

/// For a key that has `life` left.
pub fn expires_like_a_cache(name: &str, holds: Option<KeyType>, life: Duration) -> bool {
    // A cache is written whole. These are written piece by piece, and their expiry is a heartbeat.
    let is_kept_current = matches!(holds, Some(KeyType::Hash | KeyType::Stream));
    life <= LONGEST_CACHE_LIFE && !is_kept_current && !names_a_live_figure(name)
}

fn names_a_live_figure(name: &str) -> bool {
    static DATE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(^|\D)20\d\d[-:_/.]?(0[1-9]|1[0-2])[-:_/.]?[0-3]\d(\d\d)?(\D|$)")
            .expect("a valid pattern")
    });
    DATE.is_match(name)
        || words(name).iter().any(|word| LIVE_WORDS.contains(&&word[..]))
        || LIVE_WORDS_ZH.iter().any(|word| name.contains(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cache_is_known_by_its_name() {
        for name in
            ["ranking::week", "mes:sys_dict:state", "rate_limit:a", "orderCache:1", "缓存:1"]
        {
            assert!(is_named_like_a_cache(name), "{name}");
        }
        for name in ["park:today", "cachet:sales", "speed_limit:3"] {
            assert!(!is_named_like_a_cache(name), "{name}");
        }
    }

    #[test]
    fn a_short_life_marks_a_cache_but_not_a_heartbeat_or_the_end_of_a_day() {
        use KeyType::{Hash, String, Zset};
        for (name, holds, seconds, is_cache) in [
            ("screen:summary", String, 300, true),
            ("screen:ranking", Zset, 3600, true),
            ("order:202701020000017", String, 300, true),
            ("screen:summary", String, 3 * 86_400, false),
            ("visits:2027-01-02", String, 60, false),
            ("visits:20270102", String, 60, false),
            ("agv:7", Hash, 30, false),
            ("device:7:state", String, 30, false),
            ("设备:7", String, 30, false),
        ] {
            let life = Duration::from_secs(seconds);
            assert_eq!(expires_like_a_cache(name, Some(holds), life), is_cache, "{name}");
        }
    }
}
