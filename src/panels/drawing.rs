//! What a kind that draws rows provides, and how it is fed from its source.

use std::{sync::Arc, time::Duration};

use askama::Template;
use futures_util::future::{BoxFuture, FutureExt};
use serde::{Serialize, de::DeserializeOwned};

use super::kind::DrawsRows;
use super::unshown::Extent;
use super::view::Finished;
use super::{AnyKind, Caveats, Common, Context, Duties, Files, Kind, Query, Snapshot, View, Watch};
use crate::base::{Name, now_ms};
use crate::history::Recording;
use crate::rows::{LimitTracker, Style};
use crate::sources::{Connections, Contents, Part, Source, Subscription, Want, read_once};
use crate::store::{Keys, Result, Store};

const RESUME_EVERY: Duration = Duration::from_millis(300);

/// Implemented by a kind's own options. They reach its script as JSON, beside the formats and limits.
pub trait Drawing: DeserializeOwned + Serialize + Send + Sync + 'static {
    /// Kept from one drawing to the next.
    type Memory: Default + Send;
    /// The message's `data`.
    type Data: Serialize;

    /// Finds mistakes that no single option shows, fills in defaults, and loads files.
    fn prepare(&mut self, query: &mut Query, _: &mut Files) -> std::result::Result<(), String> {
        query.check_one_field()
    }

    fn framed_origin(&self) -> Option<String> {
        None
    }

    /// Beside the limits that every kind takes.
    fn duties(&self) -> Duties {
        Duties::default()
    }

    fn want(&self, query: &Query, memory: &Self::Memory) -> Want;

    fn draw(
        &self,
        memory: &mut Self::Memory,
        view: &mut View,
    ) -> impl Future<Output = Result<Self::Data>> + Send;
}

pub type Unprepared =
    Box<dyn FnOnce(Query, &mut Files) -> std::result::Result<Arc<dyn AnyKind>, String>>;

pub fn drawing<D: Drawing>(
    options: crate::settings::Deserializer,
) -> std::result::Result<Unprepared, crate::settings::Mistake> {
    let mut drawing = D::deserialize(options)?;
    Ok(Box::new(move |mut query, files| {
        drawing.prepare(&mut query, files)?;
        Ok(Arc::new(Fed { query, drawing }))
    }))
}

struct Fed<D> {
    query: Query,
    drawing: D,
}

#[derive(Default)]
struct Memory<M> {
    subscription: Option<Subscription>,
    judges: LimitTracker,
    /// From the alarms that were open before.
    has_resumed: bool,
    seen: Option<Seen>,
    /// `None` where its limits raise no alarm.
    extent: Option<Extent>,
    own: M,
}

/// The last read, and the witness that was given for it.
struct Seen {
    want: Want,
    contents: u64,
    witness: u64,
}

impl<M> Memory<M> {
    /// Other rows of the same source, such as a long table's next block, are no change to it.
    fn witness(&mut self, contents: &Contents, want: &Want) -> u64 {
        let contents = contents.witness(want);
        let unchanged =
            self.seen.take().filter(|seen| seen.want != *want || seen.contents == contents);
        let witness = unchanged.map_or(contents, |seen| seen.witness);
        self.seen = Some(Seen { want: want.clone(), contents, witness });
        witness
    }
}

#[derive(Serialize)]
struct Joined<A, B> {
    #[serde(flatten)]
    own: A,
    #[serde(flatten)]
    shared: B,
}

#[derive(Template)]
#[template(path = "panels/generic.html")]
struct Body<'a> {
    kind: &'a str,
    options: String,
    watched: Option<&'a Source>,
    list: Option<&'a Name>,
}

impl<D: Drawing> Fed<D> {
    fn want(&self, memory: &Memory<D::Memory>) -> Want {
        match self.drawing.want(&self.query, &memory.own) {
            Want::All => Want::All,
            _ if memory.extent == Some(Extent::Whole) => Want::Most,
            own => own,
        }
    }

    async fn draw(
        &self,
        memory: &mut Memory<D::Memory>,
        (contents, want): (&Contents, &Want),
        common: &Common,
        (home, recording): (Option<&Store>, Option<&Recording>),
    ) -> Result<(Snapshot, Caveats)> {
        if let Some(refusal) = contents.parts.get(want).and_then(|part| part.refusal.clone()) {
            return Err(refusal);
        }
        let now = now_ms();
        let witness = memory.witness(contents, want);
        let mut view = View::new(
            &self.query,
            (contents, want),
            (&common.rules.decoder, home),
            (&mut memory.judges, now),
        );
        view.recording = recording;
        view.depend_on(contents.freshness.clone());
        view.unshown.extent = memory.extent;
        let queue_notes = view.queue_notes();
        view.descend()?;
        view.reshape()?;
        view.attach_stated_units();
        view.note_uncounted_today(&self.query.fields);
        let own = self.drawing.draw(&mut memory.own, &mut view).await?;
        view.caveats.queues = queue_notes;
        memory.extent = view.unshown.extent;
        let marks = view.take_marks();
        let Finished { caveats, freshness, lag_ms, expires_in } = view.finish();
        let snapshot = Snapshot {
            marks,
            freshness,
            lag_ms,
            ..Snapshot::new(Joined { own, shared: &caveats }, witness)
        };
        Ok((snapshot.expiring_in(expires_in), caveats))
    }
}

impl<D: Drawing> Kind for Fed<D> {
    type Memory = Memory<D::Memory>;
    /// The source sets the pace.
    const PACE: Duration = Duration::ZERO;

    fn rows(&self) -> Option<&dyn DrawsRows> {
        Some(self)
    }

    fn duties(&self) -> Duties {
        let own = self.drawing.duties();
        Duties { has_limits: own.has_limits || self.query.style.can_mark(), ..own }
    }

    fn html(&self, _: &Keys, _: &Common) -> askama::Result<String> {
        let options = Joined::<_, &Style> { own: &self.drawing, shared: &self.query.style };
        let (watched, list) = match &self.query.source {
            Some(Source::List(name)) => (None, Some(name)),
            Some(Source::From(_)) | None => (None, None),
            source => (source.as_ref(), None),
        };
        let options = serde_json::to_string(&options).expect("options have only string keys");
        Body { kind: self.query.kind, options, watched, list }.render()
    }

    fn watches(&self, _: &Keys, _: &Common) -> Vec<Watch> {
        Vec::new()
    }

    async fn load(&self, memory: &mut Self::Memory, context: Context<'_>) -> Result<Snapshot> {
        let Context { connections, common, readers, activity, bell, recording, id, .. } = context;
        if !memory.has_resumed
            && let Some(verdicts) = connections.alarms.verdicts_of(id)
        {
            memory.judges.resume(verdicts);
            memory.has_resumed = true;
        }
        if context.raises_alarms {
            memory.extent.get_or_insert_default();
        }
        let is_first_load = memory.seen.is_none();
        loop {
            // The witness that outlives a restart is of the rows that the panel settles on.
            memory.seen.take_if(|_| is_first_load);
            let want = self.want(memory);
            let contents = match &self.query.source {
                Some(source) => {
                    let subscribe = || {
                        readers.subscribe(
                            (source, &self.query.connection),
                            (connections, common),
                            (bell, activity),
                        )
                    };
                    memory.subscription.get_or_insert_with(subscribe).get(&want).await?
                }
                None => Arc::default(),
            };
            let is_unreadable = |part: &Part| part.is_cut || part.refusal.is_some();
            if memory.extent == Some(Extent::Whole)
                && contents.parts.get(&want).is_some_and(is_unreadable)
            {
                memory.extent = Some(Extent::TooLarge(contents.length));
                continue;
            }
            let has_every_row = memory.extent == Some(Extent::Whole);
            let (snapshot, _) = self
                .draw(
                    memory,
                    (&contents, &want),
                    common,
                    (Some(&connections.home.store), Some(recording)),
                )
                .await?;
            // A drawing may find that it needs other rows, such as a long table's next block.
            // One that had them all stands, and a shorter read waits for the next load.
            if has_every_row || self.want(memory) == want {
                let expires_in = snapshot.expires_in.min(RESUME_EVERY);
                return Ok(if memory.has_resumed {
                    snapshot
                } else {
                    Snapshot { marks: None, expires_in, ..snapshot }
                });
            }
        }
    }
}

impl<D: Drawing> DrawsRows for Fed<D> {
    fn query(&self) -> &Query {
        &self.query
    }

    fn framed_origin(&self) -> Option<String> {
        self.drawing.framed_origin()
    }

    fn try_out<'a>(
        &'a self,
        connections: &'a Connections,
        common: &'a Arc<Common>,
    ) -> BoxFuture<'a, Result<(Contents, Caveats)>> {
        let trial = async move {
            let mut memory = Memory::default();
            let want = self.drawing.want(&self.query, &memory.own);
            let contents = match &self.query.source {
                Some(source) => {
                    read_once((source, &self.query.connection), (connections, common), &want)
                        .await?
                }
                None => Contents::default(),
            };
            let (_, caveats) =
                self.draw(&mut memory, (&contents, &want), common, (None, None)).await?;
            Ok((contents, caveats))
        };
        trial.boxed()
    }
}
