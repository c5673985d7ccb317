//! `keywall backup` and `keywall restore`, beside a keywall that runs.

mod safety;

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::deployments::documented_user;
use crate::queues::{claim, counts, enqueue, report};
use crate::support::*;

const LIMITS: &str = "metrics.t.warn_above = 50";

/// In the server's folder. Returns whether it succeeded, and all that it said.
fn beside(wall: &Keywall, arguments: &[&str]) -> (bool, String) {
    let output = keywall(&wall.dir).args(arguments).finish("");
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[track_caller]
fn does(wall: &Keywall, arguments: &[&str]) -> String {
    let (has_succeeded, said) = beside(wall, arguments);
    assert!(has_succeeded, "{said}");
    said
}

#[track_caller]
fn refuses(wall: &Keywall, arguments: &[&str], cause: &str) {
    let (has_succeeded, said) = beside(wall, arguments);
    assert!(!has_succeeded, "{said}");
    assert_has(said, cause);
}

/// Returns once the server has started afresh.
fn restore(wall: &Keywall, arguments: &[&str]) {
    let starts = || wall.process.log().matches("keywall is at").count();
    let before = starts();
    does(wall, &[&["restore"], arguments].concat());
    wait_until("a fresh start", || starts() > before);
    wall.wait_for_state("readings", "live");
}

/// Something of every topic, marked with `n`.
fn fill(wall: &Keywall, n: i64) {
    wall.post("readings", reading(&format!("温度{n}"), 60 + n)).expect(200);
    wall.post("queues/q/jobs", json!({ "payload": n, "delay_ms": 3_600_000 })).expect(201);
    enqueue(wall, json!({ "payload": n }));
    report(wall, &claim(wall), "fail", json!({ "retry": false })).expect(204);
    wall.post("views", json!({ format!("/page/{n}"): 5 }));
    wall.put("lists/featured", json!([{ "title": n }]));
    let logo = wall.post("uploads?name=a.svg", format!("<svg id='{n}'/>")).expect(201);
    let logo = format!("upload:{}", logo["hash"].as_str().unwrap());
    let revision = wall.get("wall").json()["revision"].take();
    let document = json!({ "title": format!("大厅 {n}"), "logo": logo });
    wall.put("wall", json!({ "revision": revision, "wall": document })).expect(200);
    settles_on((json!(5 * n), json!(n), n as usize), || {
        let alarms = wall.get("alarms").json()["items"].as_array().map_or(0, Vec::len);
        (wall.data("views")["total"].take(), wall.data("devices")["reporting"].take(), alarms)
    });
    settles_on(json!(60 + n), || wall.data("readings")["items"][0]["value"].clone());
    settles_on(json!(n.to_string()), || wall.data("featured")["items"][0][0].clone());
}

fn everything(wall: &Keywall) -> Json {
    json!({
        "readings": column(&wall.data("readings")["items"], "value"),
        "devices": wall.data("devices")["reporting"],
        "alarms": column(&wall.get("alarms").json()["items"], "id"),
        "jobs": counts(wall),
        "views": wall.data("views")["top"],
        "list": wall.data("featured")["items"],
        "wall": wall.get("wall").json(),
        "uploads": wall.get("uploads").json(),
    })
}

#[test]
fn a_running_wall_goes_back_to_its_backup_only_when_told_to() {
    let wall = Setup::new("serve").config(LIMITS).start();
    fill(&wall, 1);
    let then = everything(&wall);
    assert_has(does(&wall, &["backup", "备份 1"]), "wall, readings, devices, alarms");
    fill(&wall, 2);
    let later = everything(&wall);
    refuses(&wall, &["restore", "备份 1"], "add --overwrite");
    assert_eq!(everything(&wall), later);

    restore(&wall, &["备份 1", "--overwrite"]);
    settles_on(then, || everything(&wall));
    fill(&wall, 2);
    assert_eq!(counts(&wall), [0, 2, 0, 2]);
}

#[test]
fn it_moves_from_a_shared_redis_to_a_cluster_and_to_a_stopped_private_one() {
    let redis = Redis::start();
    redis.run(&documented_user("keywall"));
    redis.run("MSET keywall:theirs 1 keywall:user:{7} 2 keywall:b:{notices} 3");
    let url = redis.url().replace("://", "://keywall:pw@");
    let wall = Keywall::on(&url).config(LIMITS).start();
    fill(&wall, 1);
    let then = everything(&wall);
    redis.run("SET keywall:note:{00000000000000ff} x EX 1000");
    let file = wall.dir.path().join("all");
    let file = file.to_str().unwrap();
    does(&wall, &["backup", file, "--redis", &url]);
    restore(&wall, &[file, "--overwrite", "--redis", &url]);
    assert_eq!(
        redis.ask::<[u8; 3]>("MGET keywall:theirs keywall:user:{7} keywall:b:{notices}"),
        [1, 2, 3]
    );
    let removed_at: i64 = redis.ask("ZSCORE keywall:{expiries} keywall:note:{00000000000000ff}");
    assert!((900_000..=1_000_000).contains(&(removed_at - now_ms())));

    let nodes = start_cluster();
    let flags = ["--redis", &nodes[0].url(), "--prefix", "other"];
    let clustered = Setup::new("serve").args(&flags).config(LIMITS).start();
    restore(&clustered, &[&[file], &flags[..]].concat());
    settles_on(then.clone(), || everything(&clustered));
    does(&clustered, &[&["backup", file], &flags[..]].concat());

    let private = Setup::new("serve").config(LIMITS);
    let restores = |flags: &[&str]| {
        keywall(&private.dir).args(["restore", file]).args(flags).finish("").status.success()
    };
    assert!(!restores(&[]), "a folder that nobody has named or used is likely the wrong one");
    assert!(restores(&["--data-dir", ".local/share/keywall"]));
    let private = private.start();
    settles_on(then, || everything(&private));
}

#[test]
fn a_backup_with_no_wall_removes_the_one_published_since() {
    let wall = Setup::new("serve").start();
    enqueue(&wall, json!({ "payload": 1 }));
    does(&wall, &["backup", "b"]);
    wall.put("wall", json!({ "revision": 0, "wall": { "title": "later" } })).expect(200);
    restore(&wall, &["b", "--overwrite"]);
    assert_eq!(wall.get("wall").json()["wall"], json!({}));
}

#[test]
fn no_job_slips_between_keys_while_workers_run() {
    let (redis, wall) = Keywall::with_redis("");
    let job = json!({ "payload": 1, "max_attempts": 1000 });
    let ids: BTreeSet<_> = (0..3).map(|_| enqueue(&wall, job.clone())).collect();
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            for _ in (0..2900).take_while(|_| !is_done.load(Relaxed)) {
                report(&wall, &claim(&wall), "fail", json!({ "delay_ms": 0 })).expect(204);
            }
        });
        for _ in 0..10 {
            does(&wall, &["backup", "b", "--redis", &redis.url()]);
            let file = std::fs::File::open(wall.dir.path().join("b")).unwrap();
            let mut bytes = Vec::new();
            std::io::copy(&mut flate2::read::GzDecoder::new(file), &mut bytes).unwrap();
            for id in &ids {
                assert_has(String::from_utf8_lossy(&bytes), &format!(r#""id":"{id}""#));
            }
        }
        is_done.store(true, Relaxed);
    });
}

#[test]
fn a_bad_file_changes_nothing_and_a_broken_restore_is_named_until_it_is_repeated() {
    let (redis, wall) = Keywall::with_redis("title = 'mine'");
    let url = &redis.url();
    enqueue(&wall, json!({ "payload": 1 }));
    does(&wall, &["backup", "b", "--redis", url]);
    let whole = std::fs::read(wall.dir.path().join("b")).unwrap();
    std::fs::write(wall.dir.path().join("cut"), &whole[..whole.len() - 3]).unwrap();
    refuses(&wall, &["restore", "cut", "--overwrite", "--redis", url], "cut short");
    refuses(&wall, &["restore", "keywall.toml", "--overwrite", "--redis", url], "not a file that");
    refuses(&wall, &["backup", "keywall.toml", "--redis", url], "is not a backup");
    refuses(&wall, &["backup", "b", "--redis", url, "--prefix", "typo"], "holds nothing");
    refuses(&wall, &["backup", "b", "--data-dir", "typo"], "there is no data in typo");
    assert_eq!((counts(&wall), wall.read("keywall.toml")), ([1, 0, 0, 0], "title = 'mine'".into()));

    redis.run("ACL SETUSER half on >pw ~* +@all -rpush");
    let half = url.replace("://", "://half:pw@");
    refuses(&wall, &["restore", "b", "--overwrite", "--redis", &half], "stopped part-way");
    assert_has(wall.wait_for_state("queues", "stale").to_string(), "run keywall restore again");
    assert_eq!(wall.post("queues/q/jobs", json!({ "payload": 2 })).status, 503);
    assert_eq!(redis.ask::<i64>("TTL keywall:{format}:restore"), -1);
    refuses(&wall, &["backup", "b", "--redis", url], "being restored");
    restore(&wall, &["b", "--overwrite", "--redis", url]);
    assert_eq!(counts(&wall), [1, 0, 0, 0]);
}

/// Returns while it waits for the instances to let go.
fn begin_restore(wall: &Keywall, redis: &Redis, flags: &[&str]) -> Process {
    let mark = || redis.ask::<Option<String>>("GET keywall:{format}:restore");
    let before = mark();
    let log = wall.dir.path().join(format!("{}.log", fastrand::u32(..)));
    let mut command = keywall(&wall.dir);
    let restore =
        Process::start(command.args(["restore", "b", "--redis", &redis.url()]).args(flags), &log);
    wait_until("the mark", || mark() != before);
    restore
}

#[test]
fn a_restore_that_is_called_off_or_finds_new_data_leaves_the_wall_running() {
    let (redis, mut wall) = Keywall::with_redis("");
    enqueue(&wall, json!({ "payload": 1 }));
    does(&wall, &["backup", "b", "--redis", &redis.url()]);
    enqueue(&wall, json!({ "payload": 2 }));
    let mut restore = begin_restore(&wall, &redis, &["--overwrite"]);
    restore.signal(Signal::STOP);
    assert!(
        redis.ask::<i64>("TTL keywall:{format}:restore") > 0,
        "were it killed, the wall would return"
    );
    wall.wait_for_state("queues", "stale");
    wall.post("views", json!({ "/lost": 3 }));
    [Signal::HUP, Signal::INT, Signal::CONT].into_iter().for_each(|signal| restore.signal(signal));
    restore.wait();
    wait_until("a fresh start", || wall.process.log().matches("keywall is at").count() == 2);
    wall.wait_for_state("queues", "live");
    // On a slow machine the signal may come too late, and then the restore is whole.
    let is_called_off = restore.log().contains("called off");
    assert_eq!(counts(&wall), [if is_called_off { 2 } else { 1 }, 0, 0, 0]);
    wall.process.stop();
    assert!(wall.process.log().matches("page views were lost").count() <= 1);

    redis.run("FLUSHALL");
    let mut restore = begin_restore(&wall, &redis, &[]);
    redis.run("RPUSH keywall:queue:{late}:ready job");
    assert!(!restore.wait().success());
    assert_has(restore.log(), "add --overwrite");
    assert_eq!(redis.ask::<u8>("LLEN keywall:queue:{late}:ready"), 1);
    assert_has(redis.ask::<String>("GET keywall:{format}:restore"), "done");
}

#[test]
fn of_two_restores_at_once_only_the_later_writes() {
    let (redis, mut wall) = Keywall::with_redis("");
    enqueue(&wall, json!({ "payload": 1 }));
    does(&wall, &["backup", "b", "--redis", &redis.url()]);
    wall.process.stop();
    let mut first = begin_restore(&wall, &redis, &["--overwrite"]);
    first.signal(Signal::STOP);
    assert!(begin_restore(&wall, &redis, &["--overwrite"]).wait().success());
    redis.run("RPUSH keywall:queue:{q}:ready later");
    first.signal(Signal::CONT);
    assert!(!first.wait().success());
    assert_has(first.log(), "another restore has begun");
    assert_eq!(redis.ask::<u8>("LLEN keywall:queue:{q}:ready"), 2);
}
