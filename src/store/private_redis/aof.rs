//! How much of an append-only file can be loaded. One is an optional snapshot, then commands.

use std::io::{self, BufRead, BufReader, Read, Seek};

use crc::{CRC_64_REDIS, Crc};

const SNAPSHOT_END: u8 = 0xFF;
const CHECKSUM: Crc<u64> = Crc::<u64>::new(&CRC_64_REDIS);
/// The longest line that can be a command's name, a count or an annotation.
const MAX_LINE_BYTES: u64 = 64;

/// What a scan of one file has found.
#[derive(Debug, Default, PartialEq)]
pub struct Survey {
    pub size: u64,
    pub has_broken_snapshot: bool,
    /// Up to the end of the last whole command or transaction before any damage.
    pub sound_bytes: u64,
    pub sound_writes: u64,
    /// Whole commands beyond the damage, which cutting the file there would lose.
    pub stranded_writes: u64,
}

/// Only the first file may start with a snapshot. `unknown` is a command that the server refused.
pub fn survey(file: impl Read + Seek, is_first: bool, unknown: &str) -> io::Result<Survey> {
    let mut scanner = Scanner { input: BufReader::new(file), at: 0 };
    let mut survey = Survey { size: scanner.input.seek(io::SeekFrom::End(0))?, ..<_>::default() };
    scanner.input.rewind()?;
    if is_first && !matches!(scanner.peek()?, None | Some(b'*' | b'#')) {
        if scanner.skip_snapshot()? {
            survey.sound_bytes = scanner.at;
        } else if !scanner.is_blank()? {
            return Ok(Survey { has_broken_snapshot: true, ..survey });
        }
        scanner.jump(survey.sound_bytes)?;
    }

    let mut is_in_transaction = false;
    let mut writes = 0;
    let damage_at = loop {
        let start = scanner.at;
        match scanner.next_command()?.as_deref() {
            None => break start,
            Some("MULTI") => is_in_transaction = true,
            Some("EXEC") => is_in_transaction = false,
            // Otherwise all that follows would pass for one unfinished transaction.
            Some(name) if strsim::hamming(name, "EXEC") == Ok(1) => break start,
            Some(name) if name.eq_ignore_ascii_case(unknown) => break start,
            Some(name) => writes += u64::from(is_write(name)),
        }
        if !is_in_transaction {
            survey.sound_bytes = scanner.at;
            survey.sound_writes = writes;
        }
    };
    scanner.jump(damage_at + 1)?;
    survey.stranded_writes = scanner.count_writes()?;
    Ok(survey)
}

fn is_write(name: &str) -> bool {
    !matches!(name, "#" | "SELECT" | "MULTI" | "EXEC")
}

/// Reads a file command by command, and knows its position.
struct Scanner<R> {
    input: BufReader<R>,
    at: u64,
}

impl<R: Read + Seek> Scanner<R> {
    fn jump(&mut self, to: u64) -> io::Result<()> {
        self.input.seek_relative(to as i64 - std::mem::replace(&mut self.at, to) as i64)
    }

    fn peek(&mut self) -> io::Result<Option<u8>> {
        Ok(self.input.fill_buf()?.first().copied())
    }

    fn is_blank(&mut self) -> io::Result<bool> {
        self.jump(0)?;
        while self.peek()? == Some(0) {
            self.jump(self.at + 1)?;
        }
        Ok(self.peek()?.is_none())
    }

    /// A snapshot ends with a mark and the checksum of all before, so its format need not be known.
    fn skip_snapshot(&mut self) -> io::Result<bool> {
        let mut digest = CHECKSUM.digest();
        let mut last_nine = [0; 9];
        for byte in self.input.by_ref().bytes() {
            last_nine.rotate_left(1);
            last_nine[8] = byte?;
            self.at += 1;
            let [oldest, checksum @ ..] = last_nine;
            if self.at >= 9 {
                digest.update(&[oldest]);
            }
            if oldest == SNAPSHOT_END && digest.clone().finalize().to_le_bytes() == checksum {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn line(&mut self) -> io::Result<Option<String>> {
        let mut line = Vec::new();
        self.at += self.input.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? as u64;
        let text = line.strip_suffix(b"\r\n").filter(|text| text.iter().all(u8::is_ascii_graphic));
        Ok(text.map(|text| String::from_utf8_lossy(text).to_uppercase()))
    }

    fn count(&mut self, mark: char) -> io::Result<Option<u32>> {
        Ok(self.line()?.and_then(|line| line.strip_prefix(mark)?.parse().ok()))
    }

    /// The name of the next command, if that is whole, or `#` for an annotation.
    fn next_command(&mut self) -> io::Result<Option<String>> {
        if self.peek()? == Some(b'#') {
            return Ok(self.line()?.map(|_| "#".into()));
        }
        let Some(words @ 1..) = self.count('*')? else { return Ok(None) };
        let Some(length @ 1..) = self.count('$')? else { return Ok(None) };
        let Some(name) = self.line()?.filter(|name| name.len() == length as usize) else {
            return Ok(None);
        };
        for _ in 1..words {
            let Some(length) = self.count('$')? else { return Ok(None) };
            self.jump(self.at + u64::from(length))?;
            if self.line()?.as_deref() != Some("") {
                return Ok(None);
            }
        }
        Ok(Some(name))
    }

    /// Counts to the end of the file, passing over whatever is not a command.
    fn count_writes(&mut self) -> io::Result<u64> {
        let mut writes = 0;
        while let Some(byte) = self.peek()? {
            let start = self.at;
            match if byte == b'*' { self.next_command()? } else { None } {
                Some(name) => writes += u64::from(is_write(&name)),
                None => self.jump(start + 1)?,
            }
        }
        Ok(writes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SET: &[u8] = b"*3\r\n$3\r\nset\r\n$1\r\nk\r\n$4\r\n*\r\n\0\r\n";
    const MULTI: &[u8] = b"*1\r\n$5\r\nMULTI\r\n";
    const EXEC: &[u8] = b"*1\r\n$4\r\nEXEC\r\n";
    const NULS: &[u8] = &[0; 4096];

    fn snapshot() -> Vec<u8> {
        let body = b"REDIS0009\xFF*1\r\n$4\r\nPING\r\n\xFF";
        [&body[..], &CHECKSUM.checksum(body).to_le_bytes()].concat()
    }

    fn survey_of(parts: &[&[u8]]) -> Survey {
        survey(io::Cursor::new(parts.concat()), true, "sex").unwrap()
    }

    #[test]
    fn the_sound_part_and_the_writes_beyond_it_are_found() {
        type Parts<'a> = &'a [&'a [u8]];
        let snapshot = snapshot();
        let cases: [(Parts, Parts, u64); 15] = [
            (&[], &[], 0),
            (&[&snapshot, b"#TS:1\r\n", SET, MULTI, SET, EXEC], &[], 0),
            (&[], &[NULS], 0),
            (&[&snapshot], &[NULS], 0),
            (&[&snapshot, SET], &[NULS], 0),
            (&[SET], &[&SET[..20], NULS], 0),
            (&[SET], &[&SET[..SET.len() - 4], &NULS[..4]], 0),
            (&[SET], &[b"stale blocks * of another file\n"], 0),
            (&[SET], &[MULTI, SET, SET], 0),
            (&[SET], &[MULTI, SET, NULS], 0),
            (&[SET], &[NULS, SET, MULTI, SET, EXEC], 2),
            (&[SET], &[MULTI, SET, b"*1\r\n$4\r\nEXEB\r\n", SET], 1),
            (&[SET], &[b"*2\r\n$3\r\nDEL\r\n$999999999\r\nk\r\n", SET], 1),
            (&[SET], &[b"*1\r\n$3\r\nS\0T\r\n", SET], 1),
            (&[SET], &[b"*1\r\n$3\r\nSEX\r\n", SET, SET], 2),
        ];
        for (number, (sound, rest, stranded)) in cases.into_iter().enumerate() {
            let found = survey_of(&[sound, rest].concat());
            assert_eq!(
                (found.has_broken_snapshot, found.sound_bytes, found.stranded_writes),
                (false, sound.concat().len() as u64, stranded),
                "case {number}"
            );
        }
    }

    #[test]
    fn a_file_cut_at_any_byte_strands_nothing() {
        let last = [MULTI, SET, SET, EXEC].concat();
        for length in 0..last.len() {
            let found = survey_of(&[SET, &last[..length], NULS]);
            assert_eq!(
                (found.sound_bytes, found.sound_writes, found.stranded_writes),
                (SET.len() as u64, 1, 0)
            );
        }
    }

    #[test]
    fn any_changed_byte_breaks_a_snapshot() {
        for place in 0..snapshot().len() {
            let mut changed = snapshot();
            changed[place] ^= 1;
            assert!(survey_of(&[&changed, SET]).has_broken_snapshot, "byte {place}");
        }
    }
}
