//! Holds the catalogue to the code: every sentence in `src/` is a message with its Chinese, or is
//! listed in `locales/untranslated.toml`.

use std::collections::BTreeSet;

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use serde::Deserialize;

use super::catalogue::translations;
use super::template::{Piece, distinct_blanks, pieces, place_of};
use crate::source_rules::source_files;

/// The text given to these is for the log, or for a developer.
const UNSEEN: [&str; 8] =
    ["debug", "info", "warn", "error", "expect", "unreachable", "panic", "assert"];
const FOREIGN_FILE: &str = "foreign.zh.toml";

/// `locales/untranslated.toml`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Untranslated {
    paths: Vec<String>,
    texts: BTreeSet<String>,
}

/// A string in the source.
struct Literal {
    file: String,
    text: String,
    /// The source of the values that follow it, if it is the template of a message.
    values: Option<Vec<String>>,
}

fn untranslated() -> Untranslated {
    toml::from_str(include_str!("../../../locales/untranslated.toml")).unwrap()
}

fn literals() -> Vec<Literal> {
    let mut all = Vec::new();
    for file in source_files() {
        collect_literals(file.tokens, &file.path, None, &mut all);
    }
    all
}

/// `template_at` is the argument that is a template, if `code` is the arguments of a message.
fn collect_literals(
    code: TokenStream,
    file: &str,
    template_at: Option<usize>,
    all: &mut Vec<Literal>,
) {
    let tokens = Vec::from_iter(code);
    let is_comma =
        |token: &TokenTree| matches!(token, TokenTree::Punct(sign) if sign.as_char() == ',');
    let arguments = Vec::from_iter(tokens.split(is_comma));
    for (place, argument) in arguments.iter().enumerate() {
        for (at, token) in argument.iter().enumerate() {
            let before = |steps: usize| match at.checked_sub(steps).map(|at| &argument[at]) {
                None | Some(TokenTree::Group(_)) => String::new(),
                Some(token) => token.to_string(),
            };
            let is_attribute = before(1) == "#" || before(2) == "#" && before(1) == "!";
            match token {
                // Of attributes, only serde's `expecting` holds words for a person.
                TokenTree::Group(group)
                    if is_attribute && !group.to_string().contains("expecting =") => {}
                TokenTree::Group(group) => {
                    let is_macro = before(1) == "!";
                    let callee = before(if is_macro { 2 } else { 1 });
                    let template_at = match &*callee {
                        "message" | "bail" if is_macro => Some(0),
                        "ensure" if is_macro => Some(1),
                        _ => None,
                    };
                    if !UNSEEN.contains(&&*callee) || group.delimiter() != Delimiter::Parenthesis {
                        collect_literals(group.stream(), file, template_at, all);
                    }
                }
                TokenTree::Literal(literal) => {
                    let syn::Lit::Str(text) = syn::Lit::new(literal.clone()) else { continue };
                    let source_of =
                        |value: &&[TokenTree]| TokenStream::from_iter(value.to_vec()).to_string();
                    let values = (template_at == Some(place) && argument.len() == 1)
                        .then(|| arguments[place + 1..].iter().map(source_of).collect());
                    all.push(Literal { file: file.into(), text: text.value(), values });
                }
                _ => {}
            }
        }
    }
}

fn words_of(template: &str) -> String {
    let words = pieces(template).map(|piece| match piece {
        Piece::Words(words) => words,
        Piece::Blank(_) => "",
    });
    words.collect()
}

fn has_word(text: &str) -> bool {
    words_of(text).as_bytes().windows(2).any(|pair| pair.iter().all(u8::is_ascii_alphabetic))
}

fn is_prose(text: &str) -> bool {
    let words = words_of(text);
    let in_headers =
        ["; charset=", "-src ", "max-age=", "; Path=", "; Secure", "; filename=", ", content-type"];
    words.contains(' ')
        && words.as_bytes().windows(2).any(|pair| pair.iter().all(u8::is_ascii_lowercase))
        && !in_headers.iter().any(|part| words.contains(part))
}

/// The strings that need Chinese, if they have words.
fn translatable() -> Vec<Literal> {
    let Untranslated { paths, texts } = untranslated();
    let mut literals = literals();
    literals.retain(|literal| !paths.iter().any(|path| literal.file.starts_with(path)));
    literals.retain(|literal| !texts.contains(&literal.text));
    literals
}

fn listed(literals: impl IntoIterator<Item = Literal>) -> String {
    let line = |Literal { file, text, .. }| format!("{text:?} = \"\" # {file}\n");
    literals.into_iter().map(line).collect()
}

#[test]
fn every_message_has_its_chinese() {
    let translated = BTreeSet::from_iter(translations().into_iter().map(|line| line.english));
    let mut lacking = translatable();
    lacking.retain(|literal| literal.values.is_some() && has_word(&literal.text));
    lacking.retain(|literal| !translated.contains(&literal.text));
    assert!(lacking.is_empty(), "add these to locales/messages/:\n{}", listed(lacking));
}

#[test]
fn every_sentence_is_a_message() {
    let foreign = translations().into_iter().filter(|line| line.file == FOREIGN_FILE);
    let given_to_serde = BTreeSet::from_iter(foreign.map(|line| words_of(&line.english)));
    let mut plain = translatable();
    plain.retain(|literal| literal.values.is_none() && is_prose(&literal.text));
    plain.retain(|literal| !given_to_serde.contains(&literal.text));
    assert!(
        plain.is_empty(),
        "write these with message!, or list them in locales/untranslated.toml:\n{}",
        listed(plain)
    );
}

#[test]
fn nothing_is_listed_twice_or_after_its_english_has_gone() {
    let literals = literals();
    let templates = literals.iter().filter(|literal| literal.values.is_some());
    let mut unclaimed = BTreeSet::from_iter(templates.map(|literal| literal.text.clone()));
    let ours = translations().into_iter().filter(|line| line.file != FOREIGN_FILE);
    let mut surplus = Vec::from_iter(ours.map(|line| line.english));
    surplus.retain(|english| !unclaimed.remove(english));

    let Untranslated { mut paths, mut texts } = untranslated();
    paths.retain(|path| !literals.iter().any(|literal| literal.file.starts_with(path)));
    texts.retain(|text| !literals.iter().any(|literal| literal.text == *text));
    surplus.extend(paths.into_iter().chain(texts));
    assert!(surplus.is_empty(), "remove these from locales/: {surplus:#?}");
}

#[test]
fn both_languages_have_the_same_blanks() {
    for line in translations() {
        let blanks = distinct_blanks(&line.english);
        let in_chinese = distinct_blanks(&line.chinese);
        let filled = in_chinese.iter().map(|blank| place_of(&blanks, blank.name, 0));
        let all = (0..blanks.len()).map(Some);
        assert_eq!(BTreeSet::from_iter(filled), BTreeSet::from_iter(all), "{}", line.english);
    }
}

/// Values fill blanks by their order, so the compiler does not notice two that are swapped.
#[test]
fn no_value_has_the_name_of_another_blank() {
    let mut literals = literals();
    literals.retain(|literal| {
        let blanks = distinct_blanks(&literal.text);
        let values = literal.values.iter().flatten();
        values
            .zip(&blanks)
            .any(|(value, own)| own.name != value && blanks.iter().any(|other| other.name == value))
    });
    assert!(literals.is_empty(), "the values of these are out of order:\n{}", listed(literals));
}
