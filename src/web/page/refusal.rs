//! What a browser shows in place of a refused page: why, in both languages, until it is let in.

use askama::Template;
use bytes::Bytes;
use hyper::header;
use percent_encoding::percent_decode_str;

use super::startup::{OldestBrowser, PageStartup, base_content_policy};
use super::{language, server_root};
use crate::base::{Language, clip};
use crate::settings::wall::Theme;
use crate::web::Web;
use crate::web::access::offers_view_token;
use crate::web::reply::{Response, set_header};
use crate::web::request::Request;
use crate::web::routes::asked_canvas;

/// The most that is quoted, so that both languages fit the display.
const HEADLINE_BYTES: usize = 30;
const ADVICE_BYTES: usize = 80;
const POLICY: &str = "img-src 'self'; connect-src 'self'; frame-ancestors 'self'";

/// What the refusal page needs to know of a request. It is copied out first, since the handler
/// takes the request.
pub struct PageRequest {
    path: String,
    screen: Option<String>,
    root: String,
    offers_token: bool,
    /// The `canvas` in the address, if it cannot be read.
    bad_canvas: Option<String>,
    startup: PageStartup,
    theme: Theme,
}

/// The refusal page. It holds nothing of the wall, not even its title.
#[derive(Template)]
#[template(path = "refusal.html")]
struct Page {
    cause: &'static str,
    root: String,
    startup: PageStartup,
    theme: &'static str,
    /// The display's own language first.
    texts: [Explanation; 2],
}

/// Why the page is refused and what to do, in one language.
struct Explanation {
    language: Language,
    headline: String,
    advice: String,
}

/// Whether this is a browser that asks for a page, and not a client of the API.
pub fn is_wanted(request: &Request) -> bool {
    request.header("accept").is_some_and(|accepted| accepted.starts_with("text/html"))
        && !request.path.contains("/api/")
}

impl PageRequest {
    pub fn of(request: &Request) -> Self {
        let look = &request.web.wall().look;
        Self {
            path: shortened(&percent_decode_str(&request.path).decode_utf8_lossy(), ADVICE_BYTES),
            screen: request.params.first().map(|name| shortened(name, HEADLINE_BYTES)),
            root: server_root(request),
            offers_token: offers_view_token(request),
            bad_canvas: request
                .query("canvas")
                .filter(|_| asked_canvas(request).is_err())
                .map(|text| shortened(&text, HEADLINE_BYTES)),
            startup: PageStartup::new(
                request,
                language(request, look),
                "refusal/main.js",
                OldestBrowser::WALL,
            ),
            theme: request.query("theme").map_or(look.theme, |name| Theme::named(&name)),
        }
    }

    /// Puts a page in place of a problem's JSON, if that is about the address or the token.
    pub fn refusal_page(self, mut response: Response, web: &Web) -> Response {
        let cause = match response.status().as_u16() {
            400 if self.bad_canvas.is_some() => "canvas",
            401 if self.offers_token => "wrong_token",
            401 => "no_token",
            403 => "host",
            404 if self.screen.is_some() => "no_screen",
            404 => "no_page",
            _ => return response,
        };
        let Ok(page) = self.page(cause, web).render() else { return response };
        let policy =
            format!("{}; {POLICY} {}", base_content_policy(), web.policy.origins.join(" "));
        *response.body_mut() = Bytes::from(page).into();
        set_header(&mut response, header::CONTENT_TYPE, "text/html; charset=utf-8");
        set_header(&mut response, header::CONTENT_SECURITY_POLICY, policy.trim_end());
        set_header(&mut response, header::REFERRER_POLICY, "same-origin");
        response
    }

    fn page(self, cause: &'static str, web: &Web) -> Page {
        let wall = web.wall();
        let names = Vec::from_iter(wall.screens.iter().map(|screen| &*screen.name)).join(", ");
        let names = shortened(&names, ADVICE_BYTES);
        let base = format!("{}/", web.policy.base_path);
        let name = self.screen.as_deref().unwrap_or_default();
        let canvas = self.bad_canvas.as_deref().unwrap_or_default();
        let blanks = [
            ("name", name),
            ("canvas", canvas),
            ("names", &names),
            ("path", &self.path),
            ("root", &base),
        ];
        let texts = self.startup.languages.map(|language| Explanation {
            language,
            headline: language.phrase(&format!("refused.{cause}"), &blanks),
            advice: language.phrase(&format!("refused.{cause}.advice"), &blanks),
        });
        Page { cause, root: self.root, startup: self.startup, theme: self.theme.name(), texts }
    }
}

fn shortened(text: &str, most_bytes: usize) -> String {
    let start = clip(text, most_bytes);
    format!("{start}{}", if start.len() < text.len() { "…" } else { "" })
}
