//! Why a field or a message gives no reading.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reason {
    pub text: &'static str,
    pub weight: Weight,
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Weight {
    /// Nobody would expect it on a wall.
    Routine,
    /// Someone might, so a topic that brings nothing else is worth a warning.
    Data,
    /// It can be read in two ways, which is always worth a warning.
    Doubt,
}

#[derive(Debug)]
pub struct LeftOut {
    pub what: String,
    pub reason: Reason,
}

impl LeftOut {
    /// False where the reading stands, and only its quality is in doubt.
    pub fn is_dropped(&self) -> bool {
        self.reason != QUALITY_ZERO
    }
}

impl fmt::Display for LeftOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.what, self.reason.text)
    }
}

macro_rules! reasons {
    ($($weight:ident { $($name:ident = $text:literal,)* })*) => {
        $($(pub const $name: Reason = Reason { text: $text, weight: Weight::$weight };)*)*
    };
}

reasons! {
    Routine {
        COMMAND = "is a command, a request or a reply",
        DISCOVERY = "is discovery or configuration",
        LINK = "is the status of a link",
        RADIO = "is a detail of the radio",
        NETWORK = "belongs to the protocol, and not to the measurement",
        REPEAT = "repeats what another topic brings",
        HOUSEKEEPING = "is housekeeping",
        IDENTIFIER = "is a name or an identifier",
        TIME = "is a time",
        CLOCK = "is a clock",
        UNIT = "is a unit",
        QUALITY = "says how good the reading is",
        EMPTY = "is empty",
        HEADING = "is empty or a heading",
        FILTERED = "is left out by [filter]",
        OLD_DEATH = "is the death of an earlier connection",
        DEATH = "says that the device is offline",
    }
    Data {
        NULL = "has no value",
        TEXT = "is text: give the metric `states`, or name it in a [[mapping]]",
        LONG_TEXT = "is too long for a status",
        DELIMITED = "is delimited text: set `split` in a [[mapping]]",
        DURATION = "is named like a time: if it is a duration, name it in a [[mapping]]",
        NOT_A_TIME = "is no date and time from 2000 to 2099, so the arrival counts",
        FAILED = "is marked as failed or of bad quality",
        BESIDE_POINT = "stands beside a named value: add a [[mapping]] to show it",
        RAW = "is raw bytes: decode them at the sender or its network server",
        HISTORICAL = "is marked as historical",
        NOT_FOUND = "is named by a [[mapping]], and not in the payload",
        COMPOUND = "is a data set, an array, a file or bytes, and not one value",
        NO_BIRTH = "cannot be read until its Sparkplug node sends a birth",
    }
    Doubt {
        COMMA = "may be one number or several: in a [[mapping]], set decimal = \",\" or split = \",\"",
        DAY_OR_MONTH = "may start with the day or the month, so the arrival counts: set `time_format` in a [[mapping]]",
        QUALITY_ZERO = "has quality 0, which is taken as good; in OPC DA it means bad",
    }
}
