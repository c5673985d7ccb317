//! The console's document written out as TOML, so that one parser checks both it and the file.
//! Each place in the text leads back to a path in the document.

use serde_json::Value as Json;

use super::wall::Document;

pub struct Spelled {
    /// It starts with blanks, so that no span in it is also one in the file.
    pub text: String,
    /// In the text's order.
    places: Vec<Place>,
}

pub struct Place {
    start: usize,
    pub path: Vec<String>,
    /// As against the value.
    pub is_name: bool,
}

impl Spelled {
    /// Leaves out what the `file` overrules, and every null.
    pub fn new(document: &Document, file: &Document, start: usize) -> Self {
        let mut spelled = Self { text: " ".repeat(start), places: Vec::new() };
        for (name, value) in &document.0 {
            spelled.entry(&mut Vec::new(), (name, true), value, file, "\n");
        }
        spelled
    }

    pub fn place_at(&self, offset: usize) -> Option<&Place> {
        self.places.iter().rev().find(|place| place.start <= offset)
    }

    fn entry(
        &mut self,
        path: &mut Vec<String>,
        (name, is_named): (&str, bool),
        value: &Json,
        file: &Document,
        end: &str,
    ) {
        path.push(name.to_owned());
        if !value.is_null() && !file.overrules(path, value) {
            if is_named {
                self.mark(path, true);
                self.text += &(quoted(name) + " = ");
            }
            self.mark(path, false);
            self.value(path, value, file);
            self.text += end;
        }
        path.pop();
    }

    fn value(&mut self, path: &mut Vec<String>, value: &Json, file: &Document) {
        match value {
            Json::Object(fields) => {
                self.text.push('{');
                for (name, field) in fields {
                    self.entry(path, (name, true), field, file, ",");
                }
                self.close('}');
            }
            Json::Array(items) => {
                self.text.push('[');
                for (index, item) in items.iter().enumerate() {
                    self.entry(path, (&index.to_string(), false), item, file, ",");
                }
                self.close(']');
            }
            Json::String(text) => self.text += &quoted(text),
            plain => self.text += &plain.to_string(),
        }
    }

    fn mark(&mut self, path: &[String], is_name: bool) {
        self.places.push(Place { start: self.text.len(), path: path.to_vec(), is_name });
    }

    fn close(&mut self, bracket: char) {
        self.text.truncate(self.text.trim_end_matches(',').len());
        self.text.push(bracket);
    }
}

/// TOML has JSON's escapes, and needs one more.
fn quoted(text: &str) -> String {
    Json::from(text).to_string().replace('\x7f', "\\u007f")
}
