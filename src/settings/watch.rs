//! Follows the settings file, and the pictures that it names, as they are saved.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tokio::task::block_in_place;
use tracing::{info, warn};

use super::file::paths_named_in;
use super::sections::{Entries, LIVE_FILE_SECTIONS};
use super::{Opened, SettingsFile};
use crate::base::health::Notice;
use crate::base::tree::Node;
use crate::base::{Message, message};

/// Reading the file is cheap, and unlike a file-system watch it survives editors that replace it.
const POLL_EVERY: Duration = Duration::from_millis(400);

/// The outcome of a save.
pub struct Saved {
    /// `None` if the last good settings stay.
    pub file: Option<SettingsFile>,
    pub notice: Option<Notice>,
}

impl Saved {
    fn refused(reason: &Message) -> Self {
        let reason = message!("{reason} (the last good settings stay)", reason);
        Self { file: None, notice: Some(Notice { cause: "invalid", reason }) }
    }
}

/// What is on the disk at one moment.
#[derive(Clone, PartialEq)]
struct DiskState {
    text: Result<String, Message>,
    /// The pictures and maps that the text names.
    paths: Vec<String>,
    /// The size and the time of each of those that is there.
    stamps: Vec<Option<(u64, SystemTime)>>,
}

impl SettingsFile {
    /// Calls `apply` for each save after this one.
    pub(super) async fn follow(self: Arc<Self>, apply: impl Fn(Saved)) {
        let source = self.source();
        let text = if source.path().exists() { Ok(self.text.clone()) } else { source.read() };
        let mut last_seen = self.disk_state(text, None);
        let mut handled = Some(last_seen.clone());
        if let Some(mistake) = &self.mistake_at_start {
            apply(Saved::refused(mistake));
            // It may have been mended while keywall started.
            handled = None;
        }
        loop {
            tokio::time::sleep(POLL_EVERY).await;
            let now = self.disk_state(source.read(), Some(&last_seen));
            // Only what reads the same twice is a finished save.
            let seen = std::mem::replace(&mut last_seen, now);
            if seen != last_seen || handled.as_ref() == Some(&seen) {
                continue;
            }
            handled = Some(seen.clone());
            let saved = seen.text.and_then(|text| self.read_saved(text));
            let saved = saved.unwrap_or_else(|reason| Saved::refused(&reason));
            if let Some(notice) = &saved.notice {
                warn!("{}", notice.reason);
            }
            apply(saved);
        }
    }

    fn disk_state(&self, text: Result<String, Message>, before: Option<&DiskState>) -> DiskState {
        let paths = match before.filter(|before| before.text == text) {
            Some(before) => before.paths.clone(),
            None => paths_named_in(text.as_deref().unwrap_or_default()),
        };
        let stamp = |path: &String| {
            let file = self.source().folder().join(path.trim()).metadata().ok()?;
            Some((file.len(), file.modified().ok()?))
        };
        DiskState { text, stamps: paths.iter().map(stamp).collect(), paths }
    }

    fn read_saved(&self, text: String) -> Result<Saved, Message> {
        let source = self.source();
        let started_with = Some(&self.environment.sources);
        let Opened { file, settings } = Self::parse(source, text, source.files(), started_with)?;
        let notice = restart_notice(&self.tree, &file.tree);
        if notice.is_some() {
            settings.startup.check()?;
        }
        block_in_place(|| file.keep_as_last_good(&self.environment.startup));
        info!("applied {}", source.path().display());
        Ok(Saved { file: Some(file), notice })
    }
}

pub(super) fn restart_notice(running: &Node, saved: &Node) -> Option<Notice> {
    let needs_restart = |name: &&str| {
        let value_in = |tree: &Node| tree.get(name).map(Node::to_json);
        let is_live = Entries::of(name).is_some() || LIVE_FILE_SECTIONS.contains(name);
        !is_live && value_in(running) != value_in(saved)
    };
    let names = running.entries().chain(saved.entries()).map(|(name, _)| name);
    let names = Vec::from_iter(BTreeSet::from_iter(names.filter(needs_restart)));
    let reason = message!("restart keywall to apply the change to {}", names.join(", "));
    (!names.is_empty()).then_some(Notice { cause: "restart", reason })
}
