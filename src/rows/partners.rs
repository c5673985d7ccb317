//! The `with` step: which row of another source belongs to a row.

use std::collections::HashMap;

use super::{Field, Row, text_of};

/// Beside the field that labels a row, these may be what another source calls it.
const OTHER_NAMES: [&str; 3] = ["name", "id", "@key"];

/// What another source has for a panel's rows.
pub enum Partners<T> {
    /// One thing that goes to every row.
    Shared(T),
    /// By the rows' names, in lower case.
    Named(HashMap<String, T>),
}

impl<T> Partners<T> {
    pub fn none() -> Self {
        Self::Named(HashMap::new())
    }

    /// `None` if a name comes twice.
    pub fn named(all: impl IntoIterator<Item = (String, T)>) -> Option<Self> {
        let mut by_name = HashMap::new();
        for (name, partner) in all {
            if by_name.insert(pairing_name(&name), partner).is_some() {
                return None;
            }
        }
        Some(Self::Named(by_name))
    }

    pub fn of_name(&self, name: &str) -> Option<&T> {
        match self {
            Self::Shared(partner) => Some(partner),
            Self::Named(by_name) => by_name.get(&pairing_name(name)),
        }
    }

    pub fn of_row(&self, row: &Row, label: &Field) -> Option<&T> {
        match self {
            Self::Shared(partner) => Some(partner),
            Self::Named(_) => names_of(row, label).find_map(|name| self.of_name(&name)),
        }
    }
}

/// What another source may call the row, the likeliest first.
pub fn names_of(row: &Row, label: &Field) -> impl Iterator<Item = String> {
    let fields = [label.clone()].into_iter().chain(OTHER_NAMES.map(Field::from));
    fields.filter_map(|field| Some(pairing_name(&text_of(row.get(&field)?))))
}

/// Two programs seldom agree on letter case, and a database may pad its text.
pub fn pairing_name(name: &str) -> String {
    name.trim().to_lowercase()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_row_is_found_by_its_label_or_its_id_however_those_are_typed() {
        let partners = Partners::named([("M1 ".to_owned(), 1), ("7".to_owned(), 2)]).unwrap();
        for (row, expected) in [
            (json!({ "code": "m1" }), Some(&1)),
            (json!({ "code": 7, "name": "m1" }), Some(&2)),
            (json!({ "name": "Press", "id": "M1" }), Some(&1)),
            (json!({ "code": "m10" }), None),
            (json!({ "value": 7 }), None),
        ] {
            assert_eq!(partners.of_row(&Row::of(row.clone()), &"code".into()), expected, "{row}");
        }
    }

    #[test]
    fn a_name_that_comes_twice_is_refused() {
        let twice = Partners::named([("a".to_owned(), 1), ("A".to_owned(), 2)]);
        assert!(twice.is_none());
    }
}
