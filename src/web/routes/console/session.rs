//! The console's page, and signing in and out.

use askama::Template;
use hyper::header;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::base::Language;
use crate::web::access::{Role, SignedIn};
use crate::web::page::startup::{OldestBrowser, PageStartup, base_content_policy};
use crate::web::page::{inline_json, language, relative_root};
use crate::web::reply;
use crate::web::reply::Reply;
use crate::web::request::Request;
use crate::web::routes::SMALL;

const POLICY: &str = "img-src 'self'; connect-src 'self'; frame-src 'self'; frame-ancestors 'none'";

routes! {
    /// The console; with 401, its form to sign in, and with 403, why it is off
    getConsole: GET "/console" ? lang, SignIn, page => 200;
    /// Trade the admin or notice token for a cookie
    signIn: POST "/api/v1/session", SignIn, sign_in, Credentials, SMALL => 200: Session, 401, 429;
    /// End the cookie's session
    signOut: DELETE "/api/v1/session", SignIn, sign_out => 204;
}

/// What the console's script starts with. Anyone may get this, so it says nothing of the wall.
/// `static/console/api.js` has the same type.
#[derive(Serialize)]
struct Boot<'a> {
    root: &'a str,
    role: Option<Role>,
    takes_sign_in: bool,
    words: [&'a RawValue; 2],
    /// The console's words in the other language, for the titles that it gives a wall in that one.
    other_words: &'a RawValue,
}

/// The console's page.
#[derive(Template)]
#[template(path = "console.html")]
struct ConsolePage {
    language: &'static str,
    startup: PageStartup,
    boot: String,
}

/// The admin token or the notice token.
#[derive(Deserialize, JsonSchema)]
struct Credentials {
    token: String,
}

/// The session that has begun.
#[derive(Serialize, JsonSchema)]
struct Session {
    role: Role,
}

async fn page(request: Request) -> Reply {
    let policy = &request.web.policy;
    let root = relative_root(&request, 0);
    let role = policy.role(&request)?;
    let takes_sign_in = policy.takes_sign_in();
    let language = language(&request, &request.web.wall().look);
    let boot = Boot {
        root: &root,
        role,
        takes_sign_in,
        words: [language.words(), language.console_words()],
        other_words: match language {
            Language::English => Language::Chinese.console_words(),
            Language::Chinese => Language::English.console_words(),
        },
    };
    let page = ConsolePage {
        language: language.tag(),
        startup: PageStartup::new(&request, language, "console/main.js", OldestBrowser::CONSOLE),
        boot: inline_json(&boot),
    };
    let status = match role {
        Some(_) => 200,
        None if takes_sign_in => 401,
        None => 403,
    };
    let mut response = reply::content(status, "text/html; charset=utf-8", page.render()?);
    if status == 401 {
        reply::set_header(&mut response, header::WWW_AUTHENTICATE, "Bearer");
    }
    let content_policy = format!("{}; {POLICY}", base_content_policy());
    reply::set_header(&mut response, header::CONTENT_SECURITY_POLICY, &content_policy);
    reply::set_header(&mut response, header::REFERRER_POLICY, "same-origin");
    Ok(response)
}

async fn sign_in(request: Request) -> Reply {
    let Credentials { token } = request.json()?;
    let SignedIn { role, cookie } = request.web.policy.sign_in(&token, &request)?;
    let mut response = reply::json(200, Session { role })?;
    reply::set_header(&mut response, header::SET_COOKIE, &cookie);
    Ok(response)
}

async fn sign_out(request: Request) -> Reply {
    let mut response = reply::empty(204);
    for cookie in request.web.policy.sign_out(&request) {
        if let Ok(cookie) = cookie.parse() {
            response.headers_mut().append(header::SET_COOKIE, cookie);
        }
    }
    Ok(response)
}
