//! The list of a folder's append-only files, and how to tell it from the files when it is lost.

use std::io::{self, Read};
use std::{fs, path::Path};

use crate::base::{Message, message};

pub const NAME: &str = "appendonly.aof.manifest";
const MAX_BYTES: u64 = 1 << 20;

/// The state of the manifest in a data folder.
pub enum Manifest {
    /// The files' names, in the order of loading.
    Sound(Vec<String>),
    Damaged(Rebuilt),
    /// There is no snapshot to start a new one from.
    Unrecoverable,
    /// The folder holds no data.
    Unused,
}

/// A manifest that was worked out to replace a damaged one.
pub struct Rebuilt {
    pub fault: Message,
    pub text: String,
    /// False if a rewrite was cut short, so that its leftovers look like data.
    pub is_certain: bool,
}

/// A data file, as its name describes it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Part {
    is_base: bool,
    number: u64,
    name: String,
}

impl Part {
    fn named(name: &str) -> Option<Self> {
        let (number, kind) = match name.strip_prefix("appendonly.aof")? {
            // What a server before Redis 7 left.
            "" => ("1", "base.aof"),
            rest => rest.strip_prefix('.')?.split_once('.')?,
        };
        let is_base = matches!(kind, "base.rdb" | "base.aof");
        let number = number.parse::<u32>().ok().filter(|_| is_base || kind == "incr.aof")?;
        Some(Self { is_base, number: number.into(), name: name.into() })
    }

    fn increment(number: u64) -> Self {
        Self { is_base: false, number, name: format!("appendonly.aof.{number}.incr.aof") }
    }

    fn line(&self) -> String {
        let kind = if self.is_base { 'b' } else { 'i' };
        format!("file {} seq {} type {kind}\n", self.name, self.number)
    }
}

impl Manifest {
    pub fn read(folder: &Path) -> io::Result<Self> {
        let mut parts = Vec::new();
        for entry in unless_missing(fs::read_dir(folder))?.into_iter().flatten() {
            parts.extend(entry?.file_name().to_str().and_then(Part::named));
        }
        parts.sort();
        let Some(file) = unless_missing(fs::File::open(folder.join(NAME)))? else {
            return Ok(if parts.is_empty() {
                Self::Unused
            } else {
                rebuild(parts, message!("is missing"))
            });
        };
        let mut bytes = Vec::new();
        file.take(MAX_BYTES).read_to_end(&mut bytes)?;
        let (names, sound) = names_in(&bytes);
        // Cut at a line's end it still parses, and the server would overwrite what it leaves out.
        let next = |part: Part| part.number + u64::from(!part.is_base);
        let first_unlisted = names.iter().filter_map(|name| Part::named(name)).map(next).max();
        let has_writes =
            |part: &Part| folder.join(&part.name).metadata().is_ok_and(|f| f.len() > 0);
        let is_left_out =
            |part: &Part| !part.is_base && Some(part.number) >= first_unlisted && has_writes(part);
        Ok(if names.is_empty() || parts.iter().any(is_left_out) {
            rebuild(
                parts,
                if bytes.is_empty() { message!("is empty") } else { message!("is damaged") },
            )
        } else if sound.len() < bytes.len() {
            Self::Damaged(Rebuilt {
                fault: message!("has a damaged end"),
                text: sound,
                is_certain: true,
            })
        } else {
            Self::Sound(names)
        })
    }
}

/// `parts` are sorted. An increment that ought to be there is listed, and so is found missing.
fn rebuild(parts: Vec<Part>, fault: Message) -> Manifest {
    let (bases, mut increments): (Vec<_>, Vec<_>) = parts.into_iter().partition(|p| p.is_base);
    let Some(base) = bases.last() else { return Manifest::Unrecoverable };
    // Every rewrite opens an increment, so those with lower numbers are in the base already.
    increments.retain(|part| part.number >= base.number);
    let starts_at_base = increments.first().is_some_and(|first| first.number == base.number);
    let is_certain = increments.len() <= 1 || bases.len() == 1 && starts_at_base;
    if bases.len() > 1 {
        increments.drain(..increments.len().saturating_sub(1));
    }
    let gap = increments.windows(2).position(|pair| pair[0].number + 1 < pair[1].number);
    if let Some(before) = gap {
        increments.insert(before + 1, Part::increment(increments[before].number + 1));
    } else if increments.is_empty() && base.number > 1 {
        increments.push(Part::increment(base.number));
    }
    let text = [base].into_iter().chain(&increments).map(Part::line).collect();
    Manifest::Damaged(Rebuilt { fault, text, is_certain })
}

/// The names in the lines before any damage, and those lines. One is like `file NAME seq 1 type b`:
/// the base, an increment, or history awaiting deletion.
fn names_in(manifest: &[u8]) -> (Vec<String>, String) {
    let mut names = Vec::new();
    let mut sound = String::new();
    let mut take = |line: &[u8]| {
        let line = str::from_utf8(line).ok().filter(|line| !line.contains('\0'))?;
        let words: Vec<_> = line.strip_suffix('\n')?.trim_end().split(' ').collect();
        if !line.starts_with('#') {
            let field = |name| Some(*words.chunks(2).find(|pair| pair[0] == name)?.get(1)?);
            let name = field("file").filter(|name| !name.contains('/'))?;
            field("seq")?.parse::<u64>().ok()?;
            match field("type")? {
                "b" => names.insert(0, name.to_owned()),
                "i" => names.push(name.to_owned()),
                "h" => {}
                _ => return None,
            }
        }
        sound.push_str(line);
        Some(())
    };
    let _ = manifest.split_inclusive(|byte| *byte == b'\n').try_for_each(&mut take);
    (names, sound)
}

fn unless_missing<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_manifest_gives_the_base_and_then_the_increments() {
        let cases = [
            ("file b seq 1 type b\nfile i seq 1 type i startoffset 0\n", "", "b i"),
            ("# x\nfile h seq 1 type h\nfile i seq 2 type i\ntype b seq 1 file b\n", "", "b i"),
            ("file i seq 1 type i\n", "\0\0\0", "i"),
            ("file b seq 1 type b\n", "file i seq 1 type i", "b"),
            ("", "file ../i seq 1 type i\n", ""),
        ];
        for (sound, rest, expected) in cases {
            let (names, text) = names_in([sound, rest].concat().as_bytes());
            assert_eq!((names.join(" ").as_str(), text.as_str()), (expected, sound));
        }
    }

    #[test]
    fn the_files_names_tell_the_manifest() {
        let cases = [
            ("2.base.rdb 2.incr.aof 3.incr.aof", "2b 2i 3i", true),
            ("2.base.rdb 1.incr.aof 5.incr.aof", "2b 5i", true),
            ("1.base.rdb 2.base.rdb 1.incr.aof 2.incr.aof", "2b 2i", true),
            ("1.base.rdb 2.base.rdb 2.incr.aof 3.incr.aof", "2b 3i", false),
            ("2.base.rdb 4.incr.aof 5.incr.aof", "2b 4i 5i", false),
            ("2.base.rdb 2.incr.aof 4.incr.aof", "2b 2i 3i 4i", true),
            ("2.base.rdb", "2b 2i", true),
        ];
        for (files, expected, is_certain) in cases {
            let named = |end| Part::named(&format!("appendonly.aof.{end}")).unwrap();
            let Manifest::Damaged(new) =
                rebuild(files.split(' ').map(named).collect(), message!("is missing"))
            else {
                panic!("{files}");
            };
            let short = |line: &str| line.split(" seq ").nth(1).unwrap().replace(" type ", "");
            let lines: Vec<_> = new.text.lines().map(short).collect();
            assert_eq!((lines.join(" ").as_str(), new.is_certain), (expected, is_certain));
        }
    }
}
