//! Where the broker is, how to log in, and what to subscribe to.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::os::fd::{AsFd, OwnedFd};
use std::{fmt, sync::Arc};

use anyhow::{anyhow, bail};
use rumqttc::{Connect, ConnectAuth};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::rustls::ClientConfig;

use crate::model::{Address, Secret};

/// `#` leaves out topics that start with `$`, which OneNET and Huawei use for readings.
const DEFAULT_FILTERS: [&str; 3] = ["#", "$sys/#", "$oc/#"];
const KEEP_ALIVE_SECS: u16 = 15;

pub trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

#[derive(Clone)]
pub struct Broker {
    host: String,
    port: u16,
    username: Option<String>,
    password: Option<Secret>,
    tls: Option<Arc<ClientConfig>>,
    pub filters: Vec<String>,
    /// How many of the first filters must be granted. The rest are guesses.
    pub(super) required_filters: usize,
    pub client_id: Option<String>,
    /// A persistent session has the broker keep messages while keywall is away.
    pub is_persistent: bool,
}

impl Broker {
    /// Errors never repeat the URL, which may hold a password.
    pub fn parse(
        url: &str,
        filters: &[String],
        password: Option<Secret>,
        ca: Option<&[u8]>,
    ) -> anyhow::Result<Self> {
        let address = Address::parse(url).map_err(|cause| anyhow!(cause))?;
        let tls = match address.scheme.as_str() {
            "" | "mqtt" | "tcp" => None,
            "mqtts" | "ssl" | "tls" => Some(Arc::new(crate::tls::client(ca)?)),
            _ => bail!("it must start with mqtt:// or mqtts://"),
        };
        let [(host, port)] = &address.hosts(if tls.is_some() { 8883 } else { 1883 })[..] else {
            bail!("it must name one host");
        };
        let mut filters: Vec<String> =
            filters.iter().map(|filter| filter.trim().to_owned()).collect();
        if let Some(bad) =
            filters.iter().find(|filter| filter.is_empty() || !rumqttc::valid_filter(filter))
        {
            bail!(
                "{bad:?} is not a topic filter: + stands for one whole level, and # for all the last ones"
            );
        }
        let required_filters = filters.len().max(1);
        if filters.is_empty() {
            filters = DEFAULT_FILTERS.map(String::from).into();
        }
        Ok(Self {
            host: host.clone(),
            port: *port,
            username: address.username,
            password: password.or(address.password),
            tls,
            // In a shared subscription, a dead instance's session would go on taking its share.
            is_persistent: !filters.iter().any(|filter| filter.starts_with("$share/")),
            filters,
            required_filters,
            client_id: None,
        })
    }

    /// Unless the user chose an id, takes one that is the same after a restart and differs
    /// between instances. Other filters get another session, so that old ones do not linger.
    pub fn identified_by(mut self, instance: impl Hash) -> Self {
        let machine = rustix::system::uname();
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one((
            machine.nodename(),
            instance,
            &self.filters,
        ));
        self.client_id.get_or_insert_with(|| format!("keywall{hash:016x}"));
        self
    }

    /// A client that takes nothing from a running keywall: neither its session nor its share.
    pub fn as_observer(&self) -> Self {
        let unshared = |filter: &String| {
            let shared = filter.strip_prefix("$share/").and_then(|rest| rest.split_once('/'));
            shared.map_or(filter.as_str(), |(_, filter)| filter).to_owned()
        };
        let filters = self.filters.iter().map(unshared).collect();
        Self { filters, client_id: None, is_persistent: false, ..self.clone() }
            .identified_by(fastrand::u64(..))
    }

    /// The stream, and a second handle on its socket.
    pub(super) async fn dial(&self) -> anyhow::Result<(Box<dyn Stream>, OwnedFd)> {
        let tcp = TcpStream::connect((self.host.as_str(), self.port)).await?;
        tcp.set_nodelay(true)?;
        let socket = tcp.as_fd().try_clone_to_owned()?;
        let Some(config) = self.tls.clone() else { return Ok((Box::new(tcp), socket)) };
        let secured = tokio_rustls::TlsConnector::from(config)
            .connect(self.host.clone().try_into()?, tcp)
            .await?;
        Ok((Box::new(secured), socket))
    }

    pub(super) fn login(&self) -> Connect {
        let auth = match (self.username.clone(), &self.password) {
            (None, None) => ConnectAuth::None,
            (Some(username), None) => ConnectAuth::Username { username },
            (username, Some(password)) => ConnectAuth::UsernamePassword {
                username: username.unwrap_or_default(),
                password: password.expose().to_owned().into(),
            },
        };
        let client_id = self.client_id.clone().unwrap_or_default();
        Connect {
            keep_alive: KEEP_ALIVE_SECS,
            client_id,
            clean_session: !self.is_persistent,
            last_will: None,
            auth,
        }
    }
}

impl fmt::Display for Broker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}
