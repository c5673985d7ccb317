//! keywall's own certificate and key, which follow their files through a renewal.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs::File, io::Read, sync::Arc};

use parking_lot::Mutex;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use tokio_rustls::rustls::server::{ClientHello, ResolvesServerCert};
use tokio_rustls::rustls::sign::CertifiedKey;
use tracing::{info, warn};

use super::provider;
use super::trust::public_key;
use crate::base::{Context, Message, bail, ensure, message};

const LOOK_EVERY: Duration = Duration::from_secs(1);
const MAX_FILE_BYTES: u64 = 1 << 20;

/// A certificate and its key, which are read again when their files change.
#[derive(Debug)]
pub struct Identity {
    certificate: PathBuf,
    key: PathBuf,
    loaded: Mutex<Loaded>,
}

/// The last pair that matched.
#[derive(Debug)]
struct Loaded {
    pair: Arc<CertifiedKey>,
    looked_at: Instant,
    /// Why the files were last passed over, so that the log says it once.
    complaint: Option<Message>,
}

impl Identity {
    pub fn load(certificate: &Path, key: &Path) -> Result<Arc<Self>, Message> {
        let pair = read_pair(certificate, key)?.into();
        let loaded = Mutex::new(Loaded { pair, looked_at: Instant::now(), complaint: None });
        Ok(Arc::new(Self { certificate: certificate.to_owned(), key: key.to_owned(), loaded }))
    }

    /// A renewal writes two files, so the last pair that matched serves until both are there.
    pub(super) fn current(&self) -> Arc<CertifiedKey> {
        let mut loaded = self.loaded.lock();
        if loaded.looked_at.elapsed() >= LOOK_EVERY {
            loaded.looked_at = Instant::now();
            let read = read_pair(&self.certificate, &self.key);
            let earlier = std::mem::replace(&mut loaded.complaint, read.as_ref().err().cloned());
            match read {
                Ok(pair) if pair.cert != loaded.pair.cert => {
                    info!("took up the new certificate in {}", self.certificate.display());
                    loaded.pair = pair.into();
                }
                Err(complaint) if earlier.as_ref() != Some(&complaint) => {
                    warn!("{complaint}; the last good certificate stays");
                }
                _ => {}
            }
        }
        loaded.pair.clone()
    }
}

impl ResolvesServerCert for Identity {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        Some(self.current())
    }
}

/// rustls's own check of a pair refuses a version 1 certificate, which many servers accept.
fn read_pair(certificate: &Path, key: &Path) -> Result<CertifiedKey, Message> {
    let unreadable = || message!("cannot read a PEM certificate from {}", certificate.display());
    let pem = read(certificate).with_context(unreadable)?;
    let chain: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&pem).collect();
    let chain = chain.with_context(unreadable)?;
    let certified = chain.first().and_then(|own| public_key(own).ok()).with_context(unreadable)?;

    let mismatch = || {
        let certificate = certificate.display();
        let key = key.display();
        message!(
            "the TLS certificate and key cannot be used together: {certificate} and {key}",
            certificate,
            key
        )
    };
    let signer = provider().key_provider.load_private_key(read_key(key)?).with_context(mismatch)?;
    ensure!(signer.public_key().is_none_or(|public| public == certified), mismatch());
    Ok(CertifiedKey::new(chain, signer))
}

fn read_key(path: &Path) -> Result<PrivateKeyDer<'static>, Message> {
    let unreadable = || message!("cannot read a PEM private key from {}", path.display());
    let pem = read(path).with_context(unreadable)?;
    if String::from_utf8_lossy(&pem).contains("ENCRYPTED") {
        bail!(
            "the key in {path} has a pass phrase: make a copy with none by \
             `openssl pkey -in {path} -out FILE`",
            path.display()
        );
    }
    // The parser's own error may quote the file.
    PrivateKeyDer::from_pem_slice(&pem).ok().with_context(unreadable)
}

fn read(path: &Path) -> Result<Vec<u8>, Message> {
    let mut bytes = Vec::new();
    let length = File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(
        length as u64 <= MAX_FILE_BYTES,
        "it is over the limit of {MAX_FILE_BYTES} bytes",
        MAX_FILE_BYTES
    );
    Ok(bytes)
}
