//! Replaces a featured list, on request or from a command's output on a timer.

use std::{path::PathBuf, time::Duration};

use serde::Deserialize;
use serde_json::value::RawValue;
use tracing::warn;

use crate::base::process::{Run, working_folder};
use crate::base::{Capped, Message, Name, Period, digest, json, message, now_ms, offload};
use crate::store::{Result, Store};

pub const MAX_LIST_BYTES: usize = 64 << 20;
const MAX_ITEMS: usize = 100_000;
pub const MAX_ITEM_BYTES: usize = 64 << 10;
const RETRY: Duration = Duration::from_secs(1);
/// How long a turn outlasts its command's time-out, for storing the output.
const TIME_TO_STORE: Duration = Duration::from_secs(60);
/// For a busy machine, and for instances whose clocks differ a little.
const DEADLINE_GRACE: Duration = Duration::from_secs(5);

/// A `[lists.NAME]` table.
#[derive(Deserialize)]
#[serde(try_from = "UncheckedOptions")]
pub struct ListOptions {
    pub refresh: Option<Refresh>,
    pub is_public: bool,
}

/// A `[lists.NAME]` table, before it is checked.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct UncheckedOptions {
    command: Option<Vec<String>>,
    every: Option<Period>,
    timeout: Option<Period>,
    #[serde(default)]
    public: bool,
}

impl TryFrom<UncheckedOptions> for ListOptions {
    type Error = Message;

    fn try_from(unchecked: UncheckedOptions) -> std::result::Result<Self, Self::Error> {
        let UncheckedOptions { command, every, timeout, public } = unchecked;
        let refresh = match (command, every) {
            (Some(command), Some(every)) => {
                Some(Refresh { command, every, timeout, folder: PathBuf::new() })
            }
            (None, None) if timeout.is_none() => None,
            _ => return Err(message!("a list that is refreshed needs both `command` and `every`")),
        };
        Ok(Self { refresh, is_public: public })
    }
}

/// How a list is kept up by a command.
#[derive(Clone)]
pub struct Refresh {
    command: Vec<String>,
    every: Period,
    timeout: Option<Period>,
    /// The folder of the settings file.
    pub folder: PathBuf,
}

impl Refresh {
    fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(Period::secs(30)).0
    }

    /// Differs when the settings do. It is a hash, since a command may hold a password.
    fn settings_digest(&self) -> u64 {
        digest((&self.command, self.every.0, self.timeout()))
    }

    /// When a list that is stored now must have been replaced again, in epoch ms.
    fn next_deadline(&self) -> i64 {
        now_ms() + (self.every.0 + self.timeout() + DEADLINE_GRACE).as_millis() as i64
    }
}

/// keywall's own lists.
#[derive(Clone)]
pub struct Lists {
    pub store: Store,
    pub max_lists: usize,
}

/// The items of a JSON array, each exactly as written.
pub async fn parse_items(body: &[u8]) -> std::result::Result<Vec<&str>, Message> {
    let parsed = offload::in_turn(body.len(), || json::parse(body)).await;
    let Capped::<&RawValue, MAX_ITEMS>(items) = parsed.map_err(|fault| match fault {
        json::Fault::TooMany => message!("a list may have at most {MAX_ITEMS} items", MAX_ITEMS),
        json::Fault::Invalid(cause) => message!("expected a JSON array: {cause}", cause),
    })?;
    match items.iter().position(|item| item.get().len() > MAX_ITEM_BYTES) {
        Some(index) => Err(message!(
            "item {} is over the limit of {MAX_ITEM_BYTES} bytes",
            index + 1,
            MAX_ITEM_BYTES
        )),
        None => Ok(items.into_iter().map(RawValue::get).collect()),
    }
}

impl Lists {
    /// Past `deadline`, the list is stale unless it has been replaced again.
    pub async fn replace(&self, name: &Name, items: &[&str], deadline: Option<i64>) -> Result<()> {
        self.store.register(self.store.keys().list_names(), name, self.max_lists, "lists").await?;
        self.store.list(name).replace(items, now_ms(), deadline).await
    }

    pub async fn keep_refreshed(self, name: Name, refresh: Refresh) {
        // Only a start cuts in, or two instances with different settings would never rest.
        let mut is_starting = true;
        loop {
            let turn = self.take_turn(&name, &refresh, is_starting).await;
            is_starting &= turn.is_err();
            let wait = turn.unwrap_or_else(|error| {
                if error.is_outage() {
                    return RETRY;
                }
                warn!("cannot refresh the list {name}: {error}");
                refresh.every.0
            });
            tokio::time::sleep(wait.clamp(Duration::from_millis(10), refresh.every.0.max(RETRY)))
                .await;
        }
    }

    /// Refreshes the list unless another instance has the turn, and returns when to try again.
    async fn take_turn(
        &self,
        name: &Name,
        refresh: &Refresh,
        is_starting: bool,
    ) -> Result<Duration> {
        let timeout = refresh.timeout();
        let mark = refresh.settings_digest();
        let hold = timeout + refresh.every.0.min(TIME_TO_STORE);
        if let Some(held_for) =
            self.store.list(name).take_refresh_turn(mark, hold, is_starting).await?
        {
            return Ok(held_for.min(refresh.every.0));
        }
        let folder = working_folder(&refresh.command, &refresh.folder);
        let run = Run {
            argv: &refresh.command,
            folder: folder.as_deref(),
            env: &[],
            stdin: &[],
            timeout,
            max_output: Some(MAX_LIST_BYTES),
        };
        let replace = async {
            let output = run.output().await?;
            let items = parse_items(&output).await.map_err(|cause| cause.english())?;
            let deadline = Some(refresh.next_deadline());
            self.replace(name, &items, deadline).await.map_err(|error| error.reason.english())
        };
        let outcome = replace.await;
        if let Err(cause) = &outcome {
            warn!("the list {name} was not refreshed, and the old one stays: {cause:?}");
            self.store.list(name).note_refresh_failure().await?;
        }
        self.store
            .list(name)
            .end_refresh_turn(outcome.ok().map(|()| mark), refresh.every.0)
            .await?;
        Ok(refresh.every.0)
    }
}
