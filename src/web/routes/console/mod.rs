//! The console's routes.
//!
//! Invariant: each needs the admin's role, except for the notices, the console's page, and signing
//! in and out.

mod drafts;
mod explore;
mod health;
mod messages;
mod notices;
mod session;
mod sheets;
mod tables;
mod uploads;
mod wall;

use crate::web::router::Route;

pub fn routes() -> [&'static [Route]; 10] {
    [
        session::ROUTES,
        drafts::ROUTES,
        explore::ROUTES,
        health::ROUTES,
        messages::ROUTES,
        notices::ROUTES,
        sheets::ROUTES,
        tables::ROUTES,
        uploads::ROUTES,
        wall::ROUTES,
    ]
}
