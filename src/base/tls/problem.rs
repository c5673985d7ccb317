//! Says in plain words why a certificate was not accepted, and what mends it.

use std::{fmt, io};

use tokio_rustls::rustls::{AlertDescription, CertificateError, Error};

use crate::base::{Message, ToMessage, message};

/// Why a TLS client could not be set up, or could not connect.
#[derive(Debug)]
pub struct Problem {
    pub reason: Message,
    /// One side would not accept the other's certificate, or there is none to trust.
    pub is_of_certificate: bool,
}

impl Problem {
    pub(super) fn of_certificate(reason: Message) -> Self {
        Self { reason, is_of_certificate: true }
    }

    /// `link` is the word in the flags' names: `redis` or `mqtt`.
    pub(super) fn with_theirs(error: &io::Error, link: &str) -> Option<Self> {
        Self::find(error, &format!("--{link}"), &format!("--{link}-ca"))
    }

    /// Explains an HTTPS request's failure, if the server's certificate caused it.
    pub fn with_https(error: &(dyn std::error::Error + 'static)) -> Option<Self> {
        Self::find(error, "--url", "SSL_CERT_FILE")
    }

    /// `with_https`, for a `[connections.NAME]` table.
    pub fn with_connection(error: &(dyn std::error::Error + 'static)) -> Option<Self> {
        Self::find(error, "`url`", "`ca`")
    }

    /// Explains any failure of a connection's handshake, for a driver that can trust a certificate
    /// only through its authority.
    pub fn with_handshake(error: &(dyn std::error::Error + 'static)) -> Option<Self> {
        Some(match tls_error_in(error)? {
            Error::InvalidCertificate(refusal) => {
                let Diagnosis { fault, remedy } = diagnose(refusal, "`url`", "`ca`");
                Self::of_certificate(message!("its certificate {fault}: {remedy}", fault, remedy))
            }
            other => other.to_message().into(),
        })
    }

    /// `url` and `ca` are the settings that name the server, and whom to trust.
    fn find(error: &(dyn std::error::Error + 'static), url: &str, ca: &str) -> Option<Self> {
        let Error::InvalidCertificate(refusal) = tls_error_in(error)? else { return None };
        let Diagnosis { fault, remedy } = diagnose(refusal, url, ca);
        Some(Self::of_certificate(message!(
            "its certificate {fault}: {remedy}, or trust exactly this one by giving the \
             server's own certificate file to {ca}",
            fault,
            remedy,
            ca
        )))
    }

    /// Explains why a server asked for a certificate, and then ended the handshake with `error`.
    pub(super) fn with_ours(error: &io::Error, link: &str, has_one: bool) -> Self {
        let flags = message!("--{link}-cert and --{link}-key", link);
        let alert = error.get_ref().and_then(|inner| inner.downcast_ref());
        Self::of_certificate(match alert {
            _ if !has_one => {
                message!("it requires a client certificate: give one with {flags}", flags)
            }
            Some(Error::AlertReceived(AlertDescription::CertificateExpired)) => {
                message!("it says that keywall's certificate has expired: renew {flags}", flags)
            }
            _ => message!(
                "it refused keywall's certificate: give {flags} a pair that it trusts",
                flags
            ),
        })
    }
}

fn tls_error_in<'a>(mut error: &'a (dyn std::error::Error + 'static)) -> Option<&'a Error> {
    loop {
        error = match (error.downcast_ref(), error.downcast_ref::<io::Error>()) {
            (Some(found), _) => return Some(found),
            // Its `source` skips the error that it wraps.
            (_, Some(wrapper)) => wrapper.get_ref()?,
            _ => error.source()?,
        };
    }
}

/// What is wrong with a certificate, and what to do about it.
struct Diagnosis {
    fault: Message,
    remedy: Message,
}

fn diagnose(error: &CertificateError, url: &str, ca: &str) -> Diagnosis {
    use CertificateError::*;
    let reissue =
        message!("issue a version 3 one with the host in its subjectAltName and CA:FALSE");
    let detail = match error {
        Other(other) => other.0.downcast_ref(),
        _ => None,
    };
    let (fault, remedy) = match (error, detail) {
        (_, Some(webpki::Error::UnsupportedCertVersion)) => {
            (message!("is of X.509 version 1, which has no subjectAltName"), reissue)
        }
        (_, Some(webpki::Error::CaUsedAsEndEntity)) => {
            (message!("is marked as an authority's, as a plain self-signed one is"), reissue)
        }
        (NotValidForNameContext { presented, .. }, _) if presented.is_empty() => {
            (message!("has no subjectAltName, and a common name does not count"), reissue)
        }
        (NotValidForNameContext { expected, presented }, _) => {
            let fault = message!("is for {}, not {}", presented.join(", "), expected.to_str());
            (fault, message!("put a host that it names in {url}", url))
        }
        (UnknownIssuer | BadSignature, _) => {
            let remedy = message!("give its authority's certificate to {ca}", ca);
            (message!("is not signed by an authority that keywall trusts"), remedy)
        }
        (Expired | ExpiredContext { .. }, _) => {
            (message!("has expired"), message!("renew it, or correct this machine's clock"))
        }
        (NotValidYet | NotValidYetContext { .. }, _) => {
            (message!("is not valid yet"), message!("correct this machine's clock"))
        }
        _ => (message!("is not valid ({error})", error.to_string()), reissue),
    };
    Diagnosis { fault, remedy }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.reason.fmt(f)
    }
}

impl std::error::Error for Problem {}

impl From<Message> for Problem {
    fn from(reason: Message) -> Self {
        Self { reason, is_of_certificate: false }
    }
}

impl ToMessage for Problem {
    fn to_message(&self) -> Message {
        self.reason.clone()
    }
}
