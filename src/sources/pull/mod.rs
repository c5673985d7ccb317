//! Pulls rows from databases, HTTP services and commands into Redis, where readers find them.
//!
//! A `Pull` says what to fetch and how often. While anything holds it, a `Puller` takes turns with
//! those of other instances to fetch it and to store the outcome.
//!
//! Invariant: nothing here writes to a database, and what is stored of a failure is only its
//! `Fault`. A server's own words go to the log, the doctor and the console, and never to a viewer.

mod envelope;
mod fault;
pub mod http;
mod links;
mod period;
mod puller;
mod pulls;
mod reply;
mod row_writer;
mod schedule;
mod selection;
pub mod sql;
mod upstream;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::{ops::Range, path::PathBuf, sync::Arc, time::Duration};

use jiff::tz::TimeZone;

use super::dated::DateFormat;
use super::lists::MAX_LIST_BYTES;
use crate::base::calendar::{Compare, Timeframe};
use crate::base::process::{Run, working_folder};
use crate::base::{Message, Name, Period, ToMessage, digest, ensure, message, now_ms};
use crate::rows::{Field, shortened};
use crate::store::Error;
use crate::store::lists::{Shortfall, TurnEnd};
pub use fault::{Failure, Fault, PENDING, pending};
use period::End;
pub use period::{NEEDS_OVER, NEEDS_TO};
pub use pulls::{Hold, Pulls, freshness_of};
pub use selection::{Selection, count_of, select};
pub use upstream::{Service, Upstream};

/// The most JSON that one query or request may give.
pub const MAX_PULLED_BYTES: usize = 16 << 20;
const EXCERPT_BYTES: usize = 80;
const SHORTEST_PERIOD: Duration = Duration::from_secs(1);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(600);

/// What to fetch, how often, and where its rows are in what comes back.
#[derive(Clone)]
pub struct Pull {
    pub fetch: Fetch,
    pub timing: Timing,
    pub rows_at: Option<Field>,
}

/// One query, request or command.
#[derive(Clone)]
pub enum Fetch {
    Sql {
        upstream: Arc<Upstream>,
        statement: sql::Statement,
        zone: TimeZone,
    },
    Http {
        upstream: Arc<Upstream>,
        request: http::Request,
    },
    /// `folder` is that of the settings file.
    Command {
        argv: Vec<String>,
        folder: PathBuf,
    },
    /// A query or a request that has `:from` or `:to`.
    OfPeriod(Arc<PeriodFetch>),
}

/// A fetch that is made anew for each run, with the ends of its period.
#[derive(Clone)]
pub struct PeriodFetch {
    /// With its placeholders.
    pub template: Fetch,
    pub timeframe: Timeframe,
    /// How a request writes the ends.
    pub format: DateFormat,
}

/// How often a pull runs, and for how long it may.
#[derive(Clone, Copy, PartialEq, Hash)]
pub struct Timing {
    pub every: Duration,
    pub timeout: Duration,
}

/// What one run gave.
#[derive(Debug)]
pub struct Fetched {
    /// Valid JSON. A table is an array of objects.
    pub json: String,
    pub shortfall: Option<Shortfall>,
    /// How many rows there are in all, by a header.
    pub stated_total: Option<u64>,
    /// Someone has chosen its columns and their order, as in a query or a CSV file.
    pub is_table: bool,
}

/// A `[lists.NAME]` table that fills its list.
#[derive(Clone)]
pub struct PulledList {
    pub pull: Arc<Pull>,
    /// Whether it is pulled though no panel reads it.
    pub is_always_needed: bool,
}

impl Fetched {
    fn document(json: String) -> Self {
        Self { json, shortfall: None, stated_total: None, is_table: false }
    }
}

impl Timing {
    /// For a query or a request that sets neither.
    pub const USUAL: Self =
        Self { every: Duration::from_secs(10), timeout: Duration::from_secs(10) };

    /// Whether a run that takes this long must rest beyond its period.
    pub fn is_too_short_for(self, took: Duration) -> bool {
        schedule::after_run(self, took, None).end == TurnEnd::Resting
    }

    /// For a query or a request.
    pub fn of(every: Option<Period>, timeout: Option<Period>) -> Result<Self, Message> {
        let every = every.map_or(Self::USUAL.every, |every| every.0);
        let timeout = timeout.map_or(Self::USUAL.timeout, |timeout| timeout.0);
        ensure!(every >= SHORTEST_PERIOD, message!("`every` must be 1s or more").about("every"));
        ensure!(
            timeout <= LONGEST_TIMEOUT,
            message!("`timeout` may be at most 10m").about("timeout")
        );
        Ok(Self { every, timeout })
    }
}

impl Fetch {
    pub fn upstream(&self) -> Option<&Arc<Upstream>> {
        match self {
            Self::Sql { upstream, .. } | Self::Http { upstream, .. } => Some(upstream),
            Self::Command { .. } => None,
            Self::OfPeriod(fetch) => fetch.template.upstream(),
        }
    }

    /// Whether its text names an end of a period. Only with an `over` is that replaced.
    pub fn has_placeholders(&self) -> bool {
        !self.ends().is_empty()
    }

    /// Whether it asks for all since `:from`. With only `:to` it asks for a running total, which is
    /// right for any period.
    pub fn is_open_ended(&self) -> bool {
        self.has_placeholders() && self.ends().iter().all(|end| *end == End::From)
    }

    pub fn has_last(&self) -> bool {
        self.ends().contains(&End::Last)
    }

    fn ends(&self) -> Vec<End> {
        match self {
            Self::Sql { upstream, statement, .. } => statement.ends(engine_of(upstream)),
            Self::Http { request, .. } => request.ends(),
            Self::Command { .. } => Vec::new(),
            Self::OfPeriod(fetch) => fetch.template.ends(),
        }
    }

    /// Fails for a `:from` or a `:to` that is written so that it would not be replaced.
    pub fn check_no_end_is_missed(&self) -> Result<(), Message> {
        match self.as_written() {
            Self::Sql { upstream, statement, .. } => {
                statement.check_no_end_is_missed(engine_of(upstream))
            }
            Self::Http { request, .. } => request.check_no_end_is_missed(),
            _ => Ok(()),
        }
    }

    /// As the settings have it, with any `:from` and `:to`.
    pub fn as_written(&self) -> &Self {
        if let Self::OfPeriod(fetch) = self { &fetch.template } else { self }
    }

    /// The time around `now` for which it asks about the same period, if it asks about one.
    pub fn unchanged_around(&self, now: i64) -> Option<Range<i64>> {
        let Self::OfPeriod(fetch) = self else { return None };
        Some(period::unchanged_around(&fetch.timeframe, now))
    }

    /// What is sent at `now`.
    pub fn at(&self, now: i64) -> Result<Self, Message> {
        let Self::OfPeriod(fetch) = self else { return Ok(self.clone()) };
        let PeriodFetch { template, timeframe, format } = &**fetch;
        let mut filled = template.clone();
        match &mut filled {
            Self::Sql { upstream, statement, .. } => {
                *statement = statement.filled(engine_of(upstream), timeframe, now);
            }
            Self::Http { upstream, request } => {
                let api = upstream.api().expect("settings give `path` an HTTP service");
                *request = request.filled(api.base(), timeframe, format, now)?;
            }
            Self::Command { .. } | Self::OfPeriod(_) => {}
        }
        Ok(filled)
    }

    /// Stands for what is asked, whichever server is asked. Histories go by it, so it is fixed.
    pub fn question_digest(&self) -> u64 {
        match self {
            Self::Sql { statement, .. } => digest(statement.words()),
            Self::Http { request, .. } => request.digest(),
            Self::Command { argv, .. } => digest(argv),
            Self::OfPeriod(fetch) => {
                digest((fetch.template.question_digest(), period::describe(&fetch.timeframe)))
            }
        }
    }

    /// Enough for the log to tell it from others. A path's query is left out, since it may hold a key.
    fn excerpt(&self) -> String {
        let text = match self {
            Self::Sql { statement, .. } => statement.words(),
            Self::Http { request, .. } => request.url.path().to_owned(),
            Self::Command { argv, .. } => argv.first().cloned().unwrap_or_default(),
            Self::OfPeriod(fetch) => return fetch.template.excerpt(),
        };
        shortened(&text, EXCERPT_BYTES)
    }

    /// The same for fetches that give the same rows. It stays the same from period to period.
    pub fn id(&self) -> u64 {
        let exactly = match self {
            Self::Sql { statement, zone, .. } => {
                let offset = zone.to_offset(jiff::Timestamp::UNIX_EPOCH).seconds();
                digest((statement.text(), zone.iana_name(), offset))
            }
            Self::OfPeriod(fetch) => digest((fetch.template.id(), &fetch.timeframe, &fetch.format)),
            other => other.question_digest(),
        };
        digest((self.upstream().map(|upstream| upstream.digest), exactly))
    }

    /// The caller has the upstream's `Admission`.
    async fn run(&self, timeout: Duration, now: i64) -> Result<Fetched, Failure> {
        match &self.at(now).map_err(|cause| Fault::QueryFailed.with(cause))? {
            Self::OfPeriod(_) => unreachable!("its ends have been filled in"),
            Self::Sql { upstream, statement, zone } => {
                let database = upstream.database().expect("settings give `sql` a database");
                database.query(sql::Query { statement, zone, timeout }).await
            }
            Self::Http { upstream, request } => {
                let api = upstream.api().expect("settings give `path` an HTTP service");
                api.fetch(request, timeout).await
            }
            Self::Command { argv, folder } => {
                let folder = working_folder(argv, folder);
                let run = Run {
                    argv,
                    folder: folder.as_deref(),
                    env: &[],
                    stdin: &[],
                    timeout,
                    max_output: Some(MAX_LIST_BYTES),
                };
                let failed = |cause| Fault::Command.with(Message::verbatim(String::from(cause)));
                let output = run.output().await.map_err(failed)?;
                let json = reply::of_command(output).await;
                let json = json.map_err(|failure| Fault::Command.with(failure.detail))?;
                Ok(Fetched::document(json))
            }
        }
    }

    /// Runs it now and stores nothing, for the doctor and the console.
    pub async fn run_once(&self, timeout: Duration) -> Result<Fetched, Failure> {
        // Nobody knows yet how long it takes.
        let admission = self.admission(true).await;
        // If the caller leaves, the query goes on in the database, and must keep its place.
        let fetch = self.clone();
        let run = tokio::spawn(async move {
            let _admission = admission;
            fetch.run(timeout, now_ms()).await
        });
        run.await.unwrap_or_else(|_| Err(Fault::NotData.with(Error::bug())))
    }

    async fn admission(&self, is_slow: bool) -> Option<upstream::Admission> {
        Some(self.upstream()?.admit(self.id(), is_slow).await)
    }
}

fn engine_of(upstream: &Upstream) -> sql::Engine {
    upstream.database().expect("settings give `sql` a database").address.engine
}

impl PeriodFetch {
    /// Fails unless it can ask for an earlier period up to the point that the present one has reached.
    pub fn check_can_compare(&self) -> Result<(), Message> {
        ensure!(!self.template.is_open_ended(), NEEDS_TO);
        self.timeframe.over.map_or(Ok(()), |over| self.format.check_can_divide(over))
    }
}

impl Pull {
    pub fn connection(&self) -> Option<&Name> {
        self.fetch.upstream().map(|upstream| &upstream.name)
    }

    /// The same for the earlier period, if it has a period and can ask for that one.
    pub fn earlier(&self, compare: Compare) -> Option<Self> {
        let Fetch::OfPeriod(fetch) = &self.fetch else { return None };
        fetch.check_can_compare().ok()?;
        let mut earlier = PeriodFetch::clone(fetch);
        earlier.timeframe.back = Some(compare);
        Some(Self { fetch: Fetch::OfPeriod(earlier.into()), ..self.clone() })
    }

    /// Differs when any of its settings does.
    fn digest(&self) -> u64 {
        digest((self.fetch.id(), self.timing, &self.rows_at))
    }
}

/// Viewers see this, so it has neither the query nor the path.
impl ToMessage for Pull {
    fn to_message(&self) -> Message {
        match self.fetch.as_written() {
            Fetch::Sql { upstream, .. } => message!("the query on {name}", upstream.name),
            Fetch::Http { upstream, .. } => message!("the request to {name}", upstream.name),
            _ => message!("the list's command"),
        }
    }
}

impl fmt::Debug for Pull {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_message().english().fmt(f)
    }
}

impl Hash for Pull {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.digest().hash(state);
    }
}

impl PartialEq for Pull {
    fn eq(&self, other: &Self) -> bool {
        self.digest() == other.digest()
    }
}

impl Eq for Pull {}
