use std::ops::Deref;
use std::process::Command;

use tempfile::TempDir;

use super::{Finish, Http, Process, Redis, free_port};

/// The binary, untouched by the developer's own settings.
pub fn keywall(dir: &TempDir) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_keywall"));
    command
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("HOME", dir.path())
        // The re-read would hide a panel that watches the wrong key.
        .env("KEYWALL_REREAD", "never")
        .current_dir(dir);
    command
}

/// Runs a subcommand to its end: the exit code, standard output and standard error.
pub fn run(arguments: &[&str], config: &str, input: impl AsRef<[u8]>) -> (i32, String, String) {
    let dir = TempDir::new().unwrap();
    std::fs::write(dir.path().join("keywall.toml"), config).unwrap();
    let output = keywall(&dir).args(arguments).finish(input);
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

/// A keywall that has yet to be started, with its own folder.
pub struct Setup {
    pub command: Command,
    pub dir: TempDir,
    host: &'static str,
}

/// A running keywall.
pub struct Keywall {
    pub process: Process,
    pub port: u16,
    pub http: Http,
    /// What `restart` runs.
    pub command: Command,
    pub dir: TempDir,
}

impl Setup {
    pub fn new(subcommand: &str) -> Self {
        let dir = TempDir::new().unwrap();
        let mut command = keywall(&dir);
        command.arg(subcommand);
        Self { command, dir, host: "127.0.0.1" }
    }

    pub fn args(mut self, arguments: &[&str]) -> Self {
        self.command.args(arguments);
        self
    }

    pub fn config(self, text: &str) -> Self {
        self.file("keywall.toml", text)
    }

    pub fn file(self, name: &str, text: &str) -> Self {
        std::fs::write(self.dir.path().join(name), text).unwrap();
        self
    }

    pub fn on_every_address(self) -> Self {
        Self { host: "0.0.0.0", ..self }
    }

    pub fn start(mut self) -> Keywall {
        let port = free_port();
        self.command.args(["--listen", &format!("{}:{port}", self.host)]);
        let process = Process::start(&mut self.command, &self.dir.path().join("keywall.log"));
        process.wait_for_log("keywall is at");
        Keywall {
            process,
            port,
            http: Http::new(&format!("http://127.0.0.1:{port}")),
            command: self.command,
            dir: self.dir,
        }
    }
}

impl Keywall {
    pub fn on(redis_url: &str) -> Setup {
        Setup::new("serve").args(&["--redis", redis_url])
    }

    pub fn with_redis(config: &str) -> (Redis, Self) {
        let redis = Redis::start();
        let keywall = Self::on(&redis.url()).config(config).start();
        (redis, keywall)
    }

    pub fn restart(&mut self) {
        self.process.kill();
        self.process = Process::start(&mut self.command, &self.dir.path().join("keywall.log"));
        self.process.wait_for_log("keywall is at");
    }

    pub fn save_config(&self, text: &str) {
        std::fs::write(self.dir.path().join("keywall.toml"), text).unwrap();
    }

    /// Starts a client subcommand in this server's folder.
    pub fn spawn(&self, subcommand: &str, arguments: &[&str]) -> Process {
        let log = self.dir.path().join(format!("{subcommand}-{}.log", fastrand::u32(..)));
        Process::start(
            keywall(&self.dir).args([subcommand, "--url", &self.url]).args(arguments),
            &log,
        )
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.dir.path().join(name)).unwrap_or_default()
    }
}

impl Deref for Keywall {
    type Target = Http;

    fn deref(&self) -> &Http {
        &self.http
    }
}
