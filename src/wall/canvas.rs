//! The true size of a wall whose controller stretches the picture to fill it.

use std::str::FromStr;

use serde::Deserialize;

use crate::decode::in_ascii;
use crate::model::Size;

const LONGEST_SIDE: u32 = 100_000;
/// How many times its shorter side the longer may be.
const MOST_SLENDER: u32 = 32;
const SEPARATORS: [char; 11] = ['x', '×', '*', ',', ':', ' ', 'ｘ', '＊', '，', '：', '\u{3000}'];
const HOW_TO_WRITE: &str = "write the canvas as its width and height, such as 6656x1792, or as off";

/// A `canvas` setting. Only the ratio of its sides counts, so they may be in any unit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "Written")]
pub enum Canvas {
    /// The display shows the picture as it is sent.
    #[default]
    Off,
    Stretched(Size),
}

/// The forms that a settings file may give it in.
#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "write the canvas as its width and height, such as [6656, 1792], or as \"off\""
)]
enum Written {
    Sides([u32; 2]),
    Text(String),
    Switch(bool),
}

impl Canvas {
    pub fn size(self) -> Option<Size> {
        match self {
            Self::Off => None,
            Self::Stretched(size) => Some(size),
        }
    }

    fn with_sides(width: u32, height: u32) -> Result<Self, String> {
        let shorter = width.min(height);
        let longer = width.max(height);
        if shorter == 0 || longer > LONGEST_SIDE {
            return Err(format!("each side of the canvas must be from 1 to {LONGEST_SIDE}"));
        }
        if longer > shorter * MOST_SLENDER {
            return Err(format!(
                "one side of the canvas may be at most {MOST_SLENDER} times the other"
            ));
        }
        Ok(Self::Stretched(Size { width, height }))
    }
}

impl TryFrom<Written> for Canvas {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        match written {
            Written::Sides([width, height]) => Self::with_sides(width, height),
            Written::Text(text) => text.parse(),
            Written::Switch(false) => Ok(Self::Off),
            Written::Switch(true) => Err(HOW_TO_WRITE.into()),
        }
    }
}

impl FromStr for Canvas {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = String::from_iter(text.chars().map(in_ascii)).to_lowercase();
        let text = text.replace("px", "");
        let text = text.trim().trim_start_matches('[').trim_end_matches(']');
        if ["", "off", "none", "false"].contains(&text) {
            return Ok(Self::Off);
        }
        let sides = text.split(SEPARATORS).filter(|side| !side.is_empty());
        match Vec::from_iter(sides.map(str::parse))[..] {
            [Ok(width), Ok(height)] => Self::with_sides(width, height),
            _ => Err(HOW_TO_WRITE.into()),
        }
    }
}

crate::model::schema::schemas! {
    Canvas: {
        "anyOf": [
            { "type": "string", "examples": ["6656x1792", "off"] },
            { "type": "array", "items": { "type": "integer" }, "minItems": 2, "maxItems": 2 },
        ]
    },
}

#[cfg(test)]
mod tests {
    use super::*;

    const WALL: Canvas = Canvas::Stretched(Size { width: 6656, height: 1792 });

    #[test]
    fn reads_a_size_however_it_is_typed() {
        let spellings = [
            "6656x1792",
            "6656X1792",
            " 6656 × 1792 ",
            "6656*1792",
            "6656,1792",
            "6656，1792",
            "6656 1792",
            "6656:1792",
            "[6656, 1792]",
            "6656px x 1792PX",
            "６６５６ｘ１７９２",
        ];
        for text in spellings {
            assert_eq!(text.parse(), Ok(WALL), "{text}");
        }
        for text in ["off", "OFF", "none", ""] {
            assert_eq!(text.parse(), Ok(Canvas::Off), "{text}");
        }
        for (json, canvas) in
            [("[6656, 1792]", WALL), (r#""6656x1792""#, WALL), ("false", Canvas::Off)]
        {
            assert_eq!(serde_json::from_str::<Canvas>(json).unwrap(), canvas);
        }
    }

    #[test]
    fn refuses_what_is_no_size_and_says_why() {
        let table = [
            ("6656", "width and height"),
            ("6,656x1,792", "width and height"),
            ("-6656x1792", "width and height"),
            ("wide", "width and height"),
            ("0x1792", "from 1 to"),
            ("4000000000x4000000000", "from 1 to"),
            ("6656x17", "32 times"),
        ];
        for (text, cause) in table {
            assert!(text.parse::<Canvas>().unwrap_err().contains(cause), "{text}");
        }
    }
}
