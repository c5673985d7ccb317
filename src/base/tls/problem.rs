//! Says in plain words why a certificate was not accepted, and what mends it.

use std::{fmt, io};

use tokio_rustls::rustls::{AlertDescription, CertificateError, Error};

/// One side would not accept the other's certificate, or there is none to trust.
#[derive(Debug)]
pub struct Problem(String);

impl Problem {
    pub(super) fn new(text: String) -> Self {
        Self(text)
    }

    /// `link` is the word in the flags' names: `redis` or `mqtt`.
    pub(super) fn with_theirs(error: &io::Error, link: &str) -> Option<Self> {
        Self::find(error, &format!("--{link}"), &format!("--{link}-ca"))
    }

    /// For a subcommand's request that failed with `error`.
    pub fn with_https(error: &(dyn std::error::Error + 'static)) -> Option<Self> {
        Self::find(error, "--url", "SSL_CERT_FILE")
    }

    /// `url` and `ca` are the settings that name the server, and whom to trust.
    fn find(mut error: &(dyn std::error::Error + 'static), url: &str, ca: &str) -> Option<Self> {
        let refusal = loop {
            error = match (error.downcast_ref(), error.downcast_ref::<io::Error>()) {
                (Some(Error::InvalidCertificate(refusal)), _) => break refusal,
                // Its `source` skips the error that it wraps.
                (_, Some(wrapper)) => wrapper.get_ref()?,
                _ => error.source()?,
            };
        };
        let (fault, remedy) = diagnose(refusal, url, ca);
        Some(Self(format!(
            "its certificate {fault}: {remedy}, or trust exactly this one by giving the \
             server's own certificate file to {ca}"
        )))
    }

    /// For a server that asked for a certificate, and then ended the handshake with `error`.
    pub(super) fn with_ours(error: &io::Error, link: &str, has_one: bool) -> Self {
        let flags = format!("--{link}-cert and --{link}-key");
        let alert = error.get_ref().and_then(|inner| inner.downcast_ref());
        Self(match alert {
            _ if !has_one => format!("it requires a client certificate: give one with {flags}"),
            Some(Error::AlertReceived(AlertDescription::CertificateExpired)) => {
                format!("it says that keywall's certificate has expired: renew {flags}")
            }
            _ => format!("it refused keywall's certificate: give {flags} a pair that it trusts"),
        })
    }
}

fn diagnose(error: &CertificateError, url: &str, ca: &str) -> (String, String) {
    use CertificateError::*;
    let reissue = "issue a version 3 one with the host in its subjectAltName and CA:FALSE";
    let detail = match error {
        Other(other) => other.0.downcast_ref(),
        _ => None,
    };
    let (fault, remedy) = match (error, detail) {
        (_, Some(webpki::Error::UnsupportedCertVersion)) => {
            ("is of X.509 version 1, which has no subjectAltName", reissue)
        }
        (_, Some(webpki::Error::CaUsedAsEndEntity)) => {
            ("is marked as an authority's, as a plain self-signed one is", reissue)
        }
        (NotValidForNameContext { presented, .. }, _) if presented.is_empty() => {
            ("has no subjectAltName, and a common name does not count", reissue)
        }
        (NotValidForNameContext { expected, presented }, _) => {
            let fault = format!("is for {}, not {}", presented.join(", "), expected.to_str());
            return (fault, format!("put a host that it names in {url}"));
        }
        (UnknownIssuer | BadSignature, _) => {
            let remedy = format!("give its authority's certificate to {ca}");
            return ("is not signed by an authority that keywall trusts".into(), remedy);
        }
        (Expired | ExpiredContext { .. }, _) => {
            ("has expired", "renew it, or correct this machine's clock")
        }
        (NotValidYet | NotValidYetContext { .. }, _) => {
            ("is not valid yet", "correct this machine's clock")
        }
        _ => return (format!("is not valid ({error})"), reissue.into()),
    };
    (fault.into(), remedy.into())
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Problem {}
