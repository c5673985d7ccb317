//! The text of a query, checked as far as can be done without its database.

use std::sync::Arc;

use super::{Engine, placeholders};
use crate::base::calendar::Timeframe;
use crate::base::{Message, ensure, message};
use crate::sources::pull::period::{self, End};

const MAX_BYTES: usize = 64 << 10;
/// A procedure may end its transaction and then write, so `CALL` is not among these.
const READING_WORDS: [&str; 5] = ["select", "with", "values", "table", "show"];

/// SQL that starts with a word that reads.
#[derive(Clone)]
pub struct Statement(Arc<str>);

impl Statement {
    /// No error quotes the text, since a mistake in the settings file is shown on the wall.
    pub fn new(written: &str) -> Result<Self, Message> {
        ensure!(written.len() <= MAX_BYTES, "`sql` may have at most {} KiB", MAX_BYTES >> 10);
        let is_ending = |sign: char| sign.is_whitespace() || [';', '；'].contains(&sign);
        let statement = Self(without_leading_comments(written).trim_end_matches(is_ending).into());
        ensure!(
            READING_WORDS.contains(&&*statement.first_word()),
            "keywall only reads, so `sql` must be one statement that starts with SELECT, WITH or SHOW"
        );
        let upper = statement.0.to_uppercase();
        let mut hints = upper.split("/*+").skip(1).filter_map(|rest| rest.split("*/").next());
        ensure!(
            !hints.any(|hint| hint.contains("MAX_EXECUTION_TIME") || hint.contains("SET_VAR")),
            "a hint in `sql` cannot set the server's limits; use `timeout`"
        );
        Ok(statement)
    }

    /// The ends of a period that it has placeholders for.
    pub fn ends(&self, engine: Engine) -> Vec<End> {
        placeholders::find(&self.0, engine).into_iter().map(|placeholder| placeholder.end).collect()
    }

    /// Fails for an end that seems to be meant, and would be sent as text.
    pub fn check_no_end_is_missed(&self, engine: Engine) -> Result<(), Message> {
        let quoted = placeholders::in_quotes(&self.0, engine);
        let has_last = quoted == Some(End::Last) || placeholders::has_last(&self.0, engine);
        ensure!(!has_last, "a query has no `:last`: write `< :to`");
        let Some(end) = quoted else { return Ok(()) };
        Err(message!("`{}` in quotes is only text: write it without them", end.name()))
    }

    /// With the period's ends at `now` in place of `:from` and `:to`.
    pub fn filled(&self, engine: Engine, timeframe: &Timeframe, now: i64) -> Self {
        let Some(ends) = timeframe.range(now) else { return self.clone() };
        let literal = |at| placeholders::literal(at, &timeframe.calendar.zone, engine);
        Self(period::fill(&self.0, &placeholders::find(&self.0, engine), &ends, literal).into())
    }

    /// Whether some of its rows may be totals of the others.
    pub fn has_subtotals(&self) -> bool {
        let words = self.words().to_uppercase().replace(" (", "(");
        ["WITH ROLLUP", " ROLLUP(", " CUBE(", "GROUPING SETS"]
            .iter()
            .any(|clause| words.contains(clause))
    }

    pub fn text(&self) -> &str {
        &self.0
    }

    /// The text, whatever its line breaks and indents.
    pub fn words(&self) -> String {
        Vec::from_iter(self.0.split_whitespace()).join(" ")
    }

    pub(super) fn first_word(&self) -> String {
        let start = self.0.trim_start_matches(|sign: char| sign == '(' || sign.is_whitespace());
        let mut words = start.split(|sign: char| !sign.is_alphanumeric() && sign != '_');
        words.next().unwrap_or_default().to_lowercase()
    }
}

/// They are not sent, so that no server can read one differently, as MySQL runs `/*! … */`.
fn without_leading_comments(mut text: &str) -> &str {
    loop {
        text = text.trim_start_matches(|sign: char| sign.is_whitespace() || sign == '\u{feff}');
        let end = match text.as_bytes() {
            [b'-', b'-', ..] | [b'#', ..] => "\n",
            [b'/', b'*', ..] => "*/",
            _ => return text,
        };
        text = text.split_once(end).map_or("", |(_, rest)| rest);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_statement_that_reads_is_taken() {
        for (written, sent) in [
            ("select 1", Some("select 1")),
            ("\u{feff}\n  SELECT 1 ;\r\n", Some("SELECT 1")),
            (
                "-- 今日产量\n/* a */ # b\nWITH a AS (SELECT 1) TABLE a；",
                Some("WITH a AS (SELECT 1) TABLE a"),
            ),
            ("( (SELECT 1) UNION (SELECT 2))", Some("( (SELECT 1) UNION (SELECT 2))")),
            ("SELECT*FROM t", Some("SELECT*FROM t")),
            ("/*! SET STATEMENT tx_read_only=0 FOR */ SELECT 1", Some("SELECT 1")),
            ("-- \rSELECT\nDROP TABLE t", None),
            ("/* SELECT */ DELETE FROM t", None),
            ("SET STATEMENT max_statement_time=0 FOR SELECT 1", None),
            ("CALL report()", None),
            ("COPY t TO STDOUT", None),
            ("SELECT /*+ max_execution_time(0) */ 1", None),
            ("selected", None),
            ("-- SELECT", None),
            ("", None),
        ] {
            let statement = Statement::new(written).ok();
            assert_eq!(statement.as_ref().map(Statement::text), sent, "{written}");
        }
    }
}
