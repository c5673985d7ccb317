//! Values that their program has compressed with gzip or zlib.

use std::borrow::Cow;
use std::io::Read;

use flate2::read::{MultiGzDecoder, ZlibDecoder};

use crate::base::{Message, message};

/// As much as a string may hold that is not compressed.
pub const MAX_UNPACKED_BYTES: usize = 4 << 20;

/// Why compressed bytes give no value.
#[derive(Debug, PartialEq)]
pub enum UnpackFault {
    TooLarge,
    Damaged,
}

impl UnpackFault {
    /// Completes a sentence about the bytes: "an item is …".
    pub fn cause(&self) -> Message {
        match self {
            Self::TooLarge => {
                message!("compressed, and over {} MiB once unpacked", MAX_UNPACKED_BYTES >> 20)
            }
            Self::Damaged => message!("compressed with gzip, but cut short or damaged"),
        }
    }
}

/// Bytes that are not compressed come back as they are.
pub fn unpacked(bytes: &[u8]) -> Result<Cow<'_, [u8]>, UnpackFault> {
    match bytes {
        [0x1F, 0x8B, 0x08, ..] => read_all(MultiGzDecoder::new(bytes)).map(Cow::Owned),
        [0x78, 0x01 | 0x5E | 0x9C | 0xDA, _, ..] => match read_all(ZlibDecoder::new(bytes)) {
            // Text may start as zlib does, with `x^`.
            Err(UnpackFault::Damaged) => Ok(bytes.into()),
            outcome => outcome.map(Cow::Owned),
        },
        _ => Ok(bytes.into()),
    }
}

fn read_all(decoder: impl Read) -> Result<Vec<u8>, UnpackFault> {
    let mut bytes = Vec::new();
    match decoder.take(MAX_UNPACKED_BYTES as u64 + 1).read_to_end(&mut bytes) {
        Ok(length) if length > MAX_UNPACKED_BYTES => Err(UnpackFault::TooLarge),
        Ok(_) => Ok(bytes),
        Err(_) => Err(UnpackFault::Damaged),
    }
}

#[cfg(test)]
mod tests {
    use flate2::Compression;
    use flate2::read::{GzEncoder, ZlibEncoder};

    use super::*;

    fn all_of(mut encoder: impl Read) -> Vec<u8> {
        let mut bytes = Vec::new();
        encoder.read_to_end(&mut bytes).unwrap();
        bytes
    }

    #[test]
    fn a_part_of_a_value_never_passes_for_the_whole() {
        let value = b"1234567890";
        let gzip = all_of(GzEncoder::new(&value[..], Compression::none()));
        let zlib = all_of(ZlibEncoder::new(&value[..], Compression::none()));
        for packed in [gzip, zlib] {
            assert_eq!(unpacked(&packed).as_deref(), Ok(&value[..]));
            for end in 0..packed.len() {
                let start = &packed[..end];
                assert!(unpacked(start).ok().is_none_or(|bytes| bytes == start), "{end}");
            }
        }
        assert_eq!(unpacked(b"x^2 + 1").as_deref(), Ok(&b"x^2 + 1"[..]));
    }

    #[test]
    fn unpacking_stops_at_the_limit() {
        let zeros = vec![b'0'; MAX_UNPACKED_BYTES + 1];
        let packed = all_of(GzEncoder::new(&zeros[..], Compression::fast()));
        assert_eq!(unpacked(&packed), Err(UnpackFault::TooLarge));
    }
}
