//! The `compute` step: fields that are worked out from a row's other fields.

use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, MapAccess, Visitor};
use serde_json::Value as Json;

use super::expression::Expression;
use super::number::plain;
use super::{Field, Row};
use crate::base::{Message, ensure, message, parse_text};

const MOST_OUTPUTS: usize = 8;
/// A result with more decimals than this has been divided, and nobody wants them all.
const MOST_EXACT_DECIMALS: usize = 6;

/// The fields that `compute` sets, in the order in which they are worked out. Empty with none.
#[derive(Clone, Debug, Default)]
pub struct Formula(Vec<Output>);

/// One computed field.
#[derive(Clone, Debug)]
struct Output {
    field: Field,
    expression: Expression,
}

impl Formula {
    /// Puts each output after those that it uses, since a table's entries have no order.
    fn ordered(mut waiting: Vec<Output>) -> Result<Self, Message> {
        ensure!(waiting.len() <= MOST_OUTPUTS, "`compute` may add at most {} fields", MOST_OUTPUTS);
        let mut ordered = Vec::new();
        while !waiting.is_empty() {
            let is_ready = |one: &Output| !waiting.iter().any(|other| one.uses_result_of(other));
            let next = waiting.iter().position(is_ready).ok_or_else(|| {
                message!(
                    "`{name}` and another computed field need each other",
                    waiting[0].field.name()
                )
            })?;
            ordered.push(waiting.remove(next));
        }
        Ok(Self(ordered))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn sets(&self, field: &Field) -> bool {
        self.0.iter().any(|output| output.field.is_like(field))
    }

    /// Makes `value` mean this field, both as an input and as an output.
    pub fn take_value_from(&mut self, field: &Field) {
        let value = Field::from("value");
        for output in &mut self.0 {
            output.expression.rename(&value, field);
            if output.field.is_like(&value) {
                output.field = field.clone();
            }
        }
    }

    /// The fields that it takes from a row, each once.
    pub fn inputs(&self) -> Vec<Field> {
        let all = self.0.iter().flat_map(|output| self.inputs_of(&output.field));
        Field::distinct(all)
    }

    /// The fields of a row that decide this one: itself, unless it is computed.
    pub fn inputs_of(&self, field: &Field) -> Vec<Field> {
        let mut needed = vec![field.clone()];
        for Output { field, expression } in self.0.iter().rev() {
            if needed.extract_if(.., |one| one.is_like(field)).count() > 0 {
                needed.extend(expression.fields().into_iter().cloned());
            }
        }
        Field::distinct(needed)
    }

    /// Whether any output grows faster than the inputs that `counts` picks, as a product does.
    pub fn multiplies(&self, counts: &impl Fn(&Field) -> bool) -> bool {
        let mut degrees = Vec::new();
        for output in &self.0 {
            let degree = output.expression.degree(&|field| {
                let mut earlier = self.0.iter().zip(&degrees);
                let found = earlier.find(|(earlier, _)| earlier.field.is_like(field));
                found.map_or_else(|| counts(field).into(), |(_, degree)| *degree)
            });
            degrees.push(degree);
        }
        degrees.into_iter().any(|degree| degree > 1)
    }

    /// A field's number, which is its input's unless it is computed.
    pub fn evaluate(&self, field: &Field, input: impl Fn(&Field) -> Option<f64>) -> Option<f64> {
        let results = self.results(&input);
        let place = self.0.iter().position(|output| output.field.is_like(field));
        place.map_or_else(|| input(field), |place| results[place])
    }

    /// Adds the outputs to a row. One with no number is null.
    pub fn applied_to(&self, row: Row, input: impl Fn(&Row, &Field) -> Option<f64>) -> Row {
        let outputs = self.0.iter().zip(self.results(&|field| input(&row, field)));
        outputs.fold(row, |row, (output, number)| row.with_cell(&output.field, number_cell(number)))
    }

    fn results(&self, input: &impl Fn(&Field) -> Option<f64>) -> Vec<Option<f64>> {
        let mut results = Vec::new();
        for output in &self.0 {
            let result = output.expression.evaluate(&|field| {
                let mut earlier = self.0.iter().zip(&results);
                let found = earlier.find(|(earlier, _)| earlier.field.is_like(field));
                found.map_or_else(|| input(field), |(_, result)| *result)
            });
            results.push(result);
        }
        results
    }

    /// The same however it was typed. It is part of a recorded series' name.
    pub fn canonical(&self) -> Vec<String> {
        let text = |output: &Output| format!("{}={}", output.field, output.expression.canonical());
        self.0.iter().map(text).collect()
    }
}

impl Output {
    /// Its own name in its expression means what the row had there.
    fn uses_result_of(&self, other: &Self) -> bool {
        self.field != other.field
            && self.expression.fields().iter().any(|field| field.is_like(&other.field))
    }
}

/// A number that keywall has worked out. One that comes out even keeps all of its digits, and any
/// other is shown as an average is.
pub fn number_cell(number: Option<f64>) -> Json {
    let Some(digits) = number.map(plain) else { return Json::Null };
    match digits.split_once('.') {
        Some((_, fraction)) if fraction.len() > MOST_EXACT_DECIMALS => {
            digits.parse::<f64>().ok().into()
        }
        _ => digits.into(),
    }
}

/// An expression as a setting, so that a mistake in it is placed at its own line.
struct Written(Expression);

impl<'de> Deserialize<'de> for Written {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        parse_text(input).map(Self)
    }
}

impl<'de> Deserialize<'de> for Formula {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        /// Takes either form of the setting.
        struct TextOrTable;

        impl<'de> Visitor<'de> for TextOrTable {
            type Value = Formula;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                let wanted = message!("an expression such as {example}", "\"good/total\"");
                write!(f, "{wanted}")
            }

            fn visit_str<E: Error>(self, text: &str) -> Result<Formula, E> {
                let expression = text.parse().map_err(E::custom)?;
                Ok(Formula(vec![Output { field: "value".into(), expression }]))
            }

            fn visit_map<A: MapAccess<'de>>(self, mut table: A) -> Result<Formula, A::Error> {
                let mut outputs = Vec::new();
                while let Some((name, Written(expression))) = table.next_entry::<String, _>()? {
                    outputs.push(Output { field: name.as_str().into(), expression });
                }
                Formula::ordered(outputs).map_err(A::Error::custom)
            }
        }

        input.deserialize_any(TextOrTable)
    }
}

crate::base::schema::schemas! {
    Formula: {
        "format": "formula",
        "anyOf": [{ "type": "string" }, { "type": "object", "additionalProperties": { "type": "string" } }],
    },
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::rows::number_in;

    #[test]
    fn an_output_may_use_another_in_any_order() {
        let written =
            json!({ "yield": "good / Total", "total": "good + scrap", "good": "good * 2" });
        let formula = Formula::deserialize(written).unwrap();
        assert_eq!(formula.inputs_of(&"yield".into()), ["scrap", "good"].map(Field::from));
        let row = Row::of(json!({ "good": "3", "scrap": "2" }));
        let row = formula.applied_to(row, |row, field| number_in(row.get(field)?));
        let cells = ["good", "total", "yield"].map(|name| row.get(&name.into()).cloned());
        assert_eq!(json!(cells), json!(["6", "8", "0.75"]));
    }

    #[test]
    fn outputs_that_need_each_other_are_refused() {
        let mistake = Formula::deserialize(json!({ "a": "b + 1", "b": "a + 1" })).unwrap_err();
        assert!(mistake.to_string().contains("need each other"), "{mistake}");
    }
}
