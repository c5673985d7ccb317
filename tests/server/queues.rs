use crate::support::*;

pub fn enqueue(http: &Http, job: Json) -> String {
    http.post("queues/q/jobs", job).expect(201)["id"].as_str().unwrap().to_owned()
}

pub fn claim(http: &Http) -> Json {
    http.post("queues/q/claim", json!({ "wait_ms": 30_000 })).expect(200)
}

/// Sends `verb` for a claimed job, with `body` and its token.
pub fn report(http: &Http, job: &Json, verb: &str, mut body: Json) -> Answer {
    body["token"] = job["token"].clone();
    http.post(&format!("queues/q/jobs/{}/{verb}", job["id"].as_str().unwrap()), body)
}

/// Ready, delayed, active and dead.
pub fn counts(http: &Http) -> [u64; 4] {
    let counts = http.get("queues/q").json();
    ["ready", "delayed", "active", "dead"].map(|state| counts[state].as_u64().unwrap_or(u64::MAX))
}

#[test]
fn jobs_come_in_order_with_their_exact_payloads_through_a_retry() {
    let (_redis, wall) = Keywall::with_redis("");
    let payloads = [
        r#"{"n":9223372036854775807,"e":[],"f":1.10,"s":"中\u0000\""}"#,
        "null",
        "\"same\"",
        "\"same\"",
    ];
    for payload in payloads {
        wall.post("queues/q/jobs", format!(r#"{{"payload":{payload},"type":"mail"}}"#)).expect(201);
    }
    for attempt in [1, 2] {
        for payload in payloads {
            let answer = wall.post("queues/q/claim", "");
            assert_has(
                &answer.text,
                &format!(r#""type":"mail","payload":{payload},"attempt":{attempt}"#),
            );
            report(
                &wall,
                &answer.json(),
                if attempt == 1 { "fail" } else { "ack" },
                json!({ "delay_ms": 0 }),
            )
            .expect(204);
        }
    }
    wall.post("queues/q/claim", json!({ "wait_ms": 50 })).expect(204);
    assert_eq!(counts(&wall), [0; 4]);
}

#[test]
fn a_callers_id_is_one_job_for_the_stated_period() {
    let (_redis, wall) = Keywall::with_redis("queues.brief.remember_ids = \"300ms\"");
    assert_eq!(
        enqueue(&wall, json!({ "payload": 1, "id": 9_007_199_254_740_993_u64 })),
        "9007199254740993"
    );
    report(&wall, &claim(&wall), "ack", json!({})).expect(204);
    wall.post("queues/q/jobs", json!({ "payload": 2, "id": "9007199254740993" })).expect(200);
    assert_eq!(counts(&wall), [0; 4]);
    let again = || wall.post("queues/brief/jobs", json!({ "payload": 1, "id": "a" })).status;
    assert_eq!(again(), 201);
    settles_on(201, again);
}

#[test]
fn an_expired_lease_is_redelivered_and_its_token_refused() {
    let (_redis, wall) = Keywall::with_redis("");
    enqueue(&wall, json!({ "payload": 1, "max_attempts": 2 }));
    let first = wall.post("queues/q/claim", json!({ "lease_ms": 100 })).expect(200);
    let second = claim(&wall);
    assert_eq!((&second["id"], &second["attempt"]), (&first["id"], &json!(2)));
    for verb in ["ack", "fail", "extend"] {
        report(&wall, &first, verb, json!({})).refuses(409, "lease was lost");
    }
    report(&wall, &second, "extend", json!({ "lease_ms": 1 })).expect(204);
    settles_on([0, 0, 0, 1], || counts(&wall));
    assert_eq!(wall.get("queues/q/dead").json()["items"][0]["error"], "the lease expired");
}

#[test]
fn failures_back_off_and_end_in_a_dead_list_that_can_be_paged_retried_and_purged() {
    let (_redis, wall) =
        Keywall::with_redis("queues.q = { max_attempts = 3, backoff = \"150ms\" }");
    enqueue(&wall, json!({ "payload": 1, "id": "a" }));
    let mut not_before = 0;
    for wait in [150, 300, 0] {
        let job = claim(&wall);
        assert!(now_ms() >= not_before);
        not_before = now_ms() + wait;
        report(&wall, &job, "fail", json!({ "error": "坏了" })).expect(204);
    }
    for id in ["b", "c", "d"] {
        enqueue(&wall, json!({ "payload": id, "id": id }));
        report(&wall, &claim(&wall), "fail", json!({ "retry": false })).expect(204);
    }
    let page = wall.get("queues/q/dead?page=2&size=3").expect(200);
    let dead = &page["items"][0];
    assert_eq!(
        json!([page["total"], dead["id"], dead["attempts"], dead["error"]]),
        json!([4, "a", 3, "坏了"])
    );
    wall.post("queues/q/dead/a/retry", "").expect(204);
    wall.delete("queues/q/dead/b").expect(204);
    wall.delete("queues/q/dead/b").refuses(404, "no dead job");
    wall.delete("queues/q/dead/").refuses(400, "id is missing");
    assert_eq!(wall.post("queues/q/dead/retry", "").expect(200), json!({ "retried": 2 }));
    assert_eq!(counts(&wall), [3, 0, 0, 0]);
    let revived = claim(&wall);
    assert_eq!(revived["attempt"], 1);
    report(&wall, &revived, "fail", json!({ "retry": false })).expect(204);
    assert_eq!(wall.delete("queues/q/dead").expect(200), json!({ "purged": 1 }));
}

#[test]
fn delayed_jobs_come_once_and_never_early_with_two_instances() {
    let (redis, first) = Keywall::with_redis("");
    let second = Keywall::on(&redis.url()).start();
    let jobs: Json = (0..300)
        .map(|n| now_ms() + 500 + n * 3)
        .map(|due| json!({ "payload": due, "run_at": due }))
        .collect();
    assert_eq!(first.post("queues/q/batch/jobs", jobs).expect(201)["created"], 300);
    let mut ids = std::collections::HashSet::new();
    while ids.len() < 300 {
        let batch = second
            .post("queues/q/batch/claim", json!({ "wait_ms": 30_000, "count": 50 }))
            .expect(200);
        for job in batch["jobs"].as_array().unwrap() {
            assert!(
                job["payload"].as_i64().unwrap() <= now_ms() && ids.insert(job["id"].to_string()),
                "{job}"
            );
        }
        assert_eq!(first.post("queues/q/batch/ack", &batch).expect(200)["lost"], json!([]));
        assert_eq!(first.post("queues/q/batch/ack", &batch).expect(200)["acked"], 0);
    }
    assert_eq!(counts(&first), [0; 4]);
}

#[test]
fn jobs_due_together_keep_their_order() {
    let (_redis, wall) = Keywall::with_redis("");
    let jobs: Json = (0..50).map(|n| json!({ "payload": n, "delay_ms": 50 })).collect();
    wall.post("queues/q/batch/jobs", jobs).expect(201);
    for n in 0..50 {
        assert_eq!(claim(&wall)["payload"], n);
    }
}

#[test]
fn a_delayed_job_can_be_cancelled_or_rescheduled() {
    let (redis, wall) = Keywall::with_redis("timezone = \"Asia/Shanghai\"");
    enqueue(&wall, json!({ "payload": 1, "id": "订单/1", "delay_ms": 3_600_000 }));
    let kept = enqueue(&wall, json!({ "payload": 2, "run_at": "2030-01-31 08:00" }));
    wall.delete("queues/q/jobs/订单%2F1").expect(204);
    wall.delete("queues/q/jobs/订单%2F1").refuses(404, "no delayed job");
    assert_eq!(
        redis.ask::<Vec<(String, i64)>>("ZRANGE keywall:queue:{q}:delayed 0 -1 WITHSCORES")[0].1,
        1_896_048_000_000
    );
    wall.post(&format!("queues/q/jobs/{kept}/reschedule"), json!({ "delay_ms": 20.5 })).expect(204);
    assert_eq!(claim(&wall)["payload"], 2);
    assert_eq!(redis.ask::<u8>("EXISTS keywall:queue:{q}:index"), 0);
}

#[test]
fn plain_redis_producers_and_consumers_work_too() {
    let redis = Redis::start();
    redis.run("ZADD keywall:queue:{early}:delayed 1 from-before-the-start");
    let wall = Keywall::on(&redis.url()).config("queues.q.type_at = \"/kind\"").start();
    assert_eq!(
        redis.ask::<(String, String)>("BLPOP keywall:queue:{early}:ready 30").1,
        "from-before-the-start"
    );

    redis.send(&[
        &b"RPUSH"[..],
        b"keywall:queue:{q}:ready",
        br#"{"kind":"sms"}"#,
        b"text",
        b"\xff\x00",
        br#"{"payload":1,"id":"x","keywall":1}"#,
    ]);
    redis.run(&format!("ZADD keywall:queue:{{q}}:delayed {} later", now_ms() + 200));
    let jobs: Json = (0..5).map(|_| claim(&wall)).collect();
    assert_eq!(column(&jobs, "payload"), json!([{ "kind": "sms" }, "text", "/wA=", 1, "later"]));
    assert_eq!(
        json!([jobs[0]["type"], jobs[2]["encoding"], jobs[3]["id"]]),
        json!(["sms", "base64", "x"])
    );
    report(&wall, &jobs[2], "fail", json!({ "delay_ms": 0 })).expect(204);
    let again = claim(&wall);
    assert_eq!(
        json!([again["id"], again["encoding"], again["attempt"]]),
        json!([jobs[2]["id"], "base64", 2])
    );

    let id = enqueue(&wall, json!({ "payload": [1], "type": "t" }));
    let item: Json =
        serde_json::from_str(&redis.ask::<(String, String)>("BLPOP keywall:queue:{q}:ready 30").1)
            .unwrap();
    assert_eq!(
        json!([item["keywall"], item["id"], item["type"], item["payload"]]),
        json!([1, id, "t", [1]])
    );
}

#[test]
fn waiting_claims_cost_no_redis_connection() {
    let (redis, wall) = Keywall::with_redis("");
    std::thread::scope(|scope| {
        let claims: Vec<_> =
            (0..40).map(|_| scope.spawn(|| claim(&wall)["payload"].as_u64().unwrap())).collect();
        settles_on(40, || wall.metric("claims_waiting"));
        assert!(redis.info("connected_clients").parse::<u32>().unwrap() < 6);
        redis.run(&format!("RPUSH keywall:queue:{{q}}:ready{}", " 1".repeat(40)));
        assert_eq!(claims.into_iter().map(|claim| claim.join().unwrap()).sum::<u64>(), 40);
    });
}

#[test]
fn another_programs_zset_is_promoted_on_request_with_its_members_untouched() {
    let (redis, _wall) =
        Keywall::with_redis("[[promote]]\nfrom = \"later\"\nto = \"now\"\nscore = \"seconds\"");
    let due = now_ms() + 400;
    redis.send(&[
        &b"ZADD"[..],
        b"later",
        (due as f64 / 1000.0).to_string().as_bytes(),
        b"\xac\xed{",
        b"4102444800",
        b"distant",
    ]);
    assert_eq!(redis.ask::<(String, Vec<u8>)>("BLPOP now 30").1, b"\xac\xed{");
    assert!(now_ms() >= due);
    assert_eq!(redis.ask::<u32>("ZCARD later"), 1);

    redis.run("DEL later");
    redis.send(&[b"ZADD".to_vec(), java("later"), b"1".into(), java("job")]);
    settles_on(Some(java("job")), || redis.try_send(&[b"LPOP".to_vec(), java("now")]).unwrap());
}

#[test]
fn bad_requests_name_their_cause_and_change_nothing() {
    let (_redis, wall) = Keywall::with_redis("limits.queues = 1");
    let refused = [
        (json!({}), "`payload`"),
        (json!({ "payload": 1, "delay": 5 }), "`delay`"),
        (json!({ "payload": 1, "delay_ms": 5, "run_at": 5 }), "not both"),
        (json!({ "payload": 1, "run_at": "soon" }), "`run_at`"),
        (json!({ "payload": 1, "delay_ms": u64::MAX }), "ten years"),
        (json!({ "payload": 1, "delay_ms": -1 }), "delay_ms"),
        (json!({ "payload": 1, "max_attempts": 0 }), "max_attempts"),
        (json!({ "payload": 1, "id": "" }), "job id"),
        (json!({ "payload": "x".repeat(300_000) }), "262144"),
    ];
    for (job, cause) in refused {
        wall.post("queues/q/jobs", &job).refuses(400, cause);
        wall.post("queues/q/batch/jobs", json!([{ "payload": 0 }, job])).refuses(400, cause);
    }
    wall.post("queues/q/jobs", format!("{{\"payload\":{}{}}}", "[".repeat(99), "]".repeat(99)))
        .refuses(400, "64 levels");
    wall.post("queues/q/batch/jobs", Json::from(vec![json!({ "payload": 0 }); 1001]))
        .refuses(400, "at most 1000");
    wall.post("queues/q/claim", json!({ "lease_ms": 0 })).refuses(400, "`lease_ms`");
    wall.post("queues/a%7Db/jobs", json!({ "payload": 1 })).refuses(400, "not a valid name");
    assert_eq!(counts(&wall), [0; 4]);

    enqueue(&wall, json!({ "payload": 1 }));
    wall.post("queues/second/jobs", json!({ "payload": 1 })).refuses(409, "limits.queues");
    wall.delete("queues/q").refuses(409, "still has jobs");
    report(&wall, &claim(&wall), "ack", json!({})).expect(204);
    wall.delete("queues/q").expect(204);
    wall.post("queues/second/jobs", json!({ "payload": 1 })).expect(201);
}

#[test]
fn cancelling_frees_an_id_and_reaches_every_job_that_waits_under_it() {
    let (redis, wall) = Keywall::with_redis("");
    let job = json!({ "payload": 1, "id": "x", "run_at": now_ms() + 3_600_000 });
    enqueue(&wall, job.clone());
    wall.delete("queues/q/jobs/x").expect(204);
    enqueue(&wall, job.clone());

    let again = |job: Json| {
        redis.run("DEL keywall:queue:{q}:ids");
        enqueue(&wall, job);
    };
    again(json!({ "payload": 2, "id": "x", "delay_ms": 300 }));
    again(job.clone());
    settles_on([1, 2, 0, 0], || counts(&wall));
    wall.delete("queues/q/jobs/x%222").expect(404);
    wall.post("queues/q/jobs/x/reschedule", json!({ "run_at": job["run_at"] })).expect(204);
    assert_eq!(counts(&wall), [1, 2, 0, 0]);
    wall.delete("queues/q/jobs/x").expect(204);
    assert_eq!(counts(&wall), [1, 0, 0, 0]);
    assert_eq!(redis.ask::<u8>("EXISTS keywall:queue:{q}:index"), 0);
}

#[test]
fn a_job_that_comes_back_keeps_its_place_and_its_age() {
    let (_redis, wall) = Keywall::with_redis("");
    let first = enqueue(&wall, json!({ "payload": 1 }));
    let oldest_at = || wall.data("queues")["items"][0]["oldest_at"].as_i64();
    let ready_at = wait_for("the job's age", oldest_at);
    wait_until("the clock to move", || now_ms() > ready_at + 20);
    enqueue(&wall, json!({ "payload": 2 }));
    for (verb, attempt) in [("release", 1), ("extend", 1), ("release", 2)] {
        let job = claim(&wall);
        assert_eq!((&job["id"], &job["attempt"]), (&json!(first), &json!(attempt)));
        wait_until("the next job's age", || oldest_at() > Some(ready_at));
        report(&wall, &job, verb, json!({ "lease_ms": 1 })).expect(204);
        settles_on(Some(ready_at), oldest_at);
    }
}
