//! The wall document: reading it, publishing it, its revisions, and moving it to another site.

use std::collections::BTreeMap;

use hyper::header;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::base::{Message, json, message};
use crate::panels::Uploads;
use crate::settings::Document;
use crate::settings::published::{
    Bundle, MAX_DOCUMENT_BYTES, Publication, PublishError, store_upload,
};
use crate::settings::wall::Wall;
use crate::settings::{default_screen, schema};
use crate::sources::pull::Upstream;
use crate::store::wall::{MAX_ALL_UPLOADS_BYTES, MAX_UPLOADS, Revision};

use crate::web::reply;
use crate::web::reply::{Items, Problem, Reply};
use crate::web::request::Request;

pub const MAX_BODY_BYTES: usize = MAX_DOCUMENT_BYTES;
/// Base64 takes a third more.
const MAX_BUNDLE_BYTES: usize = MAX_ALL_UPLOADS_BYTES / 2 * 3;

routes! {
    /// The console's document; revision 0 and {} at first
    getDocument: GET "/api/v1/wall", Admin, get => 200: Published;
    /// Publish a document; 409 unless `revision` is the latest
    publish: PUT "/api/v1/wall", Admin, put, Published, MAX_BODY_BYTES => 200: NewRevision, 400, 409;
    /// What the settings file sets, and the document's JSON Schema
    getSurroundings: GET "/api/v1/wall/surroundings", Admin, surroundings => 200: Surroundings;
    /// The last 50 revisions, the latest first
    listRevisions: GET "/api/v1/wall/revisions", Admin, revisions => 200: Items<Revision>;
    /// An earlier document
    getRevision: GET "/api/v1/wall/revisions/{revision}", Admin, revision => 200: Published, 404;
    /// The whole wall with its pictures, as one file
    exportWall: GET "/api/v1/wall/export", Admin, export => 200: Bundle, 409;
    /// The same for a document that is not published
    exportDraft: POST "/api/v1/wall/export", Admin, export_draft, Unpublished, MAX_BODY_BYTES => 200: Bundle, 400, 409;
    /// Keep an exported wall's pictures, and return its document, to be published
    importWall: POST "/api/v1/wall/import", Admin, import, Bundle, MAX_BUNDLE_BYTES => 200: Imported, 400;
}

/// A document, with the revision that it is or that it follows.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(expecting = "{\"revision\": …, \"wall\": {…}}")]
struct Published {
    revision: u64,
    wall: Document,
}

/// A document as an editor holds it.
#[derive(Deserialize, JsonSchema)]
struct Unpublished {
    wall: Document,
}

/// The answer to a publication.
#[derive(Serialize, JsonSchema)]
struct NewRevision {
    revision: u64,
}

/// What an editor needs beside the document.
#[derive(Serialize, JsonSchema)]
struct Surroundings<'a> {
    /// These entries win over the document's.
    file: &'a Document,
    /// For each path in them, the hash by which a document may name that picture.
    file_hashes: &'a BTreeMap<String, String>,
    /// Those that are Redis servers.
    connections: Vec<&'a str>,
    /// The connections that take `sql`, and those that take `path`.
    databases: Vec<&'a str>,
    services: Vec<&'a str>,
    /// `app`, if keys that name no connection are read from `--app-redis`.
    default_connection: Option<&'a str>,
    /// What a wall with no screen shows.
    default_screen: Json,
    schema: Json,
}

/// An exported wall, ready to be published here.
#[derive(Serialize, JsonSchema)]
struct Imported {
    wall: Document,
    left_out: Vec<String>,
}

async fn get(request: Request) -> Reply {
    let live_wall = &request.web.console.live_wall;
    let outcome = live_wall.sync().await;
    let publication = live_wall.current().publication;
    // With no copy, "nothing yet" would be a guess.
    if publication.head.revision == 0 {
        outcome?;
    }
    reply::json(
        200,
        Published { revision: publication.head.revision, wall: publication.document.clone() },
    )
}

async fn put(request: Request) -> Reply {
    let console = request.web.console.clone();
    let Published { revision, wall } = request.json()?;
    // A browser that leaves must not stop it halfway.
    let publishing = tokio::spawn(async move {
        console.live_wall.publish(revision, wall, &console.held_files()).await
    });
    match publishing.await.map_err(|error| Problem::new(500, Message::verbatim(error)))? {
        Ok(revision) => reply::json(200, NewRevision { revision }),
        Err(PublishError::Outdated { latest }) => Err(Problem::new(
            409,
            message!(
                "the latest revision is {latest}, and this one follows {revision}",
                latest,
                revision
            ),
        )),
        Err(PublishError::Invalid(fault)) => Err(fault.into()),
        Err(PublishError::Store(error)) => Err(error.into()),
    }
}

async fn surroundings(request: Request) -> Reply {
    let current = request.web.console.live_wall.current();
    let upstreams = |is_wanted: fn(&Upstream) -> bool| {
        let all = current.wall.common.upstreams.values();
        all.filter(|upstream| is_wanted(upstream)).map(|upstream| &*upstream.name).collect()
    };
    reply::json(
        200,
        Surroundings {
            file: &current.file.entries,
            file_hashes: &current.file.files.by_path,
            connections: current.wall.common.connections_to_name().map(|name| &**name).collect(),
            databases: upstreams(|upstream| upstream.database().is_some()),
            services: upstreams(|upstream| upstream.api().is_some()),
            default_connection: current.wall.common.default_connection.as_deref(),
            default_screen: default_screen(),
            schema: schema::whole().into(),
        },
    )
}

async fn revisions(request: Request) -> Reply {
    request.web.console.live_wall.sync().await?;
    reply::json(200, Items { items: request.web.store.wall().revisions().await? })
}

async fn revision(request: Request) -> Reply {
    let revision = request.params[0].parse().unwrap_or_default();
    let wall = Publication::document_of(&request.web.store, revision).await?;
    reply::json(
        200,
        Published {
            revision,
            wall: wall.ok_or_else(|| Problem::new(404, message!("no such revision is kept")))?,
        },
    )
}

async fn export(request: Request) -> Reply {
    let current = request.web.console.live_wall.current();
    answer_with_bundle(request, &current.publication.document, &current.wall, current.uploads).await
}

async fn export_draft(request: Request) -> Reply {
    let Unpublished { wall: document } = request.json()?;
    let preview = request.web.console.preview(&request.web.store, &document).await?;
    answer_with_bundle(request, &document, &preview.wall, preview.uploads).await
}

/// `wall` is what the settings file and `document` make together, and `uploads` are those that `document` names.
async fn answer_with_bundle(
    mut request: Request,
    document: &Document,
    wall: &Wall,
    uploads: Uploads,
) -> Reply {
    let file = request.web.console.live_wall.current().file;
    let listed = request.web.store.wall().uploads().await.unwrap_or_default();
    let files: Uploads = wall.files.clone().into_iter().chain(uploads).collect();
    let bytes: usize = files.values().map(|file| file.bytes.len()).sum();
    if bytes > MAX_ALL_UPLOADS_BYTES || files.len() > MAX_UPLOADS {
        let reason = message!(
            "another site could take only {MAX_UPLOADS} pictures, of {most} MiB together: copy the settings file and its pictures there",
            MAX_UPLOADS,
            MAX_ALL_UPLOADS_BYTES >> 20
        );
        return Err(Problem::new(409, reason));
    }
    request.share.grow(3 * bytes)?;
    let write = || {
        serde_json::to_vec(&Bundle::of(&file, document, &files, &listed))
            .expect("a bundle has only string keys")
    };
    let mut response = request.answer_large(crate::base::offload::in_turn(bytes, write).await)?;
    reply::set_header(
        &mut response,
        header::CONTENT_DISPOSITION,
        "attachment; filename=\"keywall-wall.json\"",
    );
    Ok(response)
}

async fn import(mut request: Request) -> Reply {
    request.reserve_copies(3)?;
    let read = || {
        let mut bundle: Bundle = json::parse(&request.body).map_err(|fault| {
            let cause = fault.text(|| Message::verbatim(""));
            Problem::bad_request(message!(
                "that is not a file that the console has exported: {cause}",
                cause
            ))
        })?;
        Ok::<_, Problem>((bundle.unpack().map_err(Problem::bad_request)?, bundle))
    };
    let (files, Bundle { wall, left_out, .. }) = request.process_body(read).await?;
    for (name, file) in &files {
        store_upload(&request.web.store, name, file).await?;
    }
    reply::json(200, Imported { wall, left_out })
}
