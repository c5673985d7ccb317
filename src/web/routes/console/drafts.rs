//! An editor's unpublished wall: its mistakes, and its pages with live data.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

use super::wall::MAX_BODY_BYTES;
use crate::base::{Size, message};
use crate::panels::feed::Topic;
use crate::settings::Document;
use crate::settings::Fault;
use crate::web::reply;
use crate::web::reply::{Problem, Reply};
use crate::web::request::Request;
use crate::web::routes::{pages, panels, socket};

const MAX_CHOICES: usize = 40;

routes! {
    /// Check a wall, and feed one of its screens for two minutes
    putDraft: PUT "/api/v1/drafts/{id}", Admin, put, Draft, MAX_BODY_BYTES => 200: Verdict, 400;
    /// Stop feeding a draft
    closeDraft: DELETE "/api/v1/drafts/{id}", Admin, close => 204;
    /// A draft's screen
    getDraftScreen: GET "/console/drafts/{id}/s/{screen}", Admin, screen => 200, 404;
    /// A draft's WebSocket
    openDraftSocket: GET "/console/drafts/{id}/ws" ? screen, Admin, open_socket => 101, 400;
    /// The latest message of one of a draft's panels
    getDraftPanel: GET "/api/v1/drafts/{id}/panels/{panel}", Admin, panel => 200, 404;
    /// The latest messages of a draft's `choices`
    getDraftChoices: GET "/api/v1/drafts/{id}/choices", Admin, choices => 200: Choices, 404;
    /// A draft's picture or map
    getDraftMedia: GET "/console/drafts/{id}/media/{file}", Admin, media => 200, 404;
}

/// A document that is being edited, with the screen that its editor shows.
#[derive(Deserialize, JsonSchema)]
struct Draft {
    wall: Document,
    #[serde(default)]
    screen: String,
    /// Up to 40 panels, by their ids, that are fed beside the screen's and are no part of the wall.
    #[serde(default)]
    choices: Map<String, Json>,
}

/// What a draft's choices show now.
#[derive(Serialize, JsonSchema)]
struct Choices {
    /// A panel's message for each that has been drawn. A faulty one has none.
    items: Vec<Json>,
}

/// What the server makes of a draft.
#[derive(Serialize, JsonSchema)]
struct Verdict {
    /// Each stops a publication. The preview lacks an entry that cannot be read.
    faults: Vec<Fault>,
    /// The screens that are left.
    screens: Vec<String>,
    /// The true size of the wall that the screen is stretched over.
    canvas: Option<Size>,
    /// The latest that has been published.
    revision: u64,
}

async fn put(request: Request) -> Reply {
    let web = &request.web;
    let id = request.name()?;
    let Draft { wall, screen, choices } = request.json()?;
    if choices.len() > MAX_CHOICES {
        let reason = message!("there may be at most {limit} {what}", MAX_CHOICES, "`choices`");
        return Err(Problem::in_field("choices", reason));
    }
    let preview = web.console.preview(&web.store, &wall).await?;
    let choices = web.console.choices(&web.store, wall, choices).await?;
    web.console.drafts.show(web, &id, &preview, &screen, choices);
    let screens = preview.wall.screens.iter().map(|screen| screen.name.to_string()).collect();
    let canvas = preview.wall.screens_at(Some(&screen)).first().and_then(|screen| screen.canvas);
    let revision = web.console.live_wall.current().publication.head.revision;
    reply::json(200, Verdict { faults: preview.faults, screens, canvas, revision })
}

async fn close(request: Request) -> Reply {
    request.web.console.drafts.close(&request.name()?);
    Ok(reply::empty(204))
}

fn within_draft(mut request: Request) -> Result<Request, Problem> {
    request.web = request.web.console.drafts.web(&request.name()?)?;
    request.params.remove(0);
    Ok(request)
}

async fn screen(request: Request) -> Reply {
    pages::screen(within_draft(request)?).await
}

async fn open_socket(request: Request) -> Reply {
    socket::open(within_draft(request)?).await
}

async fn panel(request: Request) -> Reply {
    panels::panel(within_draft(request)?).await
}

async fn choices(request: Request) -> Reply {
    let drafts = &request.web.console.drafts;
    let id = request.name()?;
    let board = drafts.web(&id)?.board.clone();
    let messages =
        drafts.choices(&id).into_iter().filter_map(|id| board.message(&Topic::Panel(id)));
    let items = messages.filter_map(|message| serde_json::from_slice(&message).ok()).collect();
    reply::json(200, Choices { items })
}

async fn media(request: Request) -> Reply {
    pages::media(within_draft(request)?).await
}
