//! Strings as Java's `ObjectOutputStream` writes them, which is how a default Spring
//! `RedisTemplate` stores names as well as values.

use std::borrow::Cow;

pub const STREAM_MAGIC: &[u8] = b"\xAC\xED\x00\x05";
pub const STRING_MAGIC: &[u8] = b"\xAC\xED\x00\x05\x74";

/// Whether `bytes` start as a stream of anything but a string.
pub fn is_object(bytes: &[u8]) -> bool {
    bytes.strip_prefix(STREAM_MAGIC).is_some_and(|rest| !matches!(rest, [0x74 | 0x7C, ..]))
}

/// The text of a stream that is just one whole string.
pub fn string_in(bytes: &[u8]) -> Option<Cow<'_, str>> {
    let (length, body) = match bytes.strip_prefix(STREAM_MAGIC)? {
        [0x74, rest @ ..] => rest.split_at_checked(2)?,
        [0x7C, rest @ ..] => rest.split_at_checked(8)?,
        _ => return None,
    };
    let length = length.iter().fold(0, |length, byte| length << 8 | u64::from(*byte));
    (length == body.len() as u64).then(|| modified_utf8(body))?
}

/// Java encodes each UTF-16 unit apart. Half an emoji, as `substring` leaves it, becomes U+FFFD.
pub fn modified_utf8(mut bytes: &[u8]) -> Option<Cow<'_, str>> {
    if let Ok(text) = str::from_utf8(bytes) {
        return Some(text.into());
    }
    let bits = |byte: &u8, mask: u8| u16::from(byte & mask);
    let mut units = Vec::new();
    while !bytes.is_empty() {
        let (unit, rest) = match bytes {
            [a @ ..0x80, rest @ ..] => (bits(a, 0x7F), rest),
            [a @ 0xC0..0xE0, b @ 0x80..0xC0, rest @ ..] => {
                (bits(a, 0x1F) << 6 | bits(b, 0x3F), rest)
            }
            [a @ 0xE0..0xF0, b @ 0x80..0xC0, c @ 0x80..0xC0, rest @ ..] => {
                (bits(a, 0x0F) << 12 | bits(b, 0x3F) << 6 | bits(c, 0x3F), rest)
            }
            _ => return None,
        };
        units.push(unit);
        bytes = rest;
    }
    Some(String::from_utf16_lossy(&units).into())
}

/// The bytes that a default `RedisTemplate` uses for the key `name`.
pub fn serialize(name: &str) -> Vec<u8> {
    let body = cesu8::to_java_cesu8(name);
    [STRING_MAGIC, &(body.len() as u16).to_be_bytes(), &body].concat()
}

/// The bytes that it may use for a hash's field: a `String`, or for an id a `Long` or an `Integer`.
pub fn field_names(name: &str) -> Vec<Vec<u8>> {
    const LONG: &[u8] = b"sr\0\x0Ejava.lang.Long\x3B\x8B\xE4\x90\xCC\x8F\x23\xDF\x02\0\x01J";
    const INTEGER: &[u8] = b"sr\0\x11java.lang.Integer\x12\xE2\xA0\xA4\xF7\x81\x87\x38\x02\0\x01I";
    const NUMBER: &[u8] =
        b"\0\x05valuexr\0\x10java.lang.Number\x86\xAC\x95\x1D\x0B\x94\xE0\x8B\x02\0\0xp";
    let boxed = |class, value: &[u8]| [STREAM_MAGIC, class, NUMBER, value].concat();
    let id = name.parse::<i64>().ok().filter(|id| id.to_string() == name);
    let long = id.map(|id| boxed(LONG, &id.to_be_bytes()));
    let integer = id.and_then(|id| Some(boxed(INTEGER, &i32::try_from(id).ok()?.to_be_bytes())));
    [Some(serialize(name)), long, integer].into_iter().flatten().collect()
}
