//! Lays out headline numbers above larger panels, and a notice below.

use serde_json::{Value as Json, json};

/// Enough for five panels above three.
const COLUMNS: usize = 24;
pub const MAX_HEADLINES: usize = 6;
pub const MAX_LARGE: usize = 6;

pub fn screen(headlines: &[String], large: &[String], strip: Option<&String>) -> Json {
    let strip = strip.map(std::slice::from_ref).unwrap_or_default();
    let (upper, lower) =
        large.split_at(if large.len() > 3 { large.len() / 2 } else { large.len() });
    let left = 12 - 3 * usize::from(!headlines.is_empty()) - strip.len();
    let upper_height = if lower.is_empty() { left } else { left.div_ceil(2) };
    let (first, second) = headlines.split_at(if large.is_empty() && headlines.len() > 3 {
        3
    } else {
        headlines.len()
    });
    let landscape =
        [(first, 3), (second, 3), (upper, upper_height), (lower, left - upper_height), (strip, 1)];
    let portrait = headlines
        .chunks(2)
        .map(|pair| (pair, 2))
        .chain(large.chunks(1).map(|one| (one, 3)))
        .chain([(strip, 1)]);
    json!({ "areas": areas(landscape), "portrait": areas(portrait) })
}

/// Each band is a row of panels, with its height.
fn areas<'a>(bands: impl IntoIterator<Item = (&'a [String], usize)>) -> Vec<String> {
    let bands: Vec<_> = bands.into_iter().filter(|(ids, _)| !ids.is_empty()).collect();
    let divides = |columns: &usize| bands.iter().all(|(ids, _)| columns.is_multiple_of(ids.len()));
    let columns = (1..=COLUMNS).find(divides).unwrap_or(COLUMNS);
    let line = |ids: &[String]| {
        Vec::from_iter((0..columns).map(|at| &ids[at * ids.len() / columns][..])).join(" ")
    };
    bands.iter().flat_map(|(ids, height)| std::iter::repeat_n(line(ids), *height)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::wall::Grid;

    #[test]
    fn any_number_of_panels_makes_a_grid_that_has_them_all() {
        let ids = |stem: &str, count| Vec::from_iter((0..count).map(|n| format!("{stem}{n}")));
        for (small, large, strips) in (0..98).map(|n| (n % 7, n / 7 % 7, n / 49)).skip(1) {
            let screen = screen(&ids("s", small), &ids("l", large), ids("n", strips).first());
            for shape in ["areas", "portrait"] {
                let grid: Grid = serde_json::from_value(screen[shape].clone()).unwrap();
                assert_eq!(grid.places.len(), small + large + strips);
            }
        }
    }
}
