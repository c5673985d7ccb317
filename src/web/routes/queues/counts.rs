//! Queues as wholes: their names and counts, and deleting an empty one.

use schemars::JsonSchema;
use serde::Serialize;

use super::{is_only_watched, own_name, watched};
use crate::base::{Name, message};
use crate::queues::watched::Depths;
use crate::store::queues::Counts;
use crate::web::reply;
use crate::web::reply::{Problem, Reply};
use crate::web::request::Request;

routes! {
    /// The queues' names
    listQueues: GET "/api/v1/queues", Private, names => 200: QueueNames;
    /// A queue's counts
    countJobs: GET "/api/v1/queues/{q}", Private, counts => 200: QueueCounts;
    /// Forget an empty queue
    deleteQueue: DELETE "/api/v1/queues/{q}", Write, delete => 204, 409;
}

/// The names of keywall's own queues, and of the watched ones.
#[derive(Serialize, JsonSchema)]
struct QueueNames<'a> {
    queues: Vec<Name>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    watched: Vec<&'a String>,
}

/// How many jobs a queue has in each state.
#[derive(Serialize, JsonSchema)]
struct QueueCounts {
    #[serde(flatten)]
    counts: Counts,
    /// Those of the watched queue of this name, or null if it cannot be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    watched: Option<Option<Depths>>,
}

async fn names(request: Request) -> Reply {
    let queues = request.web.jobs.names().await?;
    let wall = request.web.wall();
    let watched = wall.common.watched_queues.iter().map(|queue| &queue.name).collect();
    reply::json(200, QueueNames { queues, watched })
}

async fn counts(request: Request) -> Reply {
    let theirs = match watched(&request) {
        Some(queue) => Some(request.web.inspector().depths(&queue).await),
        None => None,
    };
    let counts = match theirs.clone() {
        Some(theirs) if is_only_watched(&request).await? => {
            let Depths { ready, delayed, active, dead } = theirs?;
            Counts {
                ready: ready.unwrap_or_default(),
                delayed: delayed.unwrap_or_default(),
                active: active.unwrap_or_default(),
                dead: dead.unwrap_or_default(),
            }
        }
        _ => request.web.store.queue(&request.name()?).counts().await?,
    };
    reply::json(200, QueueCounts { counts, watched: theirs.map(Result::ok) })
}

async fn delete(request: Request) -> Reply {
    if request.web.inspector().forget(&own_name(&request).await?).await? {
        return Ok(reply::empty(204));
    }
    Err(Problem::new(409, message!("the queue still has jobs; only an empty one can be deleted")))
}
