//! Stored bytes into cells and rows, with a tally of the memory that they take.

use std::sync::Arc;

use serde_json::Value as Json;

use super::read_as::located;
use crate::base::{Encoding, Message, java, message};
use crate::decode::{
    MAX_UNPACKED_BYTES, UNKNOWN_BINARY, UnpackFault, hyperloglog, json_fault, stored_json, unpacked,
};
use crate::rows::{Row, text_of};
use crate::sources::contents::{MAX_WEIGHT, Part};

/// About what a cell takes in memory, without its text.
pub const CELL_BYTES: usize = 150;
/// What a member of a GEO set has beside its name: `lon`, `lat` and, under a pattern, `key`.
const PLACE_CELLS: usize = 3;
/// The most bytes of UTF-8 that one byte of another encoding becomes.
const MOST_GROWTH: usize = 3;

/// Parses the items of one read.
pub struct Parser {
    encoding: Encoding,
    /// About what all that it has parsed takes in memory.
    pub weight: usize,
    /// Why each field that `fields` lacks was left out.
    lost_fields: Vec<Message>,
}

/// A stored item's row, or why it has none.
#[derive(Clone)]
pub struct Parsed {
    pub row: Result<Arc<Row>, Message>,
    /// How many fields the row lacks, and why it lacks the first.
    pub lost_fields: Option<(usize, Message)>,
}

impl Parsed {
    pub fn add_to(&self, part: &mut Part) {
        match &self.row {
            Ok(row) => Arc::make_mut(&mut part.rows).push(row.clone()),
            Err(reason) => {
                part.lost_rows += 1;
                part.note_unreadable(1, || reason.clone());
            }
        }
        if let Some((count, reason)) = &self.lost_fields {
            part.note_unreadable(*count, || message!("in a row's field, {reason}", reason));
        }
    }
}

impl Parser {
    pub fn new(encoding: Encoding) -> Self {
        Self { encoding, weight: 0, lost_fields: Vec::new() }
    }

    /// A parser with the same encoding, and a tally of its own.
    pub fn another(&self) -> Self {
        Self::new(self.encoding)
    }

    /// Ends the parsing of one item.
    pub fn finish(&mut self, row: Result<Row, Message>) -> Parsed {
        let lost = std::mem::take(&mut self.lost_fields);
        let lost_fields =
            lost.first().filter(|_| row.is_ok()).map(|first| (lost.len(), first.clone()));
        Parsed { row: row.map(Arc::new), lost_fields }
    }

    /// The error says why it cannot be read.
    pub fn value(&mut self, bytes: &[u8]) -> Result<Json, Message> {
        let bytes = &*unpacked(bytes).map_err(|fault| {
            // Otherwise a list of many such items would keep a reader busy for minutes.
            if fault == UnpackFault::TooLarge {
                self.weight += MAX_UNPACKED_BYTES;
            }
            let cause = fault.cause();
            message!("an item is {cause}", cause)
        })?;
        let is_object = java::is_object(bytes);
        let expected = match is_object {
            true => bytes.len() + CELL_BYTES,
            false if hyperloglog::is_hyperloglog(bytes) => CELL_BYTES,
            false => self.text_weight(bytes),
        };
        self.weight += expected;
        if expected > MAX_WEIGHT {
            return Err(too_heavy(message!("an item")));
        }
        let json = stored_json(bytes, self.encoding)
            .map_err(|cause| message!("an item is {cause}", cause))?;
        // Its bytes do not tell, since Java writes a class's field names and a shared object only once.
        if is_object {
            self.weight += weight_of(&json).saturating_sub(expected);
        }
        match json.as_str().and_then(json_fault) {
            Some(fault) => Err(message!("an item starts like JSON, but is {fault}", fault)),
            None => Ok(json),
        }
    }

    /// `value`, for all that a key of the type string holds.
    pub fn string(&mut self, bytes: &[u8]) -> Result<Json, Message> {
        self.value(bytes).map_err(|reason| {
            match reason == message!("an item is {cause}", UNKNOWN_BINARY) {
                true => message!("{reason}; if SETBIT wrote it, set read_as = \"bitmap\"", reason),
                false => reason,
            }
        })
    }

    /// A member of a GEO set.
    pub fn place(&mut self, member: &[u8], score: f64) -> Result<Row, Message> {
        self.weight += PLACE_CELLS * CELL_BYTES;
        located(self.value(member)?, score)
    }

    /// A field's name, through any serializer.
    pub fn name(&mut self, bytes: &[u8]) -> Result<String, Message> {
        let name = self.value(bytes).map(|name| text_of(&name).into_owned());
        // It shares its value's cell.
        self.weight -= CELL_BYTES;
        name
    }

    /// The fields of a hash or of a stream's entry. A field that cannot be read costs only itself.
    pub fn fields(&mut self, pairs: &[(Vec<u8>, Vec<u8>)]) -> Result<Vec<(String, Json)>, Message> {
        let before = self.weight;
        let mut fields = Vec::new();
        for (name, value) in pairs {
            match self.name(name).and_then(|name| Ok((name, self.value(value)?))) {
                Ok(field) => fields.push(field),
                Err(reason) => self.lost_fields.push(reason),
            }
            if self.weight - before > MAX_WEIGHT {
                return Err(too_heavy(message!("a row")));
            }
        }
        match self.lost_fields.first() {
            Some(reason) if fields.is_empty() => Err(reason.clone()),
            _ => Ok(fields),
        }
    }

    fn text_weight(&self, bytes: &[u8]) -> usize {
        let growth = if self.encoding.is_utf8() { 1 } else { MOST_GROWTH };
        let commas = bytes.iter().filter(|byte| **byte == b',').count();
        bytes.len() * growth + CELL_BYTES * (1 + commas)
    }
}

/// About what it takes in memory.
pub fn weight_of(json: &Json) -> usize {
    CELL_BYTES
        + match json {
            Json::String(text) => text.len(),
            Json::Array(items) => items.iter().map(weight_of).sum(),
            Json::Object(fields) => {
                fields.iter().map(|(name, cell)| name.len() + weight_of(cell)).sum()
            }
            _ => 0,
        }
}

fn too_heavy(what: Message) -> Message {
    message!("{what} would take over {} MiB once parsed", what, MAX_WEIGHT >> 20)
}
