//! Counts a client's frames as their bytes arrive. tungstenite shows only whole messages, and one
//! message may have any number of empty fragments.

use std::io::Cursor;
use std::time::{Duration, Instant};

use tokio_tungstenite::tungstenite::protocol::frame::FrameHeader;

const MAX_FRAMES_A_SECOND: u32 = 100;

/// Limits how many frames one client may send in a second.
pub struct FrameLimit {
    /// The start of a frame's header: at most 14 bytes.
    header: Vec<u8>,
    payload_left: u64,
    second_began: Instant,
    frames: u32,
}

impl FrameLimit {
    pub fn new(now: Instant) -> Self {
        Self { header: Vec::new(), payload_left: 0, second_began: now, frames: 0 }
    }

    /// Counts the frames in these bytes, and says whether the client is still within its limit.
    pub fn allows(&mut self, bytes: &[u8], now: Instant) -> bool {
        if now - self.second_began > Duration::from_secs(1) {
            self.second_began = now;
            self.frames = 0;
        }
        for byte in bytes {
            if self.payload_left > 0 {
                self.payload_left -= 1;
                continue;
            }
            self.header.push(*byte);
            self.payload_left = match FrameHeader::parse(&mut Cursor::new(&self.header)) {
                Ok(None) => continue,
                Ok(Some((_, length))) => length,
                // tungstenite is about to refuse it too.
                Err(_) => u64::MAX,
            };
            self.header.clear();
            self.frames += 1;
        }
        self.frames <= MAX_FRAMES_A_SECOND
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_count_for_a_second_however_their_bytes_are_split() {
        let empty_fragment = vec![0x00, 0x80, 1, 2, 3, 4];
        let long = [&[0x82, 0xFE, 1, 0, 1, 2, 3, 4][..], &[0; 256]].concat();
        for (frame, chunk) in
            [(&empty_fragment, 1), (&empty_fragment, 256), (&long, 3), (&long, 999)]
        {
            let start = Instant::now();
            let mut limit = FrameLimit::new(start);
            let hundred = frame.repeat(100);
            for now in [start, start + Duration::from_secs(2)] {
                assert!(hundred.chunks(chunk).all(|bytes| limit.allows(bytes, now)));
            }
            assert!(!limit.allows(frame, start + Duration::from_secs(2)));
        }
    }
}
