//! keywall puts live Redis data on a wall. `docs/architecture.md` is the map.

// They panic on a closed pipe; see `output`.
#![cfg_attr(not(test), warn(clippy::print_stdout, clippy::print_stderr))]

mod alarms;
mod base;
mod cli;
mod decode;
mod devices;
mod doctor;
mod history;
mod panels;
mod queues;
mod rows;
mod settings;
#[cfg(test)]
#[path = "../tests/source/rules.rs"]
mod source_rules;
mod sources;
mod store;
mod views;
mod web;

use std::{io::ErrorKind, process::ExitCode};

use clap::Parser;

/// Decoding is mostly small allocations. The unit tests count those with an allocator of their own.
#[cfg(not(test))]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    match cli::Arguments::parse().run() {
        Ok(()) => ExitCode::SUCCESS,
        // The reader, such as `head`, has all it wants.
        Err(error)
            if error
                .downcast_ref::<std::io::Error>()
                .is_some_and(|io| io.kind() == ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            base::output::complain(format_args!("{error:#}"));
            ExitCode::FAILURE
        }
    }
}
