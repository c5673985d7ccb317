//! The buckets that a series has just left. If a wrong clock returns to one, the series goes on
//! with that bucket, and adds all the use since. Pure.

use serde::{Deserialize, Serialize};

use super::{Bucket, Tier};
use crate::rows::counter::{LeftDays, to_digits_of};

/// The hour and the days that a series can return to. The names are the stored format.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Resumable {
    /// The last hour that the time jumped out of, until the next one ends normally.
    #[serde(skip_serializing_if = "Option::is_none")]
    hour: Option<Bucket>,
    #[serde(flatten)]
    days: LeftDays<Bucket>,
}

impl Resumable {
    pub fn is_empty(&self) -> bool {
        self.hour.is_none() && self.days.iter().next().is_none()
    }

    pub fn has_day(&self, start: i64) -> bool {
        self.days.iter().any(|day| day.start == start)
    }

    pub fn keep(&mut self, tier: Tier, left: Bucket, is_jump: bool) {
        match tier {
            Tier::HOUR => self.hour = is_jump.then_some(left),
            Tier::DAY => self.days.keep(left, is_jump),
            _ => {}
        }
    }

    /// The bucket that begins at `start`, if it is here.
    pub fn resume(&mut self, tier: Tier, start: i64) -> Option<Bucket> {
        match tier {
            Tier::HOUR => self.hour.take_if(|hour| hour.start == start),
            Tier::DAY => {
                let day = *self.days.iter().find(|day| day.start == start)?;
                self.days = LeftDays::default();
                Some(day)
            }
            _ => None,
        }
    }

    /// Adds use to each, so that a bucket that is resumed lacks none.
    pub fn add(&mut self, amount: f64) {
        for bucket in self.hour.iter_mut().chain(self.days.iter_mut()) {
            bucket.increase = to_digits_of(bucket.increase + amount, amount);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_form_is_read_and_written_alike() {
        let bucket = |start: i64| format!("[{start},1,1,2.0,2.0,2.0,2.0,0.5]");
        for stored in [
            "{}".to_owned(),
            format!(r#"{{"yesterday":{}}}"#, bucket(86_400)),
            format!(
                r#"{{"hour":{},"day":{},"yesterday":{}}}"#,
                bucket(3600),
                bucket(0),
                bucket(86_400)
            ),
        ] {
            let resumable: Resumable = serde_json::from_str(&stored).unwrap();
            assert_eq!(serde_json::to_string(&resumable).unwrap(), stored);
        }
    }
}
