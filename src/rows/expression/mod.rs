//! The arithmetic of `compute`: `+ - * /`, brackets, numbers and fields.
//!
//! It is parsed here and not by a crate, since it must take Chinese names and signs, have no
//! functions, name a mistake's place in both languages, and round sums as decimal numbers need.

mod parser;
#[cfg(test)]
mod tests;

use super::Field;
use super::number::plain;

/// A float holds this many decimal digits for certain.
const SURE_DIGITS: f64 = 15.0;

/// A parsed expression. Parsing limits its depth.
#[derive(Clone, Debug, PartialEq)]
pub enum Expression {
    Number(f64),
    Field(Field),
    Operation(Box<Operation>),
}

/// Two expressions with a sign between them.
#[derive(Clone, Debug, PartialEq)]
pub struct Operation {
    left: Expression,
    operator: Operator,
    right: Expression,
}

/// One of the four signs.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
}

impl Expression {
    /// `None` if an input is missing, or on a division by zero.
    pub fn evaluate(&self, input: &impl Fn(&Field) -> Option<f64>) -> Option<f64> {
        let Operation { left, operator, right } = match self {
            Self::Number(number) => return Some(*number),
            Self::Field(field) => return input(field),
            Self::Operation(operation) => &**operation,
        };
        let left = left.evaluate(input)?;
        let right = right.evaluate(input)?;
        let result = match operator {
            Operator::Add => sum(left, right),
            Operator::Subtract => sum(left, -right),
            Operator::Multiply => left * right,
            Operator::Divide => left / right,
        };
        Some(result).filter(|result| result.is_finite())
    }

    /// The fields that it names, in their order. One may come twice.
    pub fn fields(&self) -> Vec<&Field> {
        match self {
            Self::Number(_) => Vec::new(),
            Self::Field(field) => vec![field],
            Self::Operation(operation) => {
                [operation.left.fields(), operation.right.fields()].concat()
            }
        }
    }

    pub fn rename(&mut self, old: &Field, new: &Field) {
        match self {
            Self::Field(field) if field.is_like(old) => *field = new.clone(),
            Self::Operation(operation) => {
                operation.left.rename(old, new);
                operation.right.rename(old, new);
            }
            Self::Field(_) | Self::Number(_) => {}
        }
    }

    /// The power to which it grows, given that of each field: 2 for `price * count`, and 0 for a ratio.
    pub fn degree(&self, of_field: &impl Fn(&Field) -> i32) -> i32 {
        let Operation { left, operator, right } = match self {
            Self::Number(_) => return 0,
            Self::Field(field) => return of_field(field),
            Self::Operation(operation) => &**operation,
        };
        match operator {
            Operator::Add | Operator::Subtract => left.degree(of_field).max(right.degree(of_field)),
            Operator::Multiply => left.degree(of_field) + right.degree(of_field),
            Operator::Divide => left.degree(of_field) - right.degree(of_field),
        }
    }

    /// The same however it was typed. It is part of a recorded series' name.
    pub fn canonical(&self) -> String {
        match self {
            Self::Number(number) => plain(*number),
            Self::Field(field) => format!("`{field}`"),
            Self::Operation(operation) => {
                let Operation { left, operator, right } = &**operation;
                let sign = ["+", "-", "*", "/"][*operator as usize];
                format!("({}{sign}{})", left.canonical(), right.canonical())
            }
        }
    }

    fn of(left: Self, operator: Operator, right: Self) -> Self {
        Self::Operation(Box::new(Operation { left, operator, right }))
    }
}

/// 100000.3 − 100000.1 is 0.2 only to the digits that its terms have.
fn sum(left: f64, right: f64) -> f64 {
    let sum = left + right;
    if sum.fract() == 0.0 {
        return sum;
    }
    let whole_digits = left.abs().max(right.abs()).log10().floor() + 1.0;
    let decimals = (SURE_DIGITS - whole_digits).clamp(0.0, 300.0) as usize;
    format!("{sum:.decimals$}").parse().unwrap_or(sum)
}
