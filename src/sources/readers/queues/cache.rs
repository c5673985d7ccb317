//! What was last read of each queue, so that a change to one queue costs no read of the others.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use futures_util::future::join_all;

use crate::base::digest;
use crate::queues::watched::QueueKeys;
use crate::sources::Request;
use crate::sources::changed_keys::KeySet;
use crate::store::{Cause, Result, Session, Store};

const QUEUES_AT_ONCE: usize = 32;

/// What a source reads of one queue.
pub trait QueueRead: Clone + Send + Sync {
    /// What the read depends on beside the queue.
    type Parameters: Copy + Send + Sync;

    /// `last` is the last read, if no change has been announced since.
    fn read(
        store: &Store,
        queue: &QueueKeys,
        parameters: Self::Parameters,
        last: Option<Self>,
    ) -> impl Future<Output = Result<Self>> + Send;

    /// Whether time alone has made it untrue.
    fn has_expired(&self, _: Self::Parameters) -> bool {
        false
    }
}

/// The last read of each queue, by the queue's identity.
pub struct QueueCache<T>(HashMap<u64, Cached<T>>);

/// A read, which holds only for the connection that it was made on.
struct Cached<T> {
    session: Weak<Session>,
    read: T,
}

impl<T> Default for QueueCache<T> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<T: QueueRead> QueueCache<T> {
    /// Each queue's read, or why its keys have the wrong type. Any other failure is the source's.
    pub async fn refresh(
        &mut self,
        queues: &[QueueKeys],
        parameters: T::Parameters,
        request: Request<'_>,
    ) -> Result<Vec<Result<T>>> {
        // Taken, so that a refresh that fails or is dropped leaves nothing that could be old.
        let mut cached = std::mem::take(&mut self.0);
        let changed = request.changed_keys.take();
        let mut reads = Vec::new();
        let mut sessions = Vec::new();
        for some in queues.chunks(QUEUES_AT_ONCE) {
            let mut refreshes = Vec::new();
            for queue in some {
                let store = &request.connections.of(&queue.connection).store;
                let session = Arc::downgrade(&store.session()?);
                let last = (cached.remove(&identity(queue)))
                    .filter(|last| last.session.ptr_eq(&session) && !has_changed(queue, &changed))
                    .map(|last| last.read);
                refreshes.push(refresh_one(store, queue, parameters, last, request.is_check_due));
                sessions.push(session);
            }
            for read in join_all(refreshes).await {
                match read {
                    Err(error) if error.cause != Cause::WrongType => return Err(error),
                    read => reads.push(read),
                }
            }
        }
        for ((queue, session), read) in queues.iter().zip(sessions).zip(&reads) {
            if let Ok(read) = read {
                self.0.insert(identity(queue), Cached { session, read: read.clone() });
            }
        }
        Ok(reads)
    }
}

async fn refresh_one<T: QueueRead>(
    store: &Store,
    queue: &QueueKeys,
    parameters: T::Parameters,
    last: Option<T>,
    is_check_due: bool,
) -> Result<T> {
    match last {
        Some(last) if !is_check_due && !last.has_expired(parameters) => Ok(last),
        last if queue.is_ours => T::read(store, queue, parameters, last).await,
        last => T::read(store, &queue.clone().located(store).await?, parameters, last).await,
    }
}

fn has_changed(queue: &QueueKeys, changed: &KeySet) -> bool {
    let stages = [&queue.ready, &queue.delayed, &queue.blocked, &queue.active, &queue.dead];
    let mut keys = stages.into_iter().flatten().map(|(key, _)| key);
    keys.any(|key| changed.contains(key) || (!queue.is_ours && changed.contains(&key.java_twin())))
        || queue.pause_mark.as_ref().is_some_and(|mark| changed.contains(mark.announced_key()))
}

fn identity(queue: &QueueKeys) -> u64 {
    digest((&queue.name, &queue.connection, &queue.ready, &queue.delayed))
}
