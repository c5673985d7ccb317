//! What the names of keys and fields give away.

use std::{collections::BTreeMap, sync::LazyLock};

use regex_lite::Regex;

/// A name that holds one of these is never put on a wall unasked.
const PRIVATE: [&str; 21] = [
    "session",
    "token",
    "secret",
    "passw",
    "pwd",
    "captcha",
    "credential",
    "oauth",
    "jwt",
    "cookie",
    "apikey",
    "accesskey",
    "privatekey",
    "verifycode",
    "smscode",
    "authoriz",
    "shiro",
    "satoken",
    "密码",
    "令牌",
    "验证码",
];
/// Nor is one with such a word, which only a program cares for.
const INTERNAL: [&str; 22] = [
    "auth",
    "login",
    "salt",
    "otp",
    "sms",
    "lock",
    "locks",
    "mutex",
    "cache",
    "config",
    "conf",
    "dict",
    "seq",
    "sequence",
    "nonce",
    "ratelimit",
    "limiter",
    "idempotent",
    "redisson",
    "version",
    "tmp",
    "temporary",
];
/// The last three are initials of pinyin, as many databases have them.
const PERSONAL: [&str; 14] = [
    "phone",
    "mobile",
    "tel",
    "email",
    "idcard",
    "idno",
    "手机",
    "电话",
    "身份证",
    "证件",
    "邮箱",
    "lxdh",
    "sfzh",
    "sjh",
];

/// In lower case, parted at signs and at capitals.
pub fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut last = ' ';
    for c in name.chars() {
        if c.is_uppercase() && last.is_lowercase() {
            spaced.push(' ');
        }
        spaced.push(if c.is_alphanumeric() { c } else { ' ' });
        last = c;
    }
    spaced.to_lowercase().split_whitespace().map(String::from).collect()
}

fn has_word(name: &str, among: &[&str]) -> bool {
    words(name).iter().any(|word| among.contains(&&word[..]))
}

pub fn is_private(name: &str) -> bool {
    let joined = words(name).concat();
    PRIVATE.iter().any(|part| joined.contains(part)) || has_word(name, &INTERNAL)
}

pub fn is_personal(name: &str) -> bool {
    let joined = words(name).concat();
    has_word(name, &PERSONAL) || PERSONAL.iter().any(|part| part.len() > 3 && joined.contains(part))
}

/// Written as a Chinese mobile or identity number, whatever its field is called.
pub fn looks_personal(text: &str) -> bool {
    static FORMS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^((\+?86)?1[3-9]\d{9}|[1-9]\d{5}(19|20)\d\d[01]\d[0-3]\d{4}[\dXx])$")
            .expect("a valid pattern")
    });
    FORMS.is_match(&text.replace([' ', '-'], ""))
}

/// A number that counts nothing.
pub fn is_serial(name: &str) -> bool {
    let is_serial = |word: &String| {
        ["id", "uid", "uuid", "no", "sn", "code", "port", "lat", "lng", "lon"].contains(&&word[..])
    };
    words(name).last().is_some_and(is_serial) || name.ends_with('号') || is_personal(name)
}

/// A field that a framework keeps for itself, such as who last changed a row.
pub fn is_bookkeeping(name: &str) -> bool {
    const NAMES: [&str; 9] = [
        "createby",
        "createdby",
        "creator",
        "updateby",
        "updatedby",
        "updater",
        "delflag",
        "deleted",
        "isdeleted",
    ];
    NAMES.contains(&&*words(name).concat())
}

/// A field whose numbers stand for states, and measure nothing.
pub fn is_category(name: &str) -> bool {
    let is_category = |word: &String| ["status", "state", "type", "flag"].contains(&&word[..]);
    words(name).last().is_some_and(is_category) || name.ends_with("状态") || name.ends_with("类型")
}

/// Keys that differ only in one part, by the pattern that has `*` there: the last part with a
/// digit, or else the last.
pub fn families(names: &[String]) -> BTreeMap<String, Vec<&str>> {
    let mut families = BTreeMap::<_, Vec<_>>::new();
    for name in names {
        let mut parts: Vec<&str> = name.split(':').collect();
        let numbered = parts.iter().rposition(|part| part.contains(|c: char| c.is_ascii_digit()));
        let pattern = match (parts.len(), numbered) {
            (1, _) => match name.trim_end_matches(|c: char| c.is_ascii_digit()) {
                stem if stem.is_empty() || stem == name => name.clone(),
                stem => format!("{stem}*"),
            },
            (count, numbered) => {
                parts[numbered.filter(|at| *at > 0).unwrap_or(count - 1)] = "*";
                parts.join(":")
            }
        };
        families.entry(pattern).or_default().push(&name[..]);
    }
    families
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_fall_into_families() {
        for (name, pattern) in [
            ("device:17", "device:*"),
            ("device:A-17:state", "device:*:state"),
            ("park:today", "park:*"),
            ("v2:orders", "v2:*"),
            ("sensor_12", "sensor_*"),
            ("total", "total"),
            ("12", "12"),
        ] {
            assert_eq!(Vec::from_iter(families(&[name.to_owned()]).into_keys()), [pattern]);
        }
    }

    #[test]
    fn mobile_and_identity_numbers_are_known_by_their_form() {
        for text in ["13812345678", "+86 138-1234-5678", "11010519491231002X", "440524198001010014"]
        {
            assert!(looks_personal(text), "{text}");
        }
        for text in ["1798352958", "1798352958194", "12812345678", "202612310000000001", ""] {
            assert!(!looks_personal(text), "{text}");
        }
    }

    #[test]
    fn names_show_what_is_private() {
        for (name, private) in [
            ("park:energy:rank", false),
            ("todayVisitors", false),
            ("device:*", false),
            ("园区:今日访客", false),
            ("block:clock", false),
            ("spring:session:sessions:1", true),
            ("login_tokens:ab", true),
            ("API_KEY", true),
            ("order:lock", true),
        ] {
            assert_eq!(is_private(name), private, "{name}");
        }
    }
}
