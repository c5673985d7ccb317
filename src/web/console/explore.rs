//! Bounded looks at what data there is: which keys, and what rows one source gives.

use std::{sync::Arc, time::Duration};

use futures_util::future::join_all;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use tokio::time::{Instant, timeout};

use super::sample::{RowSample, SAMPLE_ROWS};
use super::suggest::{DatedKeys, Fitting, calendar_of, families, today_in};
use crate::base::calendar::{Over, Timeframe};
use crate::base::{
    Encoding, Message, Name, Period, ToMessage, ensure, message, natural_order, now_ms,
};
use crate::rows::Field;
use crate::settings::PullSettings;
use crate::sources::dated::{DateFormat, PLACEHOLDER, Unit};
use crate::sources::pull::{Fetch, Pull, Upstream};
use crate::sources::{
    Builtin, Connections, Pattern, ReadAs, Reads, Source, Target, WallSettings, Want,
};
use crate::store::inspect::{Cursor, ScanStep};
use crate::store::{Cause, Error, Key, Result, Store};

/// Each step goes through about 1,000 keys.
const SCAN_STEPS: usize = 100;
const SCAN_TIME: Duration = Duration::from_secs(2);
const READ_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_FOUND: usize = 60;
/// More keys than this under one pattern are one thing, and not each worth showing.
pub const MAX_SIBLINGS: usize = 12;
const MAX_NAME_BYTES: usize = 512;
/// How many of a dated key's days, or months, are tried for rows to show.
const DATES_TRIED: usize = 8;

/// Reads any of the wall's servers for the console, within limits of time and size.
pub struct Explorer {
    pub connections: Connections,
    pub common: Arc<WallSettings>,
}

/// A source, as a panel names it.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Place {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub connection: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keys: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub date: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub list: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub metric: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub encoding: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub read_as: Option<ReadAs>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sql: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    #[serde(skip_serializing)]
    pub timeout: Option<Period>,
    /// Read only to be refused, since a GET must not be sent in the place of a POST.
    #[serde(skip_serializing)]
    #[schemars(skip)]
    pub body: Option<Json>,
}

/// A source that a search has found.
#[derive(Serialize, JsonSchema)]
pub struct Found {
    pub source: Place,
    /// A key's type.
    pub holds: Option<&'static str>,
    /// How many keys were seen to fit a pattern.
    pub count: Option<usize>,
}

/// The outcome of a search for keys.
#[derive(Serialize, JsonSchema)]
pub struct KeySearch {
    pub items: Vec<Found>,
    pub is_complete: bool,
}

/// The names of one server's keys, but for keywall's own.
pub struct Scan {
    pub names: Vec<String>,
    pub is_complete: bool,
}

impl Place {
    /// The key or the pattern that a dated one is at some date.
    fn on(&self, date: &str) -> Self {
        let written = |name: &Option<String>| Some(name.as_ref()?.replace(PLACEHOLDER, date));
        Self { key: written(&self.key), keys: written(&self.keys), date: None, ..self.clone() }
    }

    fn source(&self) -> std::result::Result<Source, Message> {
        let source = match self {
            Self { key: Some(key), .. } => Source::Key(key.clone().into()),
            Self { keys: Some(keys), .. } => Source::Keys(Pattern::try_from(keys.clone())?),
            Self { list: Some(name), .. } => Source::List(name.clone()),
            Self { metric: Some(metric), .. } => {
                Source::From(Builtin::Metric(metric.trim().into()))
            }
            Self { from: Some(from), .. } => Source::From(serde_json::from_value(from[..].into())?),
            _ => return Err(message!("name a source with `key`, `keys`, `list` or `from`")),
        };
        let encoding =
            self.encoding.clone().map(Encoding::try_from).transpose()?.unwrap_or_default();
        let source = source.clone().encoded(encoding).unwrap_or(source);
        Ok(self.read_as.and_then(|read_as| source.clone().read_as(read_as)).unwrap_or(source))
    }
}

/// Each family's pattern, and its keys unless they are many.
fn dated_sources(dated: &DatedKeys, server: &Place) -> Vec<Found> {
    let mut found = Vec::new();
    for (pattern, members) in dated.families() {
        let place = Place { date: dated.format_of(members[0]), ..server.clone() };
        if members.len() > 1 {
            let source = Place { keys: Some(pattern), ..place.clone() };
            found.push(Found { source, holds: None, count: Some(members.len()) });
        }
        let keys = members.iter().filter(|_| members.len() <= MAX_SIBLINGS);
        found.extend(keys.map(|key| Found {
            source: Place { key: Some((*key).into()), ..place.clone() },
            holds: None,
            count: None,
        }));
    }
    found
}

impl Explorer {
    pub fn store(&self, connection: &Option<Name>) -> Result<&Store> {
        match connection {
            Some(name) if !self.common.remotes.contains_key(name) => Err(Error::new(
                Cause::WrongType,
                message!("there is no table [connections.{}]", name),
            )),
            _ => Ok(&self.connections.of(&self.or_default(connection)).store),
        }
    }

    fn or_default(&self, connection: &Option<Name>) -> Option<Name> {
        connection.clone().or(self.common.default_connection.clone())
    }

    /// Keeps the names that hold `text`, in any letter case.
    pub async fn scan(&self, connection: &Option<Name>, text: &str) -> Result<Scan> {
        let store = self.store(connection)?;
        let deadline = Instant::now() + SCAN_TIME;
        let text = text.to_lowercase();
        let mut names = Vec::new();
        let mut next = Some(Cursor::default());
        let mut steps = 0..SCAN_STEPS;
        while let Some(cursor) =
            next.filter(|_| steps.next().is_some() && Instant::now() < deadline)
        {
            let ScanStep { keys, next: after } = store.scan(&Key(Vec::new()), cursor).await?;
            next = after;
            let readable = keys.iter().filter_map(|key| key.name(Encoding::default()).ok());
            let is_wanted = |name: &str| {
                name.len() <= MAX_NAME_BYTES
                    && !store.keys().owns(name)
                    && name.to_lowercase().contains(&text)
            };
            names.extend(readable.filter(|name| is_wanted(name)).map(String::from));
        }
        names.sort_unstable();
        names.dedup();
        Ok(Scan { names, is_complete: next.is_none() })
    }

    /// Patterns and keys whose names hold `text`.
    pub async fn search(&self, connection: &Option<Name>, text: &str) -> Result<KeySearch> {
        let store = self.store(connection)?;
        let parts = text.split('*').flat_map(|part| part.split(PLACEHOLDER));
        let stem = parts.max_by_key(|part| part.len()).unwrap_or_default();
        let Scan { names, is_complete } = self.scan(connection, stem).await?;
        let place = Place { connection: connection.clone(), ..Place::default() };
        let mut patterns = Vec::new();
        let mut keys = Vec::new();
        let mut undated = names.clone();
        let today = today_in(&self.common);
        let dated = tokio::task::block_in_place(|| DatedKeys::take_from(&mut undated, today));
        for (pattern, members) in families(&undated) {
            if members.len() > 1 {
                patterns.push((pattern, Some(members.len())));
            }
        }
        let dated = dated_sources(&dated, &place);
        for (_, members) in families(&names) {
            keys.extend(members.iter().map(|name| (members.len() > MAX_SIBLINGS, *name)));
        }
        patterns.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        if text.contains('*') && patterns.iter().all(|(pattern, _)| pattern != text) {
            patterns.insert(0, (text.to_owned(), None));
        }
        // A key past the end of a scan that was cut short is still found by its whole name.
        keys.retain(|(has_many_siblings, name)| {
            *name != text && !(*has_many_siblings && text.is_empty())
        });
        let is_complete = is_complete
            && patterns.len().max(dated.len()) <= MAX_FOUND / 3
            && keys.len() < MAX_FOUND;
        keys.sort_by_key(|(has_many_siblings, _)| *has_many_siblings);
        keys.truncate(MAX_FOUND);
        keys.sort_by_cached_key(|(has_many_siblings, name)| {
            (*has_many_siblings, natural_order(name))
        });
        let typed = keys.iter().map(|(_, name)| *name);
        let typed =
            [text].into_iter().filter(|text| !text.is_empty()).chain(typed).map(|name| async {
                let kind = store.locate(&name.to_owned().into()).await.ok()??.kind;
                Some(Found {
                    source: Place { key: Some(name.to_owned()), ..place.clone() },
                    holds: Some(kind.name()),
                    count: None,
                })
            });
        let keys = join_all(typed).await;
        let patterns = patterns.into_iter().take(MAX_FOUND / 3).map(|(pattern, count)| Found {
            source: Place { keys: Some(pattern), ..place.clone() },
            holds: None,
            count,
        });
        let dated = dated.into_iter().take(MAX_FOUND / 3);
        let items = dated.chain(patterns).chain(keys.into_iter().flatten()).collect();
        Ok(KeySearch { items, is_complete })
    }

    /// `None` for a Redis.
    pub fn upstream(&self, connection: &Option<Name>) -> Option<&Arc<Upstream>> {
        self.common.upstreams.get(connection.as_ref()?)
    }

    /// Any `:from` and `:to` are those of the shortest period that its `date` can write.
    fn pull(&self, place: &Place) -> std::result::Result<Option<Pull>, Message> {
        ensure!(place.body.is_none(), "`body` can only be set in the settings file");
        let asked = PullSettings {
            sql: place.sql.clone(),
            path: place.path.clone(),
            timeout: place.timeout,
            ..PullSettings::default()
        };
        let rows_at = place.rows.as_deref().map(Field::from);
        let date = place.date.clone().map(DateFormat::try_from).transpose()?;
        let shortest = match date.as_ref().map(|date| date.unit) {
            Some(Unit::Year) => Over::Year,
            Some(Unit::Month) => Over::Month,
            _ => Over::Today,
        };
        let resolve = |over| {
            let calendar = calendar_of(&self.common);
            let timeframe = Timeframe { calendar, over, ..Timeframe::default() };
            let upstream = self.upstream(&place.connection);
            asked.clone().resolve_over(upstream, rows_at.clone(), &timeframe, date.clone())
        };
        // What only looks like an end, as in `mail:to`, is no mistake for a panel with no `over`.
        resolve(Some(shortest)).or_else(|mistake| resolve(None).map_err(|_| mistake))
    }

    /// What could be made of a sample. Each offer has the period that the sample is of, if any.
    pub fn fitting(&self, place: &Place, sample: &RowSample) -> Fitting {
        let mut fitting = Fitting::of(place, sample, &self.common);
        if let Ok(Some(Pull { fetch: Fetch::OfPeriod(fetch), .. })) = self.pull(place) {
            let numbers = fitting.numbers.iter_mut().flat_map(|choice| {
                [&mut choice.stat, &mut choice.gauge].into_iter().chain(&mut choice.chart)
            });
            for settings in fitting.panels.iter_mut().chain(numbers) {
                settings["over"] = fetch.timeframe.over.map(Over::name).into();
            }
        }
        fitting
    }

    /// The first rows. The error of a query or a request has its server's own words.
    pub async fn sample(&self, place: &Place) -> Result<RowSample> {
        let unfit = |cause| Error::new(Cause::WrongType, cause);
        if let Some(pull) = self.pull(place).map_err(unfit)? {
            return self.sample_pull(Arc::new(pull)).await;
        }
        let Some(date) = &place.date else { return self.sample_stored(place).await };
        let format = DateFormat::try_from(date.clone()).map_err(unfit)?;
        let calendar = calendar_of(&self.common);
        let mut at = now_ms();
        // A day's key is not there until its first write, and an earlier one shows what it will hold.
        for back in 0..DATES_TRIED {
            let dated = place.on(&format.write(at, &calendar.zone));
            let sample = self.sample_stored(&dated).await?;
            if !sample.rows.is_empty() {
                let earlier_key = dated.key.or(dated.keys).filter(|_| back > 0);
                return Ok(RowSample { earlier_key, ..sample });
            }
            at = format.unit.around(at, &calendar).start - 1;
        }
        Ok(RowSample::default())
    }

    async fn sample_stored(&self, place: &Place) -> Result<RowSample> {
        self.store(&place.connection)?;
        let source = place.source().map_err(|cause| Error::new(Cause::WrongType, cause))?;
        let connection =
            self.or_default(&place.connection).filter(|_| source.reads() == Reads::ForeignKeys);
        Ok(self.first_rows(source, connection, READ_TIMEOUT).await?.at(place.rows.as_deref()))
    }

    /// Asks the database or the service itself.
    pub async fn sample_pull(&self, pull: Arc<Pull>) -> Result<RowSample> {
        // It may first wait for another query, and has a time-out of its own.
        let patience = READ_TIMEOUT + 2 * pull.timing.timeout;
        let whole = self.first_rows(Source::Pulled(pull.clone()), None, patience).await?;
        // The reader has already gone into an array that `rows` names.
        let sample = match pull.rows_at.as_ref().filter(|_| whole.is_one_value) {
            Some(field) if !whole.rows.iter().all(|reply| reply.has(field)) => {
                let cause = message!("it has nothing at the place that `rows` names");
                return Err(Error::new(Cause::WrongType, pull.to_message().because(cause)));
            }
            Some(field) => whole.within_reply(field),
            None => whole,
        };
        Ok(RowSample { is_pulled: true, ..sample })
    }

    async fn first_rows(
        &self,
        source: Source,
        connection: Option<Name>,
        patience: Duration,
    ) -> Result<RowSample> {
        let want = Want::First(SAMPLE_ROWS);
        let target = Target {
            source,
            connection,
            connections: self.connections.clone(),
            settings: self.common.clone(),
        };
        let read = target.read_once(&want);
        let too_slow = |_| {
            Error::new(
                Cause::Limit,
                message!("its rows were not found within {time}", format!("{patience:?}")),
            )
        };
        let mut contents = timeout(patience, read).await.map_err(too_slow)??;
        let part = contents.parts.remove(&want).unwrap_or_default();
        part.refusal.map_or(Ok(()), Err)?;
        Ok(RowSample {
            holds: contents.holds,
            is_one_value: contents.is_one_value,
            length: contents.length,
            rows: part.rows.iter().take(SAMPLE_ROWS as usize).cloned().collect(),
            unreadable: part.unreadable_reason,
            shortfall: contents.shortfall,
            is_table: contents.is_table,
            ..RowSample::default()
        })
    }
}
