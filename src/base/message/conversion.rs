//! What can become a message, and so fill a blank of one.

use std::{borrow::Cow, sync::Arc};

use super::Message;
use crate::base::verbatim;

/// A value that can be told to a person. A type whose text has no words of keywall's gets this
/// from `verbatim!`.
pub trait ToMessage {
    fn to_message(&self) -> Message;
}

impl ToMessage for Message {
    fn to_message(&self) -> Message {
        self.clone()
    }
}

impl<T: ToMessage + ?Sized> ToMessage for &T {
    fn to_message(&self) -> Message {
        T::to_message(self)
    }
}

impl<T: ToMessage + ?Sized> ToMessage for &mut T {
    fn to_message(&self) -> Message {
        T::to_message(self)
    }
}

impl<T: ToMessage + ?Sized> ToMessage for Box<T> {
    fn to_message(&self) -> Message {
        T::to_message(self)
    }
}

impl<T: ToMessage + ?Sized> ToMessage for Arc<T> {
    fn to_message(&self) -> Message {
        T::to_message(self)
    }
}

verbatim!(str, String, Cow<'_, str>, char, bool, f64, u8, u16, u32, u64, usize, i32, i64, u128, i8);
verbatim!(
    std::path::Display<'_>,
    std::ffi::os_str::Display<'_>,
    std::net::SocketAddr,
    std::net::IpAddr,
    url::Url,
    jiff::civil::Date,
    hyper::StatusCode,
    jiff::fmt::strtime::Display<'_>
);
verbatim!(crate::base::Name, serde_json::Value);

/// Says what was being done when something failed.
pub trait Context<T>: Sized {
    fn with_context(self, what: impl FnOnce() -> Message) -> Result<T, Message>;

    fn context(self, what: Message) -> Result<T, Message> {
        self.with_context(|| what)
    }
}

impl<T, E: ToMessage> Context<T> for Result<T, E> {
    fn with_context(self, what: impl FnOnce() -> Message) -> Result<T, Message> {
        self.map_err(|cause| what().because(cause))
    }
}

impl<T> Context<T> for Option<T> {
    fn with_context(self, what: impl FnOnce() -> Message) -> Result<T, Message> {
        self.ok_or_else(what)
    }
}
