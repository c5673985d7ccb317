use std::process::Command;

use super::{Preload, now_ms};

/// A running clock at another date, for the programs that it is applied to.
pub struct ShiftedClock {
    shift_seconds: i64,
    library: Preload,
}

impl ShiftedClock {
    /// `time` is in RFC 3339.
    pub fn starting_at(time: &str) -> Self {
        let start: jiff::Timestamp = time.parse().unwrap();
        Self::by_seconds(start.as_second() - now_ms() / 1000)
    }

    pub fn by_seconds(shift_seconds: i64) -> Self {
        Self { shift_seconds, library: Preload::build("shifted_clock.c") }
    }

    pub fn apply_to(&self, command: &mut Command) {
        self.library.apply_to(command);
        command.env("CLOCK_SHIFT_SECONDS", self.shift_seconds.to_string());
    }
}
