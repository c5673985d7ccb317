use crate::support::*;

fn targets(target: &str, version: &Json) -> Json {
    let rows = json!([["007", target, ""], ["008", "0.10", "二线"]]);
    json!({ "columns": ["line", "target", "2030"], "rows": rows, "version": version })
}

#[test]
fn a_table_is_a_list_that_panels_read_with_its_digits() {
    let config = "panels.t = { kind = 'table', list = 'targets' }
        panels.sum = { kind = 'stat', list = 'targets', field = 'target', reduce = 'sum' }
        screens.s.areas = ['t sum']";
    let (_redis, wall) = Keywall::with_redis(config);
    let saved = wall.put("tables/targets", targets("19.90", &Json::Null)).expect(200);
    settles_on(Some(20.0), || wall.data("sum")["value"].as_f64());
    wait_until("the rows", || wall.data("t").to_string().contains("19.90"));
    assert_has(wall.data("t").to_string(), "\"007\"");
    assert_eq!(
        wall.get("lists/targets").json()["items"][0].to_string(),
        r#"{"line":"007","target":"19.90","2030":null}"#
    );
    assert_has(wall.get("console/keys?text=targ").json().to_string(), r#""list":"targets""#);

    let mut expected = targets("19.90", &saved["version"]);
    expected["is_replaced"] = false.into();
    assert_eq!(wall.get("tables/targets").expect(200), expected);

    let emptied = json!({ "columns": ["z", "a"], "rows": [], "version": saved["version"] });
    wall.put("tables/targets", emptied).expect(200);
    assert_eq!(wall.get("tables/targets").json()["columns"], json!(["z", "a"]));
    wall.delete("tables/targets").expect(204);
    wall.get("tables/targets").expect(404);
    let listing = wall.get("tables").json();
    assert_eq!([&listing["items"], &listing["program_lists"]], [&json!([]); 2]);
}

#[test]
fn of_several_saves_from_one_version_only_one_goes_through() {
    let (redis, wall) = Keywall::with_redis("");
    let other = Keywall::on(&redis.url()).start();
    let first = wall.put("tables/t", targets("0", &Json::Null)).expect(200)["version"].take();
    let instances: [&Http; 2] = [&wall, &other];
    let statuses: Vec<u16> = std::thread::scope(|scope| {
        let save = |number: usize| {
            let change = targets(&number.to_string(), &first);
            scope.spawn(move || instances[number % 2].put("tables/t", change).status)
        };
        Vec::from_iter((1..=6).map(save)).into_iter().map(|save| save.join().unwrap()).collect()
    });
    assert_eq!(statuses.iter().filter(|status| **status == 409).count(), 5, "{statuses:?}");
    let winner = (statuses.iter().position(|status| *status == 200).unwrap() + 1).to_string();
    assert_eq!(wall.get("tables/t").json()["rows"][0][1], winner);
    // The winner's answer may have been lost.
    wall.put("tables/t", targets(&winner, &first)).expect(200);
    wall.put("tables/t", targets("9", &Json::Null)).refuses(409, "someone else has saved");
    wall.delete(&format!("tables/t?version={}", first.as_str().unwrap())).expect(409);
    wall.delete("tables/t").expect(204);
    wall.put("tables/t", targets("9", &first)).refuses(409, "someone else has deleted");
}

#[test]
fn a_programs_list_is_replaced_only_when_asked() {
    let (_redis, wall) = Keywall::with_redis("");
    wall.put("lists/t", json!([1])).expect(204);
    assert_eq!(wall.get("tables").json()["program_lists"], json!(["t"]));
    wall.delete("tables/t").expect(404);
    let mut change = targets("1", &Json::Null);
    wall.put("tables/t", &change).refuses(409, "a program has put a list");
    assert_eq!(wall.get("lists/t").json()["items"], json!([1]));
    change["overwrite"] = true.into();
    let version = wall.put("tables/t", change).expect(200)["version"].take();

    wall.put("lists/t", json!([{ "line": "9", "extra": 2 }])).expect(204);
    wall.put("tables/t", targets("2", &version)).refuses(409, "a program has replaced");
    let opened = wall.get("tables/t").json();
    assert_eq!(opened["is_replaced"], true);
    assert_eq!(opened["rows"], json!([["9", "", "", "2"]]));
    wall.put("tables/t", targets("2", &opened["version"])).expect(200);
}

#[test]
fn a_list_that_the_settings_file_fills_cannot_be_a_table() {
    let (_redis, wall) =
        Keywall::with_redis("lists.t = { command = ['echo', '[1]'], every = '1h' }");
    let mut change = targets("1", &Json::Null);
    change["overwrite"] = true.into();
    wall.put("tables/t", change).refuses(400, "the settings file fills the list t");
    assert_eq!(wall.get("tables").json()["filled_lists"], json!(["t"]));
}

#[test]
fn a_backup_carries_a_table_with_its_columns() {
    let (redis, wall) = Keywall::with_redis("");
    wall.put("tables/full", targets("19.90", &Json::Null)).expect(200);
    wall.put("tables/empty", json!({ "columns": ["z", "a"], "rows": [] })).expect(200);
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("backup").display().to_string();
    let fresh = Redis::start();
    for (subcommand, url) in [("backup", redis.url()), ("restore", fresh.url())] {
        let (status, _, errors) = run(&[subcommand, &file, "--redis", &url], "", "");
        assert_eq!(status, 0, "{errors}");
    }
    let restored = Keywall::on(&fresh.url()).start();
    for path in ["tables/full", "tables/empty"] {
        assert_eq!(restored.get(path).expect(200), wall.get(path).json());
    }
}

#[test]
fn a_file_is_read_whole_or_refused_with_the_reason() {
    let (_redis, wall) = Keywall::with_redis("");
    let gbk = encoding_rs::GBK.encode("五月目标\r\n产线,目标\r\n一线,007\r\n").0.into_owned();
    let refusal = wall.send("POST", "console/sheet", gbk.clone()).expect(400);
    assert_eq!(refusal["field"], json!(["encoding"]));
    let sheet = wall.send("POST", "console/sheet?encoding=GBK", gbk).expect(200);
    assert_eq!(sheet["titles"], json!(["五月目标"]));
    assert_eq!(sheet["rows"], json!([["一线", "007"]]));
    wall.post("console/sheet", "a\n".repeat(5001)).expect(200);
    wall.post("console/sheet", "a\n".repeat(5002)).refuses(400, "at most 5000 rows");
    wall.post("console/sheet", "\n").refuses(400, "no cells");
    let long = json!({ "columns": ["a"], "rows": vec![["1"]; 5001] });
    wall.put("tables/t", long).refuses(400, "at most 5000 rows");
}

#[test]
fn only_the_admin_reaches_tables() {
    let redis = Redis::start();
    let tokens = ["--admin-token", "admin", "--notice-token", "staff"];
    let wall = Keywall::on(&redis.url()).args(&tokens).start();
    let table = targets("1", &Json::Null);
    wall.bearing("admin").put("tables/t", &table).expect(200);
    let staff = wall.bearing("staff");
    let answers = [
        staff.get("tables"),
        staff.get("tables/t"),
        staff.put("tables/t", &table),
        staff.delete("tables/t"),
        staff.post("console/sheet", "a"),
        wall.get("lists/t"),
    ];
    for answer in answers {
        assert!(matches!(answer.status, 401 | 403), "{answer:?}");
    }
}
