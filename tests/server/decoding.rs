//! Awkward payloads: none is misread, and none is lost in silence.

use std::collections::BTreeSet;

use crate::support::*;

fn decode(topic: &str, config: &str, payload: impl AsRef<[u8]>) -> (i32, Vec<Json>, String) {
    let flags = ["decode", "--explain", "--timezone", "Asia/Shanghai", "--topic", topic];
    let (code, output, error) = run(&flags, config, payload);
    (code, serde_json::from_str(&output).unwrap_or_default(), error)
}

/// `device metric=value unit @time` for each reading.
fn spelled(readings: &[Json]) -> String {
    let one = |reading: &Json| {
        let text = |field: &str| reading[field].as_str().unwrap_or_default().to_owned();
        let ts = reading["ts"].as_i64().map_or(String::new(), |ms| format!(" @{}", ms / 1000));
        format!("{} {}={}{}{ts}", text("device"), text("metric"), reading["value"], text("unit"))
    };
    Vec::from_iter(readings.iter().map(one)).join(", ")
}

#[test]
fn every_field_case_gives_its_result() {
    let loose = |json: &Json| json.as_f64().map_or(json.clone(), Json::from);
    for line in include_str!("../fixtures/field.jsonl").lines() {
        let case: Json = serde_json::from_str(line).unwrap();
        let readings_of = |message: &Json| {
            let [topic, payload] =
                ["topic", "payload"].map(|key| message[key].as_str().unwrap_or_default());
            let (code, readings, error) = decode(topic, "", payload);
            assert_eq!(code, 0, "{error} for {case}");
            readings
        };
        let got: Vec<_> =
            case["messages"].as_array().unwrap().iter().flat_map(readings_of).collect();
        let context = format!("{} for {case}", spelled(&got));
        if let Some(expected) = case["expect"].as_array() {
            assert_eq!(got.len(), expected.len(), "{context}");
            for (got, expected) in got.iter().zip(expected) {
                for (field, value) in expected.as_object().unwrap() {
                    assert_eq!(loose(&got[field]), loose(value), "{context}");
                }
            }
        } else {
            let sorted = |values: Vec<Json>| {
                let mut texts = Vec::from_iter(values.iter().map(|json| loose(json).to_string()));
                texts.sort();
                texts
            };
            let expected = case["expect"]["values"].as_array().cloned().unwrap_or_default();
            let values = got.iter().map(|reading| reading["value"].clone()).collect();
            assert_eq!(sorted(values), sorted(expected), "{context}");
            let series =
                got.iter().map(|reading| format!("{} {}", reading["device"], reading["metric"]));
            assert_eq!(BTreeSet::from_iter(series).len(), got.len(), "{context}");
        }
    }
}

#[test]
fn a_metric_with_settings_is_never_taken_for_a_date() {
    let payload = r#"{"device":"a","ep":1690000000}"#;
    assert_eq!(spelled(&decode("t", "", payload).1), "");
    assert_eq!(spelled(&decode("t", "metrics.ep.name = 'Heat'", payload).1), "a ep=1690000000");
}

#[test]
fn the_general_rules_give_readings_and_reasons() {
    for (topic, payload, readings, reason) in [
        ("t", r#"{"deviceId":"SM-A01","status":"火警"}"#, r#"SM-A01 status="火警""#, ""),
        ("t", r#"{"device":"a","model":"eco"}"#, "", r#"model = "eco" is text"#),
        (
            "t",
            r#"{"device":"a","i":{"unit":"A","value":{"l1":3,"l2":4},"age":1}}"#,
            "a i.value.l1=3A, a i.value.l2=4A, a i.age=1",
            "",
        ),
        ("hall/temp", "21.5°C", "hall temp=21.5°C", ""),
        ("hall/temp", "+21.5", "hall temp=21.5", ""),
        ("hall/temp", "09.5\r\n", "hall temp=9.5", ""),
        ("hall/imei", "861234567890123", "", "identifier"),
        ("hall/set/temp", "21", "", "command"),
        ("t", r#"{"device":"a","t":1,"rssi":-70}"#, "a t=1", "rssi = -70 is a detail of the radio"),
        ("t", r#"{"device":"a","t":1,"time":"25/03/2026 08:00:00"}"#, "a t=1 @1774396800", ""),
        ("t", r#"{"device":"a","t":1,"time":"03/04/2026 08:00:00"}"#, "a t=1", "day or the month"),
        ("t", r#"{"device":"a","zones":[{"t":1},{"t":2}]}"#, "a zones.0.t=1, a zones.1.t=2", ""),
        ("t", r#"{"device":"a","v":Set[{"name":"x","n":1}]}"#, "a v.x.n=1", ""),
        (
            "t",
            "cpu,host=a,core=0 idle=9\ncpu,host=a,core=1 idle=8",
            "a cpu.0.idle=9, a cpu.1.idle=8",
            "",
        ),
        ("t", r#"{"device":"a","name":"t","value":0,"quality":"bad"}"#, "", "bad quality"),
        ("as923/gateway/0016c001f153a14c/event/up", "\u{8}\u{1}", "", "radio"),
    ] {
        let (code, got, reasons) = decode(topic, "", payload);
        assert_eq!((code, &spelled(&got)[..]), (0, readings), "{payload}: {reasons}");
        assert_has(reasons, reason);
    }
}

#[test]
fn a_mapping_settles_what_is_ambiguous() {
    let gbk = b"{\"device\":\"\xB4\xF3\xCC\xC3\",\"t\":1}";
    let dated = br#"{"device":"a","t":1,"time":"03/04/2026 08:00:00"}"#;
    for (payload, cause, settings, readings) in [
        (&b"21,5"[..], "one number or several", "decimal = ','", "hall temp=21.5"),
        (b"a;21.5;x\r\n\r\n", "`split`", "split = ';'\nfields = ['device', 't', '']", "a t=21.5"),
        (gbk, "`encoding`", "encoding = 'gb2312'", "大堂 t=1"),
        (dated, "`time_format`", "time_format = '%d/%m/%Y %H:%M:%S'", "a t=1 @1775174400"),
        (dated, "", "time_format = '%d/%m/%Y %H:%M:%S'\ntimezone = 'UTC'", "a t=1 @1775203200"),
        (br#"{"rssi":-70}"#, "radio", "value = '/rssi'", "hall/temp rssi=-70"),
    ] {
        assert_has(decode("hall/temp", "", payload).2, cause);
        let config = format!("[[mapping]]\ntopic = 'hall/#'\n{settings}");
        let (_, got, error) = decode("hall/temp", &config, payload);
        assert_eq!(spelled(&got), readings, "{settings}: {error}");
    }
    let (_, got, _) = decode("t", "metrics.Mode.states.eco.name = '节能'", r#"{"mode":"eco"}"#);
    assert_eq!(spelled(&got), r#"t mode="eco""#);
}

#[test]
fn a_readings_panel_reads_its_list_in_the_encoding_that_it_names() {
    let (redis, wall) = Keywall::with_redis("panels.readings = { key = 'old', encoding = 'GBK' }");
    redis.send(&[&b"LPUSH"[..], b"old", b"{\"device\":\"\xB4\xF3\xCC\xC3\",\"t\":1}"]);
    settles_on(json!(["大堂"]), || column(&wall.data("readings")["items"], "device"));
}

#[test]
fn the_list_and_the_tile_take_the_newest_of_a_message() {
    let (_redis, wall) = Keywall::with_redis("");
    let now = now_ms();
    let rows = (0..30).map(|age| json!({ "device": "a", "t": age, "ts": now - age * 1000 }));
    wall.post("readings", Json::from_iter(rows)).expect(200);
    settles_on(Json::from_iter(0..10), || column(&wall.data("readings")["items"], "value"));
    settles_on(json!(0), || wall.data("devices")["items"][0]["metrics"][0]["value"].clone());
}

fn tasmota_at_utc_plus_1() -> String {
    let clock = jiff::tz::offset(1).to_datetime(jiff::Timestamp::now());
    json!({ "Time": clock.strftime("%FT%T").to_string(), "AM2301": { "Temperature": 21 } })
        .to_string()
}

#[test]
fn the_log_and_the_answer_say_what_a_topic_loses() {
    let (_redis, wall) = Keywall::with_redis("timezone = 'Asia/Shanghai'");
    for _ in 0..5 {
        let answer = wall.post("readings?topic=hall/note", r#"{"note":"eco"}"#).expect(200);
        assert_has(answer["warning"].to_string(), "is text");
        wall.post("readings?topic=hall/set", "1").expect(200);
        wall.post("readings?topic=tele/plug/SENSOR", tasmota_at_utc_plus_1()).expect(200);
    }
    wall.post("readings?topic=last", r#"{"a":"b"}"#).expect(200);
    wall.process.wait_for_log("\"last\"");
    let count = |part| wall.process.log().matches(part).count();
    assert_eq!(["\"hall/note\" gives no", "hall/set", "7 hours behind"].map(count), [1, 0, 1]);
}

#[test]
fn a_clock_is_off_only_if_it_is_so_in_a_row() {
    let (_redis, wall) = Keywall::with_redis("timezone = 'UTC'");
    let post = |topic: &str, hours| {
        let clock = jiff::tz::offset(hours).to_datetime(jiff::Timestamp::now());
        let payload = json!({ "time": clock.strftime("%FT%T").to_string(), "t": 1 });
        wall.post(&format!("readings?topic={topic}"), payload).expect(200);
    };
    [-1, -1, 0, -1, 0, -1].into_iter().for_each(|hours| post("replays", hours));
    [-1, -1, -1].into_iter().for_each(|hours| post("steady", hours));
    wall.process.wait_for_log("the clock on \"steady\"");
    assert!(!wall.process.log().contains("replays"));
}

#[test]
fn the_log_says_once_that_ids_keep_changing() {
    let (_redis, wall) = Keywall::with_redis("");
    for count in 0..110 {
        wall.post("readings?topic=shared", json!({ "id": count % 5, "t": 1 })).expect(200);
        wall.post("readings?topic=counted", json!({ "id": count, "t": 1 })).expect(200);
    }
    wall.post("readings?topic=last", r#"{"a":"b"}"#).expect(200);
    wall.process.wait_for_log("\"last\"");
    let count = |part| wall.process.log().matches(part).count();
    assert_eq!(["\"counted\" each had a new `id`", "\"shared\""].map(count), [1, 0]);
}

#[test]
fn the_doctor_names_barren_topics_and_clocks_in_another_zone() {
    let redis = Redis::start();
    let broker = Broker::start();
    let flags = ["doctor", "--redis", &redis.url(), "--mqtt", &broker.url()];
    let report = |config: &str| {
        std::thread::scope(|scope| {
            let doctor = scope.spawn(|| run(&flags, config, "").1);
            wait_until("the doctor to end", || {
                broker.publish("hall/note", r#"{"note":"eco"}"#);
                broker.publish("hall/cmd", "1");
                broker.publish("hall/fan", r#"{"rpm":900,"brand":"acme"}"#);
                broker.publish("tele/plug/SENSOR", tasmota_at_utc_plus_1());
                doctor.is_finished()
            });
            doctor.join().unwrap()
        })
    };
    let before = report("timezone = 'Asia/Shanghai'");
    for finding in [
        "note   hall/note brings data and gives no reading: note = \"eco\" is text",
        "note   hall/fan gives readings, but brand = \"acme\" is text",
        "ok     hall/cmd is ignored: the topic is a command",
        "the clock of plug on tele/plug/SENSOR is 7 hours behind",
        "timezone = \"+01:00\"",
    ] {
        assert_has(&before, finding);
    }
    let after = report(
        "timezone = 'Asia/Shanghai'\nmetrics.note.states = {}\n\
         mapping = [{ topic = 'tele/+/SENSOR', timezone = '+01:00' }]",
    );
    assert!(after.contains("device plug") && after.contains("note = \"eco\""), "{after}");
    assert!(!after.contains("hours") && !after.contains("gives no reading"), "{after}");
}
