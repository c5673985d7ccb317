//! The start-up settings, with their defaults, as each part of keywall takes them.

use std::net::{Ipv4Addr, SocketAddr};
use std::{path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context, bail, ensure};
use jiff::tz::TimeZone;
use tokio_rustls::TlsAcceptor;

use super::startup::{Startup, read_secret};
use crate::base::{Within, digest, fingerprint, tls};
use crate::devices::intake::mqtt::Broker;
use crate::sources::{Remote, app_name};
use crate::store::changes::Flags;
use crate::store::{Endpoint, Key, Keys, ReadingsList, changes};
use crate::web::access::Policy;

impl Startup {
    pub fn address(&self) -> SocketAddr {
        self.listen.map_or((Ipv4Addr::LOCALHOST, 8080).into(), |listen| listen.0)
    }

    /// By which an operator can tell this instance from the others.
    pub fn instance_name(&self) -> String {
        let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
        format!("{host}:{}", self.address().port())
    }

    pub fn zone(&self) -> TimeZone {
        self.timezone.clone().map_or_else(TimeZone::system, |zone| zone.0)
    }

    pub fn key_prefix(&self) -> &str {
        self.prefix.as_deref().map_or("keywall", |prefix| prefix.trim_end_matches(':'))
    }

    pub fn keys(&self) -> Keys {
        Keys::new(self.key_prefix())
    }

    pub fn data_folder(&self) -> PathBuf {
        let shared =
            std::env::var_os("XDG_DATA_HOME").filter(|dir| !dir.is_empty()).map(PathBuf::from);
        let shared = shared.or_else(|| Some(std::env::home_dir()?.join(".local/share")));
        self.data_dir.clone().unwrap_or_else(|| shared.unwrap_or_default().join("keywall"))
    }

    /// For the copy of the console's wall. Walls on different servers may share a data folder.
    pub fn wall_folder(&self, endpoint: &Endpoint) -> PathBuf {
        let hash = fingerprint(format!("{endpoint}/{}", endpoint.db()).as_bytes());
        let server = self.redis.as_ref().map_or(String::new(), |_| format!("-{}", &hash[..8]));
        self.data_folder().join(format!("wall-{}{server}", self.key_prefix()))
    }

    /// How many daily backups to keep.
    pub fn kept_backups(&self) -> usize {
        match self.redis {
            Some(_) => 0,
            None => self.daily_backups.map_or(7, |count| count.0),
        }
    }

    /// Finds what would stop a start.
    pub(super) fn check(&self) -> anyhow::Result<()> {
        self.endpoint()?;
        self.app()?;
        self.broker()?;
        self.tls()?;
        self.check_tokens()
    }

    /// A display's cookie and a sender's script must not hold the key to the console.
    pub fn check_tokens(&self) -> anyhow::Result<()> {
        let Some(admin) = &self.admin_token else { return Ok(()) };
        for (name, token) in [
            ("view", &self.view_token),
            ("write", &self.write_token),
            ("notice", &self.notice_token),
        ] {
            ensure!(
                token.as_ref().is_none_or(|token| !admin.matches(token.expose())),
                "the admin token must differ from the {name} token"
            );
        }
        Ok(())
    }

    pub(super) fn keep_demo_apart(&mut self) {
        self.prefix = crate::base::Name::lenient(&format!("{}-demo", self.key_prefix()));
        self.data_dir = Some(self.data_folder().join("demo"));
        self.readings_key = None;
        self.app_redis = None;
        self.daily_backups = Some(Within(0));
    }

    pub fn readings(&self) -> ReadingsList {
        let ours = self.keys().readings();
        let key = self.readings_key.clone().map_or(ours.clone(), Key::from);
        let is_in_app = self.app_redis.is_some() && self.readings_key.is_some();
        ReadingsList {
            writable: !is_in_app && (key == ours || self.readings_write == Some(true)),
            connection: is_in_app.then(app_name),
            key,
            encoding: Default::default(),
            newest: self.readings_newest.unwrap_or_default(),
            length: self.readings_length.map_or(10, |length| length.0),
        }
    }

    /// `None` calls for the private server.
    pub fn endpoint(&self) -> anyhow::Result<Option<Endpoint>> {
        let replicas = self.wait_replicas.map_or(0, |count| count.0);
        let Some(url) = &self.redis else {
            ensure!(
                replicas == 0,
                "--wait-replicas needs --redis: the private server has no replica"
            );
            return Ok(None);
        };
        let credentials = tls::Credentials {
            ca: read(&self.redis_ca)?,
            identity: identity("redis", &self.redis_cert, &self.redis_key)?,
        };
        let endpoint = Endpoint::parse(url.expose(), credentials)
            .map_err(|error| blame(error, &self.redis_ca, "the Redis URL is not valid"))?;
        let passwords =
            (read_secret(&self.redis_password_file)?, read_secret(&self.sentinel_password_file)?);
        Ok(Some(
            endpoint
                .with_passwords(passwords.0.as_ref(), passwords.1.as_ref())
                .waiting_for(replicas)
                .allowing_eviction(self.allow_eviction == Some(true)),
        ))
    }

    /// The connection `app`, if `--app-redis` names one.
    pub fn app(&self) -> anyhow::Result<Option<Remote>> {
        let Some(url) = &self.app_redis else { return Ok(None) };
        ensure!(
            self.readings_key.is_none() || self.readings_write != Some(true),
            "--app-redis is only read, so --readings-write cannot add to a list in it"
        );
        let credentials = tls::Credentials {
            ca: read(&self.app_redis_ca)?,
            identity: identity("app-redis", &self.app_redis_cert, &self.app_redis_key)?,
        };
        let endpoint = Endpoint::parse(url.expose(), credentials).map_err(|error| {
            blame(error, &self.app_redis_ca, "the URL in --app-redis is not valid")
        })?;
        let password = read_secret(&self.app_redis_password_file)?;
        let sentinels_password = read_secret(&self.app_sentinel_password_file)?;
        Ok(Some(Remote {
            digest: digest((endpoint.to_string(), endpoint.db())),
            endpoint: endpoint.with_passwords(password.as_ref(), sentinels_password.as_ref()),
            changes: self.changes.unwrap_or_default(),
        }))
    }

    pub fn change_options(&self) -> changes::Options {
        let flags = if self.keep_redis_flags == Some(true) { Flags::Leave } else { Flags::Add };
        changes::Options { mode: self.changes.unwrap_or_default(), flags }
    }

    /// Reading with no hint catches what sends no notification, such as `FLUSHALL`.
    pub fn reread_every(&self) -> Duration {
        self.reread.map_or(Duration::from_secs(3), |every| every.0.map_or(Duration::MAX, |p| p.0))
    }

    pub fn broker(&self) -> anyhow::Result<Option<Broker>> {
        let Some(url) = &self.mqtt else { return Ok(None) };
        let credentials = tls::Credentials {
            ca: read(&self.mqtt_ca)?,
            identity: identity("mqtt", &self.mqtt_cert, &self.mqtt_key)?,
        };
        let password = read_secret(&self.mqtt_password_file)?;
        let broker = Broker::parse(url.expose(), &self.mqtt_topic, password, credentials);
        let mut broker = broker
            .map_err(|error| blame(error, &self.mqtt_ca, "the MQTT settings are not valid"))?;
        broker.client_id = self.mqtt_client_id.clone();
        broker.asks_for_rebirths = self.sparkplug_rebirth != Some(false);
        broker.data_folder = self.data_folder();
        Ok(Some(broker))
    }

    pub fn policy(&self) -> Policy {
        let public_url = self.public_url.clone().map(|address| address.0);
        let base = self
            .base_path
            .as_deref()
            .or(public_url.as_ref().map(|url| url.path()))
            .unwrap_or_default();
        Policy {
            write_token: self.write_token.clone(),
            view_token: self.view_token.clone(),
            admin_token: self.admin_token.clone(),
            notice_token: self.notice_token.clone(),
            own_token: None,
            sessions: Arc::default(),
            open_writes: self.open_writes == Some(true),
            listens_on_loopback: self.address().ip().is_loopback(),
            base_path: base
                .trim()
                .split('/')
                .filter(|part| !part.is_empty())
                .map(|part| format!("/{part}"))
                .collect(),
            origins: self
                .allow_origin
                .iter()
                .map(|origin| origin.0.origin().ascii_serialization())
                .collect(),
            public_url,
        }
    }

    pub fn tls(&self) -> anyhow::Result<Option<TlsAcceptor>> {
        identity("tls", &self.tls_cert, &self.tls_key)?
            .map(tls::acceptor)
            .transpose()
            .map_err(Into::into)
    }
}

/// `link` is the word in the two flags' names.
pub(super) fn identity(
    link: &str,
    certificate: &Option<PathBuf>,
    key: &Option<PathBuf>,
) -> anyhow::Result<Option<Arc<tls::Identity>>> {
    let purpose = if link == "tls" { "HTTPS" } else { "a client certificate" };
    match (certificate, key) {
        (Some(certificate), Some(key)) => tls::Identity::load(certificate, key)
            .map(Some)
            .with_context(|| format!("check --{link}-cert and --{link}-key")),
        (None, None) => Ok(None),
        _ => bail!("{purpose} needs both --{link}-cert and --{link}-key"),
    }
}

/// Names the `ca` file if that is at fault, and not the `rest` of a link's settings.
fn blame(problem: tls::Problem, ca: &Option<PathBuf>, rest: &'static str) -> anyhow::Error {
    let error = anyhow::Error::from(problem.reason);
    match ca {
        _ if !problem.is_of_certificate => error.context(rest),
        Some(file) => error.context(format!("cannot use {}", file.display())),
        None => error,
    }
}

pub(super) fn read(file: &Option<PathBuf>) -> anyhow::Result<Option<Vec<u8>>> {
    let read = |path: &PathBuf| {
        std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))
    };
    file.as_ref().map(read).transpose()
}
