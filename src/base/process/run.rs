//! Runs a user's command to its end.

use std::process::{Command, ExitStatus, Stdio};
use std::{io, path::Path, time::Duration};

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};

use super::end_with_parent;
use super::executable::fault_behind;
use super::group::Group;
use super::program::{locate, program_path};

const STDERR_TAIL_BYTES: usize = 2000;

/// A user's command, which never passes through a shell.
pub struct Run<'a> {
    pub argv: &'a [String],
    /// Where it runs, if not in keywall's own working folder.
    pub folder: Option<&'a Path>,
    pub env: &'a [(&'a str, String)],
    pub stdin: &'a [u8],
    pub timeout: Duration,
    /// With a limit, the output is captured; without, it joins keywall's own.
    pub max_output: Option<usize>,
}

/// Why a command did not succeed.
pub enum Failure {
    NotStarted {
        program: String,
        cause: io::Error,
    },
    /// It seemed to start, but its own code never ran.
    Broken {
        program: String,
        fault: String,
    },
    /// How it ended, and then the end of its stderr.
    Ended(String),
}

impl From<Failure> for String {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::NotStarted { program, cause } => format!("cannot run {program:?}: {cause}"),
            Failure::Broken { program, fault } => format!("cannot run {program:?}: {fault}"),
            Failure::Ended(how) => how,
        }
    }
}

impl Run<'_> {
    pub async fn output(self) -> Result<Vec<u8>, Failure> {
        let (program, arguments) =
            self.argv.split_first().ok_or(Failure::Ended("the command is empty".into()))?;
        let mut command = Command::new(program_path(program, self.folder));
        if let Some(folder) = self.folder {
            command.current_dir(folder);
        }
        command.args(arguments).envs(self.env.iter().cloned());
        command.stdin(Stdio::piped()).stderr(Stdio::piped());
        if self.max_output.is_some() {
            command.stdout(Stdio::piped());
        }
        end_with_parent(&mut command);
        let (mut child, group) = Group::spawn(command)
            .map_err(|cause| Failure::NotStarted { program: program.clone(), cause })?;

        let stdin = child.stdin.take();
        let stdout = child.stdout.take();
        let stderr = child.stderr.take();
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
            let mut pipes = std::pin::pin!(pipes);
            let mut pipes_open = true;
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
        let tail = String::from_utf8_lossy(&tail);
        let tail = tail.trim();
        let how = match outcome {
            Ok(Ok((status, output))) => {
                group.spare();
                if status.success() {
                    return Ok(output);
                }
                if let Ok(Some(path)) = locate(program, self.folder)
                    && let Some(fault) = fault_behind(&path, self.folder, status.code(), tail)
                {
                    return Err(Failure::Broken { program: program.clone(), fault });
                }
                status.to_string()
            }
            Ok(Err(cause)) => cause,
            Err(_) => format!("timed out after {:?}", self.timeout),
        };
        Err(Failure::Ended(if tail.is_empty() { how } else { format!("{how}: {tail}") }))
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
