//! Title, language, theme, pictures and translations.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use schemars::JsonSchema;
use serde::Deserialize;

use super::panels::files_for;
use crate::base::schema::PicturePath;
use crate::base::tree::{Mistake, Node, Result, Table};
use crate::base::{Language, Message, ensure, message};
use crate::panels::Files;
use crate::settings::wall::{Canvas, Lights, Look, Theme};

const MAX_LOGO_BYTES: usize = 1 << 20;

/// Each text with its translation.
pub type Phrases = BTreeMap<String, String>;

/// The settings of the look, which stand at the top of the file.
#[derive(Deserialize, JsonSchema)]
pub struct LookTable {
    title: Option<String>,
    #[schemars(with = "Option<PicturePath>")]
    logo: Option<String>,
    theme: Option<Theme>,
    #[schemars(extend("format" = "colour"))]
    accent: Option<String>,
    #[schemars(with = "Option<PicturePath>")]
    background: Option<String>,
    lights: Option<Lights>,
    language: Option<Language>,
    canvas: Option<Canvas>,
}

pub fn read(root: &mut Table, files: &mut Files) -> Result<Look> {
    let table: LookTable = root.take_struct()?;
    let accent = table.accent.map(|text| {
        let advice = message!("write the accent as a colour like \"#3fb6f5\"");
        colour(&text).ok_or_else(|| root.location_of("accent").mistake(advice))
    });
    let logo = table.logo.map(|path| {
        let location = root.location_of("logo");
        data_url(&path, files_for(location, files))
            .map_err(|cause| location.mistake(message!("the logo: {cause}", cause)))
    });
    let background = table.background.map(|path| {
        let location = root.location_of("background");
        (files_for(location, files).image(&path))
            .map_err(|cause| location.mistake(message!("the background: {cause}", cause)))
    });
    Ok(Look {
        title: table.title.unwrap_or_else(|| "keywall".to_owned()),
        language: table.language,
        theme: table.theme.unwrap_or_default(),
        accent: accent.transpose()?,
        logo: logo.transpose()?,
        background: background.transpose()?,
        lights: table.lights.unwrap_or_default(),
        canvas: table.canvas.unwrap_or_default(),
        translations: read_translations(root)?,
    })
}

/// `zh` and `zh-CN` are one language, so their tables are joined.
fn read_translations(root: &mut Table) -> Result<BTreeMap<Language, Phrases>> {
    let advice = message!("write [translations.zh], and under it \"text\" = \"translation\"");
    let tables: BTreeMap<String, Phrases> = root
        .take_or_default("translations")
        .map_err(|mistake| Mistake { problem: advice.into(), ..mistake })?;
    let mut languages = BTreeMap::<_, Phrases>::new();
    let nodes = root.node().get("translations").into_iter().flat_map(Node::entries);
    // Where two tables have one phrase, the order in which they were written makes no difference.
    for ((tag, node), phrases) in BTreeMap::from_iter(nodes).into_iter().zip(tables.into_values()) {
        let language =
            Language::try_from(tag.to_owned()).map_err(|cause| node.location.mistake(cause))?;
        languages.entry(language).or_default().extend(phrases);
    }
    Ok(languages)
}

fn colour(text: &str) -> Option<String> {
    let digits = text.trim().trim_start_matches('#').to_ascii_lowercase();
    let is_colour =
        matches!(digits.len(), 3 | 6) && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
    is_colour.then(|| format!("#{digits}"))
}

fn data_url(path: &str, files: &mut Files) -> std::result::Result<String, Message> {
    let file = files.picture(path)?;
    ensure!(
        file.bytes.len() <= MAX_LOGO_BYTES,
        "it is over the limit of {} MiB",
        MAX_LOGO_BYTES >> 20
    );
    Ok(format!("data:{};base64,{}", file.media_type, BASE64_STANDARD.encode(file.bytes)))
}
