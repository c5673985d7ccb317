//! Keeps the parsing and writing of large JSON off the async workers, which the wall needs.

use tokio::{sync::Semaphore, task::block_in_place};

/// Less than this is done sooner than it is handed over.
pub const LARGE_BYTES: usize = 16 << 10;
/// Work past this has turns of its own, so that a claim never waits for a whole list.
const HUGE_BYTES: usize = 5 << 20;
const AT_ONCE: usize = 2;

static TURNS: [Semaphore; 2] = [const { Semaphore::const_new(AT_ONCE) }; 2];

/// Does `work`, which goes through this many bytes, once it has a turn.
pub async fn in_turn<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
    if bytes < LARGE_BYTES {
        return work();
    }
    let _turn = TURNS[usize::from(bytes > HUGE_BYTES)].acquire().await;
    block_in_place(work)
}

/// Like `in_turn`, for callers that take turns already.
pub fn at_once<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
    if bytes < LARGE_BYTES { work() } else { block_in_place(work) }
}
