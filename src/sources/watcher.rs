//! The one loop that watches and reads. It runs once for each source, for all of its panels.

use std::collections::BTreeSet;
use std::{ops::Range, panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures_util::FutureExt;
use tokio::time::{Instant, sleep, sleep_until};

use super::reader::{Reader, Request, USUAL_PACE};
use super::readers::reader_of;
use super::subscription::Channel;
use super::{Connection, Connections, Contents, Source, WallSettings, Want, Watch};
use crate::base::metrics::METRICS;
use crate::base::{Name, digest, now_ms};
use crate::history::ReadOrder;
use crate::store::changes::{Interest, Listener};
use crate::store::{Cause, Error, Result};

/// One unannounced change is a flush or a race. A run of them is a broken subscription.
const MISSES_TO_REPORT: u32 = 2;
/// How soon a period's end is noticed if the clock is set past it.
const LOOK_AT_THE_CLOCK: Duration = Duration::from_secs(1);

/// A source, with all that is needed to read it.
#[derive(Clone)]
pub struct Target {
    pub source: Source,
    /// `None` for keywall's own Redis.
    pub connection: Option<Name>,
    pub connections: Connections,
    pub settings: Arc<WallSettings>,
}

/// How often any source is read.
#[derive(Clone, Copy)]
pub struct Timing {
    /// The longest time between reads, since a flush sends no notification.
    pub reread_every: Duration,
    /// The shortest time between reads, whatever a reader's own pace.
    pub min_interval: Duration,
}

/// Reads one source for its subscribers.
pub struct Watcher {
    target: Target,
    reader: Box<dyn Reader>,
    channel: Arc<Channel>,
    /// The time that the reader is good for, if the source follows the calendar.
    period: Option<Range<i64>>,
}

/// Counts the changes that reads have found, and that Redis should have announced.
#[derive(Default)]
struct MissedChanges {
    last_digest: Option<u64>,
    count: u32,
}

impl Target {
    /// Targets with the same identity give the same contents, and so share a watcher.
    pub(super) fn identity(&self) -> u64 {
        let settings = (self.settings.digest, self.settings.zone_digest());
        let settings = self.source.depends_on_settings().then_some(settings);
        digest((&self.source, &self.connection, self.connections.identity(), settings))
    }

    fn own_connection(&self) -> &Connection {
        self.connections.of(&self.connection)
    }

    /// Reads it without watching it, and with no write, for the doctor and the console.
    pub async fn read_once(mut self, want: &Want) -> Result<Contents> {
        self.connections.pulls = None;
        let mut watcher = Watcher::new(self, Arc::default());
        // A pattern's first scan waits for the hint that every new listener gets.
        watcher.channel.changed_keys.note(None);
        let wants = BTreeSet::from([want.clone()]);
        loop {
            match watcher.read(&wants, false).await {
                Err(error) if error.cause == Cause::Scanning => sleep(USUAL_PACE).await,
                outcome => return outcome,
            }
        }
    }
}

impl Watcher {
    pub fn new(target: Target, channel: Arc<Channel>) -> Self {
        let now = now_ms();
        let period = target.source.unchanged_around(now);
        Self { reader: reader_of(&target.source, now), target, channel, period }
    }

    /// Each period starts as a new source does, with its own listeners and no missed changes.
    pub async fn run(mut self, timing: Timing) {
        loop {
            tokio::select! {
                biased;
                () = end_of(self.period.clone()) => {}
                () = self.follow(timing) => {}
            }
            let now = now_ms();
            self.period = self.target.source.unchanged_around(now);
            // A pull's keys stay the same, and its reader holds it.
            if matches!(self.target.source, Source::Dated(_)) {
                self.reader = reader_of(&self.target.source, now);
            }
        }
    }

    /// Reads on a hint, on a change of the connection, and after a while regardless.
    async fn follow(&mut self, timing: Timing) {
        let connection = self.target.own_connection().clone();
        let watches = self.reader.watches(connection.store.keys(), &self.target.settings);
        let listeners: Vec<_> = (watches.into_iter().flat_map(Watch::interests))
            .map(|(elsewhere, interest)| self.listen(elsewhere, interest))
            .collect();
        // A pattern looks for missed changes itself, in its audit.
        let counts_misses =
            !listeners.is_empty() && !matches!(self.target.source.place(), Source::Keys(_));
        let mut link = connection.store.link();
        let mut missed = MissedChanges::default();
        let mut was_announced = true;
        let mut checked = Instant::now();
        let mut is_period_unread = self.period.is_some();
        loop {
            METRICS.source_reads.inc();
            let started = Instant::now();
            // This goes by the clock, since the hints of a busy source never leave a pause.
            let is_check_due = checked.elapsed() >= timing.reread_every;
            if is_check_due || !self.reader.is_incremental() {
                checked = started;
            }
            let wants = self.channel.wants();
            link.mark_unchanged();
            let read = Some(ReadOrder::next());
            let outcome = tokio::select! {
                biased;
                outcome = self.read(&wants, is_check_due) => outcome,
                // A read of several commands need not time out once for each.
                _ = link.changed() => continue,
            };

            let mut next_read_in = timing.reread_every.saturating_sub(checked.elapsed());
            next_read_in = next_read_in.min(self.reader.next_scan_in().unwrap_or(Duration::MAX));
            if let Ok(contents) = &outcome {
                next_read_in = next_read_in.min(contents.expires_in.unwrap_or(Duration::MAX));
                let is_excused = was_announced || contents.digest_changes_with_time();
                if counts_misses && missed.are_too_many(contents.digest, is_excused) {
                    connection.changes.report_missed();
                }
            }
            // The time that a read waited for a lost Redis says nothing of what a read costs.
            let is_outage = outcome.as_ref().is_err_and(Error::is_outage);
            let read_time = if is_outage { Duration::ZERO } else { started.elapsed() };
            let pace = self.reader.pace(read_time).max(timing.min_interval);
            let outcome = outcome.map(|contents| Contents { read, ..contents });
            if is_period_unread {
                is_period_unread = outcome.is_err();
                self.channel.note_turn();
                self.channel.publish(outcome.or_else(|error| Ok(Contents::unknown(error, &wants))));
            } else {
                self.channel.publish(outcome);
            }

            was_announced = tokio::select! {
                biased;
                () = self.channel.wake.notified() => true,
                _ = link.changed() => true,
                () = sleep(next_read_in) => false,
            };
            if started.elapsed() < pace {
                sleep_until(started + pace).await;
            }
        }
    }

    /// Listens on the connection `elsewhere`, or else on the source's own.
    fn listen(&self, elsewhere: Option<Name>, interest: Interest) -> Listener {
        let connection = self.target.connections.of(&elsewhere.or(self.target.connection.clone()));
        let store = connection.store.clone();
        // A failed refresh writes too, so only the contents show that these are alive.
        let shows_life = !matches!(self.target.source.place(), Source::List(_) | Source::Pulled(_));
        let filter = self.reader.key_filter();
        let channel = self.channel.clone();
        connection.changes.listen_for_hints(vec![interest], move |hint| {
            if hint.key.zip(filter.as_ref()).is_some_and(|(key, is_own)| !is_own(key)) {
                return;
            }
            if shows_life {
                channel.note_activity(hint, &store);
            }
            channel.changed_keys.note(hint.key);
            channel.wake.notify_one();
        })
    }

    /// A bug in a reader must leave its panels marked, and not frozen and live.
    async fn read(&mut self, wants: &BTreeSet<Want>, is_check_due: bool) -> Result<Contents> {
        let connection = self.target.own_connection();
        let request = Request {
            connection,
            store: &connection.store,
            connections: &self.target.connections,
            settings: &self.target.settings,
            wants,
            changed_keys: &self.channel.changed_keys,
            is_check_due,
            wake: &self.channel.wake,
            release_rows: &|| self.channel.release(),
        };
        // The block also covers what a reader does before it returns its future.
        let read = async { self.reader.read(request).await };
        let outcome = AssertUnwindSafe(read).catch_unwind().await;
        let contents = outcome.unwrap_or_else(|_| {
            self.reader = reader_of(&self.target.source, now_ms());
            self.channel.changed_keys.note(None);
            Err(Error::bug())
        })?;
        Ok(Contents { counts_from: self.counts_from(), ..contents })
    }

    /// It goes by the reader's period, since the clock may have turned during the read.
    fn counts_from(&self) -> Option<i64> {
        let Source::Dated(dated) = &self.target.source else { return None };
        dated.counts_from(self.period.as_ref()?.start)
    }
}

/// Returns once the clock is outside the period, at either end.
async fn end_of(period: Option<Range<i64>>) {
    let Some(period) = period else { return std::future::pending().await };
    while let now = now_ms()
        && period.contains(&now)
    {
        sleep(Duration::from_millis((period.end - now) as u64).min(LOOK_AT_THE_CLOCK)).await;
    }
}

impl MissedChanges {
    /// Takes one read's digest. An excused read ends the run of misses.
    fn are_too_many(&mut self, digest: u64, is_excused: bool) -> bool {
        let has_changed = self.last_digest.replace(digest).is_some_and(|last| last != digest);
        self.count = if is_excused { 0 } else { self.count + u32::from(has_changed) };
        let are_too_many = self.count >= MISSES_TO_REPORT;
        if are_too_many {
            self.count = 0;
        }
        are_too_many
    }
}

#[cfg(test)]
mod tests {
    use futures_util::future::BoxFuture;

    use super::*;
    use crate::sources::Builtin;
    use crate::store::{Endpoint, Keys, Store};

    /// Panics before it has made its future.
    struct BrokenReader;

    impl Reader for BrokenReader {
        fn watches(&self, _: &Keys, _: &WallSettings) -> Vec<Watch> {
            Vec::new()
        }

        fn read<'a>(&'a mut self, _: Request<'a>) -> BoxFuture<'a, Result<Contents>> {
            panic!("a bug")
        }
    }

    #[tokio::test]
    async fn a_reader_that_panics_gives_an_error() {
        let keys = Keys::new("test");
        let settings = Arc::new(WallSettings::empty(&keys));
        let store = Store::new(Endpoint::unix("unused".as_ref()), keys, Default::default());
        let target = Target {
            source: Source::From(Builtin::Alarms),
            connection: None,
            connections: Connections::new(Connection::over(store, Default::default())),
            settings,
        };
        let mut watcher = Watcher {
            target,
            reader: Box::new(BrokenReader),
            channel: Arc::default(),
            period: None,
        };
        assert_eq!(watcher.read(&BTreeSet::new(), false).await.err(), Some(Error::bug()));
    }

    #[test]
    fn only_a_run_of_unannounced_changes_is_reported() {
        // A letter is one read's contents, and a capital one was announced.
        for (reads, reports) in [("Aaaa", 0), ("Abbb", 0), ("Abbc", 1), ("AbCd", 0), ("Abcde", 2)] {
            let mut missed = MissedChanges::default();
            let is_reported = |read: &u8| {
                missed.are_too_many(read.to_ascii_lowercase().into(), read.is_ascii_uppercase())
            };
            assert_eq!(reads.bytes().filter(is_reported).count(), reports, "{reads}");
        }
    }
}
