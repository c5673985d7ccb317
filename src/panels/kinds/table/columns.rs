//! A table's columns: as the user set them, or guessed from the rows.

use std::{borrow::Cow, fmt, sync::Arc};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{
    Deserialize, Deserializer, Error, MapAccess, Visitor, value::MapAccessDeserializer,
};
use serde_json::Value as Json;

use crate::base::message;
use crate::decode::Decoder;
use crate::panels::Query;
use crate::panels::comparison::{Against, CHANGE, PREVIOUS};
use crate::panels::goal::NumberOrField;
use crate::panels::view::LimitedField;
use crate::rows::{
    Field, Format, Row, Shape, Style, is_id, measured_value, number_in, styled, text_of,
};
use crate::store;

pub const MAX_COLUMNS: usize = 8;
const MAX_CANDIDATES: usize = 100;

styled! {
    /// A field, with its heading, formats and limits.
    #[derive(Clone)]
    pub struct Column {
        field: Field,
        heading: Option<String>,
        min: Option<NumberOrField>,
        max: Option<NumberOrField>,
        target: Option<NumberOrField>,
    }
}

/// A column as the settings have it: a field's name, or a table.
pub struct ColumnSetting(pub Column);

impl JsonSchema for ColumnSetting {
    fn schema_name() -> Cow<'static, str> {
        "ColumnOrField".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let column = generator.subschema_for::<Column>();
        let field = generator.subschema_for::<Field>();
        json_schema!({ "anyOf": [column, field] })
    }
}

impl Column {
    /// Whether it shows this field of the row, however each of the two is spelt.
    pub fn is_of(&self, field: &Field, row: &Row) -> bool {
        row.get(&self.field)
            .zip(row.get(field))
            .is_some_and(|(own, other)| std::ptr::eq(own, other))
    }

    /// Whether every cell that it shows of these rows is a number.
    pub fn is_numeric(&self, rows: &[Arc<Row>], decoder: &Decoder) -> bool {
        let is_amount = |cell| {
            let text = || self.style.show(cell, decoder).text.replace(',', "");
            let is_short_form =
                matches!(self.style.format, Some(Format::Compact | Format::Duration));
            number_in(cell).is_some()
                && (is_short_form || text().trim_end_matches('%').parse::<f64>().is_ok())
        };
        let mut cells = cells(rows, &self.field).peekable();
        cells.peek().is_some() && cells.all(is_amount)
    }

    /// Whether it shows `name`, which is one of the fields that `compare` adds.
    pub fn is_compared(&self, name: &str, query: &Query) -> bool {
        Against::of(query).is_some() && self.field.name().eq_ignore_ascii_case(name)
    }

    /// Whether it shows the panel's `field`, however it names that.
    pub fn is_of_value(&self, rows: &[Arc<Row>], query: &Query) -> bool {
        let field = query.field();
        let name = self.field.name();
        let is_same_cell = |row: &Arc<Row>| {
            self.is_of(&field, row)
                || (row.shape == Shape::Array && (field.name(), name) == ("value", "1"))
        };
        let is_reduced = query.steps.reduce.is_some() && name == "value";
        self.field == field || is_reduced || rows.iter().any(is_same_cell)
    }

    pub fn limited(&self) -> LimitedField<'_> {
        LimitedField { field: &self.field, style: &self.style }
    }
}

impl From<Field> for Column {
    fn from(field: Field) -> Self {
        Self { field, heading: None, min: None, max: None, target: None, style: Style::default() }
    }
}

impl<'de> Deserialize<'de> for ColumnSetting {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        /// Takes either spelling of a column.
        struct NameOrTable;
        impl<'de> Visitor<'de> for NameOrTable {
            type Value = Column;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                let wanted = message!(
                    "a field's name, or a table such as {example}",
                    r#"{ field = "price", decimals = 2 }"#
                );
                write!(f, "{wanted}")
            }

            fn visit_str<E: Error>(self, name: &str) -> Result<Column, E> {
                Ok(Field::from(name).into())
            }

            fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Column, A::Error> {
                Column::deserialize(MapAccessDeserializer::new(table))
            }
        }
        // Only an input that is told the fields can take their names in any spelling.
        input
            .deserialize_struct("Column", crate::base::field_names::<Column>(), NameOrTable)
            .map(Self)
    }
}

fn cells<'a>(rows: &'a [Arc<Row>], field: &'a Field) -> impl Iterator<Item = &'a Json> + Clone {
    rows.iter().filter_map(|row| row.get(field))
}

/// Whether a field holds ids or links, which tell a passer-by nothing and may be private.
pub fn is_id_or_link(field: &Field, rows: &[Arc<Row>]) -> bool {
    let is_link = |cell: &&Json| {
        cell.as_str().is_some_and(|text| text.contains("://") && !text.trim().contains(' '))
    };
    let is_title = ["title", "name"].contains(&field.name());
    is_id(field.name())
        || (!is_title
            && cells(rows, field).filter(is_link).count() * 2 > cells(rows, field).count())
}

/// Whether `compare` has added the field of this name, which is then never guessed.
pub fn is_added(name: &str, query: &Query) -> bool {
    Against::of(query).is_some() && [PREVIOUS, CHANGE].contains(&name)
}

/// The first `most` fields that a passer-by could read: no ids, links or class names.
pub fn guess(rows: &[Arc<Row>], most: usize, query: &Query) -> Vec<Field> {
    let mut fields: Vec<Field> = Vec::new();
    let objects = rows.iter().filter(|row| row.shape == Shape::Object);
    for row in objects {
        // Where the fields of a wrapped value have joined the row, it would show twice.
        let shows_wrapped = !row.has(&"value".into());
        for (name, cell) in row.fields() {
            let cell = measured_value(cell).filter(|_| shows_wrapped).unwrap_or(cell);
            let is_new =
                fields.len() < MAX_CANDIDATES && fields.iter().all(|known| known.name() != name);
            if is_new && !is_added(name, query) && !cell.is_object() && !cell.is_array() {
                fields.push(name[..].into());
            }
        }
    }
    if !fields.iter().all(|field| is_id_or_link(field, rows)) {
        fields.retain(|field| !is_id_or_link(field, rows));
    }
    fields.sort_by_key(|field| !["title", "name"].contains(&field.name()));
    fields.truncate(most);
    fields
}

/// The panel's own formats and limits are those of its `field`.
pub fn with_panels_style(mut column: Column, rows: &[Arc<Row>], query: &Query) -> Column {
    if column.is_of_value(rows, query) {
        column.style = column.style.or(&query.style);
    }
    column
}

/// Under `compare`, the change has a column unless one is set, and the earlier value is written as
/// the value is. It has none of the value's limits, since it is past.
pub fn add_comparison(
    columns: &mut Vec<Column>,
    rows: &[Arc<Row>],
    query: &Query,
) -> store::Result<()> {
    if Against::of(query).is_none() || columns.is_empty() {
        return Ok(());
    }
    let hides_value =
        |one: &Column| one.style.format == Some(Format::Mask) && one.is_of_value(rows, query);
    if columns.iter().any(hides_value) {
        let reason = message!("`compare` would give away the numbers that `mask` hides");
        return Err(store::Error::new(store::Cause::WrongType, reason));
    }
    let place = columns.iter().position(|column| column.is_of_value(rows, query));
    let Style { unit, decimals, scale, format, .. } =
        place.map_or(&query.style, |place| &columns[place].style).clone();
    let format = format.filter(|format| *format != Format::Bar);
    let formats = Style { unit, decimals, scale, format, ..Style::default() };
    for column in columns.iter_mut() {
        if column.is_compared(PREVIOUS, query) {
            column.style = column.style.or(&formats);
        } else if column.is_compared(CHANGE, query) {
            // For its alarms.
            column.style.format.get_or_insert(Format::Percent);
        }
    }
    if !columns.iter().any(|column| column.is_compared(CHANGE, query)) {
        columns.insert(place.map_or(columns.len(), |place| place + 1), Field::from(CHANGE).into());
    }
    Ok(())
}

/// A column of epoch times is shown as dates, unless the user has said how to show it.
pub fn with_guessed_format(mut column: Column, rows: &[Arc<Row>], decoder: &Decoder) -> Column {
    let name = column.field.name();
    let lower = name.to_lowercase();
    let sounds_like_time = ["time", "date", "created", "updated", "时间", "日期"]
        .iter()
        .any(|word| lower.contains(word))
        || ["ts", "at", "when", "start", "end", "due"].contains(&&lower[..])
        || name.ends_with("At")
        || lower.ends_with("_at");
    let sounds_like_serial =
        is_id(name) || ["no", "num", "number", "code", "号"].iter().any(|end| lower.ends_with(end));
    let is_epoch = |cell: &Json| {
        let text = text_of(cell);
        let is_likely = sounds_like_time
            || (text.len() == 13
                && text.starts_with('1')
                && !sounds_like_serial
                && lower != "value");
        is_likely && text.parse::<f64>().is_ok() && decoder.time(cell).is_some()
    };
    let given: Vec<_> =
        cells(rows, &column.field).filter(|cell| !matches!(&*text_of(cell), "" | "0")).collect();
    let holds_epochs = !given.is_empty() && given.into_iter().all(is_epoch);
    if holds_epochs && !column.style.rewrites() && column.style.unit.is_none() {
        column.style.format = Some(Format::Datetime);
    }
    column
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_columns_that_people_can_read_are_guessed() {
        let link = "https://example.com/a";
        for (rows, expected) in [
            (
                json!([{ "id": 1, "price": 2, "title": "Tea", "@class": "x", "tags": [] }]),
                "title price",
            ),
            (json!([{ "title": link, "n": 1 }, { "title": "Tea" }]), "title n"),
            (json!([{ "note": format!("See {link}"), "url": link, "n": 1 }]), "note n"),
            (json!([{ "a": link, "b": 1 }, { "a": "x" }, { "a": "y" }]), "a b"),
            (json!([{ "orderId": 1, "url": link }]), "orderId url"),
            (json!([{ "b": 1 }, "text", ["cell"], { "a": 1, "b": 2, "c": 3, "d": 4 }]), "b a c"),
        ] {
            let rows: Vec<_> =
                rows.as_array().unwrap().iter().cloned().map(Row::of).map(Arc::new).collect();
            assert_eq!(
                Vec::from_iter(guess(&rows, 3, &Query::default()).iter().map(Field::name))
                    .join(" "),
                expected
            );
        }
    }
}
