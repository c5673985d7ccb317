//! The `shifts` setting: the times of day at which one shift ends and the next begins.

use jiff::civil::Time;
use serde::{Deserialize, Deserializer, de::Error};

use super::Several;
use crate::base::{Message, ensure, message};

const MOST_SHIFTS: usize = 24;
/// The recorder's shortest step that reaches back a whole shift.
const STEP_MINUTES: i8 = 5;
/// What may stand between the times in one text.
const SEPARATORS: [char; 5] = [',', '，', '、', ';', '；'];

/// When each shift begins, in the order of the day. Empty if none is set.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Shifts(Vec<Time>);

impl Shifts {
    fn parse(texts: &[String]) -> Result<Self, Message> {
        let written = texts.iter().flat_map(|text| text.split(SEPARATORS)).map(str::trim);
        let written = written.filter(|text| !text.is_empty());
        let mut starts = written.map(start_in).collect::<Result<Vec<_>, _>>()?;
        starts.sort();
        starts.dedup();
        ensure!(starts.len() <= MOST_SHIFTS, "a day may have at most {} shifts", MOST_SHIFTS);
        Ok(Self(starts))
    }

    pub fn starts(&self) -> &[Time] {
        &self.0
    }

    pub fn change_on_the_hour(&self) -> bool {
        self.0.iter().all(|start| start.minute() == 0)
    }
}

fn start_in(text: &str) -> Result<Time, Message> {
    let parts = text.split([':', '：']).map(|part| part.trim().parse::<i8>().ok());
    let time = match parts.collect::<Option<Vec<_>>>().as_deref() {
        Some([24, 0] | [24, 0, 0]) => Some(Time::midnight()),
        Some(&[hour, minute] | &[hour, minute, 0]) => Time::new(hour, minute, 0, 0).ok(),
        _ => None,
    };
    let time = time.ok_or_else(|| {
        message!(
            "{text:?} is no time of day: give each shift's start alone, such as \"20:00\"",
            text
        )
    })?;
    ensure!(
        time.minute() % STEP_MINUTES == 0,
        "a shift must start on a multiple of five minutes, and {} is none",
        text
    );
    Ok(time)
}

impl<'de> Deserialize<'de> for Shifts {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Self::parse(&Several::<String>::deserialize(input)?.0).map_err(D::Error::custom)
    }
}

super::schema::schemas! {
    Shifts: { "type": "array", "items": { "type": "string" }, "examples": [["08:00", "20:00"]] },
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn reads_starts_as_people_type_them() {
        for (written, expected) in [
            (json!(["20:00", "8:00"]), "08:00:00 20:00:00"),
            (json!("08：00，20：00"), "08:00:00 20:00:00"),
            (json!(["07:30:00", " 15:30 ", "24:00", "00:00"]), "00:00:00 07:30:00 15:30:00"),
            (json!([]), ""),
        ] {
            let shifts = Shifts::deserialize(&written).unwrap();
            let starts = Vec::from_iter(shifts.starts().iter().map(Time::to_string));
            assert_eq!(starts.join(" "), expected);
        }
    }

    #[test]
    fn names_what_is_no_start() {
        for (written, cause) in [
            ("08:00-20:00", "start alone"),
            ("25:00", "no time of day"),
            ("8", "no time of day"),
            ("07:58", "five minutes"),
        ] {
            let mistake = Shifts::deserialize(json!([written])).unwrap_err().to_string();
            assert!(mistake.contains(cause), "{mistake}");
        }
    }
}
