//! Streams that a real JVM wrote, and ones that none would.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value as Json, json};

use super::{Fault, read};
use crate::base::java::{STREAM_MAGIC, field_names};
use crate::base::message;
use crate::decode::content;
use crate::decode::content::Content;

pub struct Fixture {
    pub name: String,
    pub bytes: Vec<u8>,
    /// JSON, or `!` and a part of the refusal.
    expected: String,
}

pub fn fixtures() -> Vec<Fixture> {
    let fixture = |line: &str| {
        let [name, expected, bytes] = line.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        Fixture {
            name: name.into(),
            bytes: BASE64_STANDARD.decode(bytes).unwrap(),
            expected: expected.into(),
        }
    };
    std::fs::read_to_string("tests/fixtures/java/streams.tsv")
        .unwrap()
        .lines()
        .map(fixture)
        .collect()
}

#[test]
fn what_a_jvm_wrote_is_read_as_its_program_meant_it() {
    for Fixture { name, bytes, expected } in fixtures() {
        let found = match content::read(&bytes, Default::default()) {
            Ok(Content::Text(text)) => json!(text).to_string(),
            Ok(Content::Data(json)) => json.to_string(),
            Err(cause) => format!("!{cause}"),
        };
        match expected.strip_prefix('!') {
            Some(cause) => {
                assert!(found.starts_with('!') && found.contains(cause), "{name}: {found}")
            }
            // As text, so that the order of fields counts.
            None => assert_eq!(found, expected.parse::<Json>().expect(&name).to_string(), "{name}"),
        }
    }
}

#[test]
fn every_start_of_a_stream_is_cut_short() {
    for Fixture { name, bytes, expected } in fixtures() {
        let stream = &bytes[STREAM_MAGIC.len()..];
        for end in (0..stream.len().min(2000)).filter(|_| !expected.starts_with('!')) {
            assert_eq!(read(&stream[..end]), Err(Fault::CutShort), "{end} bytes of {name}");
        }
    }
}

#[test]
fn a_long_string_is_text() {
    let text = "长".repeat(30_000);
    let bytes = [STREAM_MAGIC, b"\x7C", &90_000_u64.to_be_bytes(), text.as_bytes()].concat();
    assert!(
        matches!(content::read(&bytes, Default::default()), Ok(Content::Text(found)) if found == text)
    );
    assert_eq!(read(&bytes[STREAM_MAGIC.len()..]), Ok(json!(text)));
}

#[test]
fn an_id_names_a_field_as_the_jvm_does() {
    for Fixture { name, bytes, expected } in fixtures() {
        if ["integer", "long"].contains(&&name[..]) {
            assert!(field_names(&expected).contains(&bytes), "{name}");
        }
    }
}

#[test]
fn a_hostile_stream_is_refused_with_its_cause() {
    let class = |name: &str| {
        [b"r\0", &[name.len() as u8][..], name.as_bytes(), &[0; 8], b"\x02\0\0x"].concat()
    };
    let array = |name, count: i32| [b"u", &class(name)[..], b"p", &count.to_be_bytes()].concat();
    let nested = b"uq\0\x7E\0\0\0\0\0\x01".repeat(100_000);
    // Each array holds the one before it, so the data is deep though the stream is flat.
    let holding =
        |n: i32| [&b"uq\0\x7E\0\0\0\0\0\x01q"[..], &(0x7E_0001 + n).to_be_bytes()].concat();
    let chain: Vec<_> = (0..1000).flat_map(holding).collect();
    for (stream, fault) in [
        (array("[B", i32::MAX), Fault::CutShort),
        (array("[J", i32::MAX), Fault::CutShort),
        (array("[J", -1), Fault::Damaged(message!("a negative length"))),
        ([&b"\x7C"[..], &i64::MAX.to_be_bytes()].concat(), Fault::CutShort),
        (b"q\0\x7E\0\0".into(), Fault::Damaged(message!("a reference to nothing"))),
        (b"t\0\x01\xFF".into(), Fault::Damaged(message!("a string that is not text"))),
        (b"\x01".into(), Fault::Damaged(message!("an unknown code in place of a value"))),
        (b"pp".into(), Fault::NotOneObject),
        ([array("[L", 1), nested].concat(), Fault::TooDeep),
        ([array("[L", 1000), chain].concat(), Fault::TooDeep),
        ([b"s".into(), class("A").repeat(100_000)].concat(), Fault::TooDeep),
        (
            [b"s", &class("A")[..], b"q\0\x7E\0\0"].concat(),
            Fault::Damaged(message!("a value in place of a class")),
        ),
        ([array("[Z", 500_000), vec![0; 500_000]].concat(), Fault::TooHeavy(64 << 20)),
    ] {
        assert_eq!(read(&stream), Err(fault), "{}", stream[..stream.len().min(40)].escape_ascii());
    }
}
