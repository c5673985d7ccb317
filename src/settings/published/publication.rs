//! One publication of the console's document.

use serde::{Deserialize, Serialize};

use crate::base::{message, now_ms, random_id};
use crate::settings::Document;
use crate::store::wall::Head;
use crate::store::{Cause, Error, Result, Store};

/// A published document, with its revision.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Publication {
    #[serde(flatten)]
    pub head: Head,
    #[serde(rename = "wall")]
    pub document: Document,
}

impl Publication {
    pub async fn latest(store: &Store) -> Result<Option<Self>> {
        let Some(stored) = store.wall().latest().await? else { return Ok(None) };
        Ok(Some(Self { head: stored.head, document: parse(&stored.text)? }))
    }

    pub async fn document_of(store: &Store, revision: u64) -> Result<Option<Document>> {
        store.wall().document(revision).await?.map(|text| parse(&text)).transpose()
    }

    pub(super) fn followed_by(&self, document: Document) -> Self {
        let lineage = if self.head.revision == 0 { random_id() } else { self.head.lineage.clone() };
        Self {
            head: Head {
                stamp: random_id(),
                lineage,
                revision: self.head.revision + 1,
                // Later than the last one, whatever the clock of its instance said.
                at: now_ms().max(self.head.at + 1),
            },
            document,
        }
    }

    /// Whether a Redis that holds `stored` has lost this one: in a flush, a restart or a failover.
    pub(super) fn is_lost_from(&self, stored: Option<&Self>) -> bool {
        let is_earlier = |Self { head, .. }: &Self| {
            head.lineage == self.head.lineage
                && head.revision < self.head.revision
                && head.at < self.head.at
        };
        self.head.revision > 0 && stored.is_none_or(is_earlier)
    }

    pub(super) fn text(&self) -> String {
        serde_json::to_string(&self.document).expect("a document has only string keys")
    }
}

fn parse(text: &str) -> Result<Document> {
    let damaged = |error| {
        Error::new(
            Cause::WrongType,
            message!("the stored wall is not a JSON object: {error}", error),
        )
    };
    serde_json::from_str(text).map_err(damaged)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn publication(lineage: &str, revision: u64, at: i64) -> Publication {
        let head = Head { stamp: random_id(), lineage: lineage.into(), revision, at };
        Publication { head, document: Document::default() }
    }

    #[test]
    fn a_copy_replaces_only_what_came_before_it() {
        for (stored, is_lost) in [
            (None, true),
            (Some(publication("a", 4, 40)), true),
            (Some(publication("a", 4, 60)), false),
            (Some(publication("a", 6, 60)), false),
            (Some(publication("b", 1, 10)), false),
        ] {
            assert_eq!(publication("a", 5, 50).is_lost_from(stored.as_ref()), is_lost);
        }
    }
}
