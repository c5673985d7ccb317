//! The private Redis server: started with keywall, restarted if it dies, gone when keywall goes.

mod aof;
mod damage;
mod files;
mod folder;
mod manifest;
mod program;
mod repair;
mod supervisor;

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use std::{os::unix::process::CommandExt, thread};

use parking_lot::Mutex;
use rustix::process::{Signal, kill_process};
use serde::Deserialize;
use tracing::info;

use crate::base::Message;
use crate::base::health::Health;
pub use damage::Damage;
pub use folder::socket_path;
pub use program::{INSTALL_ADVICE, Program};
pub use repair::{Repair, RepairLock};
use supervisor::{Process, Supervisor};

const STOP_PATIENCE: Duration = Duration::from_millis(1500);

/// How often the private server makes sure that its writes are on the disk.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Fsync {
    #[default]
    Everysec,
    Always,
}

/// The running private server, which stops when this is dropped.
pub struct PrivateServer {
    pub socket: PathBuf,
    process: Arc<Mutex<Process>>,
    ended: mpsc::Receiver<()>,
}

impl PrivateServer {
    pub fn start(data_dir: &Path, fsync: Fsync, health: Health) -> Result<Self, Message> {
        folder::private_dir(data_dir)?;
        let dir = data_dir.canonicalize()?;
        let lock = folder::lock(&dir)?;
        let program = Program::owner_of(&dir)?;
        let socket = socket_path(&dir)?;
        info!("starting a private {program} in {}", dir.display());

        let mut command = program.command();
        command.args([
            "--port",
            "0",
            "--unixsocketperm",
            "600",
            "--save",
            "",
            "--appendonly",
            "yes",
        ]);
        command.args(["--appendfsync", if fsync == Fsync::Always { "always" } else { "everysec" }]);
        command.args(["--maxmemory-policy", "noeviction", "--loglevel", "warning"]);
        // Left to itself, the server would drop an unfinished write with no copy and no notice.
        command.args(["--aof-load-truncated", "no"]);
        command.arg("--unixsocket").arg(&socket).arg("--dir").arg(&dir);
        // As its standard input, the lock lasts as long as the server, even past keywall's end.
        // In a group of its own, the server outlives Ctrl-C for keywall's last writes.
        command.stdin(lock).stdout(Stdio::piped()).process_group(0);
        crate::base::process::end_with_parent(&mut command);

        let process = Arc::<Mutex<Process>>::default();
        let (report_end, ended) = mpsc::channel();
        let runtime = tokio::runtime::Handle::current();
        let supervisor = Supervisor { command, dir, process: process.clone(), health, runtime };
        // A thread of its own, since the parent-death signal fires when the spawning thread ends.
        thread::spawn(move || {
            supervisor.run();
            drop(report_end);
        });
        Ok(Self { socket, process, ended })
    }

    pub async fn wait_until_listening(&self, patience: Duration) {
        let deadline = Instant::now() + patience;
        while tokio::net::UnixStream::connect(&self.socket).await.is_err()
            && Instant::now() < deadline
        {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }
}

impl Drop for PrivateServer {
    fn drop(&mut self) {
        let mut process = self.process.lock();
        process.is_stopping = true;
        if let Some(pid) = process.pid {
            let _ = kill_process(pid, Signal::TERM);
            drop(process);
            let _ = self.ended.recv_timeout(STOP_PATIENCE);
        }
    }
}
