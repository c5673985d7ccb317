//! The doctor's look at each source of rows as its panel would draw it.

use std::{sync::Arc, time::Instant};

use super::advice::{CHECK_THE_NAME, advice, url_setting};
use super::keys::{find_in_other_database, in_other_database};
use super::{Report, pulls};
use crate::base::calendar::Compare;
use crate::base::{Encoding, Message, Name, message, now_ms};
use crate::panels::{Caveats, Options, Query};
use crate::sources::dated::{Dated, NEEDS_DATE};
use crate::sources::pull::Fault;
use crate::sources::{Connections, Contents, Source, Target, WallSettings, Want};
use crate::store::{Cause, Error, Key, Result};

/// A look at one source: a panel's own, or one in its `with`.
struct SourceCheck<'a> {
    source: &'a Source,
    connection: &'a Option<Name>,
    connections: &'a Connections,
    common: &'a Arc<WallSettings>,
}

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
    let own = SourceCheck { source, connection: &query.connection, connections, common };
    let mut can_be_drawn = true;
    let further = options.further_sources();
    let (partners, earlier) = further.split_at(options.inputs().count());
    for partner in partners {
        let check = SourceCheck { source: partner.source, connection: partner.connection, ..own };
        can_be_drawn &= check.by_itself(partner.want, report).await;
    }
    // A drawing would fail for the partner's reason, and blame this source.
    if !can_be_drawn {
        own.by_itself(&Want::Length, report).await;
        return;
    }
    let started = Instant::now();
    match options.try_out(connections, common).await {
        Ok((contents, caveats)) => own.findings(&contents, caveats, started, report).await,
        Err(error) => return own.failure(error, report),
    }
    for one in earlier.iter().filter(|one| matches!(one.source, Source::Pulled(_))) {
        let check = SourceCheck { source: one.source, connection: one.connection, ..own };
        check.as_earlier_period(one.want, report).await;
    }
}

impl SourceCheck<'_> {
    /// The wall only leaves out a comparison whose pull fails, and does not say why.
    async fn as_earlier_period(&self, want: &Want, report: &mut Report) {
        if let Err(error) = self.read(self.source, want).await
            && let Cause::Pull(code) = error.cause
        {
            report.fault(
                message!("{} fails for the earlier period of `compare`: {}", self.source, error),
                pulls::advice_on(Fault::of_code(code)),
            );
        }
    }

    /// Checks it with no drawing. Returns whether it could be read.
    async fn by_itself(&self, want: &Want, report: &mut Report) -> bool {
        let started = Instant::now();
        let read = self.read(self.source, want).await.and_then(|contents| {
            let part = contents.parts.get(want).cloned().unwrap_or_default();
            part.refusal.map_or(Ok((contents, part.unreadable_reason)), Err)
        });
        match read {
            Ok((contents, unreadable_reason)) => {
                let mut caveats = Caveats::default();
                caveats.unreadable_reason = unreadable_reason;
                self.findings(&contents, caveats, started, report).await;
                true
            }
            Err(error) => {
                self.failure(error, report);
                false
            }
        }
    }

    async fn read(&self, source: &Source, want: &Want) -> Result<Contents> {
        let target = Target {
            source: source.clone(),
            connection: self.connection.clone(),
            connections: self.connections.clone(),
            settings: self.common.clone(),
        };
        target.read_once(want).await
    }

    fn failure(&self, error: Error, report: &mut Report) {
        let source = self.source;
        // That may be why the service refuses it.
        if let Source::Pulled(pull) = source {
            pulls::note_unfilled_ends(pull, report);
        }
        match error.cause {
            Cause::Pull(code) => report
                .fault(message!("{}: {}", source, error), pulls::advice_on(Fault::of_code(code))),
            cause if cause == Cause::WrongType || matches!(source, Source::Pulled(_)) => {
                report.fault(error, message!("do as that says"))
            }
            Cause::Limit => report.fault(
                error,
                message!(
                    "name a smaller source, or have the program keep the figure in a key of its own"
                ),
            ),
            cause => report.fault(message!("{}: {}", source, error), advice(cause)),
        }
    }

    /// `started` is when its read began.
    async fn findings(
        &self,
        contents: &Contents,
        caveats: Caveats,
        started: Instant,
        report: &mut Report,
    ) {
        let took = started.elapsed();
        // A sum is named by its template, and any other dated key by the name that it has now.
        let present = self.dated().filter(|dated| !(dated.adds_up() && contents.exists));
        let present = present.map(|dated| dated.newest(now_ms()));
        let source = present.as_ref().unwrap_or(self.source);
        match contents.holds {
            Some(kind) => report.ok(message!(
                "{source} is a {} of {} row(s)",
                source,
                kind.name(),
                contents.length
            )),
            None if contents.exists => {
                report.ok(message!("{source} gives {} row(s)", source, contents.length))
            }
            None => self.missing(source, report).await,
        }
        if let Some(assumed) = caveats.assumed {
            report.note(
                assumed,
                message!("`if_missing` stands for it; check that the name is right"),
            );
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
            pulls::note_unfilled_ends(pull, report);
            pulls::note_slowness(pull, took, report);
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

    /// `source` has the name that was looked for.
    async fn missing(&self, source: &Source, report: &mut Report) {
        if let Some(forerunner) = self.existing_forerunner().await {
            return report.note(
                message!("{} does not exist yet, and {} does", source, forerunner),
                message!("the panel will show it once it is written; if it should have been by now, check `timezone`"),
            );
        }
        match source.place() {
            Source::Key(key) => self.missing_key(key, report).await,
            Source::Keys(pattern) => report
                .fault(message!("no key fits {pattern}", pattern.to_string()), self.name_advice()),
            _ => report.ok(message!("{source} is empty", source)),
        }
    }

    async fn missing_key(&self, key: &Key, report: &mut Report) {
        let encoding = self.source.encoding();
        let store = &self.connections.of(self.connection).store;
        let missing = message!("{key} does not exist", key);
        if let Some(db) = find_in_other_database(store, key, encoding).await {
            let url = url_setting(self.connection, self.common);
            report.fault(
                in_other_database(key, db, store),
                message!("end {url} with /{db}", url, db),
            );
        } else if key.0.contains(&b'*') {
            report.fault(missing, message!("for a pattern, write `keys` in place of `key`"));
        } else if let Some(name) =
            connection_with(key, encoding, self.connections, self.common).await
        {
            report.fault(missing, message!("it is on {name}: set connection = \"{name}\"", name));
        } else {
            report.fault(missing, self.name_advice());
        }
    }

    fn dated(&self) -> Option<&Dated> {
        if let Source::Dated(dated) = self.source { Some(dated) } else { None }
    }

    /// The key or the pattern of the period before, if it exists. It shows that the name is right.
    async fn existing_forerunner(&self) -> Option<Source> {
        let source = self.dated()?.earlier(Compare::Previous)?.newest(now_ms());
        self.read(&source, &Want::Length).await.ok()?.exists.then_some(source)
    }

    fn name_advice(&self) -> Message {
        match self.dated() {
            Some(_) => {
                message!("compare `date` and `timezone` with the names that the program writes")
            }
            None if self.source.has_date_placeholder() => NEEDS_DATE,
            None => check_the_name(self.source),
        }
    }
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
