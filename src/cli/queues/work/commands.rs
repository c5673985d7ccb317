//! Which command a job gets.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::base::process::{check_program, working_folder};

/// A program with its arguments, and the folder that it runs in.
pub struct Command {
    pub argv: Vec<String>,
    pub folder: Option<PathBuf>,
}

/// The command for each type of job, and the one for all other types.
pub struct Commands {
    by_type: BTreeMap<String, Command>,
    fallback: Command,
}

impl Commands {
    /// `by_type` comes from the settings file in `folder`, and `fallback` from the command line.
    pub fn checked(
        fallback: Vec<String>,
        by_type: BTreeMap<String, Vec<String>>,
        folder: &Path,
    ) -> anyhow::Result<Self> {
        let from_file = |argv: Vec<_>| Command { folder: working_folder(&argv, folder), argv };
        let by_type: BTreeMap<_, _> =
            by_type.into_iter().map(|(kind, argv)| (kind, from_file(argv))).collect();
        let fallback = Command { argv: fallback, folder: None };
        for Command { argv, folder } in by_type.values().chain([&fallback]) {
            argv.first().map_or(Ok(()), |program| check_program(program, folder.as_deref()))?;
        }
        Ok(Self { by_type, fallback })
    }

    pub fn for_type(&self, kind: &str) -> Option<&Command> {
        Some(self.by_type.get(kind).unwrap_or(&self.fallback))
            .filter(|found| !found.argv.is_empty())
    }
}
