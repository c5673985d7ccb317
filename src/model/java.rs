//! Strings as Java's `ObjectOutputStream` writes them, which is how a default Spring
//! `RedisTemplate` stores both keys and values.

use std::borrow::Cow;

const STREAM_MAGIC: &[u8] = b"\xAC\xED\x00\x05";
pub const STRING_MAGIC: &[u8] = b"\xAC\xED\x00\x05\x74";

pub const OBJECT_ADVICE: &str = "a JDK-serialized Java object, which only Java can read; \
    set the RedisTemplate's value serializer to GenericJackson2JsonRedisSerializer \
    or StringRedisSerializer";

#[derive(Debug, PartialEq)]
pub enum Unreadable {
    JavaObject,
    NotUtf8,
}

/// The text in `bytes`, whether plain or a serialized Java string.
pub fn text(bytes: &[u8]) -> Result<Cow<'_, str>, Unreadable> {
    match bytes.strip_prefix(STRING_MAGIC) {
        Some([high, low, body @ ..])
            if usize::from(u16::from_be_bytes([*high, *low])) == body.len() =>
        {
            cesu8::from_java_cesu8(body).map_err(|_| Unreadable::NotUtf8)
        }
        _ if bytes.starts_with(STREAM_MAGIC) => Err(Unreadable::JavaObject),
        _ => str::from_utf8(bytes).map(Cow::Borrowed).map_err(|_| Unreadable::NotUtf8),
    }
}

/// The bytes that a default `RedisTemplate` uses for the key `name`.
pub fn serialize(name: &str) -> Vec<u8> {
    let body = cesu8::to_java_cesu8(name);
    [STRING_MAGIC, &(body.len() as u16).to_be_bytes(), &body].concat()
}
