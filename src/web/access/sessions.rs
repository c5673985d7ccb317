//! The console's passes. Each is signed with its token, so it outlives a restart, works on every
//! instance, and ends when the token is changed.

use std::{collections::VecDeque, net::IpAddr};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use parking_lot::Mutex;
use ring::hmac;

use super::guesses::Guesses;
use crate::base::{Secret, now_ms, random_id};

pub const SESSION_SECS: u32 = 30 * 24 * 3600;
const MOST_REMEMBERED: usize = 1000;

#[derive(Default)]
pub struct Sessions {
    pub(super) guesses: Guesses,
    ended: Mutex<VecDeque<String>>,
    /// Those that were seen to be good, and so are no guesses.
    known: Mutex<VecDeque<String>>,
}

pub(super) fn key(token: &Secret) -> hmac::Key {
    hmac::Key::new(hmac::HMAC_SHA256, token.expose().as_bytes())
}

impl Sessions {
    pub(super) fn begin(&self, token: &Secret) -> String {
        let claim = format!("{}.{}", now_ms() / 1000 + i64::from(SESSION_SECS), random_id());
        let pass = format!("{claim}.{}", BASE64.encode(hmac::sign(&key(token), claim.as_bytes())));
        remember(&self.known, &pass);
        pass
    }

    pub(super) fn is_known(&self, pass: &str) -> bool {
        self.known.lock().iter().any(|known| known == pass)
    }

    /// Anyone can sign a pass with a guess at the token, so a strange pass waits its turn as a guess does.
    pub(super) fn may_try(&self, pass: &str, is_valid: bool, from: IpAddr) -> bool {
        if self.is_known(pass) {
            return true;
        }
        let is_its_turn = self.guesses.note(from, (!is_valid).then_some(pass)).is_ok();
        if is_its_turn && is_valid {
            remember(&self.known, pass);
        }
        is_its_turn
    }

    pub(super) fn is_valid(&self, pass: &str, token: &Secret) -> bool {
        let check = || {
            let (claim, signature) = pass.rsplit_once('.')?;
            hmac::verify(&key(token), claim.as_bytes(), &BASE64.decode(signature).ok()?).ok()?;
            claim.split('.').next()?.parse::<i64>().ok()
        };
        check().is_some_and(|until| until > now_ms() / 1000)
            && !self.ended.lock().iter().any(|ended| ended == pass)
    }

    pub(super) fn end(&self, pass: &str) {
        remember(&self.ended, pass);
    }
}

fn remember(passes: &Mutex<VecDeque<String>>, pass: &str) {
    let mut passes = passes.lock();
    passes.truncate(MOST_REMEMBERED - 1);
    passes.push_front(pass.into());
}
