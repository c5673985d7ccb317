//! Holds the catalogue to the code: every sentence in `src/` has its Chinese, or is listed in
//! `locales/untranslated.toml`.

use std::collections::BTreeSet;
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use serde::Deserialize;

use super::catalogue::translations;
use super::template::{Piece, distinct_blanks, pieces, place_of};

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
    if file.ends_with(".rs")
        && !file.ends_with("/tests.rs")
        && !file.contains("message/coverage")
        && !file.contains("message/guessing")
    {
        literals_in(std::fs::read_to_string(path).unwrap().parse().unwrap(), (file, ""), all);
    }
}

fn literals_in(code: TokenStream, (file, callee): (&str, &str), all: &mut Vec<Literal>) {
    let mut name = String::new();
    let mut is_attribute = false;
    let mut is_for_tests = false;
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
    let words = words_of(text);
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
    (all, toml::from_str(include_str!("../../../locales/untranslated.toml")).unwrap())
}

fn words_of(template: &str) -> String {
    let words =
        pieces(template).map(|piece| if let Piece::Words(words) = piece { words } else { "" });
    words.collect()
}

#[test]
fn every_message_has_its_chinese() {
    let (literals, untranslated) = source();
    let translated = BTreeSet::from_iter(translations().into_iter().map(|line| line.english));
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
        "add these to locales/messages/ or, if staff never see them, to locales/untranslated.toml:\n{lacking}"
    );
}

#[test]
fn nothing_is_listed_whose_english_is_gone() {
    let (literals, _) = source();
    let texts = BTreeSet::from_iter(literals.iter().map(|literal| &literal.text));
    let ours = translations().into_iter().filter(|line| line.file != "foreign.zh.toml");
    let gone = ours.map(|line| line.english).filter(|english| {
        !texts.contains(english)
            && !english.starts_with("Redis Sentinel ")
            && !english.starts_with("{fault} at column")
    });
    assert_eq!(Vec::from_iter(gone), [""; 0]);
}

#[test]
fn both_languages_have_the_same_blanks() {
    for line in translations() {
        let blanks = distinct_blanks(&line.english);
        let filled = distinct_blanks(&line.chinese)
            .into_iter()
            .map(|blank| place_of(&blanks, blank.name, 0));
        let all = (0..blanks.len()).map(Some);
        assert_eq!(BTreeSet::from_iter(filled), BTreeSet::from_iter(all), "{}", line.english);
    }
}
