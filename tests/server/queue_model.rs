//! Random operations on a real queue, against a model of what it should hold.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::queues::{counts, report};
use crate::support::*;

const MAX_ATTEMPTS: u64 = 3;
const NEVER_MS: u64 = 3_600_000;

/// One thing that a client does to a queue.
#[derive(Clone, Debug)]
enum Step {
    Enqueue { id: u8, is_delayed: bool },
    Claim,
    Ack(usize),
    Fail { lease: usize, is_delayed: bool },
    Expire(usize),
    Cancel(u8),
    MakeDue(u8),
    Revive(u8),
    Purge(u8),
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let id = 0..12_u8;
    let lease = 0..4_usize;
    let step = prop_oneof![
        4 => (id.clone(), any::<bool>()).prop_map(|(id, is_delayed)| Step::Enqueue { id, is_delayed }),
        6 => Just(Step::Claim),
        1 => lease.clone().prop_map(Step::Ack),
        5 => (lease.clone(), prop::bool::weighted(0.2)).prop_map(|(lease, is_delayed)| Step::Fail { lease, is_delayed }),
        1 => lease.prop_map(Step::Expire),
        1 => id.clone().prop_map(Step::Cancel),
        3 => id.clone().prop_map(Step::MakeDue),
        2 => id.clone().prop_map(Step::Revive),
        1 => id.prop_map(Step::Purge),
    ];
    prop::collection::vec(step, 40..120)
}

/// What the queue should hold after the steps so far.
#[derive(Default)]
struct Model {
    /// Attempts that have ended, for every id that was accepted and not cancelled.
    attempts: BTreeMap<u8, u64>,
    ready: VecDeque<u8>,
    delayed: BTreeSet<u8>,
    dead: BTreeSet<u8>,
    /// Every claim, the latest first, and whether its lease still holds.
    leases: VecDeque<(Json, u8, bool)>,
}

impl Model {
    fn apply(&mut self, step: Step, wall: &Keywall) {
        let found = |was_there: bool| if was_there { 204 } else { 404 };
        match step {
            Step::Enqueue { id, is_delayed } => {
                let is_new = !self.attempts.contains_key(&id);
                let job = json!({ "payload": id, "id": id, "delay_ms": u64::from(is_delayed) * NEVER_MS, "max_attempts": MAX_ATTEMPTS });
                wall.post("queues/q/jobs", job).expect(if is_new { 201 } else { 200 });
                if is_new {
                    self.attempts.insert(id, 0);
                    self.place(id, is_delayed);
                }
            }
            Step::Claim => match (
                self.ready.pop_front(),
                wall.post("queues/q/claim", json!({ "lease_ms": NEVER_MS })),
            ) {
                (None, answer) => _ = answer.expect(204),
                (Some(id), answer) => {
                    let job = answer.expect(200);
                    assert_eq!(
                        json!([job["payload"], job["attempt"]]),
                        json!([id, self.attempts[&id] + 1])
                    );
                    self.leases.push_front((job, id, true));
                }
            },
            Step::Ack(lease) => _ = self.end_lease(wall, lease, "ack", json!({})),
            Step::Fail { lease, is_delayed } => {
                let ended = self.end_lease(
                    wall,
                    lease,
                    "fail",
                    json!({ "delay_ms": u64::from(is_delayed) * NEVER_MS }),
                );
                if let Some(id) = ended.filter(|id| self.survives_attempt(*id)) {
                    self.place(id, is_delayed);
                }
            }
            Step::Expire(lease) => {
                let ended = self.end_lease(wall, lease, "extend", json!({ "lease_ms": 1 }));
                if let Some(id) = ended.filter(|id| self.survives_attempt(*id)) {
                    self.ready.push_front(id);
                }
            }
            Step::Cancel(id) => {
                let was_delayed = self.delayed.remove(&id);
                wall.delete(&format!("queues/q/jobs/{id}")).expect(found(was_delayed));
                self.attempts.retain(|known, _| !(was_delayed && *known == id));
            }
            Step::MakeDue(id) => {
                let was_delayed = self.delayed.remove(&id);
                wall.post(&format!("queues/q/jobs/{id}/reschedule"), json!({ "delay_ms": 1 }))
                    .expect(found(was_delayed));
                self.ready.extend(was_delayed.then_some(id));
            }
            Step::Revive(id) => {
                let was_dead = self.dead.remove(&id);
                wall.post(&format!("queues/q/dead/{id}/retry"), "").expect(found(was_dead));
                self.ready.extend(was_dead.then_some(id));
                self.attempts.extend(was_dead.then_some((id, 0)));
            }
            Step::Purge(id) => {
                _ = wall.delete(&format!("queues/q/dead/{id}")).expect(found(self.dead.remove(&id)))
            }
        }
        let active = self.leases.iter().filter(|(_, _, holds)| *holds).count();
        settles_on(
            [self.ready.len(), self.delayed.len(), active, self.dead.len()].map(|n| n as u64),
            || counts(wall),
        );
    }

    fn place(&mut self, id: u8, is_delayed: bool) {
        if is_delayed { _ = self.delayed.insert(id) } else { self.ready.push_back(id) }
    }

    /// The job's id, if the lease still held.
    fn end_lease(&mut self, wall: &Keywall, index: usize, verb: &str, body: Json) -> Option<u8> {
        let (job, id, holds) = self.leases.get_mut(index)?;
        report(wall, job, verb, body).expect(if *holds { 204 } else { 409 });
        std::mem::take(holds).then_some(*id)
    }

    fn survives_attempt(&mut self, id: u8) -> bool {
        let attempts = self.attempts.entry(id).or_default();
        *attempts += 1;
        *attempts < MAX_ATTEMPTS || !self.dead.insert(id)
    }
}

#[test]
fn the_scripts_agree_with_the_model() {
    let (redis, wall) = Keywall::with_redis("");
    let config = Config {
        cases: 25,
        max_shrink_iters: 0,
        failure_persistence: None,
        rng_seed: RngSeed::Fixed(seed()),
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&steps(), |steps| {
        redis.run("FLUSHALL");
        let mut model = Model::default();
        steps.into_iter().for_each(|step| model.apply(step, &wall));
        Ok(())
    });
    outcome.unwrap();
}
