//! Finds a browser, and where it may keep its profile.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::Context;

use crate::base::process::check_program;
use crate::settings::Startup;

const BROWSERS: [&str; 5] =
    ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge"];
const MOST_SCRIPT_BYTES: u64 = 16 << 10;

/// A browser's executable, and the name of its snap if it is one.
pub struct Program {
    pub path: PathBuf,
    snap: Option<String>,
}

impl Program {
    /// A snap is the last choice, since it runs only for users whose home is in `/home`.
    pub fn find(given: Option<PathBuf>) -> anyhow::Result<Self> {
        if let Some(given) = given {
            check_program(&given.to_string_lossy(), None)?;
            let is_name = !given.to_string_lossy().contains('/');
            return Ok(Self::at(on_path(&given).filter(|_| is_name).unwrap_or(given)));
        }
        let all = BROWSERS.iter().filter_map(|name| on_path(name.as_ref())).map(Self::at);
        all.min_by_key(|program| program.snap.is_some()).context(
            "no Chromium is on PATH: install it with `sudo apt-get install chromium`, or name one with --browser",
        )
    }

    fn at(path: PathBuf) -> Self {
        Self { snap: snap_behind(&path), path }
    }

    /// A snap may not write to hidden folders, such as `~/.local`.
    pub fn data_folder(&self) -> PathBuf {
        match self.snap.as_ref().zip(std::env::home_dir()) {
            Some((snap, home)) => home.join("snap").join(snap).join("common/keywall"),
            None => Startup::default().data_folder(),
        }
    }
}

fn on_path(name: &Path) -> Option<PathBuf> {
    let folders = std::env::var_os("PATH")?;
    std::env::split_paths(&folders).map(|folder| folder.join(name)).find(|path| path.is_file())
}

/// A snap's command is a link to `snap`. Ubuntu's `chromium-browser` is a script that runs that link.
fn snap_behind(path: &Path) -> Option<String> {
    if path.canonicalize().ok()?.ends_with("snap") {
        return Some(path.file_stem()?.to_str()?.into());
    }
    let script = io::read_to_string(File::open(path).ok()?.take(MOST_SCRIPT_BYTES)).ok()?;
    let command = script.lines().find_map(|line| line.trim().strip_prefix("exec /snap/bin/"))?;
    command.split([' ', '.']).next().map(String::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_snap_is_known_by_its_link_or_its_script() {
        let dir = tempfile::tempdir().unwrap();
        let path = |name| dir.path().join(name);
        std::fs::write(path("snap"), b"\x7fELF\xff").unwrap();
        std::os::unix::fs::symlink(path("snap"), path("chromium")).unwrap();
        std::fs::write(path("ubuntu"), "#!/bin/sh\n\nexec /snap/bin/chromium \"$@\"\n").unwrap();
        std::fs::write(path("debian"), "#!/bin/sh\nexec /usr/lib/chromium/chromium\n").unwrap();
        std::fs::write(path("binary"), b"\x7fELF\xff").unwrap();
        for (name, snap) in [
            ("chromium", Some("chromium")),
            ("ubuntu", Some("chromium")),
            ("debian", None),
            ("binary", None),
            ("missing", None),
        ] {
            assert_eq!(snap_behind(&path(name)).as_deref(), snap, "{name}");
        }
    }
}
