//! What a panel's data leaves out. The page's frame shows it for every kind.

use serde::Serialize;

use super::awaited_key::AwaitedKey;
use super::partial::Partial;
use super::queue_notes::QueueNotes;
use super::uncounted::UncountedNote;
use crate::base::Message;

/// What the data of one drawing leaves out.
#[derive(Default, Serialize)]
pub struct Caveats {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cut: Option<Cut>,
    pub unreadable: usize,
    /// How many devices a total leaves out, since they are silent.
    #[serde(skip_serializing_if = "is_zero")]
    pub lacking: usize,
    /// How many rows have found no partner in a `with`.
    #[serde(skip_serializing_if = "is_zero")]
    pub unpaired: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partial: Option<Partial>,
    /// How many rows of a source that is too large to read are not held against the limits.
    #[serde(skip_serializing_if = "is_zero")]
    pub unjudged: usize,
    /// How many rows that `limit` leaves out are past a limit.
    #[serde(skip_serializing_if = "is_zero")]
    pub marked_unshown: usize,
    /// How many of a query's or a spreadsheet's columns a table has no room for.
    #[serde(skip_serializing_if = "is_zero")]
    pub unshown_columns: usize,
    #[serde(flatten, serialize_with = "crate::base::message::unreadable_reason")]
    pub unreadable_reason: Option<Message>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) as_of: Option<i64>,
    /// The ms between the runs of a pull that is too slow for its `every`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) slowed_to: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uncounted: Option<UncountedNote>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) awaited_key: Option<AwaitedKey>,
    #[serde(flatten)]
    pub queues: QueueNotes,
    /// For `keywall doctor`: why there is no value, though the source exists.
    #[serde(skip)]
    pub absence: Option<Message>,
    /// For `keywall doctor`: a field that `if_missing` stands for in every row, and may be mistyped.
    #[serde(skip)]
    pub assumed: Option<Message>,
}

/// How many rows are shown, and of how many, if that is known.
#[derive(Serialize)]
pub struct Cut {
    pub shown: usize,
    pub of: Option<u64>,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}
