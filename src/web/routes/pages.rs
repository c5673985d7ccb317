//! The pages. Their links are relative, so they work under any path prefix.

use std::collections::BTreeMap;

use askama::Template;
use hyper::header;
use serde::Serialize;
use serde_json::value::RawValue;

use crate::base::{Name, Size, message, now_ms};
use crate::panels::{File, Panel};
use crate::settings::wall::{Canvas, Lights, Look, Screen, Theme, Wall};
use crate::web::page::startup::{OldestBrowser, PageStartup, base_content_policy};
use crate::web::page::{inline_json, language, relative_root};
use crate::web::reply::{Problem, Reply};
use crate::web::request::Request;
use crate::web::{build, gzip, reply};

routes! {
    /// The default screen, or the playlist
    getWall: GET "" ? lang theme canvas kiosk name token, Page, screen => 200, 400;
    /// A named screen
    getScreen: GET "/s/{screen}" ? lang theme canvas kiosk name token, Page, screen => 200, 400;
    /// The roster page
    getRoster: GET "/displays", Page, displays => 200;
    /// A picture or map that a panel names, by the hash of its bytes
    getMedia: GET "/media/{file}", Read, media => 200, 404;
}

/// The segments of `/console/drafts/{id}`, under which a draft has its own root.
const DRAFT_DEPTH: usize = 3;

/// What the wall's page and the roster's page share: `templates/shell.html`.
struct Shell<'a> {
    look: &'a Look,
    phrases: Option<&'a BTreeMap<String, String>>,
    language: &'static str,
    theme: &'static str,
    startup: PageStartup,
    /// `Boot`, as JSON.
    boot: String,
}

impl Shell<'_> {
    /// As `static/shared/translations.js` does, so that the first paint is translated too.
    fn phrase<'a>(&'a self, text: &'a str) -> &'a str {
        let translation = self.phrases.and_then(|phrases| phrases.get(text));
        translation.filter(|translation| !translation.is_empty()).map_or(text, String::as_str)
    }

    /// The wall shows a panel's title in capitals, and people copy it from there.
    fn panel_title<'a>(&'a self, title: &'a str) -> &'a str {
        let phrases = self.phrases.filter(|phrases| !phrases.contains_key(title));
        let as_shown = phrases.and_then(|phrases| phrases.get(&title.to_uppercase()));
        as_shown.filter(|text| !text.is_empty()).map_or_else(|| self.phrase(title), String::as_str)
    }
}

/// What a page's script needs; `static/shared/protocol.js` has the same type.
#[derive(Serialize)]
struct Boot<'a> {
    root: &'a str,
    build: &'a str,
    layout: &'a str,
    now: i64,
    utc_offset: i32,
    title: &'a str,
    accent: Option<&'a str>,
    theme: Theme,
    /// From the address, which beats a screen's own.
    asked_theme: Option<Theme>,
    lights: Lights,
    background: Option<&'a str>,
    words: &'a RawValue,
    translations: Option<&'a BTreeMap<String, String>>,
    /// The name in the address, if any.
    screen: Option<&'a str>,
    screens: &'a [&'a Screen],
    asked_canvas: Option<AskedCanvas>,
    turn_ms: Option<i64>,
    all_screens: Vec<&'a Name>,
    /// The sites that this page's content policy lets it frame.
    framed_origins: Vec<String>,
    /// For the commands that an empty panel suggests.
    needs_token: bool,
}

/// The `canvas` in the address. It has no size if it is `off`.
#[derive(Serialize)]
struct AskedCanvas {
    size: Option<Size>,
}

/// The wall's page.
#[derive(Template)]
#[template(path = "wall.html")]
struct WallPage<'a> {
    shell: Shell<'a>,
    /// The first screen's.
    title: &'a str,
    is_demo: bool,
    panels: Vec<RenderedPanel<'a>>,
}

/// A panel, with the HTML of its body.
struct RenderedPanel<'a> {
    panel: &'a Panel,
    body: String,
}

/// The roster's page.
#[derive(Template)]
#[template(path = "displays.html")]
struct DisplaysPage<'a> {
    shell: Shell<'a>,
}

pub async fn screen(request: Request) -> Reply {
    // Without its final slash, a base path would send the relative links astray.
    if request.path.is_empty() {
        let mut response = reply::empty(307);
        let mark = if request.query.is_empty() { "" } else { "?" };
        let address = format!("{}/{mark}{}", request.web.policy.base_path, request.query);
        reply::set_header(&mut response, header::LOCATION, &address);
        return Ok(response);
    }
    let wall = request.web.wall();
    let screens = screens_at(&wall, request.params.first().map(String::as_str))?;
    let mut panels = Vec::new();
    for panel in wall.panels_on(&screens) {
        let body = panel.options.html(&wall.common)?;
        panels.push(RenderedPanel { panel, body });
    }
    let mut shell = shell(&request, &wall, &screens, "wall/main.js")?;
    for RenderedPanel { panel, .. } in &panels {
        shell.startup.preload(&format!("panels/{}.js", panel.kind));
    }
    let is_demo = request.web.is_demo;
    let title = screens[0].title.as_ref().unwrap_or(&wall.look.title);
    page(&request, WallPage { shell, title, is_demo, panels })
}

pub async fn displays(request: Request) -> Reply {
    page(
        &request,
        DisplaysPage { shell: shell(&request, &request.web.wall(), &[], "displays/main.js")? },
    )
}

pub async fn media(request: Request) -> Reply {
    let file = request.web.wall().files.get(&request.params[0]).cloned();
    let file = file.ok_or_else(|| Problem::not_found(message!("no panel names such a file")))?;
    serve_file(&request, file)
}

/// Answers with a picture or a map. Its policy keeps an SVG from running scripts, even when it is
/// opened by its own address.
pub fn serve_file(request: &Request, file: File) -> Reply {
    let mut response = gzip::content(request, file.media_type, file.bytes);
    let policy =
        "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; font-src data:";
    reply::set_header(&mut response, header::CONTENT_SECURITY_POLICY, policy);
    reply::set_header(&mut response, header::CACHE_CONTROL, "private, max-age=31536000, immutable");
    Ok(response)
}

/// The screens that a page with this name in its address shows, or a 404.
pub fn screens_at<'a>(wall: &'a Wall, name: Option<&str>) -> Result<Vec<&'a Screen>, Problem> {
    let screens = wall.screens_at(name);
    if screens.is_empty() {
        let name = name.unwrap_or_default();
        let known = Vec::from_iter(wall.screens.iter().map(|screen| &*screen.name)).join(", ");
        return Err(Problem::not_found(message!(
            "there is no screen {name:?}; the screens are {}",
            name,
            known
        )));
    }
    Ok(screens)
}

/// The `canvas` in the address, which beats the settings.
pub fn asked_canvas(request: &Request) -> Result<Option<Canvas>, Problem> {
    request.query("canvas").map(|text| text.parse().map_err(Problem::bad_request)).transpose()
}

fn shell<'a>(
    request: &Request,
    wall: &'a Wall,
    screens: &[&Screen],
    entry: &'static str,
) -> Result<Shell<'a>, Problem> {
    let asked_canvas = asked_canvas(request)?;
    let look = &wall.look;
    let language = language(request, &wall.look);
    let asked_theme = request.query("theme").map(|name| Theme::named(&name));
    let theme = asked_theme.or(screens.first().and_then(|screen| screen.theme));
    let root = relative_root(request, if request.web.is_draft { DRAFT_DEPTH } else { 0 });
    let boot = Boot {
        root: &root,
        build: build(),
        layout: &wall.layout,
        now: now_ms(),
        utc_offset: wall.utc_offset(),
        title: &look.title,
        accent: look.accent.as_deref(),
        theme: look.theme,
        asked_theme,
        lights: look.lights,
        background: look.background.as_deref(),
        words: language.words(),
        translations: look.translations.get(&language),
        screen: request.params.first().map(String::as_str),
        screens,
        asked_canvas: asked_canvas.map(|canvas| AskedCanvas { size: canvas.size() }),
        turn_ms: wall.playlist.as_ref().map(|playlist| playlist.every.millis()),
        needs_token: request.web.policy.write_token.is_some() || request.web.policy.refuses_writes,
        framed_origins: wall.framed_origins(),
        all_screens: wall.screens.iter().map(|screen| &screen.name).collect(),
    };
    Ok(Shell {
        look,
        phrases: look.translations.get(&language),
        language: language.tag(),
        theme: theme.unwrap_or(look.theme).name(),
        startup: PageStartup::new(request, language, entry, OldestBrowser::WALL),
        boot: inline_json(&boot),
    })
}

/// Renders a page, and gives it its content policy.
fn page(request: &Request, template: impl Template) -> Reply {
    let mut response =
        gzip::content(request, "text/html; charset=utf-8", template.render()?.into());
    let framed = request.web.wall().framed_origins().join(" ");
    let frames = if framed.is_empty() { "'none'" } else { &framed };
    // A frame panel also asks its site whether it is up.
    let asked = if framed.is_empty() { String::new() } else { format!(" {framed}") };
    // To an old browser `'self'` covers no WebSocket, and behind a proxy the page's host is not known.
    let policy = format!(
        "{}; img-src 'self' data:; connect-src 'self' ws: wss:{asked}; frame-src {frames}; frame-ancestors 'self' {}",
        base_content_policy(),
        if request.web.is_draft { String::new() } else { request.web.policy.origins.join(" ") }
    );
    reply::set_header(&mut response, header::CONTENT_SECURITY_POLICY, policy.trim_end());
    reply::set_header(&mut response, header::REFERRER_POLICY, "same-origin");
    Ok(response)
}
