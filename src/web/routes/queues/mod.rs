//! The routes of queues and their jobs.
//!
//! Invariant: a name in a route means keywall's own queue if there is one, and otherwise a watched
//! queue. A watched queue is another program's, and no route changes it.

mod counts;
mod dead;
mod enqueue;
mod jobs;
mod work;

use tracing::warn;

use crate::base::{Name, message};
use crate::queues::watched::QueueKeys;
use crate::web::reply::Problem;
use crate::web::request::Request;
use crate::web::router::Route;
pub use enqueue::MAX_JOB_PAYLOAD_BYTES;

/// The busiest first.
pub fn routes() -> [&'static [Route]; 5] {
    [enqueue::ROUTES, work::ROUTES, dead::ROUTES, counts::ROUTES, jobs::ROUTES]
}

/// The name, for a route that works only on keywall's own queues.
async fn own_name(request: &Request) -> Result<Name, Problem> {
    if is_only_watched(request).await? {
        let name = &request.params[0];
        let reason = message!("{name} is another program's queue, which keywall only counts", name);
        return Err(Problem::new(409, reason));
    }
    request.name()
}

/// The name, for a route that creates the queue. A watched queue's name is allowed, since a worker
/// may start before its first job.
async fn name_to_open(request: &Request) -> Result<Name, Problem> {
    let name = request.name()?;
    if is_only_watched(request).await? {
        warn!("a request makes keywall's own queue {name}, separate from the watched queue");
    }
    Ok(name)
}

/// The watched queue with the name in the path.
fn watched(request: &Request) -> Option<QueueKeys> {
    let wall = request.web.wall();
    wall.common.watched_queues.iter().find(|queue| queue.name == request.params[0]).cloned()
}

/// Whether the name in the path is that of a watched queue, and of none of keywall's own.
async fn is_only_watched(request: &Request) -> Result<bool, Problem> {
    match (watched(request), request.name()) {
        (None, _) => Ok(false),
        (Some(_), Err(_)) => Ok(true),
        (Some(_), Ok(name)) => Ok(!request.web.jobs.has(&name).await?),
    }
}
