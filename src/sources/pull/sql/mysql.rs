//! One session with MySQL or MariaDB.

use std::fmt::Write;
use std::net::SocketAddr;

use futures_util::FutureExt;
use jiff::civil::DateTime;
use jiff::tz::{Offset, TimeZone};
use mysql_async::consts::ColumnType;
use mysql_async::prelude::Queryable;
use mysql_async::{Column, Conn, DriverError, Error, IoError, OptsBuilder, SslOpts, Value};

use super::address::{Address, Tls};
use super::{NO_ROWS, Query, offset_text, zone_name};
use crate::base::{Secret, message, now, tls};
use crate::sources::MAX_ROWS;
use crate::sources::pull::fault::root_cause;
use crate::sources::pull::row_writer::{Cell, RowWriter};
use crate::sources::pull::{Failure, Fault, MAX_PULLED_BYTES};

/// The server's codes for a statement that it ended: at its time-out, or waiting for a lock.
const TIMED_OUT: [u16; 3] = [1969, 3024, 1205];
/// For a server that is stopping, and for a session that it has closed.
const CLOSED: [u16; 3] = [1053, 1927, 4031];
/// For too many connections.
const BUSY: [u16; 3] = [1040, 1203, 1226];

/// An open connection.
pub struct Session {
    /// `None` only while it is dropped.
    connection: Option<Conn>,
    is_mariadb: bool,
    /// The session's offset, where the server does not know the wall's zone by its name.
    fixed_offset: Option<Offset>,
}

impl Session {
    pub async fn open(address: &Address, found: &[SocketAddr], tls: Tls) -> Result<Self, Failure> {
        let options = OptsBuilder::default()
            .ip_or_hostname(&address.host)
            .tcp_port(address.port)
            .resolved_ips(Some(Vec::from_iter(found.iter().map(SocketAddr::ip))))
            .user(address.user.as_ref())
            .pass(address.password.as_ref().map(Secret::expose))
            .db_name(address.database.as_ref())
            .ssl_opts(tls_options(address, tls))
            .prefer_socket(false)
            // The driver refuses a longer row before it has read it.
            .max_allowed_packet(Some(MAX_PULLED_BYTES))
            .stmt_cache_size(0)
            .connect_attribute("program_name", "keywall");
        let connection = Conn::new(options).await.map_err(of_connecting)?;
        let mut session =
            Self { connection: Some(connection), is_mariadb: false, fixed_offset: None };
        let version: Option<String> =
            session.connection().query_first("SELECT VERSION()").await.map_err(of_connecting)?;
        session.is_mariadb = version.is_some_and(|version| version.contains("MariaDB"));
        session.run("SET NAMES utf8mb4").await?;
        // Some statements end a transaction before they run, and then this holds.
        session.run("SET SESSION TRANSACTION READ ONLY").await?;
        Ok(session)
    }

    fn connection(&mut self) -> &mut Conn {
        self.connection.as_mut().expect("it is taken only by the drop")
    }

    async fn run(&mut self, sql: &str) -> Result<(), Failure> {
        self.connection().query_drop(sql).await.map_err(of_query)
    }

    pub async fn begin(&mut self, query: Query<'_>) -> Result<(), Failure> {
        let limit = match self.is_mariadb {
            true => format!("max_statement_time = {}", query.timeout.as_secs_f64()),
            false => format!("max_execution_time = {}", query.timeout.as_millis()),
        };
        let settings = format!(
            "SET SESSION {limit}, lock_wait_timeout = {}, sql_select_limit = {}",
            query.timeout.as_secs() + 1,
            MAX_ROWS + 1
        );
        self.run(&settings).await?;
        self.set_zone(query.zone).await?;
        self.run("START TRANSACTION READ ONLY").await
    }

    /// A server knows zones by name only if someone has loaded its tables of them.
    async fn set_zone(&mut self, zone: &TimeZone) -> Result<(), Failure> {
        if let Some(name) = zone_name(zone).filter(|_| self.fixed_offset.is_none())
            && self.run(&format!("SET SESSION time_zone = '{name}'")).await.is_ok()
        {
            return Ok(());
        }
        self.fixed_offset = Some(zone.to_offset(now()));
        self.run(&format!("SET SESSION time_zone = '{}'", offset_text(zone))).await
    }

    pub async fn rows(&mut self, query: Query<'_>) -> Result<RowWriter, Failure> {
        let prepared = self.connection().prep(query.statement.text()).await.map_err(of_query)?;
        // `SELECT … INTO OUTFILE` would write even here. A `SHOW` has its columns only once it runs.
        let outcome = match prepared.num_columns() == 0 && query.statement.first_word() != "show" {
            true => Err(Fault::QueryFailed.with(NO_ROWS)),
            false => self.execute(&prepared, query).await.map_err(of_query),
        };
        let has_ended = match &outcome {
            Ok(rows) => !rows.is_cut(),
            Err(failure) => matches!(failure.fault, Fault::QueryFailed | Fault::TooSlow),
        };
        if has_ended {
            self.connection().close(prepared).await.map_err(of_query)?;
        }
        outcome
    }

    async fn execute(
        &mut self,
        prepared: &mysql_async::Statement,
        query: Query<'_>,
    ) -> Result<RowWriter, Error> {
        let times = Times { zone: query.zone, fixed_offset: self.fixed_offset };
        let mut result = self.connection().exec_iter(prepared, ()).await?;
        let columns = result.columns().unwrap_or_default();
        let name = |column: &Column| column_name(&column.name_str(), query.statement.text());
        let mut rows = RowWriter::new(columns.iter().map(|column| match column.org_name_ref() {
            [] => name(column),
            _ => column.name_str().into_owned(),
        }));
        let mut text = String::new();
        while let Some(row) = result.next().await? {
            for (index, column) in columns.iter().enumerate() {
                text.clear();
                rows.add(cell(
                    row.as_ref(index).unwrap_or(&Value::NULL),
                    column,
                    &times,
                    &mut text,
                ));
            }
            if !rows.end_row() {
                break;
            }
        }
        Ok(rows)
    }

    pub async fn roll_back(&mut self) -> Result<(), Failure> {
        self.run("ROLLBACK").await
    }
}

/// Left to itself, the driver would first read all of a result, however long that takes.
impl Drop for Session {
    fn drop(&mut self) {
        self.connection.take().map(|connection| connection.disconnect().now_or_never());
    }
}

fn tls_options(address: &Address, mode: Tls) -> Option<SslOpts> {
    let options = SslOpts::default();
    match mode {
        Tls::Off => None,
        Tls::Preferred | Tls::Required => Some(options.with_danger_accept_invalid_certs(true)),
        Tls::Verified => {
            let roots = tls::authorities(address.ca.as_deref());
            let roots = roots.into_iter().map(|root| root.to_vec().into()).collect();
            Some(options.with_disable_built_in_roots(true).with_root_certs(roots))
        }
    }
}

fn of_connecting(error: Error) -> Failure {
    match &error {
        Error::Server(refusal)
            if BUSY.contains(&refusal.code) || CLOSED.contains(&refusal.code) =>
        {
            Fault::Unavailable.with_words(refusal)
        }
        Error::Server(refusal) => Fault::Login.with_words(refusal),
        Error::Driver(DriverError::NoClientSslFlagFromServer) => {
            Fault::Certificate.with(message!("the server does not offer TLS"))
        }
        Error::Driver(DriverError::UnknownAuthPlugin { .. }) => {
            Fault::Login.with(root_cause(&error))
        }
        Error::Io(IoError::Tls(cause)) => Fault::Certificate.with_words(cause),
        _ => match tls::Problem::with_handshake(&error) {
            Some(problem) => Fault::Certificate.with(problem),
            None => Fault::Unreachable.with(root_cause(&error)),
        },
    }
}

fn of_query(error: Error) -> Failure {
    match &error {
        Error::Server(refusal) if TIMED_OUT.contains(&refusal.code) => {
            Fault::TooSlow.with_words(refusal)
        }
        Error::Server(refusal) if CLOSED.contains(&refusal.code) => {
            Fault::Unreachable.with_words(refusal)
        }
        Error::Server(refusal) => Fault::QueryFailed.with_words(refusal),
        Error::Driver(
            DriverError::Params(_)
            | DriverError::MixedParams
            | DriverError::StmtParamsMismatch { .. },
        ) => {
            Fault::QueryFailed.with(message!("a query cannot have parameters, such as ? or :name"))
        }
        // The driver tells this from other failures to read only by its words.
        _ if error.to_string().contains("max_allowed_packet") => {
            Fault::TooLarge.with(message!("one row is over {} MiB", MAX_PULLED_BYTES >> 20))
        }
        _ => Fault::Unreachable.with(root_cause(&error)),
    }
}

/// MySQL names a computed column that has no alias by its SQL, which viewers must not see. Such a
/// column is named as PostgreSQL would: by its function.
fn column_name(name: &str, sql: &str) -> String {
    let is_word = |text: &str| {
        text.chars().all(|sign| sign.is_alphanumeric() || "_$@".contains(sign) || !sign.is_ascii())
    };
    let is_quoted = |quote: &char| sql.contains(&format!("{quote}{name}{quote}"));
    if is_word(name) || ['`', '"', '\''].iter().any(is_quoted) {
        return name.to_owned();
    }
    let function = name.split_once('(').map(|(function, _)| function.trim());
    function
        .filter(|function| !function.is_empty() && is_word(function))
        .unwrap_or("column")
        .to_lowercase()
}

/// What is needed to put a `TIMESTAMP` in the wall's zone.
struct Times<'a> {
    zone: &'a TimeZone,
    fixed_offset: Option<Offset>,
}

impl Times<'_> {
    /// A fixed offset is wrong for a moment on the other side of a change to summer time.
    fn on_the_wall(&self, in_session: DateTime) -> DateTime {
        let moment = self.fixed_offset.and_then(|offset| offset.to_timestamp(in_session).ok());
        moment.map_or(in_session, |moment| self.zone.to_datetime(moment))
    }
}

/// `text` is empty, and holds what the cell borrows.
fn cell<'a>(value: &'a Value, column: &Column, times: &Times, text: &'a mut String) -> Cell<'a> {
    use ColumnType::*;
    let mut number = |digits: &dyn std::fmt::Display| _ = write!(text, "{digits}");
    match (value, column.column_type()) {
        (Value::NULL, _) => return Cell::Null,
        (Value::Bytes(bits), MYSQL_TYPE_BIT) if column.column_length() == 1 => {
            return Cell::Switch(bits.iter().any(|byte| *byte != 0));
        }
        (Value::Bytes(bits), MYSQL_TYPE_BIT) => {
            number(&bits.iter().fold(0_u64, |all, byte| all << 8 | u64::from(*byte)));
        }
        (Value::Int(whole), _) => number(whole),
        (Value::UInt(whole), _) => number(whole),
        (Value::Float(float), _) => number(float),
        (Value::Double(float), _) => number(float),
        (Value::Bytes(bytes), kind) => {
            return match str::from_utf8(bytes) {
                Ok(digits) if matches!(kind, MYSQL_TYPE_NEWDECIMAL | MYSQL_TYPE_DECIMAL) => {
                    Cell::Number(digits)
                }
                Ok(json) if kind == MYSQL_TYPE_JSON => Cell::Json(json),
                Ok(words) => Cell::Text(words),
                Err(_) => {
                    text.push_str("0x");
                    bytes.iter().for_each(|byte| _ = write!(text, "{byte:02x}"));
                    Cell::Text(text)
                }
            };
        }
        (&Value::Date(year, month, day, hour, minute, second, micros), kind) => {
            let time = DateTime::new(
                year as i16,
                month as i8,
                day as i8,
                hour as i8,
                minute as i8,
                second as i8,
                0,
            );
            // `0000-00-00` stands for no date.
            let Ok(time) = time else { return Cell::Null };
            let time = if kind == MYSQL_TYPE_TIMESTAMP { times.on_the_wall(time) } else { time };
            let is_day = matches!(kind, MYSQL_TYPE_DATE | MYSQL_TYPE_NEWDATE);
            let _ = write!(text, "{}", time.strftime(if is_day { "%F" } else { "%F %T" }));
            return Cell::Text(with_fraction(text, micros));
        }
        (&Value::Time(is_negative, days, hours, minutes, seconds, micros), _) => {
            let sign = if is_negative { "-" } else { "" };
            let _ =
                write!(text, "{sign}{:02}:{minutes:02}:{seconds:02}", days * 24 + u32::from(hours));
            return Cell::Text(with_fraction(text, micros));
        }
    }
    Cell::Number(text)
}

fn with_fraction(time: &mut String, micros: u32) -> &str {
    if micros > 0 {
        time.push_str(format!(".{micros:06}").trim_end_matches('0'));
    }
    time
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_is_never_named_by_its_sql() {
        for (select, name, shown) in [
            ("count(*) total", "total", "total"),
            ("sum(a) AS 产量（吨）", "产量（吨）", "产量（吨）"),
            ("sum(a) AS `产量(吨)`", "产量(吨)", "产量(吨)"),
            ("sum(a) 'per day'", "per day", "per day"),
            ("COUNT(*)", "COUNT(*)", "count"),
            ("SUM(IF(secret = 'x', 1, 0))", "SUM(IF(secret = 'x', 1, 0))", "sum"),
            ("done / planned", "done / planned", "column"),
            ("(SELECT 1 FROM pay)", "(SELECT 1 FROM pay)", "column"),
            ("a + f(b)", "a + f(b)", "column"),
        ] {
            assert_eq!(column_name(name, &format!("SELECT {select} FROM t")), shown);
        }
    }
}
