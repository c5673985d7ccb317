//! Title, language, theme, pictures and translations.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

use super::mistake::Mistake;
use super::panels::Surroundings;
use super::tables::{Result, Table};
use super::wall::{Canvas, Lights, Look, Theme};
use crate::base::Language;
use crate::base::schema::PicturePath;

const MAX_LOGO_BYTES: usize = 1 << 20;

/// Each text with its translation.
pub type Phrases = BTreeMap<String, String>;

#[derive(Deserialize, JsonSchema)]
pub struct LookTable {
    title: Option<String>,
    #[schemars(with = "Option<PicturePath>")]
    logo: Option<Spanned<String>>,
    theme: Option<Theme>,
    #[schemars(with = "Option<String>", extend("format" = "colour"))]
    accent: Option<Spanned<String>>,
    #[schemars(with = "Option<PicturePath>")]
    background: Option<Spanned<String>>,
    lights: Option<Lights>,
    language: Option<Language>,
    canvas: Option<Canvas>,
}

pub fn parse(root: &mut Table, around: &mut Surroundings) -> Result<Look> {
    let names = ["title", "logo", "theme", "accent", "background", "lights", "language", "canvas"];
    let LookTable { title, logo, theme, accent, background, lights, language, canvas } =
        root.take_together(&names)?;
    let accent = accent.map(|text| {
        colour(text.get_ref()).ok_or_else(|| {
            Mistake::new(text.span(), "write the accent as a colour like \"#3fb6f5\"")
        })
    });
    Ok(Look {
        title: title.unwrap_or_else(|| "keywall".to_owned()),
        language,
        theme: theme.unwrap_or_default(),
        accent: accent.transpose()?,
        logo: logo.map(|path| data_url(&path, around)).transpose()?,
        background: background.map(|path| address(&path, around)).transpose()?,
        lights: lights.unwrap_or_default(),
        canvas: canvas.unwrap_or_default(),
        translations: translations(root)?,
    })
}

/// `zh` and `zh-CN` are one language, so their tables are joined.
fn translations(root: &mut Table) -> Result<BTreeMap<Language, Phrases>> {
    let tables: BTreeMap<Spanned<String>, Phrases> =
        root.take_or_default("translations").map_err(|mistake| {
            Mistake::new(
                mistake.span,
                "write [translations.zh], and under it \"text\" = \"translation\"",
            )
        })?;
    let mut all = BTreeMap::<_, Phrases>::new();
    for (tag, phrases) in tables {
        let language = Language::try_from(tag.get_ref().clone());
        all.entry(language.map_err(|cause| Mistake::new(tag.span(), cause))?)
            .or_default()
            .extend(phrases);
    }
    Ok(all)
}

fn address(path: &Spanned<String>, around: &mut Surroundings) -> Result<String> {
    let mistake = |cause| Mistake::new(path.span(), format!("the background: {cause}"));
    around.files_for(&path.span()).image(path.get_ref()).map_err(mistake)
}

fn colour(text: &str) -> Option<String> {
    let digits = text.trim().trim_start_matches('#').to_ascii_lowercase();
    let is_colour =
        matches!(digits.len(), 3 | 6) && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
    is_colour.then(|| format!("#{digits}"))
}

fn data_url(path: &Spanned<String>, around: &mut Surroundings) -> Result<String> {
    let mistake = |cause| Mistake::new(path.span(), format!("the logo: {cause}"));
    let file = around.files_for(&path.span()).picture(path.get_ref()).map_err(mistake)?;
    if file.bytes.len() > MAX_LOGO_BYTES {
        return Err(mistake(format!("it is over the limit of {} MiB", MAX_LOGO_BYTES >> 20)));
    }
    Ok(format!("data:{};base64,{}", file.media_type, BASE64_STANDARD.encode(file.bytes)))
}
