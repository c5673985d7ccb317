//! Why a field or a message gives no reading.

use crate::base::{Message, ToMessage, message};

/// Why a part of a message gives no reading, or may be misread.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reason {
    pub text: &'static Message,
    pub severity: Severity,
}

/// How much a reason matters to the user.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Severity {
    /// Nobody would expect it on a wall.
    Routine,
    /// Someone might, so a topic that brings nothing else is worth a warning.
    Data,
    /// It can be read in two ways, which is always worth a warning.
    Ambiguous,
}

/// A part of a message, with the reason why it gives no reading or may be misread.
#[derive(Debug)]
pub struct LeftOut {
    pub what: Message,
    pub reason: Reason,
}

impl LeftOut {
    /// False if the part does give a reading, and the reason only warns of it.
    pub fn is_dropped(&self) -> bool {
        !KEPT.contains(&self.reason)
    }
}

impl ToMessage for LeftOut {
    fn to_message(&self) -> Message {
        message!("{} {}", self.what, self.reason.text)
    }
}

macro_rules! reasons {
    ($($severity:ident { $($name:ident = $text:expr,)* })*) => {
        $($(pub const $name: Reason = Reason { text: &$text, severity: Severity::$severity };)*)*
        #[cfg(test)]
        pub const ALL: &[Reason] = &[$($($name,)*)*];
    };
}

reasons! {
    Routine {
        COMMAND = message!("is a command, a request or a reply"),
        DISCOVERY = message!("is discovery or configuration"),
        LINK = message!("is the status of a link"),
        RADIO = message!("is a detail of the radio"),
        NETWORK = message!("belongs to the protocol, and not to the measurement"),
        REPEAT = message!("repeats what another topic brings"),
        HOUSEKEEPING = message!("is housekeeping"),
        IDENTIFIER = message!("is a name or an identifier"),
        NAMES_OTHERS = message!("names the values beside it"),
        TIME = message!("is a time"),
        CLOCK = message!("is a clock"),
        UNIT = message!("is a unit"),
        QUALITY = message!("says how good the reading is"),
        EMPTY = message!("is empty"),
        HEADING = message!("is empty or a heading"),
        FILTERED = message!("is left out by [filter]"),
        OLD_DEATH = message!("is the death of an earlier connection"),
        DEATH = message!("says that the device is offline"),
    }
    Data {
        NULL = message!("has no value"),
        TEXT = message!("is text: give the metric `states`, or name it in a [[mapping]]"),
        LONG_TEXT = message!("is too long for a status"),
        DELIMITED = message!("is delimited text: set `split` in a [[mapping]]"),
        PADDED = message!("has leading zeros, like a serial number: if it is a number, name it in a [[mapping]]"),
        NOT_ONE_VALUE = message!("is an object or an array, and not one value"),
        TOO_LARGE = message!("is too large once scaled"),
        TOPIC_WORD = message!("has a word for commands or status, yet brings a number: if that is a measurement, give a [[mapping]] its `metric`"),
        MESSAGE_ID = message!("is taken for the message's own: if it names the sender, set device = \"/id\" in a [[mapping]]"),
        BATCHED = message!("comes again with no time, and is taken as a later value"),
        SAME_TIME = message!("comes again with the same time, and is taken as a later value"),
        NOT_A_TIME = message!("is no date and time from 2000 to 2099, so it is not used"),
        FAILED = message!("is marked as failed or of bad quality"),
        BESIDE_POINT = message!("stands beside a named value: add a [[mapping]] to show it"),
        RAW = message!("is raw bytes: decode them at the sender or its network server"),
        HISTORICAL = message!("is marked as historical"),
        NOT_FOUND = message!("is named by a [[mapping]], and not in the payload"),
        COMPOUND = message!("is a data set, an array, a file or bytes, and not one value"),
        NO_BIRTH = message!("cannot be read until its Sparkplug node sends a birth"),
    }
    Ambiguous {
        COMMA = message!("may be one number or several: in a [[mapping]], set decimal = \",\" or split = \",\""),
        DAY_OR_MONTH = message!("may start with the day or the month, so it is not used: set `time_format` in a [[mapping]]"),
        LIKELY_DATE = message!("looks like a date in epoch form: if it is a measurement, give the metric a `name` or a `unit`"),
        QUALITY_ZERO = message!("has quality 0, which is taken as good; in OPC DA it means bad"),
        BAD_OR_AIR = message!("may grade the air or the read, so the values beside it stand: if it is the air, give the metric `states`"),
        COMMA_AS_TEXT = message!("is taken as text: if it is a number, set decimal = \",\" in a [[mapping]]"),
        THOUSANDS = message!("is read as thousands, since its [[mapping]] has decimal = \",\""),
        ZONE_LETTERS = message!("gives its zone in letters that may mean several, so the wall's is used: set `timezone` in a [[mapping]]"),
        UNUSED_ID = message!("is not used, since the topic has an identifier: if it names the sender, set device = \"/id\" in a [[mapping]]"),
        EVERY_DEVICE_IS_ME = message!("is the same for all ThingsBoard devices, so they all become `me`: send a `deviceId`, or set `device` in a [[mapping]]"),
        LABEL_BY_NEIGHBOURS = message!("names its row only beside rows that differ in it: name it in a [[mapping]]"),
        IN_TURN = message!("comes again with no time, and is taken as a later value: if it is another thing, name it in a [[mapping]]"),
        NUMBERED = message!("is a further value for one device, metric and time, so it is numbered: tell them apart in a [[mapping]]"),
        LIST_OF_STATES = message!("is a list, so its `states` raise no alarm: give `states` to each place in it, or have the sender send one state"),
        SIGN_UNKNOWN = message!("may be negative, which only its Sparkplug birth can tell"),
        MAYBE_INT8 = message!("is taken as positive; its Sparkplug birth may declare it a negative Int8"),
    }
}

const KEPT: &[Reason] = &[
    BATCHED,
    SAME_TIME,
    LIST_OF_STATES,
    QUALITY_ZERO,
    COMMA_AS_TEXT,
    THOUSANDS,
    ZONE_LETTERS,
    EVERY_DEVICE_IS_ME,
    LABEL_BY_NEIGHBOURS,
    IN_TURN,
    NUMBERED,
    MAYBE_INT8,
];
