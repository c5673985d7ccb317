//! Which rows of a long source are sent at a given turn. A page then shows them as its room allows.

use std::ops::Range;

/// About the most rows in one message.
const BLOCK_ROWS: u64 = 500;

#[derive(Debug, PartialEq)]
pub struct Turn {
    pub block: Range<u64>,
    /// The page of `page_size` rows whose turn it is, within the block.
    pub rows: Range<u64>,
    /// Counted from 1.
    pub page: u64,
    pub pages: u64,
}

/// A block is a whole number of pages, and stays until each of them has had its turn.
pub fn turn(total: u64, page_size: u64, number: u64) -> Turn {
    let pages = total.div_ceil(page_size).max(1);
    let (page, block_rows) = (number % pages, BLOCK_ROWS.div_ceil(page_size) * page_size);
    let (first, block) = (page * page_size, page * page_size / block_rows * block_rows);
    let rows = first - block..first - block + page_size;
    Turn { block: block..block + block_rows, rows, page: page + 1, pages }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_has_a_turn() {
        for (total, page_size, number, block, rows, page, pages) in [
            (0, 4, 9, 0..500, 0..4, 1, 1),
            (60, 4, 14, 0..500, 56..60, 15, 15),
            (60, 4, 15, 0..500, 0..4, 1, 15),
            (50, 50, 3, 0..500, 0..50, 1, 1),
            (1001, 7, 71, 0..504, 497..504, 72, 143),
            (1001, 7, 72, 504..1008, 0..7, 73, 143),
        ] {
            assert_eq!(turn(total, page_size, number), Turn { block, rows, page, pages });
        }
    }
}
