//! The three ways to learn of a change.

use serde::Deserialize;

use super::Changes;
use super::flags::{FlagWatch, Flags};
use super::subscription::Subscription;
use crate::base::{Message, ToMessage, message};
use crate::store::connect::session::timeouts;
use crate::store::{Cause, Error, Result, Session, Store};

/// A way to learn of changes. They are in order of preference.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    #[default]
    Auto,
    Notifications,
    Tracking,
    Polling,
}

impl ToMessage for Mode {
    fn to_message(&self) -> Message {
        match self {
            Self::Auto => Message::verbatim(self.name()),
            Self::Notifications => message!("notifications"),
            Self::Tracking => message!("tracking"),
            Self::Polling => message!("polling"),
        }
    }
}

impl Mode {
    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Notifications => "notifications",
            Self::Tracking => "tracking",
            Self::Polling => "polling",
        }
    }
}

/// The settings for detecting changes.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub mode: Mode,
    pub flags: Flags,
}

impl Changes {
    pub(super) async fn subscribe(
        &self,
        store: &Store,
        session: &Session,
        mode: Mode,
        options: Options,
    ) -> Result<Subscription> {
        let endpoint = &store.0.endpoint;
        let interests = self.interests();
        let mut subscription = Subscription::default();
        for node in &session.primaries {
            if mode == Mode::Notifications {
                let asked =
                    endpoint.connect_node(node, endpoint.login.clone(), &timeouts()).await?;
                subscription.flags.extend(FlagWatch::ensure(asked, &interests, options).await?);
                subscription.add_notifications(self, endpoint, node, &interests).await?;
            } else if session.server.may_track() {
                subscription.add_tracking(self, endpoint, node, &interests).await?;
            } else {
                return Err(Error::new(Cause::Other, message!("it needs Redis 6 or later")));
            }
        }
        Ok(subscription)
    }

    /// The mode that `keep_listening` would settle on, found without changing anything.
    pub async fn best_mode(&self, store: &Store, options: Options) -> Result<Mode> {
        let session = store.session()?;
        let flags = if options.flags == Flags::Add { Flags::Rehearse } else { options.flags };
        for mode in options.candidates() {
            if self.subscribe(store, &session, mode, Options { flags, ..options }).await.is_ok() {
                return Ok(mode);
            }
        }
        Ok(Mode::Polling)
    }
}

impl Options {
    /// The modes to try before falling back on polling.
    pub(super) fn candidates(self) -> impl Iterator<Item = Mode> {
        let allowed = move |mode: &Mode| self.mode == Mode::Auto || self.mode == *mode;
        [Mode::Notifications, Mode::Tracking].into_iter().filter(allowed)
    }
}
