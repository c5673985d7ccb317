use super::{now_ms, wait_until};

const DAY_SECS: i64 = 86_400;

/// A time zone made up so that a day ends when a test needs it to.
pub struct Midnight {
    /// For `--timezone` or `timezone`, such as `+08:00:17`.
    pub zone: String,
    /// In epoch ms.
    pub at: i64,
}

impl Midnight {
    pub fn in_secs(seconds: i64) -> Self {
        let at = now_ms() / 1000 + seconds;
        // Never negative, since a leading `-` would pass for a flag.
        let offset = (-at).rem_euclid(DAY_SECS);
        let zone = format!("+{:02}:{:02}:{:02}", offset / 3600, offset / 60 % 60, offset % 60);
        Self { zone, at: at * 1000 }
    }

    /// Fails if it has passed already, since what the test did so far was meant for the day before.
    #[track_caller]
    pub fn pass(&self) {
        assert!(now_ms() < self.at, "midnight came before the test was ready for it");
        wait_until("midnight", || now_ms() >= self.at);
    }
}
