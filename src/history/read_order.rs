//! Which read of a source a value was drawn from. Panels share a series, but each draws at its own
//! pace, so an older value can arrive after a newer one. A counter would take that for a fall. Pure.

/// A read's place among those of one watcher.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ReadOrder {
    watcher: u64,
    place: u64,
}

impl ReadOrder {
    /// Begins a new watcher's order.
    pub fn first() -> Self {
        Self { watcher: fastrand::u64(..), place: 0 }
    }

    pub fn next(self) -> Self {
        Self { place: self.place + 1, ..self }
    }

    /// Two watchers' reads have no order, so one that has ended holds up no other.
    pub fn is_before(self, other: Self) -> bool {
        self.watcher == other.watcher && self.place < other.place
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_one_watchers_reads_have_an_order() {
        let first = ReadOrder::first();
        for (one, other, is_before) in [
            (first, first.next(), true),
            (first.next(), first, false),
            (first, first, false),
            (ReadOrder::first(), first.next(), false),
        ] {
            assert_eq!(one.is_before(other), is_before, "{one:?} and {other:?}");
        }
    }
}
