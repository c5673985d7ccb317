//! The latest stretches in which a series was not sampled, and what its counter gained in each.
//! No hour can take that use, but a shift that holds the whole pause can. Pure.

use serde::{Deserialize, Serialize};

use crate::rows::counter::to_digits_of;

/// Enough for two shifts of a source that keeps dropping out. Every head stores them.
const MOST_PAUSES: usize = 8;

/// The time between two samples that are far apart. The names are the stored format.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pause {
    pub from: i64,
    pub to: i64,
    /// Use that is in no step of five minutes.
    pub amount: f64,
    /// The part of `amount` that an hour has, since it holds the whole pause.
    pub in_hour: f64,
}

/// A series' latest pauses, the oldest first.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Pauses(Vec<Pause>);

/// When a series was sampled, as far as its head knows.
#[derive(Default)]
pub struct Sampled {
    pub began_at: Option<i64>,
    pub last_at: i64,
    pub pauses: Vec<Pause>,
}

impl Pauses {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn all(&self) -> &[Pause] {
        &self.0
    }

    pub fn begin(&mut self, from: i64, to: i64) {
        // Any that reach past its start were noted while the clock was ahead.
        self.0.retain(|earlier| earlier.to <= from);
        self.0.push(Pause { from, to, amount: 0.0, in_hour: 0.0 });
        self.0.drain(..self.0.len().saturating_sub(MOST_PAUSES));
    }

    /// Adds use to the pause that `at` ends or lies in, if there is one.
    pub fn add(&mut self, at: i64, amount: f64, is_in_hour: bool) {
        let Some(pause) = self.0.iter_mut().find(|pause| pause.from < at && at <= pause.to) else {
            return;
        };
        pause.amount = to_digits_of(pause.amount + amount, amount);
        if is_in_hour {
            pause.in_hour = to_digits_of(pause.in_hour + amount, amount);
        }
    }
}
