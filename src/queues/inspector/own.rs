//! The jobs in keywall's own queues.

use super::{ListedJob, Stage};

use crate::base::{Job, Message, Name, Pointer, fingerprint, message};
use crate::store::queues::{DeadHeader, DeadJob, Queue};
use crate::store::{Cause, Error, KeyType, Listing, Result, Store, alarms};

/// Nothing but a search finds a ready job by its id.
pub(super) const SEARCHED_JOBS: u64 = 10_000;
const RAW: &str = "raw-";

pub(super) async fn page(
    store: &Store,
    name: &Name,
    type_at: Option<&Pointer>,
    stage: Stage,
    first: u64,
    count: u64,
) -> Result<Listing<ListedJob>> {
    let key = |part| store.keys().queue(name, part);
    let mut jobs = Vec::new();
    let total =
        match stage {
            Stage::Ready => {
                let (total, items) = store.list_run(&key("ready"), first as i64, count).await?;
                jobs.extend(items.iter().map(|item| listed(item, type_at)));
                total
            }
            Stage::Delayed => {
                for (item, due) in store.ranked(&key("delayed"), first, count).await? {
                    jobs.push(ListedJob { at: Some(due as i64), ..listed(&item, type_at) });
                }
                store.length(&key("delayed"), KeyType::Zset).await?
            }
            Stage::Active => {
                for (token, expiry) in store.ranked(&key("leases"), first, count).await? {
                    let item =
                        store.hash_field(&key("active"), &String::from_utf8_lossy(&token)).await?;
                    jobs.extend(item.map(|item| ListedJob {
                        at: Some(expiry as i64),
                        ..listed(&item, type_at)
                    }));
                }
                store.length(&key("leases"), KeyType::Zset).await?
            }
            Stage::Dead => {
                let Listing { total, items: headers } =
                    store.queue(name).dead_headers(first, count).await?;
                for header in &headers {
                    jobs.extend(dead(store.queue(name), header).await?);
                }
                total
            }
        };
    if alarms::is_for_alarms(name) {
        for job in &mut jobs {
            let error = job.error.as_deref().map(|stored| alarms::job_error(name, stored));
            job.error = error.as_ref().map(Message::english);
            job.error_zh = error.as_ref().map(Message::chinese);
        }
    }
    Ok(Listing { total, items: jobs })
}

/// The item of a ready job, or of a delayed one that another program wrote.
pub(super) async fn find(
    store: &Store,
    name: &Name,
    stage: Stage,
    id: &str,
) -> Result<Option<Vec<u8>>> {
    let kind = match stage {
        Stage::Ready => KeyType::List,
        _ if is_raw_id(id) => KeyType::Zset,
        _ => return Ok(None),
    };
    let key = store.keys().queue(name, stage.name());
    let mut walk = store.walk(&key, kind, 0, SEARCHED_JOBS).await?;
    while let Some(entries) = walk.step().await? {
        let mut items = entries.iter().flat_map(|entry| entry.parts());
        if let Some(item) = items.find(|item| id_of(item) == id) {
            return Ok(Some(item.to_vec()));
        }
    }
    if store.length(&key, kind).await? > SEARCHED_JOBS {
        return Err(Error::new(
            Cause::Limit,
            message!(
                "only {SEARCHED_JOBS} jobs are searched for one id, and none of those has it",
                SEARCHED_JOBS
            ),
        ));
    }
    Ok(None)
}

/// `None` if it has been retried or purged since.
pub(super) async fn dead(queue: Queue<'_>, header: &DeadHeader) -> Result<Option<ListedJob>> {
    let dead = queue.dead_jobs(std::slice::from_ref(header)).await?.pop().flatten();
    Ok(dead.map(|DeadJob { error, job }| {
        ListedJob { id: Some(header.id.clone()), at: Some(header.died_at), ..of_job(job) }
            .failed_with(Some(error))
    }))
}

pub(super) fn id_of(item: &[u8]) -> String {
    Job::parse(item).map_or_else(|| raw_id(item), |job| job.id)
}

pub(super) fn is_raw_id(id: &str) -> bool {
    id.starts_with(RAW)
}

/// Another program's item gets its real id when it is claimed.
fn raw_id(item: &[u8]) -> String {
    format!("{RAW}{}", &fingerprint(item)[..16])
}

pub(super) fn listed(item: &[u8], type_at: Option<&Pointer>) -> ListedJob {
    Job::parse(item).map(of_job).unwrap_or_else(|| ListedJob {
        id: Some(raw_id(item)),
        kind: type_at.and_then(|pointer| pointer.text_in(item)),
        attempts: Some(0),
        ..ListedJob::holding_bytes(item)
    })
}

fn of_job(job: Job) -> ListedJob {
    ListedJob {
        id: Some(job.id),
        kind: job.kind,
        attempts: Some(job.attempts.into()),
        max_attempts: Some(job.max_attempts.into()).filter(|most| *most > 0),
        error: job.last_error,
        at: Some(job.ready_at).filter(|at| *at > 0),
        ..ListedJob::holding(job.payload.get())
    }
}
