//! Where Redis is and how to log in: one server, Cluster seeds, or Sentinels.

use std::path::{Path, PathBuf};
use std::{fmt, time::Duration};

use redis::{ConnectionAddr, IntoConnectionInfo, RedisConnectionInfo};

use super::dial::RESPONSE_TIMEOUT;
use crate::base::{Address, Context, Secret, bail, message, tls, verbatim};

const REDIS_PORT: u16 = 6379;
const SENTINEL_PORT: u16 = 26379;

/// The address of a Redis, with the login and the options for using it.
#[derive(Clone)]
pub struct Endpoint {
    pub(in crate::store) seeds: Vec<ConnectionAddr>,
    pub(in crate::store) login: RedisConnectionInfo,
    /// When present, the seeds are Sentinels.
    pub(super) sentinel: Option<Sentinel>,
    pub(super) tls: Option<tls::Client>,
    /// How many replicas must hold a job before it counts as accepted.
    pub(super) wait_replicas: usize,
    /// The time limit for each answer on the shared connection.
    pub(in crate::store) patience: Duration,
    /// Whether keywall may keep data here though the server can evict any key.
    pub(in crate::store) allows_eviction: bool,
    /// The private server's folder, whose disk keywall can see.
    pub(in crate::store) data_folder: Option<PathBuf>,
}

/// The name under which Sentinels know the primary, and how to log in to them.
#[derive(Clone)]
pub(in crate::store) struct Sentinel {
    pub primary_name: String,
    pub login: RedisConnectionInfo,
}

impl Endpoint {
    fn plain(seeds: Vec<ConnectionAddr>, login: RedisConnectionInfo) -> Self {
        Self {
            seeds,
            login,
            sentinel: None,
            tls: None,
            wait_replicas: 0,
            patience: RESPONSE_TIMEOUT,
            allows_eviction: false,
            data_folder: None,
        }
    }

    pub fn unix(socket: &Path) -> Self {
        Self::plain(vec![ConnectionAddr::Unix(socket.to_owned())], Default::default())
    }

    pub fn private(socket: &Path, data_folder: &Path) -> Self {
        Self { data_folder: Some(data_folder.into()), ..Self::unix(socket) }
    }

    /// Errors never repeat the URL, which may hold a password.
    pub fn parse(url: &str, credentials: tls::Credentials) -> Result<Self, tls::Problem> {
        let url = url.trim();
        if url.starts_with('/') {
            return Ok(Self::unix(Path::new(url)));
        }
        if url.starts_with("unix:") || url.starts_with("redis+unix:") {
            let info =
                url.into_connection_info().ok().context(message!("expected unix:///PATH?db=N"))?;
            let seeds = vec![info.addr().clone()];
            let login = info.redis_settings().clone();
            return Ok(Self::plain(seeds, login));
        }
        let address = Address::parse(url)?;
        let base_scheme = address.scheme.strip_suffix("+sentinel");
        let is_secure = match base_scheme.unwrap_or(&address.scheme) {
            "" | "redis" | "valkey" => false,
            "rediss" | "valkeys" => true,
            _ => bail!("it must start with redis://, rediss://, redis+sentinel:// or unix://"),
        };
        let mut path = address.path.iter().cloned();
        let mut sentinel = None;
        if base_scheme.is_some() {
            let primary_name = path
                .next()
                .context(message!("it must name the primary: redis+sentinel://HOST/NAME"))?;
            sentinel = Some(Sentinel { primary_name, login: Default::default() });
        }
        let db: u32 =
            path.next().map_or(Ok(0), |db| db.parse()).context(message!("bad database number"))?;
        let mut login = RedisConnectionInfo::default().set_db(db.into());
        if let Some(username) = &address.username {
            login = login.set_username(username);
        }
        let hosts = address.hosts(if sentinel.is_some() { SENTINEL_PORT } else { REDIS_PORT });
        let names: Vec<_> = hosts.iter().map(|(host, _)| host.as_str()).collect();
        let tls = is_secure.then(|| tls::Client::new("redis", &names, credentials)).transpose()?;
        let seeds = hosts.into_iter().map(|(host, port)| ConnectionAddr::Tcp(host, port)).collect();
        let endpoint = Self { sentinel, tls, ..Self::plain(seeds, login) };
        Ok(endpoint.with_passwords(address.password.as_ref(), None))
    }

    pub fn with_passwords(mut self, redis: Option<&Secret>, sentinels: Option<&Secret>) -> Self {
        if let Some(password) = redis {
            self.login = self.login.set_password(password.expose());
        }
        if let Some((sentinel, password)) = self.sentinel.as_mut().zip(sentinels) {
            sentinel.login = RedisConnectionInfo::default().set_password(password.expose());
        }
        self
    }

    pub fn waiting_for(self, wait_replicas: usize) -> Self {
        Self { wait_replicas, ..self }
    }

    pub fn allowing_eviction(self, allows_eviction: bool) -> Self {
        Self { allows_eviction, ..self }
    }

    pub fn with_patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    pub fn db(&self) -> i64 {
        self.login.db()
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let seeds: Vec<_> = self.seeds.iter().map(ToString::to_string).collect();
        f.write_str(&seeds.join(","))
    }
}

verbatim!(Endpoint);
