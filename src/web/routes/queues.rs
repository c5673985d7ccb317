//! Queues as wholes, and which queue a name in a route means: keywall's own if there is one, else
//! a watched one.

use schemars::JsonSchema;
use serde::Serialize;
use tracing::warn;

use crate::base::{Name, message};
use crate::queues::watched::{Depths, QueueKeys};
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

#[derive(Serialize, JsonSchema)]
struct QueueNames<'a> {
    queues: Vec<Name>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    watched: Vec<&'a String>,
}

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
            let [ready, delayed, active, dead] =
                [ready, delayed, active, dead].map(Option::unwrap_or_default);
            Counts { ready, delayed, active, dead }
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

/// The name, for a route that works only on keywall's own queues.
pub async fn own_name(request: &Request) -> Result<Name, Problem> {
    if is_only_watched(request).await? {
        let name = &request.params[0];
        let reason = message!("{name} is another program's queue, which keywall only counts", name);
        return Err(Problem::new(409, reason));
    }
    request.name()
}

/// The name, for a route that makes the queue. To refuse would stop a worker that starts before
/// its first job.
pub async fn name_to_open(request: &Request) -> Result<Name, Problem> {
    let name = request.name()?;
    if is_only_watched(request).await? {
        warn!("a request makes keywall's own queue {name}, separate from the watched queue");
    }
    Ok(name)
}

fn watched(request: &Request) -> Option<QueueKeys> {
    let wall = request.web.wall();
    wall.common.watched_queues.iter().find(|queue| queue.name == request.params[0]).cloned()
}

pub async fn is_only_watched(request: &Request) -> Result<bool, Problem> {
    match (watched(request), request.name()) {
        (None, _) => Ok(false),
        (Some(_), Err(_)) => Ok(true),
        (Some(_), Ok(name)) => Ok(!request.web.jobs.has(&name).await?),
    }
}
