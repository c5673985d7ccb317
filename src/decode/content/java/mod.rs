//! The data in a stream from Java's `ObjectOutputStream`. No class is loaded and nothing is run.
//! `docs/spring.md` says what each type becomes.

mod class;
mod collections;
mod input;
mod numbers;
mod object;
mod stream;
mod times;
mod value;

#[cfg(test)]
mod properties;
#[cfg(test)]
mod tests;

use serde_json::Value as Json;

use crate::base::{Message, ToMessage, message};

/// Of the data, and of a class's ancestry.
const MAX_DEPTH: usize = 64;
/// Bytes of memory. A short stream gets less, since back-references can double its data again and again.
const MAX_WEIGHT: usize = 64 << 20;
const LEAST_WEIGHT: usize = 1 << 20;
const WEIGHT_PER_BYTE: usize = 1000;
const MAX_CLASS_NAME_BYTES: usize = 200;

/// The outcome of reading a part of a stream.
type Result<T> = std::result::Result<T, Fault>;

/// Why a stream cannot be read. Its message completes "a value that …".
#[derive(Debug, PartialEq)]
pub enum Fault {
    CutShort,
    /// With what was found.
    Damaged(Message),
    Abandoned,
    NotOneObject,
    TooDeep,
    TooHeavy(usize),
    TooManyDigits,
    /// With the class that writes it.
    OwnFormat(String),
}

/// `stream` is what follows the magic number.
pub fn read(stream: &[u8]) -> Result<Json> {
    let value = stream::Stream::new(stream, weight_allowed(stream.len())).only_value()?;
    match object::wholly_unread(&value) {
        Some(class) => Err(Fault::own_format(class)),
        None => Ok(value.to_json()),
    }
}

fn weight_allowed(stream_bytes: usize) -> usize {
    stream_bytes.saturating_mul(WEIGHT_PER_BYTE).clamp(LEAST_WEIGHT, MAX_WEIGHT)
}

impl Fault {
    fn own_format(class: &str) -> Self {
        Self::OwnFormat(crate::base::clip(class, MAX_CLASS_NAME_BYTES).to_owned())
    }
}

impl ToMessage for Fault {
    fn to_message(&self) -> Message {
        match self {
            Self::CutShort => message!("is cut short"),
            Self::Damaged(found) => {
                message!("is damaged, or in a format of its own: it has {found}", found)
            }
            Self::Abandoned => message!("its writer gave up on, with an exception"),
            Self::NotOneObject => message!("is not just one object"),
            Self::TooDeep => message!("is nested over {MAX_DEPTH} levels deep", MAX_DEPTH),
            Self::TooHeavy(limit) => message!("would take over {} MiB once parsed", limit >> 20),
            Self::TooManyDigits => message!("has a number of over {} digits", numbers::MAX_DIGITS),
            Self::OwnFormat(class) => message!("{class} wrote in a format of its own", class),
        }
    }
}
