//! A screen's layout, drawn as rows of panel names.

use serde::{Deserialize, Serialize};

use crate::base::{Message, Name, message};

const MAX_TRACKS: usize = 48;

/// Where each panel is on a screen.
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Grid {
    /// Each track's share of the width or height.
    pub columns: Vec<f64>,
    pub rows: Vec<f64>,
    /// Each panel's first row and column and the ones past its last, counted from 0.
    pub places: Vec<(Name, [usize; 4])>,
}

fn is_separator(character: char) -> bool {
    character.is_whitespace() || matches!(character, ',' | '|' | '，')
}

fn cells(line: &str) -> impl Iterator<Item = &str> {
    line.split(is_separator).filter(|cell| !cell.is_empty())
}

/// A row of panel names, with those replaced that `replacement` has another name for.
pub fn replace_cells<'a>(line: &str, replacement: impl Fn(&str) -> Option<&'a str>) -> String {
    let mut replaced = String::new();
    for part in line.split_inclusive(is_separator) {
        let cell = part.trim_end_matches(is_separator);
        replaced.extend([replacement(cell).unwrap_or(cell), &part[cell.len()..]]);
    }
    replaced
}

impl TryFrom<Vec<String>> for Grid {
    type Error = Message;

    fn try_from(lines: Vec<String>) -> Result<Self, Message> {
        let cells: Vec<Vec<&str>> = lines
            .iter()
            .map(|line| cells(line).collect())
            .filter(|row: &Vec<_>| !row.is_empty())
            .collect();
        let width =
            cells.first().ok_or(message!("a screen needs at least one row of panels"))?.len();
        if let Some(row) = cells.iter().position(|row| row.len() != width) {
            let count = cells[row].len();
            return Err(message!(
                "row {} has {count} cells and row 1 has {width}: repeat a name to widen its panel",
                row + 1,
                count,
                width
            ));
        }
        if width.max(cells.len()) > MAX_TRACKS {
            return Err(message!(
                "a screen may have at most {MAX_TRACKS} rows and {MAX_TRACKS} columns",
                MAX_TRACKS
            ));
        }
        let mut places: Vec<(Name, [usize; 4])> = Vec::new();
        for (row, line) in cells.iter().enumerate() {
            for (column, cell) in line.iter().enumerate().filter(|(_, cell)| **cell != ".") {
                match places.iter_mut().find(|(name, _)| **name == **cell) {
                    Some((_, [_, left, bottom, right])) => {
                        *left = column.min(*left);
                        *bottom = row + 1;
                        *right = (column + 1).max(*right);
                    }
                    None => places.push((cell.parse()?, [row, column, row + 1, column + 1])),
                }
            }
        }
        for (name, [top, left, bottom, right]) in &places {
            if !cells[*top..*bottom]
                .iter()
                .all(|line| line[*left..*right].iter().all(|cell| **cell == **name))
            {
                return Err(message!("the cells of {name} do not form a rectangle", name));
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
        let mut places = self.places.clone();
        for (_, [top, left, bottom, right]) in &mut places {
            std::mem::swap(top, left);
            std::mem::swap(bottom, right);
        }
        Self { columns: self.rows.clone(), rows: self.columns.clone(), places }
    }
}

crate::base::schema::schemas! {
    Grid: { "type": "array", "items": { "type": "string" }, "maxItems": MAX_TRACKS },
}
