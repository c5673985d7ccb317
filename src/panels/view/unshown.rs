//! Limits judge every row of a panel, also those past its `limit` or on a later page.

use super::View;
use crate::rows::{Field, Level, Rows, Shape, Side, Style, Verdict, text_of};
use crate::sources::{MAX_ROWS, Source};
use crate::store::KeyType;

/// How much of a list or a zset must be read for the limits. Other sources are always read whole.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    /// Only what the panel shows.
    Shown,
    Whole,
    /// With this many rows it was too large to read.
    TooLarge(u64),
}

/// A field and the limits that it is held against.
#[derive(Clone, Copy)]
pub struct LimitedField<'a> {
    pub field: &'a Field,
    pub style: &'a Style,
}

impl View<'_> {
    /// The rows beyond `shown` that the kind must still judge. If some of those have not been read,
    /// this asks for another drawing with them all.
    pub fn rows_left_to_judge(&mut self, shown: &Rows, limits: &[LimitedField]) -> Rows {
        let rest = std::mem::take(&mut self.unshown);
        let Some(extent) = self.extent else { return Rows::new() };
        let limits = Vec::from_iter(limits.iter().filter(|limited| limited.style.can_mark()));
        if limits.is_empty() || !self.is_judging || self.is_the_rest_history(shown, &limits) {
            self.extent = Some(Extent::Shown);
            return Rows::new();
        }
        let is_read_in_part = matches!(self.contents.holds, Some(KeyType::List | KeyType::Zset));
        if is_read_in_part && self.query.rows_at.is_none() && self.query.steps.reduce.is_none() {
            let read = self.part.rows.len() + self.part.lost_rows;
            let unread = self.length.saturating_sub(read as u64);
            let has_more = unread > 0 || !rest.is_empty();
            let is_too_large = self.length > MAX_ROWS
                || matches!(extent, Extent::TooLarge(length) if self.length > length / 2);
            self.extent = Some(if has_more && self.ends_below_every_limit(shown, &limits) {
                Extent::Shown
            } else if is_too_large {
                // A cut read has said so already.
                if !self.part.is_cut {
                    self.caveats.unjudged = unread as usize;
                }
                if extent == Extent::Whole { Extent::Shown } else { extent }
            } else {
                Extent::Whole
            });
        }
        rest
    }

    /// Whether `limit` picks the latest rows of a log, and not some of many things' current states.
    /// It goes by the settings and the kind of row, never by their order, which may be chance.
    fn is_the_rest_history(&self, shown: &Rows, limits: &[&LimitedField]) -> bool {
        let holds = self.contents.holds;
        let Some(first) = shown.first().filter(|_| self.query.steps.limit.is_some()) else {
            return holds == Some(KeyType::Stream);
        };
        // A large amount can pass for an epoch time, but no limit is set on a time.
        let is_time = |field: &Field| {
            first.get(field).is_some_and(|cell| {
                let is_same = |limited: &&LimitedField| first.get(limited.field) == Some(cell);
                !limits.iter().any(is_same) && self.decoder.time_or_date(cell).is_some()
            })
        };
        let starts_with_digit = |field: &Field| {
            first
                .get(field)
                .is_some_and(|name| text_of(name).starts_with(|c: char| c.is_ascii_digit()))
        };
        let is_keywalls =
            matches!(self.query.source.as_ref().map(Source::place), Some(Source::List(_)));
        match (&self.query.steps.sort, holds) {
            (_, Some(KeyType::Stream)) => true,
            // Such names are dates, and this puts them newest first.
            (Some(sort), _) if sort.field.name().eq_ignore_ascii_case("name") => {
                sort.descends && starts_with_digit(&sort.field)
            }
            (_, None | Some(KeyType::Hash | KeyType::Set)) => false,
            (Some(sort), _) => sort.descends && is_time(&sort.field),
            (None, Some(KeyType::Zset)) => is_time(&"score".into()),
            (None, Some(KeyType::List)) if !is_keywalls => {
                first.shape == Shape::Bare
                    || first.fields().any(|(name, _)| is_time(&name[..].into()))
            }
            (None, _) => false,
        }
    }

    /// Whether this is the top of a ranking, whose last row shows that no lower one can be marked.
    fn ends_below_every_limit(&self, shown: &Rows, limits: &[&LimitedField]) -> bool {
        let sort = self.query.steps.sort.as_ref();
        let is_highest_first = self.part.first == 0
            // An unreadable row would make a short read end at another row than a whole one.
            && self.part.lost_rows == 0
            && sort.is_none_or(|sort| sort.descends && sort.field.name() == "value")
            && shown.iter().all(|row| row.is_ranked_by_value());
        let Some(last) = shown.last().filter(|_| is_highest_first) else { return false };
        // As if it were marked now, so that a row within its `margin` keeps its alarm.
        let marked = Verdict { level: Some(Level::Critical), alarm: Some(Side::High) };
        limits.iter().all(|LimitedField { field, style }| {
            ["value", "score"].contains(&field.name())
                && style.warn_below.or(style.critical_below).is_none()
                && style.states.is_none()
                && style.scale.is_none_or(|scale| scale > 0.0)
                && last.get(field).is_some_and(|cell| style.verdict(cell, marked).level.is_none())
        })
    }
}
