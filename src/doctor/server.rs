//! The doctor's look at Redis itself.

use std::collections::HashMap;

use super::Report;
use super::advice::advice;
use crate::base::health::Health;
use crate::base::{Message, message};
use crate::settings::Settings;
use crate::sources::Watch;
use crate::store::changes::{Changes, Mode};
use crate::store::private_redis::{INSTALL_ADVICE, Program, socket_path};
use crate::store::{Cause, Endpoint, Store};

const OLDEST_VERSION: [u32; 2] = [5, 0];

/// Returns the store, which has no session if Redis cannot be reached.
pub async fn check(settings: &Settings, report: &mut Report) -> Result<Store, Message> {
    report.section(Message::verbatim("Redis"));
    let startup = &settings.startup;
    let given = startup.endpoint()?;
    let is_private = given.is_none();
    let private_socket = || socket_path(&startup.data_folder()).unwrap_or_default();
    let endpoint =
        given.unwrap_or_else(|| Endpoint::private(&private_socket(), &startup.data_folder()));
    let store = Store::new(endpoint.clone(), startup.keys(), Health::default());
    match store.connect().await {
        Ok(_) => report.ok(message!("connected to {endpoint}, database {}", endpoint, store.db())),
        Err(error) => {
            match (error.cause, Program::installed().next()) {
                (Cause::Unreachable, Some(program)) if is_private => report.note(
                    message!("the private {program} is not running, so its keys were not checked", program.to_string()),
                    message!("run the doctor while `keywall serve` runs, or name an application's Redis with --app-redis; if the service should be running, read `journalctl -u keywall`"),
                ),
                (Cause::Unreachable, None) if is_private => report.fault(message!("there is no Redis to start"), INSTALL_ADVICE),
                (cause @ (Cause::Unreachable | Cause::Timeout), _) => {
                    let advice = endpoint.better_scheme().await.map_or(advice(cause), scheme_advice);
                    report.fault(message!("{error} (at {endpoint})", error, endpoint), advice);
                }
                (cause, _) => report.fault(message!("{error} (at {endpoint})", error, endpoint), advice(cause)),
            }
            return Ok(store);
        }
    }
    check_info(settings, &store, report).await;
    check_slots(&store, report).await;
    check_writes(settings, &store, report).await;
    check_changes(settings, &store, report).await;
    Ok(store)
}

fn scheme_advice(better: &str) -> Message {
    match better {
        "rediss" => message!("that port speaks TLS: write rediss:// in --redis, not redis://"),
        _ => message!("that port does not speak TLS: write redis:// in --redis, not rediss://"),
    }
}

async fn check_slots(store: &Store, report: &mut Report) {
    let moving = store.moving_slots().await;
    if let Some((slot, node)) = moving.first_key_value() {
        report.fault(
            message!("{} Cluster slot(s) are migrating, first {slot}, and a queue in one can be unavailable", moving.len(), slot),
            message!("let the resharding finish; if none is running, run `redis-cli --cluster fix {node}`", node),
        );
    }
}

async fn check_info(settings: &Settings, store: &Store, report: &mut Report) {
    let Ok(info) = store.server_info().await else {
        return report.note(
            message!("this user may not run INFO"),
            message!("ask Redis's operator about its version, persistence and eviction"),
        );
    };
    let fsync = store.setting("appendfsync").await.ok();
    let wanted_replicas = settings.startup.wait_replicas.map_or(0, |count| count.0);
    judge_info(&info, fsync, wanted_replicas, report);
}

fn judge_info(
    info: &HashMap<String, String>,
    fsync: Option<String>,
    wanted_replicas: usize,
    report: &mut Report,
) {
    let field = |name: &str| info.get(name).map_or("", String::as_str);
    let version = field("redis_version");
    if version.split('.').map(|number| number.parse().unwrap_or(0)).lt(OLDEST_VERSION) {
        report.fault(
            message!("version {version} is too old for queues and page views", version),
            message!("upgrade to Redis 7, or Valkey"),
        );
    } else {
        report.ok(message!(
            "version {}",
            info.get("valkey_version").map_or(version.to_owned(), |v| format!("Valkey {v}"))
        ));
    }
    if field("aof_enabled") == "1" {
        let fsync =
            fsync.map_or(Message::verbatim(""), |fsync| message!(", appendfsync {fsync}", fsync));
        report.ok(message!("persistence: the append-only file is on{}", fsync));
    } else {
        report.note(
            message!("persistence: the append-only file is off, so a crash loses jobs and views since the last snapshot"),
            message!("set `appendonly yes` in Redis if those matter"),
        );
    }
    let replicas = field("connected_slaves").parse().unwrap_or(usize::MAX);
    if wanted_replicas > replicas {
        report.fault(
            message!(
                "no job is accepted: {} replica(s) must hold it, and Redis has {replicas}",
                wanted_replicas,
                replicas
            ),
            advice(Cause::Unreplicated),
        );
    }
    match field("maxmemory_policy") {
        policy if policy.starts_with("allkeys") => report.note(
            message!(
                "eviction: with maxmemory-policy {policy}, a full Redis may delete keywall's keys",
                policy
            ),
            advice(Cause::Evicting),
        ),
        policy => report.ok(message!("eviction: maxmemory-policy is {policy}", policy)),
    }
}

async fn check_writes(settings: &Settings, store: &Store, report: &mut Report) {
    let must_write = settings.startup.mqtt.is_some()
        || !settings.queues.is_empty()
        || !settings.wall.lists.is_empty()
        || !settings.wall.common.upstreams.is_empty();
    match store.check_write_access().await {
        Ok(()) => match store.check_clock_access().await {
            Ok(()) => report.ok(message!("permissions: this user may write and run scripts")),
            Err(error) if error.is_outage() => report.fault(&error, advice(error.cause)),
            Err(error) => report.fault(
                message!("scripts cannot run TIME, so no job or device's value is stored: {error}", error),
                message!("add +time to this user's ACL, or drop `rename-command TIME` from Redis's settings"),
            ),
        },
        Err(error) if must_write || (error.refuses_writes() && error.cause != Cause::ReadOnly) => {
            report.fault(message!("keywall cannot write: {error}", error), advice(error.cause));
        }
        Err(error) => report.note(
            message!("the wall can only watch: {error}", error),
            message!("to take readings, jobs or views, {}", advice(error.cause)),
        ),
    }
    for promotion in &settings.promotions {
        if let Err(error) = promotion.check(store).await {
            report.fault(error, message!("correct the [[promote]] table"));
        }
    }
}

async fn check_changes(settings: &Settings, store: &Store, report: &mut Report) {
    let changes = Changes::default();
    let wall = &settings.wall;
    let interests = |panel: &crate::panels::Panel| {
        panel.options.watches(store.keys(), &wall.common).into_iter().flat_map(Watch::interests)
    };
    let at_home = wall.panels.iter().filter(|panel| panel.connection.is_none()).flat_map(interests);
    let at_home =
        at_home.filter_map(|(elsewhere, interest)| elsewhere.is_none().then_some(interest));
    let _listener = changes.listen(at_home.collect(), |_| {});
    let options = settings.startup.change_options();
    match changes.best_mode(store, options).await {
        Ok(Mode::Polling) if options.mode != Mode::Polling => report.note(
            message!("change detection: polling, so changes show up to a quarter of a second late"),
            message!("allow this user CONFIG and SUBSCRIBE or, from Redis 6 on, CLIENT TRACKING"),
        ),
        Ok(mode) => report.ok(message!("change detection: {}", mode)),
        Err(error) => report.fault(&error, advice(error.cause)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::doctor::report::findings_of;

    #[test]
    fn a_servers_version_persistence_replicas_and_eviction_are_judged() {
        for (info, expected) in [
            ("redis_version:4.0.14", "Fault: version 4.0.14 is too old"),
            ("redis_version:5.0.0", "Ok: version 5.0.0"),
            ("redis_version:10.0.0", "Ok: version 10.0.0"),
            ("redis_version:7.2.4 valkey_version:8.1.0", "Ok: version Valkey 8.1.0"),
            ("aof_enabled:1", "Ok: persistence: the append-only file is on, appendfsync always"),
            ("aof_enabled:0", "Note: persistence: the append-only file is off"),
            ("connected_slaves:1", "Fault: no job is accepted: 2 replica(s) must hold it"),
            ("maxmemory_policy:allkeys-lru", "Note: eviction: with maxmemory-policy allkeys-lru"),
            ("maxmemory_policy:volatile-lru", "Ok: eviction: maxmemory-policy is volatile-lru"),
        ] {
            let fields = info.split(' ').filter_map(|field| field.split_once(':'));
            let info = fields.map(|(name, value)| (name.into(), value.into())).collect();
            let found = findings_of(|report| judge_info(&info, Some("always".into()), 2, report));
            assert!(found.contains(expected), "{found}");
        }
    }
}
