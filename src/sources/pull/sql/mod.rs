//! Queries to MySQL, MariaDB and PostgreSQL.
//!
//! Invariant: no query can write. It starts with a word that reads, the server prepares it, which
//! it does only for one statement, and it runs in a read-only transaction that is rolled back.

mod address;
mod catalog;
mod mysql;
mod placeholders;
mod postgres;
mod statement;

use std::{sync::Arc, time::Duration};

use jiff::tz::TimeZone;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::fault::Reach;
use super::row_writer::RowWriter;
use super::{Failure, Fault, Fetched};
use crate::base::{Message, message};
pub use address::{Address, Engine};
pub use catalog::{Catalog, may_write, tables};
pub use statement::Statement;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// For what a database does at once, and for it to enforce a time-out by itself.
const PATIENCE: Duration = Duration::from_secs(2);
/// Pulls that fall due together share one failure to connect.
const FAILURE_STANDS: Duration = Duration::from_millis(900);
const IDLE_TIME: Duration = Duration::from_secs(35);
const NO_ROWS: Message = message!("a query must give rows, and so cannot have INTO");

/// One database. `Upstream` limits how many queries run at once, and so how many sessions it has.
pub struct Database {
    pub address: Address,
    idle: Arc<Mutex<Vec<Idle>>>,
    last_failure: Mutex<Option<FailureToConnect>>,
}

/// One run of a statement.
#[derive(Clone, Copy)]
pub struct Query<'a> {
    pub statement: &'a Statement,
    /// The wall's.
    pub zone: &'a TimeZone,
    pub timeout: Duration,
}

/// One open connection, which closes when it is dropped.
enum Session {
    MySql(mysql::Session),
    Postgres(postgres::Session),
}

/// A session that waits for the next query, and closes if none comes.
struct Idle {
    session: Session,
    until: Instant,
    _closing: AbortOnDropHandle<()>,
}

/// Why, and when, the last attempt to connect failed.
struct FailureToConnect {
    failure: Failure,
    at: Instant,
}

impl Database {
    pub fn new(address: Address) -> Self {
        Self { address, idle: Arc::default(), last_failure: Mutex::default() }
    }

    pub(super) async fn query(&self, query: Query<'_>) -> Result<Fetched, Failure> {
        let mut session = self.begin(query).await?;
        let started = Instant::now();
        let too_slow = || {
            Fault::TooSlow.with(message!("its `timeout` is {time}", format!("{:?}", query.timeout)))
        };
        let failure = match timeout(query.timeout + PATIENCE, session.rows(query)).await {
            // The rest of the rows are on their way, and only closing stops them.
            Ok(Ok(rows)) if rows.is_cut() => return Ok(rows.finish()),
            Ok(Err(failure)) if failure.fault == Fault::TooLarge => return Err(failure),
            Ok(Err(failure)) if failure.fault.reach() == Reach::Connection => {
                Fault::QueryFailed.with(failure.detail)
            }
            Ok(outcome) => {
                let is_late = started.elapsed() >= query.timeout;
                self.keep(session).await;
                // MySQL lets some functions end early at a time-out, as if all were well.
                return if is_late { Err(too_slow()) } else { outcome.map(RowWriter::finish) };
            }
            Err(_) => too_slow(),
        };
        // A new session tells whether the database is lost, or only this query has failed.
        drop(session);
        let session = self.connect().await?;
        self.put_aside(session);
        Err(failure)
    }

    /// A session in a new read-only transaction.
    async fn begin(&self, query: Query<'_>) -> Result<Session, Failure> {
        let idle = self.idle.lock().pop();
        if let Some(Idle { mut session, .. }) = idle {
            if let Ok(Ok(())) = timeout(PATIENCE, session.begin(query)).await {
                return Ok(session);
            }
            // The server has restarted, or a firewall has forgotten the connections.
            self.idle.lock().clear();
        }
        let mut session = self.connect().await?;
        timeout(PATIENCE, session.begin(query)).await.unwrap_or_else(|_| Err(silent()))?;
        Ok(session)
    }

    async fn keep(&self, mut session: Session) {
        if let Ok(Ok(())) = timeout(PATIENCE, session.roll_back()).await {
            self.put_aside(session);
        }
    }

    fn put_aside(&self, session: Session) {
        let until = Instant::now() + IDLE_TIME;
        let idle = Arc::downgrade(&self.idle);
        let closing = tokio::spawn(async move {
            sleep_until(until).await;
            idle.upgrade().inspect(|idle| idle.lock().retain(|one| one.until > until));
        });
        self.idle.lock().push(Idle { session, until, _closing: AbortOnDropHandle::new(closing) });
    }

    async fn connect(&self) -> Result<Session, Failure> {
        if let Some(last) = self.last_failure.lock().as_ref()
            && last.at.elapsed() < FAILURE_STANDS
        {
            return Err(last.failure.clone());
        }
        let outcome = self.open_session().await;
        let failure = outcome.as_ref().err().cloned();
        *self.last_failure.lock() =
            failure.map(|failure| FailureToConnect { failure, at: Instant::now() });
        outcome
    }

    async fn open_session(&self) -> Result<Session, Failure> {
        let Address { host, port, engine, .. } = &self.address;
        let found = crate::base::lookup::addresses(host, *port).await;
        let found = found.map_err(|error| Fault::Unreachable.with(error))?;
        let open = async |tls| match engine {
            Engine::MySql => {
                mysql::Session::open(&self.address, &found, tls).await.map(Session::MySql)
            }
            Engine::Postgres => {
                postgres::Session::open(&self.address, &found, tls).await.map(Session::Postgres)
            }
        };
        let attempts = async {
            match open(self.address.tls).await {
                Err(failure)
                    if failure.fault == Fault::Certificate
                        && self.address.tls == address::Tls::Preferred =>
                {
                    open(address::Tls::Off).await
                }
                outcome => outcome,
            }
        };
        timeout(CONNECT_TIMEOUT, attempts).await.unwrap_or_else(|_| Err(silent()))
    }
}

fn silent() -> Failure {
    Fault::Silent.with(message!("nothing came back within {} s", CONNECT_TIMEOUT.as_secs()))
}

impl Session {
    async fn begin(&mut self, query: Query<'_>) -> Result<(), Failure> {
        match self {
            Self::MySql(session) => session.begin(query).await,
            Self::Postgres(session) => session.begin(query).await,
        }
    }

    async fn rows(&mut self, query: Query<'_>) -> Result<RowWriter, Failure> {
        match self {
            Self::MySql(session) => session.rows(query).await,
            Self::Postgres(session) => session.rows(query).await,
        }
    }

    async fn roll_back(&mut self) -> Result<(), Failure> {
        match self {
            Self::MySql(session) => session.roll_back().await,
            Self::Postgres(session) => session.roll_back().await,
        }
    }
}

/// The zone's present offset, as both databases take one: `+08:00`.
fn offset_text(zone: &TimeZone) -> String {
    crate::base::now().to_zoned_datetime(zone.clone()).strftime("%:z").to_string()
}

/// The zone's name, if it is safe inside quotes, as every name in the time zone database is.
fn zone_name(zone: &TimeZone) -> Option<&str> {
    let is_plain = |sign: char| sign.is_ascii_alphanumeric() || "/_+-".contains(sign);
    zone.iana_name().filter(|name| name.chars().all(is_plain))
}
