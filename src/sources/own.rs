//! Rows from what keywall itself keeps.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use serde_json::{Value as Json, json};

use super::{Common, Connections, Contents, Own, Part, Want, devices};
use crate::base::{Name, digest, now_ms};
use crate::queues::watched::{Announced, Depths, QueueKeys, QueueReads, QueueState, Selection};
use crate::rows::Row;
use crate::store::changes::Interest;
use crate::store::displays::REPORT_EVERY;
use crate::store::{KeyType, Keys, Result, Store};

/// As many as the ranking holds.
const RANKED_PAGES: usize = 1000;
/// They are read from memory.
const ALARMS_PACE: Duration = Duration::from_millis(500);

/// What `from = "queues"` keeps from one read to the next.
#[derive(Default)]
pub struct Memory {
    pub announced: Arc<Announced>,
    states: QueueReads<QueueState>,
}

impl Own {
    pub(super) fn interests(&self, keys: &Keys, common: &Common) -> Vec<(Option<Name>, Interest)> {
        match self {
            Self::Queues => Selection::default()
                .watches(keys, common)
                .into_iter()
                .flat_map(|watch| watch.interests())
                .collect(),
            Self::Pages => vec![(None, Interest::key(keys.views("total"), &[KeyType::String]))],
            Self::Displays => vec![(None, Interest::key(keys.displays("seen"), &[KeyType::Zset]))],
            Self::Notices => vec![(None, Interest::key(keys.notices(), &[KeyType::Hash]))],
            Self::Alarms => Vec::new(),
            Self::Devices | Self::Metric(_) => devices::watch(keys).interests(),
        }
    }

    pub(super) async fn read(
        &self,
        connections: &Connections,
        common: &Common,
        wants: &BTreeSet<Want>,
        (memory, is_check_due): (&mut Memory, bool),
    ) -> Result<Contents> {
        let store = &connections.home.store;
        let mut expires_in = (*self == Self::Displays).then_some(REPORT_EVERY);
        let (rows, length) = match self {
            Self::Queues => (queues(connections, common, memory, is_check_due).await?, 0),
            Self::Pages => (
                pages(store, common).await?,
                store.length(&store.keys().views("pages"), KeyType::Hash).await?,
            ),
            Self::Displays => (displays(store).await?, 0),
            Self::Notices => {
                let notices = store.notices().await?;
                let now = now_ms();
                let turns = notices.iter().flat_map(|notice| [notice.start, notice.end]).flatten();
                expires_in = turns
                    .filter(|at| *at > now)
                    .min()
                    .map(|at| Duration::from_millis((at - now) as u64));
                let showing = notices.iter().filter(|notice| notice.is_showing(now));
                (showing.map(|notice| json!({ "text": notice.text, "start": notice.start, "end": notice.end })).collect(), 0)
            }
            Self::Alarms => {
                expires_in = Some(ALARMS_PACE);
                store.session()?;
                (
                    connections
                        .alarms
                        .snapshot()
                        .await?
                        .open
                        .iter()
                        .map(|alarm| json!(alarm))
                        .collect(),
                    0,
                )
            }
            Self::Devices | Self::Metric(_) => {
                let metric = if let Self::Metric(name) = self { Some(&name[..]) } else { None };
                let (rows, lasts) = devices::rows(connections, &common.rules, metric).await?;
                expires_in = Some(lasts);
                (rows, 0)
            }
        };
        let is_cut = length > rows.len() as u64;
        let length = length.max(rows.len() as u64);
        let digest = digest(serde_json::to_vec(&rows).unwrap_or_default());
        let mut contents = Contents::whole(
            Part { is_cut, ..Part::of(rows.into_iter().map(Row::of)) },
            wants,
            digest,
        );
        for (want, part) in &mut contents.parts {
            part.is_cut &= match want {
                Want::Length => false,
                Want::First(count) | Want::Highest(count) => *count > part.rows.len() as u64,
                _ => true,
            };
        }
        Ok(Contents { length, expires_in, ..contents })
    }
}

async fn queues(
    connections: &Connections,
    common: &Common,
    Memory { announced, states }: &mut Memory,
    is_check_due: bool,
) -> Result<Vec<Json>> {
    let queues = Selection::default().queues(connections, common).await?;
    let check_every = if is_check_due { Duration::ZERO } else { Duration::MAX };
    let reads = states.refresh(&queues, (), (connections, announced), check_every).await?;
    let row = |(queue, read): (&QueueKeys, Result<QueueState>)| {
        let QueueState { depths, is_paused } = read?;
        let Depths { ready, delayed, active, dead } = depths;
        Ok(json!({
            "name": queue.name,
            "ready": ready,
            "delayed": delayed,
            "active": active,
            "dead": dead,
            "@paused": is_paused,
            "@value": ready,
        }))
    };
    queues.iter().zip(reads).map(row).collect()
}

async fn pages(store: &Store, common: &Common) -> Result<Vec<Json>> {
    let pages = store.views().top(RANKED_PAGES).await?;
    let name = |id: &String| common.page_names.get(id).unwrap_or(id).clone();
    Ok(pages.iter().map(|page| json!({ "name": name(&page.id), "id": page.id, "total": page.total, "@value": page.total })).collect())
}

async fn displays(store: &Store) -> Result<Vec<Json>> {
    let displays = store.displays().all().await?;
    let now = now_ms();
    let row = |display: &crate::store::displays::Display| {
        let mut row = json!(display);
        (row["online"], row["@value"]) =
            (display.is_online(now).into(), u8::from(display.is_online(now)).into());
        row
    };
    Ok(displays.iter().map(row).collect())
}
