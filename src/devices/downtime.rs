//! The times in which keywall could not receive readings. They do not count towards a device's
//! silence.
//!
//! `intake::stalls` notices stalls too, to mark the readings that waited as late. It needs a clock
//! that is never set, and ignores short stalls. Here every gap counts, in the epoch time that
//! readings are stored in.

use std::collections::VecDeque;
use std::time::Duration;

/// How often a running keywall notes that it runs.
pub const HEARTBEAT: Duration = Duration::from_millis(250);
/// A longer time between two heartbeats means that keywall stood still.
const STALL_MS: i64 = 1500;
/// For senders to connect again, and for what waited to be saved.
const RECOVERY_MS: i64 = 5000;
/// The most that is granted after a gap of unknown length.
pub const LONGEST_GRACE_MS: i64 = 600_000;
/// Past this, the two oldest count as one.
const MOST_GAPS: usize = 16;
/// A broker that is lost again within this time was not really back.
const FLAP_MS: i64 = 60_000;

/// A time in which keywall stood still, or Redis took no readings. In epoch ms.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gap {
    pub from: i64,
    pub until: i64,
}

/// When this instance was last without its broker.
#[derive(Clone, Copy)]
struct BrokerOutage {
    from: i64,
    until: Option<i64>,
}

/// When this instance stood still, or was without Redis or its broker.
#[derive(Clone, Default)]
pub struct Downtime {
    started_at: Option<i64>,
    last_heartbeat: Option<i64>,
    /// The oldest first. None overlap.
    gaps: VecDeque<Gap>,
    broker: Option<BrokerOutage>,
}

impl Gap {
    /// When a device with this `silent_after_ms` has had enough time after the gap to report again.
    pub fn grace_ends(self, silent_after_ms: i64) -> i64 {
        self.until.saturating_add(silent_after_ms.min(self.until - self.from + RECOVERY_MS))
    }
}

impl Downtime {
    pub fn note_heartbeat(&mut self, now: i64) {
        self.check_for_stall(now);
        self.last_heartbeat = Some(now);
    }

    /// After a stall any task may run first, so each survey calls this before it judges.
    pub fn check_for_stall(&mut self, now: i64) {
        self.started_at.get_or_insert(now);
        if let Some(from) = self.last_heartbeat.filter(|last| now - last > STALL_MS) {
            self.note_gap(Gap { from, until: now });
            self.last_heartbeat = Some(now);
        }
    }

    pub fn note_gap(&mut self, mut gap: Gap) {
        while let Some(overlapped) = self.gaps.back().filter(|last| last.until >= gap.from) {
            gap.from = gap.from.min(overlapped.from);
            self.gaps.pop_back();
        }
        self.gaps.push_back(gap);
        if self.gaps.len() > MOST_GAPS
            && let Some(oldest) = self.gaps.pop_front()
        {
            // Only their lengths add up: keywall could hear in between.
            self.gaps[0].from -= oldest.until - oldest.from;
        }
    }

    pub fn last_gap(&self) -> Option<Gap> {
        self.gaps.back().copied()
    }

    /// When a device has had enough time to report since the start, and since the last gap.
    pub fn grace_ends(&self, silent_after_ms: i64) -> Option<i64> {
        let patience = silent_after_ms.min(LONGEST_GRACE_MS);
        let after_gap = self.last_gap().map(|gap| gap.grace_ends(patience));
        self.started_at.map(|at| at + patience).max(after_gap)
    }

    /// When a device last heard at `heard_at` counts as silent: after `silent_after_ms`, plus any
    /// downtime within that.
    pub fn deadline(&self, heard_at: i64, silent_after_ms: i64) -> i64 {
        let mut deadline = heard_at.saturating_add(silent_after_ms);
        for gap in self.gaps.iter().filter(|gap| gap.until >= heard_at) {
            if gap.from < deadline {
                let unheard = gap.until - gap.from.max(heard_at);
                deadline = deadline.saturating_add(unheard).max(gap.grace_ends(silent_after_ms));
            }
        }
        deadline
    }

    pub fn note_broker(&mut self, is_up: bool, now: i64) {
        // With no broker from the start, nobody knows since when it has been gone.
        let start = BrokerOutage { from: i64::MIN, until: is_up.then_some(i64::MIN) };
        let BrokerOutage { from, until } = self.broker.unwrap_or(start);
        self.broker = Some(match until {
            _ if is_up => BrokerOutage { from, until: until.or(Some(now)) },
            Some(until) if until < now - FLAP_MS => BrokerOutage { from: now, until: None },
            _ => BrokerOutage { from, until: None },
        });
    }

    pub fn has_broker(&self) -> bool {
        self.broker.is_some()
    }

    /// When the broker last came back: `i64::MAX` while it is lost.
    pub fn broker_back_at(&self) -> i64 {
        self.broker.map_or(i64::MIN, |outage| outage.until.unwrap_or(i64::MAX))
    }

    /// Whether the broker's loss explains why nothing came by MQTT before `deadline`. After the
    /// broker's return, a device has its usual time to report.
    pub fn is_cut_off(&self, deadline: i64, silent_after_ms: i64, now: i64) -> bool {
        let Some(BrokerOutage { from, until }) = self.broker else { return false };
        match until {
            // One that reports only changes may have had one at any time.
            None => (deadline <= now && deadline > from) || silent_after_ms == i64::MAX,
            Some(until) => {
                (from..=now).contains(&deadline) && now < self.deadline(until, silent_after_ms)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn downtime_is_not_silence() {
        // In seconds. The device is heard at 100, and may be silent for 60.
        for (case, gaps, deadline) in [
            ("no gap", &[][..], 160),
            ("a gap before it was heard", &[(10, 90)], 160),
            ("a short gap", &[(110, 112)], 162),
            ("a gap that may have cost its report", &[(158, 161)], 169),
            ("a long gap", &[(150, 1000)], 1060),
            ("a gap after it fell silent", &[(170, 1000)], 160),
            ("two gaps", &[(150, 1000), (1050, 2000)], 2060),
            ("one gap, noted as it grew", &[(110, 111), (110, 112), (110, 113)], 163),
        ] {
            let mut downtime = Downtime::default();
            for (from, until) in gaps {
                downtime.note_gap(Gap { from: from * 1000, until: until * 1000 });
            }
            assert_eq!(downtime.deadline(100_000, 60_000), deadline * 1000, "{case}");
        }
    }

    #[test]
    fn a_stall_is_noted_once_by_whoever_runs_first() {
        let mut downtime = Downtime::default();
        downtime.note_heartbeat(1000);
        downtime.check_for_stall(2000);
        assert_eq!(downtime.last_gap(), None);
        downtime.check_for_stall(9000);
        downtime.note_heartbeat(9010);
        assert_eq!(downtime.gaps, [Gap { from: 1000, until: 9000 }]);
    }
}
