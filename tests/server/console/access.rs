use crate::support::*;

const TOKENS: &str = "admin_token = 'admin'\nnotice_token = 'notice'\nwrite_token = 'write'\nview_token = 'view'\n\
    allow_origin = ['http://friend.test']";

fn signed_in(http: &Http, token: &str) -> Http {
    let answer = http.post("session", json!({ "token": token }));
    let cookie = answer.headers["set-cookie"].to_str().unwrap();
    assert_has(cookie, "HttpOnly; SameSite=Lax");
    assert!(!cookie.contains(token));
    http.with("cookie", cookie.split(';').next().unwrap())
}

#[test]
fn with_no_admin_token_it_is_open_only_on_a_bare_loopback_server() {
    let redis = Redis::start();
    let bare = Keywall::on(&redis.url()).start();
    assert_eq!((bare.get("/console").status, bare.get("wall").status), (200, 200));
    for (name, value) in [
        ("x-forwarded-for", "10.0.0.1"),
        ("host", "rebound.test"),
        ("origin", "http://other.test"),
        ("sec-fetch-site", "same-site"),
    ] {
        let http = bare.with(name, value);
        assert_eq!(
            [http.get("/console").status, http.get("wall").status, http.get("notices").status],
            [403; 3],
            "{name}"
        );
    }
    for setup in [
        Keywall::on(&redis.url()).args(&["--write-token", "write"]),
        Keywall::on(&redis.url()).args(&["--view-token", "write"]),
        Keywall::on(&redis.url()).args(&["--open-writes"]).on_every_address(),
        Keywall::on(&redis.url()).args(&["--base-path", "/wall"]),
    ] {
        setup.start().bearing("write").get("wall").refuses(403, "--admin-token");
    }
}

#[test]
fn each_token_opens_only_its_own_routes() {
    let (_redis, wall) = Keywall::with_redis(TOKENS);
    let document = wall.bearing("admin").get("openapi.json").expect(200);
    let mut tried = 0;
    for (path, methods) in document["paths"].as_object().unwrap() {
        for (method, operation) in methods.as_object().unwrap() {
            let refused: &[_] = match operation["security"][0].to_string() {
                needs if needs.contains("admin") => &["", "view", "write", "notice"],
                needs if needs.contains("notice") => &["", "view", "write"],
                needs if needs.contains("Token") => &["", "notice"],
                _ => &[],
            };
            for token in refused {
                let status = wall
                    .bearing(token)
                    .send(&method.to_uppercase(), &path.replace(['{', '}'], ""), "{}")
                    .status;
                assert!([401, 403].contains(&status), "{token:?} {method} {path}: {status}");
                tried += 1;
            }
        }
    }
    assert!(tried > 200);
    signed_in(&wall, "notice").post("notices", json!({ "text": "a" })).expect(201);
}

#[test]
fn a_session_outlives_a_restart_ends_at_sign_out_and_serves_no_other_origin() {
    let (_redis, mut wall) = Keywall::with_redis(&format!("title = 'Private'\n{TOKENS}"));
    let door = wall.get("/console");
    assert!(door.status == 401 && !door.text.contains("Private"));
    let admin = signed_in(&wall, " admin\n");
    wall.restart();
    for path in ["/console", "wall", "alarms", "/"] {
        assert_eq!(admin.get(path).status, 200, "{path}");
    }
    let friend = admin.with("origin", "http://friend.test");
    assert_eq!(friend.put("wall", json!({ "revision": 0, "wall": {} })).status, 403);
    assert_eq!(friend.put("lists/a", "[]").status, 401);
    assert_eq!(
        friend.with("access-control-request-method", "PUT").send("OPTIONS", "wall", "").status,
        403
    );
    admin.delete("session").expect(204);
    assert_eq!(admin.get("wall").status, 401);
}

#[test]
fn wrong_guesses_are_slowed_on_every_route_and_spare_those_signed_in() {
    let (_redis, wall) = Keywall::with_redis(TOKENS);
    let admin = signed_in(&wall, "admin");
    let mut guesses = 0..;
    wait_until("the right token to be held back", || {
        wall.bearing(&format!("guess{:?}", guesses.next())).get("alarms").expect(401);
        wall.post("session", json!({ "token": "admin" })).headers.contains_key("retry-after")
    });
    admin.get("wall").expect(200);
    wall.bearing("write").put("lists/a", "[]").expect(204);
    settles_on(200, || wall.post("session", json!({ "token": "admin" })).status);
}

#[test]
fn a_forged_cookie_counts_as_a_guess() {
    let (_redis, wall) = Keywall::with_redis(TOKENS);
    let answer = wall.post("session", json!({ "token": "admin" }));
    let cookie = answer.headers["set-cookie"].to_str().unwrap().split(';').next().unwrap();
    let mut forged = (0..).map(|number| format!("{cookie}{number}"));
    wait_until("the right token to be held back", || {
        wall.with("cookie", &forged.next().unwrap()).get("wall").expect(401);
        wall.post("session", json!({ "token": "admin" })).headers.contains_key("retry-after")
    });
    wall.with("cookie", cookie).get("wall").expect(200);
}

#[test]
fn the_admin_token_must_be_its_own() {
    let (code, _, error) = run(&["serve", "--admin-token", "a", "--view-token", "a"], "", "");
    assert_eq!(code, 1);
    assert_has(error, "must differ from the view token");
}
