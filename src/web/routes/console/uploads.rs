//! Logos, pictures and maps.

use crate::base::{Message, message, offload};
use crate::panels::File;
use crate::settings::published::store_upload;
use crate::store::wall::{MAX_UPLOAD_BYTES, Upload};
use crate::web::openapi::FileBytes;
use crate::web::reply;
use crate::web::reply::{Items, Problem, Reply};
use crate::web::request::Request;
use crate::web::routes::pages::serve_file;

routes! {
    /// The uploads, the newest first
    listUploads: GET "/api/v1/uploads", Admin, list => 200: Items<Upload>;
    /// Keep a picture or a GeoJSON map
    upload: POST "/api/v1/uploads" ? name, Admin, add, FileBytes, MAX_UPLOAD_BYTES => 201: Upload, 400, 409;
    /// An upload's bytes
    getUpload: GET "/api/v1/uploads/{hash}", Admin, get => 200, 404;
    /// Delete an upload; 409 if the published wall shows it
    deleteUpload: DELETE "/api/v1/uploads/{hash}", Admin, delete => 204, 404, 409;
}

const UNKNOWN: Message = message!("there is no such upload");

async fn list(request: Request) -> Reply {
    reply::json(200, Items { items: request.web.store.wall().uploads().await? })
}

async fn add(mut request: Request) -> Reply {
    request.reserve_copies(3)?;
    let bytes = std::mem::take(&mut request.body);
    let file = offload::in_turn(bytes.len(), || File::of(bytes.into())).await;
    let file = file.map_err(|cause| Problem::bad_request(message!("the file {cause}", cause)))?;
    reply::json(
        201,
        store_upload(&request.web.store, &request.query("name").unwrap_or_default(), &file).await?,
    )
}

async fn get(request: Request) -> Reply {
    let web = &request.web;
    let hash = &request.params[0];
    let file = match web.console.held_files().remove(hash) {
        Some(file) => Some(file),
        None => web.store.wall().file(hash).await?.and_then(|bytes| File::of(bytes.into()).ok()),
    };
    serve_file(&request, file.ok_or_else(|| Problem::not_found(UNKNOWN))?)
}

async fn delete(request: Request) -> Reply {
    let live_wall = &request.web.console.live_wall;
    let hash = &request.params[0];
    live_wall.sync().await?;
    if live_wall.current().uploads.contains_key(hash) {
        return Err(Problem::new(409, message!("the published wall shows this upload")));
    }
    reply::done_if(request.web.store.wall().discard(hash).await?, UNKNOWN)
}
