//! Follows the settings file, and the pictures that it names, as they are saved.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tokio::task::block_in_place;
use tracing::{info, warn};

use super::Base;
use super::base::entries_in;
use super::file::live_names;
use crate::base::health::Notice;
use crate::base::plain_name as plain;

/// Reading the file is cheap, and unlike a file-system watch it survives editors that replace it.
const LOOK_EVERY: Duration = Duration::from_millis(400);

/// The outcome of a save.
pub struct Saved {
    /// `None` if the last good settings stay.
    pub base: Option<Base>,
    pub notice: Option<Notice>,
}

impl Saved {
    fn refused(reason: &str) -> Self {
        let reason = format!("{reason} (the last good settings stay)");
        Self {
            base: None,
            notice: Some(Notice {
                cause: "invalid",
                reason: crate::base::Message::verbatim(reason),
            }),
        }
    }
}

#[derive(Clone, PartialEq)]
struct Seen {
    text: Result<String, String>,
    /// Each file that the text names, with its size and time if it is there.
    pictures: Vec<(String, Option<(u64, SystemTime)>)>,
}

impl Base {
    /// Calls `apply` for each save after this one.
    pub async fn follow(self: Arc<Self>, apply: impl Fn(Saved)) {
        let read = || self.source.read().map_err(|error| format!("{error:#}"));
        let first = if self.source.path().exists() { Ok(self.saved.clone()) } else { read() };
        let mut last_seen = self.look(first, None);
        let mut handled = Some(last_seen.clone());
        if let Some(mistake) = &self.mistake_at_start {
            apply(Saved::refused(mistake));
            // It may have been mended while keywall started.
            handled = None;
        }
        loop {
            tokio::time::sleep(LOOK_EVERY).await;
            let now = self.look(read(), Some(&last_seen));
            // Only what reads the same twice is a finished save.
            let seen = std::mem::replace(&mut last_seen, now);
            if seen != last_seen || handled.as_ref() == Some(&seen) {
                continue;
            }
            handled = Some(seen.clone());
            let saved = seen
                .text
                .and_then(|text| self.succeeded_by(text).map_err(|error| format!("{error:#}")));
            let saved = saved.unwrap_or_else(|reason| Saved::refused(&reason));
            if let Some(notice) = &saved.notice {
                warn!("{}", notice.reason);
            }
            apply(saved);
        }
    }

    fn look(&self, text: Result<String, String>, before: Option<&Seen>) -> Seen {
        let names: Vec<String> = match before.filter(|before| before.text == text) {
            Some(before) => before.pictures.iter().map(|(name, _)| name.clone()).collect(),
            None => {
                let mut entries = entries_in(text.as_deref().unwrap_or_default());
                entries.file_names().into_iter().map(std::mem::take).collect()
            }
        };
        let with_stamp = |name: String| {
            let file = self.source.folder().join(name.trim()).metadata().ok();
            (name, file.and_then(|file| Some((file.len(), file.modified().ok()?))))
        };
        Seen { text, pictures: names.into_iter().map(with_stamp).collect() }
    }

    fn succeeded_by(&self, text: String) -> anyhow::Result<Saved> {
        let (base, settings) =
            Self::read(&self.source, text, self.source.files(), Some(&self.running))?;
        let notice = restart_notice(&self.saved, &base.saved);
        if notice.is_some() {
            settings.startup.check()?;
        }
        block_in_place(|| base.keep_as_last_good(&self.startup));
        info!("applied {}", self.source.path().display());
        Ok(Saved { base: Some(base), notice })
    }
}

fn restart_notice(running: &str, saved: &str) -> Option<Notice> {
    let [running, saved] = [running, saved]
        .map(|text| text.trim_start_matches('\u{feff}').parse::<toml::Table>().unwrap_or_default());
    let needs_restart = |name: &&String| {
        live_names().all(|live| live != plain(name)) && running.get(*name) != saved.get(*name)
    };
    let names: BTreeSet<&str> =
        running.keys().chain(saved.keys()).filter(needs_restart).map(String::as_str).collect();
    let reason = format!(
        "restart keywall to apply the change to {}",
        Vec::from_iter(names.clone()).join(", ")
    );
    (!names.is_empty())
        .then_some(Notice { cause: "restart", reason: crate::base::Message::verbatim(reason) })
}
