//! Where the broker is, how to log in, and what to subscribe to.

use std::os::fd::{AsFd, OwnedFd};
use std::{fmt, net::SocketAddr, path::PathBuf, time::Duration};

use bytes::BytesMut;
use rumqttc::{Connect, ConnectAuth, ConnectReturnCode, Packet, QoS, Subscribe, SubscribeFilter};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::time::timeout;

use super::Failure;
use super::identity;

use crate::base::{
    Address, Context, Message, Secret, bail, fingerprint, lookup, message, tls, verbatim,
};

/// `#` leaves out topics that start with `$`, which OneNET and Huawei use for readings.
const DEFAULT_FILTERS: [&str; 3] = ["#", "$sys/#", "$oc/#"];
/// The packet ids of the subscriptions to the required filters and to the optional ones.
pub(super) const REQUIRED_ID: u16 = 1;
pub(super) const OPTIONAL_ID: u16 = 2;
/// The least that Aliyun IoT accepts. keywall pings far more often.
const KEEP_ALIVE_SECS: u16 = 30;
/// For a connection, and for each answer. The lookup of a name has a limit of its own.
pub(super) const TIMEOUT: Duration = Duration::from_secs(4);
const MAX_LOGIN_BYTES: usize = 256 << 10;
const DISCONNECT_PACKET: [u8; 2] = [0xE0, 0];

/// A connection to the broker, with or without TLS.
pub trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

/// The settings for an MQTT broker.
#[derive(Clone)]
pub struct Broker {
    host: String,
    port: u16,
    username: Option<String>,
    password: Option<Secret>,
    tls: Option<tls::Client>,
    pub filters: Vec<String>,
    /// How many of the first filters must be granted. The rest are optional.
    pub(super) required_filters: usize,
    pub client_id: Option<String>,

    /// Holds the seed of the client id.
    pub data_folder: PathBuf,
    /// A persistent session has the broker keep messages while keywall is away.
    pub is_persistent: bool,
    pub asks_for_rebirths: bool,
}

impl Broker {
    /// Errors never repeat the URL, which may hold a password.
    pub fn parse(
        url: &str,
        filters: &[String],
        password: Option<Secret>,
        credentials: tls::Credentials,
    ) -> Result<Self, tls::Problem> {
        let address = Address::parse(url)?;
        let tls = match address.scheme.as_str() {
            "" | "mqtt" | "tcp" => None,
            "mqtts" | "ssl" | "tls" => Some(tls::Client::new("mqtt", &[], credentials)?),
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
                "{bad:?} is not a topic filter: + stands for one whole level, and # for all the last ones",
                bad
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
            data_folder: PathBuf::new(),
            asks_for_rebirths: false,
        })
    }

    /// Unless the user chose an id, takes one that is the same after a restart and differs
    /// between instances.
    pub fn identified_by(mut self, address: SocketAddr, readings_key: &[u8]) -> Self {
        if self.client_id.is_none() {
            let id = identity::persistent(&self.data_folder, address, readings_key, &self.filters);
            self.client_id = Some(id);
        }
        self
    }

    /// A client that takes nothing from a running keywall: neither its session nor its share.
    /// Its id starts as a chosen one does, since a broker may admit only some prefixes.
    pub fn as_observer(&self) -> Self {
        let unshared = |filter: &String| Self::shared_part(filter).unwrap_or(filter).to_owned();
        let filters = self.filters.iter().map(unshared).collect();
        let client_id = Some(self.client_id.clone().unwrap_or_default() + &identity::temporary());
        Self { filters, client_id, is_persistent: false, asks_for_rebirths: false, ..self.clone() }
    }

    /// Whether it asks for more filters than it needs.
    pub(super) fn has_optional_filters(&self) -> bool {
        self.filters.len() > self.required_filters
    }

    pub(super) fn without_optional_filters(&self) -> Self {
        Self { filters: self.filters[..self.required_filters].to_vec(), ..self.clone() }
    }

    /// The same for all instances that hear the same messages.
    pub(super) fn subscription_id(&self) -> String {
        fingerprint(format!("{self}\n{}", self.filters.join("\n")).as_bytes())
    }

    /// Whether the broker gives some messages to only one of the instances.
    pub fn is_shared(&self) -> bool {
        self.filters.iter().any(|filter| Self::shared_part(filter).is_some())
    }

    /// The filter inside `$share/GROUP/FILTER`.
    pub fn shared_part(filter: &str) -> Option<&str> {
        Some(filter.strip_prefix("$share/")?.split_once('/')?.1)
    }

    /// The stream, and a second handle on its socket.
    pub(super) async fn dial(&self) -> Result<(Box<dyn Stream>, OwnedFd), Failure> {
        let addresses = lookup::addresses(&self.host, self.port).await?;
        let connect = async {
            let tcp = lookup::connect(&addresses).await?;
            let socket = tcp.as_fd().try_clone_to_owned()?;
            let stream: Box<dyn Stream> = match &self.tls {
                Some(tls) => Box::new(tls.secure(&self.host, tcp).await?),
                None => Box::new(tcp),
            };
            Ok((stream, socket))
        };
        timeout(TIMEOUT, connect).await.ok().context(message!("it does not answer"))?
    }

    /// Logs in and leaves, to learn whether the broker has a session under this id. That makes an
    /// empty one where there was none. `None` if the broker refuses or hangs up.
    pub async fn has_session(&self) -> Result<Option<bool>, Failure> {
        let (mut stream, _) = self.dial().await?;
        let visit = async {
            let mut login = BytesMut::new();
            Packet::Connect(self.login())
                .write(&mut login, MAX_LOGIN_BYTES)
                .map_err(Message::from)?;
            stream.write_all(&login).await.and(stream.flush().await)?;
            let mut answer = [0; 4];
            let heard = stream.read_exact(&mut answer).await;
            match (heard, Packet::read(&mut answer[..].into(), 2)) {
                (Ok(_), Ok(Packet::ConnAck(answer)))
                    if answer.code == ConnectReturnCode::Success =>
                {
                    let _ = stream.write_all(&DISCONNECT_PACKET).await.and(stream.shutdown().await);
                    Ok(Some(answer.session_present))
                }
                _ => Ok(None),
            }
        };
        timeout(TIMEOUT, visit).await.ok().context(message!("it does not answer"))?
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

    /// The packets that follow the login. The optional filters get one of their own, since a broker
    /// may store a whole packet's filters in the session, and then hang up at one of them at every
    /// login.
    pub(super) fn subscriptions(&self) -> Vec<Packet> {
        let filter = |filter: &String| SubscribeFilter::new(filter.clone(), QoS::AtLeastOnce);
        let subscribe = |(pkid, filters): (u16, &[String])| {
            Packet::Subscribe(Subscribe { pkid, filters: filters.iter().map(filter).collect() })
        };
        let (required, optional) = self.filters.split_at(self.required_filters);
        let groups = [(REQUIRED_ID, required), (OPTIONAL_ID, optional)];
        groups.into_iter().filter(|(_, filters)| !filters.is_empty()).map(subscribe).collect()
    }
}

impl fmt::Display for Broker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

verbatim!(Broker);
