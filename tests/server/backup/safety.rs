//! Neither a backup nor a restore may cost data.

use std::fs;
use std::path::{Path, PathBuf};

use super::{does, refuses, restore};
use crate::queues::counts;
use crate::support::*;

const DAY_SECS: i64 = 86_400;

fn add_jobs(wall: &Http, thousands: usize) {
    let mut random = fastrand::Rng::with_seed(seed());
    for _ in 0..thousands {
        let job =
            |_| json!({ "payload": String::from_iter((0..500).map(|_| random.alphanumeric())) });
        wall.post("queues/q/batch/jobs", (0..1000).map(job).collect::<Json>()).expect(201);
    }
}

fn files_in(folder: &Path, start: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let meant = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(start));
    let mut paths = Vec::from_iter(meant.map(|entry| entry.path()));
    paths.sort();
    paths
}

#[test]
fn a_backup_that_does_not_fit_changes_nothing_and_one_that_does_is_restored() {
    let (redis, wall) = Keywall::with_redis("");
    let url = redis.url();
    add_jobs(&wall, 20);
    let delayed = |n| json!({ "id": format!("d{n}"), "payload": n, "delay_ms": 3_600_000 });
    for first in [0, 1000] {
        wall.post("queues/q/batch/jobs", (first..first + 1000).map(delayed).collect::<Json>())
            .expect(201);
    }
    does(&wall, &["backup", "all", "--redis", &url]);
    wall.delete("queues/q/ready").expect(200);
    add_jobs(&wall, 1);
    redis.send(&[
        "EVAL",
        "for n = 1, 5000 do redis.call('SET', 'theirs:' .. n, n, 'EX', 999) end",
        "0",
    ]);
    redis.run("CONFIG SET maxmemory 8mb");
    for (policy, flag, cause) in [
        ("noeviction", "--overwrite", "Nothing was changed"),
        ("volatile-lru", "--overwrite", "Nothing was changed"),
        ("allkeys-lru", "--allow-eviction", "Nothing was changed"),
        ("allkeys-lru", "--overwrite", "--app-redis"),
    ] {
        redis.run(&format!("CONFIG SET maxmemory-policy {policy}"));
        let flags: &[&str] = if flag == "--overwrite" { &[flag] } else { &["--overwrite", flag] };
        refuses(&wall, &[&["restore", "all", "--redis", &url], flags].concat(), cause);
        assert_eq!((counts(&wall)[0], redis.info("evicted_keys")), (1000, "0".into()));
    }
    redis.run("CONFIG SET maxmemory-policy volatile-lru");
    redis.run("CONFIG SET maxmemory 22mb");
    // The second time, it fits only in place of the present data, and was itself read in steps.
    for _ in 0..2 {
        restore(&wall, &["all", "--overwrite", "--redis", &url]);
        assert_has(does(&wall, &["backup", "all", "--redis", &url]), "read in steps");
        assert_eq!((counts(&wall)[0], redis.info("evicted_keys")), (20_000, "0".into()));
    }
    assert_eq!((counts(&wall)[1], redis.ask::<u32>("HLEN keywall:queue:{q}:index")), (2000, 2000));
}

#[test]
fn a_restore_that_redis_refuses_part_way_puts_the_present_data_back() {
    let (redis, wall) = Keywall::with_redis("");
    add_jobs(&wall, 20);
    does(&wall, &["backup", "all", "--redis", &redis.url()]);
    wall.delete("queues/q/ready").expect(200);
    add_jobs(&wall, 1);
    // With no INFO, nothing shows beforehand that it cannot fit.
    let relay = Relay::to(redis.port);
    relay.set(Fault::Rewrite("\r\nINFO\r\n", "\r\nNONE\r\n"));
    redis.run("CONFIG SET maxmemory 8mb");
    let mut command = keywall(&wall.dir);
    command
        .args(["restore", "all", "--overwrite", "--redis", &relay.url()])
        .env("TMPDIR", "missing");
    assert_has(String::from_utf8(command.finish("").stderr).unwrap(), "was put back");
    settles_on(json!(1000), || wall.get("queues/q").json()["ready"].take());
}

#[test]
fn a_backup_after_a_flush_sets_the_good_one_aside() {
    let (redis, wall) = Keywall::with_redis("");
    let url = redis.url();
    let kept = || files_in(wall.dir.path(), "all");
    let back_up = || does(&wall, &["backup", "all", "--redis", &url]);
    add_jobs(&wall, 1);
    wait_until("the data's id", || redis.ask("EXISTS keywall:{format}:id"));
    back_up();
    back_up();
    assert_eq!(kept().len(), 1);

    redis.run("FLUSHALL");
    add_jobs(&wall, 2);
    assert_has(back_up(), "so it is kept as all.");
    back_up();
    let good = kept().pop().unwrap();
    restore(&wall, &[good.to_str().unwrap(), "--overwrite", "--redis", &url]);
    assert_eq!(counts(&wall)[0], 1000);
}

#[test]
fn an_instance_that_was_stopped_through_a_loss_and_its_restore_raises_no_alarm() {
    // Its 2,000 jobs would rightly raise the usual alarm for a deep queue.
    let (redis, mut wall) =
        Keywall::with_redis("panels.queues = { kind = 'queues', warn_above = 5000 }");
    let noted_id = |wall: &Keywall| {
        let folder = files_in(&wall.dir.path().join(".local/share/keywall"), "wall-").pop()?;
        let noted: Json = serde_json::from_slice(&fs::read(folder.join("data-id")).ok()?).ok()?;
        noted["id"].as_str().filter(|id| !id.is_empty()).map(String::from)
    };
    add_jobs(&wall, 1);
    let first = wait_for("the data's id", || noted_id(&wall));
    does(&wall, &["backup", "all", "--redis", &redis.url()]);
    wall.process.stop();
    redis.run("FLUSHALL");
    does(&wall, &["restore", "all", "--redis", &redis.url()]);
    wall.restart();
    add_jobs(&wall, 1);
    wait_until("a new id", || noted_id(&wall).is_some_and(|id| id != first));
    assert_eq!((counts(&wall)[0], wall.get("alarms").json()["items"].take()), (2000, json!([])));
}

#[test]
fn a_killed_writer_leaves_no_file_for_good() {
    let (redis, mut wall) = Keywall::with_redis("");
    wall.put("wall", json!({ "revision": 0, "wall": {} })).expect(200);
    let copy = files_in(&wall.dir.path().join(".local/share/keywall"), "wall-").remove(0);
    let relay = Relay::to(redis.port);
    let partial = |folder: &Path| {
        files_in(folder, ".").into_iter().find(|path| path.to_string_lossy().ends_with("partial"))
    };
    // A command that Redis never finishes holds the backup once its file is open.
    relay.set(Fault::Rewrite("*6\r\n$4\r\nSCAN", "*9\r\n$4\r\nSCAN"));
    let mut backup = Process::start(
        keywall(&wall.dir).args(["backup", "all", "--redis", &relay.url()]),
        &wall.dir.path().join("backup.log"),
    );
    let left = wait_for("its file", || partial(wall.dir.path()));
    backup.kill();
    fs::copy(&left, copy.join(left.file_name().unwrap())).unwrap();
    does(&wall, &["backup", "all", "--redis", &redis.url()]);
    wall.restart();
    assert_eq!((partial(wall.dir.path()), partial(&copy)), (None, None));
}

#[test]
fn the_private_redis_is_backed_up_each_day_and_a_few_are_kept() {
    let mut wall =
        Setup::new("serve").args(&["--data-dir", "data", "--daily-backups", "2"]).start();
    let folder = wall.dir.path().join("data/backups");
    let mut made = Vec::new();
    for day in 1..=3 {
        add_jobs(&wall, 1);
        wall.process.stop();
        let clock = ShiftedClock::by_seconds(day * DAY_SECS);
        clock.apply_to(&mut wall.command);
        wall.restart();
        wall.process.wait_for_log("made the backup");
        made.push(files_in(&folder, "keywall-").pop().unwrap());
    }
    settles_on(made[1..].to_vec(), || files_in(&folder, ""));
    assert_has(
        super::beside(&wall, &["doctor", "--data-dir", "data"]).1,
        "the latest daily backup is",
    );
    restore(&wall, &[made[1].to_str().unwrap(), "--overwrite", "--data-dir", "data"]);
    assert_eq!(counts(&wall)[0], 2000);
}
