//! Secures a connection to Redis or the broker.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{io, time::Duration};

use futures_util::FutureExt;
use tokio::{io::AsyncBufReadExt, net::TcpStream, time::timeout};
use tokio_rustls::rustls::client::{ResolvesClientCert, Resumption};
use tokio_rustls::rustls::pki_types::ServerName;
use tokio_rustls::rustls::sign::CertifiedKey;
use tokio_rustls::rustls::{ClientConfig, ProtocolVersion, SignatureScheme};
use tokio_rustls::{TlsConnector, client::TlsStream};

use super::trust::Trust;
use super::{Identity, Problem};
use crate::base::{Message, ToMessage, message};

/// Spent only on a server that asks for a certificate and then sends no session ticket.
const ACCEPTANCE_PATIENCE: Duration = Duration::from_millis(400);

/// Whom a client trusts, and the certificate that it shows.
#[derive(Default)]
pub struct Credentials {
    /// PEM certificates to trust instead of the system's.
    pub ca: Option<Vec<u8>>,
    pub identity: Option<Arc<Identity>>,
}

/// Makes TLS connections for one link.
#[derive(Clone)]
pub struct Client {
    config: Arc<ClientConfig>,
    identity: Option<Arc<Identity>>,
    link: &'static str,
}

/// keywall's certificate, if it has one, for one handshake.
#[derive(Debug)]
struct Offer {
    identity: Option<Arc<Identity>>,
    was_asked_for: AtomicBool,
}

impl Client {
    /// `link` is the word in the flags' names, and `hosts` are those in its URL.
    pub fn new(link: &'static str, hosts: &[&str], given: Credentials) -> Result<Self, Problem> {
        let trust = Trust::new(given.ca.as_deref(), hosts).map_err(|error| {
            Problem::of_certificate(message!(
                "{error}: give --{link}-ca a PEM certificate",
                error,
                link
            ))
        })?;
        let mut config = trust.into_config()?;
        // A resumed session would go on using the certificate from before a renewal.
        config.resumption = Resumption::disabled();
        Ok(Self { config: config.into(), identity: given.identity, link })
    }

    pub async fn secure(
        &self,
        host: &str,
        tcp: TcpStream,
    ) -> Result<TlsStream<TcpStream>, Problem> {
        let offer =
            Arc::new(Offer { identity: self.identity.clone(), was_asked_for: false.into() });
        let was_asked = || offer.was_asked_for.load(Ordering::Relaxed);
        let mut config = ClientConfig::clone(&self.config);
        config.client_auth_cert_resolver = offer.clone();
        let name = ServerName::try_from(host.to_owned()).map_err(Message::verbatim)?;
        let handshake = async {
            let mut stream = TlsConnector::from(Arc::new(config)).connect(name, tcp).await?;
            if was_asked() {
                wait_for_acceptance(&mut stream).await?;
            }
            Ok(stream)
        };
        handshake.await.map_err(|error| match Problem::with_theirs(&error, self.link) {
            Some(problem) => problem,
            None if was_asked() => Problem::with_ours(&error, self.link, self.identity.is_some()),
            None => error.to_message().into(),
        })
    }
}

/// In TLS 1.3 the server judges a client's certificate after the client's handshake has ended.
/// A refusal would otherwise look like any lost connection.
async fn wait_for_acceptance(stream: &mut TlsStream<TcpStream>) -> io::Result<()> {
    let (tcp, session) = stream.get_ref();
    if session.protocol_version() != Some(ProtocolVersion::TLSv1_3) {
        return Ok(());
    }
    let _ = timeout(ACCEPTANCE_PATIENCE, tcp.peek(&mut [0])).await;
    match stream.fill_buf().now_or_never().transpose()? {
        Some([]) => Err(io::ErrorKind::UnexpectedEof.into()),
        _ => Ok(()),
    }
}

impl ResolvesClientCert for Offer {
    fn resolve(&self, _: &[&[u8]], _: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        self.was_asked_for.store(true, Ordering::Relaxed);
        self.identity.as_deref().map(Identity::current)
    }

    fn has_certs(&self) -> bool {
        self.identity.is_some()
    }
}
