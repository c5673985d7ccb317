//! The console's routes, and the commands that share their work.

mod access;
mod exploring;
mod jobs;
mod mappings;
mod publishing;
mod running;
mod tables;

use crate::support::*;

fn publish(http: &Http, wall: Json) -> Answer {
    let revision = http.get("wall").json()["revision"].take();
    http.put("wall", json!({ "revision": revision, "wall": wall }))
}

fn one_panel(panel: Json) -> Json {
    json!({ "panels": { "p": panel }, "screens": { "lobby": { "areas": ["p"] } } })
}

fn upload(http: &Http, content: &str) -> String {
    format!(
        "upload:{}",
        http.post("uploads?name=a.svg", content).expect(201)["hash"].as_str().unwrap()
    )
}
