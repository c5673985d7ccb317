//! An editor's unpublished wall: its mistakes, and its pages with live data.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::wall::MAX_BODY_BYTES;
use crate::base::Size;
use crate::settings::Document;
use crate::settings::Fault;
use crate::web::reply;
use crate::web::reply::{Problem, Reply};
use crate::web::request::Request;
use crate::web::routes::{pages, panels, socket};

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
    /// A draft's picture or map
    getDraftMedia: GET "/console/drafts/{id}/media/{file}", Admin, media => 200, 404;
}

/// A document that is being edited, with the screen that its editor shows.
#[derive(Deserialize, JsonSchema)]
struct Draft {
    wall: Document,
    #[serde(default)]
    screen: String,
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
    let Draft { wall, screen } = request.json()?;
    let preview = web.console.preview(&web.store, &wall).await?;
    web.console.drafts.show(web, &id, &preview, &screen);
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

async fn media(request: Request) -> Reply {
    pages::media(within_draft(request)?).await
}
