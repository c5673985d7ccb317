//! A viewer gets what screens show, after masks, and what is marked `public`.

use crate::support::*;

/// Every hidden name, value and address holds one of these.
const HIDDEN: [&str; 4] = ["hidden", "13812345678", "7654321", "10.9.8.7"];
const CONFIG: &str = r#"
    admin_token = "admin"
    write_token = "write"
    screens.default.areas = ["staff menu"]
    screens.default.banner = false
    lists.menu.public = true
    panels.staff = { kind = "table", list = "staff", columns = ["name", { field = "phone", format = "mask" }] }
    panels.menu = { kind = "table", list = "menu" }
    panels.hidden-revenue = { kind = "stat", key = "revenue", critical_above = 5 }
    panels.guests = { kind = "stat", key = "guests", public = true }"#;
/// What is tried for every parameter of every route.
const NAMES: [&str; 6] =
    ["staff", "hidden-revenue", "hidden-queue", "hidden-page", "default", "job"];

fn filled(config: &str) -> (Redis, Keywall, Socket) {
    let (redis, wall) = Keywall::with_redis(config);
    let admin = wall.bearing("admin");
    redis.run("MSET revenue 7654321 guests 12");
    let staff = json!([{ "name": "Li", "phone": "13812345678", "pay": "hidden" }]);
    admin.put("lists/staff", staff).expect(204);
    admin.put("lists/menu", json!([{ "dish": "noodles" }])).expect(204);
    admin.post("views", json!({ "hidden-page": 7_654_321 })).expect(202);
    admin.post("queues/hidden-queue/jobs", json!({ "id": "job", "payload": "hidden" })).expect(201);
    admin.post("notices", json!({ "text": "hidden" })).expect(201);
    admin.put("mutes/devices/hidden-device", json!({ "for": "1h" })).expect(200);
    admin.post("readings?topic=hidden", reading("hidden-device", 1)).expect(200);
    let display = admin.with("x-forwarded-for", "10.9.8.7").socket("?name=hidden-display");
    wait_until("an alarm", || admin.get("alarms").text.contains("7654321"));
    redis.run("SET revenue 1");
    wait_until("its end", || admin.get("alarms/history").text.contains("7654321"));
    redis.run("SET revenue 7654321");
    for path in ["alarms", "displays", "export/views"] {
        wait_until(path, || admin.get(path).text.contains("hidden"));
    }
    (redis, wall, display)
}

/// The method and a path of each operation in the OpenAPI document, with each of `NAMES`.
fn every_request(admin: &Http) -> Vec<(String, String)> {
    let document = admin.get("openapi.json").json();
    let parameter = regex_lite::Regex::new(r"\{\w+\}").unwrap();
    let mut requests = Vec::new();
    for (path, operations) in document["paths"].as_object().unwrap() {
        for method in operations.as_object().unwrap().keys() {
            let with =
                |name| (method.to_uppercase(), parameter.replace_all(path, name).into_owned());
            requests.extend(NAMES.map(with));
        }
    }
    requests.dedup();
    requests
}

#[test]
fn no_route_gives_a_viewer_more_than_the_screens_show_or_lets_one_change_anything() {
    for view_token in ["", "view_token = 'view'"] {
        let (_redis, wall, _display) = filled(&format!("{view_token}{CONFIG}"));
        let viewer = if view_token.is_empty() { wall.http.clone() } else { wall.bearing("view") };
        let requests = every_request(&wall.bearing("admin"));
        assert!(requests.len() > 200, "{}", requests.len());
        for (method, path) in requests {
            let answer = viewer.send(&method, &path, "{}");
            // An answer may repeat the name that was asked for.
            let asked = NAMES.into_iter().find(|name| path.contains(name)).unwrap_or("\0");
            let said = format!("{:?} {}", answer.headers, answer.text).replace(asked, "");
            let is_leak = |secret: &&str| match *secret {
                // Pages have elements that are `hidden`.
                "hidden" => said.contains("hidden-") || said.contains("\"hidden\""),
                secret => said.contains(secret),
            };
            assert_eq!(HIDDEN.into_iter().find(is_leak), None, "{method} {path}: {said}");
            let is_harmless = path.starts_with("/api/v1/views/") && method == "POST"
                || path.ends_with("/session");
            assert!(method == "GET" || is_harmless || answer.status == 401, "{method} {path}");
        }
        assert_eq!(Socket::open(&viewer, "?panels=hidden-revenue").err(), Some(404));
        let status = viewer.socket("").until_status(|_| true);
        assert_eq!(status["banner"]["total"], 0);

        assert_has(viewer.get("panels/staff").text, "138****5678");
        assert_eq!(viewer.get("lists/menu").expect(200)["items"][0]["dish"], "noodles");
        assert_eq!(viewer.data("guests")["value"], 12);
        viewer.get("panels/guests/history").expect(200);
        for token in ["write", "admin"] {
            assert_has(wall.bearing(token).get("lists/staff").text, "13812345678");
            assert_eq!(wall.bearing(token).data("hidden-revenue")["value"], 7_654_321);
        }
    }
}

#[test]
fn the_banner_gives_a_panels_value_only_if_viewers_may_read_that_panel() {
    let config = |public: bool| {
        format!(
            "write_token = 'w'\npanels.pay = {{ kind = 'table', key = 'pay', critical_above = 5, public = {public} }}"
        )
    };
    let (redis, wall) = Keywall::with_redis(&config(false));
    redis.run("HSET pay hidden 7654321");
    let mut socket = wall.socket("");
    let banner = socket.until_status(|status| status["banner"]["total"] == 1)["banner"].take();
    assert_eq!(banner["items"][0]["subject"], "pay");
    assert_eq!(HIDDEN.into_iter().find(|secret| banner.to_string().contains(secret)), None);
    assert_eq!(wall.bearing("w").get("alarms").json()["items"][0]["value"], 7_654_321);
    wall.save_config(&config(true));
    wait_until("the value", || {
        wall.socket("").until_status(|_| true)["banner"]["items"][0]["value"] == 7_654_321
    });
}

#[test]
fn a_viewer_loses_a_panel_when_it_is_no_longer_public() {
    let config = |public: bool| {
        format!(
            "write_token = 'w'\nviews.public = {public}\npanels.p = {{ kind = 'stat', key = 'n', public = {public} }}"
        )
    };
    let (_redis, wall) = Keywall::with_redis(&config(true));
    let mut socket = wall.socket("?panels=p");
    socket.until(|message| message["id"] == "p");
    assert_eq!(wall.get("views/home").expect(200)["total"], 0);
    wall.get("export/views").refuses(401, "write or admin token");
    wall.save_config(&config(false));
    socket.close_code();
    assert_eq!(Socket::open(&wall, "?panels=p").err(), Some(404));
    wall.get("views/home").refuses(401, "write or admin token");
    wall.socket("?panels=p&token=w").until(|message| message["id"] == "p");
}
