//! The `[connections.NAME]` tables.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::Deserialize;

use super::DefaultConnections;
use super::mistake::Mistake;
use super::parts::{identity, read};
use super::startup::read_secret;
use super::tables::{Result, Table};
use crate::base::{Name, Secret, digest, tls};
use crate::sources::Remote;
use crate::store::Endpoint;
use crate::store::changes::Mode;

const MAX_CONNECTIONS: usize = 16;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    url: Secret,
    password_file: Option<PathBuf>,
    sentinel_password_file: Option<PathBuf>,
    ca: Option<PathBuf>,
    cert: Option<PathBuf>,
    key: Option<PathBuf>,
    #[serde(default)]
    changes: Mode,
}

pub fn parse(
    root: &mut Table,
    folder: &Path,
    defaults: &DefaultConnections,
) -> Result<BTreeMap<Name, Remote>> {
    let tables = crate::settings::screens::limited(
        root.take_named("connections")?,
        MAX_CONNECTIONS,
        "connections",
    )?;
    let parse_one = |(name, table): (Name, Table)| {
        let span = table.span.clone();
        let written = table.digest();
        if defaults.of_keys.as_ref() == Some(&name) {
            let cause = "--app-redis is the connection `app`, so give this table another name";
            return Err(Mistake::new(span, cause));
        }
        let remote = table.rest(|rest| Written::deserialize(rest))?.resolve(folder, written);
        Ok((name, remote.map_err(|error| Mistake::new(span, format!("{error:#}")))?))
    };
    tables.into_iter().map(parse_one).collect()
}

impl Written {
    fn resolve(self, folder: &Path, written: u64) -> anyhow::Result<Remote> {
        let [password, sentinels, ca, cert, key] =
            [self.password_file, self.sentinel_password_file, self.ca, self.cert, self.key]
                .map(|path| path.map(|path| folder.join(path)));
        ensure!(
            cert.is_some() == key.is_some(),
            "a client certificate needs both `cert` and `key`"
        );
        let password = read_secret(&password)?;
        let sentinels = read_secret(&sentinels)?;
        let ca = read(&ca)?;
        let digest = digest((
            written,
            [&password, &sentinels].map(|secret| secret.as_ref().map(Secret::expose)),
            [&ca, &read(&cert)?, &read(&key)?],
        ));
        let credentials = tls::Credentials { ca, identity: identity("redis", &cert, &key)? };
        let endpoint = Endpoint::parse(self.url.expose(), credentials)
            .context("the connection's `url` is not valid")?;
        Ok(Remote {
            endpoint: endpoint.with_passwords(password.as_ref(), sentinels.as_ref()),
            changes: self.changes,
            digest,
        })
    }
}
