//! The jobs in keywall's own queues.

use super::{ListedJob, Stage};

use crate::base::{Job, Message, Name, Pointer, fingerprint, message};
use crate::store::queues::{DeadHeader, DeadJob, Queue};
use crate::store::{Cause, Error, KeyType, Listing, Result, Store, alarms};

/// How many jobs of one stage are searched for an id. Ready jobs have no index.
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
    let total = match stage {
        Stage::Ready => {
            let Listing { total, items } =
                store.list_run(&key("ready"), first as i64, count).await?;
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
                let at = Some(expiry as i64);
                jobs.extend(item.map(|item| ListedJob { at, ..listed(&item, type_at) }));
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

/// Fetches a dead job. Returns `None` if it has been retried or purged since.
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

/// Makes an id for another program's item, which gets its real one when it is claimed.
fn raw_id(item: &[u8]) -> String {
    format!("{RAW}{}", &fingerprint(item)[..16])
}

pub(super) fn listed(item: &[u8], type_at: Option<&Pointer>) -> ListedJob {
    Job::parse(item).map(of_job).unwrap_or_else(|| ListedJob {
        id: Some(raw_id(item)),
        kind: type_at.and_then(|pointer| pointer.text_in(item)),
        attempts: Some(0),
        ..ListedJob::with_payload_bytes(item)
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
        ..ListedJob::with_payload(job.payload.get())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_listing_leaves_out_what_an_item_does_not_say() {
        let type_at = Pointer::try_from("/kind".to_owned()).unwrap();
        let raw = r#"{"kind":"sms"}"#;
        for (item, expected) in [
            (
                r#"{"keywall":1,"id":"a","attempts":2,"max_attempts":5,"ready_at":7,"type":"mail","payload":[1],"last_error":"no"}"#,
                json!(["a", "mail", "[1]", 2, 5, "no", 7]),
            ),
            (r#"{"keywall":1,"id":"a","payload":1}"#, json!(["a", null, "1", 0, null, null, null])),
            (raw, json!([raw_id(raw.as_bytes()), "sms", raw, 0, null, null, null])),
        ] {
            let ListedJob { id, kind, payload, attempts, max_attempts, error, at, .. } =
                listed(item.as_bytes(), Some(&type_at));
            assert_eq!(id, Some(id_of(item.as_bytes())), "{item}");
            assert_eq!(json!([id, kind, payload, attempts, max_attempts, error, at]), expected);
        }
    }

    #[test]
    fn a_raw_items_id_follows_from_its_bytes_alone() {
        assert_eq!(id_of(b"abc"), "raw-ba7816bf8f01cfea");
        assert!(is_raw_id(&id_of(b"\xff")));
        assert!(!is_raw_id(&crate::base::job_id()));
    }
}
