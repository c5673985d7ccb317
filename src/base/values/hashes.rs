//! Hashes that are stored, and so must be the same in every build.

use std::hash::{BuildHasher, BuildHasherDefault, Hash};

/// Some digests are stored, so the algorithm is named here, and not left to the standard library.
/// The tests of earlier releases' notes fail if a stored one changes.
pub fn digest(value: impl Hash) -> u64 {
    BuildHasherDefault::<siphasher::sip::SipHasher13>::new().hash_one(value)
}

/// 32 hexadecimal digits, the same in every build.
pub fn fingerprint(bytes: &[u8]) -> String {
    let sum = ring::digest::digest(&ring::digest::SHA256, bytes);
    sum.as_ref()[..16].iter().map(|byte| format!("{byte:02x}")).collect()
}
