use std::process::Command;

use tempfile::TempDir;

use super::{Finish, now_ms};

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/shifted_clock.c");
const LIBRARY: &str = "shifted_clock.so";

/// A running clock at another date, for the programs that it is applied to.
pub struct ShiftedClock {
    shift_seconds: i64,
    dir: TempDir,
}

impl ShiftedClock {
    /// `time` is in RFC 3339.
    pub fn starting_at(time: &str) -> Self {
        let dir = TempDir::new().unwrap();
        let mut compiler = Command::new("cc");
        compiler.args(["-shared", "-fPIC", "-o", LIBRARY, SOURCE]).current_dir(&dir);
        let output = compiler.finish("");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let start: jiff::Timestamp = time.parse().unwrap();
        Self { shift_seconds: start.as_second() - now_ms() / 1000, dir }
    }

    pub fn apply_to(&self, command: &mut Command) {
        command.env("LD_PRELOAD", self.dir.path().join(LIBRARY));
        command.env("CLOCK_SHIFT_SECONDS", self.shift_seconds.to_string());
    }
}
