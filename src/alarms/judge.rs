//! The loop that turns findings into alarms. Every instance looks, and one at a time writes: their
//! views differ by moments, and two writers would raise and clear each other's alarms.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until};
use tracing::warn;

use super::book::{Book, CHANGES_A_SAVE, is_refusal};
use super::comparison::Comparison;
use super::findings::{Inquiry, ending_of, of_reading};
use super::ledger::{Finding, Findings};
use super::{Alarms, Key, Settings};
use crate::base::health::LinkState;
use crate::base::{Reading, now_ms, random_id};
use crate::devices::{Gap, LevelChange, LevelChanges};
use crate::rows::cell;
use crate::store::changes::{Changes, Interest};
use crate::store::devices::SavedLevelChanges;
use crate::store::{Cause, Error, KeyType, Result};

const PACE: Duration = Duration::from_millis(50);
const LONGEST_ROUND: Duration = Duration::from_millis(250);
/// Well within the time for which a judge keeps its turn.
const TICK: Duration = Duration::from_millis(1500);
/// Looking at every device takes about one part in this many of the time.
const SURVEY_REST_FACTOR: u32 = 100;

pub struct Judge<'a> {
    alarms: &'a Alarms,
    name: String,
    comparison: Comparison,
    started_at: i64,
    /// Since when Redis has taken no writes.
    cut_off_at: Option<i64>,
    lost_at: HashMap<Key, i64>,
    findings: Findings,
    survey_at: Instant,
    renew_at: Instant,
}

impl<'a> Judge<'a> {
    pub fn new(alarms: &'a Alarms, instance: String) -> Self {
        Self {
            alarms,
            name: random_id(),
            comparison: Comparison::new(instance),
            started_at: now_ms(),
            cut_off_at: None,
            lost_at: HashMap::new(),
            findings: Findings::new(),
            survey_at: Instant::now(),
            renew_at: Instant::now(),
        }
    }

    pub async fn run(&mut self, changes: &Changes) {
        let Alarms { store, live, .. } = self.alarms;
        let (hinted, _listener) = changes.notify_on(vec![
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
            let mut book = self.alarms.book.lock().await;
            let outcome = self.round(&mut book, &current).await;
            let fault = outcome.as_ref().err().filter(|error| error.cause != Cause::Conflict);
            self.note_fault(fault.or(book.refusal.as_ref()), &mut logged);
            match fault {
                Some(fault) if book.refusal.is_none() || fault.is_outage() => {
                    live.publish(Err(fault.clone()))
                }
                _ if outcome.is_ok() || book.refusal.is_some() => {
                    self.alarms.publish(&book, &self.findings, &current)
                }
                _ => {}
            }
            let wait = if fault.is_some() {
                TICK
            } else {
                outcome.as_ref().map_or(PACE, |wait| TICK.min(*wait))
            };
            drop(book);
            tokio::select! {
                () = hinted.notified() => {}
                () = live.marked.notified() => {}
                () = self.alarms.changed.notified() => {}
                _ = link.changed() => {}
                Ok(()) = settings.changed() => {}
                () = sleep(wait) => {}
            }
            sleep_until(started + PACE).await;
        }
    }

    /// So that the next instance need not wait for its turn.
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

    /// It goes on for as long as Redis takes no readings.
    fn note_gap(&mut self, book: &Book) {
        let is_refused =
            book.refusal.as_ref().is_some_and(|refusal| refusal.cause != Cause::Denied)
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

    /// Returns the time until a finding is due to change.
    async fn round(&mut self, book: &mut Book, settings: &Settings) -> Result<Duration> {
        let store = &self.alarms.store;
        let was_settled = self.comparison.may_judge();
        self.comparison.update(self.alarms, &settings.digests).await?;
        let scope = self.alarms.scope.borrow().clone();
        if scope != *book.scope() {
            if scope.name != book.scope().name {
                self.resign_from(&book.scope().name).await;
            }
            // A receiver that the scope it leaves does not have must still be told.
            let has_same_receivers = settings.digests.receivers.is_subset(&scope.main_receivers);
            let is_moving = !scope.other_names.contains(&book.scope().name);
            book.set_scope(scope.clone(), was_settled && (is_moving || has_same_receivers));
        }
        let has_rivals = !scope.other_names.is_empty();
        self.alarms.fleet.judge_again_by(has_rivals.then(|| settings.rules.clone()));
        let stored = store.alarms().in_scope(&scope.name);
        if book.refusal.is_some() && self.renew_at <= Instant::now() {
            self.renew_at = Instant::now() + TICK;
            if stored.keep_leading(&self.name, true).await.is_ok() {
                book.forget();
            }
        }
        let is_mine = book.refresh(store).await?.is_none_or(|judge| judge == self.name);
        if book.is_carrying() && book.refusal.is_none() {
            book.save_carried(store).await?;
        }
        self.alarms.live.note_verdicts(book.ledger.verdicts_of_panels());
        self.note_gap(book);
        let is_survey_due = self.survey_at <= Instant::now();
        let wait = match is_survey_due {
            true => self.survey(book, settings).await?,
            false => self.survey_at.saturating_duration_since(Instant::now()),
        };
        if !is_mine || !self.comparison.may_judge() {
            return Ok(wait);
        }
        // After the survey, so that they hold every change that it saw.
        let started = Instant::now();
        while scope.takes_swings() && self.take_swings(book, settings).await? {
            // A flood must not hold up the banner, or an acknowledgement.
            if started.elapsed() > LONGEST_ROUND {
                return Ok(Duration::ZERO);
            }
        }
        if is_survey_due {
            let now = now_ms();
            let Book { ledger, mutes, .. } = &mut *book;
            ledger.settle(&self.findings, now, |key, level| {
                settings.is_muted(key, level, mutes, now)
            });
        }
        if book.has_unsaved() {
            self.save(book, settings).await?;
        } else if !book.ledger.open.is_empty()
            && book.refusal.is_none()
            && self.renew_at <= Instant::now()
        {
            self.renew_at = Instant::now() + TICK;
            let refusal = stored.keep_leading(&self.name, true).await.err();
            book.refusal = refusal.filter(is_refusal);
        }
        Ok(wait)
    }

    async fn save(&mut self, book: &mut Book, settings: &Settings) -> Result<()> {
        if book.refusal.is_some() {
            book.take_changes();
            return Ok(());
        }
        book.save(&self.alarms.store, Some(&self.name), &settings.addressees).await?;
        self.renew_at = Instant::now() + TICK;
        self.alarms.sent.notify_one();
        Ok(())
    }

    async fn survey(&mut self, book: &Book, settings: &Settings) -> Result<Duration> {
        let Alarms { store, fleet, health, live, .. } = self.alarms;
        let displays = store.displays().all().await?;
        let mut inquiry = Inquiry {
            findings: Findings::new(),
            ledger: &book.ledger,
            started_at: self.started_at,
            last_gap: None,
            now: now_ms(),
            lost_at: (self.lost_at.clone(), HashMap::new()),
            has_excused: false,
        };
        let (took, wait) = fleet
            .survey(&settings.rules, |mut survey| {
                let started = Instant::now();
                inquiry.now = survey.now;
                inquiry.devices(&mut survey, &settings.rules);
                (started.elapsed(), survey.expires_in())
            })
            .await?;
        inquiry.panels(&settings.titles, live);
        inquiry.displays(&displays);
        inquiry.loss();
        inquiry.links(&health.now());
        self.lost_at = inquiry.lost_at.1;
        (self.findings, self.survey_at) =
            (inquiry.findings, Instant::now() + (took * SURVEY_REST_FACTOR).min(2 * TICK));
        Ok(wait)
    }

    /// Returns whether more may wait.
    async fn take_swings(&mut self, book: &mut Book, settings: &Settings) -> Result<bool> {
        let devices = self.alarms.store.devices();
        let saves = devices.level_changes_after(book.level_changes_up_to, CHANGES_A_SAVE).await?;
        let mut has_more = saves.len() == CHANGES_A_SAVE;
        for SavedLevelChanges { version, json } in &saves {
            if book.ledger.unsaved.len() >= CHANGES_A_SAVE {
                has_more = true;
                break;
            }
            if let Ok(swings) = serde_json::from_slice(json) {
                self.take(swings, book, settings);
            }
            book.level_changes_up_to = *version;
        }
        if !saves.is_empty() {
            self.save(book, settings).await?;
            if book.refusal.is_none() {
                devices.drop_level_changes(book.level_changes_up_to).await?;
            }
        }
        Ok(has_more)
    }

    fn take(
        &mut self,
        LevelChanges { device, metric, unit, changes }: LevelChanges,
        book: &mut Book,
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
            if !book.scope().other_names.is_empty() && !is_own_verdict() {
                continue;
            }
            let (key, alarm) = of_reading(&reading, verdict, at, &settings.rules);
            let ending = ending_of(&reading, &settings.rules);
            match &alarm {
                Some(alarm) => {
                    _ = book.ledger.mark(
                        &key,
                        alarm,
                        settings.is_muted(&key, alarm.level, &book.mutes, now_ms()),
                    )
                }
                None => book.ledger.end(&key, ending, at),
            }
            // The survey may be older than this.
            let finding =
                alarm.map_or(Finding::Ended(ending), |alarm| Finding::Marked(alarm.into()));
            self.findings.insert(key, finding);
        }
    }
}
