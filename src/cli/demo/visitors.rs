//! Visitors to the campus's site, and its notice board.

use reqwest::Method;
use serde::de::IgnoredAny;
use serde_json::{Map, json};

use super::{pause, send, wave};
use crate::cli::client::Api;

/// With each page's views a second, at a usual moment.
const PAGES: [(&str, f64); 7] = [
    ("/", 21.0),
    ("/timetable", 14.0),
    ("/library", 9.0),
    ("/canteen", 7.0),
    ("/map", 4.0),
    ("/events", 3.0),
    ("/admissions", 2.0),
];

const NOTICES: [[&str; 3]; 8] = [
    ["Robotics open day", "Workshop", "10:00"],
    ["Careers fair", "Atrium", "11:30"],
    ["Lunchtime concert", "Auditorium", "12:45"],
    ["Library tour", "Library", "14:00"],
    ["Climate lecture", "Hall A", "15:30"],
    ["Rowing trials", "Boathouse", "16:15"],
    ["Photography show", "Gallery", "18:00"],
    ["Film night", "Hall B", "20:00"],
];

pub async fn browse(api: &Api) {
    loop {
        let crowd = 1.0 + 0.45 * wave(2300.0, 0.0) + 0.25 * wave(410.0, 1.0);
        let count = |(page, rate): &(&str, f64)| {
            ((*page).to_owned(), json!((rate * crowd * 2.0 * fastrand::f64()) as u64))
        };
        send(api, &["views"], PAGES.iter().map(count).collect::<Map<_, _>>().into()).await;
        pause(900..1100).await;
    }
}

pub async fn post_notices(api: &Api) {
    let notices =
        NOTICES.map(|[title, place, time]| json!({ "title": title, "place": place, "time": time }));
    loop {
        let posted = api
            .send::<IgnoredAny>(api.request(Method::PUT, &["lists", "featured"]).json(&notices))
            .await;
        pause(if posted.is_ok() { 60_000..120_000 } else { 1000..2000 }).await;
    }
}
