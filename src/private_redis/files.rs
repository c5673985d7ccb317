//! Where a server keeps its append-only data: one file up to Redis 6, then a folder with a manifest.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::{fs, os::unix::fs::MetadataExt};

const SINGLE_FILE: &str = "appendonly.aof";
const FOLDER: &str = "appendonlydir";
const MANIFEST: &str = "appendonlydir/appendonly.aof.manifest";
const MAX_MANIFEST_BYTES: u64 = 1 << 20;

/// The file or folder that holds everything.
pub fn root(dir: &Path) -> PathBuf {
    dir.join(if dir.join(MANIFEST).exists() { FOLDER } else { SINGLE_FILE })
}

/// The files in the order of loading. `None` if the manifest cannot be understood.
pub fn in_order(dir: &Path) -> io::Result<Option<Vec<PathBuf>>> {
    let root = root(dir);
    if !root.ends_with(FOLDER) {
        return Ok(Some(root.exists().then_some(root).into_iter().collect()));
    }
    let mut manifest = Vec::new();
    fs::File::open(dir.join(MANIFEST))?.take(MAX_MANIFEST_BYTES).read_to_end(&mut manifest)?;
    let names = str::from_utf8(&manifest).ok().and_then(names_in);
    Ok(names.map(|names| names.into_iter().map(|name| root.join(name)).collect()))
}

/// A line is like `file NAME seq 1 type b`: the base, an increment, or history awaiting deletion.
fn names_in(manifest: &str) -> Option<Vec<&str>> {
    let mut names = Vec::new();
    for line in manifest.lines().filter(|line| !line.starts_with('#')) {
        let words: Vec<_> = line.split(' ').collect();
        let field = |name| Some(*words.chunks(2).find(|pair| pair[0] == name)?.get(1)?);
        let name = field("file").filter(|name| !name.contains('/'))?;
        match field("type")? {
            "b" => names.insert(0, name),
            "i" => names.push(name),
            "h" => {}
            _ => return None,
        }
    }
    (!names.is_empty()).then_some(names)
}

/// Differs once any of the files has been changed, replaced or removed.
pub fn fingerprint(dir: &Path) -> impl PartialEq + use<> {
    let mut paths = in_order(dir).ok().flatten().unwrap_or_default();
    paths.push(dir.join(MANIFEST));
    let stamp = |path| fs::metadata(path).ok().map(|f| (f.len(), f.ctime(), f.ctime_nsec()));
    paths.into_iter().map(stamp).collect::<Vec<_>>()
}

#[cfg(test)]
mod tests {
    use super::names_in;

    #[test]
    fn a_manifest_gives_the_base_and_then_the_increments() {
        let cases = [
            ("file b seq 1 type b\nfile i seq 1 type i startoffset 0\n", Some(vec!["b", "i"])),
            (
                "# x\nfile h seq 1 type h\nfile i seq 2 type i\ntype b file b\n",
                Some(vec!["b", "i"]),
            ),
            ("file i seq 1 type i\n\0\0\0", None),
            ("file ../i seq 1 type i\n", None),
            ("", None),
        ];
        for (manifest, names) in cases {
            assert_eq!(names_in(manifest), names, "{manifest:?}");
        }
    }
}
