//! `keywall doctor`: runs the checks in `crate::doctor`, and prints what they find.

use super::error_in;
use crate::base::output::say;
use crate::base::{Language, Message, Period, ensure, message};
use crate::doctor;
use crate::doctor::{ListenOptions, Report};
use crate::settings::{Opened, Source};

/// The arguments of `keywall doctor`.
#[derive(clap::Args)]
pub struct Arguments {
    /// How long to listen to the broker
    #[arg(long, default_value = "3s", value_name = "DURATION")]
    sample: Period,
    /// en or zh [default: the settings' `language`, or else the locale's]
    #[arg(long, value_parser = |tag: &str| Language::try_from(tag.to_owned()))]
    language: Option<Language>,
    /// Only check that the settings, and the files that they name, can be used; silent if so
    #[arg(long)]
    settings_only: bool,
    #[command(flatten)]
    source: Source,
}

pub async fn run(
    Arguments { sample, language, settings_only, source }: Arguments,
) -> anyhow::Result<()> {
    if settings_only {
        let checked = source.load().and_then(|settings| settings.startup.check_tokens());
        return checked.map_err(error_in(language.unwrap_or_else(|| source.language())));
    }
    let mut report = Report::printed(language, source.language());
    let outcome =
        examine(&source, ListenOptions { listens_for: sample.0, may_borrow_id: true }, &mut report)
            .await;
    report.start_printing(None);
    outcome.map_err(error_in(report.language()))
}

async fn examine(
    source: &Source,
    listening: ListenOptions,
    report: &mut Report,
) -> Result<(), Message> {
    let Opened { file, settings } = source.open()?;
    doctor::examine(&file, settings, listening, report).await?;
    say("");
    ensure!(report.faults == 0, "found {} fault(s)", report.faults);
    say(message!("No faults found.").in_language(report.language()));
    Ok(())
}
