//! Child processes and signals.

mod executable;
mod group;
mod program;
mod run;

use std::{os::unix::process::CommandExt, process::Command};

use rustix::process::Signal;
use tokio::signal::unix::{SignalKind, signal};

pub use group::Group;
pub use program::{check_program, working_folder};
pub use run::{Failure, Run};

/// Listens from the moment it is called; each call of the result waits for SIGTERM or Ctrl-C.
pub fn stop_signals() -> std::io::Result<impl AsyncFnMut()> {
    let mut term = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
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
