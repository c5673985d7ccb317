//! Producers and workers for three queues.

use futures_util::future::join_all;
use serde_json::json;

use super::{pause, send, wave};
use crate::cli::client::{Api, ClaimedJob};

/// Each queue's name, the seconds between its rushes, and the types of its delayed jobs.
const QUEUES: [(&str, f64, [&str; 2]); 3] = [
    ("mail", 70.0, ["Reminder", "Newsletter"]),
    ("printing", 110.0, ["Exam papers", "Badges"]),
    ("reports", 150.0, ["Energy report", "Backup"]),
];
const LONGEST_DELAY_MS: u64 = 9 * 60_000;

pub async fn run(api: &Api) {
    let roles = QUEUES.iter().map(async |(queue, rush_secs, kinds)| {
        tokio::join!(
            produce(api, queue, *rush_secs),
            schedule(api, queue, kinds),
            work(api, queue),
            work(api, queue)
        );
    });
    join_all(roles).await;
}

async fn produce(api: &Api, queue: &str, rush_secs: f64) {
    for number in 0_u64.. {
        let job = json!({ "payload": { "number": number }, "type": "Routine", "max_attempts": 2 });
        send(api, &["queues", queue, "jobs"], job).await;
        pause(if wave(rush_secs, 0.0) > 0.4 { 100..400 } else { 600..2400 }).await;
    }
}

async fn schedule(api: &Api, queue: &str, kinds: &[&str]) {
    for count in 0_u64.. {
        let job = json!({ "payload": {}, "type": fastrand::choice(kinds), "delay_ms": fastrand::u64(8000..LONGEST_DELAY_MS) });
        send(api, &["queues", queue, "jobs"], job).await;
        if count >= 4 {
            pause(45_000..80_000).await;
        }
    }
}

async fn work(api: &Api, queue: &str) {
    loop {
        let claimed =
            api.post::<ClaimedJob>(&["queues", queue, "claim"], &json!({ "wait_ms": 5000 })).await;
        pause(500..1400).await;
        if let Ok(Some(job)) = claimed {
            let verb = if fastrand::u8(..100) < 4 { "fail" } else { "ack" };
            let report = json!({ "token": job.token, "error": "a simulated failure" });
            send(api, &["queues", queue, "jobs", &job.id, verb], report).await;
        }
    }
}
