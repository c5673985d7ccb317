//! Big-endian primitives. A length is believed only as far as the bytes are there.

use std::borrow::Cow;

use super::{Fault, Result};
use crate::base::java::modified_utf8;
use crate::base::message;

/// The bytes that are still to be read.
pub struct Input<'a>(pub &'a [u8]);

impl<'a> Input<'a> {
    pub fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        self.0.split_off(..count).ok_or(Fault::CutShort)
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        self.take(N)?.try_into().map_err(|_| Fault::CutShort)
    }

    pub fn peek(&self) -> Result<u8> {
        self.0.first().copied().ok_or(Fault::CutShort)
    }

    pub fn u8(&mut self) -> Result<u8> {
        self.array().map(u8::from_be_bytes)
    }

    pub fn i8(&mut self) -> Result<i8> {
        self.array().map(i8::from_be_bytes)
    }

    pub fn u16(&mut self) -> Result<u16> {
        self.array().map(u16::from_be_bytes)
    }

    pub fn i32(&mut self) -> Result<i32> {
        self.array().map(i32::from_be_bytes)
    }

    pub fn i64(&mut self) -> Result<i64> {
        self.array().map(i64::from_be_bytes)
    }

    /// Of things that each take a byte or more.
    pub fn count(&mut self) -> Result<usize> {
        let count = self.i32()?.into();
        self.believed(count)
    }

    pub fn text(&mut self) -> Result<Cow<'a, str>> {
        let length = self.u16()?;
        self.text_of(length.into())
    }

    pub fn long_text(&mut self) -> Result<Cow<'a, str>> {
        let length = self.i64()?;
        self.text_of(length)
    }

    fn text_of(&mut self, length: i64) -> Result<Cow<'a, str>> {
        let bytes = self.take(self.believed(length)?)?;
        modified_utf8(bytes).ok_or(Fault::Damaged(message!("a string that is not text")))
    }

    fn believed(&self, length: i64) -> Result<usize> {
        match usize::try_from(length) {
            Ok(length) if length <= self.0.len() => Ok(length),
            Ok(_) => Err(Fault::CutShort),
            Err(_) => Err(Fault::Damaged(message!("a negative length"))),
        }
    }
}
