//! The MQTT client id, and the session that depends on it.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::net::SocketAddr;
use std::process::Command;

use tempfile::TempDir;

use crate::support::*;

/// Serves on a fixed port, which is part of the id, with `home` as its machine's disk.
fn serve(home: &TempDir, port: u16, redis: &Redis, broker: &Broker) -> Process {
    let listen = port.to_string();
    let mut command = keywall(home);
    command.args(["serve", "--listen", &listen, "--redis", &redis.url(), "--mqtt", &broker.url()]);
    let process = Process::start(command.args(["--mqtt-topic", "#"]), &home.path().join("log"));
    process.wait_for_log("keywall is at");
    process
}

/// From mosquitto's log, the last persistent client's id and settings.
fn last_login(broker: &Broker) -> String {
    let log = broker.process.log();
    let line = log.lines().rfind(|line| line.contains(" as keywall") && line.contains("c0"));
    line.unwrap().split(" as ").nth(1).unwrap().to_owned()
}

#[test]
fn two_machines_with_one_host_name_have_their_own_lasting_ids() {
    let redis = Redis::start();
    let broker = Broker::start();
    let port = free_port();
    let homes = [(); 2].map(|()| TempDir::new().unwrap());
    let logins = [0, 1, 0].map(|machine| {
        serve(&homes[machine], port, &redis, &broker).wait_for_log("subscribed");
        last_login(&broker)
    });
    assert!(logins[0] != logins[1] && logins[0] == logins[2], "{logins:?}");
    assert_has(&logins[0], "k30");
}

/// A subscriber that logs in as the first release would, when it served on `port`.
fn former_client(port: u16, broker: &Broker) -> Command {
    let instance = (SocketAddr::from(([127, 0, 0, 1], port)), b"keywall:{readings}".to_vec());
    let parts = (rustix::system::uname().nodename().to_owned(), instance, vec!["#"]);
    let id = BuildHasherDefault::<DefaultHasher>::new().hash_one(parts);
    let mut command = Command::new("mosquitto_sub");
    command.args(
        format!("-h 127.0.0.1 -p {} -c -i keywall{id:016x} -q 1 -t #", broker.port).split(' '),
    );
    command
}

#[test]
fn a_machine_that_still_uses_the_former_id_is_left_to_it() {
    let redis = Redis::start();
    let broker = Broker::start();
    let port = free_port();
    let home = TempDir::new().unwrap();
    let http = Http::new(&format!("http://127.0.0.1:{port}"));
    let _other = Process::start(&mut former_client(port, &broker), &home.path().join("other"));
    broker.process.wait_for_log(" as keywall");
    let wall = serve(&home, port, &redis, &broker);
    wall.wait_for_log("an older keywall");
    broker.publish("a", reading("a", 1));
    settles_on(json!([1]), || column(&http.data("readings")["items"], "value"));
}

#[test]
fn what_waits_under_the_former_id_is_stored_once_and_in_order() {
    let redis = Redis::start();
    let broker = Broker::start();
    let port = free_port();
    assert!(former_client(port, &broker).arg("-E").status().unwrap().success());
    let backlog: String = (1..=500).map(|value| reading("a", value) + "\n").collect();
    broker.publish_with(&["-l"], "a", backlog);

    let home = TempDir::new().unwrap();
    let http = Http::new(&format!("http://127.0.0.1:{port}"));
    let newest = || column(&http.data("readings")["items"], "value");
    let mut wall = serve(&home, port, &redis, &broker);
    settles_on(500, || http.metric("readings_accepted_total"));
    broker.publish("a", reading("a", 501));
    settles_on(Json::from_iter((492..=501).rev()), newest);
    assert_eq!(http.metric("readings_accepted_total"), 501);

    wall.stop();
    broker.publish("a", reading("a", 502));
    let wall = serve(&home, port, &redis, &broker);
    settles_on(json!(502), || newest()[0].clone());
    assert!(!wall.log().contains("taking over"));
}
