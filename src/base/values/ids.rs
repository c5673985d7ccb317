//! Ids that no two instances share.

use parking_lot::Mutex;

use super::now_ms;

/// 96 random bits, for ids and tokens that no two instances will share.
pub fn random_id() -> String {
    let mut bits = [0; 16];
    getrandom::fill(&mut bits[4..]).expect("the system gives random bytes");
    format!("{:024x}", u128::from_be_bytes(bits))
}

/// Sorts after this instance's earlier ones, since a zset orders jobs due together by their id.
pub fn job_id() -> String {
    static LAST_MICROS: Mutex<i64> = Mutex::new(0);
    let mut last = LAST_MICROS.lock();
    *last = (*last + 1).max(now_ms() * 1000);
    format!("{:014x}{}", *last, &random_id()[..12])
}
