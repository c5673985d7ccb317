//! Follows the settings file as it is saved.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use tracing::{info, warn};

use super::{Source, file::LIVE, tables::plain};
use crate::health::{Health, Notice};
use crate::{store::ReadingsList, wall::Wall};

/// Reading the file is cheap, and unlike a file-system watch it survives editors that replace it.
const LOOK_EVERY: Duration = Duration::from_millis(400);

impl Source {
    /// Calls `apply` for each good version after `first_text`.
    pub async fn follow(
        self,
        first_text: String,
        readings: ReadingsList,
        health: Health,
        mut apply: impl FnMut(Arc<Wall>),
    ) {
        let read = || self.read().map_err(|error| format!("{error:#}"));
        let mut handled = if self.path().exists() { Ok(first_text.clone()) } else { read() };
        let mut last_seen = handled.clone();
        loop {
            tokio::time::sleep(LOOK_EVERY).await;
            // Only what reads the same twice is a finished save.
            let seen = std::mem::replace(&mut last_seen, read());
            if seen != last_seen || seen == handled {
                continue;
            }
            handled = seen.clone();
            let notice = match seen.and_then(|text| {
                self.settings_from(text, Some(&readings)).map_err(|error| format!("{error:#}"))
            }) {
                Ok(settings) => {
                    info!("applied {}", self.path().display());
                    apply(settings.wall);
                    restart_notice(&first_text, &settings.text)
                }
                Err(reason) => Some(Notice {
                    cause: "invalid",
                    reason: format!("{reason} (the last good settings stay)"),
                }),
            };
            if let Some(notice) = &notice {
                warn!("{}", notice.reason);
            }
            health.update(|status| status.config = notice);
        }
    }
}

fn restart_notice(running: &str, saved: &str) -> Option<Notice> {
    let [running, saved] = [running, saved]
        .map(|text| text.trim_start_matches('\u{feff}').parse::<toml::Table>().unwrap_or_default());
    let needs_restart = |name: &&String| {
        !LIVE.contains(&plain(name).as_str()) && running.get(*name) != saved.get(*name)
    };
    let names: BTreeSet<&str> =
        running.keys().chain(saved.keys()).filter(needs_restart).map(String::as_str).collect();
    let reason = format!(
        "restart keywall to apply the change to {}",
        Vec::from_iter(names.clone()).join(", ")
    );
    (!names.is_empty()).then_some(Notice { cause: "restart", reason })
}
