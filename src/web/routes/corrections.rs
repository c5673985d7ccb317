//! The admin's corrections of recorded hours and days, and what the console needs to offer them.

use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tracing::info;

use super::SMALL;
use super::history::{NamedSeries, series_of};
use super::panels::known_panel;
use crate::base::{Message, message, now_ms};
use crate::devices::{Refusal, UseCorrection};
use crate::history::{Correction, Measure, Meters, Series, Tier, Values};
use crate::rows::counter::SkipReason;
use crate::web::reply;
use crate::web::reply::{Problem, Reply};
use crate::web::request::Request;

const NOT_STORED: Message = message!("nothing is stored for that hour or day");
/// The same limit as for samples, whose sums must not overflow.
const LARGEST: f64 = 1e100;
/// How long and how often a correction waits for its panel to show the one before.
const CATCH_UP_PAUSE: Duration = Duration::from_millis(100);
const MOST_CATCH_UP_PAUSES: u32 = 30;
const MOST_DEVICES_LISTED: usize = 1000;

routes! {
    /// Correct a stored hour or day
    correctHistory: PUT "/api/v1/panels/{id}/history", Admin, correct, CorrectedPoint, SMALL => 204, 400, 404, 409;
    /// Blank a stored hour or day
    blankHistory: DELETE "/api/v1/panels/{id}/history" ? series step at, Admin, blank => 204, 400, 404, 409;
    /// The panels' recorded series, and what their counters did not count
    listHistories: GET "/api/v1/console/history", Admin, list => 200: Histories;
}

/// New values for one stored hour or day. They are as the history gives them, after `scale`. Those
/// that are left out stay.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct CorrectedPoint {
    /// Needed if the panel has several.
    series: Option<String>,
    /// `1h` or `1d`.
    step: String,
    /// Any time in that hour or day, in epoch ms.
    at: i64,
    increase: Option<f64>,
    mean: Option<f64>,
    min: Option<f64>,
    max: Option<f64>,
    /// Whose use it was. Needed for today's increase of a total of several devices.
    device: Option<String>,
}

/// The panels that have a history.
#[derive(Serialize, JsonSchema)]
struct Histories {
    items: Vec<PanelHistory>,
}

/// A panel's recorded series, and the changes that its counters did not count.
#[derive(Serialize, JsonSchema)]
struct PanelHistory {
    id: String,
    title: Option<String>,
    series: Vec<RecordedSeries>,
    /// The latest first.
    uncounted: Vec<UncountedChange>,
}

/// One recorded series of a panel.
#[derive(Serialize, JsonSchema)]
struct RecordedSeries {
    name: String,
    /// Those whose use today it adds up.
    devices: Vec<String>,
}

/// A change in a meter's reading that was not counted as use.
#[derive(Serialize, JsonSchema)]
struct UncountedChange {
    /// Of the series or the device.
    name: String,
    at: i64,
    /// The readings, before `scale`.
    from: f64,
    to: f64,
    reason: SkipReason,
}

/// The hour or day of a series that a request names.
struct Target {
    measure: Measure,
    series: Arc<Series>,
    tier: Tier,
    start: i64,
}

async fn correct(request: Request) -> Reply {
    let given: CorrectedPoint = request.json()?;
    let target = target(&request, given.series.as_deref(), &given.step, given.at).await?;
    let mut values = given.values(target.measure.scale)?;
    if values.increase.is_some_and(|increase| increase < 0.0) && !target.measure.is_signed {
        let reason = message!("use can be negative only with counter = \"net\" or \"amounts\"");
        return Err(Problem::in_field("increase", reason));
    }
    let zone = request.web.wall().common.rules.decoder.zone.clone();
    let is_today = target.start >= Tier::DAY.start(now_ms(), &zone);
    if let Some(meters) = target.measure.meters.as_ref().filter(|_| is_today)
        && let Some(increase) = values.increase.take()
    {
        correct_device(&request, &target, meters, given.device.as_deref(), increase).await?;
        if !values.has_levels() {
            return Ok(reply::empty(204));
        }
    }
    store(&request, &target, Some(values)).await
}

/// Corrects today's use in the device itself. Every series that holds the device then follows.
async fn correct_device(
    request: &Request,
    target: &Target,
    meters: &Meters,
    named: Option<&str>,
    increase: f64,
) -> Result<(), Problem> {
    let meter = match (named, &meters.devices[..]) {
        (None, [only]) => Some(only),
        (named, all) => all.iter().find(|meter| Some(meter.device.as_str()) == named),
    };
    let unnamed =
        message!("`device` must name the one among this total's devices whose use it was");
    let meter = meter.ok_or_else(|| Problem::in_field("device", unnamed))?;
    let fleet = request.web.redis_servers.borrow().fleet.clone();
    for _ in 0..MOST_CATCH_UP_PAUSES {
        let seen_revision_at = target.series.last_revision_at();
        let buckets = target.series.read(target.tier, target.start).await?;
        let stored = buckets.iter().find(|bucket| bucket.start == target.start);
        let stored = stored.ok_or_else(|| Problem::not_found(NOT_STORED))?;
        let correction = UseCorrection {
            device: &meter.device,
            metric: &meters.metric,
            amount: (increase - stored.increase) / (meters.weight * meter.unit_size),
            hour: (target.tier == Tier::HOUR).then_some(target.start),
            seen_revision_at,
        };
        match fleet.correct_use(&correction, &request.web.wall().common.rules).await? {
            Some(Refusal::Outdated) => tokio::time::sleep(CATCH_UP_PAUSE).await,
            Some(Refusal::Impossible) => {
                return Err(Problem::new(
                    409,
                    message!("that device has not used that much today"),
                ));
            }
            None => {
                let UseCorrection { device, amount, .. } = correction;
                info!("the admin corrected today's use of {device} by {amount}");
                return Ok(());
            }
        }
    }
    Err(Problem::new(409, message!("the panel has yet to show that device's last correction")))
}

async fn blank(request: Request) -> Reply {
    let at = request.query("at").and_then(|at| at.parse().ok());
    let at = at.ok_or_else(|| Problem::bad_request(message!("`at` must be a time in epoch ms")))?;
    let step = request.query("step").unwrap_or_default();
    let target = target(&request, request.query("series").as_deref(), &step, at).await?;
    store(&request, &target, None).await
}

async fn store(request: &Request, target: &Target, values: Option<Values>) -> Reply {
    let Target { tier, start, .. } = *target;
    let was_stored = target.series.correct(&Correction { tier, start, values }).await?;
    if was_stored {
        info!("the admin corrected the history of {} at {start}", request.params[0]);
    }
    reply::done_if(was_stored, NOT_STORED)
}

async fn target(
    request: &Request,
    series: Option<&str>,
    step: &str,
    at: i64,
) -> Result<Target, Problem> {
    let tier = [Tier::HOUR, Tier::DAY].into_iter().find(|tier| tier.name() == step);
    let tier =
        tier.ok_or_else(|| Problem::in_field("step", message!("`step` must be 1h or 1d")))?;
    let id = known_panel(request, &request.params[0])?;
    request.web.board.ask_for(std::slice::from_ref(&id)).await;
    let Ok([NamedSeries { measure, series }]) = <[_; 1]>::try_from(series_of(request, id, series)?)
    else {
        return Err(Problem::in_field(
            "series",
            message!("`series` must name one of the panel's series"),
        ));
    };
    if !series.is_stored() || !(0..=now_ms()).contains(&at) {
        return Err(Problem::not_found(NOT_STORED));
    }
    let start = tier.start(at, &request.web.wall().common.rules.decoder.zone);
    Ok(Target { measure, series, tier, start })
}

impl CorrectedPoint {
    fn values(&self, scale: f64) -> Result<Values, Problem> {
        let unscaled = |value: Option<f64>| value.map(|value| value / scale);
        let given = [self.increase, self.mean, self.min, self.max].map(unscaled);
        let mut given = given.into_iter().flatten().peekable();
        if given.peek().is_none() || !given.all(|value| value.abs() < LARGEST) {
            return Err(Problem::bad_request(message!(
                "give a number as `increase`, `mean`, `min` or `max`"
            )));
        }
        if ![self.min, self.mean, self.max].into_iter().flatten().is_sorted() {
            return Err(Problem::bad_request(message!(
                "the mean must lie between the lowest and the highest"
            )));
        }
        // A negative scale turns the lowest into the highest.
        let min = if scale < 0.0 { self.max } else { self.min };
        let max = if scale < 0.0 { self.min } else { self.max };
        Ok(Values {
            increase: unscaled(self.increase),
            mean: unscaled(self.mean),
            min: unscaled(min),
            max: unscaled(max),
        })
    }
}

async fn list(request: Request) -> Reply {
    let mut items = Vec::new();
    for panel in &request.web.wall().panels {
        let Some(recording) = request.web.recorder.of_panel(&panel.id) else { continue };
        let series = recording.measures().into_iter().flatten().map(|(measure, _)| {
            let devices = measure.meters.iter().flat_map(|meters| &meters.devices);
            let devices =
                devices.take(MOST_DEVICES_LISTED).map(|meter| meter.device.clone()).collect();
            RecordedSeries { name: measure.label, devices }
        });
        let uncounted = recording.uncounted().into_iter().map(|one| UncountedChange {
            name: one.name,
            at: one.skip.at,
            from: one.skip.from,
            to: one.skip.to,
            reason: one.skip.reason(),
        });
        items.push(PanelHistory {
            id: panel.id.to_string(),
            title: panel.title.clone(),
            series: series.collect(),
            uncounted: uncounted.collect(),
        });
    }
    items.retain(|item| !item.series.is_empty() || !item.uncounted.is_empty());
    reply::json(200, Histories { items })
}
