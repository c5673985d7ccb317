//! Server URLs. A URL library will not do: these may list several hosts, and people paste
//! passwords with `@`, `#` and `/` into them unescaped.

use percent_encoding::percent_decode_str;

use super::Secret;
use crate::base::{Message, message};

/// A server's URL, taken apart.
#[derive(Clone, Debug)]
pub struct Address {
    /// In lower case; empty when the text had none.
    pub scheme: String,
    pub username: Option<String>,
    pub password: Option<Secret>,
    hosts: Vec<(String, Option<u16>)>,
    pub path: Vec<String>,
}

impl Address {
    /// Errors never repeat the text, which may hold a password.
    pub fn parse(text: &str) -> Result<Self, Message> {
        let (scheme, rest) = text.trim().split_once("://").unwrap_or(("", text.trim()));
        let (login, rest) = rest.rsplit_once('@').unwrap_or(("", rest));
        let (username, password) = login.split_once(':').unwrap_or((login, ""));
        let (hosts, path) = rest.split_once('/').unwrap_or((rest, ""));
        // Taken for a user's name, a mistyped `rediss://` would send the password with no TLS.
        if scheme.is_empty() && (username.contains('/') || password.starts_with('/')) {
            return Err(message!("its scheme must be followed by ://"));
        }
        Ok(Self {
            scheme: scheme.to_ascii_lowercase(),
            username: unescape(username),
            password: unescape(password).map(Secret::from),
            hosts: hosts.split(',').map(host_and_port).collect::<Result<_, _>>()?,
            path: path.split('/').filter_map(unescape).collect(),
        })
    }

    pub fn hosts(&self, default_port: u16) -> Vec<(String, u16)> {
        self.hosts.iter().map(|(host, port)| (host.clone(), port.unwrap_or(default_port))).collect()
    }
}

fn unescape(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| percent_decode_str(text).decode_utf8_lossy().into_owned())
}

fn host_and_port(text: &str) -> Result<(String, Option<u16>), Message> {
    let (host, port) = match text.trim().rsplit_once(':') {
        Some((host, port)) if !port.ends_with(']') => (
            host,
            Some(port.parse().map_err(|_| message!("its port is not a number up to 65535"))?),
        ),
        _ => (text.trim(), None),
    };
    let host = host.trim_start_matches('[').trim_end_matches(']');
    if host.is_empty() || !host.chars().all(|c| c.is_alphanumeric() || "-_.:".contains(c)) {
        return Err(message!("it names no valid host"));
    }
    Ok((host.to_owned(), port))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passwords_may_be_escaped_or_not() {
        for text in ["REDIS://app:p@ss#/1@db:7000/3", " redis://app:p%40ss%23%2F1@db:7000/3/ "] {
            let address = Address::parse(text).unwrap();
            assert_eq!(address.scheme, "redis");
            assert_eq!(address.password.as_ref().unwrap().expose(), "p@ss#/1");
            assert_eq!(address.hosts(6379), [("db".to_owned(), 7000)]);
            assert_eq!(address.path, ["3"]);
        }
    }

    #[test]
    fn hosts_may_be_several_or_ipv6() {
        let hosts = Address::parse("a, [::1]:7001,[::2]").unwrap().hosts(6379);
        assert_eq!(hosts, [("a".into(), 6379), ("::1".into(), 7001), ("::2".into(), 6379)]);
    }
}
