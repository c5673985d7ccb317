//! Gets from a panel's source what its kind wants, and has the kind draw it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use futures_util::stream::{FuturesUnordered, StreamExt};

use super::task::Setup;
use crate::base::Name;
use crate::panels::options::Memory;
use crate::panels::view::{Drawing, Extent, Inputs, Live};
use crate::sources::{Contents, Part, Source, Subscription, Target, Want};
use crate::store::Result;

/// How soon to draw again while the alarms that were open before a restart are not yet known.
const RESUME_EVERY: Duration = Duration::from_millis(300);

/// One panel's subscription, and what it keeps between drawings.
pub struct Drawer<'a> {
    setup: &'a Setup,
    live: Live<'a>,
    /// `None` for a panel that has no source.
    subscription: Option<Subscription>,
    /// One for each of the panel's further sources.
    further: Vec<Subscription>,
    memory: Memory,
    /// The limits know which alarms were open before a restart.
    has_resumed: bool,
    last_read: Option<LastRead>,
    /// Changes only when the source does.
    pub content_hash: u64,
    /// How long the last drawing took, without the wait for its source.
    pub drawing_time: Duration,
}

/// What was last wanted, and the hash of the answer.
struct LastRead {
    want: Want,
    hash: u64,
}

impl<'a> Drawer<'a> {
    pub fn new(setup: &'a Setup, live: Live<'a>) -> Self {
        let Setup { panel, context, .. } = setup;
        let mut memory = panel.options.new_memory();
        if panel.raises_alarms && !context.is_draft {
            memory.view.extent = Some(Extent::Shown);
        }
        let subscribe = |source: &Source, connection: &Option<Name>, want, activity| {
            let target = Target {
                source: source.clone(),
                connection: connection.clone(),
                connections: match source.depends_on_settings() {
                    true => setup.connections.clone(),
                    false => setup.connections.only(connection),
                },
                settings: setup.settings.clone(),
            };
            setup.watchers.subscribe(target, want, activity)
        };
        let subscription = panel.options.source().map(|source| {
            subscribe(source, &panel.connection, panel.options.want(&memory), live.activity.clone())
        });
        // `max_age` is about the panel's own source. A budget beside it need never change.
        let further = panel.options.further_sources().into_iter();
        let further = further
            .map(|one| subscribe(one.source, one.connection, one.want.clone(), Arc::default()));
        Self {
            setup,
            live,
            subscription,
            further: further.collect(),
            memory,
            has_resumed: false,
            last_read: None,
            content_hash: 0,
            drawing_time: Duration::ZERO,
        }
    }

    /// Returns when any of its sources has something new.
    pub async fn source_changed(&mut self) {
        first_of(self.subscription.iter().chain(&self.further).map(Subscription::changed)).await;
    }

    pub async fn draw(&mut self) -> Result<Drawing> {
        let Setup { panel, connections, .. } = self.setup;
        if !self.has_resumed
            && let Some(verdicts) = connections.alarms.verdicts_of(&panel.id)
        {
            self.memory.view.limit_tracker.resume(verdicts);
            self.has_resumed = true;
        }
        self.live.recording.doubt_rows();
        let mut drawing = self.draw_until_settled().await?;
        if !self.has_resumed {
            drawing.marks = None;
            drawing.expires_in = drawing.expires_in.min(RESUME_EVERY);
        }
        Ok(drawing)
    }

    /// A drawing may find that it needs other rows, such as a long table's next block.
    async fn draw_until_settled(&mut self) -> Result<Drawing> {
        let options = &self.setup.panel.options;
        let is_first = self.last_read.is_none();
        self.drawing_time = Duration::ZERO;
        loop {
            let want = options.want(&self.memory);
            let contents = match &mut self.subscription {
                Some(subscription) => subscription.get(&want).await?,
                None => Arc::default(),
            };
            let part = contents.parts.get(&want);
            let wants_every_row = self.memory.view.extent == Some(Extent::Whole);
            let is_too_large = |part: &Part| part.is_cut || part.refusal.is_some();
            if wants_every_row && part.is_some_and(is_too_large) {
                self.memory.view.extent = Some(Extent::TooLarge(contents.length));
                continue;
            }
            if part.is_none_or(|part| part.refusal.is_none()) {
                self.note_read(&contents, &want, is_first);
            }
            let drawing = self.draw_once(&contents, &want).await?;
            // A drawing that had every row stands, and a shorter read waits for the next.
            if wants_every_row || options.want(&self.memory) == want {
                return Ok(drawing);
            }
        }
    }

    /// Other rows of the same source are no change to it. The hash that outlives a restart is
    /// that of the rows on which the first drawing settles.
    fn note_read(&mut self, contents: &Contents, want: &Want, is_first: bool) {
        let hash = contents.content_hash(want);
        let last = self.last_read.replace(LastRead { want: want.clone(), hash });
        if is_first {
            self.content_hash = hash;
        } else if last.is_some_and(|last| last.want == *want && last.hash != hash) {
            self.content_hash = hash;
            self.live.activity.note_change();
        }
    }

    async fn draw_once(&mut self, contents: &Contents, want: &Want) -> Result<Drawing> {
        let Setup { panel, settings, .. } = self.setup;
        let sources = panel.options.further_sources();
        let reads = self.further.iter_mut().zip(&sources).map(|(held, one)| held.get(one.want));
        let further = join_all(reads).await;
        let started = Instant::now();
        let inputs = Inputs { contents, further: &further, want, settings, live: Some(self.live) };
        let drawing = tokio::select! {
            biased;
            drawing = panel.options.draw(&mut self.memory, inputs) => drawing,
            // A drawing that waits for its history must not hold back the news of an outage.
            error = first_of(self.subscription.iter().map(Subscription::outage)) => Err(error),
        };
        self.drawing_time += started.elapsed();
        drawing
    }
}

/// With no futures, it waits for ever.
async fn first_of<F: Future>(futures: impl Iterator<Item = F>) -> F::Output {
    let mut all = FuturesUnordered::from_iter(futures);
    match all.next().await {
        Some(first) => first,
        None => std::future::pending().await,
    }
}
