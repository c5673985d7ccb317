//! Where data comes from. A `Source` names it, a `Reader` knows which keys hold it and how to read
//! them, and one loop, in `watcher.rs`, reads again whenever those keys may have changed.
//!
//! Invariant: a subscriber has what its source holds now, or an error or a `Freshness` that says
//! why it has not. A notification is only a hint to read again. Panels on one source share one read.

mod activity;
mod changed_keys;
mod connections;
mod contents;
mod coverage;
pub mod dated;
mod freshness;
pub mod lists;
pub mod pull;
mod reader;
pub mod readers;
mod settings;
mod source;
mod subscription;
mod watch;
mod watcher;

pub use crate::store::remote::{Connection, Remote};
pub use activity::{Activity, LastChange};
pub use connections::{Connections, app_name};
pub use contents::{Contents, MAX_ROWS, Part, Unreadable, Want};
pub use coverage::Coverage;
pub use freshness::Freshness;
pub use reader::{Reader, Request};
pub use readers::keys::{Decoding, ENTRIES_TO_SEARCH, ENTRY_TIME, Pattern, ReadAs};
pub use readers::readings::decode_item;
pub use readers::views::count_in;
pub use readers::{Builtin, Typed};
pub use settings::WallSettings;
pub use source::{Reads, Source};
pub use subscription::{Subscription, Watchers};
pub use watch::{Expected, Watch};
pub use watcher::Target;
