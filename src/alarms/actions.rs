//! What a person does to alarms: acknowledging, dismissing and muting them.

use super::mute::MAX_MUTES;
use super::open_alarms::{Finding, OpenAlarm};
use super::{AlarmCache, Alarms, Ending, Kind, Mute, Target, findings};
use crate::base::{Reading, message, now_ms};
use crate::rows::cell;
use crate::store::{Cause, Error, Result};

impl Alarms {
    /// Marks an alarm as seen, and returns whether it is open.
    pub async fn acknowledge(&self, id: &str) -> Result<bool> {
        self.update(|cache| cache.open.acknowledge(id)).await
    }

    /// Ends a metric's alarm, until its next reading that is past a limit, or a panel's whose value
    /// has stopped. Returns whether such a one is open.
    pub async fn dismiss(&self, id: &str) -> Result<bool> {
        let found = {
            let mut cache = self.cache.lock().await;
            cache.refresh(&self.store).await?;
            cache.open.by_key.values().find(|entry| entry.alarm.id == id).cloned()
        };
        match found {
            Some(entry) if entry.key.kind == Kind::Metric => self.dismiss_metric(entry).await,
            Some(entry) if entry.key.kind == Kind::Panel => self.dismiss_lapsed(entry).await,
            _ => Ok(false),
        }
    }

    /// Ends a panel's alarm only if its value has stopped, since it would else be raised again.
    async fn dismiss_lapsed(&self, OpenAlarm { key, alarm, .. }: OpenAlarm) -> Result<bool> {
        let end = |cache: &mut AlarmCache| {
            let is_open = cache.open.by_key.get(&key).is_some_and(|open| open.alarm.id == alarm.id);
            let finding = self.summary.lock().findings.get(&key).cloned();
            let may_end = is_open && matches!(finding, Some(Finding::Lapsed(_) | Finding::Unknown));
            if may_end {
                cache.open.end(&key, Ending::Dismissed, now_ms());
            }
            may_end
        };
        self.update(end).await
    }

    async fn dismiss_metric(&self, OpenAlarm { key, alarm, .. }: OpenAlarm) -> Result<bool> {
        let rules = self.settings.borrow().rules.clone();
        let profile = rules.catalog.profile(&key.subject);
        let limits = profile.limits(&key.part).unwrap_or_default();
        // A newer reading may be another trouble, which the person has not seen.
        let is_meant = |value| {
            let reading = Reading {
                device: key.subject.clone(),
                metric: key.part.clone(),
                value,
                unit: None,
                ts: None,
                late: false,
            };
            let verdict = limits.verdict(&cell(&reading.value), alarm.verdict());
            let present = findings::alarm_of(&reading, verdict, alarm.since, &rules);
            present.is_some_and(|present| present.has_cause_of(&alarm))
        };
        self.fleet.dismiss(&key.subject, &key.part, &limits, is_meant).await?;
        self.changed.notify_one();
        Ok(true)
    }

    pub async fn mutes(&self) -> Result<Vec<Mute>> {
        let mut cache = self.cache.lock().await;
        let now = now_ms();
        cache.refresh(&self.store).await?;
        Ok(cache.mutes.iter().filter(|mute| mute.until > now).cloned().collect())
    }

    /// It replaces any earlier mute of the same target.
    pub async fn mute(&self, mute: &Mute) -> Result<()> {
        let add = |cache: &mut AlarmCache| {
            cache.mutes.retain(|known| known.until > now_ms() && !known.target.is(&mute.target));
            let has_room = cache.mutes.len() < MAX_MUTES;
            if has_room {
                cache.mutes.push(mute.clone());
            }
            has_room
        };
        if self.update(add).await? {
            return Ok(());
        }
        let reason =
            message!("there may be at most {MAX_MUTES} mutes: mute a group instead", MAX_MUTES);
        Err(Error::new(Cause::Limit, reason))
    }

    /// Returns whether it was muted.
    pub async fn unmute(&self, target: &Target) -> Result<bool> {
        let remove = |cache: &mut AlarmCache| {
            let found =
                cache.mutes.iter().position(|mute| mute.until > now_ms() && mute.target.is(target));
            found.map(|found| cache.mutes.remove(found)).is_some()
        };
        self.update(remove).await
    }
}
