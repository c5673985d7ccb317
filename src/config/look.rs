//! Title, language, theme, accent colour and logo.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use toml::Spanned;

use super::tables::{Mistake, Result, Table};
use crate::wall::Look;

const MAX_LOGO_BYTES: u64 = 1 << 20;

pub fn parse(root: &mut Table, folder: &Path) -> Result<Look> {
    let accent = root.take::<Spanned<String>>("accent")?.map(|text| {
        colour(text.get_ref()).ok_or_else(|| {
            Mistake::new(text.span(), "write the accent as a colour like \"#3fb6f5\"")
        })
    });
    let logo = root.take::<Spanned<PathBuf>>("logo")?.map(|path| {
        data_url(&folder.join(path.get_ref()))
            .map_err(|error| Mistake::new(path.span(), format!("{error:#}")))
    });
    Ok(Look {
        title: root.take("title")?.unwrap_or_else(|| "keywall".to_owned()),
        language: root.take("language")?,
        theme: root.take_or_default("theme")?,
        accent: accent.transpose()?,
        logo: logo.transpose()?,
    })
}

fn colour(text: &str) -> Option<String> {
    let digits = text.trim().trim_start_matches('#').to_ascii_lowercase();
    let is_colour =
        matches!(digits.len(), 3 | 6) && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
    is_colour.then(|| format!("#{digits}"))
}

fn data_url(path: &Path) -> anyhow::Result<String> {
    let media_type =
        match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "svg" => "svg+xml",
            "png" => "png",
            "jpg" | "jpeg" => "jpeg",
            "webp" => "webp",
            "gif" => "gif",
            _ => bail!("the logo must be an SVG, PNG, JPEG, WebP or GIF file"),
        };
    let unreadable = || format!("cannot read the logo {}", path.display());
    let size = path.metadata().with_context(unreadable)?.len();
    ensure!(size <= MAX_LOGO_BYTES, "the logo is over the limit of {MAX_LOGO_BYTES} bytes");
    let image = std::fs::read(path).with_context(unreadable)?;
    Ok(format!("data:image/{media_type};base64,{}", BASE64_STANDARD.encode(image)))
}
