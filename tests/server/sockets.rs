use std::io::{Read, Write};

use tokio_tungstenite::tungstenite::Message;

use crate::support::*;

/// About 80 KiB a message: more than a socket's send buffer.
fn post_large(wall: &Keywall, value: i64) {
    let name = "x".repeat(250);
    let rows: Vec<_> = (0..100)
        .map(|_| json!({ "device": name, "metric": name, "unit": name, "value": value }))
        .collect();
    wall.post("readings", Json::from(rows)).expect(200);
}

#[test]
fn every_panel_comes_on_connect_then_only_changes_and_beats() {
    let (redis, wall) = Keywall::with_redis("");
    wall.post("readings", reading("a", 1)).expect(200);
    wait_until("the reading to show", || wall.data("readings")["items"][0]["value"] == 1);
    let mut all = wall.socket("");
    let first: Json = (0..6).map(|_| all.next()).collect();
    assert_eq!(
        column(&first, "id"),
        json!(["readings", "devices", "queues", "views", "featured", "timeline"])
    );
    assert_eq!(column(&first, "state"), Json::from(["live"; 6]));

    let mut one = wall.socket("?panels=readings");
    assert_eq!(one.next(), wall.panel("readings"));
    assert_eq!(one.next()["type"], "hello");
    // Redis announces this, and nothing changes. Writing the same value would change `changed_at`.
    redis.run("LTRIM keywall:{readings} 0 9");
    wall.put("lists/featured", "[1]").expect(204);
    assert_eq!(one.next()["type"], "beat");

    assert_eq!(Socket::open(&wall, "?panels=nope").err(), Some(404));
    assert_eq!(Socket::open(&wall, "?screen=nope").err(), Some(404));
    wall.get("/ws").refuses(400, "WebSocket");
}

#[test]
fn a_storm_is_paced_and_its_last_state_goes_out() {
    let (redis, wall) = Keywall::with_redis("limits.pushes_per_second = 5");
    let mut socket = wall.socket("?panels=readings");
    let started = std::time::Instant::now();
    let mut frames = 0.0;
    (1..=1500).for_each(|n| redis.send(&["LPUSH", "keywall:{readings}", &reading("a", n)]));
    socket.until_frame(|frame| {
        frames += 1.0;
        frame.to_text().unwrap().contains(r#""value":1500"#)
    });
    assert!(
        frames <= 5.0 * started.elapsed().as_secs_f64() + 4.0,
        "{frames} frames in {:?}",
        started.elapsed()
    );
}

#[test]
fn a_slow_reader_gets_whole_frames_skips_states_and_ends_current() {
    let (_redis, wall) = Keywall::with_redis("readings_length = 100");
    let mut slow = Socket::open_with_buffer(&wall, "?panels=readings", Some(4096)).unwrap();
    let mut quick = wall.socket("?panels=readings");
    for value in 1..=20 {
        post_large(&wall, value);
        quick.until(|message| message["data"]["items"][0]["value"] == value);
        slow.0.send(Message::Ping("mid-frame".into())).unwrap();
    }
    assert!(wall.metric("socket_writes_blocked_total") > 0);
    let mut seen = Vec::new();
    let mut has_pong = false;
    slow.until_frame(|frame| {
        match frame {
            Message::Pong(_) => has_pong = true,
            text => seen.extend(
                serde_json::from_str::<Json>(text.to_text().unwrap()).unwrap()["data"]["items"][0]
                    ["value"]
                    .as_i64(),
            ),
        }
        seen.last() == Some(&20) && has_pong
    });
    assert!(seen.is_sorted() && seen.len() < 10, "{seen:?}");
}

#[test]
fn a_stalled_reader_is_closed() {
    let (_redis, wall) = Keywall::with_redis("readings_length = 100");
    let _stalled = Socket::open_with_buffer(&wall, "?panels=readings", Some(4096)).unwrap();
    post_large(&wall, 1);
    wait_until("the first change", || wall.data("readings")["items"][0]["value"] == 1);
    post_large(&wall, 2);
    settles_on((1, 0), || (wall.metric("sockets_stalled_total"), wall.metric("sockets")));
}

#[test]
fn client_frames_are_limited_and_a_close_is_answered() {
    let (_redis, wall) = Keywall::with_redis("");
    let [mut large, mut chatty, mut polite] = [(); 3].map(|()| wall.socket(""));
    large.0.send(Message::text("x".repeat(5000))).unwrap();
    assert_eq!(large.close_code(), 1009);
    (0..500).for_each(|_| chatty.0.write(Message::text("x")).unwrap());
    chatty.0.flush().unwrap();
    assert_eq!(chatty.close_code(), 1008);
    polite.0.close(None).unwrap();
    polite.until_frame(Message::is_close);
    settles_on(0, || wall.metric("sockets"));
}

/// A client's frame, with a mask of zeros.
fn frame(first_byte: u8, payload: &[u8]) -> Vec<u8> {
    [&[first_byte, 0x80 | payload.len() as u8, 0, 0, 0, 0], payload].concat()
}

#[test]
fn each_breach_of_the_protocol_gets_its_close_code() {
    let (_redis, wall) = Keywall::with_redis("");
    let cases = [
        ("unmasked", vec![0x81, 1, b'x'], 1002),
        ("a reserved bit", frame(0xC1, b"x"), 1002),
        ("a reserved opcode", frame(0x83, b""), 1002),
        ("a fragmented ping", frame(0x09, b""), 1002),
        ("a stray continuation", frame(0x80, b"x"), 1002),
        ("half a close code", frame(0x88, b"\x03"), 1002),
        ("bad text", frame(0x81, b"\xFF"), 1007),
        ("bad text in fragments", [frame(0x01, b"\xE4"), frame(0x80, b"x")].concat(), 1007),
        ("a bad close reason", frame(0x88, b"\x03\xE8\xFF"), 1007),
        ("empty fragments", [frame(0x01, b""), frame(0x00, b"").repeat(500)].concat(), 1008),
    ];
    for (breach, bytes, code) in cases {
        let mut socket = wall.socket("");
        socket.0.get_mut().write_all(&bytes).unwrap();
        assert_eq!(socket.close_code(), code, "{breach}");
    }
    let mut fair = wall.socket("");
    let fragments = [frame(0x01, b"\xE4"), frame(0x00, b""), frame(0x80, b"\xB8\xAD")];
    fair.0.get_mut().write_all(&[fragments.concat(), frame(0x89, b"")].concat()).unwrap();
    fair.until_frame(Message::is_pong);
}

#[test]
fn headers_past_the_limit_are_refused_however_they_arrive() {
    let (_redis, wall) = Keywall::with_redis("");
    for (bytes, status) in [(65_000, "200"), (66_000, "431"), (100_000, "431")] {
        let request = format!("GET /healthz HTTP/1.1\r\nx: {}\r\n\r\n", "x".repeat(bytes));
        for piece in [request.len(), 60_000, 1000] {
            let mut client = connect(wall.port);
            let mut answer = [0; 12];
            // The refusal may come before the last piece.
            let _ = request.as_bytes().chunks(piece).try_for_each(|part| client.write_all(part));
            client.read_exact(&mut answer).unwrap();
            assert_eq!(&answer[9..], status.as_bytes(), "{bytes} bytes, {piece} at a time");
        }
    }
}

#[test]
fn connections_past_the_limit_get_503() {
    let (_redis, wall) = Keywall::with_redis("limits.connections = 3");
    let held = [(); 3].map(|()| wall.socket(""));
    assert_eq!(Socket::open(&wall, "").err(), Some(503));
    wall.get("/").refuses(503, "limit of 3 connections");
    drop(held);
    wait_for("a place to come free", || Socket::open(&wall, "").ok());
}

#[test]
fn half_a_request_is_timed_out() {
    let (_redis, wall) = Keywall::with_redis("");
    let mut half = connect(wall.port);
    half.write_all(b"GET / HT").unwrap();
    half.read_to_end(&mut Vec::new()).unwrap();
}

#[test]
fn sigterm_closes_sockets_and_answers_waiting_claims() {
    let (_redis, mut wall) = Keywall::with_redis("");
    let mut socket = wall.socket("");
    let http = wall.http.clone();
    let claim = std::thread::spawn(move || {
        http.post("queues/q/claim", json!({ "wait_ms": 60_000 })).status
    });
    let mut half = connect(wall.port);
    half.write_all(b"GET / HT").unwrap();
    settles_on(1, || wall.metric("claims_waiting"));
    assert!(wall.process.stop().success());
    assert_eq!(socket.close_code(), 1001);
    assert_eq!(claim.join().unwrap(), 204);
}
