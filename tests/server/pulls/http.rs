//! Rows from an HTTP service.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use super::*;

#[test]
fn json_and_csv_give_rows_in_the_shapes_that_services_use() {
    let service = Service::start();
    let week = r#"{"code":200,"msg":"操作成功","data":{"days":["周一","周二"],"tons":[4.50,9]}}"#;
    service.set("stats/week", Reply::ok(week).with("content-type", "text/html"));
    service.set("figures", Reply::ok(r#"{"success":true,"result":{"orders":12,"amount":19.90}}"#));
    service.set("none", Reply::ok(r#"{"code":0,"data":null}"#));
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    std::io::Write::write_all(&mut packer, b"[3]").unwrap();
    service
        .set("packed", Reply::new(200, packer.finish().unwrap()).with("content-encoding", "gzip"));
    service.set("empty", Reply::new(204, ""));
    let (gbk, ..) = encoding_rs::GBK.encode("产量日报\r\n\r\n产线;吨\r\n一线;4.5\r\n二线;9\r\n");
    service.set("daily", Reply::new(200, gbk).with("content-type", "text/csv; charset=GBK"));
    let vector = r#"[{"metric":{"instance":"a:9100"},"value":[1798000000.1,"0.42"]}]"#;
    service.set(
        "query",
        Reply::ok(format!(
            r#"{{"status":"success","data":{{"resultType":"vector","result":{vector}}}}}"#
        )),
    );
    let config = service.connection(
        ", headers = { X-Api-Key = 'k' }, headers_file = 'headers', user = 'u', password = 'p'",
    ) + &request(
        "week",
        "bars",
        "/stats/week",
        ", rows = '/data', label = 'days', field = 'tons', body = { shop = 7 }",
    ) + &request(
        "amount",
        "stat",
        "figures",
        ", rows = 'result', field = 'amount', body = 'shop=7'",
    ) + &request("figures", "bars", "figures?all", ", rows = 'result'")
        + &request("none", "bars", "none", ", rows = '/data/list'")
        + &request("empty", "bars", "empty", "")
        + &request("packed", "stat", "packed", "")
        + &request("daily", "bars", "daily", "")
        + &request(
            "load",
            "bars",
            "query?query=sum by (instance) (node_load1{job=\"a\"})",
            ", rows = '/data/result', label = '/metric/instance', field = '/value/1'",
        )
        + "lists.week = { connection = 'erp', path = 'stats/week?list', rows = '/data' }
           panels.listed = { kind = 'bars', list = 'week', label = 'days', field = 'tons' }";
    let redis = Redis::start();
    let wall = Keywall::on(&redis.url())
        .file("headers", "\u{feff}# ERP\r\nTenant-Id: 1\r\n\r\n")
        .config(&config)
        .start();
    for id in ["week", "listed"] {
        assert_eq!(bars(&wall, id), ["周一=4.50", "周二=9"]);
    }
    shows(&wall, "amount", "19.90");
    shows(&wall, "packed", "3");
    assert_eq!(bars(&wall, "figures"), ["orders=12", "amount=19.90"]);
    assert_eq!([bars(&wall, "none").len(), bars(&wall, "empty").len()], [0, 0]);
    assert_eq!(bars(&wall, "daily"), ["一线=4.5", "二线=9"]);
    assert_eq!(bars(&wall, "load"), ["a:9100=0.42"]);

    for (path, content_type, body) in [
        ("week", "application/json", r#"{"shop":7}"#),
        ("figures", "application/x-www-form-urlencoded", "shop=7"),
    ] {
        let post = service.asked(path).into_iter().find(|asked| asked.method == "POST").unwrap();
        assert_eq!((&post.headers["content-type"][..], &post.body[..]), (content_type, body));
        assert_eq!(
            ["x-api-key", "tenant-id", "authorization"].map(|name| &post.headers[name][..]),
            ["k", "1", "Basic dTpw"]
        );
    }
}

#[test]
fn each_kind_of_failure_is_named_and_keeps_the_last_rows() {
    let service = Service::start();
    let elsewhere = Service::start();
    service.set("good", Reply::ok("[1]"));
    service.set("moved", Reply::ok(r#"{"code":404,"name":"Room 404"}"#));
    service.set("n", Reply::new(302, "").with("location", "moved"));
    let config = service.connection("")
        + &request("n", "stat", "n", ", field = 'code', timeout = '1s'")
        + &request("good", "stat", "good", "")
        + &screen("n good");
    let (_redis, wall) = Keywall::with_redis(&config);
    shows(&wall, "n", "404");
    let redirect = |to: &str| Some(Reply::new(302, "").with("location", to));
    for (reply, cause) in [
        (Some(Reply::ok(r#"{"code":401,"msg":"private words"}"#)), "source_denied"),
        (Some(Reply::ok(r#"{"success":false,"message":"private words"}"#)), "source_error"),
        (Some(Reply::ok("<!doctype html><input type=password>")), "source_login_page"),
        (redirect(&format!("http://127.0.0.1:{}/api/n", elsewhere.port)), "source_redirect"),
        (Some(Reply::new(500, r#"{"message":"private words"}"#)), "source_error"),
        (redirect("/admin"), "source_redirect"),
        (redirect("/cas/login?service=x"), "source_login_page"),
        (redirect("n"), "source_redirect"),
        (Some(Reply::ok(r#"{"code":"#)), "source_not_data"),
        (Some(Reply::new(500, "")), "source_error"),
        (Some(Reply::ok("")), "source_not_data"),
        (Some(Reply::new(500, r#"{"success":false,"message":"Token失效"}"#)), "source_denied"),
        (Some(Reply::new(502, "<html>")), "source_unavailable"),
        (None, "source_no_reply"),
    ] {
        service.handle("n", move |_| reply.clone());
        let panel = fails_with(&wall, "n", cause);
        assert_eq!((&panel["state"], &panel["data"]["value"]), (&json!("stale"), &json!(404)));
        assert!(!panel.to_string().contains("private"), "{panel}");
    }
    shows(&wall, "good", "1");
    assert_eq!(wall.get("alarms").json()["items"], json!([]));
    assert_eq!(
        (elsewhere.asked("").len(), service.asked("/admin").len(), service.asked("/cas").len()),
        (0, 0, 0)
    );
    assert_has(wall.process.log(), "private words");

    service.set("huge", Reply::ok(format!("[{}1]", "1,".repeat(9 << 20))));
    wall.save_config(&(config + &request("huge", "table", "huge", "")));
    fails_with(&wall, "huge", "source_too_large");
}

#[test]
fn a_page_of_a_longer_list_is_marked_and_not_totalled() {
    let service = Service::start();
    service.set(
        "page",
        Reply::ok(r#"{"total":137,"rows":[{"n":1},{"n":2}],"code":200,"msg":"查询成功"}"#),
    );
    service.set("counted", Reply::ok(r#"{"data":[1,2]}"#).with("x-total-count", "137"));
    let config = service.connection("")
        + &request("page", "table", "page", ", rows = 'rows'")
        + &request("counted", "bars", "counted", ", rows = 'data'")
        + "lists.whole = { connection = 'erp', path = 'page' }
           panels.listed = { kind = 'table', list = 'whole', rows = 'rows' }\n"
        + &request("first", "table", "page", ", rows = 'rows', limit = 2")
        + &request("sum", "stat", "page", ", rows = 'rows', reduce = 'sum'")
        + &request("total", "stat", "page", ", field = 'total'");
    let (_redis, wall) = Keywall::with_redis(&config);
    for id in ["page", "counted", "listed"] {
        assert_eq!(live(&wall, id)["cut"], json!({ "shown": 2, "of": 137 }));
    }
    assert_eq!(live(&wall, "first")["cut"], Json::Null);
    assert_has(fails_with(&wall, "sum", "limit")["reason"].as_str().unwrap(), "only 2 of 137 rows");
    shows(&wall, "total", "137");
    service.set("page", Reply::ok(r#"{"total":2,"rows":[{"n":1},{"n":2}]}"#));
    shows(&wall, "sum", "3");
}

#[test]
fn retry_after_holds_back_every_request_to_the_service() {
    let service = Service::start();
    service.set("a", Reply::ok("[1]"));
    service.set("b", Reply::ok("[2]"));
    let config = service.connection("")
        + &request("a", "stat", "a", "")
        + &request("b", "stat", "b", "")
        + &screen("a b");
    let (_redis, wall) = Keywall::with_redis(&config);
    shows(&wall, "b", "2");
    let refused_at = Arc::new(std::sync::OnceLock::new());
    let noted = refused_at.clone();
    service.handle("a", move |asked| {
        Some(if noted.set(asked.at).is_ok() {
            Reply::new(429, "").with("retry-after", "6")
        } else {
            Reply::ok("[3]")
        })
    });
    fails_with(&wall, "b", "source_throttled");
    shows(&wall, "a", "3");
    shows(&wall, "b", "2");
    // One request may have been on its way.
    let start = *refused_at.get().unwrap();
    let pause = start + Duration::from_secs(2)..start + Duration::from_secs(6);
    assert!(!service.asked("").iter().any(|asked| pause.contains(&asked.at)));
}

#[test]
fn a_token_is_fetched_once_and_renewed_when_it_is_refused() {
    let service = Service::start();
    let valid = Arc::new(AtomicU32::new(1));
    let issued = valid.clone();
    service.handle("login", move |asked| {
        Some(Reply::ok(match asked.body.contains("right") {
            true => json!({ "code": 200, "msg": "操作成功", "token": format!("t{}", issued.load(Relaxed)) }),
            false => json!({ "code": 500, "msg": "用户不存在/密码错误" }),
        }))
    });
    for path in ["a", "b"] {
        let valid = valid.clone();
        service.handle(path, move |asked| {
            let number = valid.load(Relaxed);
            let is_known = asked.headers.get("authorization") == Some(&format!("Bearer t{number}"));
            Some(Reply::ok(if is_known {
                json!([number])
            } else {
                json!({ "code": 401, "msg": "认证失败" })
            }))
        });
    }
    let config = |password: &str| {
        service.connection(&format!(", login = {{ path = 'login', body = {{ username = 'wall', password = '{password}' }} }}"))
            + &request("a", "stat", "a", "")
            + &request("b", "stat", "b", "")
            + &screen("a b")
    };
    service.set("forbidden", Reply::ok(r#"{"code":403,"msg":"没有权限"}"#));
    let (_redis, wall) = Keywall::with_redis(&config("wrong"));
    fails_with(&wall, "a", "source_login");
    settles_on(json!(["erp"]), || column(&wall.get("alarms").json()["items"], "subject"));
    assert_eq!(service.asked("login").len(), 1);

    wall.save_config(&config("right"));
    shows(&wall, "a", "1");
    shows(&wall, "b", "1");
    let mut socket = wall.socket("?panels=a");
    valid.store(2, Relaxed);
    socket.until(|message| {
        assert_ne!(message["state"], "stale");
        message["data"]["value"] == 2
    });
    shows(&wall, "b", "2");
    // Another save keeps the session.
    wall.save_config(&(config("right") + &request("c", "stat", "a?again", "")));
    shows(&wall, "c", "2");
    assert_eq!(service.asked("login").len(), 3);
    assert!(!wall.process.log().contains("right"));

    // A path that no session helps costs one login, and holds up no other's renewal.
    wall.save_config(&(config("right") + &request("d", "stat", "forbidden", "")));
    fails_with(&wall, "d", "source_denied");
    wait_until("more attempts", || service.asked("forbidden").len() > 4);
    assert_eq!(service.asked("login").len(), 4);
    let mut socket = wall.socket("?panels=a");
    valid.store(3, Relaxed);
    socket.until(|message| {
        assert_ne!(message["state"], "stale");
        message["data"]["value"] == 3
    });
}

#[test]
fn a_forms_login_gives_a_session_by_its_cookie() {
    let service = Service::start();
    service.set(
        "login",
        Reply::new(302, "").with("location", "index").with("set-cookie", "JSESSIONID=s; HttpOnly"),
    );
    service.handle("n", |asked| {
        let is_known = asked.headers.get("cookie").is_some_and(|cookie| cookie == "JSESSIONID=s");
        Some(Reply::ok(if is_known { "[1]" } else { "<title>Login</title>" }))
    });
    let config = service.connection(", login = { path = 'login', body_file = 'form' }")
        + &request("n", "stat", "n", "");
    let redis = Redis::start();
    let wall = Keywall::on(&redis.url())
        .file("form", "username=wall&password=p\n")
        .config(&config)
        .start();
    shows(&wall, "n", "1");
    assert_eq!(service.asked("login")[0].body, "username=wall&password=p");
}

#[test]
fn a_session_that_never_works_is_not_renewed_at_once() {
    let service = Service::start();
    service.set(
        "login",
        Reply::new(302, "").with("location", "login?error").with("set-cookie", "JSESSIONID=s"),
    );
    service.set("n", Reply::ok("<title>Login</title>"));
    let config = service.connection(", login = { path = 'login', body = 'password=wrong' }")
        + &request("n", "stat", "n", "");
    let (_redis, wall) = Keywall::with_redis(&config);
    fails_with(&wall, "n", "source_login_page");
    wait_until("more attempts", || service.asked("api/n").len() > 3);
    assert_eq!(service.asked("login").len(), 1);
}

#[test]
fn a_redirect_never_drops_a_body() {
    let service = Service::start();
    service.handle("report/", |asked| {
        Some(Reply::ok(if asked.body.is_empty() { "[0]" } else { "[7]" }))
    });
    service.set("report", Reply::new(301, "").with("location", "report/"));
    let (_redis, wall) = Keywall::with_redis(
        &(service.connection("") + &request("n", "stat", "report", ", body = 'shop=7'")),
    );
    fails_with(&wall, "n", "source_redirect");
    service.set("report", Reply::new(308, "").with("location", "report/"));
    shows(&wall, "n", "7");
}

#[test]
fn https_is_checked_against_the_connections_ca() {
    let certificates = Certificates::new();
    let redis = Redis::start();
    let flags =
        ["--tls-cert", &certificates.path("cert.pem"), "--tls-key", &certificates.path("key.pem")];
    let config = "lists.l = { command = ['echo', '[5]'], every = '1h', public = true }";
    let other =
        Keywall::on(&redis.url()).args(&flags).args(&["--prefix", "other"]).config(config).start();
    let config = |ca: &str| {
        format!(
            "connections.erp = {{ url = 'https://127.0.0.1:{}/api/v1', ca = '{ca}' }}\n",
            other.port
        ) + &request("n", "stat", "lists/l", ", rows = 'items'")
    };
    let strangers = Certificates::new();
    let wall = Keywall::on(&redis.url()).config(&config(&strangers.path("ca.pem"))).start();
    fails_with(&wall, "n", "source_certificate");
    wall.save_config(&config(&certificates.path("ca.pem")));
    shows(&wall, "n", "5");
}

#[test]
fn the_console_offers_panels_that_suit_a_reply() {
    let service = Service::start();
    let device = |name, output| json!({ "createBy": "admin", "status": 1, "deviceName": name, "output": output });
    service.set(
        "devices",
        Reply::ok(json!({ "total": 37, "rows": [device("A", 4), device("B", 9)] })),
    );
    service.set(
        "years",
        Reply::ok(json!([{ "year": 2026, "orders": 4 }, { "year": 2027, "orders": 9 }])),
    );
    let redis = Redis::start();
    let wall = with_console(&redis, &service.connection(""));
    let offered = |path: &str, rows: Json| {
        let mut answer =
            sample(&wall, json!({ "connection": "erp", "path": path, "rows": rows })).expect(200);
        answer["panels"].take().as_array().unwrap().clone()
    };
    let panels = offered("devices", json!("rows"));
    assert_eq!(panels[0]["columns"][0]["field"], "deviceName");
    assert_eq!(panels[1], json!({ "kind": "bars", "label": "deviceName", "field": "output" }));
    assert!(panels.iter().all(|panel| panel["kind"] != "donut" && panel["reduce"].is_null()));
    assert_eq!(
        offered("years", Json::Null)[1],
        json!({ "kind": "chart", "x": "year", "field": "orders" })
    );
    sample(&wall, json!({ "connection": "erp", "path": "devices", "rows": "data" }))
        .refuses(409, "nothing at the place");
}
