//! Settings whose text needs reading: addresses, URLs and origins.

use std::net::{SocketAddr, ToSocketAddrs};
use std::str::FromStr;

use serde::{Deserialize, Deserializer};
use url::Url;

use crate::base::{Message, message};

/// Lets the file give as text, or as a bare number, what a flag gives as text.
macro_rules! deserialize_as_text {
    ($($name:ident),*) => {$(
        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                crate::base::parse_text(input)
            }
        }
    )*};
}
deserialize_as_text!(Listen, WebAddress);

/// `host:port`. A port alone is on loopback, and `:port` on every address.
#[derive(Clone, Copy)]
pub struct Listen(pub SocketAddr);

impl FromStr for Listen {
    type Err = Message;

    fn from_str(text: &str) -> Result<Self, Message> {
        let full = match text.trim().trim_start_matches("http://").trim_end_matches('/') {
            port if !port.contains(':') => format!("127.0.0.1:{port}"),
            port if port.starts_with(':') => format!("0.0.0.0{port}"),
            full => full.to_owned(),
        };
        let found = full.to_socket_addrs().ok().and_then(|all| all.min_by_key(SocketAddr::is_ipv6));
        found.map(Self).ok_or_else(|| {
            message!("{text:?} is not an address and port, such as 127.0.0.1:8080", text)
        })
    }
}

/// An HTTP or HTTPS URL. Without a scheme, it is HTTP.
#[derive(Clone)]
pub struct WebAddress(pub Url);

impl FromStr for WebAddress {
    type Err = Message;

    fn from_str(text: &str) -> Result<Self, Message> {
        let scheme = if text.contains("://") { "" } else { "http://" };
        let url = Url::parse(&format!("{scheme}{}", text.trim())).ok();
        let is_web = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && url.host_str().is_some_and(|host| !host.contains('*'))
        };
        url.filter(is_web)
            .map(Self)
            .ok_or_else(|| message!("expected a URL such as https://wall.example.com"))
    }
}
