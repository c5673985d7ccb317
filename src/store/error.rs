//! Redis's failures, sorted by what the user can do about them.

use std::{fmt, io, sync::Arc};

use redis::{ErrorKind, RedisError};

use crate::base::{Message, ToMessage, message};

/// The outcome of anything that asks Redis.
pub type Result<T> = std::result::Result<T, Error>;

pub(super) const MIGRATING: Message = message!("Redis Cluster is migrating the slot of these keys");
const NO_PASSWORD: Message = message!("Redis requires a password");

/// The kind of a failure, which decides whether to retry and what a page shows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    Unreachable,
    Timeout,
    Loading,
    /// A backup is being brought back.
    Restoring,
    Login,
    SentinelLogin,
    Certificate,
    /// The URL leads to something that is not the Redis that it describes.
    Misdirected,
    /// A Cluster that has not been set up.
    NoSlots,
    NewerFormat,
    OutOfMemory,
    ReadOnly,
    DiskFailure,
    /// The server may evict any key, so keywall keeps nothing in it.
    Evicting,
    Denied,
    WrongType,
    Limit,
    Unreplicated,
    /// A pattern's keys are still being found.
    Scanning,
    /// A source has not changed within its panel's `max_age`.
    Old,
    /// Devices cannot be heard, since the MQTT broker is lost.
    Broker,
    /// A list's command has failed, or a pull has not run in time.
    Refresh,
    /// A query or a request has failed, or has not answered yet. This is the code for how.
    Pull(&'static str),
    /// The server is a replica that no longer hears from its primary.
    Replica,
    /// Another instance wrote first.
    Conflict,
    Other,
}

impl Cause {
    /// The `cause` on the wire, which pages translate.
    pub fn code(self) -> &'static str {
        match self {
            Self::Unreachable | Self::Misdirected | Self::NoSlots => "unreachable",
            Self::Timeout => "timeout",
            Self::Loading | Self::Restoring => "loading",
            Self::Login | Self::SentinelLogin => "login",
            Self::Certificate => "certificate",
            Self::NewerFormat => "newer_format",
            Self::OutOfMemory => "out_of_memory",
            Self::ReadOnly => "read_only",
            Self::DiskFailure => "disk_failure",
            Self::Evicting => "evicting",
            Self::Denied => "denied",
            Self::WrongType => "wrong_type",
            Self::Limit => "limit",
            Self::Unreplicated => "unreplicated",
            Self::Scanning => "scanning",
            Self::Old => "old",
            Self::Broker => "broker",
            Self::Refresh => "refresh",
            Self::Pull(code) => code,
            Self::Replica => "replica",
            Self::Conflict | Self::Other => "other",
        }
    }
}

/// A failure, with its kind and its reason in words.
#[derive(Clone, Debug, PartialEq)]
pub struct Error {
    pub cause: Cause,
    pub reason: Message,
}

impl Error {
    pub fn new(cause: Cause, reason: impl ToMessage) -> Self {
        Self { cause, reason: reason.to_message() }
    }

    pub fn bug() -> Self {
        Self::new(
            Cause::Other,
            message!("keywall failed while reading this panel; its log says where"),
        )
    }

    /// Whether Redis as a whole cannot be used, as against one key or command.
    pub fn is_outage(&self) -> bool {
        use Cause::*;
        matches!(self.cause, Unreachable | Timeout | Loading | Restoring | NewerFormat | Replica)
            || matches!(self.cause, Login | SentinelLogin | Certificate | Misdirected | NoSlots)
    }

    /// Picks one of several servers' errors. One that answered says more than one that is down.
    pub(super) fn most_telling(errors: impl IntoIterator<Item = Self>) -> Self {
        let is_silence = |error: &Self| matches!(error.cause, Cause::Unreachable | Cause::Timeout);
        let unreachable = || Self::new(Cause::Unreachable, message!("Redis is unreachable"));
        errors.into_iter().min_by_key(is_silence).unwrap_or_else(unreachable)
    }

    /// Blames a refused login on the Sentinels, which have a password of their own.
    pub fn of_a_sentinel(self) -> Self {
        match self.cause {
            Cause::Login => {
                let reason = match self.reason == NO_PASSWORD {
                    true => message!("Redis Sentinel requires a password"),
                    false => message!("Redis Sentinel refused the user name or password"),
                };
                Self::new(Cause::SentinelLogin, reason)
            }
            _ => self,
        }
    }

    pub fn refuses_writes(&self) -> bool {
        use Cause::*;
        matches!(self.cause, OutOfMemory | ReadOnly | DiskFailure | Evicting)
    }
}

impl From<RedisError> for Error {
    fn from(error: RedisError) -> Self {
        // A pipeline or a transaction wraps the error that matters.
        let inner = error.clone().into_server_errors().and_then(|all| all.first().cloned());
        let error = inner.map_or(error, |(_, first)| first.into());
        let of_the_system =
            std::error::Error::source(&error).and_then(io_error_in).map(io::Error::to_message);
        let detail = error.detail().map_or_else(|| error.to_string(), str::to_owned);
        let detail = detail.split(" script: ").next().unwrap_or_default();
        let (code, detail) =
            within_script(detail).unwrap_or((error.code().unwrap_or_default(), detail));
        let (cause, summary) = match code {
            _ if error.is_timeout() => {
                return Self::new(Cause::Timeout, message!("Redis does not answer"));
            }
            _ if error.kind() == ErrorKind::AuthenticationFailed => {
                return Self::new(
                    Cause::Login,
                    message!("Redis refused the user name or password"),
                );
            }
            "LOADING" => {
                return Self::new(Cause::Loading, message!("Redis is still loading its data"));
            }
            "NOAUTH" => return Self::new(Cause::Login, NO_PASSWORD),
            "WRONGPASS" => (Cause::Login, message!("Redis refused the login")),
            "BUSY" => (Cause::Timeout, message!("Redis is busy")),
            "OOM" => (Cause::OutOfMemory, message!("Redis is out of memory")),
            "READONLY" => (Cause::ReadOnly, message!("Redis is read-only")),
            "MISCONF" => (Cause::DiskFailure, message!("Redis cannot save to disk")),
            "NOPERM" => (Cause::Denied, message!("Redis denied permission")),
            "WRONGTYPE" => (Cause::WrongType, message!("a key has the wrong type")),
            "ASK" | "TRYAGAIN" => (Cause::Unreachable, MIGRATING),
            "CLUSTERDOWN" | "MASTERDOWN" => (Cause::Unreachable, message!("Redis is down")),
            "" if error.is_io_error() || error.kind() == ErrorKind::ClusterConnectionNotFound => {
                (Cause::Unreachable, message!("Redis is unreachable"))
            }
            _ => (Cause::Other, message!("Redis answered with an error")),
        };
        let detail = of_the_system.unwrap_or_else(|| Message::verbatim(detail));
        Self::new(cause, summary.because(detail))
    }
}

/// The redis crate keeps the system's error behind an `Arc`.
fn io_error_in<'a>(error: &'a (dyn std::error::Error + 'static)) -> Option<&'a io::Error> {
    match error.downcast_ref::<Arc<dyn std::error::Error + Send + Sync>>() {
        Some(shared) => shared.downcast_ref(),
        None => error.downcast_ref(),
    }
}

/// The code and detail of a command's failure in a script. Redis before 7 reports each as `ERR`.
fn within_script(detail: &str) -> Option<(&str, &str)> {
    if detail.contains("The user executing the script") || detail.contains("ACL failure in script")
    {
        return Some(("NOPERM", detail));
    }
    let (_, place_and_error) =
        detail.strip_prefix("Error running script")?.rsplit_once("@user_script:")?;
    let (code, detail) =
        place_and_error.split_once(": ")?.1.trim_start_matches('-').split_once(' ')?;
    code.bytes().all(|letter| letter.is_ascii_uppercase()).then_some((code, detail.trim()))
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.reason.fmt(f)
    }
}

impl std::error::Error for Error {}

impl ToMessage for Error {
    fn to_message(&self) -> Message {
        self.reason.clone()
    }
}

impl From<Error> for Message {
    fn from(error: Error) -> Self {
        error.reason
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_in_a_script_keeps_its_cause_on_old_servers() {
        let cases = [
            ("@user_script: 9: -OOM command not allowed when used memory", Cause::OutOfMemory),
            ("@user_script: 9: -READONLY You can't write against a replica.", Cause::ReadOnly),
            ("WRONGTYPE Operation against a key holding the wrong kind", Cause::WrongType),
            ("@user_script: 9: The user executing the script can't run this", Cause::Denied),
            ("user_script:9: attempt to compare nil with number", Cause::Other),
        ];
        for (failure, cause) in cases {
            let reply =
                format!("-ERR Error running script (call to f_1): @user_script:9: {failure}\r\n");
            let error = redis::parse_redis_value(reply.as_bytes()).unwrap().extract_error();
            assert_eq!(Error::from(error.unwrap_err()).cause, cause, "{failure}");
        }
    }
}
