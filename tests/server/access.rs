mod cookies;
mod viewers;

use crate::support::*;

const WRITES: [(&str, &str); 8] = [
    ("POST", "readings"),
    ("POST", "queues/q/jobs"),
    ("POST", "queues/q/claim"),
    ("PUT", "lists/l"),
    ("POST", "views"),
    ("DELETE", "views/a"),
    ("POST", "displays/d/reload"),
    ("DELETE", "queues/q"),
];
const READS: [&str; 5] = ["/", "/s/default", "/displays", "openapi.json", "panels/readings"];
const PRIVATE_READS: [&str; 6] =
    ["queues/q", "queues/q/dead", "/metrics", "views", "lists/l", "displays"];

#[test]
fn a_reachable_server_with_no_token_refuses_writes_and_still_shows() {
    let (redis, local) = Keywall::with_redis("");
    let on = || Keywall::on(&redis.url());
    let exposed = [
        on().on_every_address().start(),
        on().args(&["--base-path", "wall/"]).start(),
        on().args(&["--public-url", "https://wall.example"]).start(),
    ];
    let proxied =
        [local.with("x-forwarded-for", "10.0.0.9"), local.with("forwarded", "for=10.0.0.9")];
    for http in exposed.iter().map(|wall| &wall.http).chain(&proxied) {
        WRITES
            .iter()
            .for_each(|(method, path)| http.send(method, path, "{}").refuses(403, "--write-token"));
        READS.iter().for_each(|path| _ = http.get(path).expect(200));
        PRIVATE_READS.iter().for_each(|path| http.get(path).refuses(403, "--write-token"));
        http.socket("").until_state("live");
        http.post("views/home", "").expect(202);
    }
    local.post("readings", reading("a", 1)).expect(200);
    on().on_every_address()
        .args(&["--open-writes"])
        .start()
        .post("readings", reading("a", 1))
        .expect(200);
}

#[test]
fn tokens_guard_their_routes_and_never_show() {
    let redis = Redis::start();
    let mut setup = Keywall::on(&redis.url())
        .file("token", "w-secret\n")
        .config("write_token_file = \"token\"");
    setup.command.env("KEYWALL_VIEW_TOKEN", "v+secret;");
    let wall = setup.start();
    for (method, path) in WRITES {
        for http in [wall.http.clone(), wall.bearing("v+secret;"), wall.bearing("w-secre")] {
            http.send(method, &format!("{path}?token=w-secret"), "{}").refuses(401, "write token");
        }
        assert!(!matches!(wall.bearing("w-secret").send(method, path, "{}").status, 401 | 403));
    }
    for path in READS {
        wall.get(path).refuses(401, "view token");
        let answer = wall.bearing("v+secret;").get(path);
        assert!(answer.status == 200 && !answer.text.contains("secret"));
    }
    assert_eq!(Socket::open(&wall, "?token=wrong").err(), Some(401));
    wall.post("views/home", "").expect(202);
    wall.get("/readyz").expect(200);

    let first_visit = wall.get("/?token=v+secret;");
    let cookie = first_visit.headers["set-cookie"].to_str().unwrap();
    assert_has(cookie, "HttpOnly");
    let kiosk = wall.with("cookie", &format!("other=1; {}", cookie.split(';').next().unwrap()));
    kiosk.get("/").expect(200);
    kiosk.socket("").until_state("live");
    kiosk.post("readings", reading("a", 1)).refuses(401, "write token");
    assert!(!wall.process.log().contains("secret"));
    assert_has(run(&["serve", "--view-token", " "], "", "").2, "the view token is empty");
}

#[test]
fn a_page_from_another_origin_can_only_count_a_view_unless_listed() {
    let (_redis, wall) = Keywall::with_redis("allow_origin = [\"https://Friend.example:443/\"]");
    for origin in ["https://evil.example", "null", "http://127.0.0.1:1"] {
        let page = wall.with("origin", origin);
        assert_eq!(Socket::open(&page, "").err(), Some(403));
        WRITES.iter().for_each(|(method, path)| {
            page.send(method, path, "{}").refuses(403, "--allow-origin")
        });
        assert!(!page.get("panels/readings").headers.contains_key("access-control-allow-origin"));
        assert_eq!(page.post("views/home", "").headers["access-control-allow-origin"], origin);
    }
    for origin in ["https://friend.example", &wall.url] {
        wall.with("origin", origin).socket("").until_state("live");
    }
    wall.with("origin", &wall.url).post("readings", reading("a", 1)).expect(200);
    let preflight = |origin| {
        wall.with("origin", origin)
            .with("access-control-request-method", "PUT")
            .send("OPTIONS", "lists/l", "")
    };
    assert_has(
        preflight("https://friend.example").headers["access-control-allow-headers"]
            .to_str()
            .unwrap(),
        "authorization",
    );
    preflight("https://evil.example").refuses(403, "--allow-origin");
}

#[test]
fn an_origin_that_may_embed_the_wall_writes_only_with_the_write_token() {
    let redis = Redis::start();
    let start = |flags: &[&str]| {
        Keywall::on(&redis.url())
            .args(&["--allow-origin", "https://portal.example"])
            .args(flags)
            .start()
    };
    for wall in [start(&[]), start(&["--open-writes"])] {
        let portal = wall.with("origin", "https://portal.example");
        portal.get("panels/readings").expect(200);
        for (method, path) in WRITES {
            portal.send(method, path, "{}").refuses(403, "only with the write token");
        }
        PRIVATE_READS.iter().for_each(|path| portal.get(path).refuses(403, "--write-token"));
    }
    let wall = start(&["--write-token", "w"]);
    let portal = wall.with("origin", "https://portal.example").bearing("w");
    portal.post("readings", reading("a", 1)).expect(200);
}

#[test]
fn a_tokenless_loopback_server_checks_the_host() {
    let (_redis, wall) = Keywall::with_redis("");
    for host in ["localhost:8080", "[::1]:8080", "LOCALHOST"] {
        wall.with("host", host).get("/").expect(200);
    }
    for host in ["evil.example", "localhost.evil.example:8080", "127.0.0.1.evil.example"] {
        let rebound = wall.with("host", host);
        rebound.get("/").refuses(403, "Host");
        rebound.post("readings", reading("a", 1)).refuses(403, "Host");
        rebound.with("x-forwarded-for", "1").get("panels/readings").refuses(403, "Host");
        assert_eq!(Socket::open(&rebound, "").err(), Some(403));
    }
    let proxied = wall.with("host", "wall.example").with("x-forwarded-for", "10.0.0.9");
    proxied.get("/").expect(200);
    proxied.socket("").until_state("live");
}

#[test]
fn a_view_token_alone_leaves_the_host_check_on_for_writes() {
    let (_redis, wall) = Keywall::with_redis("view_token = 'v'");
    let rebound = wall.with("host", "evil.example");
    rebound.post("readings", reading("a", 1)).refuses(403, "Host");
    rebound.bearing("v").get("panels/readings").expect(200);
}

#[test]
fn a_view_token_guards_payloads_even_where_writes_are_open() {
    let redis = Redis::start();
    for flags in [&["--view-token", "v"][..], &["--view-token", "v", "--open-writes"]] {
        let wall = Keywall::on(&redis.url()).args(flags).start();
        let routes = [("POST", "claim"), ("POST", "batch/claim")];
        for (method, path) in routes.map(|(method, path)| (method, format!("queues/q/{path}"))) {
            wall.post("queues/q/jobs", json!({ "payload": "private" })).expect(201);
            wall.send(method, &path, "{}").refuses(401, "view token");
            wall.bearing("v").send(method, &path, "{}").expect(200);
        }
        wall.bearing("v").get("queues/q/jobs").refuses(403, "--write-token");
    }
}

#[test]
fn the_write_token_opens_pages_and_leaves_only_the_view_token_behind() {
    let (_redis, wall) = Keywall::with_redis("view_token = 'v'\nwrite_token = 'w+secret'");
    for path in READS.into_iter().chain(PRIVATE_READS) {
        wall.get(&format!("{path}?token=w+secret")).expect(200);
        wall.bearing("w+secret").get(path).expect(200);
    }
    wall.socket("?token=w%2Bsecret").until_state("live");
    let page = wall.get("/?token=w+secret");
    let (_, cookie) = page.headers["set-cookie"].to_str().unwrap().split_once('=').unwrap();
    assert!(cookie.starts_with("v;"), "{cookie}");
    assert!(!page.text.contains("secret"));
}

#[test]
fn only_a_browser_that_asks_for_a_page_is_refused_with_one() {
    let (_redis, wall) = Keywall::with_redis("view_token = \"v\"");
    let browser = wall.with("accept", "text/html,application/xhtml+xml,*/*;q=0.8");
    for (path, status, detail, is_page) in [
        ("/", 401, "view token", true),
        ("/s/gone?token=v", 404, "no screen", true),
        ("/nowhere", 404, "no such route", true),
        ("/api/v1/panels/readings", 401, "view token", false),
        ("/api/v1/nowhere", 404, "no such route", false),
        ("/media/none?token=v", 404, "no panel names", false),
        ("/ws", 401, "view token", false),
    ] {
        wall.get(path).refuses(status, detail);
        wall.with("accept", "application/json, text/html").get(path).refuses(status, detail);
        let answer = browser.get(path);
        if is_page {
            assert_eq!(answer.status, status);
            assert_has(&answer.text, "data-refusal");
        } else {
            answer.refuses(status, detail);
        }
    }
}
