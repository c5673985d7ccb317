//! JSON Schemas of the settings that are written as text. A `format` tells the console's forms
//! what to offer.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use super::{Encoding, Language, Millis, Name, OrNever, Period, Pointer, Several, Within, Zone};

macro_rules! schemas {
    ($($name:ident: $schema:tt,)*) => {$(
        impl schemars::JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!($schema)
            }
        }
    )*};
}
pub(crate) use schemas;

/// Stands in a schema for the name of a picture.
pub enum PicturePath {}

/// Stands in a schema for the name of a GeoJSON file.
pub enum MapPath {}

schemas! {
    Period: { "type": "string", "format": "period", "examples": ["30s", "5m", "2h"] },
    OrNever: { "type": "string", "format": "period", "examples": ["30s", "5m", "never"] },
    Millis: { "type": "integer", "minimum": 0 },
    Name: { "type": "string", "maxLength": 128 },
    Pointer: { "type": "string", "examples": ["/data"] },
    Encoding: { "type": "string", "examples": ["GBK", "GB18030", "Big5", "latin1"] },
    Zone: { "type": "string", "examples": ["Asia/Shanghai", "+08:00", "UTC"] },
    Language: { "type": "string", "enum": ["en", "zh"] },
    PicturePath: { "type": "string", "format": "picture" },
    MapPath: { "type": "string", "format": "map" },
}

impl<const MIN: usize, const MAX: usize> JsonSchema for Within<MIN, MAX> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("From{MIN}To{MAX}").into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "integer", "minimum": MIN, "maximum": MAX })
    }
}

impl<T: JsonSchema> JsonSchema for Several<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("Several{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let one = generator.subschema_for::<T>();
        json_schema!({ "anyOf": [{ "type": "array", "items": one }, one] })
    }
}
