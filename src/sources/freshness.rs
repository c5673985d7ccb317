//! How far rows can be trusted. The value travels with them from their source to the feed, which
//! alone turns it into a panel's state, so no kind decides that for itself.

use crate::base::Message;
use crate::store::{Cause, Error};

/// Whether rows are what their source holds now. Times are in epoch ms.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Freshness {
    #[default]
    Current,
    /// Nothing is wrong, but reading them is so slow that they are as of this time.
    AsOf(i64),
    Stale {
        /// When they were last known to be true, if they ever were.
        known_at: Option<i64>,
        error: Error,
    },
}

impl Freshness {
    pub fn stale(known_at: Option<i64>, cause: Cause, reason: Message) -> Self {
        Self::Stale { known_at, error: Error::new(cause, reason) }
    }

    /// For a value that depends on both. It has the earlier time and, of two causes, its own.
    pub fn worst(self, other: Self) -> Self {
        match (self, other) {
            (Self::Current, any) | (any, Self::Current) => any,
            (Self::AsOf(own), Self::AsOf(other)) => Self::AsOf(own.min(other)),
            (Self::Stale { known_at, error }, Self::AsOf(at))
            | (Self::AsOf(at), Self::Stale { known_at, error }) => {
                Self::Stale { known_at: known_at.min(Some(at)), error }
            }
            (Self::Stale { known_at, error }, Self::Stale { known_at: other, .. }) => {
                Self::Stale { known_at: known_at.min(other), error }
            }
        }
    }

    pub fn is_stale(&self) -> bool {
        matches!(self, Self::Stale { .. })
    }

    pub fn as_of(&self) -> Option<i64> {
        if let Self::AsOf(at) = self { Some(*at) } else { None }
    }
}

#[cfg(test)]
mod tests {
    use super::Freshness::{AsOf, Current};
    use super::*;

    #[test]
    fn a_value_is_as_stale_as_the_worst_of_its_sources() {
        let failed = |at| Freshness::stale(at, Cause::Refresh, Message::verbatim("failed"));
        let old = |at| Freshness::stale(at, Cause::Old, Message::verbatim("old"));
        for (own, other, worst) in [
            (Current, Current, Current),
            (Current, AsOf(5), AsOf(5)),
            (AsOf(5), AsOf(3), AsOf(3)),
            (AsOf(2), old(Some(4)), old(Some(2))),
            (failed(Some(4)), Current, failed(Some(4))),
            (failed(Some(4)), old(Some(1)), failed(Some(1))),
            (failed(None), old(Some(1)), failed(None)),
        ] {
            assert_eq!(own.worst(other), worst);
        }
    }
}
