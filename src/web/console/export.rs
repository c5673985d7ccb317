//! Keeps out of an exported wall the requests that only a settings file may make.

use serde_json::Value as Json;

use crate::settings::published::Bundle;

const LAYOUTS: [&str; 3] = ["areas", "portrait", "wide"];

/// Takes out each panel that has a `body`, and leaves its place on the screens empty. No console
/// could publish it, and a body may hold a secret.
pub fn without_posting_panels(mut bundle: Bundle) -> Bundle {
    let mut posting = Vec::new();
    if let Some(panels) = bundle.wall.0.get_mut("panels").and_then(Json::as_object_mut) {
        panels.retain(|id, panel| {
            let has_body = !panel["body"].is_null();
            posting.extend(has_body.then(|| id.clone()));
            !has_body
        });
    }
    let screens = bundle.wall.0.get_mut("screens").and_then(Json::as_object_mut);
    for screen in screens.into_iter().flat_map(|screens| screens.values_mut()) {
        for name in LAYOUTS {
            screen.get_mut(name).into_iter().for_each(|layout| empty_cells(layout, &posting));
        }
    }
    bundle.left_out.extend(posting);
    bundle
}

/// `layout` is one line of cells, or a list of them.
fn empty_cells(layout: &mut Json, ids: &[String]) {
    let is_gone = |cell: &str| ids.iter().any(|id| id == cell);
    match layout {
        Json::Array(lines) => lines.iter_mut().for_each(|line| empty_cells(line, ids)),
        Json::String(line) if line.split_whitespace().any(is_gone) => {
            let cells = line.split_whitespace().map(|cell| if is_gone(cell) { "." } else { cell });
            *line = Vec::from_iter(cells).join(" ");
        }
        _ => {}
    }
}
