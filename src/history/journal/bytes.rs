//! The numbers and the runs of bytes that the journal is written in. Pure.

use prost::Message;
use prost::encoding::{decode_varint, encode_varint};

/// Reads from the front of some bytes. Each read gives `None` if they are not what it expects.
pub struct Reader<'a>(pub &'a [u8]);

/// Builds some bytes.
#[derive(Default)]
pub struct Writer(pub Vec<u8>);

/// Maps 0, -1, 1, -2 … to 0, 1, 2, 3 …, so that a small number of either sign is short.
pub fn unsigned(number: i64) -> u64 {
    ((number << 1) ^ (number >> 63)) as u64
}

pub fn signed(number: u64) -> i64 {
    (number >> 1) as i64 ^ -((number & 1) as i64)
}

impl<'a> Reader<'a> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn number(&mut self) -> Option<u64> {
        decode_varint(&mut self.0).ok()
    }

    pub fn eight_bytes(&mut self) -> Option<u64> {
        Some(u64::from_le_bytes(self.bytes(8)?.try_into().ok()?))
    }

    pub fn bytes(&mut self, length: u64) -> Option<&'a [u8]> {
        self.0.split_off(..usize::try_from(length).ok()?)
    }

    pub fn message<M: Message + Default>(&mut self) -> Option<M> {
        M::decode_length_delimited(&mut self.0).ok()
    }
}

impl Writer {
    /// Seven bits to a byte, as in protobuf.
    pub fn number(&mut self, number: u64) -> &mut Self {
        encode_varint(number, &mut self.0);
        self
    }

    pub fn eight_bytes(&mut self, number: u64) -> &mut Self {
        self.bytes(&number.to_le_bytes())
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend_from_slice(bytes);
        self
    }

    pub fn message(&mut self, message: &impl Message) -> &mut Self {
        self.bytes(&message.encode_length_delimited_to_vec())
    }
}
