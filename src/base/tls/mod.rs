//! TLS, for serving and for reaching other servers.

mod client;
mod identity;
mod problem;
mod trust;

use std::sync::Arc;

use reqwest::{ClientBuilder, Url};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::crypto::{CryptoProvider, ring};
use tokio_rustls::rustls::{ClientConfig, ServerConfig};

use crate::base::{Context, Message, message};

pub use client::{Client, Credentials};
pub use identity::Identity;
pub use problem::Problem;
pub use trust::authorities;

#[expect(
    deprecated,
    reason = "ring has no post-quantum key exchange, but builds quickly on any small machine"
)]
pub fn provider() -> CryptoProvider {
    ring::default_provider()
}

pub fn acceptor(identity: Arc<Identity>) -> Result<TlsAcceptor, Message> {
    let builder = ServerConfig::builder_with_provider(provider().into())
        .with_safe_default_protocol_versions()?;
    Ok(Arc::new(builder.with_no_client_auth().with_cert_resolver(identity)).into())
}

/// Trusts the certificates in `ca` or, with none, the system's.
pub fn verifying(ca: Option<&[u8]>) -> Result<ClientConfig, Message> {
    trust::Trust::new(ca, &[])?.into_config()
}

/// Encrypts, and takes any server's word for who it is.
pub fn unverifying() -> Result<ClientConfig, Message> {
    trust::Trust::of_anyone().into_config()
}

/// Gives an HTTP client the trust that `url` needs. Plain HTTP must work on a machine that has no
/// certificates.
pub fn for_url(client: ClientBuilder, url: &Url) -> Result<ClientBuilder, Message> {
    if url.scheme() == "http" {
        return Ok(client.tls_certs_only([]));
    }
    let trust = trust::Trust::from_environment()
        .context(message!("set SSL_CERT_FILE to a PEM certificate"))?;
    Ok(client.tls_backend_preconfigured(trust.into_config()?))
}
