//! `read_as`: what a key means, where its type in Redis does not tell.

use std::hash::{Hash, Hasher};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::base::{Encoding, Message, message};
use crate::rows::{Row, plain};
use crate::store::{Cause, Error, Key, KeyType, Result};

/// A geohash has this many bits for each of longitude and latitude.
const AXIS_BITS: u32 = 26;
const MAX_LONGITUDE: f64 = 180.0;
/// Where Web Mercator ends.
const MAX_LATITUDE: f64 = 85.051_128_78;
/// Five decimals are about a metre. Further ones would show the geohash's own error.
const STEPS_PER_DEGREE: f64 = 1e5;

/// A structure that Redis keeps in a key of a plainer type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ReadAs {
    Bitmap,
    Geo,
}

/// How another program's bytes are to be read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Decoding {
    pub encoding: Encoding,
    pub read_as: Option<ReadAs>,
}

/// Digests name stored histories and notes, so a setting that is not used adds nothing to one.
impl Hash for Decoding {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.encoding.hash(state);
        if let Some(read_as) = self.read_as {
            read_as.hash(state);
        }
    }
}

impl ReadAs {
    /// Fails for a key of another type than this structure is kept in.
    pub fn check(self, key: &Key, found: KeyType) -> Result<()> {
        let wanted = match self {
            Self::Bitmap => KeyType::String,
            Self::Geo => KeyType::Zset,
        };
        if found == wanted {
            return Ok(());
        }
        let reason = message!(
            "{key} is a {}, and this `read_as` needs a {}",
            key,
            found.name(),
            wanted.name()
        );
        Err(Error::new(Cause::WrongType, reason))
    }
}

/// A member of a GEO set, with the place that its score stands for.
pub fn located(member: Json, score: f64) -> std::result::Result<Row, Message> {
    if score.fract() != 0.0 || !(0.0..2_f64.powi(2 * AXIS_BITS as i32)).contains(&score) {
        return Err(message!("a member's score is not a place: GEOADD did not write it"));
    }
    let geohash = score as u64;
    let place = [
        ("lon".to_owned(), degrees(geohash >> 1, MAX_LONGITUDE)),
        ("lat".to_owned(), degrees(geohash, MAX_LATITUDE)),
    ];
    Ok(Row::of_member(member).with(place))
}

/// The middle of the cell that every second bit names.
fn degrees(bits: u64, max: f64) -> Json {
    let cell: u64 = (0..AXIS_BITS).map(|place| (bits >> (2 * place) & 1) << place).sum();
    let share = (cell as f64 + 0.5) / f64::from(1_u32 << AXIS_BITS);
    let degrees = (2.0 * share - 1.0) * max;
    plain((degrees * STEPS_PER_DEGREE).round() / STEPS_PER_DEGREE).into()
}
