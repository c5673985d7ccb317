//! The MQTT client id, and the session that depends on it.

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
