//! What the recorder has of a panel's values, as JSON or CSV.

use std::{ops::Range, sync::Arc};

use hyper::header;
use jiff::{Timestamp, tz::TimeZone};
use schemars::JsonSchema;
use serde::Serialize;

use super::panels::known_panel;
use crate::base::calendar::Calendar;
use crate::base::{Message, Name, Period, message, now_ms, offload, write_csv_line};
use crate::history::{Bucket, Measure, Series, Tier, Window};
use crate::panels::feed::Topic;
use crate::panels::feed::protocol::Posted;
use crate::web::reply;
use crate::web::reply::{Problem, Reply};
use crate::web::request::Request;

const USUAL_WINDOW: Window = Window::Last(Period::secs(86_400));
const MAX_POINTS: usize = 100_000;
/// A point as it is parsed, and as it is written, but for its series' name.
const POINT_BYTES: usize = 300;

routes! {
    /// What has been recorded of a stat, a queues panel, or a chart with no x; for viewers only if it is `public`
    getPanelHistory: GET "/api/v1/panels/{id}/history" ? window step series format, Read, of_panel => 200: History;
}

/// A panel's recorded series.
#[derive(Serialize, JsonSchema)]
struct History<'a> {
    step_ms: i64,
    series: &'a [Line],
}

/// One series, with a point for each step.
#[derive(Serialize, JsonSchema)]
struct Line {
    name: String,
    /// Whether Redis has it, and not only this instance.
    stored: bool,
    points: Vec<Point>,
}

/// A series' values in one step.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "HistoryPoint")]
struct Point {
    /// When the step begins.
    at: i64,
    /// How many of its seconds were sampled.
    seconds: u32,
    min: f64,
    max: f64,
    mean: f64,
    increase: f64,
}

/// Which steps a request asks for.
struct Span {
    tier: Tier,
    /// In epoch ms.
    from: i64,
    to: i64,
}

/// A recorded series, with its label and its scale.
pub(super) struct NamedSeries {
    pub measure: Measure,
    pub series: Arc<Series>,
}

async fn of_panel(mut request: Request) -> Reply {
    let calendar = request.web.wall().calendar.clone();
    let zone = &calendar.zone;
    let now = now_ms();
    let is_csv = match request.query("format").map(|format| format.to_lowercase()).as_deref() {
        None | Some("json") => false,
        Some("csv") => true,
        Some(_) => return Err(Problem::bad_request(message!("`format` must be json or csv"))),
    };
    let Span { tier, from, to } =
        asked_span(&request, now, &calendar).map_err(Problem::bad_request)?;
    // The step that the window begins in counts too.
    let from = tier.start(from, zone);
    let id = known_panel(&request, &request.params[0])?;
    let is_public = request.web.wall().panels.iter().any(|panel| panel.id == id && panel.is_public);
    request.admit_unless_public(is_public)?;
    request.web.board.ask_for(std::slice::from_ref(&id)).await;
    let all = series_of(&request, id, request.query("series").as_deref())?;
    let points_each = tier.buckets_in(now - from);
    if all.len() * points_each > MAX_POINTS {
        return Err(Problem::bad_request(message!(
            "that could be over {MAX_POINTS} points; name one `series`, or take a longer `step`",
            MAX_POINTS
        )));
    }
    let bytes = all.iter().map(|one| points_each * (POINT_BYTES + one.measure.label.len())).sum();
    request.share.grow_to(bytes)?;
    let mut lines = Vec::new();
    for NamedSeries { measure, series } in all {
        let mut buckets = series.read(tier, from).await?;
        buckets.retain(|bucket| bucket.start < to || to >= now);
        let points = buckets.iter().map(|bucket| Point::of(bucket.scaled(measure.scale))).collect();
        lines.push(Line { name: measure.label, stored: series.is_stored(), points });
    }
    let write = || match is_csv {
        true => csv(&lines, zone),
        false => serde_json::to_vec(&History { step_ms: tier.step_ms(), series: &lines })
            .expect("points have only string keys"),
    };
    let body = offload::in_turn(bytes, write).await;
    let mut response = request.answer_large(body)?;
    if is_csv {
        reply::set_header(&mut response, header::CONTENT_TYPE, "text/csv; charset=utf-8");
    }
    Ok(response)
}

/// Reads `window` and `step` from the query.
fn asked_span(request: &Request, now: i64, calendar: &Calendar) -> Result<Span, Message> {
    let window = request.query("window").map_or(Ok(USUAL_WINDOW), |text| text.parse());
    let window = window.map_err(|cause| message!("{}: {}", "`window`", cause))?;
    let Range { start: from, end: to } = window.range(now, calendar);
    let Some(step) = request.query("step") else {
        return Ok(Span { tier: Tier::finest_reaching(window.reach_ms()), from, to });
    };
    let step_ms = step.parse().ok().map(Period::millis);
    let tier = Tier::all().find(|tier| Some(tier.step_ms()) == step_ms).ok_or_else(|| {
        message!("`step` must be one of {}", Vec::from_iter(Tier::all().map(Tier::name)).join(", "))
    })?;
    if now - from > tier.span_ms() {
        let kept = tier.length();
        let enough = Tier::finest_reaching(now - from).name();
        return Err(message!(
            "only {kept} steps of {step} are kept; this `window` needs step={enough}",
            kept,
            step,
            enough
        ));
    }
    Ok(Span { tier, from, to })
}

/// All of a panel's series, or the one with this name.
pub(super) fn series_of(
    request: &Request,
    id: Name,
    name: Option<&str>,
) -> Result<Vec<NamedSeries>, Problem> {
    let web = &request.web;
    // The rows behind a figure may be masked, or on no screen.
    let sees_rows = request.admit_unless_public(false).is_ok();
    let recording = web.recorder.of_panel(&id);
    let measures =
        recording.and_then(|one| if sees_rows { one.measures() } else { one.shown_measures() });
    let Some(mut measures) = measures else {
        let message = web.board.message(&Topic::Panel(id)).unwrap_or_default();
        return Err(match serde_json::from_slice(&message) {
            Ok(Posted { state: "live", .. }) => Problem::not_found(message!(
                "only stat, queues, and a chart with no `x` have a history"
            )),
            _ => Problem::new(
                503,
                message!("the panel has not been read yet, so its series are not known"),
            ),
        });
    };
    if let Some(name) = name {
        measures.retain(|(measure, _)| measure.label == name);
        if measures.is_empty() {
            return Err(Problem::not_found(message!("the panel has no series {name:?}", name)));
        }
    }
    Ok(measures.into_iter().map(|(measure, series)| NamedSeries { measure, series }).collect())
}

impl Point {
    fn of(bucket: Bucket) -> Self {
        let Bucket { start: at, seconds, min, max, increase, .. } = bucket;
        Self { at, seconds, min, max, mean: bucket.mean(), increase }
    }
}

/// Times are on the wall's clock, with its offset.
fn csv(lines: &[Line], zone: &TimeZone) -> Vec<u8> {
    let mut text = Vec::from("series,time,seconds,min,max,mean,increase\n");
    for Line { name, points, .. } in lines {
        for Point { at, seconds, min, max, mean, increase } in points {
            let time = Timestamp::from_millisecond(*at)
                .unwrap_or_default()
                .to_zoned_datetime(zone.clone());
            let time = time.strftime("%Y-%m-%dT%H:%M:%S%:z").to_string();
            write_csv_line(&mut text, name, (time, seconds, min, max, mean, increase))
                .expect("text and numbers can be written to memory");
        }
    }
    text
}
