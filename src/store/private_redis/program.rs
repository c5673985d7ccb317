//! Which installed server may open a data directory. Newer servers write files that older ones,
//! and the other family, cannot load.

use std::path::{Path, PathBuf};
use std::{env, fmt, fs, process::Command};

use crate::base::{Context, Message, bail, message};

const NAMES: [&str; 2] = ["redis-server", "valkey-server"];
const OWNER_FILE: &str = "owner";

pub const INSTALL_ADVICE: Message = message!(
    "neither redis-server nor valkey-server is on PATH. Install one:
  Debian, Ubuntu:  sudo apt-get install redis-server
  Fedora, RHEL:    sudo dnf install valkey
  macOS:           brew install redis
or use an existing server with --redis redis://HOST:6379"
);

/// An installed `redis-server` or `valkey-server`.
pub struct Program {
    name: String,
    path: PathBuf,
    /// Major and minor.
    version: (u32, u32),
    uses_libc_malloc: bool,
}

impl Program {
    /// Finds the installed servers. Those beside keywall's own file come first, then those on PATH.
    pub fn installed() -> impl Iterator<Item = Self> {
        let own = env::current_exe().ok();
        let beside = own.iter().flat_map(|own| NAMES.map(|name| own.with_file_name(name)));
        Vec::from_iter(beside.chain(NAMES.map(PathBuf::from))).into_iter().filter_map(|path| {
            let output = Command::new(&path).arg("--version").output().ok()?.stdout;
            let said = str::from_utf8(&output).ok()?;
            let program = Self::new(path.file_name()?.to_str()?, said.split_once("v=")?.1)?;
            Some(Self { uses_libc_malloc: said.contains("malloc=libc"), path, ..program })
        })
    }

    fn new(name: &str, version: &str) -> Option<Self> {
        let mut numbers = version.trim().split('.').map(|number| number.parse().ok());
        let version = (numbers.next()??, numbers.next()??);
        Some(Self { name: name.to_owned(), path: name.into(), version, uses_libc_malloc: false })
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.path);
        // Valkey exits if the environment names a locale that is not installed.
        command.env("LC_ALL", "C");
        // On older ARM kernels, Redis exits for fear of a bug that only jemalloc's MADV_FREE meets.
        if cfg!(target_arch = "aarch64") && self.uses_libc_malloc && self.version >= (6, 2) {
            command.args(["--ignore-warnings", "ARM64-COW-BUG"]);
        }
        command
    }

    /// Chooses the program for `dir`, and records the choice there.
    pub fn owner_of(dir: &Path) -> Result<Self, Message> {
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
