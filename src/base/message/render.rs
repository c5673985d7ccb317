//! Fills a template's blanks, in one language.

use super::template::{self, Piece};
use super::{Message, catalogue};
use crate::base::Language;

/// A template with no Chinese stays in English, and its values are still translated.
pub fn render(english: &str, values: &[Message], language: Language) -> String {
    let translated = match language {
        Language::English => None,
        Language::Chinese => catalogue::chinese(english),
    };
    let blanks = template::distinct_blanks(english);
    let mut text = String::new();
    let mut unnamed_before = 0;
    let mut last_was_ours = true;
    for piece in template::pieces(translated.unwrap_or(english)) {
        let blank = match piece {
            Piece::Blank(blank) => blank,
            Piece::Words(words) => {
                append(&mut text, words, language == Language::Chinese && last_was_ours);
                // A lone space belongs to neither of the values beside it.
                last_was_ours |= words != " ";
                continue;
            }
        };
        let place = template::place_of(&blanks, blank.name, unnamed_before);
        unnamed_before += usize::from(blank.name.is_empty());
        let Some(place) = place.filter(|&place| place < values.len()) else { continue };
        let value = values[place].in_language(language);
        let value = if blanks[place].is_quoted { format!("{value:?}") } else { value };
        let is_ours = !values[place].is_verbatim();
        append(&mut text, &value, language == Language::Chinese && last_was_ours && is_ours);
        last_was_ours = is_ours;
    }
    text
}

/// In Chinese, a space sets off a name or a Latin word, and has no place within the sentence.
fn append(text: &mut String, more: &str, is_one_sentence: bool) {
    let is_chinese = |c: char| !c.is_ascii();
    if is_one_sentence
        && text.trim_end().ends_with(is_chinese)
        && more.trim_start().starts_with(is_chinese)
    {
        text.truncate(text.trim_end().len());
        text.push_str(more.trim_start());
    } else {
        text.push_str(more);
    }
}
