use crate::support::*;

#[test]
fn a_list_is_paged_in_order_with_its_items_exact() {
    let (_redis, wall) = Keywall::with_redis("limits.lists = 1");
    wall.put("lists/offers", Json::from_iter(0..100_000)).expect(204);
    assert_eq!(
        wall.get("lists/offers?page=3&size=2").expect(200),
        json!({ "items": [4, 5], "total": 100_000, "page": 3, "size": 2 })
    );
    assert_eq!(wall.get("lists/offers?page=10001").expect(200)["items"], json!([]));
    for (query, name) in
        [("page=0", "`page`"), ("page=x", "`page`"), ("size=-1", "`size`"), ("size=1001", "`size`")]
    {
        wall.get(&format!("lists/offers?{query}")).refuses(400, name);
    }
    wall.put("lists/offers", Json::from_iter(0..100_001)).refuses(400, "at most 100000");
    wall.put("lists/offers", "{}").refuses(400, "JSON array");
    wall.put("lists/second", "[]").refuses(409, "limits.lists");
    assert_eq!(wall.get("lists/offers").json()["total"], 100_000);

    wall.put("lists/offers", "\u{feff}[{\"id\":18446744073709551616},1.10]\r\n").expect(204);
    assert_has(wall.get("lists/offers").text, r#"[{"id":18446744073709551616},1.10]"#);
    wall.put("lists/offers", "[]").expect(204);
    assert_eq!(wall.get("lists/offers").json()["total"], 0);
    wall.delete("lists/offers").expect(204);
    wall.put("lists/second", "[]").expect(204);
}

#[test]
fn no_reader_sees_a_bad_page_in_a_replace_storm() {
    let (redis, first) = Keywall::with_redis("");
    let second = Keywall::on(&redis.url()).start();
    // Each item names its version's length, and its own place.
    let version = |length: u64| (0..length).map(|place| json!([length, place])).collect::<Json>();
    first.put("lists/hot", version(1500)).expect(204);
    std::thread::scope(|scope| {
        let storm = |(wall, base): (&Keywall, u64)| {
            (0..25).for_each(|n| _ = wall.put("lists/hot", version(base + n * 61)).expect(204))
        };
        let writers = [(&first, 1100), (&second, 2100), (&first, 3100)]
            .map(|writer| scope.spawn(move || storm(writer)));
        let mut versions = std::collections::HashSet::new();
        while !writers.iter().all(|writer| writer.is_finished()) {
            let page = second.get("lists/hot?page=34&size=30").expect(200);
            assert_eq!(
                page["items"],
                (990..1020).map(|place| json!([page["total"], place])).collect::<Json>()
            );
            versions.insert(page["total"].as_u64());
        }
        assert!(versions.len() > 3);
    });
    assert!(redis.ask::<Vec<String>>("KEYS *draft*").is_empty());
}

#[test]
fn a_replace_that_fails_halfway_leaves_the_old_list_and_no_lasting_litter() {
    let redis = Redis::start();
    let relay = Relay::to(redis.port);
    let wall = Keywall::on(&relay.url()).start();
    wall.put("lists/l", "[1,2]").expect(204);
    relay.set(Fault::LoseReplyTo("halfway"));
    wall.put(
        "lists/l",
        (0..3000).map(|n| if n == 1500 { json!("halfway") } else { json!(n) }).collect::<Json>(),
    )
    .refuses(503, "Redis");
    settles_on(json!([1, 2]), || wall.get("lists/l").json()["items"].take());
    for draft in redis.ask::<Vec<String>>("KEYS *draft*") {
        assert!((1..=30).contains(&redis.ask::<i64>(&format!("TTL {draft}"))));
    }
}

#[test]
fn one_instance_runs_the_refresh_and_a_failure_keeps_the_old_list() {
    let redis = Redis::start();
    let folder = tempfile::TempDir::new().unwrap();
    let script = "cd $0; mkdir running || touch overlap; echo >> runs; sleep 0.1; rmdir running; cat list || sleep 600";
    let config = format!(
        "[lists.featured]\ncommand = ['sh', '-c', '{script}', '{}']\nevery = '100ms'\ntimeout = '2s'",
        folder.path().display()
    );
    let file = |name| folder.path().join(name);
    std::fs::write(file("list"), r#"["first"]"#).unwrap();
    let walls = [(); 2].map(|()| Keywall::on(&redis.url()).config(&config).start());
    wait_until("several runs", || std::fs::read(file("runs")).is_ok_and(|runs| runs.len() > 8));
    assert!(!file("overlap").exists());

    std::fs::remove_file(file("list")).unwrap();
    let panel = wait_for("the failure to show", || {
        Some(walls[1].panel("featured")).filter(|panel| panel["cause"] == "refresh")
    });
    assert!(panel["data"]["items"] == json!([["first"]]) && panel["read_at"].is_number());
    assert_has(walls[0].process.log() + &walls[1].process.log(), "timed out");
    std::fs::write(file("list"), r#"["second"]"#).unwrap();
    settles_on(json!([[["second"]], "live"]), || {
        let panel = walls[0].panel("featured");
        json!([panel["data"]["items"], panel["state"]])
    });
}

#[test]
fn the_panel_shows_any_list_and_explains_java_objects() {
    let config = r#"panels.featured = { key = "offers", columns = ["title", "/price/yuan"] }"#;
    let (redis, wall) = Keywall::with_redis(config);
    let jackson =
        br#"["com.shop.Offer",{"title":"Tea","price":{"yuan":["java.math.BigDecimal",9.5]}}]"#;
    redis.send(&[
        b"RPUSH".to_vec(),
        java("offers"),
        jackson.to_vec(),
        java("纯文本"),
        b"\xAC\xED\x00\x05\x73\x72".to_vec(),
    ]);
    let mut socket = wall.socket("?panels=featured");
    let message =
        socket.until(|message| message["data"]["items"] == json!([["Tea", "9.5"], ["纯文本"]]));
    assert_has(
        message["data"]["unreadable_reason"].as_str().unwrap(),
        "GenericJackson2JsonRedisSerializer",
    );
}

#[test]
fn large_pages_that_nobody_reads_hold_a_bounded_amount_of_memory() {
    use std::io::{Read, Write};
    let (redis, wall) = Keywall::with_redis("");
    let fill =
        "for n = 1, 1000 do redis.call('RPUSH', KEYS[1], '\"' .. ('x'):rep(60000) .. '\"') end";
    redis.send(&["EVAL", fill, "1", "keywall:list:{big}"]);
    // On a busy machine, that holds Redis for long enough to count as an outage.
    settles_on(200, || wall.get("lists/big?size=1").status);
    let ask = || {
        let mut client = connect(wall.port);
        client
            .write_all(b"GET /api/v1/lists/big?size=1000 HTTP/1.1\r\nHost: localhost\r\n\r\n")
            .unwrap();
        let mut start = [0; 12];
        client.read_exact(&mut start).unwrap();
        (client, String::from_utf8_lossy(&start[9..]).into_owned())
    };
    let mut stalled: Vec<_> = (0..5).map(|_| ask()).collect();
    assert_eq!(
        Vec::from_iter(stalled.iter().map(|(_, status)| status)),
        ["200", "200", "200", "200", "503"]
    );
    stalled.clear();
    settles_on("200".to_owned(), || ask().1);
}

#[test]
fn a_mended_refresh_runs_at_the_next_start_and_an_unchanged_one_waits() {
    let config = |script: &str| {
        format!("[lists.l]\ncommand = ['sh', '-c', '{script}']\nevery = '1h'\ntimeout = '1h'")
    };
    let (redis, mut wall) = Keywall::with_redis(&config("touch began; sleep 600"));
    let items = |wall: &Keywall| wall.get("lists/l").json()["items"].take();
    let turn_ends =
        || wait_until("the turn to end", || redis.ask::<i64>("TTL keywall:list:{l}:turn") <= 3600);
    wait_until("the command to hang", || wall.dir.path().join("began").exists());
    for number in [1, 2] {
        wall.save_config(&config(&format!("echo [{number}]")));
        wall.restart();
        settles_on(json!([number]), || items(&wall));
    }

    // Here the fault is outside the settings, which stay the same.
    wall.save_config(&config("cat list"));
    wall.restart();
    wall.process.wait_for_log("was not refreshed");
    turn_ends();
    std::fs::write(wall.dir.path().join("list"), "[3]").unwrap();
    wall.restart();
    settles_on(json!([3]), || items(&wall));
    turn_ends();

    std::fs::write(wall.dir.path().join("list"), "[4]").unwrap();
    let witness = "\n[lists.m]\ncommand = ['sh', '-c', 'sleep 0.5; echo [5]']\nevery = '1h'";
    wall.save_config(&(config("cat list") + witness));
    wall.restart();
    settles_on(json!([5]), || wall.get("lists/m").json()["items"].take());
    assert_eq!(items(&wall), json!([3]));
}

#[test]
fn a_replaced_list_of_several_blocks_starts_from_its_first() {
    let (_redis, wall) =
        Keywall::with_redis("panels.featured = { page_size = 50, turn_every = \"500ms\" }");
    let replace = |name: &str| {
        let items = Vec::from_iter((0..2000).map(|n| format!("{name}-{n}")));
        wall.send("PUT", "lists/featured", json!(items).to_string()).expect(204);
    };
    replace("old");
    wait_until("a middle block", || {
        matches!(wall.data("featured")["first"].as_u64(), Some(500 | 1000))
    });
    replace("new");
    let first_row = wait_for("the new list", || {
        let data = wall.data("featured");
        data["items"][0][0].as_str().filter(|text| text.starts_with("new")).map(String::from)
    });
    assert_eq!(first_row, "new-0");
}
