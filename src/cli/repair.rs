//! `keywall repair`: mends the private Redis's damaged files.

use std::{os::unix::net::UnixStream, path::PathBuf};

use anyhow::{Context, ensure};

use crate::base::output::say;
use crate::settings::{Source, Startup};
use crate::store::private_redis::{Damage, RepairLock, socket_path};

/// The arguments of `keywall repair`.
#[derive(clap::Args)]
pub struct Arguments {
    /// Where the private server keeps its data [default: ~/.local/share/keywall]
    #[arg(long, env = "KEYWALL_DATA_DIR", value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// The settings file, for its data_dir [default: keywall.toml, if there is one]
    #[arg(long, env = "KEYWALL_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
}

pub fn run(Arguments { data_dir, config }: Arguments) -> anyhow::Result<()> {
    let flags = Startup { data_dir, ..Startup::default() };
    let dir = Source { config, flags, is_demo: false }.load()?.startup.data_folder();
    let failed = || format!("cannot repair the data in {}", dir.display());
    let repair_lock = RepairLock::acquire(&dir).with_context(failed)?;
    ensure!(
        UnixStream::connect(socket_path(&dir)?).is_err(),
        "the private Redis in {} is running, so nothing was changed",
        dir.display()
    );
    let mut has_mended = false;
    while let Some(damage) = Damage::find(&dir).with_context(failed)? {
        let summary = repair_lock.repair(&damage).with_context(failed)?;
        say(format_args!("Repaired the data in {}: {summary}", dir.display()));
        has_mended = true;
    }
    if !has_mended {
        say(format_args!("No damage was found in {}.", dir.display()));
    }
    Ok(())
}
