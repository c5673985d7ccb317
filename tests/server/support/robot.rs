//! A stand-in for the chat services, by the path: `/dingtalk`, `/wecom`, `/feishu`, `/slack` or
//! `/json`. It checks signatures, and enforces each one's documented size and rate.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::{collections::HashMap, sync::Arc};

use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use ring::hmac;

use super::{Json, json, now_ms, wait_for};

pub const ROBOT_SECRET: &str = "SEC-s3cret+/=";
pub const ROBOT_TOKEN: &str = "t0ken-of-the-robot";

/// How the robot answers.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Mood {
    #[default]
    Willing,
    /// Answers 200 with an error, which repeats the address.
    Refusing,
    Mute,
    /// Answers with this status and error code to a message that has this text in it.
    Censoring {
        text: &'static str,
        status: u16,
        code: i64,
    },
}

/// What the robot has been sent so far.
#[derive(Default)]
struct State {
    mood: Mood,
    calls: HashMap<String, Vec<i64>>,
    taken: Vec<(String, Json)>,
    breaches: Vec<String>,
    unanswered: Vec<TcpStream>,
}

/// A stand-in for a chat service's webhook.
#[derive(Clone)]
pub struct Robot {
    port: u16,
    state: Arc<Mutex<State>>,
}

impl Robot {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let robot = Self { port: listener.local_addr().unwrap().port(), state: Arc::default() };
        let serving = robot.clone();
        std::thread::spawn(move || {
            listener.incoming().flatten().for_each(|stream| _ = serving.serve(stream))
        });
        robot
    }

    /// A `[[notify]]` table.
    pub fn table(&self, format: &str) -> String {
        let url = format!("http://127.0.0.1:{}/{format}?key={ROBOT_TOKEN}", self.port);
        format!("\n[[notify]]\nformat = '{format}'\nurl = '{url}'\nsecret = '{ROBOT_SECRET}'\n")
    }

    pub fn set(&self, mood: Mood) {
        let mut state = self.state.lock();
        state.mood = mood;
        state.unanswered.clear();
    }

    pub fn calls(&self) -> usize {
        self.state.lock().calls.values().map(Vec::len).sum()
    }

    /// The texts that a chat took, or the bodies that `json` did.
    #[track_caller]
    pub fn taken(&self, format: &str) -> Vec<Json> {
        let state = self.state.lock();
        assert_eq!(state.breaches, [""; 0]);
        state.taken.iter().filter(|(to, _)| to == format).map(|(_, taken)| taken.clone()).collect()
    }

    #[track_caller]
    pub fn text(&self, format: &str, nth: usize) -> String {
        wait_for(&format!("message {nth} to {format}"), || {
            self.taken(format).get(nth)?.as_str().map(String::from)
        })
    }

    pub fn events(&self) -> Vec<Json> {
        self.taken("json")
            .iter()
            .flat_map(|body| body["events"].as_array().unwrap().clone())
            .collect()
    }

    /// Each event as `raised a critical`.
    pub fn story(&self) -> Vec<String> {
        let told = |event: &Json| {
            [&event["state"], &event["alarm"]["subject"], &event["alarm"]["level"]]
                .map(|part| part.as_str().unwrap())
                .join(" ")
        };
        self.events().iter().map(told).collect()
    }

    fn serve(&self, mut stream: TcpStream) -> Option<()> {
        let mut input = BufReader::new(stream.try_clone().ok()?);
        let head = Vec::from_iter(
            (&mut input).lines().map_while(Result::ok).take_while(|line| !line.is_empty()),
        );
        let target = head.first()?.split(' ').nth(1)?;
        let url = url::Url::parse(&format!("http://robot{target}")).ok()?;
        let headers = head
            .iter()
            .filter_map(|line| line.split_once(": "))
            .map(|(name, value)| (name.to_lowercase(), value.into()));
        let fields: HashMap<String, String> =
            url.query_pairs().into_owned().chain(headers).collect();
        let mut body = vec![0; fields.get("content-length")?.parse().ok()?];
        input.read_exact(&mut body).ok()?;

        let format = &url.path()[1..];
        let mut state = self.state.lock();
        let calls = state.calls.entry(format.into()).or_default();
        calls.push(now_ms());
        let verdict = check(format, &fields, str::from_utf8(&body).ok()?, calls);
        let mut status = 200;
        let mut error_code = 310_000;
        let complaint = match (state.mood, verdict) {
            (Mood::Mute, _) => {
                state.unanswered.push(stream);
                return None;
            }
            (_, Err(breach)) => {
                state.breaches.push(format!("{format}: {breach}"));
                Some(breach.to_owned())
            }
            (Mood::Refusing, _) => Some(format!("no robot at {target} with {ROBOT_SECRET}")),
            (Mood::Censoring { text, status: own_status, code }, Ok(taken))
                if taken.to_string().contains(text) =>
            {
                status = own_status;
                error_code = code;
                Some("unsuitable text".into())
            }
            (Mood::Willing | Mood::Censoring { .. }, Ok(taken)) => {
                state.taken.push((format.into(), taken));
                None
            }
        };
        let code = if complaint.is_some() { error_code } else { 0 };
        let text = complaint.unwrap_or("ok".into());
        let answer = match format {
            "slack" => text,
            "feishu" => json!({ "code": code, "msg": text }).to_string(),
            _ => json!({ "errcode": code, "errmsg": text }).to_string(),
        };
        write!(
            stream,
            "HTTP/1.1 {status} Answer\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{answer}",
            answer.len()
        )
        .ok()
    }
}

fn check(
    format: &str,
    fields: &HashMap<String, String>,
    raw: &str,
    calls: &[i64],
) -> Result<Json, &'static str> {
    let body: Json = serde_json::from_str(raw).map_err(|_| "no JSON")?;
    let field = |name: &str| {
        fields.get(name).map_or(body[name].as_str().unwrap_or_default(), String::as_str)
    };
    let sign = |key: &str, text: &str| {
        hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes()), text.as_bytes())
    };
    let is_fresh = |name: &str, unit_ms: i64| {
        field(name).parse::<i64>().is_ok_and(|at: i64| (now_ms() - at * unit_ms).abs() < 3_600_000)
    };
    let stamped = format!("{}\n{ROBOT_SECRET}", field("timestamp"));
    let is_signed = match format {
        "dingtalk" => {
            is_fresh("timestamp", 1)
                && field("sign") == BASE64_STANDARD.encode(sign(ROBOT_SECRET, &stamped))
        }
        "feishu" => {
            is_fresh("timestamp", 1000)
                && field("sign") == BASE64_STANDARD.encode(sign(&stamped, ""))
        }
        "json" => {
            let signed = sign(ROBOT_SECRET, &format!("{}.{raw}", field("x-keywall-timestamp")));
            let hex = String::from_iter(signed.as_ref().iter().map(|byte| format!("{byte:02x}")));
            is_fresh("x-keywall-timestamp", 1000)
                && field("x-keywall-signature") == format!("sha256={hex}")
        }
        _ => true,
    };
    let (text, kind, most_bytes, (most_calls, within_ms)) = match format {
        "dingtalk" => (&body["text"]["content"], field("msgtype"), 20_000, (20, 60_000)),
        "wecom" => (&body["text"]["content"], field("msgtype"), 2048, (20, 60_000)),
        "feishu" => (&body["content"]["text"], field("msg_type"), 20_000, (100, 60_000)),
        "slack" => (&body["text"], "text", 4000, (1, 1000)),
        _ => (&body, "text", usize::MAX, (usize::MAX, 0)),
    };
    let rules = [
        (field("key") == ROBOT_TOKEN && is_signed, "a wrong token or signature"),
        (
            kind == "text"
                && !text.is_null()
                && field("content-type").starts_with("application/json"),
            "no text message",
        ),
        (text.as_str().is_none_or(|text| text.len() <= most_bytes), "too long"),
        (calls.iter().filter(|at| now_ms() - *at < within_ms).count() <= most_calls, "too fast"),
    ];
    rules.into_iter().find(|(holds, _)| !holds).map_or(Ok(text.clone()), |(_, breach)| Err(breach))
}
