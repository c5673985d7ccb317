//! Which rows of a long source are sent at a given turn. A page then shows them as its room allows.

use std::ops::Range;

/// About the most rows in one message.
pub const BLOCK_ROWS: u64 = 500;

/// The block of rows to send at one turn of a paged panel.
#[derive(Debug, PartialEq)]
pub struct Turn {
    pub block: Range<u64>,
    /// How many pages of `page_size` rows all the blocks have.
    pub pages: u64,
}

/// A block is a whole number of pages, and stays until each of them has had its turn.
pub fn turn(total: u64, page_size: u64, number: u64) -> Turn {
    let pages = total.div_ceil(page_size).max(1);
    let page = number % pages;
    let block_rows = BLOCK_ROWS.div_ceil(page_size) * page_size;
    let block = page * page_size / block_rows * block_rows;
    Turn { block: block..block + block_rows, pages }
}

/// When a source of several blocks began its turns. They follow the clock, until a new version of
/// the source starts them again from its first row.
#[derive(Default)]
pub struct Origin {
    /// When the source was last seen to have been replaced.
    version: Option<i64>,
    /// In epoch ms.
    pub at: i64,
}

impl Origin {
    /// A round of `round_ms` that began anew is never cut short, or a list that is replaced often
    /// would never get to its end.
    pub fn follow(&mut self, replaced_at: Option<i64>, round_ms: i64, now: i64) {
        let earlier = std::mem::replace(&mut self.version, replaced_at);
        if earlier.is_some() && earlier != replaced_at && (now - self.at).abs() >= round_ms {
            self.at = now;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replaced_list_starts_again_but_at_most_once_in_a_round() {
        let mut origin = Origin::default();
        for (replaced_at, now, expected) in
            [(1, 500, 0), (1, 600, 0), (2, 700, 700), (3, 799, 700), (3, 900, 700), (4, 901, 901)]
        {
            origin.follow(Some(replaced_at), 100, now);
            assert_eq!(origin.at, expected, "at {now}");
        }
    }

    #[test]
    fn every_row_has_a_turn() {
        for (total, page_size, number, block, pages) in [
            (0, 4, 9, 0..500, 1),
            (60, 4, 14, 0..500, 15),
            (60, 4, 15, 0..500, 15),
            (50, 50, 3, 0..500, 1),
            (1001, 7, 71, 0..504, 143),
            (1001, 7, 72, 504..1008, 143),
        ] {
            assert_eq!(turn(total, page_size, number), Turn { block, pages });
        }
    }
}
