//! How a zset's scores encode due times.

use schemars::JsonSchema;
use serde::Deserialize;

/// The unit of the times in a zset's scores.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ScoreUnit {
    #[serde(alias = "s")]
    Seconds,
    #[serde(alias = "milliseconds")]
    Ms,
    #[serde(alias = "microseconds")]
    Us,
    /// Milliseconds × 4096, plus a sequence number.
    Bullmq,
}

impl ScoreUnit {
    pub const ALL: [Self; 4] = [Self::Seconds, Self::Ms, Self::Us, Self::Bullmq];

    pub fn per_ms(self) -> f64 {
        match self {
            Self::Seconds => 0.001,
            Self::Ms => 1.0,
            Self::Us => 1000.0,
            Self::Bullmq => 4096.0,
        }
    }

    pub fn to_score(self, epoch_ms: i64) -> f64 {
        epoch_ms as f64 * self.per_ms()
    }

    /// Clamped to what JavaScript holds exactly, since a score may be infinite.
    pub fn to_ms(self, score: f64) -> i64 {
        let ms = score / self.per_ms();
        let whole = if self == Self::Seconds { ms.round() } else { ms.floor() };
        whole.clamp(-8e15, 8e15) as i64
    }

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}
