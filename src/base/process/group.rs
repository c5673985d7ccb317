//! A command and all that it starts, which must not outlive keywall.

use std::io::{self, ErrorKind, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::Child;

/// Reads a group's id, and kills the group when its input ends, which is when keywall does.
/// keywall cannot act on `kill -9` itself, and the kernel's own signal reaches only a direct child.
const GUARD_SCRIPT: &str =
    r#"trap '' HUP INT TERM; read -r group || exit; read -r _; kill -s KILL -- "-$group""#;

/// A command's process group, which is killed when this is dropped, unless it is spared.
pub struct Group {
    leader: Option<Pid>,
    /// `None` on a system with no shell.
    guard: Option<Child>,
}

impl Group {
    pub fn spawn(mut command: Command) -> io::Result<(Child, Self)> {
        let mut group = Self { leader: None, guard: start_guard()? };
        if let Some(input) = group.guard.as_ref().and_then(|guard| guard.stdin.as_ref()) {
            announce_to(input.as_fd().try_clone_to_owned()?, &mut command);
        }
        let child = tokio::process::Command::from(command).process_group(0).spawn()?;
        group.leader = child.id().and_then(|id| Pid::from_raw(id as i32));
        Ok((child, group))
    }

    /// Lets the group live on. A command that has ended by itself may have meant to leave a daemon.
    pub fn spare(mut self) {
        self.leader = None;
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(leader) = self.leader {
            let _ = kill_process_group(leader, Signal::KILL);
        }
        // Before its input closes.
        if let Some(guard) = &mut self.guard {
            let _ = guard.start_kill();
        }
    }
}

/// The command sends its own id before it runs, since keywall may be killed before it could.
fn announce_to(guard: OwnedFd, command: &mut Command) {
    let announce = move || {
        let mut line = io::Cursor::new([0; 12]);
        writeln!(line, "{}", std::process::id())?;
        rustix::io::write(&guard, &line.get_ref()[..line.position() as usize])?;
        Ok(())
    };
    // SAFETY: the closure makes two system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(announce) };
}

fn start_guard() -> io::Result<Option<Child>> {
    let mut shell = tokio::process::Command::new("/bin/sh");
    // In a group of its own, it survives whatever is sent to keywall's.
    shell.args(["-c", GUARD_SCRIPT]).env_clear().process_group(0);
    match shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn() {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied) => {
            Ok(None)
        }
        started => started.map(Some),
    }
}
