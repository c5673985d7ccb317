//! The settings that pull rows: on a panel, and in the `[lists.NAME]` tables.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Environment;
use crate::base::calendar::{Calendar, Over, Timeframe};
use crate::base::tree::{self, Named, Problem, Table};
use crate::base::{Context, Message, Name, Period, bail, ensure, message, now_ms};
use crate::rows::Field;
use crate::sources::dated::{DateFormat, essence_of};
use crate::sources::pull::http::{Body, Request};
use crate::sources::pull::sql::Statement;
use crate::sources::pull::{
    Fetch, NEEDS_OVER, NEEDS_TO, PeriodFetch, Pull, PulledList, Service, Timing, Upstream,
};

const MAX_LISTS: usize = 1000;
const COMMAND_TIMEOUT: Period = Period::secs(30);
pub const STRAY_DATE: Message = message!(
    "`date` goes only with {{date}} in `key` or `keys`, or with `:from`, `:to` or `:last` in `path` or `body`"
);

/// What to ask of a database or an HTTP service, and how often.
#[derive(Clone, Default, Deserialize, JsonSchema)]
pub struct PullSettings {
    #[schemars(extend("format" = "sql"))]
    pub sql: Option<String>,
    pub path: Option<String>,
    /// Only the settings file may have it, since a POST may change something.
    #[schemars(skip)]
    pub body: Option<Body>,
    #[schemars(extend("default" = "10s"))]
    pub every: Option<Period>,
    #[schemars(extend("default" = "10s"))]
    pub timeout: Option<Period>,
}

/// The rest of a `[lists.NAME]` table.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ListTable {
    command: Option<Vec<String>>,
    rows: Option<Field>,
    #[serde(default)]
    public: bool,
}

/// What the `[lists.NAME]` tables say.
#[derive(Default)]
pub struct ListSettings {
    pub pulled: BTreeMap<Name, PulledList>,
    pub public: BTreeSet<Name>,
}

impl PullSettings {
    /// `None` if they ask for nothing. `upstream` is the connection, unless that is a Redis.
    pub fn resolve_over(
        self,
        upstream: Option<&Arc<Upstream>>,
        rows_at: Option<Field>,
        timeframe: &Timeframe,
        date: Option<DateFormat>,
    ) -> Result<Option<Pull>, Message> {
        let zone = &timeframe.calendar.zone;
        let Self { sql, path, body, every, timeout } = self;
        let only_with_path = message!("`body` goes only with `path`").about("body");
        ensure!(body.is_none() || path.is_some(), only_with_path);
        let fetch = match (upstream.map(|upstream| (upstream, &upstream.service)), sql, path) {
            (Some((upstream, Service::Database(_))), Some(sql), None) => {
                let statement = Statement::new(&sql).map_err(|cause| cause.about("sql"))?;
                Fetch::Sql { upstream: upstream.clone(), statement, zone: zone.clone() }
            }
            (Some((upstream, Service::Api(api))), None, Some(path)) => {
                Fetch::Http { upstream: upstream.clone(), request: Request::new(api.base(), &path, body)? }
            }
            (Some((upstream, Service::Database(_))), _, None) => {
                bail!(message!("{name} is a database, so give a query in `sql`", upstream.name).about("sql"))
            }
            (Some((upstream, Service::Api(_))), None, None) => bail!(
                message!("{name} is an HTTP service, so give a `path`, or path = \"\" for its `url` itself", upstream.name)
                    .about("path")
            ),
            (Some((_, Service::Database(_))), _, Some(_)) | (None, None, Some(_)) => {
                bail!(message!("`path` needs a `connection` whose `url` starts with http:// or https://").about("path"))
            }
            (_, Some(_), _) => {
                bail!(message!("`sql` needs a `connection` whose `url` starts with mysql:// or postgres://").about("sql"))
            }
            (None, None, None) => {
                let stray = every.map(|_| "every").or(timeout.map(|_| "timeout"));
                let Some(name) = stray else { return Ok(None) };
                bail!(message!("`{name}` goes only with `sql` or `path`", name).about(name))
            }
        };
        let fetch = with_period(fetch, timeframe, date)?;
        Ok(Some(Pull { fetch, timing: Timing::of(every, timeout)?, rows_at }))
    }
}

/// Gives a fetch that has `:from` or `:to` its period. Any other stays as it is.
fn with_period(
    fetch: Fetch,
    timeframe: &Timeframe,
    date: Option<DateFormat>,
) -> Result<Fetch, Message> {
    let is_request = matches!(fetch, Fetch::Http { .. });
    let setting = if is_request { "path" } else { "sql" };
    if timeframe.over.is_some() {
        // Otherwise `over` would quietly record the increase of an answer to another question.
        fetch.check_no_end_is_missed().map_err(|cause| cause.about(setting))?;
    }
    let has_placeholders = fetch.has_placeholders();
    ensure!(date.is_none() || (has_placeholders && is_request), STRAY_DATE.about("date"));
    // A service may take `:from` as text. The doctor points that out.
    let is_sent_as_written = is_request && timeframe.over.is_none() && date.is_none();
    if !has_placeholders || is_sent_as_written {
        return Ok(fetch);
    }
    let over = timeframe.over.context(NEEDS_OVER.about(setting))?;
    ensure!(over != Over::Yesterday || !fetch.is_open_ended(), NEEDS_TO.about(setting));
    let timeframe = essence_of(timeframe);
    let mistake = message!(
        "with `:from`, `:to` or `:last` the source does the adding up, so there is no `show`"
    );
    ensure!(timeframe.show.is_none(), mistake.about("show"));
    let format = date.unwrap_or_else(DateFormat::iso_8601);
    format.check_can_bound(over, &timeframe.calendar)?;
    if fetch.has_last() {
        format.check_can_write_last_moment()?;
    }
    let fetch = Fetch::OfPeriod(PeriodFetch { template: fetch, timeframe, format }.into());
    // The dates may make the path too long, or lead it out of the connection's URL.
    fetch.at(now_ms())?;
    Ok(fetch)
}

/// Reads a table's `connection`, which may name a Redis too.
pub fn read_connection(table: &mut Table, environment: &Environment) -> tree::Result<Option<Name>> {
    let Some(node) = table.take_node("connection")? else { return Ok(None) };
    let names = || environment.remotes.keys().chain(environment.upstreams.keys());
    let known = Vec::from_iter(names().map(|name| &**name));
    node.normalise_text(&known);
    let written: String = node.read()?;
    match names().find(|name| ***name == written) {
        Some(name) => Ok(Some(name.clone())),
        // It may be a URL with its password, and a mistake is shown on the wall.
        None if written.parse::<Name>().is_err() => {
            Err(node.location.mistake(message!("`connection` is the NAME of a [connections.NAME] table, and the address goes in that table's `url`")))
        }
        None if known.is_empty() => {
            Err(node.location.mistake(message!("there is no table [connections.{}]", written)))
        }
        None => Err(node.location.mistake(Problem::unknown(Named::Connection, &written, &known))),
    }
}

pub fn read_lists(
    root: &mut Table,
    environment: &Environment,
    zone: &TimeZone,
) -> tree::Result<ListSettings> {
    let mut lists = ListSettings::default();
    for (name, mut table) in root.take_named("lists", MAX_LISTS, message!("lists"))? {
        let connection = read_connection(&mut table, environment)?;
        let asked: PullSettings = table.take_struct()?;
        let written: ListTable = table.rest()?;
        let is_public = written.public;
        let pull = written.into_pull(connection, asked, environment, zone);
        if let Some(pull) = pull.map_err(|cause| table.mistake(cause))? {
            // Programs read a public list, and may read a command's, with no panel to say so.
            let is_always_needed = is_public || pull.fetch.upstream().is_none();
            lists
                .pulled
                .insert(name.clone(), PulledList { pull: Arc::new(pull), is_always_needed });
        }
        lists.public.extend(is_public.then_some(name));
    }
    Ok(lists)
}

impl ListTable {
    fn into_pull(
        self,
        connection: Option<Name>,
        asked: PullSettings,
        environment: &Environment,
        zone: &TimeZone,
    ) -> Result<Option<Pull>, Message> {
        let asks_a_server = connection.is_some()
            || asked.sql.is_some()
            || asked.path.is_some()
            || asked.body.is_some();
        if asks_a_server {
            ensure!(
                self.command.is_none(),
                "a list is filled by one of `command`, `sql` and `path`"
            );
            let upstream = connection.and_then(|name| environment.upstreams.get(&name));
            let calendar = Calendar { zone: zone.clone(), ..Calendar::default() };
            let timeframe = Timeframe { calendar, ..Timeframe::default() };
            let pull = asked.resolve_over(upstream, self.rows, &timeframe, None)?;
            let cause = message!("a list's `connection` must be a database or an HTTP service");
            return pull.context(cause.about("connection")).map(Some);
        }
        match (self.command, asked.every) {
            (Some(argv), Some(every)) => Ok(Some(Pull {
                fetch: Fetch::Command { argv, folder: environment.source.folder().into() },
                timing: Timing {
                    every: every.0,
                    timeout: asked.timeout.unwrap_or(COMMAND_TIMEOUT).0,
                },
                rows_at: self.rows,
            })),
            (None, None) if asked.timeout.is_none() && self.rows.is_none() => Ok(None),
            _ => bail!("a list that is refreshed needs both `command` and `every`"),
        }
    }
}
