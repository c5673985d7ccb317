//! The console's routes.

mod door;
mod drafts;
mod explore;
mod health;
mod messages;
mod notices;
mod uploads;
mod wall;

use crate::web::router::Route;

pub fn routes() -> [&'static [Route]; 8] {
    [
        door::ROUTES,
        drafts::ROUTES,
        explore::ROUTES,
        health::ROUTES,
        messages::ROUTES,
        notices::ROUTES,
        uploads::ROUTES,
        wall::ROUTES,
    ]
}
