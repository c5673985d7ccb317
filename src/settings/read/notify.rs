//! The `[[notify]]` tables.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::alarms::notify::{Format, Receiver};
use crate::base::tree::{self, Table};
use crate::base::{Context, Message, Name, Secret, bail, ensure, message};
use crate::rows::Level;
use crate::store::alarms::queue_of;

const MAX_RECEIVERS: usize = 32;

/// A `[[notify]]` table.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NotifyTable {
    name: Option<Name>,
    format: Format,
    url: Option<Secret>,
    url_file: Option<PathBuf>,
    secret: Option<Secret>,
    secret_file: Option<PathBuf>,
    level: Option<Level>,
}

pub fn read(root: &mut Table, folder: &Path) -> tree::Result<Vec<Receiver>> {
    let mut receivers = Vec::new();
    root.take_list("notify", |table: NotifyTable| {
        receivers.push(table.resolve(folder, &receivers)?);
        Ok(())
    })?;
    Ok(receivers)
}

impl NotifyTable {
    fn resolve(self, folder: &Path, earlier: &[Receiver]) -> Result<Receiver, Message> {
        ensure!(
            earlier.len() < MAX_RECEIVERS,
            "there may be at most {MAX_RECEIVERS} [[notify]] tables",
            MAX_RECEIVERS
        );
        let url = text_or_file("url", self.url, self.url_file.map(|file| folder.join(file)))?
            .context(message!("[[notify]] needs `url` or `url_file`"))?;
        let url = (url::Url::parse(&url).ok())
            .filter(|url| ["http", "https"].contains(&url.scheme()))
            .context(message!("the receiver's `url` must begin with https:// or http://"))?;
        ensure!(
            earlier.iter().all(|other| other.url != url),
            "two receivers have one `url`, and together would pass its rate"
        );
        let is_free = |name: &Name| earlier.iter().all(|other| other.name != *name);
        let format = self.format.name();
        let numbered = (2..).map(|number| format!("{format}-{number}"));
        let mut default_names =
            [format.to_owned()].into_iter().chain(numbered).filter_map(|name| name.parse().ok());
        let name = (self.name.or_else(|| default_names.find(is_free)))
            .filter(is_free)
            .context(message!("two receivers have one `name`"))?;
        let secret_file = self.secret_file.map(|file| folder.join(file));
        Ok(Receiver {
            queue: queue_of(&name).context(message!("the receiver's `name` is too long"))?,
            secret: text_or_file("secret", self.secret, secret_file)?.map(Secret::from),
            format: self.format,
            level: self.level.unwrap_or(Level::Warning),
            name,
            url,
        })
    }
}

/// The setting `name`, which may instead be in the file that `name_file` names.
fn text_or_file(
    name: &str,
    written: Option<Secret>,
    file: Option<PathBuf>,
) -> Result<Option<String>, Message> {
    let text = match (written, file) {
        (Some(_), Some(_)) => bail!("give only one of `{name}` and `{name}_file`", name),
        (Some(secret), None) => secret.expose().to_owned(),
        // The message leaves out the path, which may be a secret that is in the wrong setting.
        (None, Some(file)) => std::fs::read_to_string(file)
            .map_err(|error| message!("cannot read `{name}_file`: {}", name, error))?,
        (None, None) => return Ok(None),
    };
    let text = text.trim_start_matches('\u{feff}').trim();
    Ok((!text.is_empty()).then(|| text.to_owned()))
}
