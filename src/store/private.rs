//! The private Redis server: started with keywall, restarted if it dies, gone when keywall goes.

use std::fs::{self, DirBuilder, File};
use std::io::{BufRead, BufReader};
use std::os::unix::{fs::DirBuilderExt, process::CommandExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use std::{hash::BuildHasher, thread};

use anyhow::{Context, bail, ensure};
use parking_lot::Mutex;
use rustix::process::{Pid, Signal, kill_process};
use serde::Deserialize;
use tracing::{error, info, warn};

use super::program::Program;

/// Below every system's limit on a Unix socket's path.
const MAX_SOCKET_PATH_BYTES: usize = 100;
/// The last keywall's server may still be writing its data out.
const LOCK_PATIENCE: Duration = Duration::from_secs(3);
const STOP_PATIENCE: Duration = Duration::from_millis(1500);

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Fsync {
    #[default]
    Everysec,
    Always,
}

/// Stops the server when dropped.
pub struct PrivateServer {
    pub socket: PathBuf,
    process: Arc<Mutex<Process>>,
    ended: mpsc::Receiver<()>,
}

#[derive(Default)]
struct Process {
    pid: Option<Pid>,
    is_stopping: bool,
}

impl PrivateServer {
    pub fn start(data_dir: &Path, fsync: Fsync) -> anyhow::Result<Self> {
        private_dir(data_dir)?;
        let dir = data_dir.canonicalize()?;
        let lock = lock(&dir)?;
        let program = Program::owner_of(&dir)?;
        let socket = socket_path(&dir)?;
        info!("starting a private {program} in {}", dir.display());

        let mut command = Command::new(&program.name);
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
        command.arg("--unixsocket").arg(&socket).arg("--dir").arg(&dir);
        // As its standard input, the lock lasts as long as the server, even past keywall's end.
        // In a group of its own, the server outlives Ctrl-C for keywall's last writes.
        command.stdin(lock).stdout(Stdio::piped()).process_group(0);
        crate::process::end_with_parent(&mut command);

        let process = Arc::<Mutex<Process>>::default();
        let (report_end, ended) = mpsc::channel();
        let shared = process.clone();
        // A thread of its own, since the parent-death signal fires when the spawning thread ends.
        thread::spawn(move || {
            supervise(command, &shared);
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

fn supervise(mut command: Command, process: &Mutex<Process>) {
    loop {
        let started = Instant::now();
        let spawned = {
            let mut process = process.lock();
            if process.is_stopping {
                return;
            }
            command.spawn().inspect(|child| process.pid = Some(Pid::from_child(child)))
        };
        let ending = spawned.and_then(|mut child| {
            let last_words = last_line(&mut child);
            process.lock().pid = None;
            Ok(format!("{}; its last message: {last_words}", child.wait()?))
        });
        match ending {
            _ if process.lock().is_stopping => return,
            Ok(how) => warn!("the private Redis ended ({how}); restarting it"),
            Err(cause) => error!("cannot run the private Redis: {cause}"),
        }
        thread::sleep(Duration::from_secs(1).saturating_sub(started.elapsed()));
    }
}

/// Reads the child's output until it ends.
fn last_line(child: &mut Child) -> String {
    let lines =
        child.stdout.take().into_iter().flat_map(|output| BufReader::new(output).split(b'\n'));
    String::from_utf8_lossy(&lines.map_while(Result::ok).last().unwrap_or_default()).into_owned()
}

fn private_dir(dir: &Path) -> anyhow::Result<()> {
    let created = DirBuilder::new().recursive(true).mode(0o700).create(dir);
    created
        .with_context(|| format!("cannot create {}; choose another with --data-dir", dir.display()))
}

fn lock(dir: &Path) -> anyhow::Result<File> {
    let path = dir.join("keywall.lock");
    let file = File::create(&path).with_context(|| format!("cannot write {}", path.display()))?;
    let deadline = Instant::now() + LOCK_PATIENCE;
    while file.try_lock().is_err() {
        if Instant::now() > deadline {
            bail!(
                "{} is in use by another keywall; give this one its own --data-dir",
                dir.display()
            );
        }
        thread::sleep(Duration::from_millis(50));
    }
    Ok(file)
}

/// Where the private server of the existing directory `data_dir` listens.
pub fn socket_path(data_dir: &Path) -> anyhow::Result<PathBuf> {
    use std::os::unix::fs::MetadataExt;
    let dir = data_dir.canonicalize()?;
    let inside = dir.join("redis.sock");
    if inside.as_os_str().len() <= MAX_SOCKET_PATH_BYTES {
        return Ok(inside);
    }
    let hash = std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::new().hash_one(&dir);
    let short = PathBuf::from(format!("/tmp/keywall-{hash:016x}"));
    private_dir(&short)?;
    let is_ours = fs::symlink_metadata(&short)?.uid() == rustix::process::geteuid().as_raw();
    ensure!(is_ours, "{} belongs to another user; choose a shorter --data-dir", short.display());
    Ok(short.join("redis.sock"))
}
