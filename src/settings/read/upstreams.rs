//! The `[connections.NAME]` tables of databases and HTTP services.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use url::Url;

use crate::base::tree::{self, Table};
use crate::base::{Context, Encoding, Message, Name, Pointer, Secret, digest, ensure, message};
use crate::settings::startup::{read_file, read_secret};
use crate::sources::pull::http::{self, Api, ApiSettings, Base, Body, Login, TokenPlace};
use crate::sources::pull::sql::{Address, Database, Engine};
use crate::sources::pull::{Service, Upstream};

/// The table of a MySQL, MariaDB or PostgreSQL database.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DatabaseTable {
    url: Secret,
    user: Option<String>,
    password: Option<Secret>,
    password_file: Option<PathBuf>,
    ca: Option<PathBuf>,
}

/// The table of an HTTP service.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ApiTable {
    url: Secret,
    user: Option<String>,
    password: Option<Secret>,
    password_file: Option<PathBuf>,
    ca: Option<PathBuf>,
    #[serde(default)]
    headers: BTreeMap<String, Secret>,
    headers_file: Option<PathBuf>,
    login: Option<LoginTable>,
    encoding: Option<Encoding>,
}

/// A service's `login`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LoginTable {
    path: String,
    body: Option<Body>,
    body_file: Option<PathBuf>,
    token: Option<Pointer>,
    header: Option<String>,
    prefix: Option<String>,
}

/// Reads the files that a table names, and remembers what they held.
struct Files<'a> {
    folder: &'a Path,
    digest: u64,
}

/// `None` if the table's `url` is neither a database's nor a service's.
pub fn read(name: &Name, table: &mut Table, folder: &Path) -> tree::Result<Option<Arc<Upstream>>> {
    table.node_mut().normalise_names(&["url"])?;
    let url = table.node().get("url").and_then(|url| url.as_text()).unwrap_or_default();
    let is_http =
        ["http://", "https://"].iter().any(|start| url.trim().to_lowercase().starts_with(start));
    let files = &mut Files { folder, digest: 0 };
    let service = match Engine::of_url(url) {
        Some(engine) => table
            .rest::<DatabaseTable>()?
            .resolve(engine, files)
            .map(Box::new)
            .map(Service::Database),
        None if is_http => table.rest::<ApiTable>()?.resolve(files).map(Box::new).map(Service::Api),
        None => return Ok(None),
    };
    let service = service.map_err(|cause| table.mistake(cause))?;
    let settings = digest((table.node().to_sorted_json().to_string(), files.digest));
    Ok(Some(Upstream::shared(name.clone(), settings, service)))
}

impl Files<'_> {
    fn bytes(&mut self, path: Option<PathBuf>) -> Result<Option<Vec<u8>>, Message> {
        let bytes = read_file(&path.map(|path| self.folder.join(path)))?;
        self.digest = digest((self.digest, &bytes));
        Ok(bytes)
    }

    fn secret(&mut self, path: Option<PathBuf>) -> Result<Option<Secret>, Message> {
        let secret = read_secret(&path.map(|path| self.folder.join(path)))?;
        self.digest = digest((self.digest, secret.as_ref().map(Secret::expose)));
        Ok(secret)
    }
}

fn invalid_url(cause: Message) -> Message {
    message!("the connection's `url` is not valid").because(cause).about("url")
}

impl DatabaseTable {
    fn resolve(self, engine: Engine, files: &mut Files) -> Result<Database, Message> {
        let ca = files.bytes(self.ca)?;
        let mut address = Address::parse(engine, self.url.expose(), ca).map_err(invalid_url)?;
        address.user = self.user.or(address.user);
        address.password = files.secret(self.password_file)?.or(self.password).or(address.password);
        ensure!(address.user.is_some(), "a database needs a `user`, here or in its `url`");
        Ok(Database::new(address))
    }
}

impl ApiTable {
    fn resolve(self, files: &mut Files) -> Result<Api, Message> {
        let url =
            Url::parse(self.url.expose().trim()).map_err(|cause| invalid_url(cause.into()))?;
        let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let user = self.user.unwrap_or_else(|| decoded(url.username()));
        let password = files.secret(self.password_file)?.or(self.password);
        let password =
            password.map(|secret| secret.expose().to_owned()).or(url.password().map(decoded));
        let basic = (!user.is_empty() || password.is_some()).then(|| {
            format!(
                "Basic {}",
                BASE64_STANDARD.encode(format!("{user}:{}", password.unwrap_or_default()))
            )
        });

        let mut pairs = Vec::from_iter(basic.as_deref().map(|basic| ("authorization", basic)));
        pairs.extend(self.headers.iter().map(|(name, value)| (&name[..], value.expose())));
        let file = files.secret(self.headers_file)?;
        let lines = file.iter().flat_map(|text| text.expose().lines()).map(str::trim);
        for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let cause = message!("each line of `headers_file` must be NAME: VALUE");
            pairs.push(line.split_once(':').context(cause.about("headers_file"))?);
        }

        let base = Base::new(url);
        Ok(Api::new(ApiSettings {
            headers: http::header_map(pairs)?,
            login: self.login.map(|login| login.resolve(&base, files)).transpose()?,
            ca: files.bytes(self.ca)?,
            encoding: self.encoding,
            base,
        }))
    }
}

impl LoginTable {
    fn resolve(self, base: &Base, files: &mut Files) -> Result<Login, Message> {
        let in_file = files.secret(self.body_file)?;
        let in_file = in_file.map(|text| Body::try_from(serde_json::Value::from(text.expose())));
        let request = http::Request::new(base, &self.path, in_file.transpose()?.or(self.body))?;
        Login::new(
            request,
            TokenPlace { pointer: self.token, header: self.header, prefix: self.prefix },
        )
    }
}
