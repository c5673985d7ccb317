//! This instance's copy of the stored alarms. A save names the version that it built on, so no
//! transition can happen twice.

use std::collections::{HashMap, VecDeque};

use serde_json::json;

use super::open_alarms::{Change, OpenAlarm, OpenAlarms};
use super::{Addressee, Alarm, Ending, Mute, Scope};
use crate::base::{job_id, message, now_ms, random_id};
use crate::store::alarms::{Head, OutboxJob, Save};
use crate::store::devices::Version;
use crate::store::{Cause, Error, Listing, Result, Store};

/// How many ended alarms are kept here, which is as many as a panel can show.
const RECENT: usize = 50;
/// Small enough that one script holds Redis for a few milliseconds.
pub const CHANGES_A_SAVE: usize = 200;

/// The open alarms, the recent ones and the mutes, as last read from Redis and changed since.
#[derive(Default)]
pub struct AlarmCache {
    pub open: OpenAlarms,
    /// The alarms that ended last, the latest first.
    pub recent: VecDeque<Alarm>,
    pub mutes: Vec<Mute>,
    /// The devices' level changes up to this version have become alarms.
    pub level_changes_up_to: Version,
    /// Why Redis takes no writes. Meanwhile the alarms are kept in memory alone.
    pub refusal: Option<Error>,
    scope: Scope,
    /// The open alarms of the scope that it has left, until this one has them.
    carried: Vec<OpenAlarm>,
    /// `None` while what is here may differ from what is stored.
    version: Option<String>,
    /// What Redis was last known to hold, by id, in case it loses that.
    stored: HashMap<String, OpenAlarm>,
    stored_mutes: Vec<Mute>,
}

impl AlarmCache {
    pub fn scope(&self) -> &Scope {
        &self.scope
    }

    /// Whether it has alarms from the scope that it has left, which this one still lacks.
    pub fn is_carrying(&self) -> bool {
        !self.carried.is_empty()
    }

    /// With `takes_along`, the open alarms go on in the new scope, and are not sent again.
    pub fn set_scope(&mut self, scope: Scope, takes_along: bool) {
        if takes_along && scope.name != self.scope.name {
            self.carried.extend(self.open.by_key.values().cloned());
        }
        self.scope = scope;
        self.invalidate();
    }

    /// Stores the carried alarms in this scope, after a refresh. They are copied from a scope that
    /// others stay in, and else moved.
    pub async fn save_carried(&mut self, store: &Store) -> Result<()> {
        for entry in self.carried.iter().filter(|entry| self.stored.contains_key(&entry.alarm.id)) {
            let is_copy = self.scope.other_names.contains(&entry.scope);
            self.open.adopt(entry.clone(), is_copy, now_ms());
        }
        self.save(store, None, &[]).await?;
        self.carried.clear();
        Ok(())
    }

    /// Reads the alarms if they have changed. Returns the instance that is now the leader, if any
    /// is.
    pub async fn refresh(&mut self, store: &Store) -> Result<Option<String>> {
        let Head { version, level_changes_up_to, mutes, leader } =
            store.alarms().in_scope(&self.scope.name).head().await?;
        if self.version.as_ref() == Some(&version) && self.open.unsaved.is_empty() {
            return Ok(leader);
        }
        // With no version Redis was emptied, and those who were told of an alarm must still hear of its end.
        let was_emptied = version.is_empty();
        let recent = history(store, 0, RECENT as u64).await?.items.into();
        if !was_emptied {
            let entries = store.alarms().open().await?;
            let entries =
                entries.iter().filter_map(|entry| serde_json::from_slice::<OpenAlarm>(entry).ok());
            self.stored = entries.map(|entry| (entry.alarm.id.clone(), entry)).collect();
            self.stored_mutes = serde_json::from_str(&mutes).unwrap_or_default();
        }
        let (own, others): (Vec<_>, Vec<_>) =
            self.stored.values().cloned().partition(|entry| entry.scope == self.scope.name);
        self.open = OpenAlarms::of(own, &self.scope.name);
        for abandoned in others.into_iter().filter(|_| self.scope.is_last) {
            self.open.discard(abandoned, Ending::Removed, now_ms());
        }
        self.mutes.clone_from(&self.stored_mutes);
        self.recent = recent;
        self.level_changes_up_to = level_changes_up_to;
        self.refusal = None;
        self.version = Some(version);
        if was_emptied {
            self.open.save_again();
        }
        Ok(leader)
    }

    pub fn has_unsaved(&self) -> bool {
        !self.open.unsaved.is_empty()
            || (self.version.as_deref() == Some("") && !self.mutes.is_empty())
    }

    /// Makes the next refresh read everything.
    pub fn invalidate(&mut self) {
        self.version = None;
    }

    /// Takes the unsaved changes, and keeps those that ended.
    pub fn take_changes(&mut self) -> Vec<Change> {
        let changes = std::mem::take(&mut self.open.unsaved);
        for ended in changes.iter().filter_map(Change::ended) {
            self.recent.push_front(ended.clone());
            self.recent.truncate(RECENT);
        }
        changes
    }

    /// Stores the changes with their messages, if there is anyone to send them to. A caller that
    /// gives its name as `leader` fails if another instance has that turn.
    pub async fn save(
        &mut self,
        store: &Store,
        leader: Option<&str>,
        addressees: &[Addressee],
    ) -> Result<()> {
        let in_scope = |one: &Addressee| Addressee {
            name: self.scope.receiver_name(&one.name, one.digest),
            ..*one
        };
        let to = Vec::from_iter(addressees.iter().map(in_scope));
        let changes = self.take_changes();
        let mut version = self.version.take().unwrap_or_default();
        let mut steps = Vec::from_iter(changes.chunks(2 * CHANGES_A_SAVE));
        if steps.is_empty() {
            // The mutes or the position in the level changes may have changed.
            steps.push(&[]);
        }
        for step in steps {
            let stored_form = |change: &Change| change.open().map(|open| json!(open).to_string());
            let ended = step.iter().filter_map(Change::ended);
            let save = Save {
                base: &version,
                version: random_id(),
                leader,
                level_changes_up_to: self.level_changes_up_to,
                mutes: json!(self.mutes).to_string(),
                open: step.iter().map(|change| (change.id(), stored_form(change))).collect(),
                ended: ended.map(|alarm| json!(alarm).to_string()).collect(),
                message: outbox_job(step, &to),
            };
            let error = match store.alarms().in_scope(&self.scope.name).save(&save).await {
                Ok(true) => {
                    version = save.version;
                    self.note_stored(step);
                    continue;
                }
                Ok(false) => Error::new(
                    Cause::Conflict,
                    message!("another instance changed the alarms first"),
                ),
                Err(error) => error,
            };
            if is_refusal(&error) {
                self.refusal = Some(error.clone());
                self.version = Some(version);
            }
            return Err(error);
        }
        self.version = Some(version);
        Ok(())
    }

    fn note_stored(&mut self, changes: &[Change]) {
        self.stored_mutes.clone_from(&self.mutes);
        for change in changes {
            match change.open() {
                Some(open) => self.stored.insert(change.id().into(), open.clone()),
                None => self.stored.remove(change.id()),
            };
        }
    }
}

/// Returns `None` if there is nothing to tell, or nobody to tell it to.
fn outbox_job(changes: &[Change], to: &[Addressee]) -> Option<OutboxJob> {
    let events = Vec::from_iter(changes.iter().filter_map(|change| change.event.as_ref()));
    if events.is_empty() || to.is_empty() {
        return None;
    }
    Some(OutboxJob { id: job_id(), payload: json!({ "events": events, "to": to }) })
}

/// Whether Redis can be read, but will take no write until someone acts.
pub fn is_refusal(error: &Error) -> bool {
    error.refuses_writes() || error.cause == Cause::Denied
}

/// Returns a page of the alarms that have ended, the latest first.
pub async fn history(store: &Store, first: u64, count: u64) -> Result<Listing<Alarm>> {
    let stored = store.alarms().history(first, count).await?;
    let items = stored.items.iter().filter_map(|item| serde_json::from_slice(item).ok()).collect();
    Ok(Listing { total: stored.total, items })
}
