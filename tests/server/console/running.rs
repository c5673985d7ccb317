use super::{one_panel, publish};
use crate::support::*;

#[test]
fn a_notice_shows_from_its_start_to_its_end_on_the_walls_clock() {
    let (_redis, wall) = Keywall::with_redis("timezone = 'Asia/Shanghai'");
    assert_eq!(wall.get("notices").json()["is_placed"], false);
    publish(&wall, one_panel(json!({ "kind": "notice" }))).expect(200);
    let later = wall
        .post("notices", json!({ "text": "later", "start": "2090/1/2 08:00", "end": "2090-01-02" }))
        .expect(201);
    assert_eq!(
        later["start"],
        "2090-01-02T00:00:00Z".parse::<jiff::Timestamp>().unwrap().as_millisecond()
    );
    assert_eq!(
        wall.get("notices").json()["items"][0]["clock"],
        json!(["2090-01-02T08:00", "2090-01-03T00:00"])
    );
    let mut socket = wall.socket("");
    wall.post(
        "notices",
        json!({ "text": " soon\r\n", "start": now_ms() + 1000, "end": now_ms() + 8000 }),
    )
    .expect(201);
    socket.until(|message| message["data"]["items"] == json!(["soon"]));
    socket.until(|message| message["data"]["items"] == json!([]));
    for (notice, field) in [
        (json!({ "text": " " }), "text"),
        (json!({ "text": "a", "start": "tomorrow" }), "start"),
        (json!({ "text": "a", "end": "2020-01-01 08:00" }), "end"),
    ] {
        assert_eq!(wall.post("notices", notice).expect(400)["field"], json!([field]));
    }
}

#[test]
fn a_change_to_a_notice_replaces_only_the_version_that_it_names() {
    let (_redis, wall) = Keywall::with_redis("");
    let id = wall.post("notices", json!({ "text": "first" })).expect(201)["id"].take();
    let path = format!("notices/{}", id.as_str().unwrap());
    let version = wall.get("notices").json()["items"][0]["version"].take();
    let save = |text: &str| wall.put(&path, json!({ "text": text, "version": version }));
    let mut statuses = std::thread::scope(|scope| {
        let saves = ["a", "b", "c", "d"].map(|text| scope.spawn(move || save(text).status));
        saves.map(|save| save.join().unwrap())
    });
    statuses.sort();
    assert_eq!(statuses, [200, 409, 409, 409]);
    let winner = wall.get("notices").json()["items"][0]["text"].take();
    save(winner.as_str().unwrap()).expect(200);
    wall.put(&path, json!({ "text": "with no version" })).expect(200);
    wall.delete(&path).expect(204);
    save("too late").expect(404);
}

#[test]
fn a_display_keeps_its_order_until_it_is_sent_back_and_namesakes_stay_apart() {
    let (redis, wall) =
        Keywall::with_redis("screens.a.areas = ['devices']\nscreens.b.areas = ['queues']");
    let other = Keywall::on(&redis.url()).config("").start();
    let order =
        |socket: &mut Socket| socket.until(|message| message["type"] == "show")["screen"].take();
    let mut first = other.socket("?name=tv");
    let _second = other.socket("?name=tv");
    settles_on(json!([true, true]), || column(&wall.get("displays").json()["displays"], "online"));
    wall.put("displays/tv/screen", json!({ "screen": "c" })).refuses(404, "no screen");
    wall.put("displays/tv/screen", json!({ "screen": "b" })).expect(204);
    assert_eq!([order(&mut first), order(&mut wall.socket("?name=tv"))], ["b", "b"]);
    wall.put("displays/tv/screen", json!({ "screen": null })).expect(204);
    assert_eq!(
        [order(&mut first), order(&mut other.socket("?name=tv&sent=b"))],
        [Json::Null, Json::Null]
    );
}

#[test]
fn health_has_the_doctors_findings_on_published_panels() {
    let (redis, wall) = Keywall::with_redis("");
    redis.run("SET a text");
    publish(&wall, one_panel(json!({ "kind": "stat", "key": "a", "warn_above": 1 }))).expect(200);
    let findings = wall.get("console/health").expect(200);
    assert_eq!(findings["faults"], 1, "{findings}");
    assert_has(findings.to_string(), "revision 1 is in force");
}
