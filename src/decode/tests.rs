//! The general rules, by the table in `tests/fixtures/rules.txt`.

use super::*;
use crate::base::ToMessage;

fn decode(topic: &str, payload: &[u8], mapping: Option<&str>) -> Result<Decoded, Message> {
    let mapping = mapping.map(|text| toml::from_str(&format!("topic = '#'\n{text}")).unwrap());
    let zone = TimeZone::get("Asia/Shanghai").unwrap();
    let decoder = Decoder { zone, mappings: Vec::from_iter(mapping), filter: Default::default() };
    decoder.decode(Incoming { payload, topic: Some(topic), explains: true, ..Incoming::default() })
}

fn spelled(decoded: &Decoded) -> String {
    let one = |reading: &crate::base::Reading| {
        let ts = reading.ts.map_or(String::new(), |ms| format!(" @{}", ms / 1000));
        format!("{} {}={}{ts}", reading.device, reading.metric, serde_json::json!(reading.value))
    };
    Vec::from_iter(decoded.readings.iter().map(one)).join(", ")
}

/// What went wrong with a row, if anything did. A doubt must be one that the row expects.
fn failure(row: &str) -> Option<String> {
    let cells = Vec::from_iter(row.split('|').map(|cell| cell.trim().replace("\\n", "\n")));
    let [topic, payload, readings, reason, mapping @ ..] = &cells[..] else { panic!("{row}") };
    let decoded = match decode(topic, payload.as_bytes(), mapping.first().map(String::as_str)) {
        Ok(decoded) => decoded,
        Err(cause) => return Some(format!("{row}\n  rejected: {cause}")),
    };
    let reasons =
        Vec::from_iter(decoded.left_out.iter().map(|part| part.to_message().english())).join("; ");
    let is_expected = |doubt: &reasons::LeftOut| {
        !reason.is_empty() && doubt.to_message().english().contains(reason)
    };
    let is_right = spelled(&decoded) == *readings
        && reasons.contains(reason)
        && decoded.ambiguities().all(is_expected);
    (!is_right).then(|| format!("{row}\n  {} | {reasons}", spelled(&decoded)))
}

#[test]
fn every_row_gives_its_readings_and_its_reason() {
    let table = include_str!("../../tests/fixtures/rules.txt");
    let rows = table.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let failures = Vec::from_iter(rows.filter_map(failure));
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn a_field_that_gives_no_reading_ends_the_value_before_it() {
    let mapped = Some("device = 'd'\nmetric = 'm'\nvalue = '/r/0'");
    for (payload, mapping, ended) in [
        (r#"{"door":"Forced open, call the guard!","ep":1690000000}"#, None, "t door, t ep"),
        (
            r#"{"door":"E01","门":"强行打开1次，请注意","floor":"B1"}"#,
            None,
            "t door, t floor, t 门",
        ),
        (r#"{"a":null,"b":"","c":"NaN","d":[],"e":{},"v":1}"#, None, "t a, t b, t c, t d, t e"),
        (r#"{"tags":[{"name":"p","error":3002}]}"#, None, "t p"),
        (r#"{"values":{"a":1},"errors":{"b":3002}}"#, None, "t b"),
        (r#"{"a":{"error":3}}"#, None, "t a"),
        (r#"{"device":"b","success":false,"data":{"t":0}}"#, None, "b success, b t"),
        (r#"{"valid":false,"data":[{"sn":"b","in":{"t":0}}]}"#, None, "b in.t, t valid"),
        (r#"{"sn":"b","t":0,"quality":"bad"}"#, None, "b quality, b t"),
        (r#"{"zones":[{"t":1},{"t":null}]}"#, None, "t zones.1.t"),
        (
            r#"[{"sn":"b","pipe":"P1","t":1},{"sn":"b","pipe":"P2","t":null}]"#,
            None,
            "b P1.pipe, b P2.pipe, b P2.t",
        ),
        (r#"{"smoke":["火警","故障"]}"#, None, "t smoke"),
        (r#"{"sn":"b","status":"offline","mode":"auto"}"#, None, "b mode, b status"),
        (r#"{"sn":"b","status":"online"}"#, None, ""),
        (r#"{"r":[null]}"#, mapped, "d m"),
        (r#"[{"sn":"b","t":1},{"sn":"b","t":null}]"#, None, "b t"),
        (r#"[{"sn":"b","t":null},{"sn":"b","t":1}]"#, None, ""),
        (r#"[{"sn":"b","t":1,"ts":1700000001},{"sn":"b","t":null,"ts":1700000000}]"#, None, ""),
    ] {
        let failed = decode("t", payload.as_bytes(), mapping).unwrap().failed;
        let mut ids =
            Vec::from_iter(failed.iter().map(|id| format!("{} {}", id.device, id.metric)));
        ids.sort_unstable();
        assert_eq!(ids.join(", "), ended, "{payload}");
    }
}

#[test]
fn states_make_a_grade_a_reading_and_a_list_of_them_brings_a_warning() {
    let mut filter = MetricFilter::default();
    filter.with_states = vec!["quality".into(), "smoke".into()];
    let decoder = Decoder { zone: TimeZone::UTC, mappings: Vec::new(), filter };
    let payload = r#"{"sn":"a","kg":5,"quality":"bad","smoke":["fire"]}"#.as_bytes();
    let decoded = decoder.decode(Incoming { payload, ..Incoming::default() }).unwrap();
    assert_eq!(spelled(&decoded), r#"a kg=5, a quality="bad", a smoke.0="fire""#);
    assert_eq!(decoded.warning().unwrap().reason, reasons::LIST_OF_STATES);
}

#[test]
fn a_whole_payload_with_a_comma_may_be_two_cells() {
    assert!(
        decode("hall/t", b"12,345.6", None)
            .unwrap_err()
            .english()
            .contains("one number or several")
    );
}

#[test]
fn java_bytes_whose_base64_is_digits_are_no_number() {
    let stream =
        b"\xAC\xED\0\x05ur\0\x02[B\xAC\xF3\x17\xF8\x06\x08\x54\xE0\x02\0\0xp\0\0\0\x03\xD7\x6D\xF8";
    assert_eq!(stored_json(stream, Encoding::default()), Ok("base64:1234".into()));
    assert_eq!(spelled(&decode("hall/t", stream, None).unwrap()), "");
}
