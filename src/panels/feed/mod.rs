//! Keeps each panel's message current: a change, one drawing, one encoding, onto the board.

mod age;
mod board;
mod drawer;
mod permit;
pub mod protocol;
mod task;
#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use tokio_util::task::AbortOnDropHandle;

use super::Panel;
use crate::alarms::Marks;
use crate::base::{Name, digest};
use crate::history::Recorder;
use crate::sources::{Activity, Connections, Source, WallSettings, Watch, Watchers};
pub use board::{Board, Posts, Topic};
use permit::Grant;
use task::{Feed, Setup};

/// One wall's feeds, which run until this is dropped.
pub struct Feeds {
    context: FeedContext,
    watchers: Watchers,
    running: BTreeMap<Name, Running>,
}

/// What every feed needs, whichever panels there are.
#[derive(Clone)]
pub struct FeedContext {
    pub board: Arc<Board>,
    pub recorder: Arc<Recorder>,
    pub pushes_per_second: u32,
    pub reread_every: Duration,
    /// A draft's limits raise no alarm.
    pub is_draft: bool,
}

/// One panel's task, and what tells whether a save must restart it.
struct Running {
    digests: Digests,
    was_needed: bool,
    /// `None` for one that was started asleep, and so has not watched all along.
    activity: Option<Arc<Activity>>,
    _grant: Grant,
    _task: AbortOnDropHandle<()>,
}

/// Digests of a panel's settings. Each covers more than the one before.
#[derive(Clone, Copy, PartialEq)]
struct Digests {
    /// Which keys it reads, on which servers.
    keys: u64,
    /// What it shows of them.
    meaning: u64,
    everything: u64,
}

impl FeedContext {
    /// The shortest time between two messages of one panel.
    fn min_interval(&self) -> Duration {
        Duration::from_secs(1) / self.pushes_per_second
    }
}

impl Feeds {
    pub fn new(context: FeedContext) -> Self {
        let watchers = Watchers::new(context.reread_every, context.min_interval());
        Self { context, watchers, running: BTreeMap::new() }
    }

    /// Feeds exactly these panels from now on, and leaves alone those that have not changed. One
    /// that is not needed sleeps, and costs Redis nothing, until a client asks for it.
    pub fn update(
        &mut self,
        panels: &[Panel],
        is_needed: impl Fn(&Panel) -> bool,
        settings: &Arc<WallSettings>,
        connections: &Connections,
    ) {
        let board = &self.context.board;
        self.context.recorder.set_zone(&settings.rules.decoder.zone);
        let mut earlier = std::mem::take(&mut self.running);
        let watched = |old: &Running| Some((old.digests.keys, old.activity.clone()?));
        let activities: BTreeMap<_, _> = earlier.values().filter_map(watched).collect();
        for panel in panels {
            let digests = Digests::of(panel, connections, settings);
            let was_needed = is_needed(panel);
            let was_asked_for = board.was_asked_for(&panel.id);
            let is_awake = was_needed || was_asked_for;
            let old_meaning = match earlier.remove(&panel.id) {
                Some(old)
                    if old.digests == digests
                        && (was_asked_for || old.was_needed == was_needed) =>
                {
                    self.running.insert(panel.id.clone(), old);
                    continue;
                }
                // This drops the old feed, which can post no more.
                old => old.map(|old| old.digests.meaning),
            };
            // A panel that now shows something else must not start from the old data, and nothing
            // would replace the last message of one that sleeps.
            if old_meaning != Some(digests.meaning) || !is_awake {
                board.keep_panels(|id| *id != panel.id);
            }
            let known = || activities.get(&digests.keys).map(|known| known.copy());
            let activity = is_awake.then(|| Arc::new(known().unwrap_or_default()));
            let grant = Grant::new();
            let setup = Setup {
                context: self.context.clone(),
                watchers: self.watchers.clone(),
                panel: panel.clone(),
                keys_digest: digests.keys,
                connections: match depends_on_settings(panel) {
                    true => connections.clone(),
                    false => connections.only(&panel.connection),
                },
                settings: settings.clone(),
                permit: grant.permit(),
            };
            let task = AbortOnDropHandle::new(match activity.clone() {
                Some(activity) => tokio::spawn(Feed::new(setup, activity).run()),
                None => tokio::spawn(sleep_until_asked(setup)),
            });
            let running = Running { digests, was_needed, activity, _grant: grant, _task: task };
            self.running.insert(panel.id.clone(), running);
        }
        drop(earlier);
        if !self.context.is_draft {
            connections.alarms.keep_marks(|id| self.running.contains_key(id));
        }
        board.keep_panels(|id| self.running.contains_key(id));
        board.keep_asked(|id| self.running.contains_key(id));
    }
}

async fn sleep_until_asked(setup: Setup) {
    let id = &setup.panel.id;
    // This ends the alarms of any limits that it had before.
    setup.permit.if_valid(|| setup.connections.alarms.mark(id, Some(Marks::default())));
    setup.context.board.until_asked_for(id).await;
    Feed::new(setup, Arc::default()).run().await;
}

/// If so, any change to the `WallSettings` or the connections restarts its feed.
fn depends_on_settings(panel: &Panel) -> bool {
    panel.options.source().is_some_and(Source::depends_on_settings)
        || panel.options.inputs().next().is_some()
}

impl Digests {
    fn of(panel: &Panel, connections: &Connections, settings: &WallSettings) -> Self {
        // A source of rows names its keys, and a typed one is known by the keys that it watches.
        // This digest names the stored note of `max_age`, so its parts are fixed.
        let source = panel.options.row_query().map(|query| &query.source);
        let watches = match source {
            Some(_) => Vec::new(),
            None => panel.options.watches(connections.home.store.keys(), settings),
        };
        let watched: Vec<_> = (watches.into_iter().flat_map(Watch::interests))
            .map(|(connection, interest)| (connections.of(&connection).digest, interest.key))
            .collect();
        let keys = digest((watched, source, connections.of(&panel.connection).digest));
        let further = panel.options.further_sources().into_iter();
        let further = further.map(|one| (one.source, connections.of(one.connection).digest));
        let shifts = panel.options.row_query().map(|query| &query.calendar.shifts);
        let meaning = digest((keys, panel.kind, panel.digest, Vec::from_iter(further), shifts));
        let zone = settings.zone_digest();
        let settings = depends_on_settings(panel).then_some(settings.digest);
        let everything = digest((meaning, zone, settings, panel.max_age.map(|age| age.0)));
        Self { keys, meaning, everything }
    }
}
