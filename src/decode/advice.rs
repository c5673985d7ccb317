//! The decoder's advice, reworded for someone who has the console's forms and no settings file.

use super::reasons::*;
use crate::base::{Encoding, Message, message};

/// Each is the file's wording and the console's. The page puts a form's label in place of a `name`.
const REWORDINGS: &[(&Message, Message)] = &[
    (FILTERED.text, message!("is left out by the filter in the settings file")),
    (
        TEXT.text,
        message!(
            "is text: click it and choose `value`, or under `devices` give its metric `states`"
        ),
    ),
    (
        DELIMITED.text,
        message!("is delimited text: add a mapping below, and fill in `split` under `more`"),
    ),
    (
        PADDED.text,
        message!(
            "has leading zeros, like a serial number: if it is a number, click it and choose `value`"
        ),
    ),
    (
        TOPIC_WORD.text,
        message!(
            "has a word for commands or status, yet brings a number: if that is a measurement, click a part of the topic and choose `metric`"
        ),
    ),
    (
        MESSAGE_ID.text,
        message!(
            "is taken for the message's own: if it names the sender, click it and choose `device`"
        ),
    ),
    (
        BESIDE_POINT.text,
        message!("stands beside a named value: to show it, click it and choose `value`"),
    ),
    (NOT_FOUND.text, message!("is named by a mapping, and is not in this message")),
    (
        COMMA.text,
        message!(
            "may be one number or several: add a mapping below, and under `more` type a comma into `decimal` for one, or into `split` for several"
        ),
    ),
    (
        DAY_OR_MONTH.text,
        message!(
            "may start with the day or the month, so it is not used: add a mapping below, and fill in `time_format` under `more`"
        ),
    ),
    (
        BAD_OR_AIR.text,
        message!(
            "may grade the air or the read, so the values beside it stand: if it is the air, under `devices` give its metric `states`"
        ),
    ),
    (
        COMMA_AS_TEXT.text,
        message!(
            "is taken as text: if it is a number, add a mapping below, and under `more` type a comma into `decimal`"
        ),
    ),
    (THOUSANDS.text, message!("is read as thousands, since its mapping's `decimal` is a comma")),
    (
        ZONE_LETTERS.text,
        message!(
            "gives its zone in letters that may mean several, so the wall's is used: add a mapping below, and fill in `timezone` under `more`"
        ),
    ),
    (
        UNUSED_ID.text,
        message!(
            "is not used, since the topic has an identifier: if it names the sender, click it and choose `device`"
        ),
    ),
    (
        EVERY_DEVICE_IS_ME.text,
        message!(
            "is the same for all ThingsBoard devices, so they all become \"me\": send a deviceId, or click the field that names the sender and choose `device`"
        ),
    ),
    (
        LABEL_BY_NEIGHBOURS.text,
        message!(
            "names its row only beside rows that differ in it: click its list and choose `each`, then click it and choose `device` or `metric`"
        ),
    ),
    (
        IN_TURN.text,
        message!(
            "comes again with no time, and is taken as a later value: if it is another thing, click its list and choose `each`, then click what tells them apart and choose `device` or `metric`"
        ),
    ),
    (
        NUMBERED.text,
        message!(
            "is a further value for one device, metric and time, so it is numbered: click its list and choose `each`, then click what tells them apart and choose `device` or `metric`"
        ),
    ),
    (
        &Encoding::NOT_UTF8,
        message!(
            "not UTF-8 text: add a mapping below, and under `more` fill in `encoding`, such as GBK"
        ),
    ),
];

/// `remark` is the decoder's: a rejection, a fault or a reason.
pub fn in_console_terms(remark: &Message) -> Message {
    remark.replace(&|part| {
        let rewording = REWORDINGS.iter().find(|(in_file, _)| *in_file == part);
        rewording.map(|(_, in_console)| in_console.clone())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_advice_is_left_in_the_files_syntax() {
        let not_utf8 = Encoding::default().text(b"\xff").unwrap_err();
        let reasons = ALL.iter().map(|reason| message!("{} {}", "t", reason.text));
        for remark in reasons.chain([message!("the payload is {fault}", not_utf8)]) {
            let reworded = in_console_terms(&remark);
            assert_ne!(reworded.chinese(), reworded.english());
            for text in [reworded.english(), reworded.chinese()] {
                assert!(!text.contains(['[', '=']), "{text}");
            }
        }
    }
}
