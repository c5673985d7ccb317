//! What every screen shares: title, theme, pictures and words.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Canvas;
use crate::base::Language;

/// The settings that apply to every screen.
#[derive(Serialize)]
pub struct Look {
    pub title: String,
    pub language: Option<Language>,
    pub theme: Theme,
    /// `#rrggbb`.
    pub accent: Option<String>,
    /// A `data:` URL.
    pub logo: Option<String>,
    /// Its address, relative to the server's root.
    pub background: Option<String>,
    pub lights: Lights,
    /// For the screens that have none of their own, which is how pages learn of it.
    #[serde(skip)]
    pub canvas: Canvas,
    /// What to show in place of each text, on a page in that language.
    pub translations: BTreeMap<Language, BTreeMap<String, String>>,
}

/// The colours and frames of a screen.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Theme {
    #[default]
    Dark,
    Light,
    Showcase,
}

/// When the header shows the link lights.
#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Lights {
    #[default]
    Always,
    Faults,
}

impl Theme {
    /// Dark for any other name.
    pub fn named(name: &str) -> Self {
        let is_named = |theme: &Self| name.trim().eq_ignore_ascii_case(theme.name());
        [Self::Light, Self::Showcase].into_iter().find(is_named).unwrap_or_default()
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Dark => "dark",
            Self::Light => "light",
            Self::Showcase => "showcase",
        }
    }
}
