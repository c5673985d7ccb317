//! What the console does on the server: keeping the published wall, and helping to make one.

mod bundle;
mod copy;
mod edition;
mod explore;
mod keeper;
mod suggest;
mod uploads;

pub use bundle::Bundle;
pub use edition::Edition;
pub use explore::{Explorer, Found, Place, Sample};
pub use keeper::{Current, Keeper, MAX_DOCUMENT_BYTES, Refusal};
pub use suggest::{Suggestion, fitting_panels, suggest};
pub use uploads::{gather, keep as keep_upload};
