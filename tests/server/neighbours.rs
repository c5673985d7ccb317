//! What keywall costs the program whose Redis it watches.

use crate::support::*;

#[test]
fn an_applications_expiry_listener_fires_after_keywall_fills_the_empty_flags() {
    let (redis, _wall) = Keywall::with_redis("");
    let mut connection = redis.try_connect().unwrap();
    let mut listener = connection.as_pubsub();
    listener.psubscribe("__keyevent@*__:expired").unwrap();
    redis.run("SET order:1 unpaid PX 1");
    assert_eq!(listener.get_message().unwrap().get_payload::<String>().unwrap(), "order:1");
}

#[test]
fn saving_the_settings_starts_no_scan_and_new_panels_are_still_heard() {
    let showing =
        |key: &str| format!("panels.s = {{ kind = 'stat', key = '{key}', if_missing = 0 }}");
    std::thread::scope(|scope| {
        for mode in ["notifications", "auto"] {
            scope.spawn(move || {
                let redis = Redis::start();
                // With its flags left empty, a Redis that has tracking is heard that way.
                let leaves_flags = mode == "auto" && redis.try_send::<()>(&["HELLO", "2"]).is_ok();
                let flags = ["--reread", "never", &format!("--keep-redis-flags={leaves_flags}")];
                let wall = Keywall::on(&redis.url()).args(&flags).config(&showing("first")).start();
                let scans = || redis.info("cmdstat_scan").split(',').next().unwrap().to_owned();
                settles_on("calls=1".to_owned(), scans);
                // Enough saves to outlast the rest between two scans.
                for value in 1..=6 {
                    wall.save_config(&showing(&format!("key{value}")));
                    settles_on(json!(0), || wall.data("s")["value"].take());
                    redis.run(&format!("SET key{value} {value}"));
                    settles_on(json!(value), || wall.data("s")["value"].take());
                }
                assert_eq!(scans(), "calls=1");
            });
        }
    });
}
