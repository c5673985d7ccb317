use std::os::unix::{fs::symlink, process::CommandExt};

use rustix::process::{Pid, Resource, Rlimit, kill_process, prlimit};

use crate::support::*;

pub fn server_of(wall: &Keywall) -> Option<i32> {
    let threads = std::fs::read_dir(format!("/proc/{}/task", wall.process.id())).ok()?;
    threads.flatten().find_map(|thread| {
        std::fs::read_to_string(thread.path().join("children")).ok()?.trim().parse().ok()
    })
}

/// A limit on a file's size then fails a write, as a full disk does.
pub fn with_a_disk_that_can_fill() -> Setup {
    let mut setup = Setup::new("serve").args(&["--data-dir", "data"]);
    let ignore_the_signal = || {
        // SAFETY: `signal` may be called between fork and exec.
        unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
        Ok(())
    };
    // SAFETY: the closure neither allocates nor locks.
    unsafe { setup.command.pre_exec(ignore_the_signal) };
    setup
}

pub fn limit_file_size(wall: &Keywall, bytes: Option<u64>) {
    let server = Pid::from_raw(wait_for("the private Redis", || server_of(wall)));
    prlimit(server, Resource::Fsize, Rlimit { current: bytes, maximum: None }).unwrap();
}

#[test]
fn it_is_restarted_keeps_its_data_and_goes_with_keywall() {
    let long_dir = "a-folder-name-that-is-too-long-for-a-socket-path-".repeat(3);
    let mut wall =
        Setup::new("serve").args(&["--data-dir", &long_dir, "--fsync", "always"]).start();
    wall.post("readings", reading("a", 1)).expect(200);
    let first = server_of(&wall).unwrap();
    kill_process(Pid::from_raw(first).unwrap(), Signal::KILL).unwrap();
    let second = wait_for("a new server", || server_of(&wall).filter(|pid| *pid != first));
    wait_until("a write to succeed", || wall.post("readings", reading("a", 2)).status == 200);

    wall.process.kill();
    wait_until("the server to follow a killed keywall", || !is_running(second));
    wall.restart();
    wall.socket("").until_values(json!([2, 1]));
    let third = server_of(&wall).unwrap();
    assert!(wall.process.stop().success());
    wait_until("the server to follow a stopped keywall", || !is_running(third));
}

#[test]
fn a_job_that_the_disk_does_not_take_is_not_accepted_and_a_stop_says_so() {
    let mut wall = with_a_disk_that_can_fill().start();
    let batch = Json::from(vec![json!({ "payload": "x".repeat(200) }); 1000]);
    limit_file_size(&wall, Some(1 << 20));
    let mut accepted = 0;
    let refusal = wait_for("a refusal", || {
        let answer = wall.post("queues/q/batch/jobs", &batch);
        accepted += if answer.status == 201 { 1000 } else { 0 };
        Some(answer).filter(|answer| answer.status != 201)
    });
    refusal.refuses(503, "cannot save to disk");
    assert_eq!(wall.process.stop().code(), Some(1));
    assert_has(wall.process.log(), "last writes are lost");
    wall.restart();
    let ready = wait_for("the queue", || wall.get("queues/q").json()["ready"].as_u64());
    assert!(accepted > 0 && ready >= accepted, "{ready} of {accepted}");
}

#[test]
fn it_starts_whatever_locale_the_environment_names() {
    let mut setup = Setup::new("serve");
    setup.command.env("LC_ALL", "xx_XX.UTF-8");
    let wall = setup.start();
    wall.post("readings", reading("a", 1)).expect(200);
    let environment =
        std::fs::read(format!("/proc/{}/environ", server_of(&wall).unwrap())).unwrap();
    assert!(!String::from_utf8_lossy(&environment).contains("xx_XX"));
}

#[test]
fn a_folder_in_use_or_from_a_newer_server_is_refused() {
    let mut wall = Setup::new("serve").args(&["--data-dir", "data"]).start();
    let data = wall.dir.path().join("data");
    let second =
        || run(&["serve", "--listen", "0", "--data-dir", data.to_str().unwrap()], "", "").2;
    assert_has(second(), "in use by another keywall");
    wall.process.stop();
    std::fs::write(data.join("owner"), "redis-server 99.0\n").unwrap();
    assert_has(second(), "written by redis-server 99.0");
}

#[test]
fn with_no_server_installed_the_error_gives_the_command() {
    let dir = tempfile::TempDir::new().unwrap();
    let output = keywall(&dir).env("PATH", dir.path()).args(["serve", "--listen", "0"]).finish("");
    assert_eq!(output.status.code(), Some(1));
    assert_has(String::from_utf8_lossy(&output.stderr), "sudo apt-get install redis-server");
}

#[test]
fn a_server_beside_the_binary_needs_no_path_even_through_a_link() {
    let dir = tempfile::TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let [bin, link] = ["bin", "link"].map(|name| dir.path().join(name));
    let paths = std::env::var_os("PATH").unwrap();
    let mut servers = std::env::split_paths(&paths).map(|folder| folder.join("redis-server"));
    std::fs::create_dir(&bin).unwrap();
    std::fs::hard_link(env!("CARGO_BIN_EXE_keywall"), bin.join("keywall")).unwrap();
    symlink(servers.find(|path| path.exists()).unwrap(), bin.join("redis-server")).unwrap();
    symlink(bin.join("keywall"), &link).unwrap();

    let mut setup = Setup::new("serve");
    setup.command = std::process::Command::new(link);
    setup.command.env_clear().env("PATH", "/none").env("HOME", setup.dir.path()).arg("serve");
    setup.start().post("readings", reading("a", 1)).expect(200);
}

#[test]
fn the_demo_drives_every_panel_and_keeps_apart_from_real_data() {
    let redis = Redis::start();
    let demo = Setup::new("demo")
        .args(&["--redis", &redis.url(), "--write-token", "t", "--readings-key", "real"])
        .start();
    let filled = [
        ("readings", "items"),
        ("queues", "items"),
        ("timeline", "items"),
        ("views", "top"),
        ("featured", "items"),
    ];
    for (id, field) in filled {
        wait_until(id, || !demo.data(id)[field][0].is_null());
    }
    for id in ["energy", "tenants", "parking", "gates", "site", "welcome", "services"] {
        wait_until(id, || !demo.data(id)["items"][0].is_null());
    }
    assert_eq!(demo.data("power")["series"][1]["points"].as_array().unwrap().len(), 97);
    settles_on(json!(40), || demo.data("devices")["reporting"].take());
    assert!(redis.ask::<Vec<String>>("KEYS *").iter().all(|key| key.starts_with("keywall-demo:")));
}
