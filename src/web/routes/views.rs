//! Page views.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::value::RawValue;

use super::BATCH;
use crate::base::{CappedEntries, message};
use crate::store::views::PageTotal;
use crate::views::check_id;
use crate::web::reply;
use crate::web::reply::{Problem, Reply};
use crate::web::request::Request;

const MAX_BATCH_PAGES: usize = 100_000;
const MAX_COUNT: u64 = 1_000_000_000;
const TOP: usize = 10;

routes! {
    /// Count one view; open to every origin
    addView: POST "/api/v1/views/{id*}", Public, add_one => 202;
    /// Count a batch of views
    addViews: POST "/api/v1/views", Write, add_batch, HashMap<String, u64>, BATCH => 202;
    /// A page's total; for viewers only if the views are `public`
    getViews: GET "/api/v1/views/{id*}", Read, of_page => 200: PageTotal;
    /// The grand total and the top ten; for viewers only if the views are `public`
    summarizeViews: GET "/api/v1/views", Read, summary => 200: ViewSummary;
    /// Delete a page and its views
    deletePage: DELETE "/api/v1/views/{id*}", Write, delete => 204, 404;
    /// One step through all pages; a page may come twice
    exportViews: GET "/api/v1/export/views" ? cursor, Private, export => 200: ExportStep;
}

/// The total of all views, and the pages with the most.
#[derive(Serialize, JsonSchema)]
struct ViewSummary {
    total: u64,
    top: Vec<PageTotal>,
}

/// Some pages' totals, and where to go on from.
#[derive(Serialize, JsonSchema)]
struct ExportStep {
    items: Vec<PageTotal>,
    /// Null after the last step.
    cursor: Option<String>,
}

async fn add_one(request: Request) -> Reply {
    add(&request, &[(&request.params[0], 1)])
}

/// One bad entry refuses the batch, so that sending it again cannot count anything twice.
async fn add_batch(mut request: Request) -> Reply {
    request.reserve_copies(3)?;
    request.process_body(|| parse_and_add(&request)).await
}

fn parse_and_add(request: &Request) -> Reply {
    let too_many = || message!("a batch may have at most {MAX_BATCH_PAGES} pages", MAX_BATCH_PAGES);
    let entries: CappedEntries<&RawValue, MAX_BATCH_PAGES> = request.capped_json(too_many)?;
    let batch: HashMap<_, _> = entries.0.into_iter().collect();
    let mut views = Vec::with_capacity(batch.len());
    for (id, count) in &batch {
        let Some(count) = parse_count(count) else {
            return Err(Problem::bad_request(message!(
                "the count of {id:?} must be a whole number from 0 to {MAX_COUNT}",
                id,
                MAX_COUNT
            )));
        };
        views.push((id, count));
    }
    add(request, &views)
}

/// A count may be a number, or a number in quotes.
fn parse_count(json: &RawValue) -> Option<u64> {
    let quoted = || serde_json::from_str::<String>(json.get()).ok()?.trim().parse().ok();
    json.get().parse().ok().or_else(quoted).filter(|count| *count <= MAX_COUNT)
}

fn add(request: &Request, views: &[(&String, u64)]) -> Reply {
    let wall = request.web.wall();
    for (id, _) in views {
        check_id(id, wall.allowed_pages.as_ref()).map_err(Problem::bad_request)?;
    }
    // While Redis is unsafe to write to, the views would wait in memory, and be lost at a stop.
    request.web.store.check_safe_to_write()?;
    request.web.views.add(views).map_err(|reason| Problem::new(503, reason))?;
    Ok(reply::empty(202))
}

async fn of_page(request: Request) -> Reply {
    request.admit_unless_public(request.web.wall().public.views)?;
    check_id(&request.params[0], None).map_err(Problem::bad_request)?;
    reply::json(200, request.web.store.views().of(request.params.clone()).await?.pop())
}

async fn summary(request: Request) -> Reply {
    request.admit_unless_public(request.web.wall().public.views)?;
    let store = &request.web.store;
    let (total, top) = tokio::try_join!(store.views().total(), store.views().top(TOP))?;
    reply::json(200, ViewSummary { total, top })
}

async fn delete(request: Request) -> Reply {
    let web = &request.web;
    let id = &request.params[0];
    let was_waiting = web.views.forget(id);
    reply::done_if(
        web.store.views().delete(id).await? || was_waiting,
        message!("no page has this id"),
    )
}

async fn export(request: Request) -> Reply {
    let cursor = request.query("cursor").map_or(Ok(0), |cursor| cursor.parse());
    let cursor = cursor
        .map_err(|_| Problem::bad_request(message!("`cursor` must be one that this route gave")))?;
    let (next, items) = request.web.store.views().scan(cursor).await?;
    reply::json(200, ExportStep { items, cursor: (next != 0).then(|| next.to_string()) })
}
