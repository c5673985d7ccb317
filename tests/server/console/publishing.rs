use super::{one_panel, publish, upload};
use crate::support::*;

fn stat(key: &str) -> Json {
    one_panel(json!({ "kind": "stat", "key": key }))
}

#[test]
fn a_publication_reaches_every_instance_and_a_second_editor_is_refused() {
    let (redis, wall) = Keywall::with_redis("");
    let other = Keywall::on(&redis.url()).start();
    redis.run("MSET a 1 b 2");
    assert_eq!(wall.get("wall").expect(200), json!({ "revision": 0, "wall": {} }));
    assert_eq!(publish(&wall, stat("a")).expect(200), json!({ "revision": 1 }));
    other
        .put("wall", json!({ "revision": 0, "wall": stat("b") }))
        .refuses(409, "latest revision is 1");
    settles_on(json!(1), || other.data("p")["value"].take());
    for number in 2..=52 {
        publish(&other, json!({ "title": number.to_string() })).expect(200);
    }
    assert_eq!(
        column(&wall.get("wall/revisions").json()["items"], "revision"),
        Json::from_iter((3..=52).rev())
    );
    assert_eq!(wall.get("wall/revisions/3").expect(200)["wall"], json!({ "title": "3" }));
    wall.get("wall/revisions/2").refuses(404, "no such revision");
}

#[test]
fn a_mistake_names_its_field_and_nothing_reaches_a_file_a_command_or_an_address() {
    let redis = Redis::start();
    let wall = Keywall::on(&redis.url()).file("a.svg", "<svg/>").start();
    for (document, field, cause) in [
        (
            one_panel(json!({ "kind": "stat", "key": "a", "warn_above": "high" })),
            "panels.p.warn_above",
            "a number",
        ),
        (
            one_panel(json!({ "kind": "frame", "url": "http://127.0.0.1:1/" })),
            "panels.p",
            "settings file",
        ),
        (
            one_panel(json!({ "kind": "image", "images": ["a.svg"] })),
            "panels.p.images",
            "not an upload",
        ),
        (json!({ "lists": { "a": { "command": "true" } } }), "lists", "settings file"),
    ] {
        let problem = publish(&wall, document).expect(400);
        let detail = problem["detail"].as_str().unwrap();
        assert!(detail.starts_with(field) && detail.contains(cause), "{field}: {problem}");
    }
    let title = "a\"\n[lists.b]\ncommand = 'true' </script>";
    publish(&wall, json!({ "title": title })).expect(200);
    assert_eq!(wall.get("wall").json(), json!({ "revision": 1, "wall": { "title": title } }));
}

#[test]
fn the_wall_outlives_a_flush_and_a_start_with_redis_down() {
    let (mut redis, mut wall) = Keywall::with_redis("");
    let picture = upload(&wall, "<svg>1</svg>");
    let document = one_panel(json!({ "kind": "image", "images": picture }));
    let media = picture.replace("upload:", "/media/");
    publish(&wall, document.clone()).expect(200);
    redis.run("FLUSHALL");
    wait_until("Redis to have it again", || redis.ask("EXISTS keywall:{wall}:head"));
    assert_eq!(Keywall::on(&redis.url()).start().get(&media).text, "<svg>1</svg>");

    redis.process.kill();
    wall.restart();
    assert_eq!((wall.get("/s/lobby").status, wall.get(&media).status), (200, 200));
    publish(&wall, json!({})).expect(503);
    Keywall::on(&redis.url()).start().get("wall").expect(503);
    redis.restart();
    wait_until("Redis to have it again", || redis.ask("EXISTS keywall:{wall}:head"));
    assert_eq!(wall.get("wall").json(), json!({ "revision": 1, "wall": document }));
    publish(&wall, json!({})).expect(200);
}

#[test]
fn the_file_wins_entry_by_entry_and_its_loss_costs_only_what_needs_it() {
    let file = "title = 'File'\npanels.p = { kind = 'stat', key = 'a' }";
    let (redis, wall) =
        Keywall::with_redis(&format!("{file}\npanels.q = {{ kind = 'stat', key = 'a' }}"));
    redis.run("MSET a 1 b 2");
    let panel = json!({ "kind": "stat", "key": "b" });
    let document = json!({ "title": "Console", "panels": { "p": panel, "r": panel }, "screens": { "s": { "areas": ["p q r"] } } });
    publish(&wall, document).expect(200);
    assert_has(wall.get("/").text, "<title>File</title>");
    settles_on(json!([1, 1, 2]), || json!(["p", "q", "r"].map(|id| wall.data(id)["value"].take())));
    let mut socket = wall.socket("");
    wall.save_config(file);
    settles_on(404, || wall.get("panels/q").status);
    assert_eq!(socket.close_code(), 1012);
    assert_has(
        wall.socket("").until_status(|status| status["config"].is_object()).to_string(),
        "unknown panel `q`",
    );
    assert_eq!(wall.data("r")["value"], 2);
}

#[test]
fn a_draft_shows_live_data_and_changes_no_display_and_raises_no_alarm() {
    let (redis, wall) = Keywall::with_redis("");
    let mut draft = one_panel(json!({ "kind": "stat", "key": "a", "critical_above": 0 }));
    draft["panels"]["bad"] = json!({ "kind": "stat", "key": "a", "decimals": 99 });
    draft["screens"]["lobby"]["areas"] = json!(["p bad"]);
    let verdict = wall.put("drafts/d", json!({ "wall": draft, "screen": "lobby" })).expect(200);
    assert_eq!(column(&verdict["faults"], "path"), json!([["panels", "bad", "decimals"]]));
    let mut socket = Http::new(&format!("{}/console/drafts/d", wall.url)).socket("?screen=lobby");
    redis.run("SET a 7");
    socket.until(|message| message["data"]["level"] == "critical");
    assert_eq!(
        (wall.get("/s/lobby").status, wall.get("alarms").json()["items"].take()),
        (404, json!([]))
    );
    for number in 0..8 {
        wall.put(&format!("drafts/d{number}"), json!({ "wall": {} })).expect(200);
    }
    assert_eq!(socket.close_code(), 1001);
}

#[test]
fn a_wall_moves_to_another_site_with_its_pictures_and_no_secret() {
    let redis = Redis::start();
    let config = "logo = 'logo.svg'\npanels.f = { kind = 'frame', url = 'http://127.0.0.1:1/?key=hidden' }\nscreens.a.areas = ['f devices']";
    let wall = Keywall::on(&redis.url()).file("logo.svg", "<svg>logo</svg>").config(config).start();
    let picture = upload(&wall, "<svg>plan</svg>");
    publish(&wall, one_panel(json!({ "kind": "plan", "key": "a", "image": picture }))).expect(200);
    wall.delete(&picture.replace("upload:", "uploads/")).refuses(409, "published wall");
    let bundle = wall.get("wall/export").text;
    assert!(!bundle.contains("hidden"));

    let (_redis, site) = Keywall::with_redis("");
    let mut imported = site.post("wall/import", bundle).expect(200);
    assert_eq!(imported["left_out"], json!(["f"]));
    publish(&site, imported["wall"].take()).expect(200);
    assert_eq!(site.get(&picture.replace("upload:", "/media/")).text, "<svg>plan</svg>");
    assert_has(site.get("/s/a").text, "data:image/svg+xml");
}

#[test]
fn the_files_translations_win_phrase_by_phrase_and_are_exported_with_a_draft() {
    let (_redis, wall) = Keywall::with_redis("translations.zh = { Hall = '大厅', Yard = '院子' }");
    let draft =
        json!({ "title": "Gate", "translations": { "zh": { "Hall": "礼堂", "Gate": "大门" } } });
    let bundle = wall.post("wall/export", json!({ "wall": draft })).expect(200);
    let phrases = json!({ "Hall": "大厅", "Yard": "院子", "Gate": "大门" });
    assert_eq!(bundle["wall"], json!({ "title": "Gate", "translations": { "zh": phrases } }));

    publish(&wall, draft).expect(200);
    let page = wall.get("/?lang=zh").text;
    assert_has(&page, "<title>大门</title>");
    assert_has(&page, "院子");
    assert!(!page.contains("礼堂"));
    for file in ["", "{}", "title = 'a'"] {
        wall.post("wall/import", file).refuses(400, "not a file that the console has exported");
    }
}

#[test]
fn an_implausible_setting_stops_a_publication_and_the_doctor_names_one_in_the_file() {
    let (redis, wall) = Keywall::with_redis("");
    let crossed = json!({ "metrics": { "t": { "warn_above": 30, "critical_above": 20 } } });
    let refusal = publish(&wall, crossed).expect(400);
    assert_eq!(refusal["field"], json!(["metrics", "t", "critical_above"]));

    let (_, report, _) = run(&["doctor", "--redis", &redis.url()], "metrics.t.scale = 0", "");
    assert_has(report, "metrics.t.scale: a `scale` of 0 would make every value 0");
}

#[test]
fn a_publication_needs_nothing_from_the_disk() {
    let redis = Redis::start();
    let setup = Keywall::on(&redis.url()).file("logo.svg", "<svg/>").file("token", "admin");
    let wall = setup.config("logo = 'logo.svg'\nadmin_token_file = 'token'").start();
    for name in ["logo.svg", "token"] {
        std::fs::remove_file(wall.dir.path().join(name)).unwrap();
    }
    publish(&wall.bearing("admin"), json!({ "title": "Lobby" })).expect(200);
    assert_has(wall.get("/").text, "<title>Lobby</title>");
}

#[test]
fn uploads_are_limited_in_kind_size_and_number() {
    let (_redis, wall) = Keywall::with_redis("");
    wall.post("uploads", "<script>").refuses(400, "is not an SVG");
    wall.post("uploads", format!("<svg>{}", " ".repeat(8 << 20))).refuses(413, "limit");
    let all = Vec::from_iter((0..100).map(|number| upload(&wall, &format!("<svg>{number}</svg>"))));
    wall.post("uploads", "<svg/>").refuses(409, "100 uploads");
    let address = all[0].replace("upload:", "uploads/");
    assert_has(wall.get(&address).headers["content-security-policy"].to_str().unwrap(), "sandbox");
    wall.delete(&address).expect(204);
    upload(&wall, "<svg/>");
}

#[test]
fn the_layout_hash_covers_what_pages_hold_and_no_secret() {
    let redis = Redis::start();
    let layout = |config: &str, subcommand| {
        let wall = Setup::new(subcommand).args(&["--redis", &redis.url()]).config(config).start();
        wall.socket("").until_status(|_| true)["layout"].take()
    };
    let usual = layout("write_token = 'a'", "serve");
    assert_eq!(
        layout(
            "write_token = 'b'\n[[notify]]\nformat = 'json'\nurl = 'http://127.0.0.1:1/'",
            "serve"
        ),
        usual
    );
    assert_ne!(layout("write_token = 'a'\nreadings_length = 5", "serve"), usual);
    assert_ne!(layout("write_token = 'a'", "demo"), usual);
}

#[test]
fn a_saved_file_is_judged_as_a_start_would_and_its_pictures_are_followed() {
    let (_redis, wall) = Keywall::with_redis("");
    for (saved, advice) in [
        ("mqtt = 'http://127.0.0.1:1'", "MQTT settings are not valid"),
        ("title = “大厅”", "quotation mark"),
        ("[panels.devices]\nlisten = '127.0.0.1:1'", "above the first [table]"),
        ("logo = 'logo.svg'", "cannot read logo.svg"),
    ] {
        wall.save_config(saved);
        let status =
            wall.socket("").until_status(|status| status["config"].to_string().contains(advice));
        assert_eq!(status["config"]["cause"], "invalid");
    }
    for (content, encoded) in [("<svg/>", "PHN2Zy8+"), ("<svg />", "PHN2ZyAvPg")] {
        std::fs::write(wall.dir.path().join("logo.svg"), content).unwrap();
        wait_until("the logo", || wall.get("/").text.contains(encoded));
    }
}
