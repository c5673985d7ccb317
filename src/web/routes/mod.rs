//! Every route. Each file lists its own in a `routes!` table, with who may use them and what they
//! take and give.
//!
//! Invariant: the router and the OpenAPI document are made from the same tables, so no route lacks
//! its access rule or its description.

/// Defines `ROUTES`. Each entry is its summary as a doc comment, and then:
///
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
                answers: &[$(crate::web::openapi::Answer {
                    status: $status,
                    body: &[$(schemars::SchemaGenerator::subschema_for::<$answer>)?],
                }),+],
            },
        },)*];
    };
}

mod alarms;
mod console;
mod corrections;
mod displays;
mod history;
mod lists;
mod pages;
mod panels;
mod queues;
mod readings;
mod service;
mod socket;
mod views;

use super::router::Route;
pub use pages::asked_canvas;
pub use queues::MAX_JOB_PAYLOAD_BYTES;

/// The limit of a body that holds a few fields.
const SMALL: usize = 64 << 10;
/// The limit of a body that holds a batch.
const BATCH: usize = 16 << 20;

/// Every route, the busiest first.
pub fn all() -> impl Iterator<Item = &'static Route> {
    let busiest = [views::ROUTES, readings::ROUTES];
    let others = [
        socket::ROUTES,
        panels::ROUTES,
        lists::ROUTES,
        alarms::ROUTES,
        displays::ROUTES,
        history::ROUTES,
        corrections::ROUTES,
        pages::ROUTES,
        service::ROUTES,
    ];
    busiest.into_iter().chain(queues::routes()).chain(others).chain(console::routes()).flatten()
}
