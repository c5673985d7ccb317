//! Why a pull failed: in a few fixed words for viewers, and in the server's own for the operator.

use std::time::Duration;

use crate::base::{Message, ToMessage, clip, message};
use crate::store::{Cause, Error};

/// The cause while rows are being fetched for the first time since a start.
pub const PENDING: Cause = Cause::Pull("source_pending");
const MAX_DETAIL_BYTES: usize = 600;

/// The kind of a failure. It is all that is stored of one, and all that viewers and chats learn.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Unreachable,
    /// It took the connection, and then said nothing.
    Silent,
    Certificate,
    /// The connection's own user, password or `login` was refused.
    Login,
    /// It is starting or overloaded, or a gateway has lost it.
    Unavailable,
    /// One request was refused for want of a login or a permission.
    Denied,
    LoginPage,
    /// An HTTP service did not finish its reply in time.
    NoReply,
    /// A query ran past its time-out.
    TooSlow,
    Throttled,
    QueryFailed,
    /// An error status, or an error inside a reply.
    Reported,
    Redirected,
    NotData,
    TooLarge,
    /// Redis did not take the rows.
    NotStored,
    Command,
}

/// What a fault says of the connection as a whole.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// The connection is lost.
    Connection,
    /// It is lost if everything that is asked of it fails in such a way.
    Unknown,
    /// The connection works.
    OnePull,
}

/// A failed run.
#[derive(Clone, Debug)]
pub struct Failure {
    pub fault: Fault,
    /// May hold the server's own words, and so a query or an address.
    pub detail: Message,
    /// How long the server has asked to be left alone.
    pub retry_after: Option<Duration>,
}

const CODES: [(Fault, &str); 17] = [
    (Fault::Unreachable, "source_unreachable"),
    (Fault::Silent, "source_silent"),
    (Fault::Certificate, "source_certificate"),
    (Fault::Login, "source_login"),
    (Fault::Unavailable, "source_unavailable"),
    (Fault::Denied, "source_denied"),
    (Fault::LoginPage, "source_login_page"),
    (Fault::NoReply, "source_no_reply"),
    (Fault::TooSlow, "source_too_slow"),
    (Fault::Throttled, "source_throttled"),
    (Fault::QueryFailed, "source_query"),
    (Fault::Reported, "source_error"),
    (Fault::Redirected, "source_redirect"),
    (Fault::NotData, "source_not_data"),
    (Fault::TooLarge, "source_too_large"),
    (Fault::NotStored, "source_not_stored"),
    (Fault::Command, "refresh"),
];

impl Fault {
    /// Its name in Redis and on the wire, which pages translate.
    pub fn code(self) -> &'static str {
        CODES.iter().find(|(fault, _)| *fault == self).map_or("", |(_, code)| code)
    }

    /// Any other text is a command's mark, which is `1` in earlier releases.
    pub fn of_code(code: &str) -> Self {
        CODES.iter().find(|(_, known)| *known == code).map_or(Self::Command, |(fault, _)| *fault)
    }

    pub fn reach(self) -> Reach {
        match self {
            Self::Unreachable | Self::Silent | Self::Certificate | Self::Login => Reach::Connection,
            Self::Unavailable | Self::Denied | Self::LoginPage | Self::NoReply => Reach::Unknown,
            _ => Reach::OnePull,
        }
    }

    pub fn with(self, detail: impl ToMessage) -> Failure {
        Failure { fault: self, detail: detail.to_message(), retry_after: None }
    }

    /// For the words of a server or a driver, which may be long and have several lines.
    pub fn with_words(self, words: impl ToString) -> Failure {
        self.with(one_line(&words.to_string()))
    }

    /// What viewers are told.
    pub fn error(self) -> Error {
        let cause = if self == Self::Command { Cause::Refresh } else { Cause::Pull(self.code()) };
        Error::new(cause, message!("{fault}; keywall's log says why", self))
    }
}

impl ToMessage for Fault {
    fn to_message(&self) -> Message {
        match self {
            Self::Unreachable => message!("the source cannot be reached"),
            Self::Silent => message!("the source does not answer"),
            Self::Certificate => message!("a secure connection to the source cannot be made"),
            Self::Login => message!("the source refused the login"),
            Self::Unavailable => message!("the source is not available"),
            Self::Denied => message!("the source refused access"),
            Self::LoginPage => message!("the source sent a login page in place of data"),
            Self::NoReply => message!("the source did not reply in time"),
            Self::TooSlow => message!("the query ran past its time-out"),
            Self::Throttled => message!("the source asked keywall to wait"),
            Self::QueryFailed => message!("the query failed"),
            Self::Reported => message!("the source reported an error"),
            Self::Redirected => message!("the source redirects to another address"),
            Self::NotData => message!("the reply cannot be read as data"),
            Self::TooLarge => message!("the reply is too large"),
            Self::NotStored => message!("the rows could not be stored"),
            Self::Command => message!("the list's command failed"),
        }
    }
}

impl ToMessage for Failure {
    fn to_message(&self) -> Message {
        self.fault.to_message().because(&self.detail)
    }
}

/// For the doctor and the console, which may see the detail.
impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self::new(failure.fault.error().cause, failure)
    }
}

pub fn pending() -> Error {
    Error::new(PENDING, message!("the source is being asked"))
}

pub(super) fn one_line(words: &str) -> Message {
    Message::foreign(&clip(words.trim(), MAX_DETAIL_BYTES).replace(char::is_control, " "))
}

/// The innermost cause, which is the one that says what happened.
pub(super) fn root_cause(mut error: &(dyn std::error::Error + 'static)) -> Message {
    while let Some(cause) = error.source() {
        error = cause;
    }
    error
        .downcast_ref::<std::io::Error>()
        .map_or_else(|| one_line(&error.to_string()), ToMessage::to_message)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::Language;

    #[test]
    fn every_fault_has_a_phrase_in_each_language() {
        for code in CODES.iter().map(|(_, code)| *code).chain([PENDING.code()]) {
            let key = format!("redis.{code}");
            for language in [Language::English, Language::Chinese] {
                assert_ne!(language.phrase(&key, &[]), key);
            }
        }
    }
}
