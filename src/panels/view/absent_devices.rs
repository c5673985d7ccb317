//! What a panel over devices says of those that it cannot hear, or cannot find.

use std::{collections::HashSet, sync::Arc};

use super::View;
use crate::base::message;
use crate::rows::{Filter, Reduce, Row, Steps, keeps, text_of};
use crate::sources::readers::devices::{AWAITED, CUT_OFF, LACKING};
use crate::sources::{Builtin, Freshness, Source};
use crate::store::Cause;

/// The fields that say which devices are meant, whatever their state.
const IDENTITY: [&str; 3] = ["name", "id", "group"];

impl View<'_> {
    pub(super) fn is_of_devices(&self) -> bool {
        matches!(self.query.source, Some(Source::From(Builtin::Devices | Builtin::Metric(_))))
    }

    /// Counts the devices that a total lacks, and notes any that a lost broker has cut off.
    /// Returns false if `where` means none of the devices, whose total is then not 0.
    pub(super) fn note_absences(&mut self, steps: &Steps) -> bool {
        if !self.is_of_devices() || self.part.rows.is_empty() {
            return true;
        }
        let mut identity: Filter = steps.filter.clone();
        identity.retain(|name, _| IDENTITY.iter().any(|field| field.eq_ignore_ascii_case(name)));
        let is_meant = keeps(&identity, self.moment());
        let [id, cut_off, lacking] = ["id", CUT_OFF, LACKING].map(Into::into);
        let meant = Vec::from_iter(self.part.rows.iter().filter(|row| is_meant(row)));
        let last_heard = meant.iter().filter_map(|row| row.get(&cut_off)?.as_i64()).max();
        let is_of_state = self.query.shows_a_metric()
            || self.query.source == Some(Source::From(Builtin::Devices));
        if is_of_state && steps.reduce.is_some_and(|how| how != Reduce::Count) {
            let ids = meant.iter().filter(|row| row.has(&lacking)).filter_map(|row| row.get(&id));
            self.caveats.lacking = HashSet::<_>::from_iter(ids.map(text_of)).len();
        }
        let online = "online".into();
        self.has_absent |= meant
            .iter()
            .any(|row| row.has(&lacking) || row.get(&online).is_some_and(|online| *online == 0));
        if meant.is_empty() {
            self.caveats.absence = Some(message!("`where` names no device of {}", self.source()));
        }
        let is_any_meant = !meant.is_empty();
        if last_heard.is_some() {
            let reason = message!("the MQTT broker is lost, so its devices cannot be heard");
            self.depend_on(Freshness::stale(last_heard, Cause::Broker, reason));
        }
        is_any_meant
    }

    /// When the last one stopped of its devices that have yet to report after keywall's downtime.
    pub(super) fn awaited_since(&self) -> Option<i64> {
        let is_kept = keeps(&self.query.steps.filter, self.moment());
        let stopped_at = |row: &Arc<Row>| row.exactly(AWAITED).filter(|_| is_kept(row))?.as_i64();
        self.part.rows.iter().filter_map(stopped_at).max()
    }

    /// Whether a row's missing value is already accounted for as a silent device's.
    pub(super) fn is_lacking(&self, row: &Row) -> bool {
        self.is_of_devices() && row.has(&LACKING.into())
    }
}
