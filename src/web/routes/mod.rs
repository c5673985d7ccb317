//! Every route. Each file lists its own, with who may use them and what they take and give.

/// `id: METHOD "path" ? query names, Access, handler, Body, most bytes => status: Answer, status;`
macro_rules! routes {
    ($(
        #[doc = $summary:literal]
        $id:ident: $method:ident $pattern:literal $(? $($query:ident)+)?, $access:ident, $handler:path
            $(, $body:ty, $max_body:expr)? => $($status:literal $(: $answer:ty)?),+;
    )*) => {
        pub static ROUTES: &[crate::web::router::Route] = &[$(crate::web::router::Route {
            method: hyper::Method::$method,
            pattern: $pattern,
            access: crate::web::access::Access::$access,
            max_body: 0 $(+ $max_body)?,
            handler: |request| Box::pin($handler(request)),
            operation: crate::web::openapi::Operation {
                id: stringify!($id),
                summary: $summary,
                query: &[$($(stringify!($query)),+)?],
                body: &[$(schemars::SchemaGenerator::subschema_for::<$body>)?],
                answers: &[$(($status, &[$(schemars::SchemaGenerator::subschema_for::<$answer>)?])),+],
            },
        },)*];
    };
}

mod alarms;
mod console;
mod corrections;
mod dead;
mod displays;
mod enqueue;
mod history;
mod jobs;
mod lists;
mod pages;
mod queues;
mod readings;
mod service;
mod socket;
mod views;
mod work;

use super::router::Route;
pub use enqueue::MAX_JOB_PAYLOAD_BYTES;
pub use pages::{asked_canvas, language, way_to_root};

const SMALL: usize = 64 << 10;
const BATCH: usize = 16 << 20;

/// The busiest first.
pub fn all() -> impl Iterator<Item = &'static Route> {
    let parts = [
        views::ROUTES,
        readings::ROUTES,
        enqueue::ROUTES,
        work::ROUTES,
        socket::ROUTES,
        dead::ROUTES,
        queues::ROUTES,
        jobs::ROUTES,
        lists::ROUTES,
        alarms::ROUTES,
        displays::ROUTES,
        history::ROUTES,
        corrections::ROUTES,
        pages::ROUTES,
        service::ROUTES,
    ];
    parts.into_iter().chain(console::routes()).flatten()
}
