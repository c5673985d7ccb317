//! What a browser shows in place of a refused page: why, in both languages, until it is let in.

use askama::Template;
use bytes::Bytes;
use hyper::header;
use percent_encoding::percent_decode_str;

use super::access::offers_view_token;
use super::reply::{Response, set_header};
use super::routes::{language, way_up};
use super::{Web, build, request::Request};
use crate::model::{Language, clip};
use crate::wall::Theme;

/// The most that is quoted, so that both languages fit the display.
const HEADLINE_BYTES: usize = 30;
const ADVICE_BYTES: usize = 80;
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'self'";

/// What the page needs of a request, which a handler takes for itself.
pub struct Visit {
    path: String,
    screen: Option<String>,
    root: String,
    offers_token: bool,
    language: Language,
    theme: Theme,
}

/// Holds nothing of the wall that the visitor may not see, not even its title.
#[derive(Template)]
#[template(path = "refusal.html")]
struct Page {
    cause: &'static str,
    root: String,
    assets: String,
    theme: &'static str,
    /// The display's own language first.
    texts: [Text; 2],
}

struct Text {
    language: Language,
    headline: String,
    advice: String,
}

/// Whether this is a browser that asks for a page, and not a client of the API.
pub fn is_wanted(request: &Request) -> bool {
    request.header("accept").is_some_and(|accepted| accepted.starts_with("text/html"))
        && !request.path.contains("/api/")
}

impl Visit {
    pub fn of(request: &Request) -> Self {
        let look = &request.web.wall().look;
        let base = format!("{}/", request.web.policy.base_path);
        Self {
            path: quoted(&percent_decode_str(&request.path).decode_utf8_lossy(), ADVICE_BYTES),
            screen: request.params.first().map(|name| quoted(name, HEADLINE_BYTES)),
            // A base path without its final slash is no folder to start from.
            root: if request.path.is_empty() { base } else { way_up(request, 0) },
            offers_token: offers_view_token(request),
            language: language(request, look),
            theme: request.query("theme").map_or(look.theme, |name| Theme::named(&name)),
        }
    }

    /// Puts a page in place of a problem's JSON, if that is about the address or the token.
    pub fn explain(self, mut response: Response, web: &Web) -> Response {
        let cause = match response.status().as_u16() {
            401 if self.offers_token => "wrong_token",
            401 => "no_token",
            403 => "host",
            404 if self.screen.is_some() => "no_screen",
            404 => "no_page",
            _ => return response,
        };
        let Ok(page) = self.page(cause, web).render() else { return response };
        let policy = format!("{POLICY} {}", web.policy.origins.join(" "));
        *response.body_mut() = Bytes::from(page).into();
        set_header(&mut response, header::CONTENT_TYPE, "text/html; charset=utf-8");
        set_header(&mut response, header::CONTENT_SECURITY_POLICY, policy.trim_end());
        set_header(&mut response, header::REFERRER_POLICY, "same-origin");
        response
    }

    fn page(self, cause: &'static str, web: &Web) -> Page {
        let wall = web.wall();
        let names = Vec::from_iter(wall.screens.iter().map(|screen| &*screen.name)).join(", ");
        let (names, base) = (quoted(&names, ADVICE_BYTES), format!("{}/", web.policy.base_path));
        let name = self.screen.as_deref().unwrap_or_default();
        let blanks = [("name", name), ("names", &names), ("path", &self.path), ("root", &base)];
        let mut texts = [Language::English, Language::Chinese].map(|language| Text {
            language,
            headline: language.phrase(&format!("refused.{cause}"), &blanks),
            advice: language.phrase(&format!("refused.{cause}.advice"), &blanks),
        });
        texts.sort_by_key(|text| text.language != self.language);
        let assets = format!("{}assets/{}", self.root, build());
        Page { cause, root: self.root, assets, theme: self.theme.name(), texts }
    }
}

fn quoted(text: &str, most_bytes: usize) -> String {
    let start = clip(text, most_bytes);
    format!("{start}{}", if start.len() < text.len() { "…" } else { "" })
}
