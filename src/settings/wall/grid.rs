//! A screen's layout, drawn as rows of panel names.

use serde::{Deserialize, Serialize};

use crate::base::{Message, Name};

const MAX_TRACKS: usize = 48;

#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Grid {
    /// Each track's share of the width or height.
    pub columns: Vec<f64>,
    pub rows: Vec<f64>,
    /// Each panel's first row and column and the ones past its last, counted from 0.
    pub places: Vec<(Name, [usize; 4])>,
}

pub(super) fn cells(line: &str) -> impl Iterator<Item = &str> {
    line.split([' ', '\t', ',', '|', '，', '\u{3000}']).filter(|cell| !cell.is_empty())
}

impl TryFrom<Vec<String>> for Grid {
    type Error = String;

    fn try_from(lines: Vec<String>) -> Result<Self, String> {
        let cells: Vec<Vec<&str>> = lines
            .iter()
            .map(|line| cells(line).collect())
            .filter(|row: &Vec<_>| !row.is_empty())
            .collect();
        let width = cells.first().ok_or("a screen needs at least one row of panels")?.len();
        if let Some(row) = cells.iter().position(|row| row.len() != width) {
            let count = cells[row].len();
            return Err(format!(
                "row {} has {count} cells and row 1 has {width}: repeat a name to widen its panel",
                row + 1
            ));
        }
        if width.max(cells.len()) > MAX_TRACKS {
            return Err(format!(
                "a screen may have at most {MAX_TRACKS} rows and {MAX_TRACKS} columns"
            ));
        }
        let mut places: Vec<(Name, [usize; 4])> = Vec::new();
        for (row, line) in cells.iter().enumerate() {
            for (column, cell) in line.iter().enumerate().filter(|(_, cell)| **cell != ".") {
                match places.iter_mut().find(|(name, _)| **name == **cell) {
                    Some((_, [_, left, bottom, right])) => {
                        (*left, *bottom, *right) =
                            (column.min(*left), row + 1, (column + 1).max(*right));
                    }
                    None => places.push((
                        cell.parse().map_err(|cause: Message| cause.english())?,
                        [row, column, row + 1, column + 1],
                    )),
                }
            }
        }
        for (name, [top, left, bottom, right]) in &places {
            if !cells[*top..*bottom]
                .iter()
                .all(|line| line[*left..*right].iter().all(|cell| **cell == **name))
            {
                return Err(format!("the cells of {name} do not form a rectangle"));
            }
        }
        Ok(Self { columns: vec![1.0; width], rows: vec![1.0; cells.len()], places })
    }
}

impl Grid {
    pub fn panels(&self) -> impl Iterator<Item = &Name> {
        self.places.iter().map(|(name, _)| name)
    }

    /// Rows as columns, which keeps each panel's size on a display turned upright.
    pub fn transposed(&self) -> Self {
        let flip = |(name, [top, left, bottom, right]): (Name, [usize; 4])| {
            (name, [left, top, right, bottom])
        };
        Self {
            columns: self.rows.clone(),
            rows: self.columns.clone(),
            places: self.places.iter().cloned().map(flip).collect(),
        }
    }
}

crate::base::schema::schemas! {
    Grid: { "type": "array", "items": { "type": "string" }, "maxItems": MAX_TRACKS },
}
