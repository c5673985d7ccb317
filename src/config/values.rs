//! Settings whose text needs reading: addresses, zones, URLs and origins.

use std::net::{SocketAddr, ToSocketAddrs};
use std::str::FromStr;

use jiff::tz::{Offset, TimeZone};
use serde::{Deserialize, Deserializer};
use url::Url;

/// Lets the file give as text, or as a bare number, what a flag gives as text.
macro_rules! deserialize_as_text {
    ($($name:ident),*) => {$(
        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                crate::model::parse_text(input)
            }
        }
    )*};
}
deserialize_as_text!(Listen, Zone, WebAddress);

/// `host:port`. A port alone is on loopback, and `:port` on every address.
#[derive(Clone, Copy)]
pub struct Listen(pub SocketAddr);

impl FromStr for Listen {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let full = match text.trim().trim_start_matches("http://").trim_end_matches('/') {
            port if !port.contains(':') => format!("127.0.0.1:{port}"),
            port if port.starts_with(':') => format!("0.0.0.0{port}"),
            full => full.to_owned(),
        };
        let found = full.to_socket_addrs().ok().and_then(|all| all.min_by_key(SocketAddr::is_ipv6));
        found
            .map(Self)
            .ok_or_else(|| format!("{text:?} is not an address and port, such as 127.0.0.1:8080"))
    }
}

/// A zone's name, or an offset as Java programs write it: `GMT+8`, `UTC+08:00`, `+0800`.
#[derive(Clone)]
pub struct Zone(pub TimeZone);

impl FromStr for Zone {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let named = || TimeZone::get(&text.trim().replace(' ', "_")).ok();
        let zone = offset(text).map(TimeZone::fixed).or_else(named);
        zone.map(Self)
            .ok_or_else(|| format!("{text:?} is not a time zone, such as Asia/Shanghai or +08:00"))
    }
}

fn offset(text: &str) -> Option<Offset> {
    let text = text.trim().to_ascii_uppercase();
    let (sign, digits) =
        text.trim_start_matches("GMT").trim_start_matches("UTC").split_at_checked(1)?;
    let (hours, minutes) = match digits.split_once(':') {
        Some(parts) => parts,
        None if digits.len() > 2 => digits.split_at_checked(digits.len() - 2)?,
        None => (digits, "0"),
    };
    let minutes = minutes.parse::<u8>().ok().filter(|minutes| *minutes < 60)?;
    let seconds = i32::from(hours.parse::<u8>().ok()?) * 3600 + i32::from(minutes) * 60;
    Offset::from_seconds(
        seconds * format!("{sign}1").parse::<i32>().ok().filter(|sign| sign.abs() == 1)?,
    )
    .ok()
}

/// An HTTP or HTTPS URL. Without a scheme, it is HTTP.
#[derive(Clone)]
pub struct WebAddress(pub Url);

impl FromStr for WebAddress {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let scheme = if text.contains("://") { "" } else { "http://" };
        let url = Url::parse(&format!("{scheme}{}", text.trim())).ok();
        let is_web = |url: &Url| {
            matches!(url.scheme(), "http" | "https")
                && url.host_str().is_some_and(|host| !host.contains('*'))
        };
        url.filter(is_web)
            .map(Self)
            .ok_or_else(|| "expected a URL such as https://wall.example.com".to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn zones_are_read_as_people_type_them() {
        let hours = |text: &str| {
            text.parse::<Zone>()
                .map(|zone| zone.0.to_offset(jiff::Timestamp::UNIX_EPOCH).seconds() / 3600)
        };
        for text in ["Asia/Shanghai", " asia/shanghai", "GMT+8", "utc+08:00", "+0800", "PRC"] {
            assert_eq!(hours(text), Ok(8), "{text}");
        }
        assert_eq!(hours("America/New York"), Ok(-5));
        assert_eq!(hours("-05:00"), Ok(-5));
        assert!(hours("Beijing").unwrap_err().contains("Asia/Shanghai"));
    }
}
