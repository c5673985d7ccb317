//! The wall's address, apart from the token in it.

use std::{fmt, os::unix::process::CommandExt, process::Command};

use tracing::warn;
use url::Url;

use crate::settings::WebAddress;

pub const VARIABLE: &str = "KEYWALL_KIOSK_URL";

/// The wall's address with the kiosk's parameters added, and the token that it came with.
pub struct Address {
    url: Url,
    pub token: Option<String>,
}

impl Address {
    pub fn new(mut url: Url, default_name: Option<&str>) -> Self {
        let token = parameter(&url, "token").filter(|token| !token.is_empty());
        let parts = url.query().unwrap_or_default().split('&');
        let others = parts.filter(|part| !matches!(part.split('=').next(), Some("" | "token")));
        url.set_query(Some(&Vec::from_iter(others).join("&")));
        if let Some(name) = default_name.filter(|_| parameter(&url, "name").is_none()) {
            url.query_pairs_mut().append_pair("name", name);
        }
        if parameter(&url, "kiosk").is_none() {
            url.query_pairs_mut().append_key_only("kiosk");
        }
        Self { url, token }
    }

    pub fn with_token(&self, token: Option<&str>) -> Url {
        let mut url = self.url.clone();
        url.query_pairs_mut().extend_pairs(token.map(|token| ("token", token)));
        url
    }

    /// The server's own address, which is the same for all its screens.
    pub fn server(&self) -> String {
        let path = self.url.path();
        let base = path.rsplit_once("/s/").map_or(path, |(base, _)| base);
        format!("{}{}", self.url.origin().ascii_serialization(), base.trim_end_matches('/'))
    }
}

/// For the log, so with no secret.
impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.url.origin().ascii_serialization(), self.url.path())
    }
}

fn parameter(url: &Url, wanted: &str) -> Option<String> {
    url.query_pairs().find(|(name, _)| name == wanted).map(|(_, value)| value.into_owned())
}

pub fn holds_secret(url: &Url) -> bool {
    url.password().is_some() || parameter(url, "token").is_some()
}

/// Anyone can read a process's arguments, but only its owner its variables. So this process runs
/// itself anew, with the address moved from the one to the other.
pub fn hide_from_process_list(url: &Url) {
    let mut words = Vec::from_iter(std::env::args_os());
    let place = words.iter().position(|word| {
        word.to_string_lossy().parse().is_ok_and(|WebAddress(given)| given == *url)
    });
    let Some(place) = place.filter(|_| holds_secret(url)) else { return };
    words.remove(place);
    let error = std::env::current_exe().map_or_else(
        |error| error,
        |own| {
            Command::new(own).arg0(&words[0]).args(&words[1..]).env(VARIABLE, url.as_str()).exec()
        },
    );
    warn!("the token stays visible in `ps` ({error}); give it with --token-file");
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_token_is_taken_out_and_the_rest_stays_as_written() {
        for (given, name, opened, token) in [
            ("", None, "kiosk", None),
            ("?kiosk=0&lang=zh", None, "kiosk=0&lang=zh", None),
            ("?token=a%26b&x=%20", None, "x=%20&kiosk", Some("a&b")),
            ("?tokens=1&token=", None, "tokens=1&kiosk", None),
            ("?name=lobby", Some("pi"), "name=lobby&kiosk", None),
            ("?name=", Some("pi"), "name=&kiosk", None),
            ("?token=t", Some("a&b"), "name=a%26b&kiosk", Some("t")),
        ] {
            let address = Address::new(format!("http://h/{given}").parse().unwrap(), name);
            assert_eq!(address.with_token(None).query(), Some(opened), "{given}");
            assert_eq!(address.token.as_deref(), token, "{given}");
            assert_eq!(parameter(&address.with_token(token), "token").as_deref(), token, "{given}");
        }
    }

    #[test]
    fn screens_of_one_keywall_share_a_server() {
        for (url, server) in [
            ("http://h", "http://h"),
            ("http://user:secret@h:81/s/ops?token=t", "http://h:81"),
            ("https://h/wall/", "https://h/wall"),
            ("https://h/wall/s/ops/", "https://h/wall"),
        ] {
            assert_eq!(Address::new(url.parse().unwrap(), None).server(), server);
        }
    }
}
