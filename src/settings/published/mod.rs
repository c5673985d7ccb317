//! What the console does on the server: keeping the published wall, and helping to make one.

mod bundle;
mod copy;
mod edition;
mod keeper;
mod uploads;

pub use bundle::Bundle;
pub use edition::Edition;
pub use keeper::{Current, Keeper, MAX_DOCUMENT_BYTES, Refusal};
pub use uploads::{gather, keep as keep_upload};
