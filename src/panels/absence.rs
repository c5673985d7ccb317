//! What a panel over devices says of those that it cannot hear.

use super::View;
use crate::rows::{Filter, Row, Steps, keeps};
use crate::sources::devices::{CUT_OFF, LACKING};
use crate::sources::{Own, Source};
use crate::store::{Cause, Error, Result};

/// The fields that say which devices are meant, whatever their state.
const IDENTITY: [&str; 3] = ["name", "id", "group"];

impl View<'_> {
    pub fn is_of_devices(&self) -> bool {
        matches!(self.query.source, Some(Source::From(Own::Devices | Own::Metric(_))))
    }

    /// Counts the devices that a total lacks. A lost broker makes the panel stale, since its
    /// numbers would blame the devices.
    pub fn note_absences(&mut self, steps: &Steps) -> Result<()> {
        if !self.is_of_devices() {
            return Ok(());
        }
        let mut meant: Filter = steps.filter.clone();
        meant.retain(|name, _| IDENTITY.iter().any(|field| field.eq_ignore_ascii_case(name)));
        let count = |mark: &str| {
            let (mark, is_meant) = (mark.into(), keeps(&meant));
            self.part.rows.iter().filter(|row| row.has(&mark) && is_meant(row)).count()
        };
        if count(CUT_OFF) > 0 {
            return Err(Error::new(
                Cause::Broker,
                "the MQTT broker is lost, so its devices cannot be heard",
            ));
        }
        if steps.reduce.is_some() && self.query.shows_a_metric() {
            self.caveats.lacking = count(LACKING);
        }
        Ok(())
    }

    /// Whether a row's missing value is already accounted for as a silent device's.
    pub fn is_lacking(&self, row: &Row) -> bool {
        self.is_of_devices() && row.has(&LACKING.into())
    }
}
