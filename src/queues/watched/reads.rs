//! What was last read of each queue, so that a change to one queue costs no read of the others.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use parking_lot::Mutex;

use super::QueueKeys;
use crate::base::digest;
use crate::sources::Connections;
use crate::store::{Cause, Key, Result, Session, Store};

/// Past this, any key counts as announced.
const MOST_ANNOUNCED: usize = 4096;
const QUEUES_AT_ONCE: usize = 32;

/// The keys that Redis has announced since they were last taken.
#[derive(Default)]
pub struct Announced(Mutex<Heard>);

#[derive(Default)]
struct Heard {
    /// Their digests.
    keys: HashSet<u64>,
    anything: bool,
}

impl Announced {
    pub fn note(&self, key: Option<&[u8]>) {
        let mut heard = self.0.lock();
        match key {
            Some(key) if heard.keys.len() < MOST_ANNOUNCED => _ = heard.keys.insert(digest(key)),
            _ => heard.anything = true,
        }
    }
}

impl Heard {
    fn concerns(&self, queue: &QueueKeys) -> bool {
        let has = |key: &Key| self.keys.contains(&digest(&key.0[..]));
        let mut keys = [&queue.ready, &queue.delayed, &queue.blocked, &queue.active, &queue.dead]
            .into_iter()
            .flatten();
        self.anything
            || keys.any(|(key, _)| has(key) || (!queue.is_ours && has(&key.java_twin())))
            || queue.pause_mark.as_ref().is_some_and(|mark| has(mark.announced_key()))
    }
}

/// What a panel takes from one queue.
pub trait QueueRead: Clone + Send + Sync {
    type Question: Copy + Send + Sync;

    /// `unannounced` is the last read, where no change has been heard of since.
    fn read(
        store: &Store,
        queue: &QueueKeys,
        question: Self::Question,
        unannounced: Option<Self>,
    ) -> impl Future<Output = Result<Self>> + Send;

    /// Whether time alone has made it untrue.
    fn has_lapsed(&self, _: Self::Question) -> bool {
        false
    }
}

pub struct QueueReads<T> {
    /// Each holds only for the connection that it was read on.
    known: HashMap<u64, (Weak<Session>, T)>,
    /// When every queue was last read.
    checked: Instant,
}

impl<T> Default for QueueReads<T> {
    fn default() -> Self {
        Self { known: HashMap::new(), checked: Instant::now() }
    }
}

impl<T: QueueRead> QueueReads<T> {
    /// Each queue's read, or why its keys have the wrong type. All are read once in `check_every`,
    /// for what sends no notification.
    pub async fn refresh(
        &mut self,
        queues: &[QueueKeys],
        question: T::Question,
        (connections, announced): (&Connections, &Announced),
        check_every: Duration,
    ) -> Result<Vec<Result<T>>> {
        // Taken, so that a refresh that fails or is dropped leaves nothing that could be old.
        let mut known = std::mem::take(&mut self.known);
        let heard = std::mem::take(&mut *announced.0.lock());
        let is_check = heard.anything || self.check_in(check_every).is_zero();
        if is_check {
            self.checked = Instant::now();
        }
        let mut reads = Vec::new();
        let mut sessions = Vec::new();
        for some in queues.chunks(QUEUES_AT_ONCE) {
            let mut refreshes = Vec::new();
            for queue in some {
                let store = queue.store(connections);
                let session = Arc::downgrade(&store.session()?);
                let last = known.remove(&identity(queue));
                let last = last.filter(|(then, _)| then.ptr_eq(&session) && !heard.concerns(queue));
                refreshes.push(refresh_one(
                    store,
                    queue,
                    question,
                    last.map(|(_, read)| read),
                    is_check,
                ));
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
            self.known.extend(read.clone().map(|read| (identity(queue), (session, read))));
        }
        Ok(reads)
    }

    pub fn check_in(&self, check_every: Duration) -> Duration {
        check_every.saturating_sub(self.checked.elapsed())
    }
}

async fn refresh_one<T: QueueRead>(
    store: &Store,
    queue: &QueueKeys,
    question: T::Question,
    last: Option<T>,
    is_check: bool,
) -> Result<T> {
    match last {
        Some(last) if !is_check && !last.has_lapsed(question) => Ok(last),
        last if queue.is_ours => T::read(store, queue, question, last).await,
        last => T::read(store, &queue.clone().located(store).await?, question, last).await,
    }
}

fn identity(queue: &QueueKeys) -> u64 {
    digest((&queue.name, &queue.connection, &queue.ready, &queue.delayed))
}
