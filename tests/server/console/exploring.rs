use super::publish;
use crate::support::*;

fn application() -> Redis {
    let redis = Redis::start();
    for line in [
        "ZADD park:rank 3 a 2 b 1 c",
        r#"SET park:today {"visitors":12,"cars":3}"#,
        "HSET device:1 name A kwh 1 phone 13800138000",
        "HSET device:2 name B kwh 2 phone 13800138001",
        "RPUSH bull:mail:wait 1",
        "HSET bull:mail:meta version 5",
        "HSET spring:session:1 user a count 1",
        "SET login_token:a 123456",
    ] {
        redis.run(line);
    }
    redis
}

fn assert_shows_the_application(wall: &Http) {
    for id in ["park-rank", "visitors", "cars", "device", "queues"] {
        wall.wait_for_state(id, "live");
    }
    assert_eq!(column(&wall.data("park-rank")["items"], "label"), json!(["a", "b", "c"]));
    assert_eq!(wall.data("visitors")["value"], 12);
    assert_has(wall.data("device").to_string(), "138****8000");
    assert_has(wall.data("queues").to_string(), "mail");
}

#[test]
fn a_suggestion_can_be_published_as_it_is_and_shows_nothing_private() {
    let redis = application();
    let wall = Keywall::on(&redis.url()).start();
    let suggested = wall.get("wall/suggestion").expect(200)["wall"].take();
    assert!(
        !["session", "token"].iter().any(|word| suggested.to_string().contains(word)),
        "{suggested}"
    );
    publish(&wall, suggested).expect(200);
    assert_shows_the_application(&wall);
}

#[test]
fn init_writes_the_same_as_a_file_and_nothing_to_redis() {
    let redis = application();
    let setup = Setup::new("serve");
    let changes = redis.info("rdb_changes_since_last_save");
    let output = keywall(&setup.dir).args(["init", "--scan", "--redis", &redis.url()]).finish("");
    assert!(output.status.success(), "{output:?}");
    assert_eq!(redis.info("rdb_changes_since_last_save"), changes);
    assert_shows_the_application(&setup.start());
}

#[test]
fn a_search_takes_its_text_as_text_and_stops_at_its_budget() {
    let redis = application();
    let wall = Keywall::on(&redis.url()).start();
    redis.run("SET odd[1]? 5");
    let found = |text: &str| {
        column(&wall.get(&format!("console/keys?text={text}")).expect(200)["items"], "source")
    };
    assert_eq!(
        found("DEVICE"),
        json!([{ "keys": "device:*" }, { "key": "device:1" }, { "key": "device:2" }])
    );
    assert_eq!(found("%5B1%5D%3F"), json!([{ "key": "odd[1]?" }]));
    let rows = wall.post("console/rows", json!({ "key": "park:rank" })).expect(200);
    assert_eq!((&rows["rows"][0][0], &rows["panels"][0]["kind"]), (&json!("a"), &json!("bars")));
    redis.send(&["EVAL", "for n = 1, 150000 do redis.call('SET', 'bulk:' .. n, n) end", "0"]);
    assert_eq!(wall.get("wall/suggestion").expect(200)["is_complete"], false);
    assert_eq!(
        found("bulk:150000").as_array().unwrap().last(),
        Some(&json!({ "key": "bulk:150000" }))
    );
}

#[test]
fn a_suggestion_hides_personal_numbers_whatever_their_names() {
    let (redis, wall) = Keywall::with_redis("");
    for command in [
        r#"RPUSH 访客:记录 {"姓名":"张三","lxfs":"13812345678"} {"姓名":"李四","lxfs":13912345678}"#,
        "RPUSH guests {\"who\":\"a\",\"zjhm\":\"11010519491231002X\"} {\"who\":\"b\",\"zjhm\":\"-\"}",
        "ZADD points 5 13812345678 3 13912345678",
        "SET duty 13812345678",
        "HSET credit 13812345678 5",
        "SET calls:count:13812345678 3",
    ] {
        redis.run(command);
    }
    let suggested = wall.get("wall/suggestion").json()["wall"].take();
    let panels = Vec::from_iter(suggested["panels"].as_object().unwrap().values());
    let last_format = |panel: &&Json| panel["columns"][1]["format"].clone();
    assert_eq!(Vec::from_iter(panels.iter().map(last_format)), ["mask", "mask"], "{suggested}");
}

#[test]
fn a_hash_with_one_phone_number_is_offered_as_a_table_of_its_other_entries() {
    let (redis, wall) = Keywall::with_redis("");
    redis.run("HSET site visitors 1284 cars 312 state open contact 13800138000");
    let offered = wall.post("console/rows", json!({ "key": "site" })).expect(200)["panels"].take();
    let mut table =
        offered.as_array().unwrap().iter().find(|panel| panel["kind"] == "table").unwrap().clone();
    table["key"] = "site".into();
    publish(&wall, json!({ "panels": { "site": table } })).expect(200);
    wall.wait_for_state("site", "live");
    let shown = wall.data("site")["items"].to_string();
    assert_has(&shown, "1284");
    assert!(!shown.contains("138"), "{shown}");
}

#[test]
fn a_suggestion_passes_over_caches_and_counts_them_but_keeps_figures_that_expire() {
    let (redis, wall) = Keywall::with_redis("");
    let yesterday =
        (jiff::Timestamp::now() - jiff::SignedDuration::from_hours(24)).strftime("%Y%m%d");
    for command in [
        r#"SET screen:summary {"orders":7,"tons":3} EX 300"#,
        "SET yield::week 96",
        "SET sys_config:pageSize 20",
        &format!("SET visits:{yesterday} 41 EX 259200"),
        "HSET agv:1 name A charge 80",
        "HSET agv:2 name B charge 60",
        "EXPIRE agv:1 600",
        "EXPIRE agv:2 600",
    ] {
        redis.run(command);
    }
    for n in 1..=20 {
        redis.run(&format!(r#"SET product:{n} {{"name":"p{n}","price":{n}}} EX 600"#));
    }
    let suggestion = wall.get("wall/suggestion").expect(200);
    let panels = suggestion["wall"]["panels"].as_object().unwrap().values();
    let sources = panels.map(|panel| panel["key"].as_str().or(panel["keys"].as_str()).unwrap());
    let mut sources = Vec::from_iter(sources);
    sources.sort_unstable();
    assert_eq!(sources, ["agv:*", "visits:{date}"]);
    assert_eq!(suggestion["keys_passed_over"], 23);
    let found = wall.get("console/keys?text=yield").expect(200);
    assert_eq!(column(&found["items"], "source"), json!([{ "key": "yield::week" }]));
}

#[test]
fn another_keywalls_keys_are_not_suggested() {
    let redis = application();
    let other = Keywall::on(&redis.url()).args(&["--prefix", "neighbour"]).start();
    other.post("readings", json!({ "device": "a", "t": 1 })).expect(200);
    other.post("queues/q/jobs", json!({ "payload": 1 })).expect(201);
    let wall = Keywall::on(&redis.url()).start();
    let suggested = wall.get("wall/suggestion").expect(200)["wall"].to_string();
    assert!(!suggested.contains("neighbour"), "{suggested}");
}

#[test]
fn a_drafts_choices_are_drawn_beside_its_wall_and_add_no_fault_to_it() {
    let redis = Redis::start();
    redis.run("HSET made a 2 b 4");
    let wall = Keywall::on(&redis.url()).start();
    let total = |how: &str| json!({ "kind": "stat", "key": "made", "reduce": how });
    let put = |choices: serde_json::Value| {
        wall.put("drafts/d", json!({ "wall": {}, "choices": choices }))
    };
    let values = || column(&wall.get("drafts/d/choices").expect(200)["items"], "data");

    let choices = json!({ "sum": total("sum"), "faulty": total("median"), "avg": total("avg") });
    assert_eq!(put(choices).expect(200)["faults"], json!([]));
    wait_until("both values", || values().as_array().unwrap().len() == 2);
    let mut drawn =
        Vec::from_iter(values().as_array().unwrap().iter().map(|data| data["value"].as_f64()));
    drawn.sort_by(|a, b| a.partial_cmp(b).unwrap());
    assert_eq!(drawn, [Some(3.0), Some(6.0)]);

    put(json!({})).expect(200);
    assert_eq!(values(), json!([]));
    put((0..41).map(|n| (format!("c{n}"), total("sum"))).collect()).expect(400);
}
