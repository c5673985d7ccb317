//! What a query gives, and what it cannot do.

use super::*;

on_both_databases!(
    every_type_comes_out_as_it_is_stored,
    a_query_needs_few_settings_and_follows_its_table,
    nothing_can_write_even_as_a_user_that_may,
    the_server_ends_a_query_at_its_time_out,
    a_console_that_gives_up_starts_no_second_run,
    a_result_is_cut_while_it_streams_and_says_so,
    tls_is_used_where_it_is_offered_and_checked_where_there_is_a_ca,
    the_doctor_and_the_console_get_the_servers_own_words,
);

fn every_type_comes_out_as_it_is_stored(engine: Engine) {
    let database = Database::start(engine);
    let [civil, moment, switch, float] = engine.pick(
        ["DATETIME(3)", "TIMESTAMP NULL", "BIT(1)", "FLOAT"],
        ["timestamp", "timestamptz", "boolean", "real"],
    );
    database.run(&format!(
        "{};
         CREATE TABLE t (id BIGINT, price DECIMAL(30, 2), name VARCHAR(20), note VARCHAR(9), due DATE,
           made {civil}, winter {moment}, summer {moment}, is_open {switch}, heat {float}, attrs JSON);
         INSERT INTO t VALUES (9007199254740993, 12345678901234567890.10, '一号线 🏭', NULL, '2027-01-02',
           '2027-01-02 08:30:00.250', '2027-01-02 13:00:00', '2027-07-02 13:00:00', TRUE, 21.3, '{{\"kg\": 1.50}}');",
        engine.pick("SET time_zone = '+00:00'", "SET TIME ZONE 'UTC'"),
    ));
    let config = database.connection("wall")
        + "timezone = 'America/New_York'\n"
        + &query(
            "digits",
            "table",
            "SELECT id, price, heat, name, note, is_open, due, made FROM t",
            "",
        )
        + &query(
            "moments",
            "table",
            "SELECT a.winter, a.summer, a.name, b.name FROM (SELECT winter, summer, 'x' AS name FROM t) a, t b",
            "",
        )
        + &query("inner", "stat", "SELECT attrs, id FROM t", ", field = '/attrs/kg'")
        + &query("time", "stat", "SELECT made FROM t", ", format = 'datetime'")
        + &query("unnamed", "table", "SELECT count(*), 1 + sum(heat), max(name) FROM t", "");
    let (_redis, wall) = Keywall::with_redis(&config);
    assert_eq!(
        live(&wall, "digits")["items"],
        json!([[
            "9007199254740993",
            "12345678901234567890.10",
            "21.3",
            "一号线 🏭",
            "",
            "true",
            "2027-01-02",
            "2027-01-02 08:30:00.25"
        ]])
    );
    let moments = live(&wall, "moments");
    assert_eq!(
        moments["items"],
        json!([["2027-01-02 08:00:00", "2027-07-02 09:00:00", "x", "一号线 🏭"]])
    );
    assert_eq!(moments["headings"], json!(["winter", "summer", "name", "name_2"]));
    shows(&wall, "inner", "1.50");
    assert_has(live(&wall, "time")["text"].as_str().unwrap(), "08:30");
    assert_eq!(live(&wall, "unnamed")["headings"], json!(["count", "column", "max"]));
}

fn a_query_needs_few_settings_and_follows_its_table(engine: Engine) {
    let database = Database::start(engine);
    database.run("CREATE TABLE output (line VARCHAR(9), tons DECIMAL(9, 1))");
    let config = database.connection("wall")
        + &query("count", "stat", "-- 今日\nselect count(*) from output;", "")
        + &query(
            "lines",
            "bars",
            "SELECT line, sum(tons) FROM output GROUP BY line ORDER BY line DESC",
            "",
        )
        + &query("first", "bars", "SELECT line, tons FROM output ORDER BY tons", ", limit = 1")
        + &query(
            "total",
            "stat",
            "SELECT * FROM output",
            ", field = 'tons', reduce = 'sum', warn_above = 10",
        )
        + &query("which", "stat", "SELECT tons FROM output", "")
        + &query("sum", "stat", "SELECT sum(tons) FROM output", "")
        + &query(
            "hours",
            "bars",
            "SELECT 7 AS h, 4 AS n UNION ALL SELECT NULL, 5",
            ", field = 'n'",
        )
        + &query("loss", "stat", "SELECT '-$1,020.50' AS loss", "")
        + &query(
            "rollup",
            "donut",
            &format!(
                "SELECT line, sum(tons) FROM output GROUP BY {}",
                engine.pick("line WITH ROLLUP", "ROLLUP (line)")
            ),
            "",
        )
        + &query(
            "marked",
            "table",
            "SELECT line, tons FROM output",
            ", warn_above = 4.9, alarms = false",
        )
        + &query("wide", "table", "SELECT 1 a, 2 b, 3 c, 4 d, 5 e, 6 f, 7 g, 8 h, 9 i", "")
        + "lists.lines = { connection = 'mes', sql = 'SELECT line FROM output', every = '1s' }
           panels.listed = { kind = 'stat', list = 'lines', reduce = 'count' }
           panels.vague = { kind = 'stat', list = 'lines' }";
    let (_redis, wall) = Keywall::with_redis(&config);
    shows(&wall, "count", "0");
    assert_eq!(bars(&wall, "lines"), [""; 0]);
    assert_eq!(live(&wall, "which")["value"], Json::Null);
    assert_eq!(live(&wall, "sum")["value"], Json::Null);
    assert_eq!(live(&wall, "wide")["unshown_columns"], 1);

    database.run("INSERT INTO output VALUES ('A', 4.5), ('B', 2), ('A', 5)");
    shows(&wall, "count", "3");
    shows(&wall, "listed", "3");
    assert_eq!(bars(&wall, "hours"), ["7=4", "–=5"]);
    assert_eq!(live(&wall, "loss")["value"], -1020.5);
    for (id, cause) in [("vague", "name one in `field`"), ("rollup", "subtotals")] {
        assert_has(wall.wait_for_state(id, "error")["reason"].as_str().unwrap(), cause);
    }
    shows(&wall, "total", "11.5");
    settles_on(json!([2]), || column(&live(&wall, "marked")["marks"], "row"));
    settles_on(vec!["B=2.0".to_owned(), "A=9.5".into()], || bars(&wall, "lines"));
    settles_on(vec!["B=2.0".to_owned()], || bars(&wall, "first"));
    assert_has(
        wall.wait_for_state("which", "error")["reason"].as_str().unwrap(),
        "It has several rows",
    );
    settles_on(json!(["total"]), || column(&wall.get("alarms").json()["items"], "subject"));

    database.run("DELETE FROM output");
    shows(&wall, "count", "0");
    settles_on(json!([]), || live(&wall, "lines")["items"].take());
}

fn nothing_can_write_even_as_a_user_that_may(engine: Engine) {
    let database = Database::start(engine);
    database.run("CREATE TABLE t (n INT); INSERT INTO t VALUES (1); CREATE SEQUENCE s;");
    database.run(engine.pick(
        "DELIMITER //\nCREATE FUNCTION wipe() RETURNS INT BEGIN DELETE FROM t; RETURN 1; END//",
        "CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM t; SELECT 1'",
    ));
    let redis = Redis::start();
    let wall = with_console(&redis, &database.connection("owner"));
    let file = wall.dir.path().join("out.txt");
    let into_file = format!("SELECT * FROM t INTO OUTFILE '{}'", file.display());
    let own: [&str; 4] = engine.pick(
        [
            &into_file,
            "SELECT NEXTVAL(s)",
            "SELECT n INTO @n FROM t",
            "SELECT 1 /*!; DELETE FROM t */",
        ],
        [
            "SELECT nextval('s')",
            "SELECT * INTO copy FROM t",
            "WITH gone AS (DELETE FROM t RETURNING n) SELECT * FROM gone",
            "SELECT set_config('transaction_read_only', 'off', true), wipe()",
        ],
    );
    let shared = [
        "DELETE FROM t",
        "DROP TABLE t",
        "SELECT 1; DELETE FROM t",
        "SELECT 1; COMMIT; DROP TABLE t",
        "SELECT wipe()",
        "SELECT n FROM t FOR UPDATE",
    ];
    for sql in shared.iter().chain(&own) {
        let answer = sample(&wall, json!({ "connection": "mes", "sql": sql }));
        assert!([409, 503].contains(&answer.status), "{sql}: {}", answer.text);
    }
    let rows = sample(&wall, json!({ "connection": "mes", "sql": "SELECT n FROM t" })).expect(200);
    assert_eq!(rows["rows"], json!([["1"]]));
    assert_eq!(database.run(engine.pick("SELECT NEXTVAL(s)", "SELECT nextval('s')")), "1");
    assert!(!file.exists());
}

fn the_server_ends_a_query_at_its_time_out(engine: Engine) {
    let database = Database::start(engine);
    let endless = format!("SELECT {} AS endless", engine.sleep(600.0));
    let slow = format!("SELECT 7 AS n, {} AS slow", engine.sleep(0.5));
    let config = database.connection("wall")
        + &query("endless", "stat", &endless, ", timeout = '2s'")
        + &query("slow", "stat", &slow, ", field = 'n'")
        + &query("quick", "stat", "SELECT 1", "")
        + &screen("endless slow quick");
    let (_redis, wall) = Keywall::with_redis(&config);
    wait_until("the query to run", || database.sessions("endless")[1] == 1);
    // With keywall standing still, only the server can end it.
    wall.process.freeze();
    wait_until("the query to end", || database.sessions("endless")[1] == 0);
    wall.process.signal(Signal::CONT);
    assert_eq!(fails_with(&wall, "endless", "source_too_slow")["state"], "stale");

    shows(&wall, "slow", "7");
    let data = wall.data("slow");
    assert!(data["slowed_to"].as_u64().unwrap() >= 2000 && data["as_of"].is_i64(), "{data}");
    wait_until("it to run again", || {
        let [sessions, running] = database.sessions("endless");
        assert!(sessions <= 2 && running <= 1, "{sessions} sessions, {running} runs");
        database.runs_of("endless") > 1
    });
    assert!(database.runs_of("SELECT 1") > database.runs_of("AS slow"));
    shows(&wall, "quick", "1");
    assert_eq!(wall.get("alarms").json()["items"], json!([]));
}

fn a_console_that_gives_up_starts_no_second_run(engine: Engine) {
    use std::io::Write;
    let database = Database::start(engine);
    let redis = Redis::start();
    let wall = with_console(&redis, &database.connection("wall"));
    let source = json!({ "connection": "mes", "sql": format!("SELECT 1 AS n, {} AS slow", engine.sleep(2.0)) });
    let body = source.to_string();
    let mut client = connect(wall.port);
    let head = "POST /api/v1/console/rows HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer admin-token";
    write!(client, "{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).unwrap();
    wait_until("the query to run", || database.runs_of("slow") == 1);
    drop(client);
    std::thread::scope(|scope| {
        let again = scope.spawn(|| sample(&wall, source).expect(200));
        wait_until("the second run to end", || {
            assert!(database.sessions("slow")[1] <= 1);
            again.is_finished()
        });
    });
    assert_eq!(database.runs_of("slow"), 2);
}

fn a_result_is_cut_while_it_streams_and_says_so(engine: Engine) {
    let database = Database::start(engine);
    let rarely = |id: &str, kind: &str, sql: String, more: &str| {
        query(id, kind, &sql, more).replace("'1s'", "'1h', timeout = '30s'")
    };
    let endless = format!("SELECT seq FROM {} LIMIT 9000000000", engine.numbers(9_000_000_000));
    let config = database.connection("wall")
        + &rarely(
            "whole",
            "stat",
            format!("SELECT seq FROM {}", engine.numbers(50_000)),
            ", reduce = 'sum'",
        )
        + &rarely("rows", "table", endless.clone(), "")
        + &rarely("sum", "stat", endless.clone(), ", reduce = 'sum'")
        + &rarely("count", "stat", endless.clone(), ", reduce = 'count'")
        + &rarely(
            "wide",
            "table",
            format!("SELECT repeat('x', 1000000) AS x FROM {}", engine.numbers(40_000)),
            "",
        )
        + &rarely("huge", "table", "SELECT repeat('x', 40000000) AS x".into(), "");
    let (_redis, wall) = Keywall::with_redis(&config);
    shows(&wall, "whole", "1250025000");
    assert_eq!(live(&wall, "rows")["cut"], json!({ "shown": 50_000, "of": null }));
    for id in ["sum", "count"] {
        assert_has(
            fails_with(&wall, id, "limit")["reason"].as_str().unwrap(),
            "cannot be totalled",
        );
    }
    assert_eq!(live(&wall, "wide")["cut"], json!({ "shown": 16, "of": null }));
    fails_with(&wall, "huge", "source_too_large");
    wait_until("the server to stop sending", || database.sessions("seq")[1] == 0);
}

fn tls_is_used_where_it_is_offered_and_checked_where_there_is_a_ca(engine: Engine) {
    let certificates = Certificates::new();
    let database = Database::with_tls(engine, &certificates);
    let plain = Database::start(engine);
    let strangers = Certificates::new();
    let ca = |certificates: &Certificates| format!(", ca = '{}'", certificates.path("ca.pem"));
    let url = database.url("wall");
    let (_redis, wall) = Keywall::with_redis("");
    for (number, (url, more, cause)) in [
        (url.clone(), String::new(), None),
        (format!("{url}?sslmode=disable"), String::new(), Some("source_login")),
        (url.clone(), ca(&certificates), None),
        (url.clone(), ca(&strangers), Some("source_certificate")),
        (format!("{url}?sslmode=require"), String::new(), None),
        (format!("{url}?sslmode=verify-full"), String::new(), Some("source_certificate")),
        (format!("jdbc:{}?useSSL=true&useUnicode=true", plain.url("wall")), String::new(), None),
        (
            format!("{}?sslmode=require", plain.url("wall")),
            String::new(),
            Some("source_certificate"),
        ),
    ]
    .into_iter()
    .enumerate()
    {
        wall.save_config(
            &(database.connection_with(&url, &more)
                + &query("n", "stat", &format!("SELECT {number}"), "")),
        );
        match cause {
            Some(cause) => _ = fails_with(&wall, "n", cause),
            None => shows(&wall, "n", &number.to_string()),
        }
    }
    assert_has(wall.process.log(), "is not signed by an authority that keywall trusts");
}

fn the_doctor_and_the_console_get_the_servers_own_words(engine: Engine) {
    let database = Database::start(engine);
    database.run(engine.pick(
        "CREATE TABLE `order` (id INT COMMENT '工单号') COMMENT '工单'",
        "CREATE TABLE \"order\" (id int); COMMENT ON TABLE \"order\" IS '工单'; COMMENT ON COLUMN \"order\".id IS '工单号'",
    ));
    let redis = Redis::start();
    let doctor = |config: String| run(&["doctor", "--redis", &redis.url()], &config, "");
    let good = query("good", "stat", "SELECT 1", "") + &screen("good");
    let (status, report, _) = doctor(database.connection("wall") + &good);
    assert_eq!(status, 0, "{report}");
    assert_has(&report, "the query on mes gives 1 row(s)");
    assert!(!report.contains("may change data") && !report.contains("pa55"), "{report}");
    assert_eq!(redis.ask::<Vec<String>>("KEYS *pull*"), [""; 0]);

    let bad = query("bad", "stat", "SELECT 1 FROM wrk_order", "")
        + "lists.l = { connection = 'mes', sql = 'SELECT colr' }\n";
    let (status, report, _) = doctor(database.connection("owner") + &good + &bad);
    assert_eq!(status, 1);
    for part in ["this user may change data", "wrk_order", "colr", "correct `sql`"] {
        assert_has(&report, part);
    }
    let (_, report, _) = doctor(database.connection("nobody") + &good);
    assert_eq!(report.matches("the source refused the login").count(), 1, "{report}");

    let wall = with_console(&redis, &database.connection("wall"));
    sample(&wall, json!({ "connection": "mes", "sql": "SELECT colr" })).refuses(503, "colr");
    let catalog = wall.bearing("admin-token").get("console/catalog?connection=mes").expect(200);
    let table = &catalog["tables"][0];
    assert_eq!(
        (column(&catalog["tables"], "name"), &table["comment"]),
        (json!(["order"]), &json!("工单"))
    );
    assert_eq!(column(&table["columns"], "comment"), json!(["工单号"]));
    let all = format!("SELECT * FROM {}", table["quoted"].as_str().unwrap());
    assert_eq!(sample(&wall, json!({ "connection": "mes", "sql": all })).expect(200)["length"], 0);
    assert_eq!(wall.get("console/catalog?connection=mes").status, 401);
}
