use std::collections::BTreeSet;

use crate::support::*;

fn cases() -> Vec<(Json, Vec<u8>)> {
    let with_bytes = |line| {
        let case: Json = serde_json::from_str(line).unwrap();
        let hex = case["payload_hex"].as_str().unwrap_or_default();
        let from_hex =
            (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap());
        let bytes = case["payload"].as_str().map_or_else(|| from_hex.collect(), Vec::from);
        (case, bytes)
    };
    include_str!("../fixtures/payloads.jsonl").lines().map(with_bytes).collect()
}

/// Numbers as floats, so that 1 equals 1.0; with `timeless`, no times.
fn plain(readings: &Json, timeless: bool) -> Vec<Json> {
    let one = |r: &Json| {
        json!([
            r["device"],
            r["metric"],
            r["value"].as_f64(),
            r["value"].as_str(),
            r["unit"],
            (!timeless).then_some(&r["ts"])
        ])
    };
    readings.as_array().unwrap().iter().map(one).collect()
}

fn decode(flags: &[&str], config: &str, payload: &str) -> Json {
    let (code, output, error) = run(&[&["decode"], flags].concat(), config, payload);
    assert_eq!(code, 0, "{error}");
    serde_json::from_str(&output).unwrap()
}

#[test]
fn every_case_decodes_to_its_values() {
    assert_eq!(cases().len(), 44);
    for (case, bytes) in cases() {
        let mut arguments = vec!["decode", "--timezone", "Asia/Shanghai"];
        arguments.extend(case["topic"].as_str().into_iter().flat_map(|topic| ["--topic", topic]));
        let before = now_ms();
        let (code, output, error) = run(&arguments, "", bytes);
        match case["expect"].as_str() {
            Some("rejected") => assert!(code == 1 && error.contains("rejected: "), "{case}"),
            Some(_) => assert_eq!((code, output.trim()), (0, "[]"), "{case}"),
            None => {
                let got = serde_json::from_str(&output).unwrap();
                let is_relative = case["name"] == "senml-relative-times";
                assert_eq!(plain(&got, is_relative), plain(&case["expect"], is_relative), "{case}");
                for (index, offset) in
                    [-90_000, -30_000, 10_000].into_iter().enumerate().filter(|_| is_relative)
                {
                    assert!(
                        (before..=now_ms())
                            .contains(&(got[index]["ts"].as_i64().unwrap() - offset))
                    );
                }
            }
        }
    }
}

#[test]
fn every_family_goes_from_the_broker_to_the_socket() {
    let redis = Redis::start();
    let broker = Broker::start();
    let wall = Keywall::on(&redis.url())
        .args(&["--mqtt", &broker.url(), "--readings-length", "100"])
        .start();
    wall.process.wait_for_log("subscribed");
    let mut socket = wall.socket("?panels=readings");
    let mut families = BTreeSet::new();
    for (case, bytes) in cases().into_iter().filter(|(case, _)| case["expect"].is_array()) {
        let is_nameless = case["topic"].is_null() && case["expect"][0]["device"] == "unknown";
        redis.run("DEL keywall:{readings}");
        broker.publish(
            case["topic"].as_str().unwrap_or(if is_nameless { "unknown" } else { "any" }),
            bytes,
        );
        let expected = plain(&case["expect"], true);
        socket.until(|message| {
            message["type"] == "panel" && {
                let shown = plain(&message["data"]["items"], true);
                shown.len() == expected.len()
                    && expected.iter().all(|reading| shown.contains(reading))
            }
        });
        families.insert(case["family"].to_string());
    }
    assert!(families.len() >= 15, "{families:?}");
}

#[test]
fn mappings_name_scale_and_filter_raw_registers() {
    let config = r#"
        timezone = "GMT+8"
        filter.exclude = ["Batt*"]
        [[mapping]]
        topic = "plc/+/regs"
        device = "topic:2"
        metric = "temperature"
        value = "/r/1"
        unit = "°C"
        time = "/when"
        int16 = true
        scale = 0.1
        offset = -1
        [[mapping]]
        list = "meters"
        each = "/rows"
        device = "/m"
        metric = "/k"
        value = "/v"
        unit = "/u"
    "#;
    assert_eq!(
        decode(
            &["--topic", "plc/boiler/regs"],
            config,
            r#"{"r":[7,65501],"when":"2024-05-14 08:00:00"}"#
        ),
        json!([{ "device": "boiler", "metric": "temperature", "value": -4.5, "unit": "°C", "ts": 1_715_644_800_000_i64 }])
    );
    assert_eq!(
        decode(
            &["--list", "meters"],
            config,
            r#"{"rows":[{"m":"A","k":"kwh","v":"12.5"},{"m":"B","k":"battery","v":3}]}"#
        ),
        json!([{ "device": "A", "metric": "kwh", "value": 12.5 }])
    );
    assert_eq!(
        decode(
            &["--list", "meters"],
            config,
            r#"{"m":"G","u":"V","rows":[{"k":"a","v":1},{"m":"B","k":"b","v":2}]}"#
        ),
        json!([
            { "device": "G", "metric": "a", "value": 1, "unit": "V" },
            { "device": "B", "metric": "b", "value": 2, "unit": "V" }
        ])
    );
}

#[test]
fn times_are_read_as_devices_spell_them() {
    let spellings = [
        "1715644800",
        "1715644800000",
        "\"1715644800000\"",
        "1715644800000000",
        "1.7156448e9",
        "[2024,5,14,8,0]",
        "\"2024-05-14 08:00\"",
        "\"2024-05-14T00:00:00Z\"",
        "\"2024-05-14T08:00:00.000+0800\"",
        "\"20240514T000000Z\"",
        "\"2024/05/14 08:00:00\"",
        "\"2024/5/14 8:00:00\"",
        "\"2024.05.14 08:00:00\"",
        "\"2024年5月14日 08:00:00\"",
        "\"2024年05月14日 08时00分00秒\"",
        "\"May 14, 2024 8:00:00 AM\"",
        "\"May 14, 2024, 8:00:00\u{202f}AM\"",
    ];
    for time in spellings {
        let readings = decode(
            &["--timezone", "Asia/Shanghai"],
            "",
            &format!(r#"{{"Device_ID":"a","t":1,"CREATE-TIME":{time}}}"#),
        );
        assert_eq!(
            readings,
            json!([{ "device": "a", "metric": "t", "value": 1, "ts": 1_715_644_800_000_i64 }]),
            "{time}"
        );
    }
}
