//! Page views.

use std::collections::HashMap;

use serde_json::{json, value::RawValue};

use crate::model::CappedEntries;
use crate::views::check_id;
use crate::web::reply::{self, Problem, Reply};
use crate::web::request::Request;

const MAX_BATCH_PAGES: usize = 100_000;
const MAX_COUNT: u64 = 1_000_000_000;
const TOP: usize = 10;

pub async fn add_one(request: Request) -> Reply {
    add(&request, &[(&request.params[0], 1)])
}

/// One bad entry refuses the batch, so that sending it again cannot count anything twice.
pub async fn add_batch(mut request: Request) -> Reply {
    request.reserve_copies(3)?;
    request.digest(|| parse_and_add(&request)).await
}

fn parse_and_add(request: &Request) -> Reply {
    let too_many = || format!("a batch may have at most {MAX_BATCH_PAGES} pages");
    let entries: CappedEntries<&RawValue, MAX_BATCH_PAGES> = request.capped_json(too_many)?;
    let batch: HashMap<_, _> = entries.0.into_iter().collect();
    let mut views = Vec::with_capacity(batch.len());
    for (id, count) in &batch {
        let quoted = || serde_json::from_str::<String>(count.get()).ok()?.trim().parse().ok();
        let count = count.get().parse().ok().or_else(quoted).filter(|count| *count <= MAX_COUNT);
        let refusal = || {
            Problem::bad_request(format!(
                "the count of {id:?} must be a whole number from 0 to {MAX_COUNT}"
            ))
        };
        views.push((id, count.ok_or_else(refusal)?));
    }
    add(request, &views)
}

fn add(request: &Request, views: &[(&String, u64)]) -> Reply {
    let wall = request.web.wall();
    views
        .iter()
        .try_for_each(|(id, _)| check_id(id, wall.allowed_pages.as_ref()))
        .map_err(Problem::bad_request)?;
    request.web.views.add(views).map_err(|reason| Problem::new(503, reason))?;
    Ok(reply::empty(202))
}

pub async fn of_page(request: Request) -> Reply {
    check_id(&request.params[0], None).map_err(Problem::bad_request)?;
    reply::json(200, request.web.store.views().of(request.params.clone()).await?.pop())
}

pub async fn summary(request: Request) -> Reply {
    let store = &request.web.store;
    let (total, top) = tokio::try_join!(store.views().total(), store.views().top(TOP))?;
    reply::json(200, json!({ "total": total, "top": top }))
}

pub async fn delete(request: Request) -> Reply {
    let (web, id) = (&request.web, &request.params[0]);
    let was_waiting = web.views.forget(id);
    reply::done_if(web.store.views().delete(id).await? || was_waiting, "no page has this id")
}

pub async fn export(request: Request) -> Reply {
    let cursor = request.query("cursor").map_or(Ok(0), |cursor| cursor.parse());
    let cursor =
        cursor.map_err(|_| Problem::bad_request("`cursor` must be one that this route gave"))?;
    let (next, items) = request.web.store.views().scan(cursor).await?;
    reply::json(200, json!({ "items": items, "cursor": (next != 0).then(|| next.to_string()) }))
}
