//! One session with PostgreSQL.

use std::io;
use std::net::SocketAddr;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};
use std::task::{Context, Poll, ready};

use futures_util::TryStreamExt;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use tokio::io::{AsyncRead, ReadBuf};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio_postgres::config::SslMode;
use tokio_postgres::error::SqlState;
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Config, Error, SimpleQueryMessage};
use tokio_postgres_rustls::MakeRustlsConnect;
use tokio_util::task::AbortOnDropHandle;

use super::address::{Address, Tls};
use super::{NO_ROWS, Query, offset_text, zone_name};
use crate::base::{lookup, message, tls};
use crate::sources::pull::fault::root_cause;
use crate::sources::pull::row_writer::{Cell, RowWriter};
use crate::sources::pull::{Failure, Fault, MAX_PULLED_BYTES};

/// What the server may send for one query. The driver would hold a row of any length.
const MAX_RECEIVED_BYTES: isize = 2 * MAX_PULLED_BYTES as isize;

/// What the driver reads and writes.
type Socket = tokio::io::Join<Rationed, OwnedWriteHalf>;

/// An open connection.
pub struct Session {
    client: Client,
    bytes_left: Arc<AtomicIsize>,
    _driver: AbortOnDropHandle<Result<(), Error>>,
}

/// A socket that fails once it has read its ration.
struct Rationed {
    socket: OwnedReadHalf,
    bytes_left: Arc<AtomicIsize>,
}

impl AsyncRead for Rationed {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        if self.bytes_left.load(Relaxed) < 0 {
            return Poll::Ready(Err(io::ErrorKind::FileTooLarge.into()));
        }
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.socket).poll_read(context, buffer))?;
        self.bytes_left.fetch_sub((buffer.filled().len() - before) as isize, Relaxed);
        Poll::Ready(Ok(()))
    }
}

impl Session {
    pub async fn open(address: &Address, found: &[SocketAddr], mode: Tls) -> Result<Self, Failure> {
        let mut config = Config::new();
        config.application_name("keywall").user(address.user.as_deref().unwrap_or_default());
        config.ssl_mode(match mode {
            Tls::Off => SslMode::Disable,
            Tls::Preferred => SslMode::Prefer,
            Tls::Required | Tls::Verified => SslMode::Require,
        });
        if let Some(password) = &address.password {
            config.password(password.expose());
        }
        if let Some(database) = &address.database {
            config.dbname(database);
        }
        if let Some(schema) = &address.schema {
            config.options(format!("-c search_path={}", schema.replace([' ', '\\'], "")));
        }
        let trust = if mode == Tls::Verified {
            tls::verifying(address.ca.as_deref())
        } else {
            tls::unverifying()
        };
        let mut connector =
            MakeRustlsConnect::new(trust.map_err(|cause| Fault::Certificate.with(cause))?);
        let Ok(connector) =
            MakeTlsConnect::<Socket>::make_tls_connect(&mut connector, &address.host);

        let tcp = lookup::connect(found).await.map_err(|error| Fault::Unreachable.with(error))?;
        let (socket, writer) = tcp.into_split();
        let bytes_left = Arc::new(AtomicIsize::new(MAX_RECEIVED_BYTES));
        let socket = tokio::io::join(Rationed { socket, bytes_left: bytes_left.clone() }, writer);
        let (client, driver) =
            config.connect_raw(socket, connector).await.map_err(of_connecting)?;
        Ok(Self { client, bytes_left, _driver: AbortOnDropHandle::new(tokio::spawn(driver)) })
    }

    /// Every setting is the transaction's own, so a pooler may share the connection.
    pub async fn begin(&mut self, query: Query<'_>) -> Result<(), Failure> {
        self.bytes_left.store(MAX_RECEIVED_BYTES, Relaxed);
        let zone = match zone_name(query.zone) {
            Some(name) => format!("'{name}'"),
            None => format!("INTERVAL '{}' HOUR TO MINUTE", offset_text(query.zone)),
        };
        let ms = query.timeout.as_millis();
        // The second time-out frees the transaction's locks if keywall stands still.
        let begin = format!(
            "BEGIN READ ONLY; SET LOCAL statement_timeout = {ms}; \
             SET LOCAL idle_in_transaction_session_timeout = {}; \
             SET LOCAL DateStyle = ISO; SET LOCAL TIME ZONE {zone}",
            ms + 10_000
        );
        self.client.batch_execute(&begin).await.map_err(of_query)
    }

    pub async fn rows(&mut self, query: Query<'_>) -> Result<RowWriter, Failure> {
        // Preparing gives the types. Sending it again as text gives every type's values as text.
        let prepared = self.client.prepare(query.statement.text()).await.map_err(of_query)?;
        let columns = prepared.columns();
        if columns.is_empty() {
            return Err(Fault::QueryFailed.with(NO_ROWS));
        }
        let mut rows = RowWriter::new(
            columns.iter().map(|column| column.name().replace("?column?", "column")),
        );
        let read = async {
            let mut messages = pin!(self.client.simple_query_raw(query.statement.text()).await?);
            while let Some(message) = messages.try_next().await? {
                let SimpleQueryMessage::Row(row) = message else { continue };
                for (index, column) in columns.iter().enumerate() {
                    rows.add(
                        row.try_get(index)?
                            .map_or(Cell::Null, |text| cell(text, column.type_(), query.zone)),
                    );
                }
                if !rows.end_row() {
                    break;
                }
            }
            Ok(())
        };
        match read.await {
            Ok(()) => Ok(rows),
            Err(_) if self.bytes_left.load(Relaxed) < 0 => {
                Err(Fault::TooLarge
                    .with(message!("one row is over {} MiB", MAX_PULLED_BYTES >> 20)))
            }
            Err(error) => Err(of_query(error)),
        }
    }

    pub async fn roll_back(&mut self) -> Result<(), Failure> {
        self.client.batch_execute("ROLLBACK").await.map_err(of_query)
    }
}

fn of_connecting(error: Error) -> Failure {
    if let Some(refusal) = error.as_db_error() {
        // These classes are a lack of resources, and a server that is starting or stopping.
        let is_passing = ["53", "57"].iter().any(|class| refusal.code().code().starts_with(class));
        return if is_passing { Fault::Unavailable } else { Fault::Login }.with_words(refusal);
    }
    // The driver tells its own errors apart only by their words.
    let kind = error.to_string();
    match tls::Problem::with_handshake(&error) {
        Some(problem) => Fault::Certificate.with(problem),
        None if kind.contains("TLS") => Fault::Certificate.with(root_cause(&error)),
        None if ["authentication", "configuration"].iter().any(|word| kind.contains(word)) => {
            Fault::Login.with(root_cause(&error))
        }
        None => Fault::Unreachable.with(root_cause(&error)),
    }
}

fn of_query(error: Error) -> Failure {
    match error.as_db_error() {
        Some(refusal) if *refusal.code() == SqlState::QUERY_CANCELED => {
            Fault::TooSlow.with_words(refusal)
        }
        Some(refusal) if refusal.code().code().starts_with("57P") => {
            Fault::Unreachable.with_words(refusal)
        }
        Some(refusal) => Fault::QueryFailed.with_words(refusal),
        None => Fault::Unreachable.with(root_cause(&error)),
    }
}

fn cell<'a>(text: &'a str, kind: &Type, zone: &TimeZone) -> Cell<'a> {
    match *kind {
        Type::BOOL => Cell::Switch(text == "t"),
        Type::INT2 | Type::INT4 | Type::INT8 | Type::NUMERIC | Type::FLOAT4 | Type::FLOAT8 => {
            Cell::Number(text)
        }
        Type::TIMESTAMPTZ => Cell::Text(without_offset(text, zone)),
        // `char(n)` is padded.
        Type::BPCHAR => Cell::Text(text.trim_end_matches(' ')),
        Type::JSON | Type::JSONB => Cell::Json(text),
        _ => Cell::Text(text),
    }
}

/// The session is in the wall's zone, so an offset says nothing, except in the hour that comes twice.
fn without_offset<'a>(text: &'a str, zone: &TimeZone) -> &'a str {
    let local = text.rfind(['+', '-']).map_or(text, |at| &text[..at]);
    let is_plain = |time: DateTime| !zone.to_ambiguous_timestamp(time).is_ambiguous();
    if local.contains(':') && local.parse().is_ok_and(is_plain) { local } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_moment_keeps_its_offset_only_where_it_needs_it() {
        let zone = TimeZone::get("America/New_York").unwrap();
        for (text, shown) in [
            ("2027-01-02 08:00:00.25-05", "2027-01-02 08:00:00.25"),
            ("2027-11-07 01:30:00-04", "2027-11-07 01:30:00-04"),
            ("-infinity", "-infinity"),
        ] {
            assert_eq!(without_offset(text, &zone), shown);
        }
    }
}
