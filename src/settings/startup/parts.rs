//! The start-up settings, with their defaults, as each part of keywall takes them.

use std::net::{Ipv4Addr, SocketAddr};
use std::{path::PathBuf, sync::Arc, time::Duration};

use jiff::tz::TimeZone;
use tokio_rustls::TlsAcceptor;

use super::{Startup, read_secret};
use crate::base::{
    Context, Message, ToMessage, Within, bail, digest, ensure, fingerprint, message, tls,
};
use crate::devices::intake::mqtt::Broker;
use crate::sources::{Remote, app_name};
use crate::store::changes::Flags;
use crate::store::{Endpoint, Key, Keys, ReadingsList, changes};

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
    pub(in crate::settings) fn check(&self) -> Result<(), Message> {
        self.endpoint()?;
        self.app()?;
        self.broker()?;
        self.tls()?;
        self.check_tokens()
    }

    /// A display's cookie and a sender's script must not hold the key to the console.
    pub fn check_tokens(&self) -> Result<(), Message> {
        let Some(admin) = &self.admin_token else { return Ok(()) };
        for (name, token) in [
            ("view", &self.view_token),
            ("write", &self.write_token),
            ("notice", &self.notice_token),
        ] {
            ensure!(
                token.as_ref().is_none_or(|token| !admin.matches(token.expose())),
                "the admin token must differ from the {name} token",
                name
            );
        }
        Ok(())
    }

    pub(in crate::settings) fn keep_demo_apart(&mut self) {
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
    pub fn endpoint(&self) -> Result<Option<Endpoint>, Message> {
        let replicas = self.wait_replicas.map_or(0, |count| count.0);
        let Some(url) = &self.redis else {
            ensure!(
                replicas == 0,
                "--wait-replicas needs --redis: the private server has no replica"
            );
            return Ok(None);
        };
        let credentials = tls::Credentials {
            ca: read_file(&self.redis_ca)?,
            identity: read_identity("redis", &self.redis_cert, &self.redis_key)?,
        };
        let endpoint = Endpoint::parse(url.expose(), credentials).map_err(|error| {
            explain_link_error(error, &self.redis_ca, message!("the Redis URL is not valid"))
        })?;
        let password = read_secret(&self.redis_password_file)?;
        let sentinels_password = read_secret(&self.sentinel_password_file)?;
        Ok(Some(
            endpoint
                .with_passwords(password.as_ref(), sentinels_password.as_ref())
                .waiting_for(replicas)
                .allowing_eviction(self.allow_eviction == Some(true)),
        ))
    }

    /// The connection `app`, if `--app-redis` names one.
    pub fn app(&self) -> Result<Option<Remote>, Message> {
        let Some(url) = &self.app_redis else { return Ok(None) };
        ensure!(
            self.readings_key.is_none() || self.readings_write != Some(true),
            "--app-redis is only read, so --readings-write cannot add to a list in it"
        );
        let credentials = tls::Credentials {
            ca: read_file(&self.app_redis_ca)?,
            identity: read_identity("app-redis", &self.app_redis_cert, &self.app_redis_key)?,
        };
        let endpoint = Endpoint::parse(url.expose(), credentials).map_err(|error| {
            explain_link_error(
                error,
                &self.app_redis_ca,
                message!("the URL in --app-redis is not valid"),
            )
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

    pub fn broker(&self) -> Result<Option<Broker>, Message> {
        let Some(url) = &self.mqtt else { return Ok(None) };
        let credentials = tls::Credentials {
            ca: read_file(&self.mqtt_ca)?,
            identity: read_identity("mqtt", &self.mqtt_cert, &self.mqtt_key)?,
        };
        let password = read_secret(&self.mqtt_password_file)?;
        let broker = Broker::parse(url.expose(), &self.mqtt_topic, password, credentials);
        let mut broker = broker.map_err(|error| {
            explain_link_error(error, &self.mqtt_ca, message!("the MQTT settings are not valid"))
        })?;
        broker.client_id = self.mqtt_client_id.clone();
        broker.asks_for_rebirths = self.sparkplug_rebirth != Some(false);
        broker.data_folder = self.data_folder();
        Ok(Some(broker))
    }

    /// The path under which a proxy serves keywall. It is empty, or has a slash only at its start.
    pub fn path_prefix(&self) -> String {
        let of_url = self.public_url.as_ref().map(|url| url.0.path());
        let parts = self.base_path.as_deref().or(of_url).unwrap_or_default().trim().split('/');
        parts.filter(|part| !part.is_empty()).map(|part| format!("/{part}")).collect()
    }

    /// Whether the settings alone show that other machines can reach keywall.
    pub fn is_exposed(&self) -> bool {
        let is_behind_proxy = !self.path_prefix().is_empty() || self.public_url.is_some();
        is_behind_proxy || !self.address().ip().is_loopback()
    }

    pub fn refuses_writes(&self) -> bool {
        self.is_exposed() && self.write_token.is_none() && self.open_writes != Some(true)
    }

    pub fn tls(&self) -> Result<Option<TlsAcceptor>, Message> {
        let identity = read_identity("tls", &self.tls_cert, &self.tls_key)?;
        identity.map(tls::acceptor).transpose().map_err(|error| error.to_message())
    }
}

/// `link` is the word in the two flags' names.
pub fn read_identity(
    link: &str,
    certificate: &Option<PathBuf>,
    key: &Option<PathBuf>,
) -> Result<Option<Arc<tls::Identity>>, Message> {
    let purpose =
        if link == "tls" { Message::verbatim("HTTPS") } else { message!("a client certificate") };
    match (certificate, key) {
        (Some(certificate), Some(key)) => tls::Identity::load(certificate, key)
            .map(Some)
            .with_context(|| message!("check --{link}-cert and --{link}-key", link)),
        (None, None) => Ok(None),
        _ => bail!("{purpose} needs both --{link}-cert and --{link}-key", purpose, link),
    }
}

/// Names the `ca` file if that is at fault, and not the `rest` of a link's settings.
fn explain_link_error(error: tls::Problem, ca: &Option<PathBuf>, rest: Message) -> Message {
    match ca {
        _ if !error.is_of_certificate => rest.because(error),
        Some(file) => message!("cannot use {}", file.display()).because(error),
        None => error.reason,
    }
}

pub fn read_file(file: &Option<PathBuf>) -> Result<Option<Vec<u8>>, Message> {
    let read = |path: &PathBuf| {
        std::fs::read(path).with_context(|| message!("cannot read {}", path.display()))
    };
    file.as_ref().map(read).transpose()
}
