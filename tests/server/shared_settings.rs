//! Every setting that kinds share either changes what a panel does, or is refused by its name.

use std::collections::BTreeMap;

use crate::support::*;

const PICTURE: &str = r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 4 3"/>"#;
/// Each of these is a source or a part of one, which `sources` and `pulls` test.
const SOURCES: [&str; 9] =
    ["key", "keys", "list", "from", "metric", "sql", "path", "every", "timeout"];

/// What these do shows only as time passes, which `figures` and `dated` test.
const IN_TIME: [&str; 4] = ["date", "state", "counter", "compare"];

/// One use of a kind.
struct ExamplePanel {
    panel: Json,
    /// The settings that it refuses. With `None`, it takes only `takes`.
    refuses: Option<&'static [&'static str]>,
    takes: &'static [&'static str],
}

fn examples() -> Vec<ExamplePanel> {
    let of_rows = |own: Json, refuses| ExamplePanel {
        panel: joined(&json!({ "key": "rows", "field": "kw" }), &own),
        refuses: Some(refuses),
        takes: &[],
    };
    let other = |panel: Json, takes| ExamplePanel { panel, refuses: None, takes };
    let watching: &[&str] = &["title", "empty", "max_age"];
    vec![
        of_rows(json!({ "kind": "stat", "sort": "-kw" }), &[]),
        of_rows(json!({ "kind": "gauge", "sort": "-kw" }), &[]),
        of_rows(json!({ "kind": "chart", "sort": "-kw" }), &[]),
        of_rows(json!({ "kind": "chart", "x": "name" }), &["label"]),
        of_rows(json!({ "kind": "bars" }), &[]),
        of_rows(json!({ "kind": "donut" }), &[]),
        of_rows(json!({ "kind": "radar" }), &[]),
        of_rows(json!({ "kind": "table" }), &[]),
        of_rows(json!({ "kind": "featured" }), &[]),
        of_rows(json!({ "kind": "notice" }), &[]),
        of_rows(json!({ "kind": "plan", "image": "a.svg" }), &[]),
        other(json!({ "kind": "notice", "text": "Welcome" }), &["title", "empty"]),
        other(json!({ "kind": "image", "images": "a.svg" }), &["title", "empty"]),
        other(json!({ "kind": "frame", "url": "http://wall.invalid/" }), &["title"]),
        other(json!({ "kind": "devices" }), watching),
        other(json!({ "kind": "timeline" }), watching),
        other(json!({ "kind": "views" }), watching),
        other(json!({ "kind": "alarms" }), watching),
        other(json!({ "kind": "readings" }), watching),
        other(json!({ "kind": "queues" }), &["title", "empty", "max_age", "alarms"]),
    ]
}

/// A panel's settings without the one on trial, and that one's value.
fn trial(setting: &str, panel: &Json) -> (Json, Json) {
    let shows_one = panel["sort"].is_string();
    let limit = if panel["kind"] == "queues" { 0 } else { 45 };
    let (needs, value) = match setting {
        "title" | "empty" | "unit" => (json!({}), json!("Some words")),
        "max_age" => (json!({}), json!("100ms")),
        "alarms" => (json!({ "warn_above": limit }), json!(false)),
        "connection" => (json!({}), json!("other")),
        "encoding" => (json!({ "key": "gbk" }), json!("GBK")),
        "read_as" => {
            let x = panel["x"].is_string().then_some("value");
            (json!({ "key": "bits", "field": "value", "sort": null, "x": x }), json!("bitmap"))
        }
        "rows" => (json!({ "key": "answer" }), json!("/data")),
        "field" => (json!({ "scale": 2 }), json!("volts")),
        "label" => (json!({}), json!("site")),
        "names" => (json!({}), json!({ "c": "Chiller", "50": "Fifty" })),
        "where" => (json!({}), json!({ "site": "south" })),
        "by" => (json!({ "reduce": "sum" }), json!("site")),
        "reduce" => (json!({}), json!("count")),
        "sort" => (json!({}), json!(if shows_one { "kw" } else { "volts" })),
        // With no `sort`, only a `limit` picks one of several rows.
        "limit" => (json!({ "sort": null }), json!(1)),
        "decimals" | "scale" => (json!({}), json!(3)),
        "format" => (json!({}), json!("percent")),
        "states" => (json!({}), json!({ "50": { "name": "Full" } })),
        "warn_above" | "critical_above" => (json!({}), json!(45)),
        "warn_below" | "critical_below" => (json!({}), json!(55)),
        "for" => (json!({ "warn_above": 45 }), json!("1h")),
        // The highest value falls from 60 to 50.
        "margin" => (json!({ "warn_above": 55 }), json!(10)),
        "over" => (json!({}), json!("year")),
        "show" => (json!({ "over": "year" }), json!("min")),
        "compute" => (json!({}), json!("value + volts")),
        "with" => (
            json!({ "compute": "value + volts" }),
            json!({ "volts": { "key": "rows", "reduce": "count" } }),
        ),
        "date" => (json!({}), json!("yyyyMMdd")),
        "state" => (json!({}), json!("stopped")),
        "counter" => (json!({}), json!("resets")),
        "compare" => (json!({}), json!("yesterday")),
        _ => panic!("`{setting}` needs a trial here"),
    };
    (joined(panel, &needs), value)
}

/// A null takes a setting away.
fn joined(panel: &Json, more: &Json) -> Json {
    let mut all = panel.as_object().unwrap().clone();
    for (name, value) in more.as_object().unwrap() {
        match value {
            Json::Null => _ = all.remove(name),
            _ => _ = all.insert(name.clone(), value.clone()),
        }
    }
    all.into()
}

fn write_rows(redis: &Redis, highest: u32) {
    let rows = json!([
        { "name": "a", "site": "south", "kw": 20, "volts": 230, "x": 1, "y": 1 },
        { "name": "b", "site": "north", "kw": 10, "volts": 210, "x": 2, "y": 2 },
        { "name": "c", "site": "north", "kw": highest, "volts": 220, "x": 3, "y": 3 },
    ]);
    redis.send(&["SET", "rows", &rows.to_string()]);
    redis.send(&["SET", "answer", &json!({ "data": rows }).to_string()]);
    redis.send(&[&b"SET"[..], b"gbk", b"{\"name\":\"\xB5\xE7\xB1\xED\",\"kw\":1}"]);
    redis.run("SETBIT bits 100 1");
    redis.run("RPUSH todo job");
}

/// The shared settings in the console's schema, and each kind's own.
struct Schema {
    shared: Vec<String>,
    own: BTreeMap<String, Vec<String>>,
}

impl Schema {
    fn of(wall: &Http) -> Self {
        let schema = wall.get("wall/surroundings").json()["schema"].take();
        let kinds =
            schema["properties"]["panels"]["additionalProperties"]["anyOf"].as_array().unwrap();
        let mut found = Self { shared: Vec::new(), own: BTreeMap::new() };
        for kind in kinds {
            let own = found.own.entry(kind["title"].as_str().unwrap().into()).or_default();
            for (name, option) in kind["properties"].as_object().unwrap() {
                match option["x-group"].as_str() {
                    Some("own") => own.push(name.clone()),
                    Some(_) if !found.shared.contains(name) => found.shared.push(name.clone()),
                    _ => {}
                }
            }
        }
        // `public` changes who may read a panel, which `access::viewers` tests.
        found.shared.retain(|name| !SOURCES.contains(&&name[..]) && name != "public");
        found
    }

    /// The shared settings, but for those in whose place the kind has one of its own.
    fn settings_for(&self, example: &ExamplePanel) -> Vec<&str> {
        let own = self.own.get(example.panel["kind"].as_str().unwrap());
        let is_shared = |name: &&String| own.is_none_or(|own| !own.contains(name));
        self.shared.iter().filter(is_shared).map(String::as_str).collect()
    }
}

impl ExamplePanel {
    fn takes(&self, setting: &str) -> bool {
        match self.refuses {
            Some(refused) => !refused.contains(&setting),
            None if setting == "connection" => self.panel["kind"] == "readings",
            None => self.takes.contains(&setting),
        }
    }
}

/// All that a viewer or the admin can see of each panel, without what changes by the clock.
fn effects(wall: &Http, sections: &BTreeMap<String, String>) -> BTreeMap<String, Json> {
    let alarms = wall.get("alarms").json()["items"].take();
    let effect = |id: &String| {
        let mut message = wall.panel(id);
        if let Some(data) = message["data"].as_object_mut() {
            data.retain(|name, _| {
                !["history", "steady_since", "watched_since", "span"].contains(&&name[..])
            });
        }
        if message["data"]["axis"] == "time" {
            let series = &message["data"]["series"];
            message["data"] = json!([column(series, "name"), column(series, "last")]);
        }
        let is_own = |alarm: &&Json| alarm.to_string().contains(&format!("\"{id}\""));
        let raised = alarms.as_array().unwrap().iter().filter(is_own).count();
        (id.clone(), json!([message["state"], message["data"], raised, sections[id]]))
    };
    sections.keys().map(effect).collect()
}

/// A panel's part of the page, which has the settings that only the page applies.
fn section_of(wall: &Http, id: &str) -> String {
    let page = wall.get(&format!("/s/{id}")).text;
    page.split("<section").nth(1).unwrap().split("</section>").next().unwrap().replace(id, "")
}

#[test]
fn a_setting_that_a_kind_takes_changes_its_panel() {
    let schema = Schema::of(&Keywall::with_redis("").1);
    for kind in schema.own.keys() {
        assert!(
            examples().iter().any(|example| example.panel["kind"] == *kind),
            "{kind} needs a example"
        );
    }
    let other = Redis::start();
    other.send(&["RPUSH", "keywall:{readings}", &reading("a", 1)]);
    for example in examples() {
        let mut panels: Vec<Json> = Vec::new();
        let mut id_of = |panel: Json| {
            let place = panels.iter().position(|known| *known == panel).unwrap_or(panels.len());
            if place == panels.len() {
                panels.push(panel);
            }
            format!("p{place}-")
        };
        let taken = schema.settings_for(&example).into_iter().filter(|name| example.takes(name));
        let pairs: Vec<_> = taken
            .filter(|name| !IN_TIME.contains(name))
            .map(|setting| {
                let (without, value) = trial(setting, &example.panel);
                let with = joined(&without, &json!({ setting: value }));
                (setting, id_of(without), id_of(with))
            })
            .collect();
        // It shows that two panels differ only through their settings.
        let twin = format!("p{}-", panels.len());
        panels.push(panels[0].clone());

        let ids: Vec<_> = (0..panels.len()).map(|place| format!("p{place}-")).collect();
        let screens = ids.iter().map(|id| (id.clone(), json!({ "areas": [id] })));
        let settings = json!({
            "connections": { "other": { "url": other.url() } },
            "watch": [{ "name": "todo", "list": "todo" }],
            "panels": Json::from_iter(ids.iter().cloned().zip(panels)),
            "screens": Json::from_iter(screens),
        });
        let redis = Redis::start();
        write_rows(&redis, 60);
        let setup = Keywall::on(&redis.url()).file("a.svg", PICTURE);
        let wall = setup.config(&toml::to_string(&settings).unwrap()).start();
        if let Some((_, without, with)) = pairs.iter().find(|(setting, ..)| *setting == "margin") {
            for id in [without, with] {
                wait_until("a mark", || wall.data(id).to_string().contains("warning"));
            }
        }
        write_rows(&redis, 50);
        let sections = ids.iter().map(|id| (id.clone(), section_of(&wall, id))).collect();
        let mut before = BTreeMap::new();
        settles_on(Vec::new(), || {
            let now = effects(&wall, &sections);
            let is_settled = now == before
                && now[&ids[0]] == now[&twin]
                && now.values().all(|effect| effect[0] != "loading");
            let is_idle = |(_, without, with): &&(_, String, String)| {
                !is_settled || now[without] == now[with] || now[with][0] == "error"
            };
            let told = |(setting, _, with): &(&str, _, String)| {
                format!("{setting} on {}: {} {}", example.panel, now[with][0], now[with][1])
            };
            let idle = pairs.iter().filter(is_idle).map(told).collect();
            before = now;
            idle
        });
    }
}

#[test]
fn a_setting_that_would_do_nothing_is_refused_by_its_name() {
    let (redis, wall) = Keywall::with_redis("");
    let schema = Schema::of(&wall);
    let mut refused = Vec::new();
    for example in examples() {
        for setting in schema.settings_for(&example).into_iter().filter(|name| !example.takes(name))
        {
            let (_, value) = trial(setting, &example.panel);
            refused.push((joined(&example.panel, &json!({ setting: value })), setting));
        }
    }
    let folder = tempfile::TempDir::new().unwrap();
    std::fs::write(folder.path().join("a.svg"), PICTURE).unwrap();
    for (panel, setting) in refused {
        let settings = json!({
            "connections": { "other": { "url": redis.url() } },
            "panels": { "p": panel },
        });
        std::fs::write(folder.path().join("keywall.toml"), toml::to_string(&settings).unwrap())
            .unwrap();
        let output = keywall(&folder).args(["doctor", "--settings-only"]).finish("");
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(
            !output.status.success() && said.contains(&format!("`{setting}`")),
            "{panel}: {said}"
        );
    }
}

#[test]
fn a_stored_wall_with_such_a_setting_opens_whole_and_is_not_published_again() {
    let (redis, mut wall) = Keywall::with_redis("");
    let document = |option: &str| {
        let panel = json!({ "kind": "stat", "key": "n", option: "1m" });
        json!({ "panels": { "p": panel }, "screens": { "lobby": { "areas": ["p"] } } })
    };
    wall.put("wall", json!({ "revision": 0, "wall": document("window") })).expect(200);
    // As release 0.2.0 would have stored it.
    let stored = document("for").to_string();
    redis.send(&["HSET", "keywall:{wall}:head", "document", &stored, "stamp", "earlier"]);
    redis.run("SET n 7");
    wall.restart();
    settles_on(json!(7), || wall.data("p")["value"].take());
    assert_eq!(wall.get("wall").json()["wall"], document("for"));
    let again = wall.put("wall", json!({ "revision": 1, "wall": document("for") }));
    again.refuses(400, "`for` does nothing here");
}
