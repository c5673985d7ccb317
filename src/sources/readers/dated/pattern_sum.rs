//! A dated pattern over a period: a row for each name, with its keys of all the dates added up.

use std::{collections::BTreeSet, time::Duration};

use futures_util::future::BoxFuture;

use super::totals::Totals;
use crate::base::calendar::Show;
use crate::base::{digest, offload};
use crate::decode::Decoder;
use crate::rows::{Row, text_of};
use crate::sources::coverage::{Coverage, Date};
use crate::sources::dated::{Dated, KeyDate};
use crate::sources::reader::KeyFilter;
use crate::sources::readers::keys::{CELL_BYTES, PatternReader};
use crate::sources::{Contents, Part, Pattern, Reader, Request, WallSettings, Want, Watch};
use crate::store::{Keys, Result};

/// One scan finds the keys of every date, and after that only those that change are read.
pub struct PatternSumReader {
    pattern: Pattern,
    keys: PatternReader,
    dates: Vec<KeyDate>,
    show: Option<Show>,
    last: Option<Sum>,
}

/// The totals of one state of the keys.
struct Sum {
    /// Of those keys.
    digest: u64,
    part: Part,
    coverage: Coverage,
}

impl PatternSumReader {
    pub fn new(dated: &Dated, template: &Pattern, now: i64) -> Self {
        let dates = dated.dates(now);
        let pattern = template.on_dates(dates.iter().map(|date| date.text.clone()));
        let keys = PatternReader::new(pattern.clone());
        Self { pattern, keys, dates, show: dated.timeframe.show, last: None }
    }

    async fn read_sum(&mut self, request: Request<'_>) -> Result<Contents> {
        let wants = BTreeSet::from([Want::All]);
        let read = self.keys.read(Request { wants: &wants, ..request }).await?;
        let each = &read.parts[&Want::All];
        if each.is_cut {
            return Err(super::totals::too_large(&self.pattern.to_string()));
        }
        let decoder = &request.settings.rules.decoder;
        let sum = match self.last.take().filter(|last| last.digest == read.digest) {
            Some(sum) => sum,
            None => {
                offload::in_turn(each.rows.len() * CELL_BYTES, || self.sum_of(each, decoder)).await
            }
        };
        let digest = digest((sum.digest, self.dates[0].start));
        let contents = Contents {
            freshness: read.freshness.clone(),
            coverage: sum.coverage,
            ..Contents::whole(sum.part.clone(), request.wants, digest)
        };
        self.last = Some(sum);
        Ok(contents)
    }

    fn sum_of(&self, each: &Part, decoder: &Decoder) -> Sum {
        let mut totals = Totals::new(self.show);
        for row in each.rows.iter() {
            let name = row.exactly("@key").map(text_of).unwrap_or_default();
            totals.add(&name, &row.stored_value(), decoder);
        }
        let mut part = Part {
            unreadable: each.unreadable,
            unreadable_reason: each.unreadable_reason.clone(),
            ..Part::of(totals.values().map(|(name, value)| Row::of(value).named(name)))
        };
        totals.note_left_out(&mut part);
        let found =
            BTreeSet::from_iter(self.keys.known_keys().filter_map(|key| self.pattern.date_of(key)));
        let date =
            |date: &KeyDate| Date { start: date.start, has_key: found.contains(&date.text[..]) };
        let coverage = Coverage::of(&Vec::from_iter(self.dates.iter().map(date)));
        Sum { digest: each.digest, part, coverage }
    }
}

impl Reader for PatternSumReader {
    fn watches(&self, keys: &Keys, settings: &WallSettings) -> Vec<Watch> {
        self.keys.watches(keys, settings)
    }

    fn read<'a>(&'a mut self, request: Request<'a>) -> BoxFuture<'a, Result<Contents>> {
        Box::pin(self.read_sum(request))
    }

    fn key_filter(&self) -> Option<KeyFilter> {
        self.keys.key_filter()
    }

    fn is_incremental(&self) -> bool {
        true
    }

    fn next_scan_in(&self) -> Option<Duration> {
        self.keys.next_scan_in()
    }
}
