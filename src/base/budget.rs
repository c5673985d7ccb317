//! The memory that requests may hold together. It is reserved before it is spent.

use std::sync::Arc;

use parking_lot::Mutex;

/// Small requests have a pool of their own, so that large ones cannot starve them.
const SMALL_SHARE_BYTES: usize = 1 << 20;
const SMALL_POOL_BYTES: usize = 32 << 20;
const LARGE_POOL_BYTES: usize = 256 << 20;
/// With no other large request under way, one may overdraw its pool up to this.
const LONE_SHARE_BYTES: usize = 1 << 30;

/// The bytes in use in the small pool and in the large one.
#[derive(Clone, Default)]
pub struct Budget(Arc<Mutex<[usize; 2]>>);

/// One request's part of the budget, given back when it is dropped.
pub struct Share {
    budget: Budget,
    bytes: usize,
}

/// Why a request cannot have the memory that it asks for.
#[derive(Debug, PartialEq)]
pub enum Refusal {
    Busy,
    TooLarge,
}

impl Budget {
    pub fn share(&self) -> Share {
        Share { budget: self.clone(), bytes: 0 }
    }
}

impl Share {
    pub fn grow(&mut self, bytes: usize) -> Result<(), Refusal> {
        self.grow_to(self.bytes.saturating_add(bytes))
    }

    pub fn grow_to(&mut self, bytes: usize) -> Result<(), Refusal> {
        if bytes <= self.bytes {
            return Ok(());
        }
        if bytes > LONE_SHARE_BYTES {
            return Err(Refusal::TooLarge);
        }
        let mut used = self.budget.0.lock();
        let mut after = *used;
        after[pool(self.bytes)] -= self.bytes;
        let others = after[pool(bytes)];
        if others > 0 && others + bytes > [SMALL_POOL_BYTES, LARGE_POOL_BYTES][pool(bytes)] {
            return Err(Refusal::Busy);
        }
        after[pool(bytes)] += bytes;
        *used = after;
        self.bytes = bytes;
        Ok(())
    }

    /// Records what is really held, which is too late to refuse.
    pub fn settle(&mut self, bytes: usize) {
        let mut used = self.budget.0.lock();
        used[pool(self.bytes)] -= self.bytes;
        used[pool(bytes)] += bytes;
        self.bytes = bytes;
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.settle(0);
    }
}

fn pool(bytes: usize) -> usize {
    usize::from(bytes > SMALL_SHARE_BYTES)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_is_admitted_by_what_others_hold() {
        const MIB: usize = 1 << 20;
        for (held, wanted, outcome) in [
            (&[][..], 500 * MIB, Ok(())),
            (&[], 2000 * MIB, Err(Refusal::TooLarge)),
            (&[MIB; 10], 500 * MIB, Ok(())),
            (&[64 * MIB], 64 * MIB, Ok(())),
            (&[64 * MIB; 4], 64 * MIB, Err(Refusal::Busy)),
            (&[500 * MIB], MIB, Ok(())),
            (&[500 * MIB], 2 * MIB, Err(Refusal::Busy)),
            (&[MIB; 32], 1, Err(Refusal::Busy)),
        ] {
            let budget = Budget::default();
            let mut others: Vec<_> = held.iter().map(|_| budget.share()).collect();
            others.iter_mut().zip(held).for_each(|(share, bytes)| share.grow(*bytes).unwrap());
            assert_eq!(budget.share().grow(wanted), outcome, "{wanted} beside {held:?}");
            drop(others);
            assert_eq!(*budget.0.lock(), [0, 0]);
        }
    }
}
