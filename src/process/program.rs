//! Where a user's command is, and where it runs.

use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};
use rustix::fs::{Access, access};

/// Where a command from the settings file in `folder` runs: there, unless it names a file that is
/// only in keywall's own working folder, and none that is only there.
pub fn working_folder(argv: &[String], folder: &Path) -> Option<PathBuf> {
    let folder = std::path::absolute(folder).ok()?;
    let names_a_file_only_in = |here: &Path, there: &Path| {
        argv.iter().any(|word| here.join(word).is_file() && !there.join(word).is_file())
    };
    let own = Path::new(".");
    (names_a_file_only_in(&folder, own) || !names_a_file_only_in(own, &folder)).then_some(folder)
}

/// A name with no slash is left to be looked up on PATH.
pub(super) fn program_path(program: &str, folder: Option<&Path>) -> PathBuf {
    folder.filter(|_| program.contains('/')).unwrap_or(Path::new("")).join(program)
}

/// Fails if the program certainly cannot be started.
pub fn check_program(program: &str, folder: Option<&Path>) -> anyhow::Result<()> {
    let can_run = |path: &Path| path.is_file() && access(path, Access::EXEC_OK).is_ok();
    if program.contains('/') {
        let path = program_path(program, folder);
        ensure!(path.exists(), "cannot run {path:?}: there is no such file");
        ensure!(can_run(&path), "cannot run {path:?}: it is not an executable file");
    } else if let Some(search_path) = std::env::var_os("PATH") {
        let from = folder.unwrap_or(Path::new(""));
        if !std::env::split_paths(&search_path).any(|dir| can_run(&from.join(dir).join(program))) {
            bail!("cannot run {program:?}: it is not on PATH");
        }
    }
    Ok(())
}
