//! Explains why a line of the settings file is not TOML.
//!
//! The usual cause is a character that a Chinese keyboard, a word processor or a web page put in
//! place of one of TOML's own. It may look the same or be invisible, so it is named.

use crate::base::{Message, message};

const ODD_QUOTES: &str = "“”„‟＂‘’‚‛＇「」『』«»″′";

/// `complaint` is what the TOML parser says of `line`.
pub fn explain(complaint: &str, line: &str) -> Message {
    let mut advice = signs_in(line).into_iter().filter_map(|(column, sign)| advise(sign, column));
    match advice.next() {
        Some(advice) => message!("this line has {advice}", advice),
        None => translate(complaint),
    }
}

/// The characters that stand outside strings and comments, each with its column.
fn signs_in(line: &str) -> Vec<(usize, char)> {
    let mut signs = Vec::new();
    let mut open_quote = None;
    let mut quotes_in_string = Vec::new();
    let mut characters = (1..).zip(line.chars());
    while let Some((column, character)) = characters.next() {
        match (open_quote, character) {
            (None, '#') => break,
            (None, '"' | '\'') => open_quote = Some(character),
            (None, _) => signs.push((column, character)),
            (Some('"'), '\\') => _ = characters.next(),
            (Some(quote), _) if quote == character => {
                open_quote = None;
                quotes_in_string.clear();
            }
            _ if ODD_QUOTES.contains(character) => quotes_in_string.push((column, character)),
            _ => {}
        }
    }
    // In a string that never ends, an odd quotation mark was meant to end it.
    signs.extend(quotes_in_string);
    signs
}

fn advise(sign: char, column: usize) -> Option<Message> {
    let space =
        |name: Message| message!("{name} at column {column}: use an ordinary space", name, column);
    let code = format!("U+{:04X}", u32::from(sign));
    Some(match sign {
        _ if sign.is_ascii() => return None,
        _ if ODD_QUOTES.contains(sign) => {
            message!("a Chinese or curly quotation mark: use the straight \"")
        }
        '，' | '、' => message!("a full-width comma: use ,"),
        '＝' | '：' => message!("a full-width sign: use ="),
        '【' | '】' | '［' | '］' => message!("a full-width bracket: use [ and ]"),
        '\u{a0}' | '\u{2007}' | '\u{202f}' => space(message!("a no-break space ({code})", code)),
        '\u{3000}' => space(message!("a full-width space ({code})", code)),
        _ if sign.is_whitespace() => space(message!("an unusual space ({code})", code)),
        '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}' | '\u{feff}' => {
            message!("an invisible character ({code}) at column {column}: delete it", code, column)
        }
        _ => {
            let ascii = ascii_twin(sign)?;
            message!("{sign} at column {column}: use the plain {ascii}", sign, column, ascii)
        }
    })
}

fn ascii_twin(sign: char) -> Option<char> {
    match sign {
        '。' => Some('.'),
        '‐'..='―' | '−' => Some('-'),
        '！'..='～' => char::from_u32(u32::from(sign) - u32::from('！') + u32::from('!')),
        _ => None,
    }
}

/// The parser gives only text: a phrase, and perhaps what it expected. Its phrase names the rule of
/// TOML's grammar that it tried, which for text with no quotes depends on the first character.
fn translate(complaint: &str) -> Message {
    let (fault, wanted) = complaint.split_once(", expected ").unwrap_or((complaint, ""));
    let has = |words: &[&str]| words.iter().any(|word| fault.contains(word));
    if fault.starts_with("invalid") && has(&["string"]) {
        message!("a quotation mark is not closed")
    } else if has(&["unquoted"]) {
        message!(
            "a name with other than letters, digits, - and _ needs quotes, as in [panels.\"订单\"]"
        )
    } else if has(&["escaped", "unicode"]) {
        message!("a backslash in \"double quotes\" starts an escape: put a path in 'single quotes'")
    } else if has(&["key-value"]) {
        message!("a comma is missing between the settings in {{ braces }}")
    } else if has(&["invalid", "quoted", "zero", "underscore"]) {
        message!("text needs \"quotes\"; only a plain number, true and false go without")
    } else if wanted.is_empty() {
        Message::foreign(fault)
    } else {
        message!("{fault}, expected {wanted}", Message::foreign(fault), wanted)
    }
}
