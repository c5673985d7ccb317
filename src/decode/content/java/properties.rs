//! Seeded property tests: nothing panics, and what is read stays within the limits.

use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::Value as Json;

use super::tests::fixtures;
use super::{MAX_DEPTH, read, weight_allowed};
use crate::base::ToMessage;
use crate::base::java::STREAM_MAGIC;

static STREAMS: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    fixtures().into_iter().map(|fixture| fixture.bytes[STREAM_MAGIC.len()..].to_vec()).collect()
});

/// `scripts/fuzz` raises the number of cases, and picks a new seed.
fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// What a stream is made of: codes, back-references, and numbers at their edges.
fn piece() -> impl Strategy<Value = Vec<u8>> {
    prop_oneof![
        (0x70..=0x7E_u8).prop_map(|code| vec![code]),
        (0..40_u8).prop_map(|handle| vec![0x71, 0, 0x7E, 0, handle]),
        select(&b"BCDFIJSZL["[..]).prop_map(|letter| vec![letter]),
        select(vec![0, 1, -1, 400, i32::MIN, i32::MAX]).prop_map(|n| n.to_be_bytes().to_vec()),
        select(vec![-1, i64::MIN, i64::MAX]).prop_map(|n| n.to_be_bytes().to_vec()),
        prop::collection::vec(any::<u8>(), 1..4),
    ]
}

fn depth(json: &Json) -> usize {
    match json {
        Json::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Json::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

fn check(stream: &[u8]) -> Result<(), TestCaseError> {
    match read(stream) {
        Ok(json) => {
            prop_assert!(depth(&json) <= MAX_DEPTH);
            prop_assert!(json.to_string().len() <= weight_allowed(stream.len()));
        }
        Err(fault) => prop_assert!((1..300).contains(&fault.to_message().english().len())),
    }
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: setting("KEYWALL_FUZZ_CASES", 5000) as u32,
        rng_seed: RngSeed::Fixed(setting("KEYWALL_TEST_SEED", 7)),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// Lengths stay as they are, so that many mutants reach the types. Values lie near the end.
    #[test]
    fn an_overwritten_stream_is_read_or_refused(
        stream in any::<Index>(),
        edits in prop::collection::vec((any::<Index>(), select(vec![24, usize::MAX]), piece()), 1..4),
    ) {
        let mut stream = stream.get(&STREAMS).clone();
        for (place, reach, piece) in edits {
            let start = stream.len() - 1 - place.index(stream.len().min(reach));
            stream[start..].iter_mut().zip(piece).for_each(|(byte, new)| *byte = new);
        }
        check(&stream)?;
    }

    #[test]
    fn two_streams_spliced_are_read_or_refused(
        [first, cut, second, resume] in any::<[Index; 4]>(),
        between in prop::collection::vec(piece(), 0..6),
    ) {
        let first = first.get(&STREAMS);
let second = second.get(&STREAMS);
        let head = &first[..cut.index(first.len())];
let tail = &second[resume.index(second.len())..];
        check(&[head, &between.concat(), tail].concat())?;
    }

    /// Arrays that hold any earlier ones: cycles, chains and doublings, all well formed.
    #[test]
    fn any_web_of_references_stays_within_the_limits(
        arrays in prop::collection::vec(prop::collection::vec(0..4_i32, 0..4), 0..90),
    ) {
        let mut stream = b"ur\0\x02[L\0\0\0\0\0\0\0\0\x02\0\0xp".to_vec();
        stream.extend((arrays.len() as i32).to_be_bytes());
        for (steps_back, handle) in arrays.iter().zip(2..) {
            stream.extend(b"uq\0\x7E\0\0");
            stream.extend((steps_back.len() as i32).to_be_bytes());
            for back in steps_back {
                stream.push(b'q');
                stream.extend((0x7E_0000 + 1.max(handle - back)).to_be_bytes());
            }
        }
        check(&stream)?;
    }
}
