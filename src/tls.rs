//! TLS settings, for serving and for reaching the broker.

use std::{path::Path, sync::Arc};

use anyhow::{Context, ensure};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::crypto::{CryptoProvider, ring};
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use tokio_rustls::rustls::{ClientConfig, RootCertStore, ServerConfig};

#[expect(
    deprecated,
    reason = "ring has no post-quantum key exchange, but builds quickly on any small machine"
)]
pub fn provider() -> CryptoProvider {
    ring::default_provider()
}

/// Trusts the certificates in `ca` or, with none, the system's.
pub fn client(ca: Option<&[u8]>) -> anyhow::Result<ClientConfig> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(match ca {
        Some(pem) => CertificateDer::pem_slice_iter(pem).flatten().collect(),
        None => rustls_native_certs::load_native_certs().certs,
    });
    ensure!(!roots.is_empty(), "there is no certificate to trust: give --mqtt-ca a PEM file");
    let builder = ClientConfig::builder_with_provider(provider().into())
        .with_safe_default_protocol_versions()?;
    Ok(builder.with_root_certificates(roots).with_no_client_auth())
}

pub fn acceptor(certificate: &Path, key: &Path) -> anyhow::Result<TlsAcceptor> {
    let chain = CertificateDer::pem_file_iter(certificate).and_then(Iterator::collect);
    let chain = chain
        .with_context(|| format!("cannot read a PEM certificate from {}", certificate.display()))?;
    // The parser's own error may quote the file.
    let secret = PrivateKeyDer::from_pem_file(key).ok();
    let secret =
        secret.with_context(|| format!("cannot read a PEM private key from {}", key.display()))?;
    let builder = ServerConfig::builder_with_provider(provider().into())
        .with_safe_default_protocol_versions()?;
    let config = builder.with_no_client_auth().with_single_cert(chain, secret);
    Ok(Arc::new(config.context("the TLS certificate and key cannot be used together")?).into())
}
