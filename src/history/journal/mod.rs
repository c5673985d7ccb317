//! The journal: the latest samples of every series, in one list that all instances add to.
//!
//! A command costs Redis's append-only file far more than ten samples do. So a save is one entry
//! for all of an instance's series, and their heads and buckets are written only once an hour.
//!
//! Invariant: an addition names the journal's end that it built on, and is worked out again if
//! another instance has moved that. So each second of a series is in the journal once.

mod bytes;
mod entry;
mod mirror;
mod segment;
mod step;
#[cfg(test)]
mod tests;
mod track;

use std::time::{Duration, Instant};

use tokio::sync::Mutex;
use tracing::warn;

pub use entry::Position;
pub use mirror::{Offer, Progress};
pub use segment::Segments;
pub use step::Rules;

use super::SeriesId;
use super::head::MOST_LEAD_MS;
use crate::base::{message, now_ms};
use crate::store::{Cause, Error, Result, Store};
use mirror::{Author, Mirror};

/// How often a write is worked out again before it is left for later.
pub const MOST_CONFLICTS: usize = 5;
/// An instance that has saved within this time is taken to be running.
const STILL_RUNNING: Duration = Duration::from_secs(30);

/// The journal between this instance and Redis.
pub struct Journal {
    store: Store,
    /// Held during each exchange with Redis.
    state: Mutex<State>,
    replaying: Mutex<()>,
}

/// What the journal's lock guards.
#[derive(Default)]
struct State {
    mirror: Mirror,
    /// When the last read that reached the end began.
    read_at: Option<Instant>,
    /// When an instance whose clock is far behind this one's was last seen to save.
    met_earlier_clock_at: Option<Instant>,
    /// The lineage that was begun after the last loss that the log has told of.
    has_reported_loss_in: Option<u32>,
}

/// The oldest segment, which is due to be folded and removed.
pub struct Finished {
    pub segments: Segments,
    /// So many have piled up behind it that it must go, folded or not.
    pub is_overdue: bool,
}

/// Where one series stands in the journal, and where that ends.
#[derive(Clone, Copy)]
pub struct Standing {
    pub progress: Progress,
    pub end: Position,
}

impl State {
    fn gives_way(&self) -> bool {
        self.met_earlier_clock_at.is_some_and(|at| at.elapsed() < STILL_RUNNING)
    }

    /// Looks at the clock of whoever has just saved, if the journal has grown from `old_end`.
    fn compare_clocks(&mut self, old_end: Position) {
        let segments = self.mirror.segments();
        let has_grown = segments.end().is_some_and(|end| end != old_end && end.covers(old_end));
        if has_grown && segments.last_saved_at().is_some_and(|at| at < now_ms() - MOST_LEAD_MS) {
            if !self.gives_way() {
                warn!(
                    "this instance stores no history while its clock is far ahead of another's; \
                     check each instance's clock"
                );
            }
            self.met_earlier_clock_at = Some(Instant::now());
        }
    }
}

impl Journal {
    pub fn new(store: Store) -> Self {
        Self { store, state: Mutex::default(), replaying: Mutex::default() }
    }

    /// All that was in the journal at this call. Calls that come together share a read.
    pub async fn read(&self) -> Result<Segments> {
        let asked_at = Instant::now();
        let mut state = self.state.lock().await;
        if state.read_at.is_none_or(|read_at| read_at <= asked_at) {
            self.catch_up(&mut state).await?;
        }
        Ok(state.mirror.segments().clone())
    }

    /// Runs a replay. They take turns, so that a panel's 200 hold up no other task for long.
    pub async fn in_turn<T>(&self, replay: impl FnOnce() -> T) -> T {
        let _turn = self.replaying.lock().await;
        tokio::task::yield_now().await;
        replay()
    }

    /// As of the last exchange. `None` for a series that has no sample there.
    pub async fn standing(&self, id: SeriesId) -> Option<Standing> {
        let mirror = &self.state.lock().await.mirror;
        Some(Standing { progress: mirror.progress(id)?, end: mirror.segments().end()? })
    }

    /// Whether it stores nothing for now. Two instances whose clocks are far apart would store each
    /// second twice, so the one that is ahead leaves history to the other.
    pub async fn gives_way(&self) -> bool {
        self.state.lock().await.gives_way()
    }

    /// A head has its place in a journal that is gone. This warns once for all series.
    pub async fn report_loss(&self, new_end: Position) {
        let reported = self.state.lock().await.has_reported_loss_in.replace(new_end.lineage);
        if reported != Some(new_end.lineage) {
            warn!(
                "Redis has lost history's journal, and with it up to 72 minutes of samples; \
                 check that nothing deletes or evicts keys of keywall's"
            );
        }
    }

    /// Stores the seconds that the journal lacks. Returns the series that wait for another instance.
    pub async fn add(&self, offers: &[Offer]) -> Result<Vec<SeriesId>> {
        let mut state = self.state.lock().await;
        for _ in 0..MOST_CONFLICTS {
            self.catch_up(&mut state).await?;
            if state.gives_way() {
                return Ok(Vec::new());
            }
            let mirror = &mut state.mirror;
            let addition = mirror.addition(offers, now_ms());
            if addition.items.is_empty()
                || self.store.journal().append(mirror.extent(), &addition.items).await?
            {
                for item in addition.items {
                    mirror.push(item, Author::ThisInstance);
                }
                return Ok(addition.waiting);
            }
        }
        Err(too_many_conflicts())
    }

    /// The oldest segment, if it is time to fold it into checkpoints and remove it.
    pub async fn finished(&self) -> Result<Option<Finished>> {
        let mut state = self.state.lock().await;
        if state.mirror.finished(now_ms()).is_some() {
            // Another instance may have removed it.
            self.catch_up(&mut state).await?;
        }
        let is_overdue = state.mirror.is_overfull();
        Ok(state.mirror.finished(now_ms()).map(|segments| Finished { segments, is_overdue }))
    }

    /// Removes what `finished` gave, unless another instance has.
    pub async fn remove(&self, finished: &Segments) -> Result<()> {
        let mut state = self.state.lock().await;
        let Some(oldest) = finished.0.first() else { return Ok(()) };
        let opening = &oldest.items[0].bytes;
        let was_removed = self.store.journal().trim(opening, oldest.items.len()).await?;
        if was_removed && state.mirror.extent().first == opening {
            state.mirror.drop_oldest();
        }
        self.catch_up(&mut state).await
    }

    async fn catch_up(&self, state: &mut State) -> Result<()> {
        let began_at = Instant::now();
        let was_read_lately = state.read_at.take().is_some_and(|at| at.elapsed() < STILL_RUNNING);
        let old_end = state.mirror.segments().end().filter(|_| was_read_lately);
        loop {
            let Some(page) = self.store.journal().read_after(state.mirror.extent()).await? else {
                state.mirror = Mirror::default();
                continue;
            };
            for item in page.items {
                if !state.mirror.push(item, Author::Unknown) {
                    warn!("history's journal is damaged; some of its samples are left out");
                }
            }
            if page.is_last {
                state.read_at = Some(began_at);
                old_end.into_iter().for_each(|old_end| state.compare_clocks(old_end));
                return Ok(());
            }
        }
    }
}

pub fn too_many_conflicts() -> Error {
    Error::new(Cause::Timeout, message!("other instances keep changing the same series"))
}
