//! A panel's current message, and which panels a request may read.

use schemars::JsonSchema;

use crate::base::{Name, message};
use crate::panels::feed::Topic;
use crate::panels::feed::protocol::PanelHead;
use crate::web::reply::{self, Problem, Reply};
use crate::web::request::Request;

routes! {
    /// A panel's current message; for viewers only if it is on a screen or `public`
    getPanel: GET "/api/v1/panels/{id}", Read, panel => 200: Panel;
}

/// A panel's message, as the WebSocket also sends it.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "the head and the data are encoded apart")]
struct Panel<'a> {
    r#type: PanelTag,
    #[schemars(flatten)]
    head: PanelHead<'a>,
    data: serde_json::Map<String, serde_json::Value>,
}

/// Stands for the text `panel` in the schema.
enum PanelTag {}

crate::base::schema::schemas! {
    PanelTag: { "type": "string", "const": "panel" },
}

pub async fn panel(request: Request) -> Reply {
    let id = known_panel(&request, &request.params[0])?;
    request.web.board.ask_for(std::slice::from_ref(&id)).await;
    match request.web.board.message(&Topic::Panel(id)) {
        Some(message) => Ok(reply::content(200, "application/json", message)),
        None => Err(Problem::new(503, message!("the panel is still being read"))),
    }
}

/// Checks that the request may read a panel with this id. To a viewer, a panel that is not for
/// viewers does not exist.
pub fn known_panel(request: &Request, id: &str) -> Result<Name, Problem> {
    let wall = request.web.wall();
    let found = wall.panels.iter().find(|panel| *panel.id == *id);
    if let Some(panel) = found.filter(|panel| wall.is_for_viewers(panel)) {
        return Ok(panel.id.clone());
    }
    let sees_all = request.web.policy.admit_to_private(request).is_ok();
    if sees_all && let Some(panel) = found {
        return Ok(panel.id.clone());
    }
    let known = wall.panels.iter().filter(|panel| sees_all || wall.is_for_viewers(panel));
    let known = Vec::from_iter(known.map(|panel| &*panel.id)).join(", ");
    Err(Problem::not_found(if sees_all {
        message!("there is no panel {id:?}; the panels are {known}", id, known)
    } else {
        message!(
            "no screen shows a panel {id:?}, and any other needs `public = true` or the write \
             token; the panels are {known}",
            id,
            known
        )
    }))
}
