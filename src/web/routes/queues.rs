//! Queues as wholes, and which queue a name in a route means: keywall's own if there is one, else
//! a watched one.

use serde_json::json;
use tracing::warn;

use crate::model::Name;
use crate::sources::queues::QueueKeys;
use crate::store::queues::Counts;
use crate::web::reply::{self, Problem, Reply};
use crate::web::request::Request;

pub async fn names(request: Request) -> Reply {
    let (queues, wall) = (request.web.jobs.names().await?, request.web.wall());
    let watched: Vec<_> = wall.common.watched_queues.iter().map(|queue| &queue.name).collect();
    let mut answer = json!({ "queues": queues });
    if !watched.is_empty() {
        answer["watched"] = json!(watched);
    }
    reply::json(200, answer)
}

pub async fn counts(request: Request) -> Reply {
    let store = &request.web.store;
    let Some(queue) = watched(&request) else {
        return reply::json(200, store.queue(&request.name()?).counts().await?);
    };
    let server = queue.store(&request.web.redis_servers.borrow()).clone();
    let theirs = async { queue.located(&server).await?.depths(&server).await }.await;
    let counts = if is_only_watched(&request).await? {
        let theirs = theirs.clone()?;
        let [ready, delayed, active, dead] =
            [theirs.ready, theirs.delayed, theirs.active, theirs.dead]
                .map(Option::unwrap_or_default);
        Counts { ready, delayed, active, dead }
    } else {
        store.queue(&request.name()?).counts().await?
    };
    let mut answer = json!(counts);
    answer["watched"] = json!(theirs.ok());
    reply::json(200, answer)
}

pub async fn delete(request: Request) -> Reply {
    let (name, store) = (own_name(&request).await?, &request.web.store);
    if store.queue(&name).counts().await? != Counts::default() {
        return Err(Problem::new(
            409,
            "the queue still has jobs; only an empty one can be deleted",
        ));
    }
    store.unregister(store.keys().queue_names(), &name).await?;
    Ok(reply::empty(204))
}

/// The name, for a route that works only on keywall's own queues.
pub async fn own_name(request: &Request) -> Result<Name, Problem> {
    if is_only_watched(request).await? {
        let name = &request.params[0];
        let reason = format!("{name} is another program's queue, which keywall only counts");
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

async fn is_only_watched(request: &Request) -> Result<bool, Problem> {
    match (watched(request), request.name()) {
        (None, _) => Ok(false),
        (Some(_), Err(_)) => Ok(true),
        (Some(_), Ok(name)) => Ok(!request.web.jobs.has(&name).await?),
    }
}
