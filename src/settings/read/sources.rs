//! The settings that name a source: a panel's own, or one in its `with`.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::pulls::{PullSettings, STRAY_DATE};
use crate::base::calendar::Timeframe;
use crate::base::tree::{Result, Table};
use crate::base::{Encoding, Name, message};
use crate::rows::Field;
use crate::sources::dated::{DateFormat, Dated};
use crate::sources::pull::{Fetch, Pull, Upstream};
use crate::sources::{Builtin, Pattern, ReadAs, Source};
use crate::store::Key;

/// The settings that say where a panel's rows come from.
#[derive(Deserialize, JsonSchema)]
pub struct SourceSettings {
    key: Option<Key>,
    keys: Option<Pattern>,
    list: Option<Name>,
    from: Option<Builtin>,
    #[schemars(extend("format" = "metric"))]
    metric: Option<String>,
    encoding: Option<Encoding>,
    read_as: Option<ReadAs>,
    rows: Option<Field>,
    date: Option<DateFormat>,
}

/// A source, and the field whose elements are its rows.
pub struct NamedSource {
    pub source: Option<Source>,
    pub rows_at: Option<Field>,
}

/// `upstream` is the table's connection, unless that is a Redis.
pub fn read_source(
    kind: &str,
    table: &mut Table,
    upstream: Option<&Arc<Upstream>>,
    timeframe: &Timeframe,
) -> Result<NamedSource> {
    let mut written: SourceSettings = table.take_struct()?;
    let rows_at = written.rows.take();
    let asked: PullSettings = table.take_struct()?;
    if asked.body.is_some() && table.location_of("body").is_in_console() {
        let cause = message!("`body` can only be set in the settings file");
        return Err(table.location_of("body").mistake(cause));
    }
    let date = written.date.take();
    let pull = asked.resolve_over(upstream, rows_at.clone(), timeframe, date.clone());
    let source = written.into_source(pull.map_err(|cause| table.mistake(cause))?, kind, table)?;
    let source = match (source, date) {
        (source @ Some(Source::Pulled(_)), _) | (source, None) => source,
        (Some(template), Some(format)) if template.has_date_placeholder() => {
            let dated = Dated::new(template, format, timeframe);
            Some(Source::Dated(dated.map_err(|cause| table.mistake(cause))?.into()))
        }
        _ => return Err(table.location_of("date").mistake(STRAY_DATE)),
    };
    // A chart's `counter` is for the values that it records.
    let adds_up =
        timeframe.over.is_some() && source.as_ref().is_some_and(Source::follows_the_calendar);
    if adds_up && kind != "chart" && table.node().get("counter").is_some() {
        let cause = message!(
            "this source gives the period's own figure, so there is no `counter` to follow"
        );
        return Err(table.location_of("counter").mistake(cause));
    }
    // A chart's `compare` draws what it recorded yesterday.
    let asks_for_earlier = kind != "chart" && table.node().get("compare").is_some();
    if let Some(Source::Pulled(pull)) = source.as_ref().filter(|_| asks_for_earlier)
        && let Fetch::OfPeriod(fetch) = &pull.fetch
    {
        fetch.check_can_compare().map_err(|cause| table.location_of("compare").mistake(cause))?;
    }
    Ok(NamedSource { source, rows_at })
}

impl SourceSettings {
    fn into_source(self, pull: Option<Pull>, kind: &str, table: &Table) -> Result<Option<Source>> {
        let sources = [
            ("key", self.key.map(Source::Key)),
            ("keys", self.keys.map(Source::Keys)),
            ("list", self.list.map(Source::List)),
            ("from", self.from.map(Source::From)),
            ("connection", pull.map(|pull| Source::Pulled(Arc::new(pull)))),
        ];
        let mut given = sources.into_iter().filter_map(|(name, source)| Some((name, source?)));
        let first = given.next();
        let others = Vec::from_iter(given.map(|(name, _)| name));
        // A file from release 0.1.0 may give `featured` both `key` and `list`, and the key counts.
        let is_allowed =
            others.is_empty() || (kind == "featured" && !others.contains(&"connection"));
        if let Some((name, _)) = first.as_ref().filter(|_| !is_allowed) {
            let cause =
                message!("give only one of `key`, `keys`, `list`, `from`, `sql` and `path`");
            return Err(table.location_of(name).mistake(cause));
        }
        let mut source = first.map(|(_, source)| source);
        if let Some(encoding) = self.encoding {
            let cause = message!("`encoding` goes only with `key`, `keys` or `list`");
            let encoded = source.and_then(|source| source.encoded(encoding));
            source = Some(encoded.ok_or_else(|| table.location_of("encoding").mistake(cause))?);
        }
        if let Some(read_as) = self.read_as {
            let cause = message!("`read_as` goes only with `key` or `keys`");
            let read = source.and_then(|source| source.read_as(read_as));
            source = Some(read.ok_or_else(|| table.location_of("read_as").mistake(cause))?);
        }
        if let Some(metric) = self.metric {
            if source != Some(Source::From(Builtin::Devices)) {
                let cause = message!("`metric` goes only with from = \"devices\"");
                return Err(table.location_of("metric").mistake(cause));
            }
            source = Some(Source::From(Builtin::Metric(metric.trim().to_owned())));
        }
        Ok(source)
    }
}
