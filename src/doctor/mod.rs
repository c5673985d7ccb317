//! Why is the wall empty? The doctor changes nothing.

mod broker;
mod console;
mod data;
mod instances;
mod keys;
mod receivers;
mod report;
mod rows;
mod sample;
mod server;
mod storage;
mod topics;

use std::{path::Path, time::Duration};

use crate::settings::{Settings, SettingsFile, Source};
pub use report::{Report, Section};

const SERVICES_FILE: &str = "/etc/keywall/keywall.toml";

#[derive(Clone, Copy)]
pub struct Visit {
    /// To the broker.
    pub listens_for: Duration,
    /// keywall's own MQTT client id, which makes a running keywall reconnect.
    pub may_borrow_id: bool,
}

/// `settings` are the file's alone.
pub async fn examine(
    file: &SettingsFile,
    mut settings: Settings,
    visit: Visit,
    report: &mut Report,
) -> anyhow::Result<()> {
    check_settings(file.source(), &settings, report);
    console::report_implausible(
        &file.implausible(),
        crate::base::message!("mend it in the settings file"),
        report,
    );
    if settings.startup.redis.is_none() {
        storage::check(&settings.startup, report);
    }
    let store = server::check(&settings, report).await?;
    let is_up = store.session().is_ok();
    if is_up {
        data::check(&settings.startup, &store, report).await;
        settings = console::check(file, &store, report).await.unwrap_or(settings);
        report.start_printing(settings.wall.look.language);
        for finding in settings.wall.unplaced_panels() {
            report.note(
                finding,
                "name it in the `areas` of a [screens.NAME] table, or place it in the console",
            );
        }
    }
    let connections = rows::connect(store, &settings.wall.common, report).await;
    // Nothing judges here, and panels over the alarms must not wait for that.
    connections.alarms.publish(Ok(Default::default()));
    keys::check(&settings, &connections, report).await;
    if is_up {
        receivers::check(&settings.wall, &connections.home.store, report).await;
        instances::check(
            &settings.startup.instance_name(),
            &file.digests,
            &connections.home.store,
            report,
        )
        .await;
    }
    report.start_printing(settings.wall.look.language);
    broker::check(&settings, visit, report).await
}

fn check_settings(source: &Source, settings: &Settings, report: &mut Report) {
    report.section("Settings");
    match source.path().exists() {
        // A running server's settings may be the last good ones, and not the file's.
        true => match source.load() {
            Ok(_) => report.fine(format!("{} is valid", source.path().display())),
            Err(mistake) => report.fault(format!("{mistake:#}"), "correct the file, and save it"),
        },
        false if Path::new(SERVICES_FILE).exists() => report.note(
            "there is no settings file, so the defaults apply",
            format!("to examine the installed service, add --config {SERVICES_FILE}"),
        ),
        false => report.fine("there is no settings file, so the defaults apply"),
    }
    let startup = &settings.startup;
    let wall = &settings.wall;
    if startup.refuses_writes() {
        report
            .note("other machines can reach keywall, so HTTP writes are off", "set --write-token");
    }
    if startup.is_exposed()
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
