//! Several keywalls on one host, as one browser meets them.

use std::collections::BTreeMap;

use crate::support::*;

/// A browser's cookies for one host and path. Like a browser, it takes no notice of ports.
#[derive(Default)]
struct Jar(BTreeMap<String, String>);

impl Jar {
    /// Sends the cookies, keeps those that come back, and returns the status.
    fn send(&mut self, server: &Http, method: &str, path: &str, body: Json) -> u16 {
        let pairs = Vec::from_iter(self.0.iter().map(|(name, value)| format!("{name}={value}")));
        let answer = server.with("cookie", &pairs.join("; ")).send(method, path, body.to_string());
        for line in answer.headers.get_all("set-cookie") {
            let pair = line.to_str().unwrap().split(';').next().unwrap();
            match pair.split_once('=').unwrap() {
                (name, "") => self.0.remove(name),
                (name, value) => self.0.insert(name.into(), value.into()),
            };
        }
        answer.status
    }

    fn get(&mut self, server: &Http, path: &str) -> u16 {
        self.send(server, "GET", path, Json::Null)
    }

    fn sign_in(&mut self, server: &Http, token: &str) {
        assert_eq!(self.send(server, "POST", "session", json!({ "token": token })), 200);
    }

    fn sign_out(&mut self, server: &Http) {
        assert_eq!(self.send(server, "DELETE", "session", Json::Null), 204);
    }
}

fn with_tokens(redis: &Redis, name: &str) -> Keywall {
    let tokens =
        ["view", "admin", "notice"].map(|kind| format!("{kind}_token = '{kind}-{name}'\n"));
    Keywall::on(&redis.url()).config(&tokens.concat()).start()
}

#[test]
fn two_keywalls_keep_their_cookies_apart_on_two_ports_and_behind_one_proxy() {
    let redis = Redis::start();
    let mut walls = ["a", "b"].map(|name| with_tokens(&redis, name));
    let direct = walls.each_ref().map(|wall| wall.http.clone());
    let proxied = walls.each_ref().map(|wall| wall.with("host", "wall.test"));
    for [first, second] in [direct, proxied] {
        let mut display = Jar::default();
        display.get(&first, "/?token=view-a");
        assert_eq!(display.get(&second, "/"), 401);
        display.get(&second, "/?token=view-b");
        assert_eq!([display.get(&first, "/"), display.get(&second, "/")], [200, 200]);

        let mut editor = Jar::default();
        editor.sign_in(&first, "admin-a");
        editor.sign_in(&second, "admin-b");
        walls.iter_mut().for_each(Keywall::restart);
        assert_eq!([editor.get(&first, "wall"), editor.get(&second, "wall")], [200, 200]);
        editor.sign_out(&first);
        assert_eq!([editor.get(&first, "wall"), editor.get(&second, "wall")], [401, 200]);
    }
}

#[test]
fn a_display_with_the_cookie_of_0_2_0_gets_in_and_then_outlasts_its_loss() {
    let redis = Redis::start();
    let wall = with_tokens(&redis, "a");
    let mut display = Jar::default();
    display.0.insert("keywall_view".into(), "view%2Da".into());
    wall.with("cookie", "keywall_view=view%2Da").socket("").until_state("live");
    assert_eq!(display.get(&wall, "/"), 200);
    // As a neighbour that still runs 0.2.0 would leave it.
    display.0.insert("keywall_view".into(), "other".into());
    assert_eq!(display.get(&wall, "/"), 200);
}

#[test]
fn a_session_under_the_name_that_0_2_0_gave_it_goes_on() {
    let redis = Redis::start();
    let wall = with_tokens(&redis, "a");
    let mut editor = Jar::default();
    editor.sign_in(&wall, "admin-a");
    let (_, pass) = editor.0.pop_first().unwrap();
    editor.0.insert(format!("keywall_console_{}", wall.port), pass);
    assert_eq!(editor.get(&wall, "wall"), 200);
    editor.sign_out(&wall);
    assert_eq!(editor.0, BTreeMap::new());
}

#[test]
fn the_admin_token_counts_beside_the_notice_token_and_signing_out_ends_both() {
    let redis = Redis::start();
    let wall = with_tokens(&redis, "a");
    let mut editor = Jar::default();
    editor.sign_in(&wall, "notice-a");
    editor.sign_in(&wall, "admin-a");
    assert_eq!(editor.get(&wall, "wall"), 200);
    editor.sign_out(&wall);
    assert_eq!(editor.get(&wall, "notices"), 401);
    assert!(
        !wall.delete("session").headers.contains_key("set-cookie"),
        "a name tells of its token"
    );
}

#[test]
fn outdated_cookies_do_not_crowd_out_a_new_session() {
    let redis = Redis::start();
    let wall = with_tokens(&redis, "a");
    let mut editor = Jar::default();
    editor.sign_in(&wall, "admin-a");
    for number in 0..20 {
        // `!` sorts before any real tag.
        editor.0.insert(format!("keywall_console_{}.!{number}", wall.port), format!("old{number}"));
    }
    assert_eq!(editor.get(&wall, "wall"), 200);
}
