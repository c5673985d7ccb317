//! One value of a `where`: text with wildcards, a comparison, or a range.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use serde::Deserialize;
use serde_json::Value as Json;

use super::number::number_in;
use super::text_of;
use crate::model::Glob;

/// The longer signs come first.
const SIGNS: [(&str, &[Ordering]); 5] = [
    (">=", &[Greater, Equal]),
    ("<=", &[Less, Equal]),
    ("!=", &[Less, Greater]),
    (">", &[Greater]),
    ("<", &[Less]),
];
/// What a Chinese keyboard types for those signs.
const LOOKALIKES: [(char, &str); 7] =
    [('≥', ">="), ('≤', "<="), ('≠', "!="), ('＞', ">"), ('＜', "<"), ('＝', "="), ('！', "!")];
/// What may stand between the comparisons of a range.
const JOINS: [&str; 6] = [",", "，", "&&", "&", "and", "且"];

/// What a cell must be for its row to be kept.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Json")]
pub enum Wanted {
    /// Text with wildcards, which also matches the same number however that is written.
    Like(Glob, Option<f64>),
    /// Such as `">= 100"`: the ways in which a number may compare with this one.
    Compared(&'static [Ordering], f64),
    /// Such as `"> 23, < 25"`: comparisons that must all hold.
    Range(Vec<Wanted>),
}

impl Wanted {
    /// The same however it was typed. It is part of a recorded series' name.
    pub fn canonical(&self) -> String {
        match self {
            Self::Like(glob, _) => glob.canonical(),
            Self::Compared(allowed, limit) => {
                allowed.iter().map(|order| format!("{} ", *order as i8)).collect::<String>()
                    + &limit.to_string()
            }
            Self::Range(all) => Vec::from_iter(all.iter().map(Self::canonical)).join(", "),
        }
    }

    /// Whether it is a range that no number is in, such as `"> 30, < 20"`.
    pub fn is_empty_range(&self) -> bool {
        let Self::Range(all) = self else { return false };
        // If any number is in the range, one at a limit or just beside it is.
        let near_limits = all.iter().flat_map(|comparison| match comparison {
            Self::Compared(_, limit) => vec![limit.next_down(), *limit, limit.next_up()],
            _ => Vec::new(),
        });
        !near_limits.map(Json::from).any(|number| self.matches(&number))
    }

    pub(super) fn matches(&self, cell: &Json) -> bool {
        match self {
            Self::Like(glob, number) => {
                (number.is_some()
                    && *number == number_in(cell).filter(|number| number.abs() < 1e15))
                    || glob.matches(text_of(cell).trim())
            }
            Self::Compared(allowed, limit) => number_in(cell)
                .and_then(|number| number.partial_cmp(limit))
                .is_some_and(|order| allowed.contains(&order)),
            Self::Range(all) => all.iter().all(|comparison| comparison.matches(cell)),
        }
    }
}

impl From<Json> for Wanted {
    fn from(wanted: Json) -> Self {
        let text = text_of(&wanted).into_owned();
        match comparisons_in(&text) {
            Some(mut all) if all.len() == 1 => all.remove(0),
            Some(all) => Self::Range(all),
            None => Self::Like(text.into(), number_in(&wanted)),
        }
    }
}

/// `None` unless the whole text is one or more comparisons.
fn comparisons_in(text: &str) -> Option<Vec<Wanted>> {
    let text = LOOKALIKES
        .iter()
        .fold(text.to_lowercase(), |text, (typed, sign)| text.replace(*typed, sign));
    let mut rest = text.trim();
    let mut all = Vec::new();
    loop {
        let (sign, allowed) = SIGNS.into_iter().find(|(sign, _)| rest.starts_with(sign))?;
        rest = &rest[sign.len()..];
        let (limit, next) = rest.split_at(rest.find(['<', '>', '!']).unwrap_or(rest.len()));
        let limit = JOINS.iter().fold(limit.trim(), |limit, join| limit.trim_end_matches(join));
        all.push(Wanted::Compared(allowed, number_in(&limit.trim().into())?));
        if next.is_empty() {
            return Some(all);
        }
        rest = next;
    }
}

crate::model::schema::schemas! {
    Wanted: { "type": ["string", "number", "boolean"] },
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comparisons_hold_together_however_they_are_typed() {
        let cells = ["22", "23", "24", "25", "1500", "<b>"];
        for (typed, expected) in [
            ("> 23", "24 25 1500"),
            ("> 23, < 25", "24"),
            (">23 <25", "24"),
            (">= 23 AND <= 25", "23 24 25"),
            ("≥23，＜25", "23 24"),
            ("> 22 && < 25 && != 23", "24"),
            ("> 1,000.5, < 2,000", "1500"),
            ("<b>", "<b>"),
            ("> 23, < soon", ""),
        ] {
            let wanted = Wanted::from(Json::from(typed));
            let kept = cells.into_iter().filter(|cell| wanted.matches(&Json::from(*cell)));
            assert_eq!(Vec::from_iter(kept).join(" "), expected, "{typed}");
        }
    }
}
