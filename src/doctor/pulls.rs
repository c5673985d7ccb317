//! The doctor's look at the databases and HTTP services that rows are pulled from.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::Report;
use crate::base::{Message, Name, ToMessage, message};
use crate::settings::wall::Wall;
use crate::sources::pull::{
    Failure, Fault, Fetch, NEEDS_OVER, Pull, Selection, Service, Timing, Upstream, count_of,
    select, sql,
};
use crate::store::lists::Shortfall;

/// Returns the names of the connections that do not work.
pub async fn check_connections(wall: &Wall, report: &mut Report) -> BTreeSet<Name> {
    let mut broken = BTreeSet::new();
    for (name, upstream) in &wall.common.upstreams {
        report.section(message!("Connection {name}", name));
        if let Err(failure) = check_connection(upstream, report).await {
            let place = match &upstream.service {
                Service::Database(database) => database.address.to_string(),
                Service::Api(api) => api.base().to_string(),
            };
            report.fault(message!("{error} (at {})", failure, place), advice_on(failure.fault));
            broken.insert(name.clone());
        }
    }
    broken
}

async fn check_connection(upstream: &Arc<Upstream>, report: &mut Report) -> Result<(), Failure> {
    match &upstream.service {
        Service::Api(api) => {
            api.check(Timing::USUAL.timeout).await?;
            report.ok(match api.has_login() {
                true => message!("logged in at {url}", api.base().to_string()),
                false => message!("connected to {url}", api.base().to_string()),
            });
        }
        Service::Database(database) => {
            let may_write = sql::may_write(upstream, database.address.engine).await?;
            report.ok(message!("connected to {url}", database.address.to_string()));
            if may_write {
                report.note(
                    message!("this user may change data, though keywall never does"),
                    message!("give keywall a user of its own, with only SELECT on the tables that the wall shows"),
                );
            }
        }
    }
    Ok(())
}

/// A command is not run, since it may do anything.
pub async fn check_lists(wall: &Wall, broken: &BTreeSet<Name>, report: &mut Report) {
    for (name, list) in &wall.lists {
        let pull = &list.pull;
        if pull.connection().is_none_or(|connection| broken.contains(connection)) {
            continue;
        }
        report.section(message!("List {name}", name));
        note_unfilled_ends(pull, report);
        let started = Instant::now();
        let fetched = match pull.fetch.run_once(pull.timing.timeout).await {
            Ok(fetched) => fetched,
            Err(failure) => {
                report.fault(pull.to_message().because(&failure), advice_on(failure.fault));
                continue;
            }
        };
        let (count, shortfall) =
            match select(&fetched.json, pull.rows_at.as_ref(), fetched.stated_total) {
                Selection::Array { text, shortfall } => {
                    (count_of(text), fetched.shortfall.or(shortfall))
                }
                Selection::One(_) => (1, None),
                Selection::Missing => {
                    let finding = message!("it has nothing at the place that `rows` names");
                    report.fault(pull.to_message().because(finding), message!("correct `rows`"));
                    continue;
                }
            };
        report.ok(message!("{source} gives {} row(s)", pull, count));
        note_shortfall(shortfall, report);
        note_slowness(pull, started.elapsed(), report);
    }
}

pub fn note_shortfall(shortfall: Option<Shortfall>, report: &mut Report) {
    match shortfall.map(|shortfall| shortfall.of) {
        Some(Some(total)) => report.note(
            message!("the reply says that there are {total} rows in all", total),
            message!("ask for a larger page in `path`, or set `limit` if the first rows are all that you want"),
        ),
        Some(None) => report.note(
            message!("there are more rows than were read"),
            message!("ask for a page that holds them all, or let the source add them up"),
        ),
        None => {}
    }
}

pub fn note_unfilled_ends(pull: &Pull, report: &mut Report) {
    if matches!(pull.fetch, Fetch::Http { .. }) && pull.fetch.has_placeholders() {
        report.note(message!("{source} sends `:from`, `:to` or `:last` as text", pull), NEEDS_OVER);
    }
}

pub fn note_slowness(pull: &Pull, took: Duration, report: &mut Report) {
    if pull.timing.is_too_short_for(took) {
        report.note(
            message!(
                "it took {time}, so it will run less often than `every` asks",
                format!("{took:.1?}")
            ),
            message!("make it quicker, as with an index, or raise `every`"),
        );
    }
}

pub fn advice_on(fault: Fault) -> Message {
    match fault {
        Fault::Unreachable | Fault::Silent | Fault::Unavailable => message!(
            "check that the server runs, that the host and port in `url` are right, and that no firewall is between"
        ),
        Fault::Certificate => message!("check the connection's `url` and `ca`"),
        Fault::Login | Fault::Denied | Fault::LoginPage => {
            message!(
                "check the connection's user and password, `headers` or `login`, and what that user may read"
            )
        }
        Fault::TooSlow | Fault::NoReply => message!("ask for less, or raise `timeout`"),
        Fault::Throttled => message!("raise `every`"),
        Fault::QueryFailed => message!("correct `sql`"),
        Fault::Redirected => message!("put the address that it redirects to in `url`"),
        _ => message!("check `path`, and look for the cause in that server's log"),
    }
}
