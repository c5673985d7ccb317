//! Finds out why the wall is empty, and says what to do about it. The doctor changes nothing.

mod advice;
mod broker;
mod connections;
mod console;
mod data;
mod instances;
mod keys;
mod pulls;
mod receivers;
mod report;
mod rows;
mod server;
mod storage;
mod topics;
mod traffic;

use std::{path::Path, time::Duration};

use crate::base::{Message, message};
use crate::settings::{Settings, SettingsFile, Source};
pub use report::{Report, Section};

const SERVICES_FILE: &str = "/etc/keywall/keywall.toml";

/// How the doctor listens to the MQTT broker.
#[derive(Clone, Copy)]
pub struct ListenOptions {
    pub listens_for: Duration,
    /// Whether the doctor may use keywall's own MQTT client id. A running keywall then reconnects.
    pub may_borrow_id: bool,
}

/// `settings` are the file's alone.
pub async fn examine(
    file: &SettingsFile,
    mut settings: Settings,
    listening: ListenOptions,
    report: &mut Report,
) -> Result<(), Message> {
    check_settings(file.source(), &settings, report);
    console::report_implausible(
        &file.implausible(),
        message!("mend it in the settings file"),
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
                message!(
                    "name it in the `areas` of a [screens.NAME] table, or place it in the console"
                ),
            );
        }
    }
    let connections = connections::connect(store, &settings.wall.common, report).await;
    // Nothing judges here, and panels over the alarms must not wait for that.
    connections.alarms.publish(Ok(Default::default()));
    let broken = pulls::check_connections(&settings.wall, report).await;
    pulls::check_lists(&settings.wall, &broken, report).await;
    keys::check(&settings, &connections, &broken, report).await;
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
    broker::check(&settings, listening, report).await
}

fn check_settings(source: &Source, settings: &Settings, report: &mut Report) {
    report.section(message!("Settings"));
    match source.path().exists() {
        // A running server's settings may be the last good ones, and not the file's.
        true => match source.load() {
            Ok(_) => report.ok(message!("{} is valid", source.path().display())),
            Err(mistake) => report.fault(mistake, message!("correct the file, and save it")),
        },
        false if Path::new(SERVICES_FILE).exists() => report.note(
            message!("there is no settings file, so the defaults apply"),
            message!(
                "to examine the installed service, add --config {SERVICES_FILE}",
                SERVICES_FILE
            ),
        ),
        false => report.ok(message!("there is no settings file, so the defaults apply")),
    }
    let startup = &settings.startup;
    let wall = &settings.wall;
    if startup.refuses_writes() {
        report.note(
            message!("other machines can reach keywall, so HTTP writes are off"),
            message!("set --write-token"),
        );
    }
    if startup.is_exposed()
        && wall.allowed_pages.is_none()
        && wall.panels.iter().any(|panel| panel.kind == "views")
    {
        report.note(
            message!(
                "anyone who can reach keywall can count a view, and so put a page id on the wall"
            ),
            message!("set `allow` under [views], or `only_named = true` on the views panel"),
        );
    }
    if let Err(error) = settings.startup.tls() {
        report.fault(error, message!("give --tls-cert and --tls-key a matching pair of PEM files"));
    }
}
