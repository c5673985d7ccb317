use jiff::tz::TimeZone;
use prost::Message as _;

use super::wire::*;
use super::*;
use crate::decode::Decoder;

fn named(name: &str, alias: u64, datatype: u32) -> Metric {
    Metric {
        name: Some(name.into()),
        alias: Some(alias),
        datatype: Some(datatype),
        ..Metric::default()
    }
}

fn aliased(alias: u64, int: u32) -> Metric {
    Metric { alias: Some(alias), int: Some(int), ..Metric::default() }
}

fn with(key: &str, property: Property) -> Option<Box<Properties>> {
    Some(Box::new(Properties { keys: vec![key.into()], values: vec![property] }))
}

fn session(number: u64) -> Metric {
    Metric { long: Some(number), ..named("bdSeq", 99, INT64) }
}

fn holding(metrics: Vec<Metric>) -> Option<Box<Template>> {
    Some(Box::new(Template { metrics, is_definition: false }))
}

#[test]
fn births_name_aliases_until_a_death() {
    let decoder = Decoder { zone: TimeZone::UTC, mappings: vec![], filter: Default::default() };
    let unit = with("engUnit", Property { string: Some("°C".into()), int: None });
    let stale = with("Quality", Property { int: Some(500), string: None });
    let speed = |int| Metric { name: Some("speed".into()), int: Some(int), ..Metric::default() };
    let birth = vec![
        Metric { int: Some(5), properties: unit, ..named("Hall/Temp", 1, INT16) },
        Metric { float: Some(21.3), ..named("rssi", 2, 9) },
        Metric { string: Some("running".into()), ..named("Mode", 3, 12) },
        Metric { template: holding(vec![speed(900)]), ..named("Motor", 4, 19) },
        Metric { boolean: Some(false), ..named("Device Control/Reboot", 5, 11) },
    ];
    let births = Births::default();
    for (topic, metrics, expected) in [
        ("DDATA/n/d", vec![aliased(1, 7)], "unborn g/n"),
        ("NBIRTH/n", vec![session(4)], ""),
        (
            "DBIRTH/n/d",
            birth,
            r#"g/n/d Hall/Temp=5°C, g/n/d rssi=21.3, g/n/d Mode="running", g/n/d Motor/speed=900"#,
        ),
        ("DDATA/n/d", vec![aliased(1, -3_i32 as u32)], "g/n/d Hall/Temp=-3°C"),
        ("DDATA/n/d", vec![aliased(1, 65533)], "g/n/d Hall/Temp=-3°C"),
        (
            "DDATA/n/d",
            vec![Metric { alias: Some(4), template: holding(vec![speed(0)]), ..Metric::default() }],
            "g/n/d Motor/speed=0",
        ),
        ("DDATA/n/d", vec![Metric { properties: stale, ..aliased(1, 0) }], ""),
        ("DDATA/n/d", vec![Metric { is_historical: true, ..aliased(1, 0) }], ""),
        ("DDATA/n/d", vec![Metric { is_null: true, ..aliased(1, 0) }], ""),
        ("DCMD/n/d", vec![aliased(1, 30)], ""),
        ("DDATA/n/other", vec![aliased(1, 7), speed(2)], "g/n/other speed=2, unborn g/n"),
        ("NDEATH/n", vec![session(3)], ""),
        ("DDATA/n/d", vec![aliased(1, 8)], "g/n/d Hall/Temp=8°C"),
        ("NDEATH/n", vec![session(4)], "dead g/n"),
        ("DDATA/n/d", vec![aliased(1, 8)], "unborn g/n"),
        ("DDEATH/n/d", vec![], "dead g/n/d"),
    ] {
        let payload = Payload { metrics, ..Payload::default() }.encode_to_vec();
        let topic = format!("spBv1.0/g/{topic}");
        let message = Incoming {
            payload: &payload,
            topic: Some(&topic),
            births: Some(&births),
            ..Incoming::default()
        };
        let decoded = decoder.decode(message).unwrap();
        let readings = decoded.readings.iter().map(|r| {
            format!(
                "{} {}={}{}",
                r.device,
                r.metric,
                serde_json::json!(r.value),
                r.unit.as_deref().unwrap_or("")
            )
        });
        let told: Vec<_> = readings
            .chain(decoded.missed_birth.iter().map(|node| format!("unborn {node}")))
            .chain(decoded.death.iter().map(|device| format!("dead {device}")))
            .collect();
        assert_eq!(told.join(", "), expected, "{topic}");
        assert!(!decoded.readings.is_empty() || decoded.most_severe().is_some(), "{topic}");
    }
}

fn hear(births: &Births, kind: &str, payload: &[u8]) -> Result<Decoded, Message> {
    let decoder = Decoder { zone: TimeZone::UTC, mappings: vec![], filter: Default::default() };
    let topic = format!("spBv1.0/g/{kind}");
    decoder.decode(Incoming {
        payload,
        topic: Some(&topic),
        births: Some(births),
        ..Incoming::default()
    })
}

fn encoded(metrics: Vec<Metric>, seq: u64) -> Vec<u8> {
    Payload { timestamp: Some(1_700_000_000_000), metrics, seq: Some(seq), ..Payload::default() }
        .encode_to_vec()
}

#[test]
fn a_birth_that_is_rejected_still_ends_the_old_aliases() {
    let too_many = encoded((0..=MAX_READINGS).map(|_| aliased(1, 0)).collect(), 0);
    for bad in [vec![0xFF], too_many, vec![0; crate::decode::MAX_PAYLOAD_BYTES + 1]] {
        let births = Births::default();
        hear(&births, "NBIRTH/n", &encoded(vec![named("t", 1, INT16)], 0)).unwrap();
        hear(&births, "NBIRTH/n", &bad).unwrap_err();
        let decoded = hear(&births, "NDATA/n", &encoded(vec![aliased(1, 5)], 1)).unwrap();
        assert_eq!((decoded.readings, decoded.missed_birth.as_deref()), (vec![], Some("g/n")));
    }
}

#[test]
fn a_gap_in_the_sequence_is_noticed() {
    let births = Births::default();
    for (kind, seq, is_gap) in [
        ("NBIRTH/n", 254, false),
        ("DBIRTH/n/d", 255, false),
        ("DDEATH/n/d", 0, false),
        ("NDATA/n", 1, false),
        ("NDATA/n", 1, false),
        ("NDATA/n", 3, true),
        ("NDATA/n", 4, false),
        ("NBIRTH/n", 0, false),
    ] {
        let decoded = hear(&births, kind, &encoded(vec![], seq)).unwrap();
        assert_eq!(decoded.out_of_sequence.is_some(), is_gap, "{kind} {seq}");
    }
}

#[test]
fn what_may_be_misread_is_in_doubt() {
    let speed = |int| Metric { name: Some("speed".into()), int: Some(int), ..Metric::default() };
    for (metrics, kept, doubt) in [
        (vec![speed(900)], &["speed"][..], None),
        (vec![speed(253)], &["speed"], Some(reasons::MAYBE_INT8)),
        (vec![speed(65533)], &[], Some(reasons::SIGN_UNKNOWN)),
        (vec![speed(-3_i32 as u32)], &[], Some(reasons::SIGN_UNKNOWN)),
        (vec![speed(1), speed(2)], &["speed", "#2.speed"], Some(reasons::NUMBERED)),
    ] {
        let decoded = hear(&Births::default(), "NDATA/n", &encoded(metrics, 0)).unwrap();
        assert_eq!(Vec::from_iter(decoded.readings.iter().map(|r| &r.metric[..])), kept);
        assert_eq!(decoded.warning().map(|part| part.reason), doubt);
    }
}

fn compressed(body: Vec<u8>) -> Vec<u8> {
    Payload { uuid: compression::COMPRESSED.into(), body, ..Payload::default() }.encode_to_vec()
}

fn packed(mut encoder: impl std::io::Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    encoder.read_to_end(&mut bytes).unwrap();
    bytes
}

#[test]
fn a_compressed_payload_is_read_within_the_limit() {
    let gzip = |bytes: &[u8]| packed(flate2::read::GzEncoder::new(bytes, Default::default()));
    let deflate = |bytes: &[u8]| packed(flate2::read::ZlibEncoder::new(bytes, Default::default()));
    let birth = encoded(vec![Metric { int: Some(5), ..named("t", 1, INT16) }], 0);
    for (body, expected) in [
        (gzip(&birth), "t"),
        (deflate(&birth), "t"),
        (gzip(&birth)[..20].to_vec(), "not valid"),
        (birth.clone(), "not valid"),
        (gzip(&compressed(gzip(&birth))), "twice"),
        (gzip(&vec![0; crate::decode::MAX_PAYLOAD_BYTES + 1]), "over the limit"),
    ] {
        match hear(&Births::default(), "NBIRTH/n", &compressed(body)) {
            Ok(decoded) => assert_eq!(decoded.readings[0].metric, expected),
            Err(cause) => assert!(expected != "t" && cause.english().contains(expected), "{cause}"),
        }
    }
}

#[test]
fn a_metric_has_failed_if_its_last_value_in_the_message_has() {
    let good = || aliased(1, 5);
    let bad = || Metric {
        properties: with("Quality", Property { int: Some(0), string: None }),
        ..good()
    };
    for (metrics, has_failed) in [
        (vec![bad()], true),
        (vec![Metric { is_null: true, ..good() }], true),
        (vec![good(), bad()], true),
        (vec![bad(), good()], false),
        (vec![Metric { is_historical: true, ..bad() }], false),
    ] {
        let births = Births::default();
        hear(&births, "NBIRTH/n", &encoded(vec![named("t", 1, INT16)], 0)).unwrap();
        let failed = hear(&births, "NDATA/n", &encoded(metrics, 1)).unwrap().failed;
        let names = Vec::from_iter(failed.iter().map(|id| format!("{} {}", id.device, id.metric)));
        assert_eq!(names, Vec::from_iter(has_failed.then_some("g/n t")));
    }
}
