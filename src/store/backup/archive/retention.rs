//! Which earlier backups to keep. The last one from before a loss of data is never given up.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io::BufReader;
use std::path::{Path, PathBuf};

use super::file::{Header, Reader};

/// What is known of a backup without reading all of it.
pub struct Summary {
    pub path: PathBuf,
    pub made_at: i64,
    data_id: String,
    bytes: u64,
}

impl Summary {
    pub fn new(path: &Path, header: Header, bytes: u64) -> Self {
        Self { path: path.into(), made_at: header.made_at, data_id: header.data_id, bytes }
    }

    /// `None` for a file that is no backup.
    pub fn read(path: &Path) -> Option<Self> {
        let file = File::open(path).ok()?;
        let bytes = file.metadata().ok()?.len();
        Some(Self::new(path, Reader::open(BufReader::new(file)).ok()?.header, bytes))
    }

    pub fn all_in(folder: &Path, is_meant: impl Fn(&str) -> bool) -> Vec<Self> {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let meant = entries.filter(|entry| is_meant(&entry.file_name().to_string_lossy()));
        meant.filter_map(|entry| Self::read(&entry.path())).collect()
    }

    pub fn may_lack_much_of(&self, earlier: &Self) -> bool {
        self.is_of_other_data(earlier) || self.is_far_smaller(earlier)
    }

    /// New data gets its id a moment after its first write, so a backup with none shows no loss.
    fn is_of_other_data(&self, earlier: &Self) -> bool {
        !earlier.data_id.is_empty() && self.data_id != earlier.data_id
    }

    fn is_far_smaller(&self, earlier: &Self) -> bool {
        self.bytes < earlier.bytes / 2
    }
}

/// Deletes the earlier backups that are no longer needed. One that cannot be deleted is tried again
/// with the next backup.
pub fn remove_surplus(earlier: Vec<Summary>, kept: usize, new: &Summary) {
    for backup in surplus(earlier, kept, new) {
        let _ = fs::remove_file(backup.path);
    }
}

/// All but the `kept` newest, and at most two more that `new` may lack much of.
fn surplus(mut earlier: Vec<Summary>, kept: usize, new: &Summary) -> Vec<Summary> {
    // One that seems later than the new one was made under a wrong clock.
    earlier.sort_by_key(|backup| (backup.made_at > new.made_at, Reverse(backup.made_at)));
    let last_of_other_data = earlier.iter().position(|backup| new.is_of_other_data(backup));
    let largest = (0..earlier.len())
        .filter(|&place| new.is_far_smaller(&earlier[place]))
        .min_by_key(|&place| Reverse(earlier[place].bytes));
    let is_spared = |place| Some(place) == last_of_other_data || Some(place) == largest;
    let older = earlier.into_iter().enumerate().skip(kept);
    older.filter(|(place, _)| !is_spared(*place)).map(|(_, backup)| backup).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A backup is its data's id and its size, the oldest first, and the last is the new one.
    /// A `+` dates it far ahead, and `_` is no id.
    #[test]
    fn the_last_backup_from_before_a_loss_outlives_any_number_of_later_ones() {
        for (backups, removed) in [
            ("a70 a71 a72 a73 a74", "a71 a70"),
            ("a70 a71 b40 b41 b42 b43", "b40 a70"),
            ("a70 a71 a1 a2 a3 a4", "a1 a70"),
            ("a70 a71 +a72 +a73 a74 a75", "a70 +a73 +a72"),
            ("a70 b1 b2 c1 c2 c3 c4", "c1 b1"),
            ("a70 a71 _40 b41 b42 b43", "_40 a70"),
        ] {
            let summary = |(day, text): (usize, &str)| Summary {
                path: text.into(),
                made_at: day as i64 + if text.starts_with('+') { 365 } else { 0 },
                data_id: text.trim_start_matches('+')[..1].replace('_', ""),
                bytes: text.trim_start_matches('+')[1..].parse().unwrap(),
            };
            let mut all = Vec::from_iter(backups.split(' ').enumerate().map(summary));
            let new = all.pop().unwrap();
            let names =
                surplus(all, 2, &new).into_iter().map(|gone| gone.path.display().to_string());
            assert_eq!(Vec::from_iter(names).join(" "), removed, "{backups}");
        }
    }
}
