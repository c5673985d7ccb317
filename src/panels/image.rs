//! Pictures in turn.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Drawing, Files, Items, Query, View};
use crate::base::schema::PicturePath;
use crate::base::{Period, Several};
use crate::sources::Want;
use crate::store::Result;

const MOST_IMAGES: usize = 50;

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Image {
    // Paths, and then their addresses.
    #[serde(alias = "image")]
    #[schemars(with = "Several<PicturePath>")]
    images: Several<String>,
    fit: Fit,
    turn_every: Period,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Fit {
    Contain,
    Cover,
}

impl Default for Image {
    fn default() -> Self {
        Self { images: Several::default(), fit: Fit::Contain, turn_every: Period::secs(10) }
    }
}

impl Drawing for Image {
    type Memory = ();
    type Data = Items<String>;

    fn prepare(&mut self, _: &mut Query, files: &mut Files) -> std::result::Result<(), String> {
        if !(1..=MOST_IMAGES).contains(&self.images.0.len()) {
            return Err(format!("name 1 to {MOST_IMAGES} files in `images`"));
        }
        self.images
            .0
            .iter_mut()
            .try_for_each(|path| files.image(path).map(|address| *path = address))
    }

    fn want(&self, _: &Query, (): &()) -> Want {
        Want::Length
    }

    async fn draw(&self, (): &mut (), _: &mut View<'_>) -> Result<Items<String>> {
        Ok(Items { items: self.images.0.clone() })
    }
}
