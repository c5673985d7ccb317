//! Live pins on a picture, or shaded regions and pins on a map.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::schema::{MapPath, PicturePath};
use crate::base::{Message, message};
use crate::panels::view::LimitedField;
use crate::panels::{Files, Item, Items, Kind, Query, View, require};
use crate::rows::{Field, Row, bare_number_in, text_of};
use crate::sources::{ReadAs, Want};
use crate::store;

const MOST_PINS: usize = 1000;
const USUAL_X: &[&str] = &["x", "lon", "lng", "longitude"];
const USUAL_Y: &[&str] = &["y", "lat", "latitude"];

/// The options of a `plan` panel.
#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Plan {
    // These two are paths at first, and `prepare` turns them into addresses.
    #[schemars(with = "Option<PicturePath>")]
    image: Option<String>,
    #[schemars(with = "Option<MapPath>")]
    geojson: Option<String>,
    name_property: Option<String>,
    /// Where rows go that have no place in their fields.
    #[serde(skip_serializing)]
    pins: BTreeMap<String, [f64; 2]>,
    #[serde(skip_serializing)]
    x: Option<Field>,
    #[serde(skip_serializing)]
    y: Option<Field>,
}

/// A row's value, and where it goes.
#[derive(Serialize)]
pub struct Pin {
    #[serde(flatten)]
    item: Item,
    #[serde(flatten)]
    place: Option<Place>,
    /// Its number is a code, so its thousands are not set apart.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    verbatim: bool,
}

/// A point on the picture in percent, or on the map in degrees.
#[derive(Serialize)]
struct Place {
    x: f64,
    y: f64,
}

impl Kind for Plan {
    type Memory = ();
    type Data = Items<Pin>;

    fn prepare(&mut self, query: &mut Query, files: &mut Files) -> Result<(), Message> {
        match (&mut self.image, &mut self.geojson) {
            (Some(path), None) => {
                *path = files.image(path).map_err(|cause| cause.about("image"))?
            }
            (None, Some(path)) => {
                *path = files.geojson(path).map_err(|cause| cause.about("geojson"))?
            }
            _ => return Err(message!("a plan needs either `image` or `geojson`")),
        }
        let is_inside = |place: &f64| {
            if self.image.is_some() { (0.0..=100.0).contains(place) } else { place.is_finite() }
        };
        if let Some((name, _)) = self.pins.iter().find(|(_, place)| !place.iter().all(is_inside)) {
            return Err(message!(
                "the pin {name} needs two numbers from 0 to 100: percent from the left and from the top",
                name
            ));
        }
        let mistake = message!("a plan may have at most {MOST_PINS} pins", MOST_PINS);
        require(self.pins.len() <= MOST_PINS, "pins", mistake)?;
        query.option_fields.extend(self.x.iter().chain(&self.y).cloned());
        self.name_property.get_or_insert_with(|| "name".into());
        query.check_one_field()
    }

    fn want(&self, query: &Query, (): &()) -> Want {
        query.want(MOST_PINS)
    }

    async fn draw(&self, (): &mut (), view: &mut View<'_>) -> store::Result<Items<Pin>> {
        let rows = view.rows(MOST_PINS)?;
        let field = view.query.field();
        if view.query.steps.reduce.is_none() {
            // A place may have no value.
            let is_geo = view.query.source.as_ref().and_then(|source| source.decoding().read_as)
                == Some(ReadAs::Geo);
            let needed = Some(&field).filter(|_| !is_geo || !view.query.fields.is_empty());
            let named = [("field", needed), ("x", self.x.as_ref()), ("y", self.y.as_ref())];
            named.into_iter().try_for_each(|(setting, field)| {
                field.map_or(Ok(()), |field| view.require(setting, field))
            })?;
        }
        let label = view.label_field(&rows)?;
        let mut unused = self.pins.clone();
        let mut items = Vec::new();
        let meaning = view.query.meaning();
        for row in &rows {
            let names =
                [&label, &"@key".into(), &"id".into()].map(|field| row.get(field).map(text_of));
            let pinned = names.iter().flatten().find_map(|name| {
                let pin =
                    self.pins.keys().find(|pin| pin.trim().eq_ignore_ascii_case(name.trim()))?;
                unused.remove(pin);
                self.pins.get(pin)
            });
            let place = pinned.map(|&[x, y]| Place { x, y }).or_else(|| self.place_in(row));
            let item = view.item(names[0].as_deref().unwrap_or_default(), Some(row), &field);
            items.push(Pin { verbatim: meaning.keeps_verbatim(&item.shown.text), item, place });
        }
        let limits = [LimitedField { field: &field, style: &view.query.style }];
        for row in view.rows_left_to_judge(&rows, &limits) {
            view.item(&row.get(&label).map(text_of).unwrap_or_default(), Some(&row), &field);
        }
        // A pin whose row is gone must not vanish as though all were well.
        items.extend(unused.into_iter().map(|(name, [x, y])| Pin {
            item: view.item(&name, None, &field),
            place: Some(Place { x, y }),
            verbatim: false,
        }));
        Ok(Items { items })
    }
}

impl Plan {
    fn place_in(&self, row: &Row) -> Option<Place> {
        let read = |named: &Option<Field>, usual: &[&str]| match named {
            Some(field) => row.get(field).and_then(bare_number_in),
            None => usual.iter().find_map(|name| row.get(&(*name).into()).and_then(bare_number_in)),
        };
        Some(Place { x: read(&self.x, USUAL_X)?, y: read(&self.y, USUAL_Y)? })
    }
}
