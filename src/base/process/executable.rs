//! Faults in a program's file that starting it does not report. `env` and the loader exit like any
//! command, and the C library hands a file that the kernel refuses to `/bin/sh`.

use std::{fs::File, io::Read, path::Path};

use super::program::locate;

const HEAD_BYTES: u64 = 4096;
const ELF: &[u8] = b"\x7fELF";
/// Where an ELF file names its processor.
const MACHINE: std::ops::Range<usize> = 18..20;

/// Why the program can do no job at all, if its file shows that.
pub fn certain_fault(path: &Path, folder: Option<&Path>) -> Option<String> {
    let (head, size) = head_of(path)?;
    if head.starts_with(ELF) {
        let is_whole = elf_size(&head).is_some_and(|needed| needed <= size);
        return (!is_whole).then(|| "it is a damaged or incomplete binary".into());
    }
    let name = env_interpreter(&head)?;
    locate(name, folder).err().map(|_| format!("its #! line names {name:?}, which is not on PATH"))
}

/// The same for a program that has failed with `code`. Such a code alone proves nothing: a script
/// may give it for one job, which would then stop every worker in turn.
pub fn fault_behind(
    path: &Path,
    folder: Option<&Path>,
    code: Option<i32>,
    stderr: &str,
) -> Option<String> {
    let (head, _) = head_of(path)?;
    let is_native = match head.starts_with(ELF) {
        true => head_of(&std::env::current_exe().ok()?)?.0.get(MACHINE) == head.get(MACHINE),
        false => head.starts_with(b"#!") || !head.iter().take(80).any(|byte| *byte == 0),
    };
    let loader = stderr.split_once(": error while loading shared libraries: ");
    match (code, loader) {
        (Some(127), Some((who, what))) if Path::new(who).file_name() == path.file_name() => {
            Some(format!("it needs {what}"))
        }
        (Some(2 | 126 | 127), _) if !is_native && cfg!(target_os = "linux") => {
            Some("it is not a program for this machine".into())
        }
        _ => certain_fault(path, folder),
    }
}

fn head_of(path: &Path) -> Option<(Vec<u8>, u64)> {
    let file = File::open(path).ok()?;
    let mut head = Vec::new();
    let size = file.metadata().ok()?.len();
    file.take(HEAD_BYTES).read_to_end(&mut head).ok().map(|_| (head, size))
}

/// The NAME of `#!/usr/bin/env NAME`, unless options, quotes or variables may change its meaning.
fn env_interpreter(head: &[u8]) -> Option<&str> {
    let line = head.strip_prefix(b"#!")?.split(|byte| *byte == b'\n').next()?;
    // Not at a carriage return, which is part of the name to `env`.
    let (env, rest) =
        str::from_utf8(line).ok()?.trim_matches([' ', '\t']).split_once([' ', '\t'])?;
    let name = match rest.trim_start().strip_prefix("-S") {
        Some(words) => words.split_whitespace().next()?,
        // Only Linux passes the rest of the line as one word.
        None if cfg!(target_os = "linux") => rest.trim_start(),
        None => rest.split_whitespace().next()?,
    };
    let is_plain = !name.starts_with('-') && !name.contains(['=', '$', '"', '\'', '\\']);
    (env.ends_with("/env") && is_plain).then_some(name)
}

/// How far the segments reach. `None` if the header is not an executable's.
fn elf_size(head: &[u8]) -> Option<u64> {
    let (word, is_big_endian) = match head.get(4..6)? {
        [class @ (1 | 2), order @ (1 | 2)] => (4 * usize::from(*class), *order == 2),
        _ => return None,
    };
    let number = |at: usize, bytes: usize| -> Option<u64> {
        let digits = head.get(at..)?.get(..bytes)?.iter();
        let add = |n, d: &u8| n << 8 | u64::from(*d);
        Some(if is_big_endian { digits.fold(0, add) } else { digits.rfold(0, add) })
    };
    number(16, 2).filter(|kind| matches!(kind, 2 | 3))?;
    let table = number(24 + word, word)?;
    let entry = number(30 + 3 * word, 2)?;
    let count = number(32 + 3 * word, 2)?;
    let table_end = table.checked_add(entry * count).filter(|_| count > 0)?;
    let end = |index| {
        let at = usize::try_from(table + index * entry).ok().filter(|at| *at < head.len())?;
        Some(
            number(at + word, word)?
                .saturating_add(number(at + 4 * word, word).filter(|n| *n > 0)?),
        )
    };
    (0..count).filter_map(end).chain([table_end]).max()
}
