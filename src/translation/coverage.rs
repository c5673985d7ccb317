//! Holds the catalogue to the code: every sentence in `src/` has its Chinese, or is listed in
//! `locales/untranslated.toml`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use serde::Deserialize;

use super::catalogue::Catalogue;
use super::chinese;
use super::template::{Holds, Sentence, Template};

/// Their text is for the log, or for a developer.
const UNSEEN: [&str; 8] =
    ["debug", "info", "warn", "error", "expect", "unreachable", "panic", "assert"];
/// They show even a lone word.
const SHOW_WORDS: [&str; 3] = ["section", "unknown", "limited"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Untranslated {
    paths: Vec<String>,
    texts: BTreeSet<String>,
}

struct Literal {
    file: String,
    text: String,
    is_shown: bool,
}

fn literals_under(path: &Path, all: &mut Vec<Literal>) {
    if path.is_dir() {
        return path
            .read_dir()
            .unwrap()
            .for_each(|entry| literals_under(&entry.unwrap().path(), all));
    }
    let file = path.strip_prefix(env!("CARGO_MANIFEST_DIR")).unwrap().to_str().unwrap();
    if file.ends_with(".rs") && !file.ends_with("/tests.rs") && !file.starts_with("src/translation")
    {
        literals_in(std::fs::read_to_string(path).unwrap().parse().unwrap(), (file, ""), all);
    }
}

fn literals_in(code: TokenStream, (file, callee): (&str, &str), all: &mut Vec<Literal>) {
    let (mut name, mut is_attribute, mut is_for_tests) = (String::new(), false, false);
    for token in code {
        match &token {
            TokenTree::Group(group) if is_attribute => {
                let attribute = group.stream().to_string().replace(' ', "");
                is_for_tests |= attribute == "cfg(test)";
                if attribute.contains("expecting=") {
                    literals_in(group.stream(), (file, ""), all);
                }
            }
            TokenTree::Group(group) if is_for_tests => {
                is_for_tests = group.delimiter() != Delimiter::Brace
            }
            TokenTree::Group(group)
                if !UNSEEN.contains(&&name[..]) || group.delimiter() != Delimiter::Parenthesis =>
            {
                literals_in(group.stream(), (file, &name), all);
            }
            TokenTree::Literal(literal) => {
                if let syn::Lit::Str(text) = syn::Lit::new(literal.clone()) {
                    let text = text.value();
                    let is_shown = SHOW_WORDS.contains(&callee) || is_prose(&text);
                    all.push(Literal { file: file.into(), text, is_shown });
                }
            }
            _ => {}
        }
        match &token {
            TokenTree::Ident(word) => name = word.to_string(),
            TokenTree::Punct(sign) if sign.as_char() == '!' => {}
            TokenTree::Punct(sign) => {
                (name, is_attribute) = (String::new(), sign.as_char() == '#');
                is_for_tests &= sign.as_char() != ';';
            }
            _ => (name, is_attribute) = (String::new(), false),
        }
    }
}

fn is_prose(text: &str) -> bool {
    let words = String::from_iter(Sentence::new(text).words());
    let is_header =
        ["; charset=", "-src ", "max-age=", "; Path=", "; Secure", "; filename=", ", content-type"]
            .iter()
            .any(|part| words.contains(part));
    !is_header
        && words.contains(' ')
        && words.as_bytes().windows(2).any(|pair| pair.iter().all(u8::is_ascii_lowercase))
}

fn source() -> (Vec<Literal>, Untranslated) {
    let mut all = Vec::new();
    literals_under(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &mut all);
    (all, toml::from_str(include_str!("../../locales/untranslated.toml")).unwrap())
}

#[test]
fn every_message_has_its_chinese() {
    let ((literals, untranslated), catalogue) = (source(), Catalogue::read());
    let translated = BTreeSet::from_iter(catalogue.entries().map(|(english, _)| english));
    let lacks_it = |Literal { file, text, is_shown }: &&Literal| {
        let is_left_out = untranslated.paths.iter().any(|path| file.starts_with(path));
        *is_shown
            && !is_left_out
            && !translated.contains(text)
            && !untranslated.texts.contains(text)
    };
    let line = |Literal { file, text, .. }: &Literal| format!("{text:?} = \"\" # {file}\n");
    let lacking = String::from_iter(literals.iter().filter(lacks_it).map(line));
    assert!(
        lacking.is_empty(),
        "add these to locales/messages.zh.toml or, if staff never see them, to locales/untranslated.toml:\n{lacking}"
    );
}

#[test]
fn nothing_is_listed_whose_english_is_gone() {
    let ((literals, untranslated), catalogue) = (source(), Catalogue::read());
    let texts = BTreeSet::from_iter(literals.iter().map(|literal| &literal.text));
    let listed = catalogue
        .entries()
        .map(|(english, _)| english)
        .filter(|english| !catalogue.provoked.contains_key(*english))
        .chain(&untranslated.texts);
    let is_gone = |path: &&String| !literals.iter().any(|literal| literal.file.starts_with(*path));
    let gone = listed
        .filter(|text| !texts.contains(text))
        .chain(untranslated.paths.iter().filter(is_gone));
    assert_eq!(Vec::from_iter(gone), [""; 0]);
}

#[test]
fn both_languages_have_the_same_blanks() {
    let names =
        |text| BTreeSet::from_iter(Sentence::new(text).blanks.into_iter().map(|blank| blank.name));
    let catalogue = Catalogue::read();
    for (english, chinese) in catalogue.entries() {
        assert_eq!(names(english), names(chinese), "{english}");
        let words = String::from_iter(Sentence::new(chinese).words());
        assert!(!words.is_ascii(), "{english} has no Chinese");
        let blanks = Sentence::new(english).blanks;
        let are_apart = blanks.iter().rev().skip(1).all(|blank| !blank.then.is_empty());
        assert!(are_apart, "nothing tells where a blank of {english} ends");
    }
}

#[test]
fn no_message_is_taken_for_another() {
    let inner = ("keywall is stopping", chinese("keywall is stopping"));
    for (english, translation) in Catalogue::read().entries() {
        let template = Template::new(english, translation);
        let (mut message, mut fillings) = (template.english.start.clone(), Vec::new());
        for blank in &template.english.blanks {
            let is_ours = matches!(blank.holds, Holds::Message | Holds::Either);
            message.extend([if is_ours { inner.0 } else { &blank.name }, &blank.then]);
            fillings.push((if is_ours { &inner.1[..] } else { &blank.name }, is_ours));
        }
        assert_eq!(chinese(&message), template.filled(&fillings), "{english}");
    }
}

/// What the parsers say of common slips.
fn provoked() -> Vec<String> {
    #[derive(Deserialize)]
    #[expect(dead_code)]
    struct Typed {
        text: Option<String>,
        flag: Option<bool>,
        small: Option<u8>,
        count: Option<u32>,
        large: Option<u64>,
        size: Option<usize>,
        pair: Option<[f64; 2]>,
        needed: BTreeMap<String, String>,
    }
    let settings = [
        "text = 1",
        "flag = 1",
        "small = 256",
        "count = -1",
        "large = -1",
        "size = -1",
        "pair = [1]",
        "",
        "a = 1\na = 2",
        "a",
        "a = b",
        "[a",
        "a = [1",
        "a = { b = 1",
        "a = [\"a\" \"b\"]",
        "a = \"b\" c",
        "a = \"\\q\"",
    ];
    let payloads = [
        "{\"text\":1}",
        "{\"a\":}",
        "{\"a\":no}",
        "{\"a\":1 2}",
        "{a:1}",
        "{\"needed\":{}} x",
        "{\"a\":1,}",
        "{\"a\":01}",
        "{\"a\":\"\\q\"}",
        "{",
        "{\"a\":[1",
        "{\"a",
        "",
    ];
    let in_settings = settings.map(|text| {
        let error = toml::from_str::<Typed>(text).err().unwrap();
        crate::config::Mistake::from_toml(&error, 0..0).advice()
    });
    let in_payloads =
        payloads.map(|text| serde_json::from_str::<Typed>(text).err().unwrap().to_string());
    let in_a_line = in_payloads[1].replace("line 1 ", "");
    let login = |reply: &str| {
        redis::parse_redis_value(reply.as_bytes()).unwrap().extract_error().unwrap_err()
    };
    let logins = [
        login("-NOAUTH a\r\n"),
        login("-WRONGPASS a\r\n"),
        (redis::ErrorKind::AuthenticationFailed, "").into(),
    ];
    let of_sentinels = logins.map(|error| crate::store::Error::from(error).of_a_sentinel().reason);
    let of_the_system = [111, 104, 110, 113, 101, 32, 13, 2, 21, 28, 30, 98]
        .map(|code| std::io::Error::from_raw_os_error(code).to_string());
    let of_no_name = std::net::ToSocketAddrs::to_socket_addrs(&("", 1)).unwrap_err().to_string();
    let of_gbk = std::io::read_to_string(&b"\xd6\xd0"[..]).unwrap_err().to_string();
    let of_parsers = in_settings.into_iter().chain(in_payloads).chain([in_a_line]);
    of_parsers.chain(of_sentinels).chain(of_the_system).chain([of_no_name, of_gbk]).collect()
}

#[test]
fn the_parsers_still_say_what_is_translated() {
    let said = provoked();
    let translated = Vec::from_iter(said.iter().map(|message| chinese(message)));
    let is_used = |chinese: &str| {
        let sentence = Sentence::new(chinese);
        translated
            .iter()
            .any(|message| sentence.words().all(|words| message.contains(words.trim())))
    };
    for (english, chinese) in Catalogue::read().provoked {
        assert!(is_used(&chinese), "{english} is not among {said:#?}, which give {translated:#?}");
    }
}
