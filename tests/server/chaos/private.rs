//! One keywall with its private Redis, through faults of its machine: the disk, the clock, the data.

use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use super::{linger, seconds};
use crate::private_redis::{limit_file_size, with_a_disk_that_can_fill};
use crate::support::*;

const HOUR_SECS: i64 = 3600;
const YEAR_SECS: i64 = 365 * 24 * HOUR_SECS;
const CONFIG: &str = r#"
    metrics.kwh.counter = "resets"
    panels.today = { kind = "stat", from = "devices", metric = "kwh", field = "today", reduce = "sum" }
    panels.level = { kind = "stat", from = "devices", metric = "kwh", reduce = "sum" }"#;
const FAULTS: [fn(&mut Site); 5] = [
    Site::fill_the_disk,
    Site::put_the_clock_back,
    Site::put_the_clock_ahead,
    Site::flush,
    Site::kill_a_backup,
];

/// The server, and what it has accepted.
struct Site {
    wall: Keywall,
    random: fastrand::Rng,
    /// Each has its number as its id.
    jobs: u64,
    kwh: u64,
}

impl Site {
    /// A job that is refused is sent again under its id.
    fn add_job(&mut self) -> bool {
        let job = json!({ "id": self.jobs.to_string(), "payload": 1 });
        let is_accepted = matches!(self.wall.post("queues/q/jobs", job).status, 200 | 201);
        self.jobs += u64::from(is_accepted);
        is_accepted
    }

    fn work(&mut self) {
        for _ in 0..self.random.u8(1..20) {
            wait_until("a job to be accepted", || self.add_job());
        }
        self.kwh += self.random.u64(1..5);
        let reading = json!({ "device": "a", "kwh": self.kwh });
        wait_until("a reading to be taken", || self.wall.post("readings", &reading).status == 200);
        settles_on(json!(self.kwh), || self.wall.data("level")["value"].take());
    }

    fn restart(&mut self) {
        self.wall.process.stop();
        self.wall.restart();
    }

    fn fill_the_disk(&mut self) {
        limit_file_size(&self.wall, Some(1));
        wait_until("a refusal", || !self.add_job());
        match self.random.bool() {
            true => self.restart(),
            false => limit_file_size(&self.wall, None),
        }
    }

    fn put_the_clock_back(&mut self) {
        let seconds = [8 * HOUR_SECS, YEAR_SECS][self.random.usize(..2)];
        self.work_with_the_clock_off_by(-seconds);
    }

    fn put_the_clock_ahead(&mut self) {
        let seconds = [20 * HOUR_SECS, YEAR_SECS][self.random.usize(..2)];
        self.work_with_the_clock_off_by(seconds);
    }

    fn work_with_the_clock_off_by(&mut self, seconds: i64) {
        let clock = ShiftedClock::by_seconds(seconds);
        clock.apply_to(&mut self.wall.command);
        self.restart();
        self.work();
        self.wall.command.env_remove("LD_PRELOAD");
        self.restart();
    }

    fn run(&self, arguments: &[&str]) {
        let output =
            keywall(&self.wall.dir).args(arguments).args(["--data-dir", "data"]).finish("");
        assert!(output.status.success(), "{output:?}");
    }

    /// A later backup to the same file must leave the good one.
    fn flush(&mut self) {
        let starts = self.starts();
        let folder = self.wall.dir.path().join(self.jobs.to_string());
        std::fs::create_dir(&folder).unwrap();
        let file = folder.join("all").display().to_string();
        self.run(&["backup", &file]);
        let mut socket = UnixStream::connect(self.wall.dir.path().join("data/redis.sock")).unwrap();
        std::io::Write::write_all(&mut socket, b"FLUSHALL\r\n").unwrap();
        wait_until("the alarm", || self.wall.get("alarms").json()["items"][0]["kind"] == "data");
        self.run(&["backup", &file]);
        let files = std::fs::read_dir(folder).unwrap().flatten();
        let good = files.map(|entry| entry.path()).max().unwrap();
        self.run(&["restore", good.to_str().unwrap(), "--overwrite"]);
        wait_until("a fresh start", || self.starts() > starts);
    }

    fn starts(&self) -> usize {
        self.wall.process.log().matches("keywall is at").count()
    }

    fn kill_a_backup(&mut self) {
        let mut command = keywall(&self.wall.dir);
        command.args(["backup", "all", "--data-dir", "data"]);
        let backup = Process::start(&mut command, &self.wall.dir.path().join("backup.log"));
        linger(&mut self.random, 5..60);
        drop(backup);
        self.run(&["backup", "all"]);
        let names =
            std::fs::read_dir(&self.wall.dir).unwrap().flatten().map(|entry| entry.file_name());
        assert_eq!(names.filter(|name| name.to_string_lossy().ends_with("partial")).count(), 0);
    }
}

#[test]
fn the_promises_hold_through_faults_of_the_machine() {
    let until = Instant::now() + Duration::from_secs(seconds());
    let config = format!("timezone = \"{}\"{CONFIG}", Midnight::in_secs(19 * HOUR_SECS).zone);
    let wall = with_a_disk_that_can_fill().config(&config).start();
    let mut site = Site { wall, random: fastrand::Rng::with_seed(seed()), jobs: 0, kwh: 0 };
    site.work();
    let baseline = site.kwh;
    let mut count = 0;
    site.restart();
    site.work();
    while count == 0 || Instant::now() < until {
        let mut faults = FAULTS;
        site.random.shuffle(&mut faults);
        for fault in faults {
            fault(&mut site);
            site.work();
            assert_eq!(site.wall.get("queues/q").json()["ready"], site.jobs);
            settles_on(Some((site.kwh - baseline) as f64), || {
                site.wall.data("today")["value"].as_f64()
            });
            count += 1;
        }
    }
    println!("{count} faults of the machine; {} jobs and today's total kept", site.jobs);
}
