//! A panel's query and its kind, in one form for every kind.

use std::{any::Any, sync::Arc};

use askama::Template;
use futures_util::future::BoxFuture;
use serde::Serialize;

use super::view::{Caveats, Drawing, Extent, Inputs, ViewMemory};
use super::{Kind, Query, Reads, View};
use crate::base::{Name, OrNever};
use crate::sources::{Connections, Contents, Source, Target, Typed, WallSettings, Want, Watch};
use crate::store::{Key, Keys, Result};

/// All that decides what a panel draws.
pub struct Options {
    query: Query,
    kind: Box<dyn ErasedKind>,
    /// What the kind's script gets, as JSON.
    script_options: String,
    records_history: bool,
    has_limits: bool,
    framed_origin: Option<String>,
    silent_after: Option<OrNever>,
}

/// What a panel keeps from one drawing to the next.
pub struct Memory {
    pub view: ViewMemory,
    /// The kind's own `Memory`.
    kind: Box<dyn Any + Send>,
}

/// One object with the fields of both.
#[derive(Serialize)]
pub struct Joined<A, B> {
    #[serde(flatten)]
    pub own: A,
    #[serde(flatten)]
    pub shared: B,
}

/// The body of a panel whose kind has no template.
#[derive(Template)]
#[template(path = "panels/generic.html")]
struct Body<'a> {
    kind: &'a str,
    options: &'a str,
    watched: Option<&'a Source>,
    list: Option<&'a Name>,
}

impl Options {
    /// `kind` and `query` have been prepared.
    pub(super) fn new(kind: impl Kind, query: Query, script_options: String) -> Self {
        Self {
            records_history: kind.records_history(),
            has_limits: kind.has_limits() || query.style.can_mark(),
            framed_origin: kind.framed_origin(),
            silent_after: kind.silent_after(),
            kind: Box::new(kind),
            query,
            script_options,
        }
    }

    pub fn source(&self) -> Option<&Source> {
        self.query.source.as_ref()
    }

    /// `None` for a kind with a typed source, which takes no steps or formats.
    pub fn row_query(&self) -> Option<&Query> {
        (!matches!(self.source(), Some(Source::Typed(_)))).then_some(&self.query)
    }

    pub fn reads(&self) -> Reads {
        self.query.reads()
    }

    pub fn watches(&self, keys: &Keys, settings: &WallSettings) -> Vec<Watch> {
        self.source().map(|source| source.watches(keys, settings)).unwrap_or_default()
    }

    /// The prefix of counters that its source finds by scanning, and does not watch.
    pub fn scanned_prefix(&self) -> Option<&Key> {
        match self.source()? {
            Source::Typed(Typed::Counters { prefix, .. }) => Some(prefix),
            _ => None,
        }
    }

    pub fn records_history(&self) -> bool {
        self.records_history
    }

    pub fn has_limits(&self) -> bool {
        self.has_limits
    }

    pub fn framed_origin(&self) -> Option<String> {
        self.framed_origin.clone()
    }

    pub fn silent_after(&self) -> Option<OrNever> {
        self.silent_after
    }

    pub fn html(&self, settings: &WallSettings) -> askama::Result<String> {
        self.kind.html(settings).unwrap_or_else(|| {
            let (watched, list) = match self.source() {
                Some(Source::List(name)) => (None, Some(name)),
                Some(Source::From(_) | Source::Pulled(_)) => (None, None),
                source => (source, None),
            };
            Body { kind: self.query.kind, options: &self.script_options, watched, list }.render()
        })
    }

    pub(super) fn new_memory(&self) -> Memory {
        Memory { view: ViewMemory::default(), kind: self.kind.new_memory() }
    }

    /// What the kind wants, or more if the limits must judge every row.
    pub(super) fn want(&self, memory: &Memory) -> Want {
        match self.kind.want(&self.query, &*memory.kind) {
            Want::All => Want::All,
            _ if memory.view.extent == Some(Extent::Whole) => Want::Most,
            own => own,
        }
    }

    pub(super) async fn draw(&self, memory: &mut Memory, inputs: Inputs<'_>) -> Result<Drawing> {
        let mut view = View::new(&self.query, inputs, &mut memory.view)?;
        let data = self.kind.draw(&mut *memory.kind, &mut view).await?;
        Ok(view.finish(data))
    }

    /// Reads the source once and draws it, with no write, for `keywall doctor`.
    pub async fn try_out(
        &self,
        connections: &Connections,
        settings: &Arc<WallSettings>,
    ) -> Result<(Contents, Caveats)> {
        let mut memory = self.new_memory();
        let want = self.want(&memory);
        let mut contents = Contents::default();
        if let Some(source) = self.source() {
            let target = Target {
                source: source.clone(),
                connection: self.query.connection.clone(),
                connections: connections.clone(),
                settings: settings.clone(),
            };
            contents = target.read_once(&want).await?;
        }
        let inputs = Inputs { contents: &contents, want: &want, settings, live: None };
        let caveats = self.draw(&mut memory, inputs).await?.caveats;
        Ok((contents, caveats))
    }
}

/// `Kind` without its associated types, so that it can be boxed. Every kind has it.
trait ErasedKind: Send + Sync {
    fn html(&self, settings: &WallSettings) -> Option<askama::Result<String>>;
    fn new_memory(&self) -> Box<dyn Any + Send>;
    fn want(&self, query: &Query, memory: &dyn Any) -> Want;
    /// Gives the message's `data` as JSON.
    fn draw<'a>(
        &'a self,
        memory: &'a mut (dyn Any + Send),
        view: &'a mut View,
    ) -> BoxFuture<'a, Result<String>>;
}

impl<K: Kind> ErasedKind for K {
    fn html(&self, settings: &WallSettings) -> Option<askama::Result<String>> {
        Kind::html(self, settings)
    }

    fn new_memory(&self) -> Box<dyn Any + Send> {
        Box::<K::Memory>::default()
    }

    fn want(&self, query: &Query, memory: &dyn Any) -> Want {
        Kind::want(self, query, memory.downcast_ref().expect("this kind made the memory"))
    }

    fn draw<'a>(
        &'a self,
        memory: &'a mut (dyn Any + Send),
        view: &'a mut View,
    ) -> BoxFuture<'a, Result<String>> {
        Box::pin(async move {
            let memory = memory.downcast_mut().expect("this kind made the memory");
            let own = Kind::draw(self, memory, view).await?;
            let data = match view.caveats_to_send() {
                Some(shared) => serde_json::to_string(&Joined { own, shared }),
                None => serde_json::to_string(&own),
            };
            Ok(data.expect("panel data has only string keys"))
        })
    }
}
