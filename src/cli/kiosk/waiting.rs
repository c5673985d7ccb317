//! The page that a kiosk shows while its server cannot give one.

use askama::Template;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use url::Url;

use super::address::Address;
use crate::base::Language;

/// The waiting page, in both languages.
#[derive(Template)]
#[template(path = "waiting.html")]
struct Page<'a> {
    address: &'a Address,
    languages: [Language; 2],
}

pub fn page(address: &Address) -> anyhow::Result<Url> {
    let html = Page { address, languages: [Language::Chinese, Language::English] }.render()?;
    Ok(format!("data:text/html,{}", utf8_percent_encode(&html, NON_ALPHANUMERIC)).parse()?)
}
