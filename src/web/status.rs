//! The status message, which every screen gets beside its panels.

use std::sync::Arc;

use tokio::time::sleep;

use super::{Web, build};
use crate::alarms::Banner;
use crate::base::{millis_until, now_ms};
use crate::panels::feed::Topic;
use crate::panels::feed::protocol::ToClient;

impl Web {
    pub async fn keep_posting_status(self: Arc<Self>) {
        let mut health = self.health.subscribe();
        let mut walls = self.wall.clone();
        let mut banners = self.alarms.live.banner();
        let mut posted = None;
        loop {
            let wall = walls.borrow_and_update().clone();
            let banner = banners.borrow_and_update().clone();
            // Every viewer gets this message.
            let is_shown = wall.screens.iter().any(|screen| screen.banner);
            let may_read_panel = |id: &str| {
                wall.panels.iter().any(|panel| *panel.id == *id && wall.is_for_viewers(panel))
            };
            let banner =
                if is_shown { banner.for_viewers(may_read_panel) } else { Banner::default() };
            let current = (
                health.borrow_and_update().clone(),
                wall.layout.clone(),
                wall.utc_offset(),
                banner,
            );
            if posted.as_ref() != Some(&current) {
                let (status, layout, utc_offset, banner) = posted.insert(current);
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
                () = sleep(millis_until(60_000, now_ms())) => {}
            }
        }
    }
}
