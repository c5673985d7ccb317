//! TLS, for serving and for reaching Redis and the broker.

mod client;
mod identity;
mod problem;
mod trust;

use std::sync::Arc;

use anyhow::Context;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::crypto::{CryptoProvider, ring};
use tokio_rustls::rustls::{ClientConfig, ServerConfig};

pub use client::{Client, Credentials};
pub use identity::Identity;
pub use problem::Problem;

#[expect(
    deprecated,
    reason = "ring has no post-quantum key exchange, but builds quickly on any small machine"
)]
pub fn provider() -> CryptoProvider {
    ring::default_provider()
}

pub fn acceptor(identity: Arc<Identity>) -> anyhow::Result<TlsAcceptor> {
    let builder = ServerConfig::builder_with_provider(provider().into())
        .with_safe_default_protocol_versions()?;
    Ok(Arc::new(builder.with_no_client_auth().with_cert_resolver(identity)).into())
}

/// For the subcommands, which reach keywall itself.
pub fn https_config() -> anyhow::Result<ClientConfig> {
    let trust = trust::Trust::from_environment();
    trust.context("set SSL_CERT_FILE to a PEM certificate")?.into_config()
}
