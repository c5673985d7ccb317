//! The true size of a wall whose controller stretches the picture to fill it.

use std::{str::FromStr, sync::LazyLock};

use regex_lite::Regex;
use serde::Deserialize;

use crate::base::{Message, Size, message};
use crate::decode::in_ascii;

const LONGEST_SIDE: f64 = 1_000_000.0;
/// How many times its shorter side the longer may be.
const MAX_RATIO: f64 = 32.0;
const HOW_TO_WRITE: Message = message!(
    "write the canvas as its width and height in one unit, such as 6656x1792 or 12.8x3.6, or as off"
);

/// Two numbers, each with its unit or none.
static SIDES: LazyLock<Regex> = LazyLock::new(|| {
    let side = r"(\d{1,3}(?:,\d{3})+|\d+(?:\.\d+)?)\s*(px|mm|cm|m|像素|毫米|厘米|米)?";
    Regex::new(&format!(r"^\[?{side}\s*[x×*,:ｘ＊，：\s\u3000]\s*{side}\]?$"))
        .expect("a valid pattern")
});

/// A `canvas` setting. Only the ratio of its sides counts, so they may be in any unit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "CanvasSetting")]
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
enum CanvasSetting {
    Sides([f64; 2]),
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

    fn with_sides(width: f64, height: f64) -> Result<Self, Message> {
        // Sides with a fraction are in metres, and are kept in millimetres.
        let scale = if width.fract() == 0.0 && height.fract() == 0.0 { 1.0 } else { 1000.0 };
        let [width, height] = [width, height].map(|side| (side * scale).round());
        if ![width, height].iter().all(|side| (1.0..=LONGEST_SIDE).contains(side)) {
            return Err(message!(
                "each side of the canvas must be from 1 to {LONGEST_SIDE}",
                LONGEST_SIDE
            ));
        }
        if width.max(height) > width.min(height) * MAX_RATIO {
            return Err(message!(
                "one side of the canvas may be at most {ratio} times the other",
                MAX_RATIO
            ));
        }
        Ok(Self::Stretched(Size { width: width as u32, height: height as u32 }))
    }
}

impl TryFrom<CanvasSetting> for Canvas {
    type Error = Message;

    fn try_from(written: CanvasSetting) -> Result<Self, Message> {
        match written {
            CanvasSetting::Sides([width, height]) => Self::with_sides(width, height),
            CanvasSetting::Text(text) => text.parse(),
            CanvasSetting::Switch(false) => Ok(Self::Off),
            CanvasSetting::Switch(true) => Err(HOW_TO_WRITE),
        }
    }
}

impl FromStr for Canvas {
    type Err = Message;

    fn from_str(text: &str) -> Result<Self, Message> {
        let text = String::from_iter(text.chars().map(in_ascii)).to_lowercase();
        if ["", "off", "none", "false"].contains(&text.trim()) {
            return Ok(Self::Off);
        }
        let sides = SIDES.captures(text.trim()).ok_or(HOW_TO_WRITE)?;
        if sides.get(2).zip(sides.get(4)).is_some_and(|(one, other)| one.as_str() != other.as_str())
        {
            return Err(HOW_TO_WRITE);
        }
        let number = |digits: &str| digits.replace(',', "").parse().map_err(|_| HOW_TO_WRITE);
        Self::with_sides(number(&sides[1])?, number(&sides[3])?)
    }
}

crate::base::schema::schemas! {
    Canvas: {
        "anyOf": [
            { "type": "string", "examples": ["6656x1792", "off"] },
            { "type": "array", "items": { "type": "number" }, "minItems": 2, "maxItems": 2 },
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
            "6,656x1,792",
            "6656x1792像素",
            "6656mm*1792mm",
            "6.656米×1.792米",
            "6.656 x 1.792 m",
            "6656\u{3000}1792",
        ];
        for text in spellings {
            assert_eq!(text.parse(), Ok(WALL), "{text}");
        }
        for text in ["off", "OFF", "none", ""] {
            assert_eq!(text.parse(), Ok(Canvas::Off), "{text}");
        }
        for (json, canvas) in [
            ("[6656, 1792]", WALL),
            ("[6.656, 1.792]", WALL),
            (r#""6656x1792""#, WALL),
            ("false", Canvas::Off),
        ] {
            assert_eq!(serde_json::from_str::<Canvas>(json).unwrap(), canvas);
        }
    }

    #[test]
    fn refuses_what_is_no_size_and_says_why() {
        let table = [
            ("6656", "width and height"),
            ("12.8m x 3600mm", "in one unit"),
            ("12,8x3,6", "width and height"),
            ("-6656x1792", "width and height"),
            ("wide", "width and height"),
            ("0x1792", "from 1 to"),
            ("4000000000x4000000000", "from 1 to"),
            ("6656x17", "32 times"),
        ];
        for (text, cause) in table {
            assert!(text.parse::<Canvas>().unwrap_err().english().contains(cause), "{text}");
        }
    }
}
