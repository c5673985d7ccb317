//! `keywall notify test`: a trial message, straight to each receiver.

use futures_util::future::join_all;

use super::error_in;
use crate::alarms::notify::{Digest, Receiver};
use crate::alarms::{Alarm, Event, Key, Kind, State};
use crate::base::output::say;
use crate::base::{Language, Message, ensure, job_id, message, now_ms};
use crate::settings::Source;

/// The arguments of `keywall notify test`.
#[derive(clap::Args)]
pub struct Arguments {
    /// The receiver to try [default: all]
    name: Option<String>,
    #[command(flatten)]
    source: Source,
}

pub async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let language = arguments.source.language();
    send_tests(arguments, language).await.map_err(error_in(language))
}

async fn send_tests(
    Arguments { name, source }: Arguments,
    language: Language,
) -> Result<(), Message> {
    let settings = source.load()?.wall.for_receivers();
    ensure!(!settings.receivers.is_empty(), "{} has no [[notify]] table", source.path().display());
    let is_chosen = |receiver: &&Receiver| {
        name.as_ref().is_none_or(|name| name.eq_ignore_ascii_case(&receiver.name))
    };
    let chosen = Vec::from_iter(settings.receivers.iter().filter(is_chosen));
    let names = settings.receivers.iter().map(|receiver| &*receiver.name);
    ensure!(
        !chosen.is_empty(),
        "no receiver has that name: there are {}",
        Vec::from_iter(names).join(", ")
    );
    let send = async |receiver: &&Receiver| {
        let alarm = Alarm {
            id: job_id(),
            ..Alarm::about(&Key::of(Kind::Trial, "keywall"), receiver.level, now_ms())
        };
        let digest = Digest::of(&[Event { state: State::Raised, alarm }]);
        let outcome = receiver.send(&digest, &settings.wording).await;
        let line = match &outcome {
            Ok(()) => message!("ok     {} took the trial", receiver.name),
            Err(failure) => message!("FAULT  {}: {}", receiver.name, failure.reason),
        };
        say(line.in_language(language));
        outcome.is_err()
    };
    let failed =
        join_all(chosen.iter().map(send)).await.into_iter().filter(|failed| *failed).count();
    ensure!(failed == 0, "{failed} receiver(s) did not take the trial", failed);
    Ok(())
}
