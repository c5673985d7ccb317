//! The syntax of a template, which is that of `format!`: words, with blanks in braces.

/// A run of words, or a blank.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Piece<'a> {
    Words(&'a str),
    Blank(Blank<'a>),
}

/// A place for a value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Blank<'a> {
    /// Empty for `{}`.
    pub name: &'a str,
    pub is_quoted: bool,
}

/// Splits a template. `{{` and `}}` are a brace each.
pub fn pieces(template: &str) -> impl Iterator<Item = Piece<'_>> {
    let mut rest = template;
    std::iter::from_fn(move || {
        let (piece, after) = first_piece(rest)?;
        rest = after;
        Some(piece)
    })
}

/// The first piece of a template, and what follows it.
const fn first_piece(template: &str) -> Option<(Piece<'_>, &str)> {
    match template.as_bytes() {
        [] => None,
        [b'{', b'{', ..] | [b'}', b'}', ..] => {
            Some((Piece::Words(template.split_at(1).0), template.split_at(2).1))
        }
        [b'{', ..] => {
            let inside = template.split_at(1).1;
            let (blank, after) = split_before(inside, b"}");
            let (name, style) = split_before(blank, b":");
            let after = if after.is_empty() { after } else { after.split_at(1).1 };
            Some((
                Piece::Blank(Blank { name, is_quoted: matches!(style.as_bytes(), b":?") }),
                after,
            ))
        }
        [b'}', ..] => Some((Piece::Words("}"), template.split_at(1).1)),
        _ => {
            let (words, after) = split_before(template, b"{}");
            Some((Piece::Words(words), after))
        }
    }
}

/// Splits before the first of `stops`, or else at the end.
const fn split_before<'a>(text: &'a str, stops: &[u8]) -> (&'a str, &'a str) {
    let mut at = 0;
    while at < text.len() {
        let byte = text.as_bytes()[at];
        if byte == stops[0] || byte == stops[stops.len() - 1] {
            break;
        }
        at += 1;
    }
    text.split_at(at)
}

/// How many values a template takes. It runs as the program is compiled.
pub const fn count_blanks(template: &str) -> usize {
    let mut count = 0;
    let mut rest = template;
    while let Some((piece, after)) = first_piece(rest) {
        if let Piece::Blank(Blank { name, .. }) = piece {
            count += (name.is_empty() || !has_blank(after, name)) as usize;
        }
        rest = after;
    }
    count
}

const fn has_blank(mut template: &str, name: &str) -> bool {
    while let Some((piece, after)) = first_piece(template) {
        if matches!(piece, Piece::Blank(blank) if blank.name.as_bytes().eq_ignore_ascii_case(name.as_bytes()))
        {
            return true;
        }
        template = after;
    }
    false
}

/// The blanks that take a value each, in the order of the values.
pub fn distinct_blanks(template: &str) -> Vec<Blank<'_>> {
    let mut blanks = Vec::<Blank>::new();
    for piece in pieces(template) {
        if let Piece::Blank(blank) = piece
            && (blank.name.is_empty() || blanks.iter().all(|known| known.name != blank.name))
        {
            blanks.push(blank);
        }
    }
    blanks
}

/// Which value a blank takes. The English's unnamed blanks are numbered from 0.
pub fn place_of(blanks: &[Blank], name: &str, unnamed_before: usize) -> Option<usize> {
    let number = if name.is_empty() { Some(unnamed_before) } else { name.parse().ok() };
    match number {
        Some(number) => (0..blanks.len()).filter(|&at| blanks[at].name.is_empty()).nth(number),
        None => blanks.iter().position(|blank| blank.name == name),
    }
}
