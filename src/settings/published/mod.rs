//! The document that the console has published: storing it, and keeping the wall in step with it.

mod bundle;
mod copy;
mod live_wall;
mod publication;
mod uploads;

pub use bundle::Bundle;
pub use live_wall::{LiveWall, MAX_DOCUMENT_BYTES, PublishError, WallState};
pub use publication::Publication;
pub use uploads::{find_uploads, store_upload};
