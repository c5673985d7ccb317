//! Java's numbers. A fraction becomes text, so that it keeps its digits.

use std::fmt::Display;

use serde_json::Value as Json;

use super::input::Input;
use super::object::{Layer, MISSHAPEN};
use super::value::{Shape, Value};
use super::{Fault, Result};
use crate::base::message;

/// Of a `BigInteger`, and on either side of a `BigDecimal`'s point. Printing one takes quadratic time.
pub const MAX_DIGITS: usize = 400;

pub fn primitive(letter: u8, input: &mut Input) -> Result<Json> {
    Ok(match letter {
        b'Z' => (input.u8()? != 0).into(),
        b'B' => input.i8()?.into(),
        b'S' => i16::from_be_bytes(input.array()?).into(),
        b'I' => input.i32()?.into(),
        b'J' => input.i64()?.into(),
        b'F' => fraction(f32::from_be_bytes(input.array()?)),
        b'D' => fraction(f64::from_be_bytes(input.array()?)),
        b'C' => String::from_utf16_lossy(&[input.u16()?]).into(),
        _ => return Err(Fault::Damaged(message!("a field of an unknown type"))),
    })
}

pub fn number(layer: &Layer) -> Result<Option<Value>> {
    Ok(Some(match layer.class.name() {
        "java.lang.Byte"
        | "java.lang.Short"
        | "java.lang.Integer"
        | "java.lang.Long"
        | "java.lang.Float"
        | "java.lang.Double"
        | "java.util.concurrent.atomic.AtomicInteger"
        | "java.util.concurrent.atomic.AtomicLong"
        | "java.util.concurrent.atomic.LongAdder$SerializationProxy"
        | "java.util.concurrent.atomic.DoubleAdder$SerializationProxy" => {
            layer.field("value")?.clone()
        }
        "java.math.BigInteger" => Value::plain(big_integer(layer)?),
        "java.math.BigDecimal" => Value::plain(big_decimal(layer)?),
        _ => return Ok(None),
    }))
}

/// The shortest digits that mean this very float, so `21.3f` is not 21.299999237.
fn fraction(number: impl Display + Into<f64>) -> Json {
    match number.to_string() {
        _ if !number.into().is_finite() => Json::Null,
        digits if digits.contains('.') => digits.into(),
        digits => (digits + ".0").into(),
    }
}

fn big_integer(layer: &Layer) -> Result<Json> {
    let Shape::Bytes(magnitude) = layer.field("magnitude")?.shape() else { return Err(MISSHAPEN) };
    // A byte is worth over two digits.
    if magnitude.len() > MAX_DIGITS / 2 {
        return Err(Fault::TooManyDigits);
    }
    const BILLION: u64 = 1_000_000_000;
    let mut lowest_first = vec![0];
    for byte in magnitude {
        let mut carry = u64::from(*byte);
        for group in &mut lowest_first {
            let sum = *group * 256 + carry;
            *group = sum % BILLION;
            carry = sum / BILLION;
        }
        lowest_first.extend((carry > 0).then_some(carry));
    }
    let digits: String = lowest_first.iter().rev().map(|group| format!("{group:09}")).collect();
    whole(if layer.integer("signum")? < 0 { "-" } else { "" }, &digits)
}

fn big_decimal(layer: &Layer) -> Result<Json> {
    let unscaled = match layer.field("intVal")?.as_plain() {
        Some(Json::Number(number)) => number.to_string(),
        Some(Json::String(text)) if text.is_ascii() && text.len() <= MAX_DIGITS + 1 => text.clone(),
        _ => return Err(MISSHAPEN),
    };
    let (sign, digits) = unscaled.split_at(unscaled.starts_with('-').into());
    let scale = layer.integer("scale")?;
    match scale.unsigned_abs() as usize {
        places if places > MAX_DIGITS => Err(Fault::TooManyDigits),
        zeros if scale <= 0 => whole(sign, &format!("{digits}{}", "0".repeat(zeros))),
        places => {
            let padded = format!("{digits:0>width$}", width = places + 1);
            let (before, after) = padded.split_at(padded.len() - places);
            Ok(format!("{sign}{before}.{after}").into())
        }
    }
}

/// As text if it is beyond a `long`.
fn whole(sign: &str, digits: &str) -> Result<Json> {
    match digits.trim_start_matches('0') {
        "" => Ok(0.into()),
        digits if digits.len() > MAX_DIGITS => Err(Fault::TooManyDigits),
        digits => {
            let text = format!("{sign}{digits}");
            Ok(text.parse::<i64>().map_or(text.into(), Json::from))
        }
    }
}
