//! keywall's messages in Chinese. Logs and programs need the English, so a message is made in
//! English, and translated where it leaves for a person.

mod catalogue;
#[cfg(test)]
mod coverage;
mod reading;
mod template;

use serde::Serializer;

use crate::model::Language;
use reading::Reading;

/// A longer message stays in English.
const MAX_BYTES: usize = 4096;

/// What is not keywall's own wording comes back as it is.
pub fn chinese(english: &str) -> String {
    let found = (english.len() <= MAX_BYTES).then(|| Reading::default().of(english)).flatten();
    found.map_or_else(|| english.to_owned(), |found| found.chinese)
}

pub fn in_language(language: Language, english: impl ToString) -> String {
    match language {
        Language::English => english.to_string(),
        Language::Chinese => chinese(&english.to_string()),
    }
}

/// For a flattened field: writes `reason` and `reason_zh`.
pub fn reason<S: Serializer>(english: &str, to: S) -> Result<S::Ok, S::Error> {
    to.collect_map([("reason", english), ("reason_zh", &chinese(english))])
}

/// For a flattened field: writes `unreadable_reason` and `unreadable_reason_zh`, or nothing.
pub fn unreadable_reason<S: Serializer>(
    english: &Option<impl AsRef<str>>,
    to: S,
) -> Result<S::Ok, S::Error> {
    to.collect_map(english.iter().map(AsRef::as_ref).flat_map(|english| {
        [("unreadable_reason", english.to_owned()), ("unreadable_reason_zh", chinese(english))]
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_within_messages_are_translated() {
        for (english, expected) in [
            (
                "keywall.toml, line 3: unknown setting `titel`; did you mean `title`? (the last good settings stay)",
                "keywall.toml 第 3 行：未知的配置项 `titel`，是否应为 `title`？（仍沿用上次正确的配置）",
            ),
            (
                "the Redis URL is not valid: its port is not a number up to 65535",
                "Redis 地址无效：端口须为不超过 65535 的数字",
            ),
            (
                "the list top gives rows that have the fields a, b. `value` is not a number in any row: set field = \"a\"",
                "列表 top 的各行包含字段 a, b。各行的 `value` 都不是数字：请设置 field = \"a\"",
            ),
            (
                "a/b gives readings, but /x has no value; /y is too long for a status; 2 more",
                "a/b 有读数，但 /x 没有值；/y 过长，不能作为状态；另有 2 项",
            ),
            ("a/b is ignored: the topic is the status of a link", "a/b 已忽略：该主题是连接状态"),
            (
                "the file is not UTF-8 text: save it as that",
                "该文件不是 UTF-8 文本：请另存为 UTF-8",
            ),
            ("hits:a is below zero", "hits:a 小于 0"),
            (
                "the clock of m1 on a/b is 8 hours behind, and names no zone",
                "a/b 上设备 m1 的时钟慢 8 小时，且未注明时区",
            ),
            (
                "run `keywall repair`, which keeps a copy and drops all the data: the manifest is empty",
                "运行 `keywall repair`，它会先备份，再丢弃全部数据：清单文件为空",
            ),
        ] {
            assert_eq!(chinese(english), expected);
        }
    }

    #[test]
    fn the_doctors_longest_list_is_within_the_limits() {
        let loss = "/a = \"b: c\" is text: give the metric `states`, or name it in a [[mapping]]; ";
        let told = chinese(&format!("a/b gives readings, but {}3 more", loss.repeat(4)));
        assert_eq!(told.matches("/a = \"b: c\" 是文本").count(), 4, "{told}");
    }

    #[test]
    fn other_peoples_words_stay_as_they_are() {
        for (english, expected) in [
            ("/a = \"it is on\" is too long for a status", "/a = \"it is on\" 过长，不能作为状态"),
            ("value is a unit", "value 是单位"),
            ("the payload does not exist", "the payload 不存在"),
            ("{key}: {+0} does not exist", "{key}: {+0} 不存在"),
            ("园区:访客 is empty", "园区:访客 为空"),
            ("panels.time: missing field `name`", "panels.time：缺少 `name`"),
            (
                "Redis is unreachable: Protocol error (os error 71) (at 127.0.0.1:1)",
                "Redis 无法连接：Protocol error (os error 71)（地址 127.0.0.1:1）",
            ),
            (
                "Redis answered with an error: value is not an integer or out of range",
                "Redis 返回错误：value is not an integer or out of range",
            ),
            ("nothing of ours: at all", "nothing of ours: at all"),
            ("", ""),
        ] {
            assert_eq!(chinese(english), expected);
        }
    }

    #[test]
    fn a_message_with_endless_readings_ends_with_all_its_text() {
        for part in ["x: ", "x is ", "line 1: x; ", "x the fields . ", "x "] {
            let times = MAX_BYTES / part.len();
            assert_eq!(chinese(&part.repeat(times)).matches('x').count(), times, "{part}");
        }
    }
}
