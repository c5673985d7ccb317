//! The doctor's look at alarm messages. It sends none.

use super::Report;
use crate::alarms::notify::{Format, Receiver};
use crate::base::message;
use crate::settings::wall::Wall;
use crate::store::alarms::outbox;
use crate::store::{Result, Store};

pub async fn check(wall: &Wall, store: &Store, report: &mut Report) {
    let receivers = &wall.receivers;
    if receivers.is_empty() {
        return;
    }
    report.section(message!("Alarm receivers"));
    if wall.look.language.is_none() && receivers.iter().any(|one| one.format != Format::Json) {
        report.note(
            message!("no `language` is set, so chat messages follow the server's locale"),
            message!("set `language` to \"zh\" or \"en\", in the settings file or under Look in the console"),
        );
    }
    for receiver in receivers {
        if let Err(error) = check_one(receiver, store, report).await {
            report.fault(
                message!("{}: {}", receiver.name, error),
                message!("alarms need to read and write keywall's own keys"),
            );
        }
    }
    if let Some(waiting) = store
        .queue(&outbox())
        .counts()
        .await
        .ok()
        .map(|counts| counts.ready)
        .filter(|ready| *ready > 0)
    {
        report.note(
            message!("{waiting} job(s) have not been passed to the receivers yet", waiting),
            message!("if they stay, see keywall's log"),
        );
    }
}

async fn check_one(
    Receiver { name, queue, .. }: &Receiver,
    store: &Store,
    report: &mut Report,
) -> Result<()> {
    let counts = store.queue(queue).counts().await?;
    let waiting = counts.ready + counts.active;
    match store.alarms().failure(name).await? {
        Some(reason) => report.fault(
            message!("{name}: its last message failed: {reason}; {waiting} job(s) wait", name, reason, waiting),
            message!("keywall goes on trying; `keywall notify test {name}` checks its `url` and `secret`", name),
        ),
        None => report.ok(message!("{name}: no failure is on record; {waiting} job(s) wait", name, waiting)),
    }
    if let Some(reason) = store.alarms().refusal(name).await? {
        report.note(
            message!("{name}: in the last week it refused a message for its content: {reason}", name, reason),
            message!("such alarms are sent in a barer form; change the title, name or state that it objects to"),
        );
    }
    if counts.dead > 0 {
        report.note(
            message!("{name}: {} job(s) were given up", name, counts.dead),
            message!(
                "POST /api/v1/queues/{queue}/dead/retry sends them; DELETE …/dead drops them",
                queue
            ),
        );
    }
    Ok(())
}
