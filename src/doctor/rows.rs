//! The doctor's look at each source of rows as its panel would draw it.

use std::{sync::Arc, time::Instant};

use super::advice::{CHECK_THE_NAME, advice, url_setting};
use super::keys::{find_in_other_database, in_other_database};
use super::{Report, pulls};
use crate::base::calendar::Compare;
use crate::base::{Encoding, Message, Name, message, now_ms};
use crate::panels::{Options, Query};
use crate::sources::dated::Dated;
use crate::sources::pull::Fault;
use crate::sources::{Connections, Source, Target, WallSettings, Want};
use crate::store::{Cause, Key};

pub async fn check(
    options: &Options,
    query: &Query,
    connections: &Connections,
    common: &Arc<WallSettings>,
    report: &mut Report,
) {
    let Some(source) = &query.source else {
        return report.ok(message!("it reads nothing from Redis"));
    };
    let started = Instant::now();
    let (contents, caveats) = match options.try_out(connections, common).await {
        Ok(drawn) => drawn,
        Err(error) if matches!(error.cause, Cause::Pull(_)) => {
            let advice = pulls::advice_on(Fault::of_code(error.cause.code()));
            return report.fault(message!("{}: {}", source, error), advice);
        }
        Err(error) if error.cause == Cause::WrongType || query.is_pulled() => {
            return report.fault(error, message!("do as that says"));
        }
        Err(error) if error.cause == Cause::Limit => {
            return report.fault(
                error,
                message!(
                    "name a smaller source, or have the program keep the figure in a key of its own"
                ),
            );
        }
        Err(error) => return report.fault(message!("{}: {}", source, error), advice(error.cause)),
    };
    let dated = if let Source::Dated(dated) = source { Some(&**dated) } else { None };
    // A sum is named by its template, and a key by the name that it has now.
    let present = dated.filter(|dated| !(dated.adds_up() && contents.exists));
    let present = present.map(|dated| dated.newest(now_ms()));
    let source = present.as_ref().unwrap_or(source);
    let name_advice = || match dated {
        Some(_) => message!("compare `date` and `timezone` with the names that the program writes"),
        None => check_the_name(source),
    };
    let mut forerunner = None;
    if let Some(dated) = dated.filter(|_| !contents.exists) {
        forerunner = existing_forerunner(dated, query, connections, common).await;
    }
    match (source.place(), contents.holds) {
        _ if let Some(forerunner) = forerunner => report.note(
            message!("{} does not exist yet, and {} does", source, forerunner),
            message!("the panel will show it once it is written; if it should have been by now, check `timezone`"),
        ),
        (_, Some(kind)) => report.ok(message!(
            "{source} is a {} of {} row(s)",
            source,
            kind.name(),
            contents.length
        )),
        (_, None) if contents.exists => {
            report.ok(message!("{source} gives {} row(s)", source, contents.length))
        }
        (Source::Key(key), None) => {
            let store = &connections.of(&query.connection).store;
            let missing = message!("{key} does not exist", key);
            if let Some(db) = find_in_other_database(store, key, source.encoding()).await {
                let url = url_setting(&query.connection, common);
                report.fault(
                    in_other_database(key, db, store),
                    message!("end {url} with /{db}", url, db),
                );
            } else if key.0.contains(&b'*') {
                report.fault(missing, message!("for a pattern, write `keys` in place of `key`"));
            } else if let Some(name) =
                connection_with(key, source.encoding(), connections, common).await
            {
                report
                    .fault(missing, message!("it is on {name}: set connection = \"{name}\"", name));
            } else {
                report.fault(missing, name_advice());
            }
        }
        (Source::Keys(pattern), None) => report
            .fault(message!("no key fits {pattern}", pattern.to_string()), name_advice()),
        (_, None) => report.ok(message!("{source} is empty", source)),
    }
    if let Some(absence) = caveats.absence {
        report.fault(
            absence,
            message!("correct that name; a panel of the kind `table` shows them all"),
        );
    }
    match (caveats.unreadable_reason, contents.parts.values().any(|part| part.unreadable > 0)) {
        (Some(reason), true) => report.fault(message!("{source} has items that cannot be read", source), reason),
        (Some(reason), false) => report.note(
            message!("{} row(s) are left out: {reason}", caveats.unreadable, reason),
            message!("the panel says so; `where` can leave them out on purpose, as in where = {{ FIELD = \">= 0\" }}"),
        ),
        (None, _) => {}
    }
    if let Source::Pulled(pull) = source {
        pulls::note_slowness(pull, started.elapsed(), report);
    }
    if contents.shortfall.is_some() {
        pulls::note_shortfall(contents.shortfall.filter(|_| caveats.cut.is_some()), report);
    } else if let Some(cut) = caveats.cut {
        report.note(
            message!("a limit leaves only {} of its rows", cut.shown),
            message!("the panel says so; `where` or `limit` can choose fewer"),
        );
    }
}

/// The key or the pattern of the period before, if it exists. It shows that the name is right.
async fn existing_forerunner(
    dated: &Dated,
    query: &Query,
    connections: &Connections,
    common: &Arc<WallSettings>,
) -> Option<Source> {
    let source = dated.earlier(Compare::Previous)?.newest(now_ms());
    let target = Target {
        source: source.clone(),
        connection: query.connection.clone(),
        connections: connections.clone(),
        settings: common.clone(),
    };
    target.read_once(&Want::Length).await.ok()?.exists.then_some(source)
}

fn check_the_name(source: &Source) -> Message {
    if source.to_string().is_ascii() || !source.encoding().is_utf8() {
        return CHECK_THE_NAME;
    }
    message!(
        "{CHECK_THE_NAME}; if it does not write UTF-8, set `encoding`, as in encoding = \"GBK\"",
        CHECK_THE_NAME
    )
}

/// The connection that has the key.
async fn connection_with<'a>(
    key: &Key,
    encoding: Encoding,
    connections: &Connections,
    common: &'a WallSettings,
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
