//! What each kind makes of its rows.

use crate::sources::{pairs, panels, shows};
use crate::support::*;

const SVG: &str =
    r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 4 3"><script>alert(1)</script></svg>"#;

#[test]
fn bars_radars_and_donuts_take_rows_or_one_rows_fields() {
    let (redis, wall) = Keywall::with_redis(&panels(&[
        "top kind = 'bars', key = 'h', limit = 2",
        "object kind = 'radar', key = 'o'",
        "named kind = 'bars', key = 'o', limit = 1, names.air = '空气'",
        "chosen kind = 'radar', key = 'h', field = ['c', 'a']",
        "shares kind = 'donut', key = 'h'",
        "two kind = 'donut', key = 'h', limit = 1",
    ]));
    redis.run("HSET h a 0.50 b 70 c 29 d 0.5 e -3 f soon");
    redis.run(r#"SET o {"site":"n","air":80,"noise":"60.0","heat":null}"#);
    for (id, expected) in [
        ("top", "b=70 c=29"),
        ("object", "air=80 noise=60.0 heat="),
        ("named", "空气=80"),
        ("chosen", "c=29 a=0.50"),
        ("shares", "b=70 c=29 other=1.00"),
        ("two", "b=70 other=30.00"),
    ] {
        settles_on(expected.to_owned(), || pairs(&wall, id));
    }
    let data = wall.data("shares");
    assert_eq!(
        json!([
            data["sum"]["value"],
            data["negative"],
            data["unreadable"],
            data["items"][0]["share"]
        ]),
        json!([100.0, 1, 1, 0.7])
    );
}

#[test]
fn a_chart_draws_times_categories_groups_or_its_own_samples() {
    let (redis, wall) = Keywall::with_redis(
        &("timezone = '+08:00'\n".to_owned()
            + &panels(&[
                "sites kind = 'chart', key = 'x', x = 'time', field = 'kw', by = 'site'",
                "both kind = 'chart', key = 'x', x = 'time', field = ['kw', 'v'], where.site = 'n'",
                "totals kind = 'chart', key = 'x', x = 'site', field = 'kw', by = 'site', reduce = 'sum', sort = 'site'",
                "hours kind = 'chart', key = 'hours', x = 'name'",
                "days kind = 'chart', key = 'days', x = 'name'",
                "live kind = 'chart', key = 'n', window = '1m'",
            ])),
    );
    let at = |second: i64| 1_700_000_000_000 + second * 1000;
    for (second, fields) in [(0, "site n kw 1 v 220"), (1, "site s kw 5"), (2, "site n kw 2.5")] {
        redis.run(&format!("XADD x {}-0 {fields}", at(second)));
    }
    redis.run("HSET hours 10:00 3 9:00 2");
    redis.run("HSET days 2026-01-02 2 2026/1/1 1");
    redis.run("SET n 7");
    let lines = |id| ["name", "points"].map(|field| column(&wall.data(id)["series"], field));
    let north = json!([[at(0), 1.0], [at(2), 2.5]]);
    settles_on([json!(["n", "s"]), json!([north, [[at(1), 5.0]]])], || lines("sites"));
    settles_on([json!(["kw", "v"]), json!([north, [[at(0), 220.0]]])], || lines("both"));
    shows(&wall, "totals", "/series/0/points", json!([["n", 3.5], ["s", 5.0]]));
    shows(&wall, "hours", "/categories", json!(["9:00", "10:00"]));
    shows(
        &wall,
        "days",
        "/series/0/points",
        json!([[1_767_196_800_000_i64, 1.0], [1_767_283_200_000_i64, 2.0]]),
    );
    shows(&wall, "live", "/series/0/points/1/1", json!(7.0));
}

#[test]
fn a_tables_columns_have_formats_and_limits_and_a_long_one_comes_in_blocks() {
    let (redis, wall) = Keywall::with_redis(&panels(&[
        "t kind = 'table', key = 't', columns = [{ field = 'phone', format = 'mask' }, \
            { field = 'kw', heading = 'Power', unit = 'kW', decimals = 1, warn_above = 2 }, { field = 'at', format = 'ago' }]",
        "long kind = 'table', key = 'long', page_size = 50, turn_every = '100ms'",
    ]));
    redis.run(r#"RPUSH t {"phone":"13800138000","kw":2.25,"at":1700000000} {"kw":"off"}"#);
    shows(&wall, "t", "/items/0/1", json!("2.3 kW"));
    let data = wall.data("t");
    assert_eq!(
        (&data["items"][0][0], &data["headings"]),
        (&json!("138****8000"), &json!(["phone", "Power", "at"]))
    );
    assert_eq!(
        ["level", "at"].map(|field| column(&data["marks"], field)),
        [json!(["warning", null]), json!([null, 1_700_000_000_000_i64])]
    );

    redis.send(&["EVAL", "for n = 0, 1199 do redis.call('RPUSH', 'long', n) end", "0"]);
    let mut socket = wall.socket("?panels=long");
    for (first, count) in [(0, 500), (500, 500), (1000, 200)] {
        let data =
            socket.until(|m| m["data"]["first"] == first && m["data"]["total"] == 1200)["data"]
                .take();
        assert_eq!(
            data["items"],
            (first..first + count).map(|n| json!([n.to_string()])).collect::<Json>()
        );
    }
}

#[test]
fn a_tables_formats_reach_their_cells_in_rows_of_any_shape() {
    let (redis, wall) = Keywall::with_redis(&panels(&[
        "bare kind = 'table', key = 'bare', columns = [{ field = 'value', format = 'mask' }]",
        "broken kind = 'table', key = 'bare', columns = [{ field = 'phone', format = 'mask' }]",
        "pair kind = 'table', key = 'pair', format = 'mask'",
        "loose kind = 'table', key = 'object', field = 'Phone', format = 'mask'",
        "grouped kind = 'table', key = 'object', by = 'n', field = 'n', reduce = 'sum', unit = 'kW'",
    ]));
    redis.run("RPUSH bare 13800138000");
    redis.run(r#"RPUSH pair ["Li","13800138000"]"#);
    redis.run(r#"RPUSH object {"phone":"13800138000","n":2}"#);
    for (id, row) in [
        ("bare", &["138****8000"][..]),
        ("broken", &["138****8000"]),
        ("pair", &["Li", "138****8000"]),
        ("loose", &["138****8000", "2"]),
        ("grouped", &["2", "2 kW"]),
    ] {
        shows(&wall, id, "/items/0", json!(row));
    }
}

#[test]
fn a_stream_too_heavy_to_read_whole_turns_through_what_can_be_read() {
    let redis = Redis::start();
    // Commas count as JSON's would, so about 620 of these reach the limit.
    let fill = "for n = 1, 1500 do redis.call('XADD', 'x', '*', 'v', string.rep(',', 720)) end";
    redis.send(&["EVAL", fill, "0"]);
    let config = panels(&["t kind = 'table', key = 'x', page_size = 50, turn_every = '200ms'"]);
    let wall = Keywall::on(&redis.url()).config(&config).start();
    let mut socket = wall.socket("?panels=t");
    let cut = socket.until(|m| m["data"]["cut"]["of"] == 1500)["data"]["cut"].take();
    for first in [0, 500, 0] {
        let data = socket.until(|m| m["data"]["first"] == first)["data"].take();
        assert_eq!((&data["cut"], &data["total"]), (&cut, &cut["shown"]));
    }
}

#[test]
fn a_notice_takes_text_or_a_source() {
    let (redis, wall) = Keywall::with_redis(&panels(&[
        "fixed kind = 'notice', text = 'Welcome'",
        "one kind = 'notice', key = 'one'",
        "many kind = 'notice', key = 'many'",
        "ranked kind = 'notice', key = 'ranked'",
    ]));
    redis.send(&["SET", "one", "[Urgent] Lifts\r\nclosed "]);
    redis.run(r#"RPUSH many {"id":1,"content":"First"} "" Second"#);
    redis.run("ZADD ranked 1 Older 2 Newer");
    for (id, texts) in [
        ("fixed", &["Welcome"][..]),
        ("one", &["[Urgent] Lifts\nclosed"]),
        ("many", &["First", "Second"]),
        ("ranked", &["Newer", "Older"]),
    ] {
        shows(&wall, id, "/items", json!(texts));
    }
}

#[test]
fn a_plans_pins_and_pictures_are_served_by_hash() {
    let redis = Redis::start();
    let config = panels(&[
        "plan kind = 'plan', keys = 'room:*', field = 't', image = 'floor.png', pins = { a = [10, 20], gone = [1, 2] }",
        "frame kind = 'frame', url = 'http://127.0.0.1:9/camera?a=1'",
    ]);
    let wall = Keywall::on(&redis.url())
        .args(&["--view-token", "look"])
        .file("floor.png", SVG)
        .config(&(config + "screens.s.areas = ['plan frame']"))
        .start();
    let viewer = wall.bearing("look");
    redis.run("HSET room:A name Hall t 21.5");
    redis.run("HSET room:b t 3 x 50 y 60");
    settles_on("Hall=21.5 b=3 gone=".into(), || pairs(&viewer, "plan"));
    assert_eq!(column(&viewer.data("plan")["items"], "y"), json!([20.0, 60.0, 2.0]));

    let page = viewer.get("/");
    assert_has(
        page.headers["content-security-policy"].to_str().unwrap(),
        "frame-src http://127.0.0.1:9;",
    );
    let address = format!("/media/{}", &page.text.split("media/").nth(1).unwrap()[..32]);
    let picture = viewer.get(&address);
    assert_eq!(
        (&picture.text[..], picture.headers["content-type"].to_str().unwrap()),
        (SVG, "image/svg+xml")
    );
    assert_has(picture.headers["content-security-policy"].to_str().unwrap(), "sandbox;");
    assert_eq!([wall.get(&address).status, viewer.get("/media/floor.png").status], [401, 404]);
}

#[test]
fn a_kinds_mistakes_are_named() {
    for (settings, cause) in [
        ("kind = 'bars', key = 'a', keys = 'b*'", "give only one of"),
        ("kind = 'bars', keys = 'b'", "needs a `*`"),
        ("kind = 'bars', key = 'a', by = 'b'", "`by` needs `reduce`"),
        ("kind = 'bars', key = 'a', reduce = 'summ'", "did you mean `sum`?"),
        ("kind = 'bars', key = 'a', critical_abov = 1", "did you mean `critical_above`?"),
        ("kind = 'bars', key = 'a', connection = 'app'", "no table [connections.app]"),
        ("kind = 'gauge', key = 'a', min = 100", "`max` must be above `min`"),
        ("kind = 'bars', key = 'a', min = '5', max = 5", "`max` must be above `min`"),
        ("kind = 'stat', key = 'a', target = true", "a number, or a field's name"),
        ("kind = 'stat', key = 'a', better = 'lower'", "it needs `compare`"),
        ("kind = 'gauge', key = 'a', format = 'percent', target = 95", "shown as 9500%"),
        ("kind = 'chart', key = 'a', format = 'percent', target = 95", "shown as 9500%"),
        (
            "key = 'a', kind = 'table', columns = [{ field = 'a', format = 'percent', target = 2 }]",
            "200%",
        ),
        ("kind = 'gauge', key = 'a', max = '95%'", "the value is not shown as one"),
        ("kind = 'chart', key = 'a', target = 'plan'", "expected a number"),
        ("kind = 'stat', key = 'a', format = 'bar'", "for the cells of a table"),
        ("kind = 'table', columns = [{ field = 'a', decimal = 1 }]", "did you mean `decimals`?"),
        ("kind = 'image', image = 'keywall.toml'", "is not an SVG, PNG"),
        ("kind = 'image', images = ['https://example.com/a.png']", "asks no other host"),
        ("kind = 'plan', key = 'a', geojson = 'keywall.toml'", "not a GeoJSON FeatureCollection"),
        ("kind = 'frame', url = 'javascript:alert(1)'", "starts with http://"),
        ("kind = 'stat', key = 'a', warn_above = '30'", "expected a number, with no quotes"),
        ("kind = 'notice', text = 'a', key = 'b'", "not both"),
        ("kind = 'chart', key = 'a', x = 'b', format = 'mask'", "cannot `mask`"),
    ] {
        assert_has(run(&["decode"], &panels(&[&format!("p {settings}")]), "1").2, cause);
    }
    let untidy = "[panels.p]\nKind = 'Bars'\nKEY = 'a'\nReduce = 'SUM'\nBy = 'b'\nWarn-Above = 1\nStyle = 'Columns'";
    assert_eq!(run(&["decode"], untidy, "1").2, "");
}
