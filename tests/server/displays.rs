//! Only a confirmed display holds a place on the roster, and raises an alarm.

use crate::support::*;

const CONFIG: &str = "admin_token = 'admin'\nwrite_token = 'write'\ndisplays = ['Gate 1']";

/// The names, each with `?` if it is not confirmed and `-` if it is gone.
fn roster(admin: &Http) -> Vec<String> {
    let name = |display: &Json| {
        let mark = |field: &str, mark| if display[field] == true { "" } else { mark };
        format!(
            "{}{}{}",
            display["name"].as_str().unwrap(),
            mark("confirmed", "?"),
            mark("online", "-")
        )
    };
    admin.get("displays").json()["displays"].as_array().unwrap().iter().map(name).collect()
}

#[test]
fn strangers_names_raise_no_alarm_and_cost_no_display_its_place() {
    let robot = Robot::start();
    let (redis, wall) = Keywall::with_redis(&format!("{CONFIG}\n{}", robot.table("json")));
    let admin = wall.bearing("admin");
    let [lobby, gate, spam] =
        ["lobby", "Gate%201", "BUY-NOW"].map(|name| wall.socket(&format!("?name={name}")));
    settles_on(3, || roster(&admin).len());
    assert_eq!(roster(&admin)[1..], ["BUY-NOW?", "lobby?"]);
    wall.bearing("write").post("displays/lobby/confirm", "").expect(401);
    admin.post("displays/lobby/confirm", "").expect(204);
    admin.put("displays/lobby/screen", json!({ "screen": "default" })).expect(204);
    drop((lobby, spam));

    let crowd = Vec::from_iter((0..1100).map(|n| {
        match n % 2 {
            0 => wall.socket(&format!("?name=stranger-{n}")),
            _ => wall
                .with("x-forwarded-for", &format!("10.0.{}.{}", n / 250, n % 250))
                .socket("?name=Gate%201"),
        }
    }));
    wait_until("the crowd", || roster(&admin).contains(&"stranger-1098?".to_owned()));
    drop(crowd);
    // Namesakes that have left stay stored until there is no room.
    let later = Vec::from_iter((0..600).map(|n| {
        wall.with("x-forwarded-for", &format!("10.1.{}.{}", n / 250, n % 250))
            .socket("?name=Gate%201")
    }));
    settles_on(1000, || redis.ask::<u32>("ZCARD keywall:{displays}:seen"));
    drop(later);

    settles_on(vec!["raised lobby warning".to_owned()], || robot.story());
    settles_on(2, || roster(&admin).len());
    assert_eq!(roster(&admin)[1], "lobby-");
    assert_eq!(admin.get("displays").json()["displays"][1]["sent_to"], "default");
    assert_eq!(column(&admin.get("alarms").json()["items"], "subject"), json!(["lobby"]));

    admin.delete("displays/lobby").expect(204);
    let _back = (wall.socket("?name=lobby"), gate);
    wait_until("it to be a stranger again", || roster(&admin).contains(&"lobby?".to_owned()));
}

#[test]
fn a_stored_display_counts_as_confirmed_also_after_a_month_away() {
    let redis = Redis::start();
    let at = now_ms() - 31 * 86_400_000;
    let record = json!({ "name": "hall", "address": "a", "connected_at": at, "seen_at": at });
    redis.send(&["HSET", "keywall:{displays}:state", "hall 1 a", &record.to_string()]);
    redis.send(&["ZADD", "keywall:{displays}:seen", &at.to_string(), "hall 1 a"]);
    let wall = Keywall::on(&redis.url()).config("displays = 'gate'").start();
    assert_eq!(roster(&wall), ["hall-"]);
    let _gate = wall.socket("?name=gate");
    settles_on(vec!["gate".to_owned()], || roster(&wall));
    let _hall = wall.with("x-forwarded-for", "CALL 555-0100").socket("?name=hall");
    settles_on(vec!["gate".to_owned(), "hall".into()], || roster(&wall));
    assert_eq!(wall.get("displays").json()["displays"][1]["address"], "127.0.0.1");
}
