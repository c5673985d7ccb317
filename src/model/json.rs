//! Strict JSON from users, read within the nesting limit.

use serde::Deserialize;

pub const MAX_DEPTH: usize = 64;

/// Payloads are kept as raw text, whose depth the parser does not limit.
pub fn parse<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, String> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    if depth(bytes) > MAX_DEPTH {
        return Err(format!("JSON may nest at most {MAX_DEPTH} levels"));
    }
    let mut parser = serde_json::Deserializer::from_slice(bytes);
    let value = serde_path_to_error::deserialize(&mut parser).map_err(|error| {
        if error.inner().is_data() {
            error.to_string()
        } else {
            format!("invalid JSON: {}", error.inner())
        }
    })?;
    parser.end().map(|()| value).map_err(|error| format!("invalid JSON: {error}"))
}

fn depth(bytes: &[u8]) -> usize {
    let (mut level, mut deepest, mut in_string) = (0_usize, 0, false);
    let mut rest = bytes.iter();
    while let Some(byte) = rest.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => _ = rest.next(),
            b'[' | b'{' if !in_string => level += 1,
            b']' | b'}' if !in_string => level = level.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(level);
    }
    deepest
}
