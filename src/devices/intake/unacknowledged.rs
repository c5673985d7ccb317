//! Recognises, after a restart, the MQTT messages that the earlier run stored and never acknowledged.
//!
//! Each write of readings leaves a note in Redis: the fingerprints of the messages that are still
//! unacknowledged, oldest first. A broker sends such messages again first, and in their order, so a
//! run's first messages that match the end of that note are already in the list.

use std::collections::VecDeque;
use std::ops::Range;

/// The most messages in a note.
const MAX_NOTED: usize = 1024;

/// A digest of a message's topic and payload. Some brokers give a message another packet id each
/// time that they send it, and do not mark it as sent before.
pub type Fingerprint = u64;

/// A message that its broker will send again unless it is acknowledged.
pub struct Origin {
    pub fingerprint: Fingerprint,
    /// Where its readings are, among those that are kept together.
    pub readings: Range<usize>,
}

/// This run's unacknowledged messages, and what it needs to recognise the earlier run's.
#[derive(Default)]
pub struct Unacknowledged {
    present: VecDeque<Fingerprint>,
    /// The backlog's first messages, with the writer's numbers for their readings.
    first: Vec<(Fingerprint, Range<u64>)>,
    is_past_first: bool,
    /// The earlier run's note, once it has been read.
    earlier: Option<Vec<Fingerprint>>,
}

pub fn fingerprint(topic: &[u8], payload: &[u8]) -> Fingerprint {
    static SUM: crc::Crc<u64, crc::Table<16>> = crc::Crc::<u64, _>::new(&crc::CRC_64_XZ);
    let mut digest = SUM.digest();
    [topic, b"\0", payload].into_iter().for_each(|part| digest.update(part));
    digest.finalize()
}

impl Unacknowledged {
    pub fn add(&mut self, fingerprint: Fingerprint, numbers: Range<u64>, is_late: bool) {
        self.present.push_back(fingerprint);
        self.keep_last(MAX_NOTED);
        self.is_past_first |= !is_late || self.first.len() == MAX_NOTED;
        if !self.is_past_first {
            self.first.push((fingerprint, numbers));
        }
    }

    pub fn keep_last(&mut self, count: usize) {
        self.present.drain(..self.present.len().saturating_sub(count));
    }

    pub fn is_empty(&self) -> bool {
        self.present.is_empty()
    }

    pub fn note(&self) -> Vec<u8> {
        self.present.iter().flat_map(|fingerprint| fingerprint.to_be_bytes()).collect()
    }

    pub fn needs_earlier_note(&self) -> bool {
        self.earlier.is_none() && !self.first.is_empty()
    }

    pub fn set_earlier_note(&mut self, note: &[u8]) {
        let fingerprints = note.as_chunks().0.iter().take(MAX_NOTED);
        self.earlier = Some(fingerprints.map(|bytes| u64::from_be_bytes(*bytes)).collect());
    }

    /// The numbers of the readings that the earlier run stored. Those below `lowest` may be left out.
    pub fn stored_earlier(&self, lowest: u64) -> Vec<Range<u64>> {
        if self.first.last().is_none_or(|(_, numbers)| numbers.end <= lowest) {
            return Vec::new();
        }
        let earlier = self.earlier.as_deref().unwrap_or_default();
        let is_sent_again = |end: &&[Fingerprint]| {
            end.iter().zip(&self.first).all(|(noted, (fingerprint, _))| noted == fingerprint)
        };
        let end = (0..earlier.len()).map(|start| &earlier[start..]).find(is_sent_again);
        let count = end.map_or(0, <[_]>::len);
        self.first.iter().take(count).map(|(_, numbers)| numbers.clone()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn having(messages: &str, is_late: bool) -> Unacknowledged {
        let mut unacknowledged = Unacknowledged::default();
        for (message, number) in messages.bytes().zip(0..) {
            unacknowledged.add(fingerprint(b"topic", &[message]), number..number + 1, is_late);
        }
        unacknowledged
    }

    #[test]
    fn only_a_backlogs_start_that_matches_the_notes_end_was_stored() {
        for (noted, heard, is_late, stored) in [
            ("abc", "abcd", true, 3),
            ("abc", "bcd", true, 2),
            ("abc", "a", true, 1),
            ("aa", "aaa", true, 2),
            ("abc", "dabc", true, 0),
            ("abc", "abd", true, 0),
            ("", "a", true, 0),
            ("a", "a", false, 0),
        ] {
            let mut unacknowledged = having(heard, is_late);
            unacknowledged.set_earlier_note(&having(noted, false).note());
            assert_eq!(unacknowledged.stored_earlier(0).len(), stored, "{noted} then {heard}");
        }
    }

    #[test]
    fn fingerprints_do_not_change_between_builds() {
        let sum = crc::Crc::<u64>::new(&crc::CRC_64_XZ);
        assert_eq!(fingerprint(b"a", b"1"), sum.checksum(b"a\x001"));
    }
}
