//! Looking into queues and tending their jobs, for the console and `keywall jobs`.

use clap::ValueEnum;

use super::{is_only_watched, own_name};
use crate::base::message;
use crate::queues::inspector::{JobSearch, ListedJob, Purged, Stage, Summary};
use crate::store::Listing;
use crate::web::access::Access;
use crate::web::paging::{Page, Paging};
use crate::web::reply;
use crate::web::reply::{Items, Problem, Reply};
use crate::web::request::Request;

const MAX_PAGE_SIZE: u64 = 100;

routes! {
    /// Every queue with its counts, watched ones too
    summarizeQueues: GET "/api/v1/jobs", Private, overview => 200: Items<Summary>;
    /// The jobs that have this id, in any state and any of keywall's own queues
    findJob: GET "/api/v1/jobs/{id}", Private, find => 200: JobSearch;
    /// The jobs in one state; those of a watched queue need the admin token
    listJobs: GET "/api/v1/queues/{q}/jobs" ? state watched page size, Private, page => 200: Page<ListedJob>;
    /// Hand out no more jobs, and go on accepting them
    pauseQueue: POST "/api/v1/queues/{q}/pause", Write, pause => 204, 404;
    /// Hand out jobs again
    resumeQueue: POST "/api/v1/queues/{q}/resume", Write, resume => 204, 404;
    /// Make a delayed job ready now
    runJob: POST "/api/v1/queues/{q}/jobs/{id}/run", Write, run_delayed => 204, 404;
    /// Cancel a ready job
    cancelReady: DELETE "/api/v1/queues/{q}/ready/{id}", Write, delete_ready => 204, 404;
    /// Delete all ready jobs
    purgeReady: DELETE "/api/v1/queues/{q}/ready", Write, purge_ready => 200: Purged;
    /// Delete all delayed jobs
    purgeDelayed: DELETE "/api/v1/queues/{q}/delayed", Write, purge_delayed => 200: Purged;
}

async fn overview(request: Request) -> Reply {
    reply::json(200, Items { items: request.web.inspector().overview().await? })
}

async fn find(request: Request) -> Reply {
    reply::json(200, request.web.inspector().search(&request.params[0]).await?)
}

async fn page(request: Request) -> Reply {
    let stage = request
        .query("state")
        .map_or(Ok(Stage::Ready), |state| Stage::from_str(state.trim(), true));
    let stage = stage.map_err(|_| {
        Problem::bad_request(message!("`state` must be ready, delayed, active or dead"))
    })?;
    let inspector = request.web.inspector();
    let paging @ Paging { page, size } = request.paging(MAX_PAGE_SIZE)?;
    let wants_watched = request.query("watched").is_some_and(|flag| flag != "false" && flag != "0");
    let Listing { total, items } = if wants_watched || is_only_watched(&request).await? {
        // They are another program's data, which the write token has no claim to.
        request.web.policy.admit_to_console(Access::Admin, &request)?;
        let queue = inspector
            .watched(&request.params[0])
            .ok_or_else(|| Problem::not_found(message!("no watched queue has this name")))?;
        inspector.watched_jobs(queue, stage, paging.first(), size).await?
    } else {
        inspector.own_jobs(&request.name()?, stage, paging.first(), size).await?
    };
    reply::json(200, Page { items, total, page, size })
}

async fn pause(request: Request) -> Reply {
    set_paused(true, request).await
}

async fn resume(request: Request) -> Reply {
    set_paused(false, request).await
}

async fn set_paused(is_paused: bool, request: Request) -> Reply {
    let was_found =
        request.web.inspector().set_paused(&own_name(&request).await?, is_paused).await?;
    reply::done_if(was_found, message!("keywall has no queue of this name that can be paused"))
}

async fn run_delayed(request: Request) -> Reply {
    run_in(Stage::Delayed, request).await
}

async fn delete_ready(request: Request) -> Reply {
    delete_in(Stage::Ready, request).await
}

async fn purge_ready(request: Request) -> Reply {
    purge_in(Stage::Ready, request).await
}

async fn purge_delayed(request: Request) -> Reply {
    purge_in(Stage::Delayed, request).await
}

/// Makes the job in the path ready, if it is in this stage.
pub async fn run_in(stage: Stage, request: Request) -> Reply {
    let name = own_name(&request).await?;
    let was_found = request.web.inspector().run_now(&name, stage, &request.params[1]).await?;
    found_in(stage, was_found)
}

/// Deletes the job in the path, if it is in this stage.
pub async fn delete_in(stage: Stage, request: Request) -> Reply {
    let name = own_name(&request).await?;
    let was_found = request.web.inspector().delete(&name, stage, &request.params[1]).await?;
    found_in(stage, was_found)
}

pub async fn purge_in(stage: Stage, request: Request) -> Reply {
    // A script's empty variable must not cost every job.
    if request.path.ends_with('/') {
        return Err(Problem::bad_request(message!(
            "the job's id is missing; to delete all, leave out the last slash"
        )));
    }
    let purged = request.web.inspector().purge(&own_name(&request).await?, stage).await?;
    reply::json(200, Purged { purged })
}

fn found_in(stage: Stage, was_found: bool) -> Reply {
    reply::done_if(was_found, message!("no {} job has this id", stage.name()))
}
