//! A panel's query and its kind, in one form for every kind.

use std::{any::Any, sync::Arc};

use askama::Template;
use futures_util::future::BoxFuture;
use serde::Serialize;

use super::derivation::{Derivation, FurtherSource};
use super::view::{Caveats, Derived, Drawing, EVERY_ROW, Extent, Inputs, ViewMemory};
use super::{Kind, Query, Reads, View};
use crate::base::{Name, OrNever};
use crate::sources::{Connections, Contents, Source, Target, Typed, WallSettings, Want, Watch};
use crate::store::{Key, Keys, Result};

/// All that decides what a panel draws.
pub struct Options {
    query: Query,
    derivation: Option<Derivation>,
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
    /// One for each input of derived rows.
    inputs: Vec<ViewMemory>,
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
    pub(super) fn new(
        kind: impl Kind,
        query: Query,
        derivation: Option<Derivation>,
        script_options: String,
    ) -> Self {
        Self {
            records_history: kind.records_history()
                || derivation.as_ref().is_some_and(Derivation::records_history),
            has_limits: kind.has_limits() || query.style.can_mark(),
            framed_origin: kind.framed_origin(),
            silent_after: kind.silent_after(),
            kind: Box::new(kind),
            query,
            derivation,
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

    /// The queries of its `with`.
    pub fn inputs(&self) -> impl Iterator<Item = &Query> {
        let inputs = self.derivation.iter().flat_map(|derivation| &derivation.inputs[1..]);
        inputs.map(|input| &input.query)
    }

    /// The sources that it reads beside its own.
    pub fn further_sources(&self) -> Vec<FurtherSource<'_>> {
        self.derivation.as_ref().map(Derivation::further_sources).unwrap_or_default()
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
        let inputs = self.derivation.iter().flat_map(|derivation| &derivation.inputs);
        let inputs = inputs.map(|_| ViewMemory::default()).collect();
        Memory { view: ViewMemory::default(), inputs, kind: self.kind.new_memory() }
    }

    /// What the kind wants, or more if the limits must judge every row.
    pub(super) fn want(&self, memory: &Memory) -> Want {
        if let Some(derivation) = &self.derivation {
            return derivation.own().want.clone();
        }
        match self.kind.want(&self.query, &*memory.kind) {
            Want::All => Want::All,
            _ if memory.view.extent == Some(Extent::Whole) => Want::Most,
            own => own,
        }
    }

    pub(super) async fn draw(&self, memory: &mut Memory, inputs: Inputs<'_>) -> Result<Drawing> {
        let derived_contents;
        let mut view = match &self.derivation {
            None => View::new(&self.query, inputs, &mut memory.view)?,
            Some(derivation) => {
                let Derived { contents, findings } =
                    derivation.derive(&self.query, inputs, &mut memory.inputs).await?;
                derived_contents = contents;
                let inputs = Inputs { contents: &derived_contents, want: &EVERY_ROW, ..inputs };
                let mut view = View::new(&self.query, inputs, &mut memory.view)?;
                view.adopt(findings);
                view
            }
        };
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
        let read = async |source: &Source, connection: &Option<Name>, want| {
            let target = Target {
                source: source.clone(),
                connection: connection.clone(),
                connections: connections.clone(),
                settings: settings.clone(),
            };
            target.read_once(want).await
        };
        let contents = match self.source() {
            Some(source) => read(source, &self.query.connection, &want).await?,
            None => Contents::default(),
        };
        let mut further = Vec::new();
        for FurtherSource { source, connection, want } in self.further_sources() {
            further.push(read(source, connection, want).await.map(Arc::new));
        }
        let inputs =
            Inputs { contents: &contents, further: &further, want: &want, settings, live: None };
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
            view.note_awaited_key();
            let data = match view.caveats_to_send() {
                Some(shared) => serde_json::to_string(&Joined { own, shared }),
                None => serde_json::to_string(&own),
            };
            Ok(data.expect("panel data has only string keys"))
        })
    }
}
