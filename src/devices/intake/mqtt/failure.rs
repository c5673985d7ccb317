//! Why a connection to the broker could not be made, or ended.

use std::{fmt, io};

use rumqttc::ConnectReturnCode;

use crate::base::{Message, ToMessage, message, tls};

/// A connection's failure.
#[derive(Debug)]
pub struct Failure {
    pub cause: FailureCause,
    pub reason: Message,
}

/// What the user has to look at.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FailureCause {
    /// The broker answered, and refused the login.
    Refused,
    Certificate,
    Unreachable,
}

impl FailureCause {
    /// The `cause` on the wire, which pages translate.
    pub fn code(self) -> &'static str {
        match self {
            Self::Refused => "refused",
            Self::Certificate => "certificate",
            Self::Unreachable => "unreachable",
        }
    }
}

impl Failure {
    pub(super) fn refused(code: ConnectReturnCode) -> Self {
        let reason = match code {
            ConnectReturnCode::BadUserNamePassword | ConnectReturnCode::NotAuthorized => {
                message!("it refused the user name or password")
            }
            ConnectReturnCode::BadClientId => {
                message!("it refused the client id; choose one with --mqtt-client-id")
            }
            ConnectReturnCode::RefusedProtocolVersion => message!("it does not speak MQTT 3.1.1"),
            _ => message!("it is not taking clients"),
        };
        Self { cause: FailureCause::Refused, reason }
    }
}

impl From<Message> for Failure {
    fn from(reason: Message) -> Self {
        Self { cause: FailureCause::Unreachable, reason }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        error.to_message().into()
    }
}

impl From<tls::Problem> for Failure {
    fn from(problem: tls::Problem) -> Self {
        match problem.is_of_certificate {
            true => Self { cause: FailureCause::Certificate, reason: problem.reason },
            false => problem.reason.into(),
        }
    }
}

impl ToMessage for Failure {
    fn to_message(&self) -> Message {
        self.reason.clone()
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.reason.fmt(f)
    }
}
