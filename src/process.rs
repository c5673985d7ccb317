//! Child processes and signals.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::signal::unix::{SignalKind, signal};

const STDERR_TAIL_BYTES: usize = 2000;

/// Listens from the moment it is called; each call of the result waits for SIGTERM or Ctrl-C.
pub fn stop_signals() -> std::io::Result<impl AsyncFnMut()> {
    let (mut term, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move || {
        tokio::select! {
            _ = term.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

/// On Linux, the child gets SIGTERM when the thread that started it ends, even by `kill -9`.
pub fn end_with_parent(command: &mut Command) {
    #[cfg(target_os = "linux")]
    // SAFETY: the closure makes one system call, and neither allocates nor locks.
    unsafe {
        command
            .pre_exec(|| Ok(rustix::process::set_parent_process_death_signal(Some(Signal::TERM))?));
    }
}

/// A user's command, which never passes through a shell.
pub struct Run<'a> {
    pub argv: &'a [String],
    pub env: &'a [(&'a str, String)],
    pub stdin: &'a [u8],
    pub timeout: Duration,
    /// With a limit, the output is captured; without, it joins keywall's own.
    pub max_output: Option<usize>,
}

/// Kills a command and all it started, unless it has ended by itself.
struct Group(Option<Pid>);

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(leader) = self.0 {
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }
}

impl Run<'_> {
    /// The error says how the command failed, and ends with the end of its stderr.
    pub async fn output(self) -> Result<Vec<u8>, String> {
        let (program, arguments) = self.argv.split_first().ok_or("the command is empty")?;
        let mut command = Command::new(program);
        command.args(arguments).envs(self.env.iter().cloned()).process_group(0);
        command.stdin(Stdio::piped()).stderr(Stdio::piped());
        if self.max_output.is_some() {
            command.stdout(Stdio::piped());
        }
        end_with_parent(&mut command);
        let mut child = (tokio::process::Command::from(command).spawn())
            .map_err(|error| format!("cannot run {program:?}: {error}"))?;
        let mut group = Group(child.id().and_then(|id| Pid::from_raw(id as i32)));

        let (stdin, stdout, stderr) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let mut tail = Vec::new();
        let finish = async {
            let output = read_capped(stdout, self.max_output.unwrap_or(0)).await?;
            Ok::<(ExitStatus, _), String>((child.wait().await.map_err(|e| e.to_string())?, output))
        };
        // A command need not read its input, and a daemon it starts may keep its stderr open,
        // so neither pipe is waited for.
        let pipes = async {
            let feed = async { stdin?.write_all(self.stdin).await.ok() };
            tokio::join!(feed, keep_tail(stderr, &mut tail));
        };
        let outcome = {
            let (mut pipes, mut pipes_open) = (std::pin::pin!(pipes), true);
            let mut finish = std::pin::pin!(tokio::time::timeout(self.timeout, finish));
            let outcome = loop {
                tokio::select! {
                    () = &mut pipes, if pipes_open => pipes_open = false,
                    outcome = &mut finish => break outcome,
                }
            };
            if pipes_open {
                let _ = tokio::time::timeout(Duration::from_millis(50), pipes).await;
            }
            outcome
        };
        let how = match outcome {
            Ok(Ok((status, output))) => {
                group.0 = None;
                if status.success() {
                    return Ok(output);
                }
                status.to_string()
            }
            Ok(Err(cause)) => cause,
            Err(_) => format!("timed out after {:?}", self.timeout),
        };
        let tail = String::from_utf8_lossy(&tail);
        Err(if tail.trim().is_empty() { how } else { format!("{how}: {}", tail.trim()) })
    }
}

async fn read_capped(
    pipe: Option<impl AsyncRead + Unpin>,
    limit: usize,
) -> Result<Vec<u8>, String> {
    let mut output = Vec::new();
    if let Some(pipe) = pipe {
        pipe.take(limit as u64 + 1).read_to_end(&mut output).await.map_err(|e| e.to_string())?;
    }
    if output.len() > limit { Err(format!("it printed over {limit} bytes")) } else { Ok(output) }
}

async fn keep_tail(pipe: Option<impl AsyncRead + Unpin>, tail: &mut Vec<u8>) {
    let Some(mut pipe) = pipe else { return };
    let mut chunk = [0; 4096];
    while let Ok(count @ 1..) = pipe.read(&mut chunk).await {
        tail.extend(&chunk[..count]);
        tail.drain(..tail.len().saturating_sub(STDERR_TAIL_BYTES));
    }
}
