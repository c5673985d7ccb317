//! The client id: the same after a restart, and different on every installation.

use std::io::{self, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::{fs, net::SocketAddr, path::Path};

use ring::digest::{Context, SHA256};
use tracing::{info, warn};

use crate::base::random_id;

const SEED_FILE: &str = "mqtt-seed";
const MAX_SEED_BYTES: u64 = 256;

/// The id of this instance. The address that it serves and the key of its readings tell instances
/// on one machine apart. Other filters get another id, so that old subscriptions do not linger.
pub fn persistent(folder: &Path, address: SocketAddr, key: &[u8], filters: &[String]) -> String {
    let seed = seed(folder).unwrap_or_else(|error| {
        warn!(
            "cannot keep {SEED_FILE} in {}: {error}; if another machine has this host name, \
             set --mqtt-client-id",
            folder.display()
        );
        Vec::new()
    });
    // A copied disk brings its seed along, but is usually given a new machine id.
    let machine = read(Path::new("/etc/machine-id")).unwrap_or_default();
    let system = rustix::system::uname();
    let address = address.to_string();
    let parts = [&seed, &machine, system.nodename().to_bytes(), address.as_bytes(), key];
    digest(parts.into_iter().chain(filters.iter().map(String::as_bytes)))
}

/// A random id, for a client that leaves no session.
pub fn temporary() -> String {
    digest([random_id().as_bytes()])
}

/// 23 letters and digits, which every broker must accept.
fn digest<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> String {
    let mut hash = Context::new(&SHA256);
    for part in parts {
        hash.update(&(part.len() as u64).to_be_bytes());
        hash.update(part);
    }
    let digits: String =
        hash.finish().as_ref()[..8].iter().map(|byte| format!("{byte:02x}")).collect();
    format!("keywall{digits}")
}

fn seed(folder: &Path) -> io::Result<Vec<u8>> {
    let path = folder.join(SEED_FILE);
    if !path.exists() {
        fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        // Linked into place whole, so that instances that start together read the same seed.
        let draft = path.with_extension(random_id());
        let linked = fs::File::create_new(&draft).and_then(|mut file| {
            file.write_all(random_id().as_bytes())?;
            file.sync_all()?;
            fs::hard_link(&draft, &path)
        });
        let _ = fs::remove_file(&draft);
        if !path.exists() {
            linked?;
        }
        info!("made {}, on which the MQTT session depends", path.display());
    }
    read(&path)
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    fs::File::open(path)?.take(MAX_SEED_BYTES).read_to_end(&mut bytes).map(|_| bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An id that changed would leave its session behind.
    #[test]
    fn ids_do_not_change_between_builds() {
        assert_eq!(digest([&b"a"[..], b"b"]), "keywall3c9d591045bc8876");
    }
}
