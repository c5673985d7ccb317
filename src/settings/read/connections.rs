//! The `[connections.NAME]` tables.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;

use crate::base::tree::{self, Table};
use crate::base::{Context, Message, Name, Secret, digest, ensure, message, tls};
use crate::settings::startup::{StartupSources, read_file, read_identity, read_secret};
use crate::sources::pull::Upstream;
use crate::sources::{Remote, app_name};
use crate::store::{Endpoint, changes::Mode};

const MAX_CONNECTIONS: usize = 16;
const OTHER_DATABASES: [&str; 9] =
    ["oracle", "sqlserver", "mssql", "sqlite", "dm", "kingbase8", "db2", "clickhouse", "mongodb"];

/// The table of a Redis.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ConnectionTable {
    url: Secret,
    password_file: Option<PathBuf>,
    sentinel_password_file: Option<PathBuf>,
    ca: Option<PathBuf>,
    cert: Option<PathBuf>,
    key: Option<PathBuf>,
    #[serde(default)]
    changes: Mode,
}

/// The connections, by what they lead to.
pub struct Servers {
    /// The application's Redis is among these.
    pub remotes: BTreeMap<Name, Remote>,
    pub upstreams: BTreeMap<Name, Arc<Upstream>>,
}

pub fn read(root: &mut Table, folder: &Path, sources: &StartupSources) -> tree::Result<Servers> {
    let mut upstreams = BTreeMap::new();
    let mut remotes = BTreeMap::from_iter(sources.app.clone().map(|app| (app_name(), app)));
    for (name, mut table) in
        root.take_named("connections", MAX_CONNECTIONS, message!("connections"))?
    {
        if remotes.contains_key(&name) {
            return Err(table.mistake(message!(
                "--app-redis is the connection `app`, so give this table another name"
            )));
        }
        if let Some(upstream) = super::upstreams::read(&name, &mut table, folder)? {
            upstreams.insert(name, upstream);
            continue;
        }
        let written: ConnectionTable = table.rest()?;
        // The names of stored notes depend on this digest, so it stays one of TOML text.
        let as_toml = table.rest::<toml::Table>()?.to_string();
        let remote = written.resolve(folder, digest(Some(as_toml)));
        remotes.insert(name, remote.map_err(|cause| table.mistake(cause))?);
    }
    Ok(Servers { remotes, upstreams })
}

impl ConnectionTable {
    fn resolve(self, folder: &Path, table_digest: u64) -> Result<Remote, Message> {
        let in_folder = |path: Option<PathBuf>| path.map(|path| folder.join(path));
        let cert = in_folder(self.cert);
        let key = in_folder(self.key);
        ensure!(
            cert.is_some() == key.is_some(),
            "a client certificate needs both `cert` and `key`"
        );
        let password = read_secret(&in_folder(self.password_file))?;
        let sentinel_password = read_secret(&in_folder(self.sentinel_password_file))?;
        let ca = read_file(&in_folder(self.ca))?;
        let digest = digest((
            table_digest,
            [&password, &sentinel_password].map(|secret| secret.as_ref().map(Secret::expose)),
            [&ca, &read_file(&cert)?, &read_file(&key)?],
        ));
        let credentials = tls::Credentials { ca, identity: read_identity("redis", &cert, &key)? };
        let scheme = self.url.expose().trim().to_lowercase();
        let scheme = scheme.trim_start_matches("jdbc:").split(':').next().unwrap_or_default();
        ensure!(
            !OTHER_DATABASES.contains(&scheme),
            message!("keywall has drivers for MySQL, MariaDB and PostgreSQL; fill a list from any other database with a `command`").about("url")
        );
        let endpoint = Endpoint::parse(self.url.expose(), credentials)
            .context(message!("the connection's `url` is not valid"))?;
        Ok(Remote {
            endpoint: endpoint.with_passwords(password.as_ref(), sentinel_password.as_ref()),
            changes: self.changes,
            digest,
        })
    }
}
