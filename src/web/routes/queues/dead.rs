//! A queue's dead jobs.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::value::RawValue;

use super::jobs::{delete_in, purge_in, run_in};
use super::own_name;
use crate::base::{Job, Message, offload};
use crate::queues::inspector::{Purged, Retried, Stage};
use crate::store::Listing;
use crate::store::STEP_BYTES;
use crate::store::alarms::job_error;
use crate::store::queues::DeadJob;
use crate::web::paging::{Page, PageWriter};
use crate::web::reply;
use crate::web::reply::Reply;
use crate::web::request::Request;

const MAX_PAGE_SIZE: u64 = 100;
/// What the names of a shown job's fields take.
const FIELDS_BYTES: usize = 256;

routes! {
    /// Dead jobs, the latest first
    listDead: GET "/api/v1/queues/{q}/dead" ? page size, Private, page => 200: Page<ListedDeadJob>;
    /// Make all dead jobs ready again
    retryAllDead: POST "/api/v1/queues/{q}/dead/retry", Write, retry_all => 200: Retried;
    /// Make a dead job ready again
    retryDead: POST "/api/v1/queues/{q}/dead/{id}/retry", Write, retry => 204, 404;
    /// Delete all dead jobs
    purgeAllDead: DELETE "/api/v1/queues/{q}/dead", Write, purge => 200: Purged;
    /// Delete a dead job
    purgeDead: DELETE "/api/v1/queues/{q}/dead/{id}", Write, delete => 204, 404;
}

/// A job that will not be tried again, with its last error.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "DeadJob")]
struct ListedDeadJob<'a> {
    id: &'a str,
    #[serde(rename = "type")]
    kind: Option<String>,
    payload: Box<RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    encoding: Option<String>,
    attempts: u32,
    error: Message,
    died_at: i64,
}

async fn page(mut request: Request) -> Reply {
    let name = own_name(&request).await?;
    let paging = request.paging(MAX_PAGE_SIZE)?;
    let queue = request.web.store.queue(&name);
    let Listing { total, items: headers } = queue.dead_headers(paging.first(), paging.size).await?;
    let sizes = headers.iter().map(|header| header.bytes + FIELDS_BYTES);
    let bytes = sizes.clone().sum();
    let largest = sizes.max().unwrap_or(1);
    let step = (STEP_BYTES / largest).clamp(1, headers.len().max(1));
    request.share.grow(bytes + 2 * step * largest)?;
    let mut page = PageWriter::expecting(bytes);
    for headers in headers.chunks(step) {
        let jobs = queue.dead_jobs(headers).await?;
        let write = || {
            for (header, dead) in headers.iter().zip(jobs) {
                let Some(DeadJob { error, job }) = dead else { continue };
                let Job { kind, payload, encoding, attempts, .. } = job;
                let id = &header.id;
                let died_at = header.died_at;
                let error = job_error(&name, &error);
                page.add(ListedDeadJob { id, kind, payload, encoding, attempts, error, died_at });
            }
        };
        offload::in_turn(headers.iter().map(|header| header.bytes).sum(), write).await;
    }
    request.answer_large(page.finish(paging, total))
}

async fn retry_all(request: Request) -> Reply {
    let retried = request.web.inspector().retry_dead(&own_name(&request).await?).await?;
    reply::json(200, Retried { retried })
}

async fn retry(request: Request) -> Reply {
    run_in(Stage::Dead, request).await
}

async fn purge(request: Request) -> Reply {
    purge_in(Stage::Dead, request).await
}

async fn delete(request: Request) -> Reply {
    delete_in(Stage::Dead, request).await
}
