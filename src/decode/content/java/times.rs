//! Java's dates and times, as ISO 8601. An instant has an offset, and a local time has none.

use jiff::{SignedDuration, Timestamp, tz::Offset};
use serde_json::Value as Json;

use super::Result;
use super::input::Input;
use super::object::{Layer, MISSHAPEN};

const NANOS_PER_SECOND: i64 = 1_000_000_000;
/// After 400 years the calendar repeats.
const CYCLE_SECONDS: i64 = 146_097 * 86_400;

/// The time in a layer, if its class is one for times. `subclasses` are the layers below it.
pub fn time(layer: &Layer, subclasses: &[Layer]) -> Result<Option<Json>> {
    let of_millis =
        |ms: i64, nanos| instant(ms.div_euclid(1000), ms.rem_euclid(1000) * 1_000_000 + nanos);
    Ok(Some(match layer.class.name() {
        "java.util.Date" => {
            let precise =
                subclasses.first().filter(|subclass| subclass.class.name() == "java.sql.Timestamp");
            let nanos = precise.map_or(Ok(0), |subclass| subclass.integer("nanos"))?;
            of_millis(layer.input().i64()?, nanos.clamp(0, NANOS_PER_SECOND - 1))?.into()
        }
        "java.util.Calendar" => of_millis(layer.integer("time")?, 0)?.into(),
        "java.time.Ser" => java_time(&mut layer.input())?,
        _ => return Ok(None),
    }))
}

/// One class writes all of `java.time`, and starts with the type's number.
fn java_time(input: &mut Input) -> Result<Json> {
    Ok(Json::String(match input.u8()? {
        1 => {
            let whole = SignedDuration::from_secs(input.i64()?);
            let fraction = SignedDuration::from_nanos(input.i32()?.into());
            whole.checked_add(fraction).ok_or(MISSHAPEN)?.to_string()
        }
        2 => instant(input.i64()?, input.i32()?.into())?,
        3 => date(input)?,
        4 => time_of_day(input)?,
        5 => format!("{}T{}", date(input)?, time_of_day(input)?),
        // A `ZonedDateTime` goes on to name its zone, which does not change the instant.
        6 | 10 => format!("{}T{}{}", date(input)?, time_of_day(input)?, offset(input)?),
        7 => input.text()?.into_owned(),
        8 => offset(input)?,
        9 => time_of_day(input)? + &offset(input)?,
        11 => return Ok(input.i32()?.into()),
        12 => format!("{}-{:02}", year(input.i32()?.into()), input.u8()?),
        13 => format!("--{:02}-{:02}", input.u8()?, input.u8()?),
        14 => format!("P{}Y{}M{}D", input.i32()?, input.i32()?, input.i32()?),
        _ => return Err(MISSHAPEN),
    }))
}

/// Programs write the year 9999 or `Long.MAX_VALUE` for "never", which lie past jiff's last day.
fn instant(seconds: i64, nanos: i64) -> Result<String> {
    let seconds = seconds.checked_add(nanos.div_euclid(NANOS_PER_SECOND)).ok_or(MISSHAPEN)?;
    let early = Timestamp::from_second(seconds.rem_euclid(CYCLE_SECONDS)).map_err(|_| MISSHAPEN)?;
    let early = Offset::UTC.to_datetime(early);
    let year = year(i64::from(early.year()) + 400 * seconds.div_euclid(CYCLE_SECONDS));
    let fraction = fraction(nanos.rem_euclid(NANOS_PER_SECOND));
    Ok(format!("{year}{}{fraction}Z", early.strftime("-%m-%dT%H:%M:%S")))
}

fn date(input: &mut Input) -> Result<String> {
    Ok(format!("{}-{:02}-{:02}", year(input.i32()?.into()), input.u8()?, input.u8()?))
}

fn year(year: i64) -> String {
    if (0..=9999).contains(&year) { format!("{year:04}") } else { format!("{year:+05}") }
}

/// The last part that is not zero has its bits flipped, and the rest are left out.
fn time_of_day(input: &mut Input) -> Result<String> {
    let mut parts = [0; 3];
    let mut has_ended = false;
    for part in &mut parts {
        let byte = input.i8()?;
        has_ended = byte < 0;
        *part = if has_ended { !byte } else { byte };
        if has_ended {
            break;
        }
    }
    let [hour, minute, second] = parts;
    let nanos = if has_ended { 0 } else { input.i32()? };
    Ok(format!("{hour:02}:{minute:02}:{second:02}{}", fraction(nanos.into())))
}

fn fraction(nanos: i64) -> String {
    format!(".{nanos:09}").trim_end_matches("000").trim_end_matches('.').to_owned()
}

/// In quarters of an hour, or else in seconds.
fn offset(input: &mut Input) -> Result<String> {
    let seconds = match input.i8()? {
        127 => input.i32()?,
        quarters => i32::from(quarters) * 900,
    };
    let sign = if seconds < 0 { '-' } else { '+' };
    let size = seconds.unsigned_abs();
    let to_the_minute = format!("{sign}{:02}:{:02}", size / 3600, size / 60 % 60);
    Ok(match size % 60 {
        _ if size == 0 => "Z".into(),
        0 => to_the_minute,
        second => format!("{to_the_minute}:{second:02}"),
    })
}
