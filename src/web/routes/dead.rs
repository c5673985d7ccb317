//! A queue's dead jobs.

use serde::Serialize;
use serde_json::{json, value::RawValue};

use crate::model::Job;
use crate::store::{self, queues::DeadJob};
use crate::web::reply::{self, Reply};
use crate::web::request::Request;

const MAX_PAGE_SIZE: u64 = 100;

#[derive(Serialize)]
struct Shown {
    id: String,
    #[serde(rename = "type")]
    kind: Option<String>,
    payload: Box<RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    encoding: Option<String>,
    attempts: u32,
    error: String,
    died_at: i64,
}

pub async fn page(request: Request) -> Reply {
    let (name, paging) = (request.name()?, request.paging(MAX_PAGE_SIZE)?);
    let (total, dead) = request.web.store.queue(&name).dead(paging.first(), paging.size).await?;
    let show = |DeadJob { id, died_at, error, item }| {
        let Job { kind, payload, encoding, attempts, .. } = Job::parse(&item)?;
        Some(Shown { id, kind, payload, encoding, attempts, error, died_at })
    };
    request.answer_large(paging.page(dead.into_iter().filter_map(show).collect(), total))
}

pub async fn retry(request: Request) -> Reply {
    let name = request.name()?;
    let queue = request.web.store.queue(&name);
    let outcome = one_or_all(&request, "retried", |id, died_by| queue.revive(id, died_by)).await;
    request.web.jobs.ring(&name);
    outcome
}

pub async fn purge(request: Request) -> Reply {
    let name = request.name()?;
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
    let (at_first, latest) = request.web.store.queue(&request.name()?).dead(0, 1).await?;
    let (died_by, mut total) = (latest.first().map_or(0, |job| job.died_at), 0);
    while total < at_first {
        match step(None, died_by).await? {
            0 => break,
            count => total += count,
        }
    }
    reply::json(200, json!({ verb: total }))
}
