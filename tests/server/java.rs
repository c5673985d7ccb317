//! What Java's default serializer stores, and text in other encodings.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::sources::{pairs, panels, shows};
use crate::support::*;

/// What a real JVM wrote for this case of `tests/fixtures/java`.
fn jvm(name: &str) -> Vec<u8> {
    let mut lines = include_str!("../fixtures/java/streams.tsv").lines();
    let line = lines.find(|line| line.split('\t').next() == Some(name)).expect(name);
    BASE64_STANDARD.decode(line.rsplit('\t').next().unwrap()).unwrap()
}

fn gbk(text: &str) -> Vec<u8> {
    encoding_rs::GBK.encode(text).0.into_owned()
}

/// `command` is plain words, and `rest` any bytes.
fn send(redis: &Redis, command: &str, rest: &[Vec<u8>]) {
    redis.send(&[&command.split(' ').map(Vec::from).collect::<Vec<_>>(), rest].concat());
}

#[track_caller]
fn says(wall: &Http, id: &str, part: &str) {
    wait_until(part, || wall.panel(id).to_string().contains(part));
}

#[test]
fn every_source_reads_what_a_default_template_stores() {
    let redis = Redis::start();
    send(&redis, "MSET", &[java("number"), jvm("integer"), java("map"), jvm("shares")]);
    send(&redis, "MSET", &[java("array"), jvm("offers"), java("offer:1"), jvm("offer")]);
    send(&redis, "HSET", &[java("offer:2"), java("price"), jvm("decimal")]);
    send(&redis, "HSET hash", &[jvm("long"), jvm("float"), jvm("integer"), jvm("decimal")]);
    send(&redis, "RPUSH list", &[jvm("offer")]);
    send(&redis, "SADD set", &[jvm("offer")]);
    send(&redis, "ZADD zset 3", &[jvm("long")]);
    send(&redis, "XADD stream *", &[java("payload"), jvm("offer")]);
    send(&redis, "LPUSH sensors", &[jvm("reading")]);
    let config = panels(&[
        "number kind = 'stat', key = 'number'",
        "field kind = 'stat', key = 'hash', field = '1000'",
        "sum kind = 'stat', keys = 'offer:*', field = 'price', reduce = 'sum'",
        "map kind = 'bars', key = 'map'",
        "hash kind = 'bars', key = 'hash'",
        "zset kind = 'bars', key = 'zset'",
        "array kind = 'bars', key = 'array', field = 'price'",
        "list kind = 'bars', key = 'list', field = 'price'",
        "set kind = 'bars', key = 'set', field = 'price'",
        "stream kind = 'bars', key = 'stream', field = 'price'",
        "readings key = 'sensors'",
    ]);
    let wall = Keywall::on(&redis.url()).config(&config).start();
    for (id, value) in [("number", json!(42)), ("field", json!(21.3)), ("sum", json!(29.4))] {
        shows(&wall, id, "/value", value);
    }
    for (id, items) in [
        ("map", "水=3 电=12.50"),
        ("hash", "42=19.90 1000=21.3"),
        ("zset", "1000=3"),
        ("array", "Tea=9.50 咖啡=12 Tea=9.50"),
        ("list", "Tea=9.50"),
        ("set", "Tea=9.50"),
        ("stream", "Tea=9.50"),
    ] {
        settles_on(items.into(), || pairs(&wall, id));
    }
    shows(&wall, "readings", "/items/0/device", json!("锅炉房"));
    shows(&wall, "readings", "/items/0/ts", json!(1_739_149_200_333_i64));
    send(&redis, "SET", &[java("number"), jvm("long")]);
    shows(&wall, "number", "/value", json!(1000));
}

#[test]
fn counters_are_summed_and_one_that_cannot_be_read_is_named() {
    let redis = Redis::start();
    for name in ["integer", "long", "atomic-long", "decimal"] {
        send(&redis, "SET", &[java(&format!("hits:{name}")), jvm(name)]);
    }
    send(&redis, "SET hits:a", &[jvm("long")[..40].to_vec()]);
    send(&redis, "SET hits:b", &["1".repeat(600).into()]);
    redis.run("MSET hits:c -1 words:a many");
    let config = "panels.views.prefix = 'hits:'";
    let wall = Keywall::on(&redis.url()).config(config).start();
    shows(&wall, "views", "/total", json!(42 + 1000 + 5 + 19));
    shows(&wall, "views", "/unreadable", json!(3));
    says(&wall, "views", "hits:a is a Java-serialized value that is cut short");

    let doctor = |config| run(&["doctor", "--redis", &redis.url()], config, "");
    assert_has(doctor(config).1, "3 of 7 keys under hits: hold no count");
    let (code, report, _) = doctor("panels.views.prefix = 'words:'");
    assert!(code == 1 && report.contains("words:a is not a number"), "{report}");
}

#[test]
fn a_value_that_is_refused_costs_only_itself() {
    let redis = Redis::start();
    send(&redis, "RPUSH list", &[jvm("blow-up"), jvm("offer")]);
    send(
        &redis,
        "HSET offer:1",
        &[java("price"), jvm("decimal"), java("photo"), jvm("own-format")],
    );
    let config = panels(&[
        "list kind = 'bars', key = 'list', field = 'price'",
        "keys kind = 'bars', keys = 'offer:*', field = 'price'",
    ]);
    let wall = Keywall::on(&redis.url()).config(&config).start();
    for (id, items, cause) in
        [("list", "Tea=9.50", "would take over 1 MiB"), ("keys", "1=19.90", "Streams$Packed wrote")]
    {
        settles_on(items.into(), || pairs(&wall, id));
        shows(&wall, id, "/unreadable", json!(1));
        says(&wall, id, cause);
    }
}

#[test]
fn a_short_stream_counts_for_all_that_it_stands_for() {
    let redis = Redis::start();
    // Each is a few hundred bytes in Redis, and 600 kB once parsed.
    send(&redis, "RPUSH list", &vec![jvm("doubled"); 120]);
    let config = panels(&["n kind = 'gauge', key = 'list', reduce = 'sum'"]);
    let wall = Keywall::on(&redis.url()).config(&config).start();
    says(&wall, "n", "too large to total");
}

#[test]
fn an_encoding_covers_values_and_names_and_only_its_own_panel() {
    let redis = Redis::start();
    send(&redis, "SET note", &[gbk("电梯检修")]);
    send(&redis, "HSET", &[gbk("能耗"), gbk("照明"), gbk("12")]);
    send(&redis, "ZADD rank 5", &[gbk("东楼")]);
    send(&redis, "MSET", &[gbk("电表:东楼"), gbk(r#"{"功率":3}"#), gbk("meter:西楼"), gbk("4")]);
    send(&redis, "RPUSH keywall:list:{menu}", &[gbk(r#"{"name":"茶","value":2}"#)]);
    let config = panels(&[
        "note kind = 'stat', key = 'note', encoding = 'GBK'",
        "plain kind = 'stat', key = 'note'",
        "field kind = 'stat', key = '能耗', field = '照明', encoding = 'GBK'",
        "hash kind = 'bars', key = '能耗', encoding = 'GBK'",
        "rank kind = 'bars', key = 'rank', encoding = 'gb2312'",
        "keys kind = 'bars', keys = '电表:*', field = '功率', encoding = 'GBK'",
        "names kind = 'bars', keys = 'meter:*'",
        "menu kind = 'bars', list = 'menu', encoding = 'GBK'",
    ]);
    let wall = Keywall::on(&redis.url()).config(&config).start();
    shows(&wall, "note", "/text", json!("电梯检修"));
    shows(&wall, "field", "/value", json!(12));
    for (id, items) in
        [("hash", "照明=12"), ("rank", "东楼=5"), ("keys", "东楼=3"), ("menu", "茶=2")]
    {
        settles_on(items.into(), || pairs(&wall, id));
    }
    ["plain", "names"].iter().for_each(|id| says(&wall, id, "not UTF-8 text: set `encoding`"));

    send(&redis, "HSET", &[gbk("能耗"), gbk("照明"), gbk("13")]);
    send(&redis, "HSET", &[gbk("电表:南楼"), gbk("功率"), gbk("1")]);
    shows(&wall, "field", "/value", json!(13));
    settles_on("东楼=3 南楼=1".into(), || pairs(&wall, "keys"));

    for (settings, finding) in [
        ("key = '能耗', encoding = 'GBK'", "能耗 is a hash"),
        ("key = '能耗'", "set `encoding`"),
        ("key = 'a', encoding = 'GKB'", "is not an encoding"),
        ("from = 'queues', encoding = 'GBK'", "`encoding` goes only with"),
    ] {
        let config = format!("panels.bars = {{ {settings} }}");
        let (_, report, errors) = run(&["doctor", "--redis", &redis.url()], &config, "");
        assert_has(report + &errors, finding);
    }
}
