use crate::support::*;

fn total(http: &Http) -> Option<u64> {
    http.get("views").json()["total"].as_u64()
}

fn thousand_pages() -> Json {
    (0..1000).map(|n| (format!("p{n}"), json!(n % 3 + 1))).collect()
}

#[test]
fn views_add_up_by_page_and_reach_the_panel() {
    let (_redis, wall) = Keywall::with_redis(
        "views.names.42 = \"The answer\"\npanels.named = { kind = \"views\", only_named = true }",
    );
    for id in ["42", "blog/2024/a", "%2Fpricing", "中文标题", "中文标题"] {
        wall.post(&format!("views/{id}"), "").expect(202);
    }
    wall.post("views", json!({ "42": 9, "/pricing": "4" })).expect(202);
    settles_on(Some(18), || total(&wall));
    assert_eq!(wall.get("views//pricing").expect(200), json!({ "id": "/pricing", "total": 5 }));
    assert_eq!(wall.get("views/unseen").expect(200)["total"], 0);
    assert_eq!(
        column(&wall.get("views").json()["top"], "id"),
        json!(["42", "/pricing", "中文标题", "blog/2024/a"])
    );

    let data =
        wait_for("the panel", || Some(wall.data("views")).filter(|data| data["total"] == 18));
    let minutes = data["minutes"]["counts"].as_array().unwrap();
    assert_eq!((minutes.len(), minutes.iter().filter_map(Json::as_u64).sum()), (60, 18_u64));
    settles_on(json!([{ "id": "42", "name": "The answer", "total": 10 }]), || {
        wall.data("named")["top"].take()
    });

    wall.delete("views/42").expect(204);
    wall.delete("views/42").refuses(404, "no page");
    settles_on(json!(8), || wall.data("views")["total"].take());
}

#[test]
fn today_begins_at_midnight_in_the_configured_zone_and_old_series_expire() {
    // A zone in which it is now about noon.
    let minute = now_ms() / 60_000;
    let redis = Redis::start();
    let offset_hours = 12 - minute / 60 % 24;
    let midnight = minute - (minute + offset_hours * 60).rem_euclid(1440);
    let batch = json!({ "pages": [["a", 111]], "minutes": { (midnight - 1).to_string(): 100, midnight.to_string(): 10, minute.to_string(): 1 } });
    redis.send(&["RPUSH", "keywall:{views}:inbox", &batch.to_string()]);
    let wall =
        Keywall::on(&redis.url()).config(&format!("timezone = \"{offset_hours:+03}:00\"")).start();
    settles_on(json!([111, 11]), || {
        json!([wall.data("views")["total"], wall.data("views")["today"]])
    });
    let removed_at =
        format!("ZSCORE keywall:{{expiries}} keywall:{{views}}:minutes:{}", minute / 1440);
    wait_until("their time to be stored", || {
        redis.ask::<Option<i64>>(&removed_at) > Some(now_ms())
    });
}

#[test]
fn totals_are_exact_over_two_instances_with_redis_killed() {
    let mut redis = Redis::durable();
    let walls = [(); 2].map(|()| Keywall::on(&redis.url()).start());
    let mut rounds = 0;
    let mut view_until = |what: &str, done: &dyn Fn() -> bool| {
        wait_until(what, || {
            walls.iter().for_each(|wall| _ = wall.post("views", thousand_pages()).expect(202));
            rounds += 2;
            done()
        })
    };
    for _ in 0..3 {
        let before = wait_for("Redis", || total(&walls[0]));
        view_until("a fold to begin", &|| total(&walls[0]) > Some(before));
        redis.process.kill();
        view_until("both to notice", &|| {
            walls.iter().all(|wall| wall.get("/readyz").status == 503)
        });
        redis.restart();
    }
    settles_on((Some(rounds * 1999), 0), || {
        (total(&walls[1]), walls.iter().map(|wall| wall.metric("views_waiting")).sum())
    });
    assert_eq!(walls[0].get("views/p2").json()["total"], rounds * 3);
}

#[test]
fn a_batch_counts_once_when_replies_are_lost() {
    let redis = Redis::start();
    let relay = Relay::to(redis.port);
    let wall = Keywall::on(&relay.url()).start();
    wall.post("views/warm-up", "").expect(202);
    settles_on(Some(1), || total(&wall));
    // Only the push names its writer, and only the fold names these two keys together.
    for (round, mark) in
        [(1, "{views}:writer"), (2, "{views}:ranking\r\n$21\r\nkeywall:{views}:total")]
    {
        let lost_before = relay.lost_replies();
        relay.set(Fault::LoseReplyTo(mark));
        wall.post("views", thousand_pages()).expect(202);
        wait_until("replies to be lost", || relay.lost_replies() >= lost_before + 2);
        relay.set(Fault::None);
        settles_on((0, 0), || {
            (wall.metric("views_waiting"), redis.ask::<u32>("LLEN keywall:{views}:inbox"))
        });
        settles_on(Some(1 + round * 1999), || total(&wall));
    }
}

#[test]
fn an_outage_holds_views_up_to_the_limit_and_sigterm_flushes_or_says_what_was_lost() {
    let mut redis = Redis::durable();
    let [mut flushes, mut loses] =
        [(); 2].map(|()| Keywall::on(&redis.url()).config("limits.waiting_pages = 2").start());
    redis.process.kill();
    for wall in [&flushes, &loses] {
        wall.wait_for_state("views", "stale");
        wall.post("views", json!({ "a": 5, "b": 1 })).expect(202);
        wall.post("views/c", "").refuses(503, "limits.waiting_pages");
        wall.post("views/a", "").expect(202);
    }
    assert!(loses.process.stop().success());
    assert_has(loses.process.log(), "7 page views were lost");
    redis.restart();
    assert!(flushes.process.stop().success());
    assert_eq!(redis.ask::<u32>("GET keywall:{views}:total"), 7);
}

#[test]
fn strangers_ids_are_bounded() {
    let (_redis, wall) = Keywall::with_redis("limits.pages = 2\nviews.allow = \"p[0-9]+\"");
    wall.post("views/p1-and-graffiti", "").refuses(400, "views.allow");
    wall.post(&format!("views/p{}", "1".repeat(1024)), "").refuses(400, "1024 bytes");
    wall.post("views", json!({ "p1": 1, "p2": -1 })).refuses(400, "\"p2\"");
    wall.post("views", json!({ "p1": 1, "p2": 2 })).expect(202);
    settles_on(Some(3), || total(&wall));
    wall.post("views", json!({ "p1": 4, "p3": 10, "p4": 10 })).expect(202);
    settles_on(
        json!([{ "id": "other", "total": 20 }, { "id": "p1", "total": 5 }, { "id": "p2", "total": 2 }]),
        || wall.get("views").json()["top"].take(),
    );
}

/// Posts views of `count` pages, whose ids are padded to `id_bytes`. Returns the grand total.
fn view_new_pages(wall: &Http, count: u64, id_bytes: usize) -> u64 {
    let expected = total(wall).unwrap() + count;
    for first in (0..count).step_by(5000) {
        let pages = (first..first + 5000).map(|n| (format!("{n:x>id_bytes$}"), json!(1)));
        wall.post("views", pages.collect::<Json>()).expect(202);
    }
    settles_on(Some(expected), || total(wall));
    expected
}

#[test]
fn a_flood_of_long_ids_leaves_a_small_redis_to_its_application() {
    let redis = Redis::with("maxmemory 32mb\nmaxmemory-policy volatile-lru");
    let sessions =
        "for n = 1, 10000 do redis.call('SET', 'session:' .. n, ARGV[1], 'EX', 3600) end";
    redis.send(&["EVAL", sessions, "0", &"s".repeat(200)]);
    let wall = Keywall::on(&redis.url()).start();
    view_new_pages(&wall, 40_000, 1000);
    assert_eq!(redis.info("evicted_keys"), "0");
    let peak: u64 = redis.info("used_memory_peak").parse().unwrap();
    assert!(peak < 24 << 20, "{peak}");
    wall.process.wait_for_log("new pages have no room");
    assert_has(run(&["doctor", "--redis", &redis.url()], "", "").1, "counted under `other`");
    let pages: Vec<u64> = redis.ask("HVALS keywall:{views}:pages");
    assert_eq!(
        (pages.iter().sum::<u64>(), wall.get("views").json()["top"][0]["id"].take()),
        (40_000, json!("other"))
    );
}

#[test]
fn a_hundred_thousand_articles_fit_a_small_redis_and_a_deleted_page_makes_room() {
    let redis = Redis::with("maxmemory 32mb");
    let wall = Keywall::on(&redis.url()).start();
    view_new_pages(&wall, 100_000, 50);
    assert_eq!(redis.ask::<u32>("HLEN keywall:{views}:pages"), 100_000);

    let (redis, wall) = Keywall::with_redis("limits.pages_mib = 1");
    let total_then = view_new_pages(&wall, 5000, 1000);
    let kept: Vec<String> = redis.ask("HKEYS keywall:{views}:pages");
    assert!((700..1000).contains(&kept.len()), "{}", kept.len());
    for id in kept.iter().filter(|id| *id != "other").take(2) {
        wall.delete(&format!("views/{id}")).expect(204);
    }
    wall.post(&format!("views/{}", "y".repeat(1000)), "").expect(202);
    settles_on(Some(total_then - 1), || total(&wall));
    assert_eq!(wall.get(&format!("views/{}", "y".repeat(1000))).json()["total"], 1);
}

#[test]
fn export_streams_every_total_and_keeps_formulas_as_text() {
    let (_redis, wall) = Keywall::with_redis("");
    wall.post("views", (0..3000).map(|n| (format!("p{n}"), json!(1))).collect::<Json>())
        .expect(202);
    wall.post("views", json!({ "=1+1": 7, "a,\"标题\"": 8 })).expect(202);
    settles_on(Some(3015), || total(&wall));
    wall.post("views", json!({ "p7": 99 })).expect(202);
    settles_on(json!(["p7", "a,\"标题\"", "=1+1"]), || {
        column(&wall.get("views").json()["top"], "id").as_array().unwrap()[..3].into()
    });
    let export =
        |format| run(&["views", "export", "--url", &wall.url, "--format", format], "", "").1;
    let csv = export("CSV");
    let lines = export("jsonl");
    assert!(
        csv.starts_with("id,total\n")
            && csv.contains("\n'=1+1,7\n")
            && csv.contains("\n\"a,\"\"标题\"\"\",8\n")
    );
    assert_has(&lines, r#"{"id":"=1+1","total":7}"#);
    assert_eq!((csv.lines().count(), lines.lines().count()), (3003, 3002));
}

#[test]
fn another_programs_counters_are_scanned_under_plain_and_java_names() {
    let (redis, wall) = Keywall::with_redis("panels.views = { prefix = \"article[1]:\", top = 2 }");
    redis.send(&["EVAL", "for n=1,5000 do redis.call('SET','article[1]:'..n,1) end", "0"]);
    redis.run(
        "MSET article[1]:hot 70 article[1]:text words article1:stranger 999 my-article[1]:x 999",
    );
    redis.run("HSET article[1]:hash a 1");
    redis.send(&[b"SET".to_vec(), java("article[1]:中文"), b"30".to_vec()]);
    settles_on(json!(5100), || wall.data("views")["total"].take());
    assert_eq!(
        wall.data("views")["top"],
        json!([{ "id": "hot", "total": 70 }, { "id": "中文", "total": 30 }])
    );
    settles_on(json!([2, "article[1]:hash is not a string"]), || {
        let data = wall.data("views");
        json!([data["unreadable"], data["unreadable_reason"]])
    });
}

#[test]
fn csv_keeps_an_id_in_one_cell_whatever_a_spreadsheet_splits_on() {
    let (_redis, wall) = Keywall::with_redis("");
    let long = "页".repeat(90);
    let cases = [
        ("a;=1+1", "\"a;=1+1\""),
        ("a|=1+1", "\"a|=1+1\""),
        ("a =1+1", "\"a =1+1\""),
        ("=1;=2", "\"'=1;=2\""),
        ("＝1+1", "'＝1+1"),
        ("/plain-path", "/plain-path"),
        (&long, &long),
    ];
    wall.post("views", cases.iter().map(|(id, _)| (*id, 1)).collect::<Json>()).expect(202);
    settles_on(Some(cases.len() as u64), || total(&wall));
    let csv = run(&["views", "export", "--url", &wall.url], "", "").1;
    cases.iter().for_each(|(_, cell)| assert_has(&csv, &format!("\n{cell},1\n")));
}
