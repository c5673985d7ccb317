//! Tells text from other bytes, and says what those seem to be. Nothing here reads a value: a
//! format that has no mark of its own could only be guessed at.

use std::borrow::Cow;

use crate::base::{Encoding, Message, message};

/// Why bytes of no known format are refused.
pub const UNKNOWN_BINARY: Message = message!("binary data, which keywall cannot read");

/// Formats that start with a mark.
const MARKED_FORMATS: [(&[u8], &str); 12] = [
    (b"\x80\x02", "pickle"),
    (b"\x80\x03", "pickle"),
    (b"\x80\x04", "pickle"),
    (b"\x80\x05", "pickle"),
    (b"\x1F\x8B\x08", "gzip"),
    (b"\x28\xB5\x2F\xFD", "Zstandard"),
    (b"\x04\x22\x4D\x18", "LZ4"),
    (b"\xFF\x06\x00\x00sNaPpY", "Snappy"),
    (b"\x82SNAPPY", "Snappy"),
    (b":)\n\x01", "Smile"),
    (b"\x89PNG", "PNG"),
    (b"\xFF\xD8\xFF", "JPEG"),
];
const UTF16_MARKS: [&[u8]; 2] = [b"\xFF\xFE", b"\xFE\xFF"];
/// Text may have a few control characters, such as the separators of a barcode.
const BYTES_PER_CONTROL: usize = 10;
/// Any two high bytes are likely to be a letter of GBK.
const LEAST_GBK_BYTES: usize = 4;

/// The error completes a sentence about the bytes: "the payload is …".
pub fn text(bytes: &[u8], encoding: Encoding) -> Result<Cow<'_, str>, Message> {
    let decoded = encoding.text(bytes);
    let is_utf16 = UTF16_MARKS.iter().any(|mark| bytes.starts_with(mark));
    let looks_binary = match &decoded {
        Ok(text) => is_binary(text.as_bytes()),
        Err(_) => !is_utf16 && is_binary(bytes),
    };
    if looks_binary || decoded.is_err() {
        if let Some((_, format)) = MARKED_FORMATS.iter().find(|(mark, _)| bytes.starts_with(mark)) {
            return Err(message!("in the format {format}, which keywall cannot read", format));
        }
        if is_kryo(bytes) {
            return Err(message!(
                "binary data that looks like Kryo's, which keywall cannot read; \
                 with Redisson, the program can use StringCodec or JsonJacksonCodec instead"
            ));
        }
    }
    match decoded {
        _ if looks_binary => Err(UNKNOWN_BINARY),
        Err(_) if encoding.is_utf8() && !looks_like_gbk(bytes) => {
            Err(message!("not UTF-8 text: it is binary data, or it needs an `encoding`"))
        }
        decoded => decoded,
    }
}

fn is_binary(bytes: &[u8]) -> bool {
    let is_control = |byte: &u8| *byte < b' ' && !b"\t\n\r\x1B".contains(byte);
    // C programs send a string with its terminator, or in a buffer that zeros fill up.
    let padding = bytes.iter().rev().take_while(|byte| **byte == 0).count();
    let text = &bytes[..bytes.len() - padding];
    // The low byte of an integer is often a digit or a letter, but its next one seldom is too.
    let is_word = text.len() > 1
        && text.iter().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte));
    let is_machine_integer = padding > 1 && matches!(bytes.len(), 4 | 8) && !is_word;
    let controls = text.iter().filter(|byte| is_control(byte)).count();
    is_machine_integer
        || is_tagged_by_white_space(bytes)
        || text.first().map_or(padding > 1, is_control)
        || text.contains(&0)
        || controls * BYTES_PER_CONTROL > text.len()
}

/// Some tags are a tab or a line feed, and once that is trimmed the rest may read as digits.
fn is_tagged_by_white_space(bytes: &[u8]) -> bool {
    match bytes {
        // Kryo's `Long`.
        [b'\t', number @ ..] => is_varint(number),
        // Kryo's `Double`.
        [b'\n', double @ ..] if double.len() == 8 && double.ends_with(&[0, 0]) => true,
        // Protocol Buffers' first field, with its length. Any text may have that length by chance.
        [b'\n', length, rest @ ..] => {
            let is_numeric = |byte: &u8| byte.is_ascii_digit() || b"+-.".contains(byte);
            usize::from(*length) == rest.len() && rest.iter().all(is_numeric)
        }
        _ => false,
    }
}

/// Kryo starts a value with the number of its class.
fn is_kryo(bytes: &[u8]) -> bool {
    let is_class_name = |name: &[u8]| {
        let package = name.iter().take_while(|byte| byte.is_ascii_lowercase()).count();
        package > 1 && name.get(package) == Some(&b'.')
    };
    match bytes {
        [1, 0, name @ ..] => is_class_name(name),
        [2 | 9, number @ ..] => is_varint(number),
        // A string marks its last letter, or starts with its length.
        [3, text @ ..] => text.len() > 1 && !text.is_ascii(),
        [4, float @ ..] => float.len() == 4,
        [10, double @ ..] => double.len() == 8,
        _ => false,
    }
}

/// Each byte but the last says that another follows.
fn is_varint(bytes: &[u8]) -> bool {
    bytes.split_last().is_some_and(|(last, others)| {
        others.len() < 10 && *last < 0x80 && others.iter().all(|byte| *byte >= 0x80)
    })
}

/// Nearly all Chinese in GBK is from its older part, GB 2312, where both bytes are high.
fn looks_like_gbk(bytes: &[u8]) -> bool {
    let mut common = 0;
    let mut rare = 0;
    let mut rest = bytes;
    loop {
        rest = match rest {
            [] => return bytes.len() >= LEAST_GBK_BYTES && common > 2 * rare,
            [..=0x7F, rest @ ..] => rest,
            [0xA1..=0xF7, 0xA1..=0xFE, rest @ ..] => {
                common += 1;
                rest
            }
            [0x81..=0xFE, 0x40..=0xFE, rest @ ..] => {
                rare += 1;
                rest
            }
            _ => return false,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_reason_fits_the_bytes() {
        for (bytes, reason) in [
            (&b"\x022"[..], "Kryo"),
            (b"\t2", "Kryo"),
            (b"\t\xD0\x0F", "Kryo"),
            (b"\n\0\0\0\0\0\0(@", "Kryo"),
            (b"\n@(\0\0\0\0\0\0", "Kryo"),
            (b"\x03ope\xEE", "Kryo"),
            (b"\x01\0com.acme.Orde\xF2\x02", "Kryo"),
            (b"\x80\x04K\x19.", "pickle"),
            (b"\x28\xB5\x2F\xFD\x20\x02\x11\0\x0025", "Zstandard"),
            (b"2\0\0\0", "binary data, which keywall cannot read"),
            (b"2\x01\0\0", "binary data, which keywall cannot read"),
            (b"\0\0\x002", "binary data, which keywall cannot read"),
            (b"\x0C7", "binary data, which keywall cannot read"),
            (b"\x08\x19", "binary data, which keywall cannot read"),
            (b"\n\n0123456789", "binary data, which keywall cannot read"),
            (b"\x81\xA5count\x19", "binary data, which keywall cannot read"),
            (b"\x81\xA5countd", "it is binary data, or"),
            (b"\xCC\xC8", "it is binary data, or"),
            (b"caf\xE9", "it is binary data, or"),
            (b"\xFF\xFE2\x005\0", "it is binary data, or"),
            (b"\xB5\xE7\xCC\xDD 3", "GBK"),
        ] {
            let found = text(bytes, Encoding::default()).unwrap_err().english();
            assert!(found.contains(reason), "{}: {found}", bytes.escape_ascii());
            assert_eq!(found.contains("GBK"), reason == "GBK", "{found}");
        }
    }

    #[test]
    fn untidy_text_is_still_text() {
        for untidy in [
            "",
            "25\0",
            "21.5\0\0\0\0\0\0\0\0",
            "21.5\0\0\0\0",
            "25\0\0",
            "ON\0\0",
            &format!("\n{{\"a\":\"{}\"}}", "x".repeat(116)),
            "\t25",
            "\n25\r\n",
            "\x1B[31mdown\x1B[0m",
            "0106901234567892\x1D10AB12",
        ] {
            assert_eq!(text(untidy.as_bytes(), Encoding::default()).as_deref(), Ok(untidy));
        }
    }

    #[test]
    fn an_encoding_makes_no_text_of_binary_data() {
        let named = |label: &str| Encoding::try_from(label.to_owned()).unwrap();
        assert!(text(b"\t2", named("GBK")).unwrap_err().english().contains("Kryo"));
        assert!(text(b"\x80\x04K\x19.", named("latin1")).unwrap_err().english().contains("pickle"));
        assert_eq!(text(b"2\x005\0", named("UTF-16LE")).as_deref(), Ok("25"));
    }
}
