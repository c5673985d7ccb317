//! The status message, which every screen gets beside its panels.

use std::sync::Arc;

use tokio::time::sleep;

use super::{Web, build};
use crate::alarms::Banner;
use crate::base::health::Status;
use crate::base::{MINUTE_MS, millis_until, now_ms};
use crate::panels::feed::Topic;
use crate::panels::feed::protocol::ToClient;
use crate::settings::wall::Wall;

/// What the status message says, apart from the time and the build.
#[derive(PartialEq)]
struct Content {
    status: Status,
    layout: String,
    utc_offset: i32,
    banner: Banner,
}

impl Web {
    /// Posts the status message whenever what it says has changed.
    pub async fn keep_posting_status(self: Arc<Self>) {
        let mut health = self.health.subscribe();
        let mut walls = self.wall.clone();
        let mut banners = self.alarms.live.banner();
        let mut posted = None;
        loop {
            let wall = walls.borrow_and_update().clone();
            let banner = banners.borrow_and_update().clone();
            let current = Content {
                status: health.borrow_and_update().clone(),
                layout: wall.layout.clone(),
                utc_offset: wall.utc_offset(),
                banner: banner_for_viewers(banner, &wall),
            };
            if posted.as_ref() != Some(&current) {
                let Content { status, layout, utc_offset, banner } = posted.insert(current);
                let message = ToClient::Status {
                    at: now_ms(),
                    build: build(),
                    layout,
                    utc_offset: *utc_offset,
                    banner,
                    status,
                };
                self.board.post(Topic::Status, message.encode());
            }
            tokio::select! {
                Ok(()) = health.changed() => {}
                Ok(()) = walls.changed() => {}
                Ok(()) = banners.changed() => {}
                // Summer time begins and ends on the minute.
                () = sleep(millis_until(MINUTE_MS, now_ms())) => {}
            }
        }
    }
}

/// Every viewer gets the status message, so its banner has only what viewers may see.
fn banner_for_viewers(banner: Banner, wall: &Wall) -> Banner {
    if !wall.screens.iter().any(|screen| screen.banner) {
        return Banner::default();
    }
    banner.for_viewers(|id: &str| {
        wall.panels.iter().any(|panel| *panel.id == *id && wall.is_for_viewers(panel))
    })
}
