//! The `[[notify]]` tables.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::Deserialize;
use toml::Spanned;

use super::mistake::Mistake;
use super::startup::read_secret;
use super::tables::{Result, Table};
use crate::alarms::notify::{Format, Receiver};
use crate::base::{Name, Secret};
use crate::rows::Level;
use crate::store::alarms::queue_of;

const MAX_RECEIVERS: usize = 32;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    name: Option<Name>,
    format: Format,
    url: Option<Secret>,
    url_file: Option<PathBuf>,
    secret: Option<Secret>,
    secret_file: Option<PathBuf>,
    level: Option<Level>,
}

pub fn parse(root: &mut Table, folder: &Path) -> Result<Vec<Receiver>> {
    let mut receivers = Vec::new();
    for table in root.take_or_default::<Vec<Spanned<Written>>>("notify")? {
        let span = table.span();
        let receiver = table.into_inner().resolve(folder, &receivers);
        receivers.push(receiver.map_err(|error| Mistake::new(span, format!("{error:#}")))?);
    }
    Ok(receivers)
}

impl Written {
    fn resolve(self, folder: &Path, earlier: &[Receiver]) -> anyhow::Result<Receiver> {
        ensure!(
            earlier.len() < MAX_RECEIVERS,
            "there may be at most {MAX_RECEIVERS} [[notify]] tables"
        );
        let either = |name, written: Option<Secret>, file: Option<PathBuf>| {
            ensure!(
                written.is_none() || file.is_none(),
                "give only one of `{name}` and `{name}_file`"
            );
            // A secret that was put in the wrong setting must not be repeated as a path.
            let read = read_secret(&file.map(|file| folder.join(file)));
            let read = read.map_err(|error| {
                anyhow::anyhow!("cannot read `{name}_file`: {}", error.root_cause())
            })?;
            let text = written.or(read).map(|secret| secret.expose().trim().to_owned());
            Ok(text.filter(|text| !text.is_empty()))
        };
        let url = either("url", self.url, self.url_file)?
            .context("[[notify]] needs `url` or `url_file`")?;
        let url =
            url::Url::parse(&url).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let url = url.context("the receiver's `url` must begin with https:// or http://")?;
        ensure!(
            earlier.iter().all(|other| other.url != url),
            "two receivers have one `url`, and together would pass its rate"
        );
        let is_free = |name: &Name| earlier.iter().all(|other| other.name != *name);
        let format = self.format.name();
        let mut usual = (1..).filter_map(|n| {
            if n == 1 { format.parse().ok() } else { format!("{format}-{n}").parse().ok() }
        });
        let name = self
            .name
            .or_else(|| usual.find(is_free))
            .filter(is_free)
            .context("two receivers have one `name`")?;
        Ok(Receiver {
            queue: queue_of(&name).context("the receiver's `name` is too long")?,
            secret: either("secret", self.secret, self.secret_file)?.map(Secret::from),
            format: self.format,
            level: self.level.unwrap_or(Level::Warning),
            name,
            url,
        })
    }
}
