//! Which servers to believe: those that an authority vouches for, and those whose own
//! certificate the user has given.

use std::sync::Arc;

use rustls_native_certs::load_native_certs;
use tokio_rustls::rustls::client::WebPkiServerVerifier;
use tokio_rustls::rustls::client::danger::{
    HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier,
};
use tokio_rustls::rustls::crypto::{
    WebPkiSupportedAlgorithms, verify_tls13_signature_with_raw_key,
};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{
    CertificateDer, ServerName, SubjectPublicKeyInfoDer, UnixTime,
};
use tokio_rustls::rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};

use super::provider;
use crate::base::{Context, Message, message};

/// Decides whether to accept a server's certificate.
#[derive(Debug)]
pub struct Trust {
    /// `None` accepts any.
    authorities: Option<Arc<WebPkiServerVerifier>>,
    /// Each is trusted as it stands, whatever its version, names and dates.
    exact: Vec<CertificateDer<'static>>,
    /// The hosts that the user named. Cluster and Sentinel announce their nodes by bare address,
    /// which a certificate seldom holds.
    named_hosts: Vec<ServerName<'static>>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Trust {
    /// Trusts the certificates in `pem` or, with none, the system's.
    pub fn new(pem: Option<&[u8]>, named_hosts: &[&str]) -> Result<Self, Message> {
        Self::of(authorities(pem), certificates_in(pem.unwrap_or_default()), named_hosts)
    }

    pub fn of_anyone() -> Self {
        let algorithms = provider().signature_verification_algorithms;
        Self { authorities: None, exact: Vec::new(), named_hosts: Vec::new(), algorithms }
    }

    /// Trusts the system's authorities, which `SSL_CERT_FILE` replaces, and exactly that file's.
    pub fn from_environment() -> Result<Self, Message> {
        let file = std::env::var_os("SSL_CERT_FILE").and_then(|path| std::fs::read(path).ok());
        Self::of(load_native_certs().certs, certificates_in(&file.unwrap_or_default()), &[])
    }

    fn of(
        authorities: Vec<CertificateDer<'static>>,
        exact: Vec<CertificateDer<'static>>,
        named_hosts: &[&str],
    ) -> Result<Self, Message> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(authorities);
        let verifier = WebPkiServerVerifier::builder_with_provider(roots.into(), provider().into());
        let verifier =
            verifier.build().ok().context(message!("there is no certificate to trust"))?;
        Ok(Self {
            authorities: Some(verifier),
            exact,
            named_hosts: named_hosts.iter().flat_map(|host| host.to_string().try_into()).collect(),
            algorithms: provider().signature_verification_algorithms,
        })
    }

    pub fn into_config(self) -> Result<ClientConfig, Message> {
        Ok(ClientConfig::builder_with_provider(provider().into())
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(self))
            .with_no_client_auth())
    }
}

/// The certificates in `pem` or, with none, the system's.
pub fn authorities(pem: Option<&[u8]>) -> Vec<CertificateDer<'static>> {
    pem.map_or_else(|| load_native_certs().certs, certificates_in)
}

fn certificates_in(pem: &[u8]) -> Vec<CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(pem).flatten().collect()
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        dialled: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let is_known = self.exact.iter().any(|trusted| trusted == certificate);
        let Some(authorities) = self.authorities.as_ref().filter(|_| !is_known) else {
            return Ok(ServerCertVerified::assertion());
        };
        let verify_as = |name: &ServerName<'_>| {
            authorities.verify_server_cert(certificate, chain, name, ocsp, now)
        };
        verify_as(dialled).or_else(|error| match dialled {
            ServerName::IpAddress(_) => {
                self.named_hosts.iter().flat_map(verify_as).next().ok_or(error)
            }
            _ => Err(error),
        })
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = public_key(certificate)?;
        let key =
            webpki::RawPublicKeyEntity::try_from(&key).or(Err(CertificateError::BadEncoding))?;
        let is_valid = (self.algorithms.mapping.iter())
            .filter(|(scheme, _)| *scheme == signed.scheme)
            .flat_map(|(_, algorithms)| *algorithms)
            .any(|algorithm| key.verify_signature(*algorithm, message, signed.signature()).is_ok());
        is_valid
            .then(HandshakeSignatureValid::assertion)
            .ok_or(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let key = public_key(certificate)?;
        verify_tls13_signature_with_raw_key(message, &key, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

/// webpki reads a version 1 certificate only as an anchor, which holds the key without its
/// outer DER sequence.
pub fn public_key(
    certificate: &CertificateDer<'_>,
) -> Result<SubjectPublicKeyInfoDer<'static>, CertificateError> {
    let anchor = webpki::anchor_from_trusted_cert(certificate);
    let contents = anchor.or(Err(CertificateError::BadEncoding))?.subject_public_key_info;
    let length = u16::try_from(contents.len()).or(Err(CertificateError::BadEncoding))?;
    let head: &[u8] = match length.to_be_bytes() {
        [0, short @ ..0x80] => &[0x30, short],
        [0, low] => &[0x30, 0x81, low],
        [high, low] => &[0x30, 0x82, high, low],
    };
    Ok([head, &contents].concat().into())
}
