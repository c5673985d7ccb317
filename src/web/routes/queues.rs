//! Queues as wholes.

use serde_json::json;

use crate::store::queues::Counts;
use crate::web::reply::{self, Problem, Reply};
use crate::web::request::Request;

pub async fn names(request: Request) -> Reply {
    reply::json(200, json!({ "queues": request.web.jobs.names().await? }))
}

pub async fn counts(request: Request) -> Reply {
    reply::json(200, request.web.store.queue(&request.name()?).counts().await?)
}

pub async fn delete(request: Request) -> Reply {
    let (name, store) = (request.name()?, &request.web.store);
    if store.queue(&name).counts().await? != Counts::default() {
        return Err(Problem::new(
            409,
            "the queue still has jobs; only an empty one can be deleted",
        ));
    }
    store.unregister(store.keys().queue_names(), &name).await?;
    Ok(reply::empty(204))
}
