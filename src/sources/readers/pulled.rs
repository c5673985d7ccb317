//! The rows of a panel's own query or request, as a puller last stored them.

use std::{fmt, sync::Arc};

use futures_util::future::BoxFuture;
use serde::de::{Deserializer, IgnoredAny, SeqAccess, Visitor};
use serde_json::{Value as Json, value::RawValue};

use super::keys::Parser;
use crate::base::{Encoding, digest, now_ms, offload};
use crate::rows::{Field, Row, bare_number_in, number_in};
use crate::sources::contents::MAX_WEIGHT;
use crate::sources::pull::{Fetched, Hold, MAX_PULLED_BYTES, Pull, Selection, pending, select};
use crate::sources::{Contents, Freshness, MAX_ROWS, Part, Reader, Request, WallSettings, Watch};
use crate::store::lists::{List, RefreshRecord, Shortfall};
use crate::store::{KeyType, Keys, Result};

const PIECES_A_STEP: u64 = 4;
/// From this many rows, the old ones are let go before the new ones are parsed.
const MANY_ROWS: u64 = 5000;

/// `sql = "…"` or `path = "…"`.
pub struct PulledReader {
    pull: Arc<Pull>,
    hold: Option<Hold>,
    parsed: Option<Parsed>,
    /// Of the period that was last read, if the pull asks about one.
    period_start: Option<i64>,
}

/// The rows of one reply.
struct Parsed {
    /// Of the reply's JSON.
    digest: u64,
    part: Part,
    /// With the rows that a limit kept out of `part`.
    length: u64,
    /// The reply has no array at the place that `rows` names, so it is one row as a whole.
    is_one_value: bool,
    shortfall: Option<Shortfall>,
}

impl PulledReader {
    pub fn new(pull: Arc<Pull>) -> Self {
        Self { pull, hold: None, parsed: None, period_start: None }
    }

    /// Asks the source itself, and stores nothing. An error has the source's own words.
    async fn read_directly(&self, request: Request<'_>) -> Result<Contents> {
        let Fetched { json, shortfall, is_table, stated_total } =
            self.pull.fetch.run_once(self.pull.timing.timeout).await?;
        let contents = self.parse(&json, stated_total).await.contents(request);
        Ok(Contents {
            shortfall: shortfall.or(contents.shortfall),
            is_table,
            is_pulled: true,
            ..contents
        })
    }

    async fn read_stored(&mut self, request: Request<'_>) -> Result<Contents> {
        let stored = request.store.pulled(self.pull.fetch.id());
        let mut record = self.present_record(&stored).await?;
        while let Some(wanted) = record.digest
            && self.parsed.as_ref().is_none_or(|parsed| parsed.digest != wanted)
        {
            let json = read_pieces(&stored).await?;
            if digest((&json, record.stated_total)) == wanted {
                if self.parsed.take().is_some_and(|old| old.length >= MANY_ROWS) {
                    (request.release_rows)();
                }
                self.parsed = Some(self.parse(&json, record.stated_total).await);
                break;
            }
            // Either a run has replaced the pieces meanwhile, or Redis has evicted them.
            record = self.present_record(&stored).await?;
            record.digest.take_if(|digest| *digest == wanted);
        }
        let hold = self.hold.as_ref();
        match self.parsed.as_ref().filter(|_| record.digest.is_some()) {
            Some(parsed) => Ok(parsed.contents(request).into_pulled(&record, hold)),
            None => Err(match Contents::default().into_pulled(&record, hold).freshness {
                Freshness::Stale { error, .. } => error,
                _ => pending(),
            }),
        }
    }

    /// Rows of another period count as none.
    async fn present_record(&mut self, stored: &List<'_>) -> Result<RefreshRecord> {
        let start = self.pull.fetch.unchanged_around(now_ms()).map(|period| period.start);
        if std::mem::replace(&mut self.period_start, start) != start {
            self.hold.iter().for_each(Hold::wake_puller);
        }
        let record = stored.refresh_record().await?;
        Ok(match record.period_start == start {
            true => record,
            false => RefreshRecord { digest: None, deadline: None, ..record },
        })
    }

    async fn parse(&self, json: &str, stated_total: Option<u64>) -> Parsed {
        offload::in_turn(json.len(), || Parsed::of(json, self.pull.rows_at.as_ref(), stated_total))
            .await
    }
}

impl Reader for PulledReader {
    fn watches(&self, keys: &Keys, _: &WallSettings) -> Vec<Watch> {
        vec![Watch::ours(keys.pulled(self.pull.fetch.id()).part("meta"), &[KeyType::Hash])]
    }

    fn read<'a>(&'a mut self, request: Request<'a>) -> BoxFuture<'a, Result<Contents>> {
        Box::pin(async move {
            let Some(pulls) = &request.connections.pulls else {
                return self.read_directly(request).await;
            };
            self.hold.get_or_insert_with(|| pulls.hold(&self.pull, request.wake));
            self.read_stored(request).await
        })
    }
}

/// Pieces from two runs make text whose digest is that of neither.
async fn read_pieces(stored: &List<'_>) -> Result<String> {
    let mut json = Vec::new();
    let mut first = 0;
    loop {
        let run = stored.step(first, PIECES_A_STEP).await?;
        // Growing step by step would leave each smaller buffer behind for a while.
        let piece_bytes = run.items.first().map_or(0, Vec::len);
        let bytes_left =
            piece_bytes.saturating_mul(run.version.length.saturating_sub(first) as usize);
        json.reserve_exact(bytes_left.min(MAX_PULLED_BYTES));
        run.items.iter().for_each(|piece| json.extend_from_slice(piece));
        first += PIECES_A_STEP;
        if first >= run.version.length {
            return Ok(String::from_utf8(json).unwrap_or_default());
        }
    }
}

impl Parsed {
    fn of(json: &str, rows_at: Option<&Field>, stated_total: Option<u64>) -> Self {
        let mut parser = Parser::new(Encoding::default());
        let mut parsed = Self {
            digest: digest((json, stated_total)),
            part: Part::default(),
            length: 0,
            is_one_value: false,
            shortfall: None,
        };
        let Selection::Array { text, shortfall } = select(json, rows_at, stated_total) else {
            let row = parser.value(json.as_bytes()).map(Row::of);
            parser.finish(row).add_to(&mut parsed.part);
            return Self { length: 1, is_one_value: true, ..parsed };
        };
        let mut read = 0;
        let add = |element: &RawValue| {
            let row = parser.value(element.get().as_bytes()).map(Row::of).map(Row::compacted);
            let has_room = parser.weight <= MAX_WEIGHT && read < MAX_ROWS;
            if has_room {
                parser.finish(row).add_to(&mut parsed.part);
                read += 1;
            }
            has_room
        };
        let length = serde_json::Deserializer::from_str(text).deserialize_seq(Elements(add));
        parsed.length = length.unwrap_or_default();
        parsed.part.is_cut = read < parsed.length;
        name_the_value(&mut parsed.part);
        Self { shortfall, ..parsed }
    }

    fn contents(&self, request: Request) -> Contents {
        Contents {
            is_one_value: self.is_one_value,
            length: self.length,
            shortfall: self.shortfall,
            ..Contents::whole(self.part.clone(), request.wants, self.digest)
        }
    }
}

/// Gives each element of an array to a function until that returns false, and counts them all.
struct Elements<F>(F);

impl<'de, F: FnMut(&RawValue) -> bool> Visitor<'de> for Elements<F> {
    type Value = u64;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("array")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut array: A) -> std::result::Result<u64, A::Error> {
        let mut count = 0;
        while let Some(element) = array.next_element::<&RawValue>()? {
            count += 1;
            if !self.0(element) {
                break;
            }
        }
        while array.next_element::<IgnoredAny>()?.is_some() {
            count += 1;
        }
        Ok(count)
    }
}

/// A query names its own columns, so where only one can be meant, it also answers to `value`.
fn name_the_value(part: &mut Part) {
    let Some(field) = only_possible_value(&part.rows) else { return };
    for row in Arc::make_mut(&mut part.rows) {
        Arc::make_mut(row).take_as_value(&field);
    }
}

/// The only column, or the one of two that holds numbers while the other holds text.
fn only_possible_value(rows: &[Arc<Row>]) -> Option<String> {
    let first = rows.first()?;
    let names = Vec::from_iter(first.fields().map(|(name, _)| name).take(3));
    let is_alike = |row: &Arc<Row>| row.fields().map(|(name, _)| name).eq(names.iter().copied());
    if first.has(&"value".into()) || !rows.iter().all(is_alike) {
        return None;
    }
    let cells = |name: &str| {
        let cells = rows.iter().filter_map(|row| row.exactly(name));
        Vec::from_iter(cells.filter(|cell| !cell.is_null()))
    };
    let is_number = |cell: &&Json| number_in(cell).is_some();
    let is_text = |cell: &&Json| bare_number_in(cell).is_none();
    let is_value_beside = |value: &str, label: &str| {
        cells(value).iter().all(is_number) && cells(label).iter().any(is_text)
    };
    match names[..] {
        [only] => Some(only.clone()),
        [label, value] if is_value_beside(value, label) => Some(value.clone()),
        [value, label] if is_value_beside(value, label) => Some(value.clone()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_column_is_the_value_only_where_no_other_can_be() {
        for (json, value) in [
            (r#"[{"count":7}]"#, Some(json!(7))),
            (r#"[{"line":"A","tons":4.50},{"line":"B","tons":null}]"#, Some(json!("4.50"))),
            (r#"[{"tons":4,"day":"2027-01-02"}]"#, Some(json!(4))),
            (r#"[{"line":"A","Value":1}]"#, Some(json!(1))),
            (r#"[{"done":4,"planned":9}]"#, None),
            (r#"[{"line":"A","state":"open"}]"#, None),
            (r#"[{"line":"A","done":4,"planned":9}]"#, None),
            (r#"[{"a":1},{"b":2}]"#, None),
        ] {
            let parsed = Parsed::of(json, None, None);
            assert_eq!(parsed.part.rows[0].get(&"value".into()), value.as_ref(), "{json}");
        }
    }

    #[test]
    fn a_sum_over_no_rows_has_a_value_that_is_missing() {
        let row = &Parsed::of(r#"[{"sum":null}]"#, None, None).part.rows[0];
        assert!(row.has(&"value".into()) && row.get(&"value".into()).is_none());
    }

    #[test]
    fn rows_past_the_limit_are_counted_and_not_kept() {
        let parsed = Parsed::of(
            &format!("{{\"data\":[{}0]}}", "0,".repeat(60_000)),
            Some(&"data".into()),
            None,
        );
        assert_eq!(
            (parsed.part.rows.len(), parsed.length, parsed.part.is_cut),
            (50_000, 60_001, true)
        );
    }
}
