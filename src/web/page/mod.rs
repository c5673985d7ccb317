//! What the HTML pages share: their scripts and styles, how they start, and what a browser shows
//! in place of one that is refused. The pages themselves are in `routes`.
//!
//! Invariant: a page's links are relative, so it works under any path prefix.

pub mod assets;
pub mod browser;
pub mod refusal;
pub mod startup;

use serde::Serialize;

use super::request::Request;
use crate::base::Language;
use crate::settings::wall::Look;

/// The page's language: from the address, else the settings, else the browser.
pub fn language(request: &Request, look: &Look) -> Language {
    let from_browser =
        || request.header("accept-language")?.split(',').find_map(Language::from_tag);
    let asked = request.query("lang").and_then(|tag| Language::from_tag(&tag));
    asked.or(look.language).or_else(from_browser).unwrap_or(Language::English)
}

/// The relative link from a page to the folder that is `depth` levels below the server's root.
pub fn relative_root(request: &Request, depth: usize) -> String {
    format!("./{}", "../".repeat(request.path.matches('/').count().saturating_sub(1 + depth)))
}

/// The link from any address, even one that is refused, to the server's root.
pub fn server_root(request: &Request) -> String {
    // A base path without its final slash is no folder to start from.
    if request.path.is_empty() {
        format!("{}/", request.web.policy.base_path)
    } else {
        relative_root(request, 0)
    }
}

/// JSON that is safe inside a script element.
pub fn inline_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("it has only string keys").replace('<', "\\u003c")
}
