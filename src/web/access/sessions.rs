//! The console's sessions. A session's id is `EXPIRY.RANDOM.SIGNATURE`, signed with the token that
//! began it. So it outlives a restart, works on every instance, and ends when the token is changed.

use std::{collections::VecDeque, net::IpAddr};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use parking_lot::Mutex;
use ring::hmac;

use super::throttle::TokenThrottle;
use crate::base::{Secret, now_ms, random_id};

pub const SESSION_SECS: u32 = 30 * 24 * 3600;
const MOST_REMEMBERED: usize = 1000;

/// What this instance remembers about sessions and attempts to sign in.
#[derive(Default)]
pub struct Sessions {
    pub(super) throttle: TokenThrottle,
    /// The ids that have signed out.
    ended: Mutex<VecDeque<String>>,
    /// The ids that were seen to be valid, which the throttle lets through.
    known: Mutex<VecDeque<String>>,
}

pub(super) fn key(token: &Secret) -> hmac::Key {
    hmac::Key::new(hmac::HMAC_SHA256, token.expose().as_bytes())
}

impl Sessions {
    /// Returns a new session's id.
    pub(super) fn begin(&self, token: &Secret) -> String {
        let claim = format!("{}.{}", now_ms() / 1000 + i64::from(SESSION_SECS), random_id());
        let session_id =
            format!("{claim}.{}", BASE64.encode(hmac::sign(&key(token), claim.as_bytes())));
        remember(&self.known, &session_id);
        session_id
    }

    pub(super) fn is_known(&self, session_id: &str) -> bool {
        self.known.lock().iter().any(|known| known == session_id)
    }

    /// Anyone can sign an id with a guess at the token, so an unknown id is throttled as a token
    /// is.
    pub(super) fn passes_throttle(&self, session_id: &str, is_valid: bool, from: IpAddr) -> bool {
        if self.is_known(session_id) {
            return true;
        }
        let is_allowed = self.throttle.check(from, (!is_valid).then_some(session_id)).is_ok();
        if is_allowed && is_valid {
            remember(&self.known, session_id);
        }
        is_allowed
    }

    pub(super) fn is_valid(&self, session_id: &str, token: &Secret) -> bool {
        let signed_expiry = || {
            let (claim, signature) = session_id.rsplit_once('.')?;
            hmac::verify(&key(token), claim.as_bytes(), &BASE64.decode(signature).ok()?).ok()?;
            claim.split('.').next()?.parse::<i64>().ok()
        };
        signed_expiry().is_some_and(|until| until > now_ms() / 1000)
            && !self.ended.lock().iter().any(|ended| ended == session_id)
    }

    pub(super) fn end(&self, session_id: &str) {
        remember(&self.ended, session_id);
    }
}

fn remember(session_ids: &Mutex<VecDeque<String>>, session_id: &str) {
    let mut session_ids = session_ids.lock();
    session_ids.truncate(MOST_REMEMBERED - 1);
    session_ids.push_front(session_id.into());
}
