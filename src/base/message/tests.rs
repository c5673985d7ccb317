use proptest::prelude::*;
use serde::Deserialize;

use super::*;
use crate::base::{Period, json};

fn stopping() -> Message {
    message!("keywall is stopping")
}

#[test]
fn a_message_is_rendered_in_each_language() {
    let port = message!("its port is not a number up to 65535");
    let cases = [
        (stopping(), "keywall is stopping", "keywall 正在停止"),
        (
            message!("the Redis URL is not valid").because(port),
            "the Redis URL is not valid: its port is not a number up to 65535",
            "Redis 地址无效：端口须为不超过 65535 的数字",
        ),
        (
            message!("{} {}", message!("the topic"), message!("is the status of a link")),
            "the topic is the status of a link",
            "该主题是连接状态",
        ),
        (
            message!("{} {}", "/温度", message!("has no value")),
            "/温度 has no value",
            "/温度 没有值",
        ),
        (message!("{a:?} {{{b}}} {a}", "x\"", 1), r#""x\"" {1} "x\"""#, r#""x\"" {1} "x\"""#),
    ];
    for (message, english, chinese) in cases {
        assert_eq!(message.english(), english);
        assert_eq!(message.chinese(), chinese);
    }
}

#[test]
fn a_users_text_is_never_translated_or_taken_for_a_template() {
    for text in ["keywall is stopping", "{}", "{0}{host}", "a: b; c"] {
        let message = message!("{host} has no address", text);
        assert_eq!(message.english(), format!("{text} has no address"));
        assert!(message.chinese().contains(text), "{}", message.chinese());
    }
}

#[test]
fn a_long_list_of_remarks_can_be_stored() {
    let joined = Message::join(vec![stopping(); 1000]).unwrap();
    assert_eq!(joined.english(), vec!["keywall is stopping"; 1000].join("; "));
    assert_eq!(Message::from_stored(&joined.to_stored()), joined);
}

#[test]
fn text_that_an_earlier_release_stored_opens_as_it_is() {
    for text in ["it answered 500", "", "[1, 2]", "[unclosed", "{\"a\":1}"] {
        assert_eq!(Message::from_stored(text), Message::verbatim(text));
    }
}

#[test]
fn stored_text_that_would_grow_without_bound_opens_as_it_is() {
    for template in ["{a}{a}{a}", "{a:?}"] {
        let text = format!(r#"["{template}","#).repeat(100) + r#""x""# + &"]".repeat(100);
        assert!(Message::from_stored(&text).is_verbatim(), "{template}");
        assert_eq!(Message::from_stored(&format!("[{text}]")).english(), "");
    }
}

#[test]
fn a_refusal_of_ours_comes_through_serde_as_a_value() {
    #[derive(Debug, Deserialize)]
    #[expect(dead_code)]
    struct Body {
        wait: Period,
    }
    let Err(json::Fault::Invalid(refusal)) = json::parse::<Body>(br#"{"wait":"soon"}"#) else {
        panic!("it was taken");
    };
    assert!(refusal.includes(&"soon".parse::<Period>().unwrap_err()), "{refusal}");
    assert!(!refusal.chinese().contains("duration"), "{}", refusal.chinese());
}

#[test]
fn the_common_errors_of_the_system_and_of_json_have_chinese() {
    #[derive(Debug, Deserialize)]
    #[expect(dead_code)]
    struct Body {
        text: Option<String>,
        flag: Option<bool>,
        needed: u8,
    }
    let bodies = [
        r#"{"text":1}"#,
        r#"{"flag":1}"#,
        r#"{"a":}"#,
        r#"{"a":no}"#,
        r#"{"a":1 2}"#,
        r#"{"a":[1 2]}"#,
        "{a:1}",
        "{}",
        r#"{"needed":1} x"#,
        r#"{"a":1,}"#,
        r#"{"a":01}"#,
        r#"{"a":"\q"}"#,
        "{",
        r#"{"a":[1"#,
        r#"{"a"#,
        "",
    ];
    let of_json = bodies.map(|body| serde_json::from_str::<Body>(body).unwrap_err().to_message());
    let codes = [111, 104, 110, 113, 101, 32, 13, 2, 21, 28, 30, 98];
    let of_the_system = codes.map(|code| std::io::Error::from_raw_os_error(code).to_message());
    let of_gbk = std::io::read_to_string(&b"\xd6\xd0"[..]).unwrap_err().to_message();
    for message in of_json.into_iter().chain(of_the_system).chain([of_gbk]) {
        let english = message.english();
        let first_word = english.split(' ').next().unwrap();
        assert!(!message.chinese().contains(first_word), "{}", message.chinese());
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_message_comes_back_from_its_stored_form(name: String, cause: String) {
        let message = message!("{host} has no address", name).because(stopping().because(cause));
        prop_assert_eq!(Message::from_stored(&message.to_stored()), message);
    }
}
