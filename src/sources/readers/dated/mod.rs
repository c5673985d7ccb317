//! Readers of keys that have a date in their name. Each lasts until the date turns.

mod key_sum;
mod key_values;
mod pattern_sum;
mod totals;
mod undated;

use super::plain_reader_of;
use crate::sources::dated::Dated;
use crate::sources::{Reader, Source};
pub use undated::UndatedReader;

pub fn reader_at(dated: &Dated, now: i64) -> Box<dyn Reader> {
    if !dated.adds_up() {
        return plain_reader_of(&dated.newest(now));
    }
    match dated.template.place() {
        Source::Keys(pattern) => Box::new(pattern_sum::PatternSumReader::new(dated, pattern, now)),
        _ => Box::new(key_sum::KeySumReader::new(dated, now)),
    }
}
