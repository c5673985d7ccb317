//! Seeded property tests: nothing panics, and cost follows the payload's size.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value as Json, json};

use super::*;
use crate::base::Message;

struct Counting;

thread_local! {
    static ALLOCATED: Cell<usize> = const { Cell::new(0) };
}

// SAFETY: every call goes straight to the system allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATED.set(ALLOCATED.get() + layout.size());
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn decode(payload: &[u8], topic: Option<&str>) -> Result<Decoded, Message> {
    let decoder = Decoder { zone: TimeZone::UTC, mappings: vec![], filter: Default::default() };
    decoder.decode(Incoming { payload, topic, arrival: Some(1 << 40), ..Default::default() })
}

fn documents() -> impl Strategy<Value = Json> {
    let keys = "value name unit ts time device id bn bt bv n t v vb dp datastreams datapoints at \
        model mic src method params fields tags service_id properties TempUnit Temperature \
        ModbusReceived Values DeviceAddress StartAddress end_device_ids deviceInfo devEui object 温度";
    let keys: Vec<_> = keys.split_whitespace().collect();
    let leaf = prop_oneof![
        any::<i64>().prop_map(Json::from),
        any::<f64>().prop_map(Json::from),
        any::<bool>().prop_map(Json::from),
        "-?[0-9]{1,45}(\\.[0-9é]{1,25})?(e-?[0-9]{1,6})?".prop_map(Json::from),
        "20[0-9]{2}[-/][01][0-9][-/][0-3][0-9][T ][0-2][0-9]:[0-6][0-9]Z?".prop_map(Json::from),
        "NotifyStatus|java.util.Date|.{0,300}".prop_map(Json::from),
    ];
    leaf.prop_recursive(6, 80, 8, move |inner| {
        let entry = (prop::sample::select(keys.clone()), inner.clone());
        prop_oneof![
            prop::collection::vec(inner, 0..8).prop_map(Json::from),
            prop::collection::vec(entry, 0..8).prop_map(Json::from_iter),
        ]
    })
}

/// `scripts/fuzz` raises the number of cases, and picks a new seed.
fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// Each example's topic and payload.
fn examples() -> Vec<(Option<String>, String)> {
    let text = std::fs::read_to_string("tests/fixtures/payloads.jsonl").unwrap();
    let cases = text.lines().map(|line| serde_json::from_str::<Json>(line).unwrap());
    cases
        .filter_map(|case| {
            Some((case["topic"].as_str().map(String::from), case["payload"].as_str()?.to_owned()))
        })
        .collect()
}

const SPLICES: [&str; 20] = [
    "",
    "-",
    "0",
    "1e308",
    "-9223372036854775808",
    "18446744073709551615",
    "1e-400",
    "0.1L",
    "nan",
    "null",
    "true",
    "[]",
    "{}",
    "[[2024,13,0,0,0]]",
    "\"\"",
    "\"on\"",
    "é",
    "\\ud800",
    "\n",
    "[\"a.B\",[\"c.D\",1]]",
];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: setting("KEYWALL_FUZZ_CASES", 1500) as u32,
        rng_seed: RngSeed::Fixed(setting("KEYWALL_TEST_SEED", 7)),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_bytes_on_any_topic_decode_or_are_rejected_with_a_cause(
        start in prop::sample::select(vec![&b""[..], b"{\"", b"[", b"\"", b"\xAC\xED\x00\x05\x74"]),
        rest in any::<Vec<u8>>(),
        topic in "((tele|homie|zigbee2mqtt|\\$sys|devices|spBv1.0/g/NDATA|5|.{0,3})/?){0,6}",
    ) {
        if let Err(cause) = decode(&[start, &rest].concat(), Some(&topic)) {
            prop_assert!(!cause.english().is_empty());
        }
    }

    /// Fields with Sparkplug's own tags, so that most cases get past protobuf.
    #[test]
    fn any_sparkplug_message_decodes(
        kind in "[ND](BIRTH|DATA|DEATH)",
        metrics in prop::collection::vec(prop::collection::vec((2..15_u8, 0..128_u8), 0..6), 0..6),
    ) {
        let metric = |fields: &Vec<(u8, u8)>| {
            let fields = fields.iter().filter(|(tag, _)| ![8, 9, 12, 13].contains(tag));
            let body: Vec<_> = fields.flat_map(|(tag, value)| [tag << 3, *value]).collect();
            [&[2 << 3 | 2, body.len() as u8 + 3, 1 << 3 | 2, 1, b'm'][..], &body].concat()
        };
        let payload: Vec<_> = metrics.iter().flat_map(metric).collect();
        let decoded = decode(&payload, Some(&format!("spBv1.0/g/{kind}/n"))).unwrap();
        prop_assert!(decoded.readings.iter().all(|reading| reading.device == "g/n"));
    }

    /// Replaces whole tokens of real payloads, so that most mutants still reach the formats.
    #[test]
    fn a_mutated_example_decodes_to_stable_readings_or_is_rejected(
        (topic, payload) in prop::sample::select(examples()),
        edits in prop::collection::vec((any::<usize>(), prop::sample::select(&SPLICES[..])), 1..4),
    ) {
        let mut tokens: Vec<_> = payload.split_inclusive([':', ',', '[', '{']).map(String::from).collect();
        for (position, splice) in edits.into_iter().filter(|_| !payload.is_empty()) {
            let index = position % tokens.len();
            let end = tokens[index].find([',', '}', ']']).unwrap_or(0);
            tokens[index].replace_range(..end, splice);
        }
        for reading in decode(tokens.concat().as_bytes(), topic.as_deref()).unwrap_or_default().readings {
            let again = decode(&serde_json::to_vec(&reading).unwrap(), None).unwrap();
            prop_assert_eq!(again.readings, [reading]);
        }
    }

    #[test]
    fn a_stored_reading_decodes_to_itself(document in documents(), cut in any::<usize>()) {
        let payload = document.to_string().into_bytes();
        let _ = decode(&payload[..cut % payload.len()], None);
        for reading in decode(&payload, None).unwrap_or_default().readings {
            let again = decode(&serde_json::to_vec(&reading).unwrap(), None).unwrap();
            prop_assert_eq!(again.readings, [reading]);
        }
    }
}

/// Bytes allocated bound both memory and copying, and unlike a clock they repeat exactly.
#[test]
fn cost_grows_linearly_up_to_the_limits() {
    let shapes: [fn(usize) -> String; 7] = [
        |n| json!({ "k".repeat(n * 20): vec![1; n] }).to_string(),
        |n| json!({ "device": "d".repeat(n * 20), "list": vec![json!({"a": 1}); n] }).to_string(),
        |n| Json::from_iter((0..n).map(|i| (format!("key{i}"), i))).to_string(),
        |n| format!("{}[{}1]{}", r#"{"value":1,"a":"#.repeat(30), "1,".repeat(n), "}".repeat(30)),
        |n| format!("[{{\"bn\":\"{}\"}}{}]", "b".repeat(n * 20), r#",{"v":1}"#.repeat(n)),
        |n| "{\"a\":nan,\"b\":2L}\n{broken\n".repeat(n),
        |n| "[".repeat(n * 20),
    ];
    for (index, shape) in shapes.iter().enumerate() {
        let cost = |n| {
            let payload = shape(n);
            let before = ALLOCATED.get();
            let _ = decode(payload.as_bytes(), None);
            ALLOCATED.get() - before
        };
        let small = cost(2_000);
        let large = cost(32_000);
        assert!(large <= small * 24, "shape {index}: {small} bytes, then {large}");
    }
}

#[test]
fn an_empty_unit_is_no_unit() {
    let decoded = decode(br#"[{"bn":"a","n":"volts","u":"","v":230}]"#, None).unwrap();
    assert_eq!(decoded.readings[0].unit, None);
}
