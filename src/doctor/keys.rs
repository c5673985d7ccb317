//! The doctor's look at each panel's keys.

use std::collections::BTreeSet;

use super::Report;
use super::advice::{CHECK_THE_NAME, advice, url_setting};
use crate::base::{Encoding, Message, Name, ScoreUnit, message, now_ms};
use crate::decode::Decoder;
use crate::panels::Panel;
use crate::settings::Settings;
use crate::sources::{Connections, Expected, Source, Watch, count_in, decode_item};
use crate::store::inspect::{Located, ScanStep};
use crate::store::{End, Key, KeyType, ReadingsList, Result, Store};

/// A due time further from now than this is more likely another unit.
const PLAUSIBLE_MS: u64 = 11 * 365 * 24 * 3600 * 1000;
const MAX_SCAN_STEPS: usize = 1000;
const COUNTERS_TO_TRY: usize = 100;

/// A look at the keys of one server.
struct KeyCheck<'a> {
    store: &'a Store,
    decoder: &'a Decoder,
    /// How the user names this Redis.
    url: Message,
    report: &'a mut Report,
}

/// `broken` are the databases and services that do not work.
pub async fn check(
    settings: &Settings,
    connections: &Connections,
    broken: &BTreeSet<Name>,
    report: &mut Report,
) {
    for panel in &settings.wall.panels {
        // A server that cannot be reached has been reported already.
        let is_lost = |source: Option<&Source>, connection: &Option<Name>| match source {
            Some(Source::Pulled(pull)) => {
                pull.connection().is_some_and(|name| broken.contains(name))
            }
            _ => connections.of(connection).store.session().is_err(),
        };
        if is_lost(panel.options.source(), &panel.connection)
            || panel.options.inputs().any(|input| is_lost(input.source.as_ref(), &input.connection))
        {
            continue;
        }
        report.section(message!("Panel {}", panel.id));
        match panel.options.row_query() {
            Some(query) => {
                super::rows::check(
                    &panel.options,
                    query,
                    connections,
                    &settings.wall.common,
                    report,
                )
                .await
            }
            None => check_watches(panel, settings, connections, report).await,
        }
    }
}

async fn check_watches(
    panel: &Panel,
    settings: &Settings,
    connections: &Connections,
    report: &mut Report,
) {
    let common = &settings.wall.common;
    let home = &connections.home.store;
    let decoder = &common.rules.decoder;
    for watch in panel.options.watches(home.keys(), common) {
        let name = watch.connection.clone().or(panel.connection.clone());
        let store = &connections.of(&name).store;
        let url = url_setting(&name, common);
        if store.session().is_ok()
            && let Err(error) = (KeyCheck { store, decoder, url, report }).watch(&watch).await
        {
            report.fault(message!("{}: {}", watch.interest.key, error), advice(error.cause));
        }
    }
    let store = &connections.of(&panel.connection).store;
    let url = url_setting(&panel.connection, common);
    if let Some(prefix) = panel.options.scanned_prefix()
        && let Err(error) = (KeyCheck { store, decoder, url, report }).counters(prefix).await
    {
        report.fault(&error, advice(error.cause));
    }
}

/// The number of another database of this server that has the key.
pub async fn find_in_other_database(store: &Store, key: &Key, encoding: Encoding) -> Option<i64> {
    let info = store.server_info().await.unwrap_or_default();
    let used = info.keys().filter_map(|name| name.strip_prefix("db")?.parse::<i64>().ok());
    for db in used.filter(|db| *db != store.db()) {
        if store.exists_in(db, key, encoding).await.unwrap_or(false) {
            return Some(db);
        }
    }
    None
}

pub fn in_other_database(key: &Key, db: i64, store: &Store) -> Message {
    message!("{key} is in database {db}, and keywall reads database {}", key, db, store.db())
}

impl KeyCheck<'_> {
    async fn watch(&mut self, Watch { interest, expected, .. }: &Watch) -> Result<()> {
        if interest.is_prefix || matches!(expected, Expected::PauseMark) {
            return Ok(());
        }
        let Some(Located { key, kind }) = self.store.locate(&interest.key).await? else {
            return self.missing(&interest.key, expected).await;
        };
        if !interest.types.contains(&kind) {
            let finding = message!(
                "{key} has the wrong type: a {}, not a {}",
                key,
                kind.name(),
                interest.types[0].name()
            );
            self.report.fault(
                finding,
                message!(
                    "name another key, or show this one in a panel of the kind `table` or `stat`"
                ),
            );
            return Ok(());
        }
        let length = self.store.length(&key, kind).await?;
        let finding = message!("{key} is a {} of length {length}", key, kind.name(), length);
        self.report.ok(match key.is_java() {
            true => message!(
                "{finding}, under its Java-serialized name, which keywall reads too",
                finding
            ),
            false => finding,
        });
        match expected {
            Expected::Readings(list) => {
                self.readings(&ReadingsList { key, ..list.clone() }).await?
            }
            Expected::Scores(unit) => self.scores(&key, *unit).await?,
            Expected::Ours | Expected::Rows | Expected::Length | Expected::PauseMark => {}
        }
        Ok(())
    }

    async fn missing(&mut self, key: &Key, expected: &Expected) -> Result<()> {
        if let Some(db) = find_in_other_database(self.store, key, Encoding::default()).await {
            let finding = in_other_database(key, db, self.store);
            let advice = message!("end {url} with /{db}", self.url, db);
            match expected {
                Expected::Ours => self.report.note(finding, advice),
                _ => self.report.fault(finding, advice),
            }
            return Ok(());
        }
        match expected {
            Expected::Readings(list) if list.writable => self.report.note(
                message!("{key} does not exist: no reading has come yet", key),
                message!(
                    "publish one to the broker that --mqtt names, or POST one to /api/v1/readings"
                ),
            ),
            Expected::Readings(_) => {
                self.report.fault(message!("{key} does not exist", key), CHECK_THE_NAME)
            }
            Expected::Ours
            | Expected::Rows
            | Expected::Length
            | Expected::Scores(_)
            | Expected::PauseMark => self.report.ok(message!("{key} is empty", key)),
        }
        Ok(())
    }

    async fn readings(&mut self, list: &ReadingsList) -> Result<()> {
        let decoded: Vec<_> = self
            .store
            .newest(list)
            .await?
            .iter()
            .map(|item| decode_item(item, list, self.decoder))
            .collect();
        let causes: Vec<_> = decoded.iter().filter_map(|item| item.as_ref().err()).collect();
        if let Some(cause) = causes.first() {
            let finding = message!(
                "{} of the newest {} items do not decode: {cause}",
                causes.len(),
                decoded.len(),
                cause
            );
            self.report.fault(finding, message!("try an item with `keywall decode`, and add a [[mapping]] if the rules miss its values"));
        }
        if let Some(reading) = decoded.iter().flatten().flatten().next() {
            self.report.ok(message!(
                "the newest decodes to {}",
                serde_json::to_string(reading).unwrap_or_default()
            ));
        }
        let newest = if list.newest == End::Head { 0 } else { -1 };
        let oldest = -1 - newest;
        let time_at = async |index| {
            let item = self.store.list_item(&list.key, index).await.ok()??;
            decode_item(&item, list, self.decoder).ok()?.first()?.ts
        };
        if !list.writable
            && time_at(newest)
                .await
                .zip(time_at(oldest).await)
                .is_some_and(|(newest, oldest)| newest < oldest)
        {
            let is_head_newest = list.newest == End::Head;
            let flag = if is_head_newest { "tail" } else { "head" };
            let other = if is_head_newest { message!("tail") } else { message!("head") };
            let advice = message!("set --readings-newest {other}, or `newest` on the panel", flag);
            if self.store.length(&list.key, KeyType::List).await? > list.length as u64 {
                self.report.fault(
                    message!(
                        "the newest items are at the {other}, so the wall shows old ones",
                        other
                    ),
                    advice,
                );
            } else {
                self.report
                    .note(message!("the newest items seem to be at the {other}", other), advice);
            }
        }
        Ok(())
    }

    async fn scores(&mut self, key: &Key, stated: ScoreUnit) -> Result<()> {
        let middle = self.store.length(key, KeyType::Zset).await? / 2;
        if let Some((_, score)) = self.store.ranked(key, middle, 1).await?.pop() {
            judge_score(key, score, stated, self.report);
        }
        Ok(())
    }

    async fn counters(&mut self, prefix: &Key) -> Result<()> {
        let mut next = Some(Default::default());
        let mut counts = Vec::new();
        for _ in 0..MAX_SCAN_STEPS {
            let Some(cursor) = next.filter(|_| counts.len() < COUNTERS_TO_TRY) else { break };
            let ScanStep { keys, next: after } = self.store.scan(prefix, cursor).await?;
            next = after;
            let values = self.store.short_strings(&keys).await?;
            let count = |(key, value)| Some(count_in(&key, &value)?.map(|_| key));
            counts.extend(keys.into_iter().zip(values).filter_map(count));
        }
        let counter = counts.iter().flatten().next();
        let mut faults = counts.iter().filter_map(|count| count.as_ref().err());
        if let Some(key) = counter {
            self.report.ok(message!("there are keys under {prefix}, such as {key}", prefix, key));
        }
        if let Some(reason) = faults.next() {
            let finding = message!(
                "{} of {} keys under {prefix} hold no count: {reason}",
                1 + faults.count(),
                counts.len(),
                prefix,
                reason
            );
            let advice = message!(
                "the panel leaves them out and says so; choose a `prefix` that only counters have"
            );
            match counter {
                Some(_) => self.report.note(finding, advice),
                None => self.report.fault(finding, advice),
            }
        } else if counter.is_none() {
            self.report.fault(
                message!("no key was found under {prefix}", prefix),
                message!("check the panel's `prefix` and the database in --redis"),
            );
        }
        Ok(())
    }
}

/// `score` is one of those in the zset `key`, whose scores should be times in the `stated` unit.
fn judge_score(key: &Key, score: f64, stated: ScoreUnit, report: &mut Report) {
    let fits = |unit: &ScoreUnit| unit.to_ms(score).abs_diff(now_ms()) < PLAUSIBLE_MS;
    if fits(&stated) {
        return report.ok(message!("its scores look like {}", stated.name()));
    }
    let advice = match ScoreUnit::ALL.into_iter().find(fits) {
        Some(unit) => message!("set score = \"{}\" in its [[watch]] table", unit.name()),
        None => message!("they are not times in any unit; watch a zset whose scores are due times"),
    };
    let finding = message!(
        "the scores of {key}, such as {score}, do not look like {}",
        key,
        score,
        stated.name()
    );
    report.fault(finding, advice);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::doctor::report::findings_of;

    #[test]
    fn the_unit_of_a_score_is_told_by_its_size() {
        let now = now_ms() as f64;
        for (score, expected) in [
            (now / 1000.0, "Ok: its scores look like seconds"),
            (now, "→ set score = \"ms\""),
            (now * 1000.0, "→ set score = \"us\""),
            (42.0, "→ they are not times in any unit"),
        ] {
            let key = Key::from("due".to_owned());
            let found = findings_of(|report| judge_score(&key, score, ScoreUnit::Seconds, report));
            assert!(found.contains(expected), "{found}");
        }
    }
}
