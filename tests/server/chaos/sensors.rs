//! Sensors that each pass a limit once, and the check that each gave one alarm.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::{thread::JoinHandle, time::Duration};

use crate::support::*;

/// The sensors as they run, and the receiver that hears of their alarms.
pub struct Sensors {
    robot: Robot,
    stop: Arc<AtomicBool>,
    thread: Option<JoinHandle<usize>>,
}

impl Sensors {
    pub fn new() -> Self {
        Self { robot: Robot::start(), stop: Arc::default(), thread: None }
    }

    /// It ends in a table, so it goes last.
    pub fn settings(&self) -> String {
        let limits = "\nmetrics.heat.critical_above = 80\ndevices.'*'.silent_after = 'never'";
        limits.to_owned() + &self.robot.table("json")
    }

    pub fn start(&mut self, walls: &[Keywall; 2]) {
        let stop = self.stop.clone();
        let walls = walls.each_ref().map(|wall| wall.http.clone());
        // To both, since `kill -9` may cost an instance what it has just taken.
        let send = move |sensor: usize, values: &[(i64, i64)]| {
            let reading = |(heat, ts): &(i64, i64)| json!({ "device": format!("s{sensor}"), "heat": heat, "ts": ts });
            for wall in &walls {
                wait_until("a reading to be taken", || {
                    wall.post("readings", Json::from_iter(values.iter().map(reading))).status == 200
                });
            }
        };
        self.thread = Some(std::thread::spawn(move || {
            let mut count = 0;
            while !stop.load(SeqCst) {
                // One spikes within a request, and one stays hot for a while.
                let now = now_ms();
                send(count, &[(20, now - 2), (90, now - 1), (20, now)]);
                send(count + 1, &[(90, now)]);
                std::thread::sleep(Duration::from_millis(1200));
                send(count + 1, &[(20, now_ms())]);
                count += 2;
            }
            count
        }));
    }

    /// A message may come twice, but then with the same id.
    pub fn finish_and_check(&mut self, wall: &Http) {
        self.stop.store(true, SeqCst);
        let count = self.thread.take().unwrap().join().unwrap();
        let told = || {
            let mut ids = BTreeMap::<_, BTreeSet<_>>::new();
            for event in
                self.robot.events().iter().filter(|event| event["alarm"]["kind"] == "metric")
            {
                let state = &event["state"];
                let alarm = &event["alarm"];
                ids.entry(format!("{} {state}", alarm["subject"]))
                    .or_default()
                    .insert(alarm["id"].to_string());
            }
            (ids.len(), Vec::from_iter(ids.into_iter().filter(|(_, ids)| ids.len() > 1)))
        };
        settles_on((2 * count, Vec::new()), told);
        let pages = (1..=10)
            .map(|page| wall.get(&format!("alarms/history?size=1000&page={page}")).expect(200));
        let kinds =
            pages.flat_map(|page| column(&page["items"], "kind").as_array().unwrap().clone());
        assert_eq!(kinds.filter(|kind| kind == "metric").count(), count);
        println!("{count} alarms, each raised and cleared once");
    }
}

impl Drop for Sensors {
    fn drop(&mut self) {
        self.stop.store(true, SeqCst);
    }
}
