//! What keywall leaves unread and unsent, and that nothing is old or lost for it.

use crate::support::*;

fn calls(redis: &Redis, command: &str) -> u64 {
    let stats: String = redis.ask("INFO commandstats");
    let rest = stats.split(&format!("cmdstat_{command}:calls=")).nth(1).unwrap_or("0,");
    rest[..rest.find(',').unwrap()].parse().unwrap()
}

fn has_read(redis: &Redis, key: &str) -> bool {
    let log: redis::Value = redis.ask("SLOWLOG GET 100000");
    format!("{log:?}").contains(key)
}

fn logging_redis() -> Redis {
    Redis::with("slowlog-log-slower-than 0\nslowlog-max-len 100000")
}

#[test]
fn a_panel_that_nothing_needs_is_read_only_once_it_is_asked_for() {
    let mut redis = logging_redis();
    let config = r#"screens.s.areas = ["shown"]
        [panels]
        shown = { kind = "stat", key = "k:shown" }
        charted = { kind = "chart", key = "k:charted" }
        limited = { kind = "stat", key = "k:limited", warn_above = 1 }
        column = { kind = "table", key = "k:column", columns = [{ field = "value", warn_above = 1 }] }
        fetched = { kind = "stat", key = "k:fetched" }
        named = { kind = "stat", key = "k:named" }
        past = { kind = "stat", key = "k:past" }
        placed = { kind = "stat", key = "k:placed" }
        late = { kind = "stat", key = "k:late", warn_above = 1, alarms = false }"#;
    redis.run("MSET k:limited 2 k:column 2 k:fetched 3 k:named 4 k:past 5 k:placed 6");
    redis.run("SLOWLOG RESET");
    let wall = Keywall::on(&redis.url()).config(config).start();
    settles_on(2, || wall.get("alarms").json()["items"].as_array().unwrap().len());
    for needed in ["shown", "charted"] {
        assert!(has_read(&redis, &format!("k:{needed}")), "{needed}");
    }
    for asleep in ["fetched", "named", "past", "placed", "late"] {
        assert!(!has_read(&redis, &format!("k:{asleep}")), "{asleep}");
    }

    assert_eq!(wall.data("fetched")["value"], 3);
    let mut socket = wall.socket("?panels=named");
    assert_eq!(socket.next()["data"]["value"], 4);
    assert_eq!(wall.get("panels/past/history").expect(200)["series"].as_array().unwrap().len(), 1);
    wall.save_config(&config.replace(r#"["shown"]"#, r#"["shown placed"]"#));
    wait_until("the placed panel's read", || has_read(&redis, "k:placed"));
    redis.run("SET k:named 40");
    wall.socket("?panels=named").until(|message| message["data"]["value"] == 40);

    redis.process.kill();
    wall.wait_for_state("shown", "stale");
    assert_eq!(wall.panel("late")["state"], "stale");
}

#[test]
fn a_panel_that_loses_its_limit_and_falls_asleep_ends_its_alarm() {
    let config =
        "screens.s.areas = ['readings']\npanels.p = { kind = 'stat', key = 'k', warn_above = 1 }";
    let (redis, wall) = Keywall::with_redis(config);
    let open = || wall.get("alarms").json()["items"].as_array().unwrap().len();
    redis.run("SET k 2");
    settles_on(1, open);
    wall.save_config(&config.replace(", warn_above = 1", ""));
    settles_on(0, open);
    redis.run("SET k 3");
    assert_eq!(wall.data("p")["value"], 3);
}

#[test]
fn a_change_to_one_queue_reads_no_other() {
    let redis = Redis::start();
    let due = now_ms() + 600_000;
    let fill = "for q = 1, 50 do for n = 1, q do redis.call('ZADD', 'due' .. q, ARGV[1] + 50000 * n, n) end end";
    redis.send(&["EVAL", fill, "0", &due.to_string()]);
    let watch =
        |q| format!("{{ name = 'q{q}', list = 'todo{q}', zset = 'due{q}', score = 'ms' }},");
    let config = format!(
        "watch = [{}]\npanels.sum = {{ kind = 'stat', from = 'queues', reduce = 'sum' }}\n\
         panels.timeline.window = '600d'\nscreens.s.areas = ['queues timeline sum']",
        (1..=50).map(watch).collect::<String>()
    );
    let wall = Keywall::on(&redis.url()).config(&config).start();
    let totals = || {
        let timeline = wall.data("timeline");
        let queue = &wall.data("queues")["items"][6];
        let bars =
            timeline["density"]["counts"].as_array().unwrap().iter().filter_map(Json::as_u64);
        json!([timeline["total"], bars.sum::<u64>(), queue["ready"], wall.data("sum")["value"]])
    };
    let change = |n: u64| {
        redis.run(&format!("ZADD due7 {due} new{n}"));
        redis.run("RPUSH todo7 job");
        settles_on(json!([1275 + n, 1275 + n, n, n]), totals);
    };
    (1..=3).for_each(change);
    let before = calls(&redis, "llen") + calls(&redis, "zcount");
    (4..=8).for_each(change);
    let cost = calls(&redis, "llen") + calls(&redis, "zcount") - before;
    assert!(cost < 150, "{cost} commands; every queue would take over 1,000");
}

#[test]
fn large_jobs_are_promoted_a_few_at_a_time_and_in_order() {
    let redis = Redis::start();
    let fill = "for n = 1, 30 do redis.call('ZADD', 'due', n, n .. string.rep('x', 70000)) end";
    redis.send(&["EVAL", fill, "0"]);
    let config = "promote = [{ from = 'due', to = 'todo', score = 'ms' }]";
    let _wall = Keywall::on(&redis.url()).config(config).start();
    settles_on(30, || redis.ask::<u32>("LLEN todo"));
    let numbers = redis.ask::<Vec<String>>("LRANGE todo 0 -1").into_iter();
    assert!(numbers.map(|job| job.trim_end_matches('x').parse::<u32>().unwrap()).eq(1..=30));
    assert_eq!(calls(&redis, "rpush"), 15);
}

#[test]
fn a_paced_socket_skips_through_a_flood_and_ends_current_while_a_plain_one_gets_each() {
    let (redis, wall) = Keywall::with_redis("");
    let [mut plain, mut paced] =
        ["", "&pace=10000"].map(|pace| wall.socket(&format!("?panels=readings{pace}")));
    paced.until(|message| message["type"] == "hello");
    for value in 1..=12 {
        redis.send(&["LPUSH", "keywall:{readings}", &reading("d", value)]);
        plain.until(|message| message["data"]["items"][0]["value"] == value);
    }
    // The first message may still hold the empty list.
    let newest =
        || paced.until(|message| message["type"] == "panel")["data"]["items"][0]["value"].clone();
    let before_the_last = std::iter::repeat_with(newest).take_while(|value| *value != 12).count();
    assert!((3..8).contains(&before_the_last), "{before_the_last}");
    for wrong in ["soon", "-1", "10001"] {
        assert_eq!(Socket::open(&wall, &format!("?pace={wrong}")).err(), Some(400));
    }
}
