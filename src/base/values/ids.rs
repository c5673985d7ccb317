//! Ids that no two instances share.

use parking_lot::Mutex;

use super::now_ms;

/// 96 random bits, for ids and tokens that no two instances will share.
pub fn random_id() -> String {
    let mut bits = [0; 16];
    getrandom::fill(&mut bits[4..]).expect("the system gives random bytes");
    format!("{:024x}", u128::from_be_bytes(bits))
}

/// Makes an id that sorts after this instance's earlier ones, since a zset orders jobs due together
/// by their id.
pub fn job_id() -> String {
    static LAST_MICROS: Mutex<i64> = Mutex::new(0);
    let mut last = LAST_MICROS.lock();
    *last = (*last + 1).max(now_ms() * 1000);
    format!("{:014x}{}", *last, &random_id()[..12])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn job_ids_are_valid_and_sort_in_the_order_in_which_they_were_made() {
        let ids = Vec::from_iter((0..5000).map(|_| job_id()));
        assert!(ids.is_sorted_by(|earlier, later| earlier < later));
        assert!(ids.iter().all(|id| crate::base::check_id(id).is_ok()));
    }
}
