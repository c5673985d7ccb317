//! A database's URL, as its own clients and JDBC write one.

use std::fmt;

use percent_encoding::percent_decode_str;
use url::{Host, Url};

use crate::base::{Context, Message, Secret, bail, ensure, message, plain_name};

/// The protocol that a database speaks. MariaDB's is MySQL's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Engine {
    MySql,
    Postgres,
}

/// Whether a connection is encrypted, and whether the server must prove who it is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tls {
    Off,
    /// If the server offers it, as the databases' own clients do.
    Preferred,
    Required,
    Verified,
}

/// Where a database is, and how to log in.
pub struct Address {
    pub engine: Engine,
    pub(super) host: String,
    pub(super) port: u16,
    pub(super) database: Option<String>,
    /// PostgreSQL's search path.
    pub(super) schema: Option<String>,
    pub user: Option<String>,
    pub password: Option<Secret>,
    pub(super) tls: Tls,
    /// PEM certificates to trust instead of the system's.
    pub(super) ca: Option<Vec<u8>>,
}

impl Engine {
    /// `None` for a URL that is not a database's.
    pub fn of_url(url: &str) -> Option<Self> {
        let url = url.trim().to_lowercase();
        match url.trim_start_matches("jdbc:").split_once("://")?.0 {
            "mysql" | "mariadb" => Some(Self::MySql),
            "postgres" | "postgresql" => Some(Self::Postgres),
            _ => None,
        }
    }
}

impl Address {
    /// No error quotes the URL.
    pub fn parse(engine: Engine, text: &str, ca: Option<Vec<u8>>) -> Result<Self, Message> {
        let text = text.trim();
        let is_jdbc = text.to_lowercase().starts_with("jdbc:");
        let misread = message!(
            "write it as mysql://USER@HOST:PORT/DATABASE or postgres://…, with one host, and put a password that has # / ? or % in `password` or `password_file`"
        );
        let url = Url::parse(&text[if is_jdbc { "jdbc:".len() } else { 0 }..]).ok();
        // A password with such a sign ends the host early, and its rest lands behind that.
        let is_whole = |url: &Url| {
            url.fragment().is_none()
                && !url.path().contains('@')
                && !url.host_str().unwrap_or_default().contains(['%', ','])
        };
        let url = url.filter(is_whole).context(misread.clone())?;
        let host = match url.host().context(misread)? {
            Host::Ipv6(address) => address.to_string(),
            other => other.to_string(),
        };
        let given = |text: &str| {
            Some(percent_decode_str(text).decode_utf8_lossy().into_owned())
                .filter(|text| !text.is_empty())
        };
        let mut address = Self {
            engine,
            host,
            port: url.port().unwrap_or(if engine == Engine::MySql { 3306 } else { 5432 }),
            database: given(url.path().trim_matches('/')),
            schema: None,
            user: given(url.username()),
            password: url.password().and_then(given).map(Secret::from),
            tls: Tls::Preferred,
            ca,
        };
        for (name, value) in url.query_pairs() {
            let is_known = address.set(&plain_name(&name), &value)?;
            // A JDBC URL's other parameters tune a driver that is not here.
            ensure!(
                is_known || is_jdbc,
                "its parameters may be sslmode, user, password and currentSchema"
            );
        }
        if address.ca.is_some() {
            ensure!(address.tls != Tls::Off, "it turns TLS off, so `ca` would do nothing");
            address.tls = Tls::Verified;
        }
        Ok(address)
    }

    /// Returns whether the parameter is one that keywall knows.
    fn set(&mut self, name: &str, value: &str) -> Result<bool, Message> {
        match (name, &*plain_name(value)) {
            ("user" | "username", _) => self.user = Some(value.to_owned()),
            ("password", _) => self.password = Some(value.to_owned().into()),
            ("currentschema", _) => self.schema = Some(value.to_owned()),
            ("sslmode", "disable" | "disabled") | ("usessl" | "ssl", "false") => {
                self.tls = Tls::Off
            }
            ("sslmode", "prefer" | "preferred" | "allow") | ("usessl", _) => {}
            ("sslmode", "require" | "required" | "trust") => self.tls = Tls::Required,
            ("requiressl", "true") if self.tls != Tls::Verified => self.tls = Tls::Required,
            ("sslmode", "verifyca" | "verifyfull" | "verifyidentity")
            | ("ssl" | "verifyservercertificate", "true") => self.tls = Tls::Verified,
            ("sslmode", _) => bail!("sslmode may be disable, prefer, require or verify-full"),
            _ => return Ok(false),
        }
        Ok(true)
    }
}

/// Without the password.
impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scheme = if self.engine == Engine::MySql { "mysql" } else { "postgres" };
        let [user, database] =
            [&self.user, &self.database].map(|part| part.as_deref().unwrap_or_default());
        write!(f, "{scheme}://{user}@{}:{}/{database}", self.host, self.port)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(url: &str) -> Result<Address, Message> {
        Address::parse(Engine::of_url(url).unwrap(), url, None)
    }

    #[test]
    fn a_url_is_read_as_its_clients_write_it() {
        for (url, shown, password, tls) in [
            ("mysql://wall@db/mes", "mysql://wall@db:3306/mes", None, Tls::Preferred),
            (
                " MariaDB://w:p%40ss@db:1/生产/ ",
                "mysql://w@db:1/生产",
                Some("p@ss"),
                Tls::Preferred,
            ),
            (
                "mysql://w:p@ss@db/m?ssl-mode=REQUIRED",
                "mysql://w@db:3306/m",
                Some("p@ss"),
                Tls::Required,
            ),
            (
                "postgresql://w@[::1]/m?sslmode=verify-full",
                "postgres://w@::1:5432/m",
                None,
                Tls::Verified,
            ),
            (
                "jdbc:mysql://db:3306/ry?useUnicode=true&useSSL=false&serverTimezone=GMT%2B8&user=w&password=p",
                "mysql://w@db:3306/ry",
                Some("p"),
                Tls::Off,
            ),
            (
                "jdbc:mysql://db/ry?requireSSL=true&useSSL=true",
                "mysql://@db:3306/ry",
                None,
                Tls::Required,
            ),
        ] {
            let address = parse(url).unwrap();
            let read =
                (address.to_string(), address.password.as_ref().map(Secret::expose), address.tls);
            assert_eq!(read, (shown.to_owned(), password, tls), "{url}");
        }
    }

    #[test]
    fn a_refusal_quotes_no_password() {
        for url in [
            "mysql://w:hunter#2@db/m",
            "mysql://w:12#hunter@db/m",
            "mysql://w:12/hunter@db/m",
            "mysql://w:12?hunter@db/m",
            "mysql://w:hunter@db：3306:1/m",
            "mysql://w:hunter@db/m?sslmode=yes",
            "postgres:///m",
        ] {
            assert!(!parse(url).err().expect(url).english().contains("hunter"), "{url}");
        }
    }
}
