//! Which command a job gets.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::base::process::{check_program, working_folder};

pub struct Command {
    pub argv: Vec<String>,
    pub folder: Option<PathBuf>,
}

pub struct Commands {
    by_type: BTreeMap<String, Command>,
    other: Command,
}

impl Commands {
    /// `by_type` comes from the settings file in `folder`, and `other` from the command line.
    pub fn checked(
        other: Vec<String>,
        by_type: BTreeMap<String, Vec<String>>,
        folder: &Path,
    ) -> anyhow::Result<Self> {
        let from_file = |argv: Vec<_>| Command { folder: working_folder(&argv, folder), argv };
        let by_type: BTreeMap<_, _> =
            by_type.into_iter().map(|(kind, argv)| (kind, from_file(argv))).collect();
        let other = Command { argv: other, folder: None };
        for Command { argv, folder } in by_type.values().chain([&other]) {
            argv.first().map_or(Ok(()), |program| check_program(program, folder.as_deref()))?;
        }
        Ok(Self { by_type, other })
    }

    pub fn for_type(&self, kind: &str) -> Option<&Command> {
        Some(self.by_type.get(kind).unwrap_or(&self.other)).filter(|found| !found.argv.is_empty())
    }
}
