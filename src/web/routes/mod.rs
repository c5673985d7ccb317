//! Every route, with who may use it and the most its body may hold.

mod alarms;
mod dead;
mod displays;
mod enqueue;
mod history;
mod lists;
mod pages;
mod queues;
mod readings;
mod service;
mod socket;
mod views;
mod work;

use hyper::Method;

use super::{access::Access, assets, router::Route};
use crate::{decode::MAX_PAYLOAD_BYTES, lists::MAX_LIST_BYTES};
pub use enqueue::MAX_JOB_PAYLOAD_BYTES;

const SMALL: usize = 64 << 10;
const BATCH: usize = 16 << 20;

macro_rules! routes {
    ($($method:ident $pattern:literal, $access:ident, $max_body:expr, $handler:path;)*) => {
        pub static ROUTES: &[Route] = &[$(Route {
            method: Method::$method,
            pattern: $pattern,
            access: Access::$access,
            max_body: $max_body,
            handler: |request| Box::pin($handler(request)),
        },)*];
    };
}

routes! {
    POST "/api/v1/views/{id*}", Public, 0, views::add_one;
    POST "/api/v1/views", Write, BATCH, views::add_batch;
    GET "/api/v1/views/{id*}", Read, 0, views::of_page;
    GET "/api/v1/views", Read, 0, views::summary;
    DELETE "/api/v1/views/{id*}", Write, 0, views::delete;
    GET "/api/v1/export/views", Read, 0, views::export;

    POST "/api/v1/readings", Write, MAX_PAYLOAD_BYTES, readings::post;
    DELETE "/api/v1/devices/{id*}", Write, 0, readings::delete_device;

    GET "/api/v1/alarms", Read, 0, alarms::open;
    GET "/api/v1/alarms/history", Read, 0, alarms::history;
    POST "/api/v1/alarms/{id}/ack", Write, 0, alarms::acknowledge;
    GET "/api/v1/mutes", Read, 0, alarms::mutes;
    PUT "/api/v1/mutes/devices/{id*}", Write, SMALL, alarms::mute_device;
    DELETE "/api/v1/mutes/devices/{id*}", Write, 0, alarms::unmute_device;
    PUT "/api/v1/mutes/groups/{name*}", Write, SMALL, alarms::mute_group;
    DELETE "/api/v1/mutes/groups/{name*}", Write, 0, alarms::unmute_group;

    POST "/api/v1/queues/{q}/jobs", Write, MAX_PAYLOAD_BYTES, enqueue::one;
    POST "/api/v1/queues/{q}/batch/jobs", Write, BATCH, enqueue::batch;
    POST "/api/v1/queues/{q}/jobs/{id}/reschedule", Write, SMALL, enqueue::reschedule;
    DELETE "/api/v1/queues/{q}/jobs/{id}", Write, 0, enqueue::cancel;
    POST "/api/v1/queues/{q}/claim", Payloads, SMALL, work::claim;
    POST "/api/v1/queues/{q}/batch/claim", Payloads, SMALL, work::claim_batch;
    POST "/api/v1/queues/{q}/jobs/{id}/ack", Write, SMALL, work::ack;
    POST "/api/v1/queues/{q}/batch/ack", Write, BATCH, work::ack_batch;
    POST "/api/v1/queues/{q}/jobs/{id}/fail", Write, SMALL, work::fail;
    POST "/api/v1/queues/{q}/jobs/{id}/extend", Write, SMALL, work::extend;
    POST "/api/v1/queues/{q}/jobs/{id}/release", Write, SMALL, work::release;
    GET "/api/v1/queues/{q}/dead", Payloads, 0, dead::page;
    POST "/api/v1/queues/{q}/dead/retry", Write, 0, dead::retry;
    POST "/api/v1/queues/{q}/dead/{id}/retry", Write, 0, dead::retry;
    DELETE "/api/v1/queues/{q}/dead", Write, 0, dead::purge;
    DELETE "/api/v1/queues/{q}/dead/{id}", Write, 0, dead::purge;
    GET "/api/v1/queues", Read, 0, queues::names;
    GET "/api/v1/queues/{q}", Read, 0, queues::counts;
    DELETE "/api/v1/queues/{q}", Write, 0, queues::delete;

    GET "/api/v1/lists/{name}", Read, 0, lists::page;
    PUT "/api/v1/lists/{name}", Write, MAX_LIST_BYTES, lists::replace;
    DELETE "/api/v1/lists/{name}", Write, 0, lists::delete;

    GET "/api/v1/displays", Read, 0, displays::list;
    POST "/api/v1/displays/{name}/reload", Write, 0, displays::reload;
    DELETE "/api/v1/displays/{name}", Write, 0, displays::forget;

    GET "/api/v1/panels/{id}", Read, 0, socket::panel;
    GET "/api/v1/panels/{id}/history", Read, 0, history::of_panel;
    GET "/ws", Socket, 0, socket::open;
    GET "/s/{screen}", Page, 0, pages::screen;
    GET "/displays", Page, 0, pages::displays;
    GET "/media/{file}", Read, 0, pages::media;
    GET "/assets/{build}/{file*}", Open, 0, assets::get;
    GET "/healthz", Open, 0, service::alive;
    GET "/readyz", Open, 0, service::ready;
    GET "/metrics", Read, 0, service::metrics;
    GET "/api/v1/openapi.json", Read, 0, service::openapi;
    GET "", Page, 0, pages::screen;
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn the_openapi_document_lists_exactly_these_routes_and_their_tokens() {
        let document: serde_json::Value = serde_json::from_str(service::OPENAPI).unwrap();
        let mut documented = BTreeSet::new();
        for (path, operations) in document["paths"].as_object().unwrap() {
            for (method, operation) in operations.as_object().unwrap() {
                let token =
                    operation["security"][0].as_object().and_then(|schemes| schemes.keys().next());
                documented.insert((
                    method.to_uppercase(),
                    path.trim_end_matches('/').to_owned(),
                    token.cloned(),
                ));
            }
        }
        let describe = |route: &Route| {
            let token = match route.access {
                Access::Open | Access::Public => None,
                Access::Write | Access::Payloads => Some("writeToken".to_owned()),
                _ => Some("viewToken".to_owned()),
            };
            (route.method.to_string(), route.pattern.replace('*', ""), token)
        };
        assert_eq!(documented, ROUTES.iter().map(describe).collect());
    }
}
