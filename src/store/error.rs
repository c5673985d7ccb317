//! Redis's failures, sorted by what the user can do about them.

use std::fmt;

use redis::{ErrorKind, RedisError};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    Unreachable,
    Timeout,
    Loading,
    Login,
    NewerFormat,
    OutOfMemory,
    ReadOnly,
    DiskFailure,
    Denied,
    WrongType,
    Limit,
    Other,
}

impl Cause {
    /// The `cause` on the wire, which pages translate.
    pub fn code(self) -> &'static str {
        match self {
            Self::Unreachable => "unreachable",
            Self::Timeout => "timeout",
            Self::Loading => "loading",
            Self::Login => "login",
            Self::NewerFormat => "newer_format",
            Self::OutOfMemory => "out_of_memory",
            Self::ReadOnly => "read_only",
            Self::DiskFailure => "disk_failure",
            Self::Denied => "denied",
            Self::WrongType => "wrong_type",
            Self::Limit => "limit",
            Self::Other => "other",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Error {
    pub cause: Cause,
    pub reason: String,
}

impl Error {
    pub fn new(cause: Cause, reason: impl Into<String>) -> Self {
        Self { cause, reason: reason.into() }
    }

    /// Redis as a whole cannot be used, as against one key or command.
    pub fn is_outage(&self) -> bool {
        use Cause::*;
        matches!(self.cause, Unreachable | Timeout | Loading | Login | NewerFormat)
    }

    pub fn refuses_writes(&self) -> bool {
        matches!(self.cause, Cause::OutOfMemory | Cause::ReadOnly | Cause::DiskFailure)
    }
}

impl From<RedisError> for Error {
    fn from(error: RedisError) -> Self {
        // A pipeline or a transaction wraps the error that matters.
        let inner = error.clone().into_server_errors().and_then(|all| all.first().cloned());
        let error = inner.map_or(error, |(_, first)| first.into());
        let detail = error.detail().map_or_else(|| error.to_string(), str::to_owned);
        let detail = detail.split(" script: ").next().unwrap_or_default();
        let (cause, summary) = match error.code().unwrap_or_default() {
            _ if error.is_timeout() => return Self::new(Cause::Timeout, "Redis does not answer"),
            _ if error.kind() == ErrorKind::AuthenticationFailed => {
                return Self::new(Cause::Login, "Redis refused the user name or password");
            }
            "LOADING" => return Self::new(Cause::Loading, "Redis is still loading its data"),
            "NOAUTH" => return Self::new(Cause::Login, "Redis requires a password"),
            "WRONGPASS" => (Cause::Login, "Redis refused the login"),
            "BUSY" => (Cause::Timeout, "Redis is busy"),
            "OOM" => (Cause::OutOfMemory, "Redis is out of memory"),
            "READONLY" => (Cause::ReadOnly, "Redis is read-only"),
            "MISCONF" => (Cause::DiskFailure, "Redis cannot save to disk"),
            "NOPERM" => (Cause::Denied, "Redis denied permission"),
            "WRONGTYPE" => (Cause::WrongType, "a key has the wrong type"),
            "CLUSTERDOWN" | "MASTERDOWN" | "TRYAGAIN" => (Cause::Unreachable, "Redis is down"),
            "" if error.is_io_error() || error.kind() == ErrorKind::ClusterConnectionNotFound => {
                (Cause::Unreachable, "Redis is unreachable")
            }
            _ => (Cause::Other, "Redis answered with an error"),
        };
        Self::new(cause, format!("{summary}: {detail}"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.reason)
    }
}

impl std::error::Error for Error {}
