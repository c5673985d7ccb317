//! The width and height of a display or a wall.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Both sides are in one unit, usually pixels.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Size {
    pub width: u32,
    pub height: u32,
}
