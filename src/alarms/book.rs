//! The ledger as Redis holds it. A save names the version that it built on, so no transition can
//! happen twice.

use std::collections::{BTreeMap, HashMap, VecDeque};

use serde_json::json;

use super::ledger::{Change, Entry, Ledger};
use super::{Addressee, Alarm, Ending, Mute, Scope};
use crate::base::{job_id, message, now_ms, random_id};
use crate::store::alarms::{Head, OutboxJob, Save};
use crate::store::devices::Version;
use crate::store::{Cause, Error, Listing, Result, Store};

/// As many as a panel can show.
const RECENT: usize = 50;
/// Small enough that one script holds Redis for a few milliseconds.
pub const CHANGES_A_SAVE: usize = 200;

#[derive(Default)]
pub struct Book {
    pub ledger: Ledger,
    /// The latest first.
    pub recent: VecDeque<Alarm>,
    pub mutes: Vec<Mute>,
    /// The devices' swings up to this one have become alarms.
    pub level_changes_up_to: Version,
    /// Why Redis takes no writes. Meanwhile the book goes on in memory alone.
    pub refusal: Option<Error>,
    scope: Scope,
    /// The open alarms of the scope that it has left, until this one has them.
    carried: Vec<Entry>,
    /// `None` while what is here may differ from what is stored.
    version: Option<String>,
    /// What Redis was last known to hold, by id, in case it loses that.
    stored: HashMap<String, Entry>,
    stored_mutes: Vec<Mute>,
}

impl Book {
    pub fn scope(&self) -> &Scope {
        &self.scope
    }

    /// Returns whether it has alarms to take along.
    pub fn is_carrying(&self) -> bool {
        !self.carried.is_empty()
    }

    /// With `takes_along`, the open alarms go on in the new scope, and are not sent again.
    pub fn set_scope(&mut self, scope: Scope, takes_along: bool) {
        if takes_along && scope.name != self.scope.name {
            self.carried.extend(self.ledger.open.values().cloned());
        }
        self.scope = scope;
        self.forget();
    }

    /// After a refresh. They are copied from a scope that others stay in, and else moved.
    pub async fn save_carried(&mut self, store: &Store) -> Result<()> {
        for entry in self.carried.iter().filter(|entry| self.stored.contains_key(&entry.alarm.id)) {
            let is_copy = self.scope.other_names.contains(&entry.scope);
            self.ledger.take_in(entry.clone(), is_copy, now_ms());
        }
        self.save(store, None, &[]).await?;
        self.carried.clear();
        Ok(())
    }

    /// Returns the instance that now judges, if any does.
    pub async fn refresh(&mut self, store: &Store) -> Result<Option<String>> {
        let Head { version, level_changes_up_to, mutes, leader } =
            store.alarms().in_scope(&self.scope.name).head().await?;
        if self.version.as_ref() == Some(&version) && self.ledger.unsaved.is_empty() {
            return Ok(leader);
        }
        // With no version Redis was emptied, and those who were told of an alarm must still hear of its end.
        let was_emptied = version.is_empty();
        let recent = history(store, 0, RECENT as u64).await?.items.into();
        if !was_emptied {
            let entries = store.alarms().open().await?;
            let entries =
                entries.iter().filter_map(|entry| serde_json::from_slice::<Entry>(entry).ok());
            self.stored = entries.map(|entry| (entry.alarm.id.clone(), entry)).collect();
            self.stored_mutes = serde_json::from_str(&mutes).unwrap_or_default();
        }
        let (own, others): (Vec<_>, Vec<_>) =
            self.stored.values().cloned().partition(|entry| entry.scope == self.scope.name);
        self.ledger = Ledger::of(own, &self.scope.name);
        for abandoned in others.into_iter().filter(|_| self.scope.is_last) {
            self.ledger.discard(abandoned, Ending::Removed, now_ms());
        }
        self.mutes.clone_from(&self.stored_mutes);
        (self.recent, self.level_changes_up_to, self.refusal, self.version) =
            (recent, level_changes_up_to, None, Some(version));
        if was_emptied {
            self.ledger.save_again();
        }
        Ok(leader)
    }

    pub fn has_unsaved(&self) -> bool {
        !self.ledger.unsaved.is_empty()
            || (self.version.as_deref() == Some("") && !self.mutes.is_empty())
    }

    /// Makes the next refresh read everything.
    pub fn forget(&mut self) {
        self.version = None;
    }

    /// Takes the unsaved changes, and keeps those that ended.
    pub fn take_changes(&mut self) -> Vec<Change> {
        let changes = std::mem::take(&mut self.ledger.unsaved);
        for ended in changes.iter().filter_map(|change| change.outcome.as_ref().err()) {
            self.recent.push_front(ended.clone());
            self.recent.truncate(RECENT);
        }
        changes
    }

    /// Stores the changes with their messages, if there is anyone to send them to. Only one that
    /// gives its name as `leader` is held to being the only one.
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
        let steps = changes.chunks(2 * CHANGES_A_SAVE).chain(changes.is_empty().then_some(&[][..]));
        for step in steps {
            let events = Vec::from_iter(
                step.iter().filter(|_| !to.is_empty()).filter_map(|change| change.event.as_ref()),
            );
            let ended = step.iter().filter_map(|change| change.outcome.as_ref().err());
            let entry = |change: &Change| {
                change.outcome.as_ref().ok().map(|entry| json!(entry).to_string())
            };
            let save = Save {
                base: &version,
                version: random_id(),
                leader,
                level_changes_up_to: self.level_changes_up_to,
                mutes: json!(self.mutes).to_string(),
                open: BTreeMap::from_iter(
                    step.iter().map(|change| (&change.id[..], entry(change))),
                ),
                ended: ended.map(|alarm| json!(alarm).to_string()).collect(),
                message: (!events.is_empty()).then(|| OutboxJob {
                    id: job_id(),
                    payload: json!({ "events": events, "to": to }),
                }),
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
                (self.refusal, self.version) = (Some(error.clone()), Some(version));
            }
            return Err(error);
        }
        self.version = Some(version);
        Ok(())
    }

    fn note_stored(&mut self, changes: &[Change]) {
        self.stored_mutes.clone_from(&self.mutes);
        for Change { id, outcome, .. } in changes {
            match outcome {
                Ok(entry) => self.stored.insert(id.clone(), entry.clone()),
                Err(_) => self.stored.remove(id),
            };
        }
    }
}

/// Redis can be read, and will take no write until someone acts.
pub fn is_refusal(error: &Error) -> bool {
    error.refuses_writes() || error.cause == Cause::Denied
}

/// How many there are, and some of them, the latest first.
pub async fn history(store: &Store, first: u64, count: u64) -> Result<Listing<Alarm>> {
    let stored = store.alarms().history(first, count).await?;
    let items = stored.items.iter().filter_map(|item| serde_json::from_slice(item).ok()).collect();
    Ok(Listing { total: stored.total, items })
}
