//! `keywall doctor`: why is the wall empty? It changes nothing.

mod broker;
mod keys;
mod receivers;
mod rows;
mod sample;
mod server;
mod storage;
mod topics;

use std::fmt::Display;

use anyhow::ensure;

use crate::config::{Settings, Source};
use crate::{model::Period, output::say};

#[derive(clap::Args)]
pub struct Arguments {
    /// How long to listen to the broker
    #[arg(long, default_value = "3s", value_name = "DURATION")]
    sample: Period,
    #[command(flatten)]
    source: Source,
}

/// Prints findings as they come.
#[derive(Default)]
struct Report {
    faults: usize,
}

impl Report {
    fn section(&self, title: impl Display) {
        say(format_args!("\n{}", printable(title)));
    }

    fn fine(&self, finding: impl Display) {
        say(format_args!("  ok     {}", printable(finding)));
    }

    fn note(&self, finding: impl Display, advice: impl Display) {
        say(format_args!("  note   {}\n         → {}", printable(finding), printable(advice)));
    }

    fn fault(&mut self, finding: impl Display, advice: impl Display) {
        self.faults += 1;
        say(format_args!("  FAULT  {}\n         → {}", printable(finding), printable(advice)));
    }
}

/// Keys and topics are other people's text, and must not steer the terminal.
fn printable(text: impl Display) -> String {
    text.to_string().replace(|c: char| c.is_control(), " ")
}

pub async fn run(Arguments { sample, source }: Arguments) -> anyhow::Result<()> {
    let (settings, mut report) = (source.load()?, Report::default());
    check_settings(&source, &settings, &mut report);
    if settings.startup.redis.is_none() {
        storage::check(&settings.startup.data_folder(), &mut report);
    }
    if let Some(store) = server::check(&settings, &mut report).await? {
        let connections = rows::connect(store, &settings.wall.common, &mut report).await;
        // Nothing judges here, and panels over the alarms must not wait for that.
        connections.alarms.post(Ok(Default::default()));
        keys::check(&settings, &connections, &mut report).await;
        receivers::check(&settings.wall.receivers, &connections.home.store, &mut report).await;
    }
    broker::check(&settings, sample.0, &mut report).await?;
    say("");
    ensure!(report.faults == 0, "found {} fault(s)", report.faults);
    say("No faults found.");
    Ok(())
}

fn check_settings(source: &Source, settings: &Settings, report: &mut Report) {
    report.section("Settings");
    match source.path().exists() {
        true => report.fine(format!("{} is valid", source.path().display())),
        false => report.fine("there is no settings file, so the defaults apply"),
    }
    let (policy, wall) = (settings.startup.policy(), &settings.wall);
    for finding in wall.unplaced_panels() {
        report.note(finding, "name it in the `areas` of a [screens.NAME] table");
    }
    if policy.refuses_writes() {
        report
            .note("other machines can reach keywall, so HTTP writes are off", "set --write-token");
    }
    if policy.is_exposed()
        && wall.allowed_pages.is_none()
        && wall.panels.iter().any(|panel| panel.kind == "views")
    {
        report.note(
            "anyone who can reach keywall can count a view, and so put a page id on the wall",
            "set `allow` under [views], or `only_named = true` on the views panel",
        );
    }
    if let Err(error) = settings.startup.tls() {
        report.fault(
            format!("{error:#}"),
            "give --tls-cert and --tls-key a matching pair of PEM files",
        );
    }
}
