mod last_good;

use crate::support::*;

const LOBBY: &str = "title = \"One\"\n[panels.orders]\nkind = \"stat\"\nkey = \"a\"\n[screens.lobby]\nareas = [\"readings orders\"]\n";

#[test]
fn a_mistake_stops_a_start_and_is_reported_with_its_line() {
    let (code, _, error) = run(
        &["serve"],
        "
titel = 'x'",
        "",
    );
    assert_eq!(code, 1);
    assert_has(error, "keywall.toml, line 2: unknown setting `titel`; did you mean `title`?");
}

#[test]
fn a_file_as_people_save_it_reads_like_a_clean_one() {
    let messy = "\u{feff}Title = \"大厅\"\r\nTHEME = \"Light\"\r\nlanguage = \"zh_CN\"\r\nreadings-length = 2\r\n\r\n\
        [Panels.orders]\r\nKind = \"Stat\"\r\nkey = \"a\"\r\nwarnAbove = 1\r\n[screens.a]\r\nareas = [\"Readings, orders\", \"\"]\r\n";
    let (redis, wall) = Keywall::with_redis(messy);
    redis.run("SET a 2");
    settles_on(json!("high"), || wall.data("orders")["alarm"].take());
    let page = wall.get("/").text;
    assert!(
        ["<h1>大厅", "lang=\"zh-CN\" data-theme=\"light\"", "data-length=\"2\""]
            .iter()
            .all(|part| page.contains(part)),
        "{page}"
    );
}

#[test]
fn flags_beat_variables_which_beat_the_file() {
    let redis = Redis::start();
    let mut setup = Keywall::on(&redis.url())
        .config("prefix = \"file\"\nreadings_length = 1\nchanges = \"polling\"");
    setup.command.env("KEYWALL_PREFIX", "variable").env("KEYWALL_CHANGES", "tracking");
    let wall = setup.args(&["--prefix", "flag"]).start();
    wall.post("readings", format!("[{},{}]", reading("a", 1), reading("a", 2))).expect(200);
    assert_eq!(redis.ask::<u32>("LLEN flag:{readings}"), 1);
    assert_eq!(wall.get("/readyz").json()["changes"], "tracking");
}

#[test]
fn a_saved_file_applies_a_bad_one_does_not_and_a_restart_is_asked_for() {
    let (redis, wall) = Keywall::with_redis(LOBBY);
    redis.run("MSET a 1 b 2");
    let mut socket = wall.socket("?screen=lobby");
    wall.save_config(&LOBBY.replace("\"a\"", "\"b\""));
    socket.until(|message| message["data"]["value"] == 2);

    wall.save_config(&LOBBY.replace("title", "titel"));
    let status = socket.until_status(|status| status["config"]["cause"] == "invalid");
    assert_has(status["config"]["reason"].as_str().unwrap(), "line 1");
    assert_eq!(wall.data("orders")["value"], 2);

    wall.save_config(&format!("readings_length = 5\n{}", LOBBY.replace("One", "Two")));
    let status = socket.until_status(|status| status["config"]["cause"] == "restart");
    assert_has(status["config"]["reason"].as_str().unwrap(), "readings_length");
    let page = wall.get("/s/lobby").text;
    assert!(page.contains("<h1>Two") && page.contains("data-length=\"10\""), "{page}");

    wall.save_config("");
    assert_eq!(socket.close_code(), 1012);
    wall.get("panels/orders").refuses(404, "no panel");
    wall.get("/s/lobby").refuses(404, "default");
}

#[test]
fn init_writes_a_file_whose_every_example_is_valid_and_never_overwrites() {
    let dir = tempfile::TempDir::new().unwrap();
    assert!(keywall(&dir).arg("init").finish("").status.success());
    assert!(!keywall(&dir).arg("init").finish("").status.success());
    let written = std::fs::read_to_string(dir.path().join("keywall.toml")).unwrap();
    let is_example = |line: &&str| {
        (line.contains(" = ") || line.starts_with(['[', ']', ' ']))
            && !line.contains("_file")
            && !line.contains("logo")
    };
    let examples: Vec<_> =
        written.lines().map(|line| line.trim_start_matches("# ")).filter(is_example).collect();
    for config in [written.clone(), examples.join("\n")] {
        assert_eq!(run(&["decode"], &config, "1").2, "");
    }
}

#[test]
fn stat_reads_a_number_from_any_kind_of_key() {
    let keys = ["string", "hash", "list", "set", "zset", "stream", "java"];
    let panel = |key| {
        format!(
            "panels.{key} = {{ kind = 'stat', key = '{key}'{} }}\n",
            if key == "hash" { ", field = 'f'" } else { "" }
        )
    };
    let (redis, wall) = Keywall::with_redis(&keys.map(panel).concat());
    let values = || keys.map(|key| wall.data(key)["value"].take()).into_iter().collect::<Json>();
    assert_eq!(values(), Json::from([(); 7]));
    for command in [
        "SET string -12.5",
        "HSET hash f \"7\"",
        "RPUSH list a b",
        "SADD set a b c",
        "ZADD zset 1 a",
        "XADD stream * a 1",
    ] {
        redis.run(command);
    }
    redis.send(&[b"SET".to_vec(), java("java"), java("42")]);
    settles_on(json!([-12.5, 7, 2, 3, 1, 1, 42]), values);
    redis.run("DEL list");
    settles_on(json!(0), || wall.data("list")["value"].take());
    redis.run("SET string soon");
    settles_on(json!("soon"), || wall.data("string")["value"].take());
}
