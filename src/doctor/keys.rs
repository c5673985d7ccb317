//! The doctor's look at each panel's keys.

use super::Report;
use super::server::advice;
use crate::base::{Encoding, Name, ScoreUnit, now_ms};
use crate::decode::Decoder;
use crate::panels::Panel;
use crate::settings::Settings;
use crate::sources::{Common, Connections, Content, Watch, count_in, decode_item};
use crate::store::{End, Key, KeyType, ReadingsList, Result, Store};

pub const CHECK_THE_NAME: &str = "check its spelling and letter case, any prefix that the program adds, and that the program has written it";
/// A due time further from now than this is more likely another unit.
const PLAUSIBLE_MS: u64 = 11 * 365 * 24 * 3600 * 1000;
const MOST_SCAN_STEPS: usize = 1000;
const COUNTERS_TO_TRY: usize = 100;

struct Check<'a> {
    store: &'a Store,
    decoder: &'a Decoder,
    /// How the user names this Redis.
    url: String,
    report: &'a mut Report,
}

pub async fn check(settings: &Settings, connections: &Connections, report: &mut Report) {
    for panel in &settings.wall.panels {
        // That has been reported once.
        if connections.of(&panel.connection).store.session().is_err() {
            continue;
        }
        report.section(format!("Panel {}", panel.id));
        match panel.options.row_query() {
            Some(query) => {
                super::rows::check(
                    &panel.options,
                    query,
                    (connections, &settings.wall.common),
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
            && let Err(error) = (Check { store, decoder, url, report }).watch(&watch).await
        {
            report.fault(format!("{}: {error}", watch.interest.key), advice(error.cause));
        }
    }
    let store = &connections.of(&panel.connection).store;
    let url = url_setting(&panel.connection, common);
    if let Some(prefix) = panel.options.scanned_prefix()
        && let Err(error) = (Check { store, decoder, url, report }).counters(prefix).await
    {
        report.fault(&error, advice(error.cause));
    }
}

/// How the user names a connection's Redis.
pub fn url_setting(connection: &Option<Name>, common: &Common) -> String {
    match connection {
        None => "the --redis URL".into(),
        Some(_) if *connection == common.default_connection => "the --app-redis URL".into(),
        Some(name) => format!("the `url` of [connections.{name}]"),
    }
}

/// A finding and its advice, if another database has the key.
pub async fn elsewhere(
    store: &Store,
    (key, encoding): (&Key, Encoding),
    url: &str,
) -> Option<(String, String)> {
    let info = store.server_info().await.unwrap_or_default();
    let used = info.keys().filter_map(|name| name.strip_prefix("db")?.parse::<i64>().ok());
    for db in used.filter(|db| *db != store.db()) {
        if store.exists_in(db, key, encoding).await.unwrap_or(false) {
            let finding =
                format!("{key} is in database {db}, and keywall reads database {}", store.db());
            return Some((finding, format!("end {url} with /{db}")));
        }
    }
    None
}

impl Check<'_> {
    async fn watch(&mut self, Watch { interest, content, .. }: &Watch) -> Result<()> {
        if interest.is_prefix || matches!(content, Content::PauseMark) {
            return Ok(());
        }
        let Some((key, kind)) = self.store.locate(&interest.key).await? else {
            return self.missing(&interest.key, content).await;
        };
        if !interest.types.contains(&kind) {
            let finding = format!(
                "{key} has the wrong type: a {}, not a {}",
                kind.name(),
                interest.types[0].name()
            );
            self.report.fault(
                finding,
                "name another key, or show this one in a panel of the kind `table` or `stat`",
            );
            return Ok(());
        }
        let length = self.store.length(&key, kind).await?;
        let finding = format!("{key} is a {} of length {length}", kind.name());
        self.report.fine(match key.is_java() {
            true => format!("{finding}, under its Java-serialized name, which keywall reads too"),
            false => finding,
        });
        match content {
            Content::Readings(list) => self.readings(&ReadingsList { key, ..list.clone() }).await?,
            Content::Scores(unit) => self.scores(&key, *unit).await?,
            Content::Ours | Content::Rows | Content::Length | Content::PauseMark => {}
        }
        Ok(())
    }

    async fn missing(&mut self, key: &Key, content: &Content) -> Result<()> {
        if let Some((finding, advice)) =
            elsewhere(self.store, (key, Encoding::default()), &self.url).await
        {
            match content {
                Content::Ours => self.report.note(finding, advice),
                _ => self.report.fault(finding, advice),
            }
            return Ok(());
        }
        match content {
            Content::Readings(list) if list.writable => self.report.note(
                format!("{key} does not exist: no reading has come yet"),
                "publish one to the broker that --mqtt names, or POST one to /api/v1/readings",
            ),
            Content::Readings(_) => {
                self.report.fault(format!("{key} does not exist"), CHECK_THE_NAME)
            }
            Content::Ours
            | Content::Rows
            | Content::Length
            | Content::Scores(_)
            | Content::PauseMark => self.report.fine(format!("{key} is empty")),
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
            let finding = format!(
                "{} of the newest {} items do not decode: {cause}",
                causes.len(),
                decoded.len()
            );
            self.report.fault(finding, "try an item with `keywall decode`, and add a [[mapping]] if the rules miss its values");
        }
        if let Some(reading) = decoded.iter().flatten().flatten().next() {
            self.report.fine(format!(
                "the newest decodes to {}",
                serde_json::to_string(reading).unwrap_or_default()
            ));
        }
        let (newest, oldest) = if list.newest == End::Head { (0, -1) } else { (-1, 0) };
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
            let other = if list.newest == End::Head { "tail" } else { "head" };
            let advice = format!("set --readings-newest {other}, or `newest` on the panel");
            if self.store.length(&list.key, KeyType::List).await? > list.length as u64 {
                self.report.fault(
                    format!("the newest items are at the {other}, so the wall shows old ones"),
                    advice,
                );
            } else {
                self.report.note(format!("the newest items seem to be at the {other}"), advice);
            }
        }
        Ok(())
    }

    async fn scores(&mut self, key: &Key, stated: ScoreUnit) -> Result<()> {
        let middle = self.store.length(key, KeyType::Zset).await? / 2;
        let Some((_, score)) = self.store.ranked(key, middle, 1).await?.pop() else {
            return Ok(());
        };
        let fits = |unit: &ScoreUnit| unit.to_ms(score).abs_diff(now_ms()) < PLAUSIBLE_MS;
        let finding =
            format!("the scores of {key}, such as {score}, do not look like {}", stated.name());
        match ScoreUnit::ALL.iter().find(|unit| fits(unit)) {
            _ if fits(&stated) => {
                self.report.fine(format!("its scores look like {}", stated.name()))
            }
            Some(unit) => self
                .report
                .fault(finding, format!("set score = \"{}\" in its [[watch]] table", unit.name())),
            None => self.report.fault(
                finding,
                "they are not times in any unit; watch a zset whose scores are due times",
            ),
        }
        Ok(())
    }

    async fn counters(&mut self, prefix: &Key) -> Result<()> {
        let mut next = Some(Default::default());
        let mut counts = Vec::new();
        for _ in 0..MOST_SCAN_STEPS {
            let Some(cursor) = next.filter(|_| counts.len() < COUNTERS_TO_TRY) else { break };
            let keys;
            (keys, next) = self.store.scan(prefix, cursor).await?;
            let values = self.store.short_strings(&keys).await?;
            let count = |(key, value)| Some(count_in(&key, &value)?.map(|_| key));
            counts.extend(keys.into_iter().zip(values).filter_map(count));
        }
        let counter = counts.iter().flatten().next();
        let mut faults = counts.iter().filter_map(|count| count.as_ref().err());
        if let Some(key) = counter {
            self.report.fine(format!("there are keys under {prefix}, such as {key}"));
        }
        if let Some(reason) = faults.next() {
            let finding = format!(
                "{} of {} keys under {prefix} hold no count: {reason}",
                1 + faults.count(),
                counts.len()
            );
            let advice =
                "the panel leaves them out and says so; choose a `prefix` that only counters have";
            match counter {
                Some(_) => self.report.note(finding, advice),
                None => self.report.fault(finding, advice),
            }
        } else if counter.is_none() {
            self.report.fault(
                format!("no key was found under {prefix}"),
                "check the panel's `prefix` and the database in --redis",
            );
        }
        Ok(())
    }
}
