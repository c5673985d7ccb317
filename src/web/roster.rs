//! This instance's named displays: reports them to Redis, and passes on orders to them.

use std::collections::{BTreeSet, HashMap};
use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio::time::{sleep, timeout};

use super::socket::Outlet;
use crate::base::{Name, now_ms, random_id};
use crate::settings::wall::Wall;
use crate::store::changes::{Changes, Interest};
use crate::store::displays::{Display, MAX_DISPLAYS, MAX_UNCONFIRMED, Picture, REPORT_EVERY};
use crate::store::{KeyType, Result, Store};

const REPORT_PACE: Duration = Duration::from_millis(500);
/// The most that is added to a display's time of connection.
const MOST_DELAY_MS: i64 = 20_000;

#[derive(Default)]
pub struct Roster {
    connected: Mutex<HashMap<u64, (Arrival, Arc<Outlet>)>>,
    /// By name. `None` until Redis has been read.
    destinations: Mutex<Option<HashMap<String, String>>>,
    has_news: Notify,
    last_connected_at: Mutex<i64>,
}

pub struct Arrival {
    pub display: Display,
    /// The last order to show a screen that it has had.
    pub sent_to: Option<String>,
}

/// A display's place on the roster, given up when dropped.
pub struct Entry {
    roster: Arc<Roster>,
    id: u64,
}

impl Roster {
    pub(super) fn enter(self: &Arc<Self>, mut arrival: Arrival, outlet: Arc<Outlet>) -> Entry {
        let mut connected = self.connected.lock();
        let id = fastrand::u64(..);
        // Namesakes at one address are told apart by this time, and may come in one millisecond.
        let mut last = self.last_connected_at.lock();
        let arrived_at = arrival.display.connected_at;
        let is_crowded = (arrived_at..arrived_at + MOST_DELAY_MS).contains(&*last);
        *last = if is_crowded { *last + 1 } else { arrived_at };
        arrival.display.connected_at = *last;
        self.direct(&mut arrival, &outlet);
        connected.insert(id, (arrival, outlet));
        self.has_news.notify_one();
        Entry { roster: self.clone(), id }
    }

    fn direct(&self, Arrival { display, sent_to }: &mut Arrival, outlet: &Outlet) {
        let destination =
            self.destinations.lock().as_ref().map(|all| all.get(&*display.name).cloned());
        if let Some(destination) = destination.filter(|destination| destination != sent_to) {
            outlet.ask_to_show(destination.as_deref());
            *sent_to = destination;
        }
    }

    pub async fn run(
        self: Arc<Self>,
        store: Store,
        changes: Changes,
        wall: watch::Receiver<Arc<Wall>>,
    ) {
        tokio::join!(self.keep_reporting(&store, wall), self.keep_ordering(&store, changes));
    }

    async fn keep_reporting(&self, store: &Store, wall: watch::Receiver<Arc<Wall>>) {
        let instance = random_id();
        loop {
            let _ = timeout(REPORT_EVERY, self.has_news.notified()).await;
            let now = now_ms();
            let seen_now = |(Arrival { display, .. }, _): &(Arrival, _)| Display {
                seen_at: now,
                ..display.clone()
            };
            let mut displays: Vec<_> = self.connected.lock().values().map(seen_now).collect();
            displays.sort_by_key(|display| display.connected_at);
            if !displays.is_empty() {
                let wall = wall.borrow().clone();
                // A display says itself which screen it shows.
                for display in &mut displays {
                    display.screen.take_if(|name| wall.screens_at(Some(name)).is_empty());
                }
                let _ = report(store, &instance, displays, &wall.displays).await;
            }
            sleep(REPORT_PACE).await;
        }
    }

    /// A request counts when it differs from the last one read, so clocks need not agree.
    async fn keep_ordering(&self, store: &Store, changes: Changes) {
        let interest = |part| Interest::key(store.keys().displays(part), &[KeyType::Zset]);
        let (hinted, _listener) = changes.notify_on(vec![interest("reloads"), interest("sent")]);
        let mut known: Option<HashMap<String, f64>> = None;
        loop {
            if let Ok(requests) = store.displays().reload_requests().await {
                let latest: HashMap<_, _> = requests.into_iter().collect();
                for (Arrival { display: Display { name, .. }, .. }, outlet) in
                    self.connected.lock().values()
                {
                    let asked_at = latest.get(&**name);
                    if asked_at.is_some()
                        && known.as_ref().is_some_and(|known| known.get(&**name) != asked_at)
                    {
                        outlet.ask_to_reload();
                    }
                }
                known = Some(latest);
            }
            if let Ok(destinations) = store.displays().destinations().await {
                *self.destinations.lock() = Some(destinations);
                self.connected
                    .lock()
                    .values_mut()
                    .for_each(|(arrival, outlet)| self.direct(arrival, outlet));
            }
            let _ = timeout(REPORT_EVERY, hinted.notified()).await;
        }
    }
}

/// `displays` are in the order in which they connected, and `named` by the settings.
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
    // Past the limit, no name loses its place to another's namesakes.
    let mut counts = HashMap::new();
    confirmed.sort_by_cached_key(|display| {
        *counts.entry(display.name.clone()).and_modify(|count| *count += 1).or_insert(0)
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

impl Entry {
    pub fn painted(&self, screen: Option<Name>, picture: Picture) {
        if let Some((Arrival { display, .. }, _)) = self.roster.connected.lock().get_mut(&self.id) {
            if display.painted_at.replace(now_ms()).is_none() {
                self.roster.has_news.notify_one();
            }
            display.screen = screen;
            display.picture = picture;
        }
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        self.roster.connected.lock().remove(&self.id);
    }
}
