//! Producers, workers and viewers that keep their own books.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::{path::PathBuf, thread::JoinHandle, time::Duration};

use parking_lot::Mutex;

use crate::queues::{counts, report};
use crate::support::*;

const PAGES: usize = 3;

#[derive(Default)]
struct Books {
    accepted: Mutex<BTreeSet<String>>,
    /// Jobs whose work was done. Those whose ack was then lost come again.
    done: Mutex<HashSet<String>>,
    /// For each page: views answered with 202, and views whose answer was lost.
    views: Mutex<[(u64, u64); PAGES]>,
    /// Held while an instance is sent views.
    viewing: [Mutex<()>; 2],
    stop_producing: AtomicBool,
    stop_working: AtomicBool,
}

/// The load as it runs, with its record of what was accepted.
pub struct Load {
    books: Arc<Books>,
    producers: Mutex<Vec<JoinHandle<()>>>,
    dir: tempfile::TempDir,
}

impl Load {
    pub fn start(walls: &[Keywall; 2], seed: u64) -> Self {
        let books = Arc::<Books>::default();
        let mut producers = Vec::new();
        for (which, wall) in walls.iter().enumerate() {
            let shared = books.clone();
            let http = wall.http.clone();
            producers.push(std::thread::spawn(move || {
                shared.produce(&http, which, fastrand::Rng::with_seed(seed ^ which as u64))
            }));
            let shared = books.clone();
            let http = wall.http.clone();
            std::thread::spawn(move || {
                shared.work(&http, fastrand::Rng::with_seed(!seed ^ which as u64))
            });
        }
        Self { books, producers: Mutex::new(producers), dir: tempfile::TempDir::new().unwrap() }
    }

    pub fn accepted(&self) -> usize {
        self.books.accepted.lock().len()
    }

    /// Where `keywall work` processes record the jobs they did.
    pub fn done_file(&self) -> PathBuf {
        self.dir.path().join("done")
    }

    /// `kill -9` loses unflushed views by design, and the promise covers those that reached Redis.
    pub fn kill_with_no_views_in_memory(&self, which: usize, wall: &mut Keywall) {
        let _paused = self.books.viewing[which].lock();
        settles_on(0, || wall.metric("views_waiting"));
        wall.restart();
    }

    pub fn assert_no_job_is_in_two_states(&self, redis: &Redis) {
        let script = "local q = 'keywall:queue:{q}:' return { redis.call('LRANGE', q..'ready', 0, -1), redis.call('ZRANGE', q..'delayed', 0, -1), \
            redis.call('HVALS', q..'active'), redis.call('HVALS', q..'dead-jobs') }";
        let states: Vec<Vec<String>> =
            wait_for("Redis to load", || redis.try_send(&["EVAL", script, "0"]).ok());
        let mut ids = HashSet::new();
        for item in states.iter().flatten() {
            assert!(ids.insert(item.split('"').nth(5).unwrap()), "twice in Redis: {item}");
        }
    }

    /// Returns the books' views.
    pub fn finish_and_check_jobs(&self, http: &Http, redis: &Redis) -> [(u64, u64); PAGES] {
        self.books.stop_producing.store(true, SeqCst);
        self.producers.lock().drain(..).for_each(|producer| producer.join().unwrap());
        settles_on(vec![0; 3], || counts(http)[..3].to_vec());
        self.assert_no_job_is_in_two_states(redis);
        let dead: HashSet<String> = redis.ask("ZRANGE keywall:queue:{q}:dead 0 -1");
        let mut done = self.books.done.lock().clone();
        done.extend(
            std::fs::read_to_string(self.done_file()).unwrap_or_default().lines().map(String::from),
        );
        let accepted = self.books.accepted.lock();
        let lost: Vec<_> =
            accepted.iter().filter(|id| !done.contains(*id) && !dead.contains(*id)).collect();
        assert!(lost.is_empty() && !dead.is_empty(), "lost {lost:?}; {} dead", dead.len());
        println!(
            "{} jobs accepted, {} done, {} dead, none lost",
            accepted.len(),
            done.len(),
            dead.len()
        );
        *self.books.views.lock()
    }
}

impl Drop for Load {
    fn drop(&mut self) {
        self.books.stop_producing.store(true, SeqCst);
        self.books.stop_working.store(true, SeqCst);
    }
}

impl Books {
    fn produce(&self, http: &Http, which: usize, mut random: fastrand::Rng) {
        let mut batch_number = 0;
        while !self.stop_producing.load(SeqCst) {
            // A batch whose answer was lost is sent again under the same ids.
            let ids: Vec<_> = (0..25).map(|n| format!("{which}-{batch_number}-{n}")).collect();
            let job = |id| json!({ "id": id, "payload": random.u8(..100), "delay_ms": random.u64(..2) * random.u64(..500), "max_attempts": 4 });
            if matches!(
                http.post("queues/q/batch/jobs", ids.iter().map(job).collect::<Json>()).status,
                200 | 201
            ) {
                self.accepted.lock().extend(ids);
                batch_number += 1;
            }
            let page = random.usize(..PAGES);
            let count = random.u64(1..50);
            if let Some(_viewing) = self.viewing[which].try_lock() {
                match http.post("views", json!({ page.to_string(): count })).status {
                    202 => self.views.lock()[page].0 += count,
                    _ => self.views.lock()[page].1 += count,
                }
            }
            std::thread::sleep(Duration::from_millis(40));
        }
    }

    /// Payload 0 always fails. Some other claims are failed, or dropped as by a crash.
    fn work(&self, http: &Http, mut random: fastrand::Rng) {
        while !self.stop_working.load(SeqCst) {
            let answer = http.post(
                "queues/q/batch/claim",
                json!({ "wait_ms": 300, "lease_ms": 1500, "count": 50 }),
            );
            let mut finished = Vec::new();
            for job in answer.json()["jobs"].as_array().into_iter().flatten() {
                match random.u8(..100) {
                    roll if roll < 2 || job["payload"] == 0 => {
                        _ = report(http, job, "fail", json!({ "delay_ms": 10 }))
                    }
                    2 => {}
                    _ => finished.push(job.clone()),
                }
            }
            self.done
                .lock()
                .extend(finished.iter().map(|job| job["id"].as_str().unwrap().to_owned()));
            if http.post("queues/q/batch/ack", Json::from(finished)).status != 200
                || answer.status > 204
            {
                std::thread::sleep(Duration::from_millis(50));
            }
        }
    }
}
