//! A worker's routes: claiming jobs and ending their leases.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::enqueue::{MAX_BATCH, MAX_DELAY_MS, batch_of};
use super::name_to_open;
use crate::base::metrics::METRICS;
use crate::base::{Millis, clip, message, offload};
use crate::queues::{Claim, LeasedJob};
use crate::store::queues::{Lease, Retry};
use crate::web::reply;
use crate::web::reply::{Problem, Reply};
use crate::web::request::Request;
use crate::web::routes::{BATCH, SMALL};

const MAX_WAIT_MS: u64 = 60_000;
const DEFAULT_LEASE_MS: u64 = 30_000;
const MAX_LEASE_MS: u64 = 24 * 3600 * 1000;
const DEFAULT_BATCH: u64 = 100;
const MAX_ERROR_BYTES: usize = 4096;

routes! {
    /// Claim a job under a lease; 204 if none came
    claim: POST "/api/v1/queues/{q}/claim", Payloads, claim, ClaimRequest, SMALL => 200: ClaimedJob, 204;
    /// Claim jobs; 204 if none came
    claimBatch: POST "/api/v1/queues/{q}/batch/claim", Payloads, claim_batch, ClaimRequest, SMALL => 200: Batch, 204;
    /// End a job as done; 409 if the lease was lost
    ack: POST "/api/v1/queues/{q}/jobs/{id}/ack", Write, ack, LeaseReport, SMALL => 204, 409;
    /// End up to 1,000 jobs as done
    ackBatch: POST "/api/v1/queues/{q}/batch/ack", Write, ack_batch, Vec<FinishedJob>, BATCH => 200: Acked;
    /// End an attempt as failed; 409 if the lease was lost
    fail: POST "/api/v1/queues/{q}/jobs/{id}/fail", Write, fail, LeaseReport, SMALL => 204, 409;
    /// Renew a lease; 409 if it was lost
    extend: POST "/api/v1/queues/{q}/jobs/{id}/extend", Write, extend, LeaseReport, SMALL => 204, 409;
    /// Give back a job that was not begun, with no attempt spent; 409 if the lease was lost
    release: POST "/api/v1/queues/{q}/jobs/{id}/release", Write, release, LeaseReport, SMALL => 204, 409;
}

/// The jobs that were claimed.
#[derive(Serialize, JsonSchema)]
struct Batch {
    jobs: Vec<ClaimedJob>,
}

/// A job that is done, with its lease's token.
#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Done")]
struct FinishedJob {
    id: String,
    token: String,
}

/// How many jobs were ended, and which were not.
#[derive(Serialize, JsonSchema)]
struct Acked<'a> {
    acked: usize,
    /// The ids whose leases were lost.
    lost: Vec<&'a String>,
}

/// How many jobs to claim, for how long, and how long to wait for one.
#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Wanted")]
struct ClaimRequest {
    #[schemars(range(max = MAX_WAIT_MS))]
    wait_ms: Option<Millis>,
    #[schemars(range(min = 1, max = MAX_LEASE_MS), extend("default" = DEFAULT_LEASE_MS))]
    lease_ms: Option<Millis>,
    #[schemars(range(min = 1, max = MAX_BATCH), extend("default" = DEFAULT_BATCH))]
    #[serde(alias = "max")]
    count: Option<u64>,
}

/// A claimed job, with the token of its lease.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Job")]
struct ClaimedJob {
    id: String,
    #[serde(rename = "type")]
    kind: Option<String>,
    payload: Box<RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    encoding: Option<String>,
    attempt: u32,
    token: String,
}

/// A lease's token, with the options of `fail` or `extend`.
#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "Report")]
struct LeaseReport {
    token: String,
    error: Option<String>,
    retry: Option<bool>,
    delay_ms: Option<Millis>,
    lease_ms: Option<Millis>,
}

async fn claim(mut request: Request) -> Reply {
    let wanted = ClaimRequest { count: Some(1), ..request.json()? };
    match claim_jobs(&mut request, wanted).await?.pop() {
        Some(job) => hand_out(request, job.payload.get().len(), job).await,
        None => Ok(reply::empty(204)),
    }
}

async fn claim_batch(mut request: Request) -> Reply {
    let wanted = request.json()?;
    let jobs = claim_jobs(&mut request, wanted).await?;
    if jobs.is_empty() {
        return Ok(reply::empty(204));
    }
    let bytes = jobs.iter().map(|job| job.payload.get().len()).sum();
    hand_out(request, bytes, Batch { jobs }).await
}

async fn hand_out(request: Request, bytes: usize, jobs: impl Serialize) -> Reply {
    let json = offload::in_turn(bytes, move || serde_json::to_vec(&jobs)).await;
    request.answer_large(json.expect("jobs have only string keys"))
}

async fn claim_jobs(
    request: &mut Request,
    wanted: ClaimRequest,
) -> Result<Vec<ClaimedJob>, Problem> {
    let count = within("count", wanted.count.unwrap_or(DEFAULT_BATCH), 1, MAX_BATCH as u64)?;
    let lease_ms = lease_ms(wanted.lease_ms)?;
    let wait_ms = within("wait_ms", wanted.wait_ms.map_or(0, |wait| wait.0), 0, MAX_WAIT_MS)?;
    let claim = Claim { count: count as usize, lease_ms, wait: Duration::from_millis(wait_ms) };
    let name = name_to_open(request).await?;
    let web = &request.web;
    let jobs = web.jobs.claim(&name, claim, &mut request.share, &web.stop).await?;
    let shown = |LeasedJob { job, token }| ClaimedJob {
        id: job.id,
        kind: job.kind,
        payload: job.payload,
        encoding: job.encoding,
        attempt: job.attempts.saturating_add(1),
        token,
    };
    Ok(jobs.into_iter().map(shown).collect())
}

async fn ack(request: Request) -> Reply {
    let LeaseReport { token, .. } = request.json()?;
    let lease = Lease { id: &request.params[1], token: &token };
    let held = request.web.store.queue(&request.name()?).ack(&[lease]).await?[0];
    METRICS.jobs_acked.inc_by(held.into());
    lease_outcome(held)
}

async fn ack_batch(mut request: Request) -> Reply {
    request.reserve_copies(4)?;
    let name = request.name()?;
    let done = request.process_body(|| batch_of::<FinishedJob>(&request)).await?;
    let leases: Vec<_> = done.iter().map(|job| Lease { id: &job.id, token: &job.token }).collect();
    let held = if leases.is_empty() {
        Vec::new()
    } else {
        request.web.store.queue(&name).ack(&leases).await?
    };
    let lost: Vec<_> =
        done.iter().zip(held).filter(|(_, held)| !held).map(|(job, _)| &job.id).collect();
    let acked = done.len() - lost.len();
    METRICS.jobs_acked.inc_by(acked as u64);
    // It repeats ids from the body, so it may be as large.
    let write = || serde_json::to_vec(&Acked { acked, lost }).expect("ids are text");
    let answer = request.process_body(write).await;
    request.answer_large(answer)
}

async fn fail(request: Request) -> Reply {
    let name = request.name()?;
    let report = request.json::<LeaseReport>()?;
    let retry = match (report.retry, report.delay_ms) {
        (Some(false), _) => Retry::Never,
        (_, Some(Millis(delay))) => Retry::In(within("delay_ms", delay, 0, MAX_DELAY_MS as u64)?),
        (_, None) => Retry::BackOff(request.web.jobs.options(&name).backoff.millis()),
    };
    let error = clip(report.error.as_deref().unwrap_or_default(), MAX_ERROR_BYTES);
    let lease = Lease { id: &request.params[1], token: &report.token };
    let held = request.web.store.queue(&name).fail(lease, error, retry).await?;
    if held {
        METRICS.jobs_failed.inc();
        request.web.jobs.notify_changed(&name);
    }
    lease_outcome(held)
}

async fn extend(request: Request) -> Reply {
    let name = request.name()?;
    let report = request.json::<LeaseReport>()?;
    let lease = Lease { id: &request.params[1], token: &report.token };
    lease_outcome(request.web.store.queue(&name).extend(lease, lease_ms(report.lease_ms)?).await?)
}

async fn release(request: Request) -> Reply {
    let name = request.name()?;
    let LeaseReport { token, .. } = request.json()?;
    let lease = Lease { id: &request.params[1], token: &token };
    let held = request.web.store.queue(&name).release(lease).await?;
    request.web.jobs.notify_changed(&name);
    lease_outcome(held)
}

fn lease_outcome(held: bool) -> Reply {
    if held {
        return Ok(reply::empty(204));
    }
    Err(Problem::new(
        409,
        message!(
            "the lease was lost: it expired, has already ended, or the token is not this job's"
        ),
    ))
}

fn lease_ms(asked: Option<Millis>) -> Result<u64, Problem> {
    within("lease_ms", asked.map_or(DEFAULT_LEASE_MS, |lease| lease.0), 1, MAX_LEASE_MS)
}

/// Refuses a field whose value is out of range.
fn within(field: &str, value: u64, min: u64, max: u64) -> Result<u64, Problem> {
    let refusal =
        || Problem::bad_request(message!("`{field}` must be from {min} to {max}", field, min, max));
    (min..=max).contains(&value).then_some(value).ok_or_else(refusal)
}
