//! The one writer of the readings list. Whatever arrives during a write shares the next.

use tokio::sync::{mpsc, oneshot};

use super::devices::DeviceTracker;
use crate::metrics::METRICS;
use crate::model::Reading;
use crate::store::{Cause, Error, ReadingsList, Store};

type Outcome = Result<(), (Error, Vec<Reading>)>;

pub struct Submission {
    readings: Vec<Reading>,
    arrival: i64,
    reply: oneshot::Sender<Outcome>,
}

impl Submission {
    pub async fn send(
        slot: mpsc::Permit<'_, Self>,
        readings: Vec<Reading>,
        arrival: i64,
    ) -> Outcome {
        let (reply, outcome) = oneshot::channel();
        slot.send(Self { readings, arrival, reply });
        let stopping = || (Error::new(Cause::Unreachable, "keywall is stopping"), Vec::new());
        outcome.await.unwrap_or_else(|_| Err(stopping()))
    }
}

pub struct Writer {
    pub store: Store,
    pub list: ReadingsList,
}

impl Writer {
    pub async fn run(&self, mut inbox: mpsc::Receiver<Submission>, devices: &DeviceTracker) {
        let mut batch = Vec::new();
        while inbox.recv_many(&mut batch, super::MAX_WAITING).await > 0 {
            let outcome = self.store.push_capped(&self.list, &self.survivors(&batch)).await;
            for Submission { readings, arrival, reply } in batch.drain(..) {
                let _ = reply.send(match &outcome {
                    Ok(()) => {
                        METRICS.readings_accepted.inc_by(readings.len() as u64);
                        devices.hear(readings, arrival);
                        Ok(())
                    }
                    Err(error) => Err((error.clone(), readings)),
                });
            }
        }
    }

    /// The items that the trim would keep, oldest first. The rest need never be sent.
    fn survivors(&self, batch: &[Submission]) -> Vec<String> {
        let all = batch
            .iter()
            .flat_map(|sent| sent.readings.iter().map(|reading| (reading, sent.arrival)));
        let stored = |(reading, arrival): (&Reading, i64)| {
            let stamped =
                Reading { ts: reading.credible_ts(arrival).or(Some(arrival)), ..reading.clone() };
            serde_json::to_string(&stamped).expect("a reading has only string keys")
        };
        let mut items: Vec<String> = all.rev().take(self.list.length).map(stored).collect();
        items.reverse();
        items
    }
}
