//! Which installed server may open a data directory. Newer servers write files that older ones,
//! and the other family, cannot load.

use std::{fmt, fs, path::Path, process::Command};

use anyhow::{Context, bail};

const NAMES: [&str; 2] = ["redis-server", "valkey-server"];
const OWNER_FILE: &str = "owner";

pub const INSTALL_ADVICE: &str = "neither redis-server nor valkey-server is on PATH. Install one:
  Debian, Ubuntu:  sudo apt-get install redis-server
  Fedora, RHEL:    sudo dnf install valkey
  macOS:           brew install redis
or use an existing server with --redis redis://HOST:6379";

pub struct Program {
    pub name: String,
    /// Major and minor.
    version: (u32, u32),
}

impl Program {
    pub fn installed() -> impl Iterator<Item = Self> {
        NAMES.into_iter().filter_map(|name| {
            let output = Command::new(name).arg("--version").output().ok()?.stdout;
            Self::new(name, str::from_utf8(&output).ok()?.split_once("v=")?.1)
        })
    }

    fn new(name: &str, version: &str) -> Option<Self> {
        let mut numbers = version.trim().split('.').map(|number| number.parse().ok());
        Some(Self { name: name.to_owned(), version: (numbers.next()??, numbers.next()??) })
    }

    /// Chooses the program for `dir`, and records the choice there.
    pub fn owner_of(dir: &Path) -> anyhow::Result<Self> {
        let record = dir.join(OWNER_FILE);
        let recorded = fs::read_to_string(&record).unwrap_or_default();
        let owner = recorded.split_once(' ').and_then(|(name, version)| Self::new(name, version));
        let mut installed = Self::installed().peekable();
        installed.peek().context(INSTALL_ADVICE)?;
        let Some(chosen) =
            installed.find(|program| owner.as_ref().is_none_or(|o| program.loads(o)))
        else {
            bail!(
                "the data in {} was written by {}, and the installed server cannot load it: \
                 install that version or a later one, or choose another --data-dir",
                dir.display(),
                recorded.trim()
            );
        };
        fs::write(&record, format!("{chosen}\n"))?;
        Ok(chosen)
    }

    /// Valkey forked from Redis 7.2, and reads what that wrote.
    fn loads(&self, writer: &Self) -> bool {
        let inherits = writer.name == NAMES[0] && writer.version <= (7, 2);
        (self.name == writer.name || inherits) && self.version >= writer.version
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}.{}", self.name, self.version.0, self.version.1)
    }
}
