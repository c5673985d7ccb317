//! A command and all that it starts, which must not outlive keywall.

use std::io::{self, ErrorKind};
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::{io::AsyncWriteExt, process::Child};

/// Reads a group's id, and kills the group when its input ends, which is when keywall does.
/// keywall cannot act on `kill -9` itself, and the kernel's own signal reaches only a direct child.
const GUARD_SCRIPT: &str =
    r#"trap '' HUP INT TERM; read -r group || exit; read -r _; kill -s KILL -- "-$group""#;

/// Killed when dropped, unless it is spared.
pub struct Group {
    leader: Option<Pid>,
    /// `None` on a system with no shell.
    guard: Option<Child>,
}

impl Group {
    pub async fn spawn(command: Command) -> io::Result<(Child, Self)> {
        let mut group = Self { leader: None, guard: start_guard()? };
        let child = tokio::process::Command::from(command).process_group(0).spawn()?;
        group.leader = child.id().and_then(|id| Pid::from_raw(id as i32));
        let input = group.guard.as_mut().and_then(|guard| guard.stdin.as_mut());
        if let Some((input, id)) = input.zip(child.id()) {
            let _ = input.write_all(format!("{id}\n").as_bytes()).await;
        }
        Ok((child, group))
    }

    /// For a command that has ended by itself, and may have meant to leave a daemon.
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
