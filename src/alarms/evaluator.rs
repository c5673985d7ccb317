//! The loop that turns findings into alarms.
//!
//! Every instance inspects, but only the one that holds the leader's turn writes. Their views
//! differ by moments, and two writers would raise and clear each other's alarms.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until};
use tracing::warn;

use super::cache::{AlarmCache, CHANGES_A_SAVE, is_refusal};
use super::findings::{Inspection, alarm_of, ending_of};
use super::instances::comparison::Comparison;
use super::open_alarms::{Finding, Findings};
use super::{Alarms, Key, Scope, Settings};
use crate::base::health::LinkState;
use crate::base::{Reading, now_ms, random_id};
use crate::devices::{Gap, LevelChange, LevelChanges};
use crate::rows::cell;
use crate::store::changes::{Changes, Interest};
use crate::store::devices::SavedLevelChanges;
use crate::store::{Cause, Error, KeyType, Result};

const PACE: Duration = Duration::from_millis(50);
const LONGEST_ROUND: Duration = Duration::from_millis(250);
/// The longest time between rounds, which is well within the leader's turn.
const TICK: Duration = Duration::from_millis(1500);
/// Looking at every device takes about one part in this many of the time.
const INSPECTION_REST_FACTOR: u32 = 100;

/// This instance's loop, and what it remembers from one round to the next.
pub struct Evaluator<'a> {
    alarms: &'a Alarms,
    name: String,
    comparison: Comparison,
    started_at: i64,
    /// Since when Redis has taken no writes.
    cut_off_at: Option<i64>,
    lost_at: HashMap<Key, i64>,
    findings: Findings,
    inspect_at: Instant,
    renew_at: Instant,
}

impl<'a> Evaluator<'a> {
    pub fn new(alarms: &'a Alarms, instance: String) -> Self {
        Self {
            alarms,
            name: random_id(),
            comparison: Comparison::new(instance),
            started_at: now_ms(),
            cut_off_at: None,
            lost_at: HashMap::new(),
            findings: Findings::new(),
            inspect_at: Instant::now(),
            renew_at: Instant::now(),
        }
    }

    pub async fn run(&mut self, changes: &Changes) {
        let Alarms { store, live, .. } = self.alarms;
        let (key_changed, _listener) = changes.notify_on(vec![
            Interest::key(store.keys().devices("changed"), &[KeyType::Zset]),
            Interest::key(store.keys().alarms("head"), &[KeyType::Hash]),
        ]);
        let mut link = store.link();
        let mut settings = self.alarms.settings.clone();
        let mut logged = None;
        loop {
            let started = Instant::now();
            let current = settings.borrow_and_update().clone();
            link.mark_unchanged();
            let mut cache = self.alarms.cache.lock().await;
            let outcome = self.round(&mut cache, &current).await;
            let fault = outcome.as_ref().err().filter(|error| error.cause != Cause::Conflict);
            self.note_fault(fault.or(cache.refusal.as_ref()), &mut logged);
            match fault {
                Some(fault) if cache.refusal.is_none() || fault.is_outage() => {
                    live.publish(Err(fault.clone()))
                }
                _ if outcome.is_ok() || cache.refusal.is_some() => {
                    self.alarms.publish(&cache, &self.findings, &current)
                }
                _ => {}
            }
            let wait = match &outcome {
                Ok(wait) => TICK.min(*wait),
                Err(error) if error.cause == Cause::Conflict => PACE,
                Err(_) => TICK,
            };
            drop(cache);
            tokio::select! {
                () = key_changed.notified() => {}
                () = live.marked.notified() => {}
                () = self.alarms.changed.notified() => {}
                _ = link.changed() => {}
                Ok(()) = settings.changed() => {}
                () = sleep(wait) => {}
            }
            sleep_until(started + PACE).await;
        }
    }

    /// Gives up the leader's turn, so that the next instance need not wait for it.
    pub async fn resign(&self) {
        let scope = self.alarms.scope.borrow().name.clone();
        self.resign_from(&scope).await;
    }

    async fn resign_from(&self, scope: &str) {
        let stored = self.alarms.store.alarms().in_scope(scope);
        if stored.head().await.is_ok_and(|head| head.leader.as_ref() == Some(&self.name)) {
            let _ = stored.keep_leading(&self.name, false).await;
        }
    }

    fn note_fault(&mut self, fault: Option<&Error>, logged: &mut Option<Cause>) {
        if let Some(fault) =
            fault.filter(|fault| !fault.is_outage() && *logged != Some(fault.cause))
        {
            warn!("alarms are not stored or sent: {fault}");
        }
        *logged = fault.map(|fault| fault.cause);
        // Readings that are refused for want of permission were never meant to come.
        if fault.is_some_and(|fault| fault.cause != Cause::Denied) {
            self.cut_off_at.get_or_insert_with(now_ms);
        }
    }

    /// Tells the devices of the time in which Redis took no readings, so that their silence then
    /// raises no alarm.
    fn note_gap(&mut self, cache: &AlarmCache) {
        let is_refused =
            cache.refusal.as_ref().is_some_and(|refusal| refusal.cause != Cause::Denied)
                || matches!(self.alarms.health.now().redis, LinkState::Degraded { .. });
        let now = now_ms();
        let since = if is_refused {
            Some(*self.cut_off_at.get_or_insert(now))
        } else {
            self.cut_off_at.take()
        };
        if let Some(from) = since {
            self.alarms.fleet.note_gap(Gap { from, until: now });
        }
    }

    /// Reads, inspects and saves once. Returns the time until a finding is due to change.
    async fn round(&mut self, cache: &mut AlarmCache, settings: &Settings) -> Result<Duration> {
        let store = &self.alarms.store;
        let had_scope = self.comparison.has_scope();
        self.comparison.update(self.alarms, &settings.digests).await?;
        let scope = self.alarms.scope.borrow().clone();
        if scope != *cache.scope() {
            self.change_scope(cache, &scope, settings, had_scope).await;
        }
        let has_other_scopes = !scope.other_names.is_empty();
        self.alarms.fleet.judge_again_by(has_other_scopes.then(|| settings.rules.clone()));
        let stored = store.alarms().in_scope(&scope.name);
        if cache.refusal.is_some() && self.renew_at <= Instant::now() {
            self.renew_at = Instant::now() + TICK;
            if stored.keep_leading(&self.name, true).await.is_ok() {
                cache.invalidate();
            }
        }
        let may_lead = cache.refresh(store).await?.is_none_or(|leader| leader == self.name);
        if cache.is_carrying() && cache.refusal.is_none() {
            cache.save_carried(store).await?;
        }
        self.alarms.live.note_verdicts(cache.open.verdicts_of_panels());
        self.note_gap(cache);
        let is_inspection_due = self.inspect_at <= Instant::now();
        let wait = match is_inspection_due {
            true => self.inspect(cache, settings).await?,
            false => self.inspect_at.saturating_duration_since(Instant::now()),
        };
        if !may_lead || !self.comparison.has_scope() {
            return Ok(wait);
        }
        // After the inspection, so that they hold every change that it saw.
        let started = Instant::now();
        while scope.takes_level_changes() && self.take_level_changes(cache, settings).await? {
            // A flood must not hold up the banner, or an acknowledgement.
            if started.elapsed() > LONGEST_ROUND {
                return Ok(Duration::ZERO);
            }
        }
        if is_inspection_due {
            let now = now_ms();
            let AlarmCache { open, mutes, .. } = &mut *cache;
            open.settle(&self.findings, now, |key, level| {
                settings.is_muted(key, level, mutes, now)
            });
        }
        if cache.has_unsaved() {
            self.save(cache, settings).await?;
        } else if !cache.open.by_key.is_empty()
            && cache.refusal.is_none()
            && self.renew_at <= Instant::now()
        {
            self.renew_at = Instant::now() + TICK;
            let refusal = stored.keep_leading(&self.name, true).await.err();
            cache.refusal = refusal.filter(is_refusal);
        }
        Ok(wait)
    }

    /// With `had_scope`, the open alarms may go along, and are then not sent again.
    async fn change_scope(
        &self,
        cache: &mut AlarmCache,
        scope: &Scope,
        settings: &Settings,
        had_scope: bool,
    ) {
        if scope.name != cache.scope().name {
            self.resign_from(&cache.scope().name).await;
        }
        // A receiver that the scope it leaves does not have must still be told.
        let has_same_receivers = settings.digests.receivers.is_subset(&scope.main_receivers);
        let is_moving = !scope.other_names.contains(&cache.scope().name);
        cache.set_scope(scope.clone(), had_scope && (is_moving || has_same_receivers));
    }

    async fn save(&mut self, cache: &mut AlarmCache, settings: &Settings) -> Result<()> {
        if cache.refusal.is_some() {
            cache.take_changes();
            return Ok(());
        }
        cache.save(&self.alarms.store, Some(&self.name), &settings.addressees).await?;
        self.renew_at = Instant::now() + TICK;
        self.alarms.message_queued.notify_one();
        Ok(())
    }

    async fn inspect(&mut self, cache: &AlarmCache, settings: &Settings) -> Result<Duration> {
        let Alarms { store, fleet, health, live, .. } = self.alarms;
        let displays = store.displays().all().await?;
        let mut inspection = Inspection {
            findings: Findings::new(),
            open: &cache.open,
            started_at: self.started_at,
            last_gap: None,
            now: now_ms(),
            lost_at: HashMap::new(),
            earlier_lost_at: &self.lost_at,
            has_devices_in_grace: false,
        };
        let (took, wait) = fleet
            .survey(&settings.rules, |mut survey| {
                let started = Instant::now();
                inspection.now = survey.now;
                inspection.devices(&mut survey, &settings.rules);
                (started.elapsed(), survey.expires_in())
            })
            .await?;
        inspection.panels(&settings.titles, live);
        inspection.displays(&displays);
        inspection.loss();
        inspection.links(&health.now());
        self.findings = inspection.findings;
        self.lost_at = inspection.lost_at;
        self.inspect_at = Instant::now() + (took * INSPECTION_REST_FACTOR).min(2 * TICK);
        Ok(wait)
    }

    /// Turns a batch of the devices' stored level changes into alarms. Returns whether more may
    /// wait.
    async fn take_level_changes(
        &mut self,
        cache: &mut AlarmCache,
        settings: &Settings,
    ) -> Result<bool> {
        let devices = self.alarms.store.devices();
        let saves = devices.level_changes_after(cache.level_changes_up_to, CHANGES_A_SAVE).await?;
        let mut has_more = saves.len() == CHANGES_A_SAVE;
        for SavedLevelChanges { version, json } in &saves {
            if cache.open.unsaved.len() >= CHANGES_A_SAVE {
                has_more = true;
                break;
            }
            if let Ok(changes) = serde_json::from_slice(json) {
                self.apply_level_changes(changes, cache, settings);
            }
            cache.level_changes_up_to = *version;
        }
        if !saves.is_empty() {
            self.save(cache, settings).await?;
            if cache.refusal.is_none() {
                devices.drop_level_changes(cache.level_changes_up_to).await?;
            }
        }
        Ok(has_more)
    }

    fn apply_level_changes(
        &mut self,
        LevelChanges { device, metric, unit, changes }: LevelChanges,
        cache: &mut AlarmCache,
        settings: &Settings,
    ) {
        for LevelChange { at, value, verdict } in changes {
            let device = device.clone();
            let metric = metric.clone();
            let unit = unit.clone();
            let reading = Reading { device, metric, value, unit, ts: None, late: false };
            // An instance with other limits may have saved it.
            let is_own_verdict = || {
                let profile = settings.rules.catalog.profile(&reading.device);
                let limits = profile.limits(&reading.metric);
                limits.is_some_and(|own| {
                    own.verdict(&cell(&reading.value), verdict).level == verdict.level
                })
            };
            if !cache.scope().other_names.is_empty() && !is_own_verdict() {
                continue;
            }
            let key = Key::of_metric(&reading);
            let alarm = alarm_of(&reading, verdict, at, &settings.rules);
            let ending = ending_of(&reading, &settings.rules);
            match &alarm {
                Some(alarm) => {
                    let is_muted = settings.is_muted(&key, alarm.level, &cache.mutes, now_ms());
                    cache.open.mark(&key, alarm, is_muted);
                }
                None => cache.open.end(&key, ending, at),
            }
            // The last inspection may be older than this.
            let finding =
                alarm.map_or(Finding::Ended(ending), |alarm| Finding::Marked(alarm.into()));
            self.findings.insert(key, finding);
        }
    }
}
