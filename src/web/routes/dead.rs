//! A queue's dead jobs.

use serde::Serialize;
use serde_json::{json, value::RawValue};

use super::queues::own_name;
use crate::model::Job;
use crate::offload;
use crate::store::{self, STEP_BYTES, queues::DeadJob};
use crate::web::reply::{self, Reply};
use crate::web::request::{PageWriter, Request};

const MAX_PAGE_SIZE: u64 = 100;
/// What the names of a shown job's fields take.
const FIELDS_BYTES: usize = 256;

#[derive(Serialize)]
struct Shown<'a> {
    id: &'a str,
    #[serde(rename = "type")]
    kind: Option<String>,
    payload: Box<RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    encoding: Option<String>,
    attempts: u32,
    error: String,
    died_at: i64,
}

pub async fn page(mut request: Request) -> Reply {
    let (name, paging) = (own_name(&request).await?, request.paging(MAX_PAGE_SIZE)?);
    let queue = request.web.store.queue(&name);
    let (total, graves) = queue.graves(paging.first(), paging.size).await?;
    let sizes = graves.iter().map(|grave| grave.bytes + FIELDS_BYTES);
    let (bytes, largest) = (sizes.clone().sum(), sizes.max().unwrap_or(1));
    let step = (STEP_BYTES / largest).clamp(1, graves.len().max(1));
    request.share.grow(bytes + 2 * step * largest)?;
    let mut page = PageWriter::expecting(bytes);
    for graves in graves.chunks(step) {
        let jobs = queue.dead_jobs(graves).await?;
        let write = || {
            for (grave, dead) in graves.iter().zip(jobs) {
                let Some(DeadJob { error, job }) = dead else { continue };
                let Job { kind, payload, encoding, attempts, .. } = job;
                let (id, died_at) = (&grave.id, grave.died_at);
                page.add(Shown { id, kind, payload, encoding, attempts, error, died_at });
            }
        };
        offload::in_turn(graves.iter().map(|grave| grave.bytes).sum(), write).await;
    }
    request.answer_large(page.finish(paging, total))
}

pub async fn retry(request: Request) -> Reply {
    let name = own_name(&request).await?;
    let queue = request.web.store.queue(&name);
    let outcome = one_or_all(&request, "retried", |id, died_by| queue.revive(id, died_by)).await;
    request.web.jobs.ring(&name);
    outcome
}

pub async fn purge(request: Request) -> Reply {
    let name = own_name(&request).await?;
    let queue = request.web.store.queue(&name);
    one_or_all(&request, "purged", |id, died_by| queue.purge(id, died_by)).await
}

/// Takes only the jobs that are dead now, so that ones which die again cannot keep it going.
async fn one_or_all<'a, F: Future<Output = store::Result<u64>>>(
    request: &'a Request,
    verb: &str,
    step: impl Fn(Option<&'a str>, i64) -> F,
) -> Reply {
    if let Some(id) = request.params.get(1) {
        return reply::done_if(step(Some(id), 0).await? > 0, "no dead job has this id");
    }
    let (at_first, latest) = request.web.store.queue(&request.name()?).graves(0, 1).await?;
    let (died_by, mut total) = (latest.first().map_or(0, |job| job.died_at), 0);
    while total < at_first {
        match step(None, died_by).await? {
            0 => break,
            count => total += count,
        }
    }
    reply::json(200, json!({ verb: total }))
}
