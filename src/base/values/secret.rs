//! Text that must never reach a log, an error or a page.

use std::{convert::Infallible, fmt, str::FromStr};

use serde::Deserialize;
use subtle::ConstantTimeEq;

/// A password or a token. It prints as `<secret>`, and is compared in constant time.
#[derive(Clone)]
pub struct Secret(String);

/// The derived one would quote a value of the wrong type in its error.
impl<'de> Deserialize<'de> for Secret {
    fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        crate::base::parse_text(input)
    }
}

impl Secret {
    pub fn expose(&self) -> &str {
        &self.0
    }

    pub fn matches(&self, offered: &str) -> bool {
        self.0.as_bytes().ct_eq(offered.as_bytes()).into()
    }
}

impl From<String> for Secret {
    fn from(text: String) -> Self {
        Self(text)
    }
}

impl FromStr for Secret {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(Self(text.to_owned()))
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<secret>")
    }
}
