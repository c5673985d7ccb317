//! Runs the server again whenever it ends, and checks its data before each start.

use std::io::{self, BufRead, BufReader};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};
use std::{fs, path::PathBuf, sync::Arc, thread};

use parking_lot::Mutex;
use rustix::process::Pid;
use tracing::{error, warn};

use super::damage::UNKNOWN_COMMAND_FILE;
use super::{Damage, Repair, RepairLock, files};
use crate::base::health::{Health, Notice};
use crate::base::message;

const RESTART_EVERY: Duration = Duration::from_secs(1);
const LOOK_EVERY: Duration = Duration::from_millis(250);
/// The pause after a repair that failed, for example on a full disk.
const REPAIR_AGAIN_AFTER: Duration = Duration::from_secs(60);
const REPAIR_SHOWS_FOR: Duration = Duration::from_secs(24 * 3600);

/// The server's process, as the supervisor and the handle that stops it share it.
#[derive(Default)]
pub struct Process {
    pub pid: Option<Pid>,
    pub is_stopping: bool,
}

/// The thread that starts the server.
pub struct Supervisor {
    pub command: Command,
    pub dir: PathBuf,
    pub process: Arc<Mutex<Process>>,
    pub health: Health,
    pub runtime: tokio::runtime::Handle,
}

/// How a run of the server ended.
struct Exit {
    status: ExitStatus,
    last_message: String,
}

impl Supervisor {
    pub fn run(mut self) {
        // An upgraded server may know the command.
        let _ = fs::remove_file(self.dir.join(UNKNOWN_COMMAND_FILE));
        self.show_latest_repair();
        let mut has_failed = false;
        while !self.process.lock().is_stopping {
            if self.handle_damage(std::mem::take(&mut has_failed)) {
                continue;
            }
            let started = Instant::now();
            match self.run_server() {
                None => return,
                Some(Ok(Exit { status, last_message })) => {
                    warn!("the private Redis ended ({status}); its last message: {last_message}");
                    has_failed = !status.success();
                    if let Some(name) = unknown_command(&last_message) {
                        let _ = fs::write(self.dir.join(UNKNOWN_COMMAND_FILE), name);
                    }
                }
                Some(Err(cause)) => error!("cannot run the private Redis: {cause}"),
            }
            thread::sleep(RESTART_EVERY.saturating_sub(started.elapsed()));
        }
    }

    /// Runs the server until it ends. Returns `None` once keywall is stopping.
    fn run_server(&mut self) -> Option<io::Result<Exit>> {
        let spawned = {
            let mut process = Some(self.process.lock()).filter(|process| !process.is_stopping)?;
            self.command.spawn().inspect(|child| process.pid = Some(Pid::from_child(child)))
        };
        let ending = spawned.and_then(|mut child| {
            let last_message = last_line(&mut child);
            self.process.lock().pid = None;
            Ok(Exit { status: child.wait()?, last_message })
        });
        (!self.process.lock().is_stopping).then_some(ending)
    }

    /// Mends a damaged tail, or waits for someone to mend worse. Returns whether there was damage.
    fn handle_damage(&self, has_failed: bool) -> bool {
        let before = files::fingerprint(&self.dir);
        let find = if has_failed { Damage::find } else { Damage::find_in_commands };
        let found = RepairLock::acquire(&self.dir)
            .and_then(|repair_lock| Ok((repair_lock, find(&self.dir)?)));
        let (repair_lock, damage) = match found {
            Ok((repair_lock, Some(damage))) => (repair_lock, damage),
            Ok((_, None)) => return false,
            Err(cause) => {
                error!("cannot examine the data in {}: {cause}", self.dir.display());
                return false;
            }
        };
        let repaired = damage.is_safe_to_repair().then(|| repair_lock.repair(&damage));
        drop(repair_lock);
        let (reason, patience) = match repaired {
            Some(Ok(summary)) => {
                warn!("repaired the data in {}: {summary}", self.dir.display());
                self.show_repair(Repair { summary, age: Duration::ZERO });
                return true;
            }
            Some(Err(cause)) => (message!("the repair failed: {cause}", cause), REPAIR_AGAIN_AFTER),
            None => (damage.advice(&self.dir), Duration::MAX),
        };
        error!("the private Redis cannot start: {}; {reason}", damage.finding());
        // The header has room for two lines, so what to do comes first.
        let notice = Notice { cause: "damaged", reason: reason.because(damage.finding()) };
        self.health.update(|status| status.storage = Some(notice));
        let since = Instant::now();
        while files::fingerprint(&self.dir) == before
            && since.elapsed() < patience
            && !self.process.lock().is_stopping
        {
            thread::sleep(LOOK_EVERY);
        }
        // Lets a repair that is under way finish.
        let _ = RepairLock::acquire(&self.dir);
        self.show_latest_repair();
        true
    }

    fn show_latest_repair(&self) {
        match Repair::latest(&self.dir).filter(|repair| repair.age < REPAIR_SHOWS_FOR) {
            Some(repair) => self.show_repair(repair),
            None => _ = self.health.update(|status| status.storage = None),
        }
    }

    fn show_repair(&self, Repair { summary, age }: Repair) {
        let health = self.health.clone();
        let notice = Notice { cause: "repaired", reason: summary };
        health.update(|status| status.storage = Some(notice.clone()));
        self.runtime.spawn(async move {
            tokio::time::sleep(REPAIR_SHOWS_FOR - age).await;
            health.update(|status| _ = status.storage.take_if(|shown| *shown == notice));
        });
    }
}

/// Reads the child's output until it ends.
fn last_line(child: &mut Child) -> String {
    let lines =
        child.stdout.take().into_iter().flat_map(|output| BufReader::new(output).split(b'\n'));
    String::from_utf8_lossy(&lines.map_while(Result::ok).last().unwrap_or_default()).into_owned()
}

/// A changed letter in a command's name leaves the file well formed; only the server can tell.
fn unknown_command(last_message: &str) -> Option<&str> {
    let start = last_message.to_ascii_lowercase().find("unknown command '")?;
    last_message[start..].split('\'').nth(1)
}
