//! keywall puts live Redis data on a wall. `docs/architecture.md` is the map.

// They panic on a closed pipe; see `output`.
#![cfg_attr(not(test), warn(clippy::print_stdout, clippy::print_stderr))]

mod alarms;
mod app;
mod backup;
mod budget;
mod cli;
mod client;
mod clock;
mod config;
mod console;
mod decode;
mod demo;
mod devices;
mod doctor;
mod feed;
mod health;
mod history;
mod inspector;
mod intake;
mod jobs;
mod lists;
mod lookup;
mod metrics;
mod model;
mod notify;
mod offload;
mod output;
mod panels;
mod private_redis;
mod process;
mod rows;
mod sources;
mod store;
mod throttle;
mod tls;
mod translation;
mod upkeep;
mod views;
mod wall;
mod web;
mod whole_file;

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
            output::complain(format_args!("{error:#}"));
            ExitCode::FAILURE
        }
    }
}
