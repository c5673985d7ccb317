//! A producer's routes: adding jobs, and changing delayed ones.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, value::RawValue};

use super::{name_to_open, own_name};
use crate::base::{
    Capped, Job, Message, Millis, Name, Within, bail, check_id, ensure, job_id, message, now_ms,
};
use crate::decode::MAX_PAYLOAD_BYTES;
use crate::queues::inspector::Stage;
use crate::store::queues::{Due, NewJob};
use crate::web::reply::{Problem, Reply};
use crate::web::request::Request;
use crate::web::routes::{BATCH, SMALL};
use crate::web::{Web, reply};

pub const MAX_BATCH: usize = 1000;
pub const MAX_DELAY_MS: usize = 3650 * 24 * 3600 * 1000;
pub const MAX_JOB_PAYLOAD_BYTES: usize = 256 << 10;
const MAX_TYPE_BYTES: usize = 128;
const MAX_TIME_BYTES: usize = 1024;
/// How many copies of the body are held: the body, the parsed jobs, the command, and the command
/// packed.
const COPIES: usize = 5;

routes! {
    /// Add a job; 200 if its id is known
    enqueue: POST "/api/v1/queues/{q}/jobs", Write, one, Submitted, MAX_PAYLOAD_BYTES => 201: Added, 200: Added;
    /// Add up to 1,000 jobs; 200 if all their ids are known
    enqueueBatch: POST "/api/v1/queues/{q}/batch/jobs", Write, batch, Vec<Submitted>, BATCH => 201: AddedBatch, 200: AddedBatch;
    /// Give a delayed job another time
    reschedule: POST "/api/v1/queues/{q}/jobs/{id}/reschedule", Write, reschedule, NewTime, SMALL => 204, 404;
    /// Cancel a delayed job
    cancel: DELETE "/api/v1/queues/{q}/jobs/{id}", Write, cancel => 204, 404;
}

/// The job's id.
#[derive(Serialize, JsonSchema)]
struct Added {
    id: String,
}

/// The jobs' ids in order, and how many of the jobs are new.
#[derive(Serialize, JsonSchema)]
struct AddedBatch<'a> {
    ids: Vec<&'a String>,
    created: usize,
}

/// A job to add. Unknown fields are refused, since a misspelt delay would otherwise run the job at
/// once.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a job such as {\"payload\": …}")]
#[schemars(rename = "NewJob")]
struct Submitted {
    payload: Box<RawValue>,
    #[serde(rename = "type")]
    kind: Option<String>,
    #[schemars(extend("type" = ["string", "integer"]))]
    id: Option<Box<RawValue>>,
    delay_ms: Option<Millis>,
    /// Epoch ms, or a date and time.
    #[schemars(extend("type" = ["integer", "string"]))]
    run_at: Option<Box<RawValue>>,
    max_attempts: Option<Within<1, 1000>>,
}

/// A delayed job's new time: give one of the two fields.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewTime {
    delay_ms: Option<Millis>,
    /// Epoch ms, or a date and time.
    #[schemars(extend("type" = ["integer", "string"]))]
    run_at: Option<Box<RawValue>>,
}

async fn one(mut request: Request) -> Reply {
    request.reserve_copies(COPIES)?;
    let name = name_to_open(&request).await?;
    let parse = || prepare(request.json()?, &name, &request.web).map_err(Problem::bad_request);
    let job = request.process_body(parse).await?;
    let id = job.job.id.clone();
    let is_new = request.web.jobs.enqueue(&name, &[job]).await?[0];
    reply::json(if is_new { 201 } else { 200 }, Added { id })
}

/// One bad job refuses the batch, so that the caller can mend it and send it again whole.
async fn batch(mut request: Request) -> Reply {
    request.reserve_copies(COPIES)?;
    let name = name_to_open(&request).await?;
    let parse = || {
        let mut jobs = Vec::new();
        for (job, number) in batch_of(&request)?.into_iter().zip(1..) {
            let job = prepare(job, &name, &request.web).map_err(|cause| {
                Problem::bad_request(message!("job {number}: {cause}", number, cause))
            })?;
            jobs.push(job);
        }
        Ok::<_, Problem>(jobs)
    };
    let jobs = request.process_body(parse).await?;
    let created =
        request.web.jobs.enqueue(&name, &jobs).await?.into_iter().filter(|is_new| *is_new).count();
    let ids: Vec<_> = jobs.iter().map(|new| &new.job.id).collect();
    reply::json(if created > 0 { 201 } else { 200 }, AddedBatch { ids, created })
}

async fn reschedule(request: Request) -> Reply {
    let name = own_name(&request).await?;
    let NewTime { delay_ms, run_at } = request.json()?;
    if delay_ms.is_none() && run_at.is_none() {
        return Err(Problem::bad_request(message!("give `delay_ms` or `run_at`")));
    }
    let due = due(delay_ms, run_at, &request.web).map_err(Problem::bad_request)?;
    let was_delayed = request.web.store.queue(&name).reschedule(&request.params[1], due).await?;
    request.web.jobs.notify_changed(&name);
    reply::done_if(was_delayed, message!("no delayed job has this id"))
}

async fn cancel(request: Request) -> Reply {
    let name = own_name(&request).await?;
    let was_delayed =
        request.web.inspector().delete(&name, Stage::Delayed, &request.params[1]).await?;
    reply::done_if(was_delayed, message!("no delayed job has this id"))
}

/// A batch is an array, bare or as `{"jobs": […]}`.
pub fn batch_of<'a, T: Deserialize<'a>>(request: &'a Request) -> Result<Vec<T>, Problem> {
    /// A batch in the form `{"jobs": […]}`.
    #[derive(Deserialize)]
    struct Wrapped<T> {
        jobs: Capped<T, MAX_BATCH>,
    }
    let is_bare = request.body.iter().find(|byte| b"[{".contains(byte)) == Some(&b'[');
    let too_many = || message!("a batch may have at most {MAX_BATCH} jobs", MAX_BATCH);
    let items = match is_bare {
        true => request.capped_json(too_many)?,
        false => request.capped_json::<Wrapped<T>>(too_many)?.jobs,
    };
    Ok(items.0)
}

/// Checks a job, and gives it its id and its time.
fn prepare(submitted: Submitted, name: &Name, web: &Web) -> Result<NewJob, Message> {
    let Submitted { payload, kind, id, delay_ms, run_at, max_attempts } = submitted;
    if payload.get().len() > MAX_JOB_PAYLOAD_BYTES {
        return Err(message!(
            "`payload` is over the limit of {MAX_JOB_PAYLOAD_BYTES} bytes",
            MAX_JOB_PAYLOAD_BYTES
        ));
    }
    if kind.as_ref().is_some_and(|kind| kind.len() > MAX_TYPE_BYTES) {
        return Err(message!("`type` is over the limit of {MAX_TYPE_BYTES} bytes", MAX_TYPE_BYTES));
    }
    let id = id.as_deref().map(id_text).transpose()?;
    let max_attempts = max_attempts.unwrap_or(web.jobs.options(name).max_attempts).0 as u32;
    Ok(NewJob {
        is_idempotent: id.is_some(),
        job: Job::new(id.unwrap_or_else(job_id), kind, payload, max_attempts),
        due: due(delay_ms, run_at, web)?,
    })
}

/// A number stands for its digits, however many.
fn id_text(id: &RawValue) -> Result<String, Message> {
    let is_number = id.get().bytes().all(|byte| byte.is_ascii_digit() || byte == b'-');
    let text = if is_number { Ok(id.get().to_owned()) } else { serde_json::from_str(id.get()) };
    let text = text.map_err(|_| message!("`id` must be text or a whole number"))?;
    check_id(&text).map(|()| text)
}

/// When a job is due, from whichever of the two fields was given.
fn due(delay_ms: Option<Millis>, run_at: Option<Box<RawValue>>, web: &Web) -> Result<Due, Message> {
    let check_delay = |delay_ms: u64| -> Result<(), Message> {
        ensure!(
            delay_ms <= MAX_DELAY_MS as u64,
            "`delay_ms` and `run_at` may reach at most ten years ahead"
        );
        Ok(())
    };
    let Some(run_at) = run_at else {
        let delay_ms = delay_ms.map_or(0, |delay| delay.0);
        check_delay(delay_ms)?;
        return Ok(Due::In(delay_ms));
    };
    ensure!(delay_ms.is_none(), "give `delay_ms` or `run_at`, not both");
    let Some(at) = parse_time(&run_at, web) else {
        bail!("`run_at` must be epoch milliseconds, or a time such as 2030-01-31T08:00:00+08:00");
    };
    check_delay((at - now_ms()).max(0).unsigned_abs())?;
    Ok(Due::At(at))
}

/// Reads a time as epoch ms.
fn parse_time(json: &RawValue, web: &Web) -> Option<i64> {
    if json.get().len() > MAX_TIME_BYTES {
        return None;
    }
    let time: Json = serde_json::from_str(json.get()).ok()?;
    let as_millis = || time.as_u64()?.try_into().ok();
    web.wall().common.rules.decoder.time(&time).or_else(as_millis)
}
