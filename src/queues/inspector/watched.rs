//! The jobs in other programs' queues, as far as each framework keeps them in Redis.

use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::read::ZlibDecoder;
use prost::Message;
use serde_json::Value as Json;

use super::{ListedJob, Stage};
use crate::queues::watched::{QueueKeys, Records};
use crate::rows::text_of;
use crate::store::collections::Element;
use crate::store::{Key, KeyType, Listing, Result, Store};

const MAX_UNPACKED_BYTES: u64 = 256 << 10;

/// The fields of asynq's stored task that are shown.
#[derive(Message)]
struct AsynqTask {
    #[prost(string, tag = "1")]
    kind: String,
    #[prost(bytes, tag = "2")]
    payload: Vec<u8>,
    #[prost(uint32, tag = "5")]
    retries_allowed: u32,
    #[prost(uint32, tag = "6")]
    retries_made: u32,
    #[prost(string, tag = "7")]
    error: String,
}

pub(super) async fn page(
    store: &Store,
    queue: &QueueKeys,
    stage: Stage,
    mut first: u64,
    count: u64,
) -> Result<Listing<ListedJob>> {
    let keys = [&queue.ready, &queue.delayed, &queue.active, &queue.dead][stage as usize];
    let blocked = if stage == Stage::Delayed { &queue.blocked[..] } else { &[] };
    let mut total = 0;
    let mut jobs = Vec::new();
    for (key, kind) in keys.iter().chain(blocked) {
        let length = store.length(key, *kind).await?;
        let wanted = (count - jobs.len() as u64).min(length.saturating_sub(first));
        let items = match kind {
            _ if wanted == 0 => Vec::new(),
            KeyType::List => {
                let start = if queue.runs_from_tail { length - first - wanted } else { first };
                let mut items = store.list_run(key, start as i64, wanted).await?.items;
                if queue.runs_from_tail {
                    items.reverse();
                }
                items.into_iter().map(|item| (item, f64::NAN)).collect()
            }
            _ if stage == Stage::Dead => store
                .ranked(key, length - first - wanted, wanted)
                .await?
                .into_iter()
                .rev()
                .collect(),
            _ => store.ranked(key, first, wanted).await?,
        };
        let is_blocked = blocked.iter().any(|(other, _)| other == key);
        for (item, score) in items {
            let at = if is_blocked { None } else { time_in(score, queue, stage) };
            let item = match (stage, &queue.records) {
                (Stage::Active, Records::Rq(prefix)) => rq_job_id(store, prefix, &item).await?,
                _ => &item,
            };
            jobs.push(ListedJob { at, ..describe(store, &queue.records, item).await? });
        }
        total += length;
        first = first.saturating_sub(length);
    }
    Ok(Listing { total, items: jobs })
}

/// When a job will be due, or when it died, if its score says so.
fn time_in(score: f64, queue: &QueueKeys, stage: Stage) -> Option<i64> {
    let ms = match (stage, &queue.records) {
        (Stage::Delayed, _) | (Stage::Dead, Records::Inside | Records::Asynq(_)) => {
            score / queue.unit.per_ms()
        }
        (Stage::Dead, Records::Bullmq(_)) => score,
        // RQ's score for a dead job is when it will forget it.
        _ => return None,
    };
    ms.is_finite().then_some(ms as i64)
}

async fn describe(store: &Store, records: &Records, item: &[u8]) -> Result<ListedJob> {
    let id = String::from_utf8_lossy(item).into_owned();
    let job = match records {
        Records::Inside => return Ok(from_item(item)),
        Records::Bullmq(prefix) => {
            let key = Key::from(format!("{prefix}{id}"));
            let field = |name| text(store, &key, name);
            let (kind, data, made, made_in_old_versions, reason) = tokio::try_join!(
                field("name"),
                field("data"),
                field("atm"),
                field("attemptsMade"),
                field("failedReason")
            )?;
            let attempts = made.or(made_in_old_versions).and_then(|made| made.parse().ok());
            ListedJob { kind, attempts, ..ListedJob::with_payload(&data.unwrap_or_default()) }
                .failed_with(reason)
        }
        Records::Asynq(prefix) => {
            let stored = store.hash_field(&format!("{prefix}{id}").into(), "msg").await?;
            let task = AsynqTask::decode(&stored.unwrap_or_default()[..]).unwrap_or_default();
            let attempts = u64::from(task.retries_made)
                + u64::from(task.retries_made == 0 && !task.error.is_empty());
            let attempts = Some(attempts);
            let max_attempts = Some(u64::from(task.retries_allowed) + 1);
            ListedJob {
                kind: Some(task.kind),
                attempts,
                max_attempts,
                ..ListedJob::with_payload_bytes(&task.payload)
            }
            .failed_with(Some(task.error))
        }
        // Its arguments are a pickle, which the description spells out.
        Records::Rq(prefix) => {
            let key = Key::from(format!("{prefix}job:{id}"));
            let call = text(store, &key, "description").await?.unwrap_or_default();
            let failure = match store.hash_field(&key, "exc_info").await? {
                Some(packed) => Some(packed),
                None => rq_result(store, &format!("{prefix}results:{id}").into()).await?,
            };
            ListedJob {
                kind: call.split('(').next().map(String::from),
                ..ListedJob::with_payload(&call)
            }
            .failed_with(failure.map(|packed| unpacked(&packed)))
        }
    };
    Ok(ListedJob { id: Some(id), ..job })
}

async fn text(store: &Store, key: &Key, field: &str) -> Result<Option<String>> {
    Ok(store
        .hash_field(key, field)
        .await?
        .map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
}

/// From version 2 on, an active job is listed as `JOB:EXECUTION`. Before, an id could have a colon.
async fn rq_job_id<'a>(store: &Store, prefix: &str, item: &'a [u8]) -> Result<&'a [u8]> {
    let Some(colon) = item.iter().rposition(|byte| *byte == b':') else { return Ok(item) };
    let record = Key::from(format!("{prefix}job:{}", String::from_utf8_lossy(item)));
    Ok(if store.key_type(&record).await?.is_some() { item } else { &item[..colon] })
}

async fn rq_result(store: &Store, key: &Key) -> Result<Option<Vec<u8>>> {
    let latest =
        store.walk(key, KeyType::Stream, 0, 1).await?.step().await?.unwrap_or_default().pop();
    let Some(Element::Event(fields, _)) = latest else { return Ok(None) };
    let failure = fields.into_iter().find(|(name, _)| name == b"exc_string");
    Ok(failure.and_then(|(_, text)| BASE64_STANDARD.decode(text).ok()))
}

fn unpacked(packed: &[u8]) -> String {
    let mut bytes = Vec::new();
    let outcome = ZlibDecoder::new(packed).take(MAX_UNPACKED_BYTES).read_to_end(&mut bytes);
    String::from_utf8_lossy(if outcome.is_ok() { &bytes } else { packed }).into_owned()
}

/// Sidekiq's, Laravel's and Celery's names for each thing, in that order.
fn from_item(item: &[u8]) -> ListedJob {
    let json: Json = serde_json::from_slice(item).unwrap_or_default();
    let first = |pointers: &[&str]| {
        pointers.iter().find_map(|pointer| json.pointer(pointer).filter(|found| !found.is_null()))
    };
    let text = |pointers: &[&str]| first(pointers).map(|found| text_of(found).into_owned());
    let error = [text(&["/error_class"]), text(&["/error_message"])]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>();
    let after_first =
        first(&["/retry_count"]).and_then(Json::as_u64).map(|retries| retries.saturating_add(1));
    ListedJob {
        id: text(&["/jid", "/uuid", "/headers/id"]),
        kind: text(&["/wrapped", "/class", "/displayName", "/headers/task"]),
        attempts: after_first.or(first(&["/attempts", "/headers/retries"]).and_then(Json::as_u64)),
        ..ListedJob::with_payload_bytes(item)
    }
    .failed_with(Some(error.join(": ")))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_frameworks_item_gives_its_id_type_attempts_and_error() {
        for (item, expected) in [
            (r#"{"jid":"s","class":"Mail"}"#, json!(["s", "Mail", null, null])),
            (
                r#"{"jid":"s","class":"Wrapper","wrapped":"Mail","retry_count":0,"error_class":"Timeout","error_message":"late"}"#,
                json!(["s", "Mail", 1, "Timeout: late"]),
            ),
            (r#"{"uuid":"l","displayName":"Mail","attempts":2}"#, json!(["l", "Mail", 2, null])),
            (r#"{"headers":{"id":"c","task":"mail","retries":3}}"#, json!(["c", "mail", 3, null])),
            (r#"{"jid":null,"uuid":7}"#, json!(["7", null, null, null])),
            ("not JSON", json!([null, null, null, null])),
        ] {
            let ListedJob { id, kind, attempts, error, payload, .. } = from_item(item.as_bytes());
            assert_eq!(json!([id, kind, attempts, error]), expected, "{item}");
            assert_eq!(payload, item);
        }
    }
}
