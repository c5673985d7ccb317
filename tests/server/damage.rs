//! The private Redis's files, as a power cut or a failing disk leaves them.

use std::fs;
use std::path::{Path, PathBuf};

use crate::queues::{counts, enqueue};
use crate::support::*;

const NULS: [u8; 4096] = [0; 4096];

/// A stopped keywall whose data is a snapshot with one job, and then commands with three more.
fn stopped_with_four_jobs() -> Keywall {
    let mut wall = Setup::new("serve").args(&["--data-dir", "my data"]).start();
    enqueue(&wall, json!({ "payload": "in the snapshot" }));
    let socket = format!("unix://{}", data(&wall).join("redis.sock").display());
    let mut redis = redis::Client::open(socket).unwrap().get_connection().unwrap();
    redis.set_read_timeout(Some(PATIENCE)).unwrap();
    redis::cmd("BGREWRITEAOF").exec(&mut redis).unwrap();
    wait_until("the rewrite", || {
        let info: String = redis::cmd("INFO").query(&mut redis).unwrap();
        info.contains("aof_rewrite_in_progress:0") && info.contains("aof_rewrite_scheduled:0")
    });
    for payload in ["second", "third", "fourth"] {
        enqueue(&wall, json!({ "payload": payload }));
    }
    assert!(wall.process.stop().success());
    wall
}

fn data(wall: &Keywall) -> PathBuf {
    wall.dir.path().join("my data")
}

fn entries(dir: &Path, part: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.file_name().unwrap().to_str().unwrap().contains(part)).collect()
}

/// The `base` or `incr` file under `dir`. Up to Redis 6, one file is both.
fn aof(dir: &Path, part: &str) -> PathBuf {
    let single = dir.join("appendonly.aof");
    if single.exists() { single } else { entries(&dir.join("appendonlydir"), part).remove(0) }
}

/// Returns the file as it is left.
fn edit(path: &Path, change: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut bytes = fs::read(path).unwrap();
    change(&mut bytes);
    fs::write(path, &bytes).unwrap();
    bytes
}

fn last_place(bytes: &[u8], text: &str) -> usize {
    bytes.windows(text.len()).rposition(|at| at.eq_ignore_ascii_case(text.as_bytes())).unwrap()
}

fn subcommand(wall: &Keywall, name: &str) -> (i32, String) {
    let (code, output, error) = run(&[name, "--data-dir", data(wall).to_str().unwrap()], "", "");
    (code, output + &error)
}

fn notice(wall: &Keywall, cause: &str) -> String {
    let status = wall.socket("").until_status(|status| status["storage"]["cause"] == cause);
    status["storage"]["reason"].as_str().unwrap().to_owned()
}

#[test]
fn a_damaged_tail_is_copied_cut_off_and_reported() {
    let mut wall = stopped_with_four_jobs();
    let file = aof(&data(&wall), "incr");
    let damaged = edit(&file, |bytes| bytes.extend(NULS));
    let (code, report) = subcommand(&wall, "doctor");
    assert!(code == 1 && report.contains("mends this as it starts"), "{report}");
    assert_eq!(fs::read(&file).unwrap(), damaged);

    wall.restart();
    settles_on([4, 0, 0, 0], || counts(&wall));
    let (code, report) = subcommand(&wall, "doctor");
    assert_eq!(code, 0, "{report}");
    let copy = entries(&data(&wall), "damaged-tail").remove(0);
    assert_eq!(fs::read(aof(&copy, "incr")).unwrap(), damaged);
    for text in [notice(&wall, "repaired"), wall.process.log(), report] {
        assert_has(&text, "dropped 4096 bytes");
        assert_has(&text, copy.file_name().unwrap().to_str().unwrap());
    }
    assert_has(subcommand(&wall, "repair").1, "is running");
    wall.restart();
    assert_has(notice(&wall, "repaired"), "dropped 4096 bytes");

    wall.process.stop();
    let record = fs::File::open(data(&wall).join("last-repair")).unwrap();
    let almost_a_day = std::time::Duration::from_secs(24 * 3600 - 3);
    record.set_modified(std::time::SystemTime::now() - almost_a_day).unwrap();
    wall.restart();
    wall.socket("").until_status(|status| status["storage"].is_null());
}

#[test]
fn every_shape_of_tail_is_mended_and_only_three_copies_stay() {
    let mut wall = stopped_with_four_jobs();
    let unfinished = b"*1\r\n$5\r\nMULTI\r\n*1\r\n$8\r\nFLUSHALL\r\n";
    let half_and_nuls = [&unfinished[..20], &NULS].concat();
    let tails: [(&str, &[u8]); 5] = [
        ("incr", b"*3\r\n$3\r\nSE"),
        ("incr", unfinished),
        ("incr", &half_and_nuls),
        ("incr", b"another file's old blocks\n"),
        ("base", &NULS),
    ];
    for (part, tail) in tails {
        edit(&aof(&data(&wall), part), |bytes| bytes.extend(tail));
        wall.restart();
        settles_on([4, 0, 0, 0], || counts(&wall));
        assert_has(notice(&wall, "repaired"), &format!("dropped {} bytes", tail.len()));
        wall.process.stop();
    }
    assert_eq!(entries(&data(&wall), "damaged-tail").len(), 3);
}

#[test]
fn a_last_write_whose_end_turned_to_zeros_is_dropped_and_not_loaded() {
    let mut wall = stopped_with_four_jobs();
    let file = aof(&data(&wall), "incr");
    edit(&file, |bytes| bytes.extend(b"*3\r\n$5\r\nRPUSH\r\n$23\r\nkeywall:queue:{q}:ready\r\n"));
    edit(&file, |bytes| bytes.extend(b"$5\r\nfi\0\0\0\0\0"));
    wall.restart();
    notice(&wall, "repaired");
    settles_on([4, 0, 0, 0], || counts(&wall));
}

/// Runs the command that the wall gives, and expects `jobs_left` with no restart.
fn needs_a_person(part: &str, damage: impl FnOnce(&mut Vec<u8>), cost: &str, jobs_left: u64) {
    let mut wall = stopped_with_four_jobs();
    let file = aof(&data(&wall), part);
    let damaged = edit(&file, damage);
    wall.restart();
    let reason = notice(&wall, "damaged");
    assert_has(&reason, cost);
    wall.get("/readyz").refuses(503, "its data is damaged");
    wall.get("queues/q").refuses(503, "its data is damaged");
    let command = reason.split('`').nth(1).unwrap();
    let (code, report) = subcommand(&wall, "doctor");
    assert!(code == 1 && report.contains(command) && report.contains(cost), "{report}");
    assert_eq!(fs::read(&file).unwrap(), damaged);
    assert!(wall.process.log().matches("the private Redis ended").count() <= 1);

    let command = command.replacen("keywall", "\"$0\"", 1);
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", &command, env!("CARGO_BIN_EXE_keywall")]).current_dir(&wall.dir);
    let output = shell.finish("");
    assert!(output.status.success(), "{output:?}");
    settles_on([jobs_left, 0, 0, 0], || counts(&wall));
    assert_has(notice(&wall, "repaired"), cost);
    let copy = entries(&data(&wall), "damaged-data").remove(0);
    assert_eq!(fs::read(aof(&copy, part)).unwrap(), damaged);
}

#[test]
fn a_hole_before_later_writes_waits_for_the_command() {
    let hole = |bytes: &mut Vec<u8>| {
        let place = last_place(bytes, "third");
        bytes[place..place + 9].fill(0);
    };
    needs_a_person("incr", hole, "later write", 2);
}

#[test]
fn a_changed_command_name_waits_for_the_command() {
    let misspell = |bytes: &mut Vec<u8>| {
        let place = last_place(&bytes[..last_place(bytes, "third")], "RPUSH");
        bytes[place] = b'Q';
    };
    needs_a_person("incr", misspell, "later write", 2);
}

#[test]
fn a_damaged_snapshot_waits_for_the_command() {
    needs_a_person("base", |bytes| bytes[20..40].fill(0), "all the data", 0);
}

#[test]
fn a_restored_backup_is_noticed_too() {
    let mut wall = stopped_with_four_jobs();
    let file = aof(&data(&wall), "base");
    let backup = fs::read(&file).unwrap();
    edit(&file, |bytes| bytes[..4].fill(0));
    wall.restart();
    notice(&wall, "damaged");
    fs::write(data(&wall).join("backup"), backup).unwrap();
    fs::rename(data(&wall).join("backup"), file).unwrap();
    settles_on([4, 0, 0, 0], || counts(&wall));
    wall.socket("").until_status(|status| status["storage"].is_null());
}

#[test]
fn a_damaged_or_lost_manifest_is_rewritten_and_costs_nothing() {
    let mut wall = stopped_with_four_jobs();
    let manifest = data(&wall).join("appendonlydir/appendonly.aof.manifest");
    let sound = fs::read(&manifest).unwrap();
    let first_line = sound.split_inclusive(|byte| *byte == b'\n').next().unwrap();
    let cases = [
        (None, "is missing"),
        (Some(Vec::new()), "is empty"),
        (Some([&sound[..], &NULS].concat()), "has a damaged end"),
        (Some(first_line.to_vec()), "is damaged"),
        (Some(sound[..sound.len() - 9].to_vec()), "is damaged"),
    ];
    for (left, finding) in cases {
        for is_by_command in [false, true] {
            match &left {
                Some(bytes) => fs::write(&manifest, bytes).unwrap(),
                None => fs::remove_file(&manifest).unwrap(),
            }
            let finding = format!("the manifest {finding}");
            if is_by_command {
                let (code, report) = subcommand(&wall, "doctor");
                assert!(code == 1 && report.contains(&finding), "{report}");
                assert_has(subcommand(&wall, "repair").1, "dropped no data");
            }
            wall.restart();
            settles_on([4, 0, 0, 0], || counts(&wall));
            assert_has(notice(&wall, "repaired"), &finding);
            wall.process.stop();
        }
    }
}

#[test]
fn a_missing_increment_waits_for_the_command_which_keeps_the_snapshot() {
    for loses_manifest in [false, true] {
        let mut wall = stopped_with_four_jobs();
        fs::remove_file(aof(&data(&wall), "incr")).unwrap();
        if loses_manifest {
            fs::remove_file(aof(&data(&wall), "manifest")).unwrap();
        }
        wall.restart();
        assert_has(notice(&wall, "damaged"), "incr.aof is missing");
        assert_has(subcommand(&wall, "repair").1, "dropped the writes in the missing file");
        settles_on([1, 0, 0, 0], || counts(&wall));
    }
}
