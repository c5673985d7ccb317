//! `keywall init`.

use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use anyhow::{Context, bail};

use crate::output::say;

#[derive(clap::Args)]
pub struct Arguments {
    /// The file to write
    #[arg(long, env = "KEYWALL_CONFIG", default_value = "keywall.toml", value_name = "FILE")]
    config: PathBuf,
}

pub fn run(Arguments { config }: Arguments) -> anyhow::Result<()> {
    let name = config.display();
    match std::fs::File::create_new(&config)
        .and_then(|mut file| file.write_all(crate::config::STARTER.as_bytes()))
    {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            bail!("{name} exists already, and is left as it is")
        }
        written => written.with_context(|| format!("cannot write {name}"))?,
    }
    say(format_args!("Wrote {name}. Start keywall with: keywall serve --config {name}"));
    Ok(())
}
