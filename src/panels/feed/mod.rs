//! Keeps each panel's message current: a change, one load, one encoding, onto the board.

mod age;
mod board;
mod follow;
mod permit;
pub mod protocol;
#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use tokio_util::task::AbortOnDropHandle;

use super::Panel;
use crate::alarms::Marks;
use crate::base::{Name, digest};
use crate::history::Recorder;
use crate::sources::{Activity, Common, Connections, Readers, Source, Watch};
pub use board::{Board, Posts, Topic};
use follow::{Feed, Setup};
use permit::Grant;

/// The feeds, which run until this is dropped.
pub struct Feeds {
    shared: Shared,
    running: BTreeMap<Name, Running>,
}

/// What every feed needs, whichever panels there are.
#[derive(Clone)]
pub struct Shared {
    pub board: Arc<Board>,
    pub readers: Readers,
    pub recorder: Arc<Recorder>,
    pub pushes_per_second: u32,
    pub reread_every: Duration,
    /// For a draft, whose limits raise no alarm.
    pub is_trial: bool,
}

struct Running {
    digests: Digests,
    was_needed: bool,
    /// `None` for one that was started asleep, and so has not watched all along.
    activity: Option<Arc<Activity>>,
    _grant: Grant,
    _task: AbortOnDropHandle<()>,
}

/// Each covers more than the one before.
#[derive(Clone, Copy, PartialEq)]
struct Digests {
    /// Which keys, on which servers.
    keys: u64,
    /// What it shows of them.
    meaning: u64,
    everything: u64,
}

impl Feeds {
    pub fn new(shared: Shared) -> Self {
        Self { shared, running: BTreeMap::new() }
    }

    /// Feeds exactly these panels from now on, and leaves alone those that have not changed. One
    /// that is not needed sleeps, and costs Redis nothing, until a client asks for it.
    pub fn update(
        &mut self,
        panels: &[Panel],
        is_needed: impl Fn(&Panel) -> bool,
        common: &Arc<Common>,
        connections: &Connections,
    ) {
        self.shared.recorder.set_zone(&common.rules.decoder.zone);
        let mut earlier = std::mem::take(&mut self.running);
        let watched = |old: &Running| Some((old.digests.keys, old.activity.clone()?));
        let activities: BTreeMap<_, _> = earlier.values().filter_map(watched).collect();
        for panel in panels {
            let digests = Digests::of(panel, connections, common);
            let was_needed = is_needed(panel);
            let was_asked_for = self.shared.board.was_asked_for(&panel.id);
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
                self.shared.board.keep_panels(|id| *id != panel.id);
            }
            let known = || activities.get(&digests.keys).map(|known| known.copy());
            let activity = is_awake.then(|| Arc::new(known().unwrap_or_default()));
            let reach = if uses_common(panel) {
                connections.clone()
            } else {
                connections.only(&panel.connection)
            };
            let grant = Grant::new();
            let setup = Setup {
                shared: self.shared.clone(),
                panel: panel.clone(),
                keys_digest: digests.keys,
                connections: reach,
                common: common.clone(),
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
        if !self.shared.is_trial {
            connections.alarms.keep_marks(|id| self.running.contains_key(id));
        }
        self.shared.board.keep_panels(|id| self.running.contains_key(id));
        self.shared.board.keep_asked(|id| self.running.contains_key(id));
    }
}

async fn sleep_until_asked(setup: Setup) {
    let id = &setup.panel.id;
    // Ends the alarms of limits that it had before.
    setup.permit.if_valid(|| setup.connections.alarms.mark(id, Some(Marks::default())));
    setup.shared.board.until_asked_for(id).await;
    Feed::new(setup, Arc::default()).run().await;
}

/// If so, any change to the shared settings or the connections restarts its feed.
fn uses_common(panel: &Panel) -> bool {
    let source = panel.options.rows().map(|rows| rows.query().source.as_ref());
    source.is_none_or(|source| source.is_some_and(Source::depends_on_common))
}

impl Digests {
    fn of(panel: &Panel, connections: &Connections, common: &Common) -> Self {
        let watches = panel.options.watches(connections.home.store.keys(), common);
        let watched: Vec<_> = (watches.into_iter().flat_map(Watch::interests))
            .map(|(connection, interest)| (connections.of(&connection).digest, interest.key))
            .collect();
        let source = panel.options.rows().map(|rows| &rows.query().source);
        let keys = digest((watched, source, connections.of(&panel.connection).digest));
        let meaning = digest((keys, panel.kind, panel.digest));
        let zone = &common.rules.decoder.zone;
        let zone = (zone.iana_name(), zone.to_offset(jiff::Timestamp::UNIX_EPOCH).seconds());
        Self {
            keys,
            meaning,
            everything: digest((
                meaning,
                zone,
                uses_common(panel).then_some(common.digest),
                panel.max_age.map(|age| age.0),
            )),
        }
    }
}
