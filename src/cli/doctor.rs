//! `keywall doctor`.

use anyhow::ensure;

use crate::config::Source;
use crate::doctor::{self, Report, Visit};
use crate::{model::Period, output::say};

#[derive(clap::Args)]
pub struct Arguments {
    /// How long to listen to the broker
    #[arg(long, default_value = "3s", value_name = "DURATION")]
    sample: Period,
    #[command(flatten)]
    source: Source,
}

pub async fn run(Arguments { sample, source }: Arguments) -> anyhow::Result<()> {
    let ((base, settings), mut report) = (source.open()?, Report::printed());
    doctor::examine(
        &base,
        settings,
        Visit { listens_for: sample.0, may_borrow_id: true },
        &mut report,
    )
    .await?;
    say("");
    ensure!(report.faults == 0, "found {} fault(s)", report.faults);
    say("No faults found.");
    Ok(())
}
