//! Titles from the names of keys and fields. `static/console/editor/titles.js` has the same rules.

use std::sync::LazyLock;

use crate::sources::dated::PLACEHOLDER;

/// The units and abbreviations that keep their own spelling.
static SPELLINGS: LazyLock<Vec<&str>> = LazyLock::new(|| {
    let script = include_str!("../../../../static/console/editor/spellings.js");
    script.split('`').nth(1).unwrap_or_default().split_whitespace().collect()
});
/// A unit such as `mAh` has a capital as its second letter, and is no two words.
const LONGEST_UNIT: usize = 3;

/// `park:energy:rank` gives "Energy rank", `todayVisitors` "Today visitors", and `total_kwh` "Total kWh".
pub fn title_of(name: &str) -> String {
    let undated = name.replace(PLACEHOLDER, "");
    let parts = Vec::from_iter(undated.split(':').filter(|part| part.chars().any(is_in_a_word)));
    let mut text = parts[parts.len().saturating_sub(2)..].join(" ");
    // In a name such as `ORDER_COUNT`, capitals mark no abbreviation.
    if text.contains('_') && !text.contains(char::is_lowercase) {
        text = text.to_lowercase();
    }
    let words = Vec::from_iter(runs_in(&text).into_iter().flat_map(words_in));
    let Some(first) = words.first() else { return name.to_owned() };
    let title = words.join(" ");
    let mut letters = title.chars();
    match letters.next() {
        Some(initial) if spelling_of(first).is_none() && !first.contains(char::is_uppercase) => {
            initial.to_uppercase().chain(letters).collect()
        }
        _ => title,
    }
}

fn is_in_a_word(c: char) -> bool {
    c.is_alphanumeric()
}

/// The runs of letters and digits. A point between digits stays, as in `PM2.5`.
fn runs_in(text: &str) -> Vec<&str> {
    let is_digit = |c: char| c.is_ascii_digit();
    let mut runs = Vec::new();
    let mut start = 0;
    for (at, sign) in text.match_indices(|c| !is_in_a_word(c)) {
        let end = at + sign.len();
        if !(sign == "." && text[..at].ends_with(is_digit) && text[end..].starts_with(is_digit)) {
            runs.push(&text[start..at]);
            start = end;
        }
    }
    runs.push(&text[start..]);
    runs.retain(|run| !run.is_empty());
    runs
}

/// Parts a run at its capitals, except within a unit.
fn words_in(run: &str) -> Vec<String> {
    let mut pieces: Vec<String> = Vec::new();
    let mut last = ' ';
    for c in run.chars() {
        match pieces.last_mut() {
            Some(piece) if !(c.is_uppercase() && last.is_lowercase()) => piece.push(c),
            _ => pieces.push(c.into()),
        }
        last = c;
    }
    if pieces.len() == 2 && pieces[0].len() == 1 && run.len() <= LONGEST_UNIT {
        return vec![spelling_of(run).unwrap_or(run).to_owned()];
    }
    let mut words: Vec<String> = Vec::new();
    for piece in pieces {
        match words.last_mut() {
            Some(word) if spelling_of(&format!("{word}{piece}")).is_some() => word.push_str(&piece),
            _ => words.push(piece),
        }
    }
    let spelt = |word: String| match spelling_of(&word) {
        Some(spelling) => spelling.to_owned(),
        None if word.chars().skip(1).any(|c| c.is_uppercase() || c.is_ascii_digit()) => word,
        None if word.chars().count() == 1 => word,
        None => word.to_lowercase(),
    };
    words.into_iter().map(spelt).collect()
}

/// Milli is not mega, so a word that starts with `m` keeps that letter's case if it has capitals.
fn spelling_of(word: &str) -> Option<&'static str> {
    let is_milli = word.starts_with('m') && word.contains(char::is_uppercase);
    let letters = word.replace('.', "");
    let is_it = |known: &&str| known.replace('.', "").eq_ignore_ascii_case(&letters);
    SPELLINGS.iter().copied().find(is_it).filter(|_| !is_milli)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The console's test reads the same file.
    #[test]
    fn units_and_abbreviations_keep_their_spelling() {
        let table = include_str!("../../../../tests/fixtures/titles.json");
        let titles: std::collections::BTreeMap<String, String> =
            serde_json::from_str(table).unwrap();
        for (name, title) in titles {
            assert_eq!(title_of(&name), title, "{name}");
        }
    }
}
