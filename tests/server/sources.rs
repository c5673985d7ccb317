//! Any key as rows, through the steps, formats and limits.

use crate::support::*;

/// Each line is a panel's name and then its settings.
pub fn panels(lines: &[&str]) -> String {
    let table = |line: &&str| {
        line.split_once(' ').map(|(id, rest)| format!("panels.{id} = {{ {rest} }}\n"))
    };
    lines.iter().filter_map(table).collect()
}

/// A panel's items as `label=text`.
pub fn pairs(wall: &Http, id: &str) -> String {
    let data = wall.data(id);
    let pair = |item: &Json| {
        format!("{}={}", item["label"].as_str().unwrap(), item["text"].as_str().unwrap())
    };
    Vec::from_iter(data["items"].as_array().into_iter().flatten().map(pair)).join(" ")
}

#[track_caller]
pub fn shows(wall: &Http, id: &str, pointer: &str, expected: Json) {
    settles_on(expected, || wall.data(id).pointer(pointer).cloned().unwrap_or_default());
}

pub fn calls(redis: &Redis, command: &str) -> u64 {
    let stats = redis.info(&format!("cmdstat_{command}"));
    stats.split([',', '=']).nth(1).map_or(0, |count| count.parse().unwrap())
}

#[test]
fn every_type_of_key_gives_its_rows_and_follows_a_change() {
    let keys = ["text", "object", "array", "hash", "zset", "list", "set", "stream"];
    let lines = keys.map(|key| format!("{key} kind = 'table', key = '{key}'"));
    let (redis, wall) = Keywall::with_redis(&format!(
        "timezone = '+08:00'\n{}",
        panels(&lines.each_ref().map(|line| &line[..]))
    ));
    for command in [
        "SET text 19.90",
        r#"SET object {"@class":"shop.Sum","name":"Tea","price":1.50}"#,
        r#"SET array [{"n":1},{"n":2}]"#,
        r#"HSET hash Tue 2 Mon "1.0""#,
        r#"ZADD zset 0.1 low 19.9 {"name":"high"}"#,
        r#"RPUSH list ["alice.wong","Lobby"] [Urgent]"#,
        "SADD set room-10 room-9",
        "XADD stream 1700000000000-0 kw 1",
        "XADD stream 1700000001000-0 kw 2",
    ] {
        redis.run(command);
    }
    let expected = [
        json!([["19.90"]]),
        json!([["Tea", "1.50"]]),
        json!([["1"], ["2"]]),
        json!([["Tue", "2"], ["Mon", "1.0"]]),
        json!([["high", "19.9"], ["low", "0.1"]]),
        json!([["alice.wong", "Lobby"], ["[Urgent]"]]),
        json!([["room-9"], ["room-10"]]),
        json!([["2023-11-15 06:13:21", "2"], ["2023-11-15 06:13:20", "1"]]),
    ];
    for (key, rows) in keys.into_iter().zip(expected) {
        shows(&wall, key, "/items", rows);
        redis.run(&format!("DEL {key}"));
        shows(&wall, key, "/total", json!(0));
    }
}

#[test]
fn a_stat_shows_a_field_a_total_or_text() {
    let (redis, wall) = Keywall::with_redis(&panels(&[
        "json kind = 'stat', key = 'json', field = '/today/kwh', scale = 0.1, decimals = 2",
        "inner kind = 'stat', key = 'hash', field = '/a/kw'",
        "sum kind = 'stat', key = 'hash', field = 'kw', reduce = 'sum'",
        "picked kind = 'gauge', key = 'hash', field = 'kw', where.name = 'B'",
        "newest kind = 'stat', key = 'list', field = 'kw'",
        "door kind = 'stat', key = 'door', states = { open = { name = '开', level = 'critical' } }",
        "loose kind = 'stat', key = 'loose'",
        "power kind = 'stat', key = 'power'",
    ]));
    redis.run(r#"MSET json {"today":{"kwh":1234}} door OPEN loose .5 power 1e5"#);
    redis.run(r#"HSET hash a {"kw":1.25} b {"kw":2} c {"kw":"n/a"}"#);
    redis.run(r#"LPUSH list {"kw":1} {"kw":"+21.5"}"#);
    for (id, value, text) in [
        ("json", json!(123.4), "123.40"),
        ("inner", json!(1.25), "1.25"),
        ("sum", json!(3.25), "3.25"),
        ("picked", json!(2), "2"),
        ("newest", json!(21.5), "+21.5"),
        ("door", json!("OPEN"), "开"),
        ("loose", json!(0.5), "0.5"),
        ("power", json!(1e5), "100000"),
    ] {
        shows(&wall, id, "/value", value);
        assert_eq!(wall.data(id)["text"], text);
    }
    assert_eq!(
        (wall.data("door")["level"].take(), wall.data("sum")["unreadable"].take()),
        (json!("critical"), json!(1))
    );
}

#[test]
fn a_wrong_source_says_what_it_holds_and_what_would_show_it() {
    let cases = [
        (
            "a kind = 'stat', key = 'json'",
            "json is a string whose rows have the fields site, kw. Name one",
        ),
        ("b kind = 'bars', key = 'list'", "`value` is not a number in any row: set field = \"kw\""),
        ("c kind = 'donut', key = 'set'", "set by = \"value\" and reduce = \"count\""),
        ("d kind = 'bars', key = 'list', field = 'kw', where.sight = 'n'", "No row has `sight`"),
        ("e kind = 'table', key = 'list', columns = ['watts']", "the fields site, kw. Name some"),
        ("f kind = 'stat', keys = 'n:*', field = 'value'", "It has several rows: set `reduce`"),
        (
            "g kind = 'chart', key = 'list', x = 'time', field = 'kw'",
            "name one of those fields in `x`",
        ),
        ("h kind = 'stat', key = 'n:1', warn_above = 1", "is not a number"),
        (
            "i kind = 'radar', keys = 'n:*', field = ['value', 'name']",
            "a list in `field` reads one",
        ),
        ("j kind = 'bars', keys = 'js*', limit = 3", "set field = \"kw\""),
        ("k kind = 'stat', key = 'list', by = 'site', reduce = 'count'", "It has several rows"),
    ];
    let config = panels(&cases.map(|(line, _)| line));
    let (redis, wall) = Keywall::with_redis(&config);
    redis.run(r#"MSET json {"site":"n","kw":1} n:1 soon n:2 2"#);
    redis.run(r#"RPUSH list {"site":"n","kw":1} {"site":"s","kw":2}"#);
    redis.run("SADD set a b");
    let (code, report, _) = run(&["doctor", "--redis", &redis.url()], &config, "");
    for (line, reason) in cases {
        assert_has(wall.wait_for_state(&line[..1], "error")["reason"].as_str().unwrap(), reason);
        assert_has(&report, reason);
    }
    assert_eq!(code, 1);
    redis.run("SET json 5");
    assert_eq!(wall.wait_for_state("a", "live")["data"]["value"], 5);
}

#[test]
fn a_large_zset_is_ranked_cheaply_and_never_totalled_in_part() {
    let redis = Redis::start();
    redis.send(&["EVAL", "for n = 1, 60000 do redis.call('ZADD', 'z', n, 'm' .. n) end", "0"]);
    let config = panels(&[
        "top kind = 'bars', key = 'z', limit = 2",
        "bottom kind = 'bars', key = 'z', sort = 'value', limit = 2",
        "all kind = 'bars', key = 'z'",
        "count kind = 'stat', key = 'z', reduce = 'count'",
        "sum kind = 'stat', key = 'z', reduce = 'sum'",
        "shares kind = 'donut', key = 'z'",
    ]);
    let wall = Keywall::on(&redis.url()).config(&config).start();
    settles_on("m60000=60000 m59999=59999".into(), || pairs(&wall, "top"));
    settles_on("m1=1 m2=2".into(), || pairs(&wall, "bottom"));
    shows(&wall, "all", "/cut", json!({ "shown": 200, "of": 60_000 }));
    shows(&wall, "count", "/value", json!(60_000));
    for id in ["sum", "shares"] {
        assert_has(
            wall.wait_for_state(id, "error")["reason"].as_str().unwrap(),
            "too large to total",
        );
    }
    assert!(redis.info("total_net_output_bytes").parse::<u64>().unwrap() < 300_000);
    redis.run("ZREMRANGEBYRANK z 2500 -1");
    shows(&wall, "sum", "/value", json!(2500 * 2501 / 2));
}

#[test]
fn long_collections_are_read_whole_in_steps() {
    let redis = Redis::start();
    let fill = "for n = 1, 6000 do redis.call('HSET', 'h', n, n) redis.call('SADD', 's', n) \
        redis.call('RPUSH', 'l', n) redis.call('XADD', 'x', (1 + math.floor(n / 7)) .. '-' .. n % 7, 'value', n) end";
    redis.send(&["EVAL", fill, "0"]);
    let lines = ["h", "s", "l", "x"]
        .map(|key| format!("{key} kind = 'stat', key = '{key}', reduce = 'sum'"));
    let wall =
        Keywall::on(&redis.url()).config(&panels(&lines.each_ref().map(|line| &line[..]))).start();
    for id in ["h", "s", "l", "x"] {
        shows(&wall, id, "/value", json!(6000 * 6001 / 2));
    }
}

#[test]
fn panels_share_a_read_and_a_save_restarts_only_what_changed() {
    let config = |limit| {
        panels(&[
            &format!("bars kind = 'bars', key = 'h', limit = {limit}"),
            "donut kind = 'donut', key = 'h'",
            "table kind = 'table', key = 'h'",
            "sum kind = 'stat', key = 'h', reduce = 'sum', window = '30d'",
        ]) + "\nscreens.s.areas = ['bars donut table sum readings']"
    };
    let (redis, wall) = Keywall::with_redis(&config(1));
    redis.run("HSET h a 1 b 2");
    shows(&wall, "sum", "/value", json!(3));
    let scans = calls(&redis, "hscan");
    let writes = [8, 7, 6, 5];
    for value in writes {
        redis.run(&format!("HSET h a {value}"));
        shows(&wall, "sum", "/value", json!(value + 2));
        shows(&wall, "table", "/items/0/1", json!(value.to_string()));
        settles_on([format!("a={value}"), format!("a={value} b=2")], || {
            ["bars", "donut"].map(|id| pairs(&wall, id))
        });
    }
    // From the start, one read may have been under way and another due. A second reader would double them all.
    let reads = calls(&redis, "hscan") - scans;
    assert!(reads <= writes.len() as u64 + 2, "{reads} reads");

    let untouched = ["donut", "table", "sum", "readings"];
    let before = untouched.map(|id| wall.panel(id));
    wall.save_config(&format!("title = 'New'\n{}", config(2)));
    settles_on("a=5 b=2".into(), || pairs(&wall, "bars"));
    assert_eq!(untouched.map(|id| wall.panel(id)), before);
}

#[test]
fn an_emptied_list_stays_a_warning_through_a_save_and_a_restart() {
    let config = |limit| panels(&[&format!("n kind = 'stat', key = 'l', warn_below = {limit}")]);
    let (redis, mut wall) = Keywall::with_redis(&config(1));
    redis.run("RPUSH l a b");
    shows(&wall, "n", "/value", json!(2));
    redis.run("DEL l");
    shows(&wall, "n", "/alarm", json!("low"));
    wall.save_config(&config(2));
    wall.process.wait_for_log("applied");
    wall.restart();
    assert_eq!(
        (wall.data("n")["value"].take(), wall.data("n")["alarm"].take()),
        (json!(0), json!("low"))
    );
}

#[test]
fn a_limit_with_for_is_marked_with_no_further_write() {
    let (redis, wall) = Keywall::with_redis(&panels(&[
        "n kind = 'gauge', key = 'n', critical_above = 5, for = '1s', margin = 2",
    ]));
    let mut socket = wall.socket("?panels=n");
    let mut next_level =
        |value: i64| socket.until(|m| m["data"]["value"] == value)["data"]["level"].take();
    redis.run("SET n 6");
    assert_eq!([next_level(6), next_level(6)], [Json::Null, json!("critical")]);
    for (value, level) in [(4, json!("critical")), (3, Json::Null)] {
        redis.run(&format!("SET n {value}"));
        assert_eq!(next_level(value), level);
    }
}

#[test]
fn an_unchanged_source_is_old_until_it_is_written_also_after_a_restart() {
    let config = |age| panels(&[&format!("n kind = 'gauge', key = 'n', max_age = '{age}'")]);
    let (redis, mut wall) = Keywall::with_redis(&config("700ms"));
    let mut socket = wall.socket("?panels=n");
    redis.run("SET n 1");
    let old = socket.until(|m| m["cause"] == "old" && m["data"]["value"] == 1);
    assert_eq!(old["state"], "stale");
    wait_until("the expiry to be heard of", || {
        redis.run("EXPIRE n 3600");
        now_ms() > old["at"].as_i64().unwrap() + 600
    });
    assert_eq!(wall.panel("n"), old);
    redis.run("SET n 1");
    socket.until(|m| m["state"] == "live");

    let changed_at = socket.until(|m| m["cause"] == "old")["read_at"].as_i64().unwrap();
    wait_until("the note", || {
        let notes: Vec<String> = redis.ask("KEYS keywall:note:*");
        notes.iter().any(|key| {
            redis.ask::<String>(&format!("GET {key}")).ends_with(&changed_at.to_string())
        })
    });
    wall.restart();
    assert_eq!(wall.wait_for_state("n", "stale")["read_at"], changed_at);
}

#[test]
fn keywalls_own_queues_pages_and_displays_are_rows() {
    let (_redis, wall) = Keywall::with_redis(
        &(panels(&[
            "q kind = 'bars', from = 'queues', field = 'delayed'",
            "p kind = 'donut', from = 'pages'",
            "d kind = 'stat', from = 'displays', where.online = true, reduce = 'count'",
        ]) + "views.names.home = 'Home'\ndisplays = ['lobby']"),
    );
    wall.post("queues/mail/jobs", json!({ "payload": 1, "delay_ms": 3_600_000 })).expect(201);
    wall.post("views", json!({ "home": 3, "map": 1 })).expect(202);
    let _display = wall.socket("?name=lobby");
    settles_on(["mail=1".to_owned(), "Home=3 map=1".into()], || {
        ["q", "p"].map(|id| pairs(&wall, id))
    });
    shows(&wall, "d", "/value", json!(1));
}

#[test]
fn a_metric_has_the_same_formats_and_limits() {
    let (_redis, wall) = Keywall::with_redis(
        "metrics.t = { scale = 0.1, decimals = 2, critical_above = 40 }\nmetrics.card.format = 'mask'",
    );
    wall.post("readings", json!([{ "device": "a", "metric": "card", "value": "A1234567" }, { "device": "a", "t": 401 }])).expect(200);
    shows(&wall, "readings", "/items/0/text", json!("40.10"));
    shows(&wall, "devices", "/alarmed", json!(1));
    let rows = wall.data("readings")["items"].take();
    assert_eq!(
        [&rows[0]["level"], &rows[0]["alarm"], &rows[1]["value"]],
        ["critical", "high", "A1****67"]
    );
}

#[test]
fn a_json_array_gives_its_length_however_short_or_long() {
    let (redis, wall) = Keywall::with_redis(&panels(&["n kind = 'stat', key = 'a'"]));
    for length in [1, 50_001] {
        redis.send(&["SET", "a", &json!(vec![7; length]).to_string()]);
        shows(&wall, "n", "/value", json!(length));
    }
}

#[test]
fn what_one_panel_wants_of_a_key_changes_nothing_for_another() {
    let (redis, wall) = Keywall::with_redis(&panels(&[
        "table kind = 'table', key = 'l'",
        "length kind = 'stat', key = 'l'",
        "first kind = 'stat', key = 'l', field = 'value'",
    ]));
    redis.send(&[&b"RPUSH"[..], b"l", b"\xff", b"5"]);
    shows(&wall, "table", "/items", json!([["5"]]));
    assert_has(wall.wait_for_state("first", "error")["reason"].as_str().unwrap(), "not UTF-8");
    redis.send(&["EVAL", "redis.call('LPUSH', 'l', string.rep('x', 17 * 2^20))", "0"]);
    assert_eq!(wall.wait_for_state("table", "error")["cause"], "limit");
    shows(&wall, "length", "/value", json!(3));
}

#[test]
fn reading_other_rows_does_not_make_an_old_source_new() {
    let redis = Redis::start();
    redis.send(&["EVAL", "for n = 1, 1000 do redis.call('RPUSH', 'l', n) end", "0"]);
    let config = panels(&[
        "table kind = 'table', key = 'l', page_size = 50, turn_every = '100ms', max_age = '300ms'",
        "length kind = 'gauge', key = 'l', max_age = '300ms'",
    ]);
    let wall = Keywall::on(&redis.url()).config(&config).start();
    let old_since =
        || ["table", "length"].map(|id| wall.wait_for_state(id, "stale")["read_at"].take());
    shows(&wall, "length", "/value", json!(1000));
    let before = old_since();
    let mut socket = wall.socket("?panels=table");
    for first in [0, 500, 0] {
        socket.until(|m| m["data"]["first"] == first);
    }
    assert_eq!(old_since(), before);
}

#[test]
fn rows_inside_a_wrapper_a_hash_as_a_record_and_coded_groups() {
    let (redis, wall) = Keywall::with_redis(&panels(&[
        "lost kind = 'bars', key = 'result', field = 'count'",
        "inner kind = 'bars', key = 'result', rows = '/data/list', field = 'count', where.count = '>1'",
        "count kind = 'stat', key = 'result', rows = 'data.list', reduce = 'count'",
        "map kind = 'bars', key = 'user', rows = 'hours'",
        "record kind = 'table', key = 'user', columns = ['name', { field = 'phone', format = 'mask' }]",
        "coded kind = 'bars', keys = 'd:*', by = 'status', reduce = 'count', states = { 0.name = '正常', 2.name = '故障' }",
        "broken kind = 'stat', key = 'broken', field = 'n'",
    ]));
    redis.run(r#"SET result {"code":200,"data":{"list":[{"name":"甲","count":3},{"name":"乙","count":1}]}}"#);
    redis.run(r#"HSET user name 张三 phone 13800138000 hours {"Mon":8,"Tue":7.5}"#);
    redis.run(r#"MSET d:1 {"status":2} d:2 {"status":0} d:3 {"status":0} broken {"n":1,}"#);
    for (id, expected) in [("inner", "甲=3"), ("map", "Mon=8 Tue=7.5"), ("coded", "正常=2 故障=1")]
    {
        settles_on(expected.to_owned(), || pairs(&wall, id));
    }
    shows(&wall, "count", "/value", json!(2));
    shows(&wall, "record", "/items", json!([["张三", "138****8000"]]));
    for (id, advice) in [("lost", "set rows = \"/data/list\""), ("broken", "but is invalid JSON")] {
        assert_has(wall.wait_for_state(id, "error")["reason"].as_str().unwrap(), advice);
    }
}
