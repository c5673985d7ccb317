//! The devices that came through keywall's intake, as rows or as a page of tiles.

mod rows;
mod tiles;

use crate::sources::Watch;
use crate::store::{KeyType, Keys};
pub use rows::{
    AWAITED, CUT_OFF, LACKING, METRIC_NAME, RowReader, USE_DETAILS, UseDetails, verdict_in,
    without_verdict,
};
pub use tiles::{TileChoice, TilePage};

fn watches(keys: &Keys) -> Vec<Watch> {
    vec![Watch::ours(keys.devices("changed"), &[KeyType::Zset])]
}
