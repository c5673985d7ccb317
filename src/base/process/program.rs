//! Where a user's command is, and where it runs.

use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};
use rustix::fs::{Access, access};

use super::executable::certain_fault;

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
    match locate(program, folder)?.and_then(|path| certain_fault(&path, folder)) {
        Some(fault) => bail!("cannot run {program:?}: {fault}"),
        None => Ok(()),
    }
}

/// The program's file. `None` with no PATH, where the system has places of its own.
pub(super) fn locate(program: &str, folder: Option<&Path>) -> anyhow::Result<Option<PathBuf>> {
    let can_run = |path: &Path| path.is_file() && access(path, Access::EXEC_OK).is_ok();
    if program.contains('/') {
        let path = program_path(program, folder);
        ensure!(path.exists(), "cannot run {path:?}: there is no such file");
        ensure!(can_run(&path), "cannot run {path:?}: it is not an executable file");
        return Ok(Some(path));
    }
    let Some(search_path) = std::env::var_os("PATH") else { return Ok(None) };
    let from = folder.unwrap_or(Path::new(""));
    let mut places = std::env::split_paths(&search_path).map(|dir| from.join(dir).join(program));
    let found = places.find(|path| can_run(path));
    ensure!(found.is_some(), "cannot run {program:?}: it is not on PATH");
    Ok(found)
}
