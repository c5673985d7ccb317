//! Where panels and alarms meet: panels report what their limits mark, and read the alarms.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use serde::Serialize;
use tokio::sync::{Notify, watch};

use super::{Alarm, Key, Kind, Marks};
use crate::base::{Name, message};
use crate::rows::{Level, Verdict};
use crate::store::{Cause, Error, Result};

const FIRST_READ_PATIENCE: Duration = Duration::from_millis(1500);
const BANNER_ALARMS: usize = 10;

/// The alarms that are open now, and those that ended last.
#[derive(Default, PartialEq)]
pub struct Snapshot {
    /// The worst first, and among those the newest.
    pub open: Vec<Alarm>,
    /// The latest first.
    pub ended: Vec<Alarm>,
}

/// The critical alarms that nobody has acknowledged or muted.
#[derive(Clone, Default, PartialEq, Serialize)]
pub struct Banner {
    items: Vec<Alarm>,
    total: usize,
    /// The alarms cannot be read now.
    stale: bool,
}

impl Banner {
    /// The alarm of any panel that viewers may not read keeps only its name and level.
    pub fn for_viewers(mut self, may_read_panel: impl Fn(&str) -> bool) -> Self {
        for alarm in &mut self.items {
            if alarm.kind == Kind::Panel && !may_read_panel(&alarm.subject) {
                alarm.metric = None;
                alarm.side = None;
                alarm.value = None;
                alarm.text = None;
                alarm.text_zh = None;
            }
        }
        self
    }
}

/// What this instance's panels and its alarms tell each other, in memory.
#[derive(Default)]
pub struct LiveAlarms {
    snapshot: watch::Sender<Option<Result<Arc<Snapshot>>>>,
    banner: watch::Sender<Banner>,
    listeners: Mutex<Vec<Weak<Notify>>>,
    /// A panel that is missing here cannot be judged now.
    marks: Mutex<HashMap<Name, Arc<Marks>>>,
    /// The verdicts of the panels' open alarms, once those have been read.
    verdicts: Mutex<Option<Vec<(Key, Verdict)>>>,
    pub(super) marked: Notify,
}

impl LiveAlarms {
    /// Returns the alarms. Just after a start, it waits a moment for their first read.
    pub async fn snapshot(&self) -> Result<Arc<Snapshot>> {
        let mut snapshot = self.snapshot.subscribe();
        let _ = tokio::time::timeout(FIRST_READ_PATIENCE, snapshot.wait_for(Option::is_some)).await;
        let unread =
            || Err(Error::new(Cause::Timeout, message!("the alarms have not been read yet")));
        snapshot.borrow().clone().unwrap_or_else(unread)
    }

    pub fn banner(&self) -> watch::Receiver<Banner> {
        self.banner.subscribe()
    }

    /// Replaces the alarms that panels and the banner show, or says why they cannot be read.
    pub fn publish(&self, snapshot: Result<Snapshot>) {
        let mut banner = self.banner.borrow().clone();
        if let Ok(snapshot) = &snapshot {
            // The header says that Redis is lost, and nothing could store an acknowledgement.
            let is_urgent = |alarm: &&Alarm| {
                alarm.level == Level::Critical
                    && !(alarm.acknowledged || alarm.muted || alarm.kind == Kind::Redis)
            };
            let urgent = snapshot.open.iter().filter(is_urgent);
            banner.total = urgent.clone().count();
            banner.items = urgent.take(BANNER_ALARMS).cloned().collect();
        }
        banner.stale = snapshot.is_err() && banner.total > 0;
        self.banner.send_if_modified(|known| std::mem::replace(known, banner) != *known);
        let snapshot = Some(snapshot.map(Arc::new));
        if self.snapshot.send_if_modified(|known| std::mem::replace(known, snapshot) != *known) {
            self.listeners.lock().retain(|listener| {
                listener.upgrade().map(|listener| listener.notify_one()).is_some()
            });
        }
    }

    /// Notifies `listener` at each change of the alarms, for as long as it lives.
    pub fn notify_on_change(&self, listener: &Arc<Notify>) {
        let mut listeners = self.listeners.lock();
        listeners
            .retain(|known| known.strong_count() > 0 && known.as_ptr() != Arc::as_ptr(listener));
        listeners.push(Arc::downgrade(listener));
    }

    /// Takes what a panel's limits mark. With `None`, the panel's alarms stay as they are.
    pub fn mark(&self, panel: &Name, marks: Option<Marks>) {
        let mut all = self.marks.lock();
        if all.get(panel).map(|known| &**known) != marks.as_ref() {
            match marks {
                Some(marks) => all.insert(panel.clone(), marks.into()),
                None => all.remove(panel),
            };
            self.marked.notify_one();
        }
    }

    pub fn keep_marks(&self, is_kept: impl Fn(&Name) -> bool) {
        self.marks.lock().retain(|panel, _| is_kept(panel));
    }

    pub(super) fn marks_of(&self, panel: &Name) -> Option<Arc<Marks>> {
        self.marks.lock().get(panel).cloned()
    }

    pub(super) fn note_verdicts(&self, verdicts: Vec<(Key, Verdict)>) {
        *self.verdicts.lock() = Some(verdicts);
    }

    /// What stood before the panel was started, by each mark's subject. `None` until that is known.
    pub fn verdicts_of(&self, panel: &Name) -> Option<Vec<(u64, Verdict)>> {
        let verdicts = self.verdicts.lock();
        let own = verdicts.as_ref()?.iter().filter(|(key, _)| key.subject == **panel);
        Some(own.filter_map(|(key, verdict)| Some((key.part.parse().ok()?, *verdict))).collect())
    }
}
