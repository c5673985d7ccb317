//! Pictures in turn.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::schema::PicturePath;
use crate::base::{Message, Period, Several, message};
use crate::panels::{Files, Items, Kind, Query, View, require};

use crate::store;

const MOST_IMAGES: usize = 50;

/// The options of an `image` panel.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Image {
    // These are paths at first, and `prepare` turns them into addresses.
    #[serde(alias = "image")]
    #[schemars(with = "Several<PicturePath>")]
    images: Several<String>,
    fit: Fit,
    turn_every: Period,
}

/// Whether a picture is shown whole, or fills the panel.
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

impl Kind for Image {
    type Memory = ();
    type Data = Items<String>;

    fn prepare(&mut self, _: &mut Query, files: &mut Files) -> Result<(), Message> {
        let mistake = message!("name 1 to {MOST_IMAGES} files in `images`", MOST_IMAGES);
        require((1..=MOST_IMAGES).contains(&self.images.0.len()), "images", mistake)?;
        for path in &mut self.images.0 {
            *path = files.image(path).map_err(|cause| cause.about("images"))?;
        }
        Ok(())
    }

    async fn draw(&self, (): &mut (), _: &mut View<'_>) -> store::Result<Items<String>> {
        Ok(Items { items: self.images.0.clone() })
    }
}
