//! `keywall decode`: prints the readings in one payload, and what was left out.

use std::{io::Write, path::PathBuf};

use anyhow::anyhow;

use crate::base::output::complain;
use crate::base::{ToMessage, Zone, now_ms};
use crate::decode::{Incoming, MAX_PAYLOAD_BYTES, Severity};
use crate::settings::{Source, Startup};

/// The arguments of `keywall decode`.
#[derive(clap::Args)]
pub struct Arguments {
    /// The MQTT topic that the payload came on
    #[arg(long)]
    topic: Option<String>,
    /// The Redis list that the payload is an item of
    #[arg(long, value_name = "KEY", conflicts_with = "topic")]
    list: Option<String>,
    /// For times with no zone [default: this machine's]
    #[arg(long, env = "KEYWALL_TIMEZONE", value_name = "ZONE")]
    timezone: Option<Zone>,
    /// The settings file, for its mappings and filter [default: keywall.toml, if there is one]
    #[arg(long, env = "KEYWALL_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// Say why each field that gives no reading is left out
    #[arg(long)]
    explain: bool,
    /// [default: standard input]
    file: Option<PathBuf>,
}

pub fn run(
    Arguments { topic, list, timezone, config, explain, file }: Arguments,
) -> anyhow::Result<()> {
    let settings =
        Source { config, flags: Startup { timezone, ..Startup::default() }, is_demo: false }
            .load()?;
    let payload = super::read_input(file.as_deref(), MAX_PAYLOAD_BYTES)?;
    let topic = topic.as_deref();
    let list = list.as_deref();
    let message = Incoming {
        payload: &payload,
        topic,
        list,
        arrival: Some(now_ms()),
        explains: true,
        ..Incoming::default()
    };
    let decoder = &settings.wall.common.rules.decoder;
    let decoded = decoder.decode(message).map_err(|cause| anyhow!("rejected: {cause}"))?;
    for fault in &decoded.faults {
        complain(format_args!("left out: {fault}"));
    }
    let least = decoded.warning().map_or(Severity::Ambiguous, |warning| warning.reason.severity);
    for part in decoded.left_out.iter().filter(|part| explain || part.reason.severity >= least) {
        let fate = if part.is_dropped() { "left out" } else { "kept" };
        complain(format_args!("{fate}: {}", part.to_message()));
    }
    if explain && decoded.unlisted > 0 {
        complain(format_args!("left out: {} more", decoded.unlisted));
    }
    Ok(writeln!(std::io::stdout(), "{}", serde_json::to_string(&decoded.readings)?)?)
}
