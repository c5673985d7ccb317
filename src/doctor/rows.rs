//! The doctor's look at other servers, and at each source of rows as its panel would draw it.

use std::sync::Arc;

use super::Report;
use super::keys::{CHECK_THE_NAME, elsewhere, url_setting};
use super::server::{advice, advice_on};
use crate::base::{Encoding, Name};
use crate::panels::{Options, Query};
use crate::sources::{Common, Connection, Connections, Source};
use crate::store::{Cause, Key, Store};

pub async fn connect(home: Store, common: &Common, report: &mut Report) -> Connections {
    let mut connections = Connections::new(Connection::over(home, Default::default()));
    for (name, remote) in &common.remotes {
        report.section(format!("Connection {name}"));
        let store = remote.store(&connections.home.store, Default::default());
        match store.connect().await {
            Ok(_) => {
                report.fine(format!("connected to {}, database {}", remote.endpoint, store.db()));
                check_buffer_limit(&store, report).await;
            }
            Err(error) => {
                let advice = advice_on(error.cause, &url_setting(&Some(name.clone()), common));
                report.fault(format!("{error} (at {})", remote.endpoint), advice);
            }
        }
        connections.add(name.clone(), Connection::over(store, Default::default()));
    }
    connections
}

/// What Redis holds for a keywall that stands still counts against its `maxmemory`.
async fn check_buffer_limit(store: &Store, report: &Report) {
    let Ok(limits) = store.setting("client-output-buffer-limit").await else { return };
    let hard_limit = limits.split(' ').skip_while(|word| *word != "pubsub").nth(1);
    let limit: Option<u64> = hard_limit.and_then(|bytes| bytes.parse().ok());
    let memory: u64 = store.setting("maxmemory").await.unwrap_or_default().parse().unwrap_or(0);
    if memory > 0 && limit.is_some_and(|limit| limit == 0 || limit > memory / 4) {
        let mib = (memory >> 24).max(1);
        report.note(
            "if keywall stands still, what this Redis holds for it could take much of its maxmemory",
            format!("set `client-output-buffer-limit pubsub {mib}mb 0 0` in that Redis"),
        );
    }
}

pub async fn check(
    options: &Options,
    query: &Query,
    (connections, common): (&Connections, &Arc<Common>),
    report: &mut Report,
) {
    let Some(source) = &query.source else { return report.fine("it reads nothing from Redis") };
    let (contents, caveats) =
        match options.try_out(connections, common).await {
            Ok(trial) => trial,
            Err(error) if error.cause == Cause::WrongType => {
                return report.fault(error, "do as that says");
            }
            Err(error) if error.cause == Cause::Limit => return report.fault(
                error,
                "name a smaller source, or have the program keep the figure in a key of its own",
            ),
            Err(error) => return report.fault(format!("{source}: {error}"), advice(error.cause)),
        };
    let store = &connections.of(&query.connection).store;
    match (source.place(), contents.holds) {
        (_, Some(kind)) => {
            report.fine(format!("{source} is a {} of {} row(s)", kind.name(), contents.length))
        }
        (_, None) if contents.exists => {
            report.fine(format!("{source} gives {} row(s)", contents.length))
        }
        (Source::Key(key), None) => {
            match elsewhere(
                store,
                (key, source.encoding()),
                &url_setting(&query.connection, common),
            )
            .await
            {
                Some((finding, advice)) => report.fault(finding, advice),
                None if key.0.contains(&b'*') => report.fault(
                    format!("{key} does not exist"),
                    "for a pattern, write `keys` in place of `key`",
                ),
                None => {
                    let advice = holder_of((key, source.encoding()), connections, common)
                        .await
                        .map(|name| format!("it is on {name}: set connection = \"{name}\""));
                    report.fault(
                        format!("{key} does not exist"),
                        advice.unwrap_or_else(|| check_the_name(source)),
                    );
                }
            }
        }
        (Source::Keys(pattern), None) => {
            report.fault(format!("no key fits {pattern}"), check_the_name(source))
        }
        (_, None) => report.fine(format!("{source} is empty")),
    }
    if let Some(absence) = caveats.absence {
        report.fault(absence, "correct that name; a panel of the kind `table` shows them all");
    }
    match (caveats.unreadable_reason, contents.parts.values().any(|part| part.unreadable > 0)) {
        (Some(reason), true) => report.fault(format!("{source} has items that cannot be read"), reason),
        (Some(reason), false) => report.note(
            format!("{} row(s) are left out: {reason}", caveats.unreadable),
            "the panel says so; `where` can leave them out on purpose, as in where = { FIELD = \">= 0\" }",
        ),
        (None, _) => {}
    }
    if let Some(cut) = caveats.cut {
        report.note(
            format!("a limit leaves only {} of its rows", cut.shown),
            "the panel says so; `where` or `limit` can choose fewer",
        );
    }
}

fn check_the_name(source: &Source) -> String {
    if source.to_string().is_ascii() || !source.encoding().is_utf8() {
        return CHECK_THE_NAME.into();
    }
    format!(
        "{CHECK_THE_NAME}; if it does not write UTF-8, set `encoding`, as in encoding = \"GBK\""
    )
}

/// The connection that has the key.
async fn holder_of<'a>(
    (key, encoding): (&Key, Encoding),
    connections: &Connections,
    common: &'a Common,
) -> Option<&'a Name> {
    for name in common.remotes.keys() {
        if let Ok(Some(_)) =
            connections.of(&Some(name.clone())).store.locate_in(key, encoding).await
        {
            return Some(name);
        }
    }
    None
}
