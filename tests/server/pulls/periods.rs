//! `:from`, `:to` and `:last`.

use std::collections::BTreeSet;

use super::*;

on_both_databases!(the_ends_fit_every_type_of_column, a_new_period_never_has_the_old_ones_rows);

/// `time` is on the wall's clock, in the zone +08:00.
fn start_at(time: &str, config: &str) -> (Redis, Keywall, ShiftedClock) {
    let clock = ShiftedClock::starting_at(&format!("{time}+08:00"));
    let redis = Redis::dated_by(&clock);
    let config = format!("timezone = 'Asia/Shanghai'\nshifts = ['08:00', '20:00']\n{config}");
    let mut setup = Keywall::on(&redis.url()).config(&config);
    clock.apply_to(&mut setup.command);
    let wall = setup.start();
    (redis, wall, clock)
}

/// A row at each of these times on the wall's clock, with 1, 2, 4 and so on tons.
fn with_output(engine: Engine, times: &[&str]) -> Database {
    let database = Database::start(engine);
    let row = |(index, time): (usize, &&str)| {
        format!("('{}', '{time}', '{time}', {})", &time[..10], 1 << index)
    };
    database.run(&format!(
        "{}; CREATE TABLE output (day DATE, civil {}, moment {}, tons INT); INSERT INTO output VALUES {};",
        engine.pick("SET time_zone = '+08:00'", "SET TIME ZONE 'Asia/Shanghai'"),
        engine.pick("DATETIME", "timestamp"),
        engine.pick("TIMESTAMP NULL", "timestamptz"),
        Vec::from_iter(times.iter().enumerate().map(row)).join(", "),
    ));
    database
}

fn tons(column: &str) -> String {
    format!("SELECT coalesce(sum(tons), 0) FROM output WHERE {column}>=:from AND {column} < :to")
}

fn the_ends_fit_every_type_of_column(engine: Engine) {
    let times = [
        "2027-01-04 00:00:00",
        "2027-01-04 19:59:59",
        "2027-01-04 20:00:00",
        "2027-01-05 00:00:00",
        "2027-01-05 08:00:00",
        "2027-01-06 00:00:00",
    ];
    let database = with_output(engine, &times);
    let cast = engine.pick("CAST(CAST(:from AS DATE) AS CHAR)", ":from::date::text");
    let text = format!("SELECT concat('a:to ', {cast}) /* it's :to */ -- :to\n AS value");
    let mut config =
        database.connection("wall") + &query("text", "stat", &text, ", over = 'month'");
    let mut expected = vec![("text".to_owned(), "a:to 2027-01-01")];
    for (column, over, sum) in [
        ("day", "today", "24"),
        ("civil", "today", "24"),
        ("moment", "today", "24"),
        ("day", "yesterday", "7"),
        ("civil", "shift", "12"),
        ("moment", "shift", "12"),
        ("moment", "week", "63"),
    ] {
        let id = format!("{column}-{over}");
        config += &query(&id, "stat", &tons(column), &format!(", over = '{over}'"));
        expected.push((id, sum));
    }
    // Up to 07:00 yesterday there was one row, and a date has no time of day.
    for column in ["civil", "moment", "day"] {
        config += &query(column, "stat", &tons(column), ", over = 'today', compare = 'yesterday'");
        expected.push((column.into(), "24"));
    }
    config += &screen(&Vec::from_iter(expected.iter().map(|(id, _)| &id[..])).join(" "));
    let (_redis, wall, _clock) = start_at("2027-01-05T07:00:00", &config);
    expected.iter().for_each(|(id, text)| shows(&wall, id, text));
    for (id, previous) in [("civil", 1.0), ("moment", 1.0), ("day", 7.0)] {
        let is_right = |change: f64| (change - (24.0 / previous - 1.0)).abs() < 1e-3;
        wait_until(id, || wall.data(id)["change"]["value"].as_f64().is_some_and(is_right));
    }
}

fn a_new_period_never_has_the_old_ones_rows(engine: Engine) {
    let mut database = with_output(engine, &["2027-01-04 10:00:00", "2027-01-05 00:00:00"]);
    let config = database.connection("wall")
        + &query("today", "stat", &tons("civil"), ", over = 'today'")
        + &query("month", "stat", &tons("civil"), ", over = 'month'")
        + &screen("today month");
    let (redis, mut wall, _clock) = start_at("2027-01-04T23:59:45", &config);
    shows(&wall, "today", "1");
    shows(&wall, "month", "3");
    let stored = || redis.ask::<std::collections::BTreeSet<String>>("KEYS *pull*:meta");
    let before = stored();
    assert_eq!(before.len(), 2);
    database.kill();
    assert_eq!(wall.wait_for_state("today", "stale")["data"]["text"], "1");
    settles_on(Json::Null, || wall.data("today")["value"].take());
    wall.restart();
    settles_on(json!("3"), || wall.data("month")["text"].take());
    assert_eq!(fails_with(&wall, "today", "source_unreachable")["data"]["value"], Json::Null);
    database.restart();
    shows(&wall, "today", "2");
    assert_eq!(stored(), before);
}

#[test]
fn a_request_has_the_ends_encoded_and_is_sent_as_soon_as_the_period_turns() {
    let service = Service::start();
    for path in ["iso", "odata", "days", "json", "form", "mail:to"] {
        service.handle(path, |asked| {
            Some(Reply::ok(json!([format!("{} {}", asked.target, asked.body)])))
        });
    }
    let hourly = |id, path, more| request(id, "stat", path, more).replace("'1s'", "'1h'");
    let config = service.connection("")
        + &hourly("iso", "iso?a=:from&b=:to&c=:total", ", over = 'shift'")
        + &hourly("days", "days?a=:from,:to", ", over = 'week', date = 'M月d日'")
        + &hourly("json", "json", ", over = 'today', date = '%F %T', body = { a = ':from' }")
        + &hourly("form", "form", ", over = 'today', date = '%F %T', body = 'b=:to'")
        + &hourly("plain", "mail:to?q=is :from", "")
        + &hourly("odata", "odata?q=ge%20:from%20lt%20:to", ", over = 'today', date = 'MMdd'")
        + &hourly("text", "mail:to?since=:from", "")
        + &screen("iso odata text days json form plain");
    let (_redis, wall, _clock) = start_at("2027-01-04T19:59:48", &config);
    let shift = |from, to| {
        format!(
            "/api/iso?a=2027-01-{from}%3A00%3A00%2B08%3A00&b=2027-01-{to}%3A00%3A00%2B08%3A00&c=:total"
        )
    };
    let sent = |id: &str, text: &str| {
        settles_on(text.to_owned(), || {
            wall.data(id)["text"].as_str().unwrap_or_default().trim().to_owned()
        });
    };
    sent("iso", &shift("04T08", "04T20"));
    sent("days", "/api/days?a=1%E6%9C%884%E6%97%A5,1%E6%9C%8811%E6%97%A5");
    sent("json", r#"/api/json {"a":"2027-01-04 00:00:00"}"#);
    sent("form", "/api/form b=2027-01-05%2000%3A00%3A00");
    sent("odata", "/api/odata?q=ge%200104%20lt%200105");
    sent("text", "/api/mail:to?since=:from");
    sent("plain", "/api/mail:to?q=is%20:from");
    sent("iso", &shift("04T20", "05T08"));
    assert_eq!((service.asked("iso").len(), service.asked("days").len()), (2, 1));
}

#[test]
fn a_service_that_includes_its_end_date_is_asked_for_no_day_too_many() {
    let service = Service::start();
    // Each day's sales are ten times its number, and the 4th has only begun.
    service.handle("sales", |asked| {
        let days = asked.target.split("2027-01-").skip(1).map(|rest| rest[..2].parse().unwrap());
        let [first, last]: [u32; 2] = Vec::from_iter(days).try_into().unwrap();
        Some(Reply::ok(json!([(first..=last.min(4)).map(|day| day * 10).sum::<u32>()])))
    });
    let sales = |id, date: &str, more: &str| {
        let settings = format!(", over = 'yesterday', date = '{date}'{more}");
        request(id, "stat", "sales?begin=:from&end=:last", &settings)
    };
    let config = service.connection("")
        + &sales("days", "yyyy-MM-dd", ", compare = 'previous'")
        + &sales("seconds", "yyyy-MM-dd HH:mm:ss", "")
        + &sales("millis", "yyyy-MM-dd HH:mm:ss.SSS", "").replace(":last", ":LAST")
        + &screen("days seconds millis");
    let (_redis, wall, _clock) = start_at("2027-01-04T10:00:00", &config);
    for id in ["days", "seconds", "millis"] {
        settles_on(json!("30"), || wall.data(id)["text"].clone());
    }
    let asked = || BTreeSet::from_iter(service.asked("sales").into_iter().map(|one| one.target));
    let expected = [
        "/api/sales?begin=2027-01-02&end=2027-01-02",
        "/api/sales?begin=2027-01-03&end=2027-01-03",
        "/api/sales?begin=2027-01-03%2000%3A00%3A00&end=2027-01-03%2023%3A59%3A59",
        "/api/sales?begin=2027-01-03%2000%3A00%3A00.000&end=2027-01-03%2023%3A59%3A59.999",
    ];
    settles_on(BTreeSet::from(expected.map(String::from)), asked);
}

#[test]
fn ends_that_would_give_a_wrong_number_are_a_mistake() {
    let connections = "shifts = ['08:00']
        connections.mes = { url = 'mysql://wall@mes.invalid/mes' }
        connections.erp = { url = 'https://erp.invalid/api/' }\n";
    let compared = |path, over: &str, date: &str| {
        request(
            "p",
            "stat",
            path,
            &format!(", over = '{over}', date = '{date}', compare = 'previous'"),
        )
    };
    for line in [
        query("p", "stat", "SELECT ':from'", ""),
        query("p", "stat", "SELECT :from", ", over = 'today'"),
        compared("balance?at=:to", "today", "%s"),
        compared("a?b=:from,:to", "yesterday", "yyyy-MM-dd"),
        compared("a?b=:from,:to", "month", "yyyy-MM-dd 00:00:00"),
        compared("a?b=:from,:to", "month", "yyyy-MM-dd"),
        compared("a?b=:from,:last", "month", "%s000"),
    ] {
        let (status, report, log) =
            run(&["doctor", "--settings-only"], &format!("{connections}{line}"), "");
        assert_eq!(status, 0, "{line}{report}{log}");
    }
    for (line, cause) in [
        (query("p", "stat", "SELECT :from", ""), "so set `over`"),
        ("lists.l = { connection = 'mes', sql = 'SELECT :to' }".into(), "so set `over` on a panel"),
        (request("p", "stat", "a?since=:from", ", date = 'yyyyMMdd'"), "so set `over`"),
        (request("p", "stat", "a?q=at:from", ", over = 'today'"), "`:from` is joined to a word"),
        (query("p", "stat", "SELECT ':from'", ", over = 'today'"), "`:from` in quotes"),
        (query("p", "stat", "SELECT :from, ':to'", ", over = 'today'"), "`:to` in quotes"),
        (query("p", "stat", "SELECT :from", ", over = 'yesterday'"), "with no `:to`"),
        (compared("a?b=:from", "today", "%s"), "or `:last` for a service"),
        (compared("a?b=:from,:last", "month", "yyyy-MM-dd 00:00:00"), "with fixed digits"),
        (query("p", "stat", "SELECT ':last'", ", over = 'today'"), "a query has no `:last`"),
        (query("p", "stat", "SELECT :from, :last", ", over = 'today'"), "a query has no `:last`"),
        (compared("a?b=:from,:to", "today", "yyyy-MM-dd"), "write a finer one"),
        (compared("a?b=:from,:to", "month", "yyyy-MM"), "write a finer one"),
        (compared("a?b=:from,:to", "year", "yyyy-MM"), "write a finer one"),
        (query("p", "stat", "SELECT :from", ", over = 'week', show = 'max'"), "there is no `show`"),
        (
            query("p", "stat", "SELECT :from", ", over = 'week', date = 'yyyyMMdd'"),
            "`date` goes only",
        ),
        (
            request("p", "stat", "a?b=:to", ", over = 'shift', date = 'yyyyMMdd'"),
            "cannot tell when",
        ),
        (request("p", "stat", ":to", ", over = 'week', date = '../yyyyMMdd'"), "must stay under"),
    ] {
        assert_has(run(&["decode"], &format!("{connections}{line}"), "1").2, cause);
    }
}

#[test]
fn the_doctor_notes_an_end_that_is_sent_as_text() {
    let service = Service::start();
    service.handle("a", |_| Some(Reply::ok(json!([1]))));
    let config = service.connection("")
        + &request("text", "stat", "a?since=:from", "")
        + &request("filled", "stat", "a?since=:from", ", over = 'today'")
        + "lists.l = { connection = 'erp', path = 'a?until=:to' }";
    let redis = Redis::start();
    let (status, report, _) = run(&["doctor", "--redis", &redis.url()], &config, "");
    assert_eq!((status, report.matches("or `:last` as text").count()), (0, 2), "{report}");
}

#[test]
fn the_doctor_names_a_request_that_fails_only_for_the_earlier_period() {
    let service = Service::start();
    service.handle("a", |asked| {
        let to: i64 = asked.target.rsplit('=').next().unwrap().parse().unwrap();
        let is_archived = to < now_ms() - 3_600_000;
        Some(if is_archived { Reply::new(500, "") } else { Reply::ok(json!([1])) })
    });
    let compared = ", over = 'today', date = '%s000', compare = 'yesterday'";
    let config = service.connection("") + &request("p", "stat", "a?b=:from&e=:to", compared);
    let redis = Redis::start();
    let (status, report, _) = run(&["doctor", "--redis", &redis.url()], &config, "");
    assert_has(&report, "fails for the earlier period of `compare`");
    assert_eq!(status, 1, "{report}");
}

#[test]
fn the_console_samples_a_period_and_offers_panels_that_load() {
    let service = Service::start();
    service.handle("one", |_| Some(Reply::ok(json!({ "value": 50 }))));
    service.handle("rows", |_| {
        Some(Reply::ok(json!([{ "name": "a", "n": 1 }, { "name": "b", "n": 2 }])))
    });
    let redis = Redis::start();
    let wall = with_console(&redis, &service.connection(""));
    for (path, date, over) in [
        ("one", None, "today"),
        ("rows", Some("'d'yyyyMMdd"), "today"),
        ("one", Some("'m'yyyyMM"), "month"),
    ] {
        let mut place = json!({ "connection": "erp", "path": format!("{path}?a=:from&b=:to") });
        if let Some(date) = date {
            place["date"] = date.into();
        }
        let offers = sample(&wall, place.clone()).expect(200);
        let start = date.map_or("2", |date| &date[1..2]);
        assert_has(&service.asked(path).last().unwrap().target, &format!("?a={start}"));
        assert!(!offers["numbers"].to_string().contains("_key"), "{offers}");
        assert_eq!(offers["numbers"][0]["stat"]["over"], over);
        let mut panels = json!({});
        for (index, offer) in offers["panels"].as_array().unwrap().iter().enumerate() {
            assert_eq!(offer["over"], over);
            // A plan's picture is asked for later.
            if offer["kind"] == "plan" {
                continue;
            }
            let settings =
                [offer, &place].into_iter().flat_map(|part| part.as_object().unwrap().clone());
            panels[format!("p{index}")] = Json::from_iter(settings);
        }
        let draft =
            wall.bearing("admin-token").put("drafts/d", json!({ "wall": { "panels": panels } }));
        assert_eq!(draft.expect(200)["faults"], json!([]));
    }
}
