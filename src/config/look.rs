//! Title, language, theme, accent colour and logo.

use base64::prelude::{BASE64_STANDARD, Engine};
use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

use super::mistake::Mistake;
use super::panels::Surroundings;
use super::tables::{Result, Table};
use crate::model::{Language, schema::PicturePath};
use crate::wall::{Look, Theme};

const MAX_LOGO_BYTES: usize = 1 << 20;

#[derive(Deserialize, JsonSchema)]
pub struct LookTable {
    title: Option<String>,
    #[schemars(with = "Option<PicturePath>")]
    logo: Option<Spanned<String>>,
    theme: Option<Theme>,
    #[schemars(with = "Option<String>", extend("format" = "colour"))]
    accent: Option<Spanned<String>>,
    language: Option<Language>,
}

pub fn parse(root: &mut Table, around: &mut Surroundings) -> Result<Look> {
    let LookTable { title, logo, theme, accent, language } =
        root.take_together(&["title", "logo", "theme", "accent", "language"])?;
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
    })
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
