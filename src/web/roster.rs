//! The named displays that are connected to this instance. The roster reports them to Redis, and
//! passes on requests to reload or to show another screen.

use std::collections::{BTreeSet, HashMap};
use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio::time::{sleep, timeout};

use super::socket::SocketWriter;
use crate::base::{Name, now_ms, random_id};
use crate::settings::wall::Wall;
use crate::store::changes::{Changes, Interest};
use crate::store::displays::{Display, MAX_DISPLAYS, MAX_UNCONFIRMED, Picture, REPORT_EVERY};
use crate::store::{KeyType, Result, Store};

const REPORT_PACE: Duration = Duration::from_millis(500);
/// The most that is added to a display's time of connection.
const MOST_DELAY_MS: i64 = 20_000;

/// The named displays that are connected to this instance.
#[derive(Default)]
pub struct Roster {
    /// By the id of each one's `Registration`.
    connected: Mutex<HashMap<u64, ConnectedDisplay>>,
    /// The screen that each display has been sent to, by name. `None` until Redis has been read.
    destinations: Mutex<Option<HashMap<String, String>>>,
    /// Wakes the task that reports to Redis.
    changed: Notify,
    last_connected_at: Mutex<i64>,
}

/// What a display says about itself as it connects.
pub struct NewDisplay {
    pub display: Display,
    /// The screen that it was last sent to.
    pub sent_to: Option<String>,
}

/// A display with its socket.
struct ConnectedDisplay {
    display: Display,
    /// The screen that it was last sent to.
    sent_to: Option<String>,
    writer: Arc<SocketWriter>,
}

/// Keeps a display on the roster until it is dropped.
pub struct Registration {
    roster: Arc<Roster>,
    id: u64,
}

impl Roster {
    pub(super) fn register(
        self: &Arc<Self>,
        new: NewDisplay,
        writer: Arc<SocketWriter>,
    ) -> Registration {
        let mut connected = self.connected.lock();
        let NewDisplay { mut display, sent_to } = new;
        display.connected_at = self.unique_time(display.connected_at);
        let mut display = ConnectedDisplay { display, sent_to, writer };
        self.send_to_destination(&mut display);
        let id = fastrand::u64(..);
        connected.insert(id, display);
        self.changed.notify_one();
        Registration { roster: self.clone(), id }
    }

    /// Displays with the same name and address differ only in when they connected. So one that
    /// comes in the same millisecond as another gets the next free one.
    fn unique_time(&self, arrived_at: i64) -> i64 {
        let mut last = self.last_connected_at.lock();
        let is_taken = (arrived_at..arrived_at + MOST_DELAY_MS).contains(&*last);
        *last = if is_taken { *last + 1 } else { arrived_at };
        *last
    }

    /// Tells a display which screen it has been sent to, unless it knows.
    fn send_to_destination(&self, connected: &mut ConnectedDisplay) {
        let destination = match &*self.destinations.lock() {
            Some(all) => all.get(&*connected.display.name).cloned(),
            None => return,
        };
        if destination != connected.sent_to {
            connected.writer.ask_to_show(destination.as_deref());
            connected.sent_to = destination;
        }
    }

    pub async fn run(
        self: Arc<Self>,
        store: Store,
        changes: Changes,
        wall: watch::Receiver<Arc<Wall>>,
    ) {
        tokio::join!(
            self.keep_reporting(&store, wall),
            self.keep_forwarding_requests(&store, changes)
        );
    }

    async fn keep_reporting(&self, store: &Store, wall: watch::Receiver<Arc<Wall>>) {
        let instance = random_id();
        loop {
            let _ = timeout(REPORT_EVERY, self.changed.notified()).await;
            let now = now_ms();
            let seen_now = |connected: &ConnectedDisplay| Display {
                seen_at: now,
                ..connected.display.clone()
            };
            let mut displays: Vec<_> = self.connected.lock().values().map(seen_now).collect();
            displays.sort_by_key(|display| display.connected_at);
            if !displays.is_empty() {
                let wall = wall.borrow().clone();
                // The name comes from the display, so it may be no screen's.
                for display in &mut displays {
                    display.screen.take_if(|name| wall.screens_at(Some(name)).is_empty());
                }
                let _ = report(store, &instance, displays, &wall.displays).await;
            }
            sleep(REPORT_PACE).await;
        }
    }

    /// Passes on the requests that any instance has stored for these displays.
    async fn keep_forwarding_requests(&self, store: &Store, changes: Changes) {
        let interest = |part| Interest::key(store.keys().displays(part), &[KeyType::Zset]);
        let (key_changed, _listener) =
            changes.notify_on(vec![interest("reloads"), interest("sent")]);
        let mut known: Option<HashMap<String, f64>> = None;
        loop {
            if let Ok(requests) = store.displays().reload_requests().await {
                let latest: HashMap<_, _> = requests.into_iter().collect();
                if let Some(known) = &known {
                    self.send_reloads(known, &latest);
                }
                known = Some(latest);
            }
            if let Ok(destinations) = store.displays().destinations().await {
                *self.destinations.lock() = Some(destinations);
                for connected in self.connected.lock().values_mut() {
                    self.send_to_destination(connected);
                }
            }
            let _ = timeout(REPORT_EVERY, key_changed.notified()).await;
        }
    }

    /// A request is new if its time differs from the one read before, so clocks need not agree.
    fn send_reloads(&self, known: &HashMap<String, f64>, latest: &HashMap<String, f64>) {
        for connected in self.connected.lock().values() {
            let name = &*connected.display.name;
            if latest.get(name).is_some_and(|asked_at| known.get(name) != Some(asked_at)) {
                connected.writer.ask_to_reload();
            }
        }
    }
}

/// Stores the displays, which are in the order in which they connected. `named` has the names that
/// the settings confirm.
async fn report(
    store: &Store,
    instance: &str,
    displays: Vec<Display>,
    named: &BTreeSet<Name>,
) -> Result<()> {
    let stored = store.displays().confirmed().await?;
    let now = now_ms();
    let (mut confirmed, unconfirmed): (Vec<_>, Vec<_>) = displays
        .into_iter()
        .partition(|display| named.contains(&display.name) || stored.contains(&*display.name));
    // Each name's first display comes before any name's second, so the limit drops no name.
    let mut counts = HashMap::new();
    confirmed.sort_by_cached_key(|display| {
        let count = counts.entry(display.name.clone()).or_insert(0);
        *count += 1;
        *count
    });
    confirmed.truncate(MAX_DISPLAYS.max(counts.len()));
    if !confirmed.is_empty() {
        store.displays().report(&confirmed, now).await?;
    }
    match &unconfirmed[unconfirmed.len().saturating_sub(MAX_UNCONFIRMED)..] {
        [] => Ok(()),
        latest => store.displays().report_unconfirmed(instance, latest, now).await,
    }
}

impl Registration {
    /// Notes that the display has drawn this screen.
    pub fn painted(&self, screen: Option<Name>, picture: Picture) {
        if let Some(ConnectedDisplay { display, .. }) =
            self.roster.connected.lock().get_mut(&self.id)
        {
            if display.painted_at.replace(now_ms()).is_none() {
                self.roster.changed.notify_one();
            }
            display.screen = screen;
            display.picture = picture;
        }
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.roster.connected.lock().remove(&self.id);
    }
}
