//! One of another program's counters.

use crate::base::clip;
use crate::decode::{MAX_TEXT_BYTES, stored_number};
use crate::store::Key;
use crate::store::inspect::Short;

/// `None` for a key that has gone. The error names the key, and says why it holds no count.
pub fn count_in(key: &Key, value: &Short) -> Option<Result<u64, String>> {
    let count = match value {
        Short::Missing => return None,
        Short::NotAString => Err("not a string".into()),
        Short::TooLong => Err("too long for a number".into()),
        Short::Bytes(bytes) => {
            stored_number(bytes).map_err(|cause| cause.english()).and_then(|number| {
                let count = number.as_f64().filter(|count| *count >= 0.0);
                count.map(|count| count as u64).ok_or_else(|| "below zero".into())
            })
        }
    };
    Some(count.map_err(|cause| format!("{} is {cause}", clip(&key.to_string(), MAX_TEXT_BYTES))))
}
