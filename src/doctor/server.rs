//! The doctor's look at Redis itself.

use super::Report;
use crate::base::health::Health;
use crate::settings::Settings;
use crate::sources::Watch;
use crate::store::changes::{Changes, Mode};
use crate::store::private_redis::{INSTALL_ADVICE, Program, socket_path};
use crate::store::{Cause, Endpoint, Store};

const OLDEST_VERSION: [u32; 2] = [5, 0];

/// Returns the store, which has no session if Redis cannot be reached.
pub async fn check(settings: &Settings, report: &mut Report) -> anyhow::Result<Store> {
    report.section("Redis");
    let startup = &settings.startup;
    let given = startup.endpoint()?;
    let is_private = given.is_none();
    let private_socket = || socket_path(&startup.data_folder()).unwrap_or_default();
    let endpoint =
        given.unwrap_or_else(|| Endpoint::private(&private_socket(), &startup.data_folder()));
    let store = Store::new(endpoint.clone(), startup.keys(), Health::default());
    match store.connect().await {
        Ok(_) => report.fine(format!("connected to {endpoint}, database {}", store.db())),
        Err(error) => {
            match (error.cause, Program::installed().next()) {
                (Cause::Unreachable, Some(program)) if is_private => report.note(
                    format!("the private {program} is not running, so its keys were not checked"),
                    "run the doctor while `keywall serve` runs, or name an application's Redis with --app-redis; if the service should be running, read `journalctl -u keywall`",
                ),
                (Cause::Unreachable, None) if is_private => report.fault("there is no Redis to start", INSTALL_ADVICE),
                (cause @ (Cause::Unreachable | Cause::Timeout), _) => {
                    let advice = endpoint.better_scheme().await.map_or(advice(cause), |better| scheme_advice(better).into());
                    report.fault(format!("{error} (at {endpoint})"), advice);
                }
                (cause, _) => report.fault(format!("{error} (at {endpoint})"), advice(cause)),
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

pub fn advice(cause: Cause) -> String {
    advice_on(cause, "--redis")
}

/// `url` is the setting that names this Redis.
pub fn advice_on(cause: Cause, url: &str) -> String {
    let advice = match cause {
        Cause::Login => {
            "put the right ones in the URL: redis://USER:PASSWORD@HOST, or redis://:PASSWORD@HOST"
        }
        Cause::SentinelLogin => {
            "give --sentinel-password-file the Sentinels' own password, or leave it out if they have none; the one in the URL is Redis's"
        }
        Cause::Certificate => "do as that says; docs/operations.md has more under \"Certificates\"",
        Cause::Misdirected => return format!("correct {url}"),
        Cause::NoSlots => {
            "create the Cluster with `redis-cli --cluster create`; for one node, `redis-cli --cluster fix HOST:PORT` gives it every slot"
        }
        Cause::Unreplicated => "bring the replicas back, or lower --wait-replicas",
        Cause::Loading => "wait until it has loaded",
        Cause::Restoring => "let `keywall restore` finish or, if none is running, run it again",
        Cause::NewerFormat => "upgrade keywall, or choose another --prefix",
        Cause::OutOfMemory => "raise Redis's maxmemory, or give keywall a Redis of its own",
        Cause::ReadOnly => return format!("point {url} at the primary, or at its Sentinels"),
        Cause::DiskFailure => "free space on Redis's disk, and read its log",
        Cause::Evicting => "name it with --app-redis, or set `maxmemory-policy noeviction`",
        Cause::Denied => "give the Redis user the ACL for its use, as docs/operations.md lists",
        Cause::WrongType => {
            "name another key, field or panel kind; if keywall's own key is meant, choose another --prefix"
        }
        Cause::Other => "look for the cause in that answer, and in Redis's log",
        _ => {
            return format!(
                "check that Redis runs, that the host and port in {url} are right, and that no firewall is between"
            );
        }
    };
    advice.into()
}

fn scheme_advice(better: &str) -> &'static str {
    match better {
        "rediss" => "that port speaks TLS: write rediss:// in --redis, not redis://",
        _ => "that port does not speak TLS: write redis:// in --redis, not rediss://",
    }
}

async fn check_slots(store: &Store, report: &mut Report) {
    let moving = store.moving_slots().await;
    if let Some((slot, node)) = moving.first_key_value() {
        report.fault(
            format!("{} Cluster slot(s) are migrating, first {slot}, and a queue in one can be unavailable", moving.len()),
            format!("let the resharding finish; if none is running, run `redis-cli --cluster fix {node}`"),
        );
    }
}

async fn check_info(settings: &Settings, store: &Store, report: &mut Report) {
    let Ok(info) = store.server_info().await else {
        return report.note(
            "this user may not run INFO",
            "ask Redis's operator about its version, persistence and eviction",
        );
    };
    let field = |name: &str| info.get(name).map_or("", String::as_str);
    let version = field("redis_version");
    if version.split('.').map(|number| number.parse().unwrap_or(0)).lt(OLDEST_VERSION) {
        report.fault(
            format!("version {version} is too old for queues and page views"),
            "upgrade to Redis 7, or Valkey",
        );
    } else {
        report.fine(format!(
            "version {}",
            info.get("valkey_version").map_or(version.to_owned(), |v| format!("Valkey {v}"))
        ));
    }
    if field("aof_enabled") == "1" {
        let fsync =
            store.setting("appendfsync").await.map(|fsync| format!(", appendfsync {fsync}"));
        report
            .fine(format!("persistence: the append-only file is on{}", fsync.unwrap_or_default()));
    } else {
        report.note(
            "persistence: the append-only file is off, so a crash loses jobs and views since the last snapshot",
            "set `appendonly yes` in Redis if those matter",
        );
    }
    let replicas = field("connected_slaves").parse().unwrap_or(usize::MAX);
    if let Some(wanted) = settings.startup.wait_replicas.filter(|wanted| wanted.0 > replicas) {
        report.fault(
            format!(
                "no job is accepted: {} replica(s) must hold it, and Redis has {replicas}",
                wanted.0
            ),
            advice(Cause::Unreplicated),
        );
    }
    match field("maxmemory_policy") {
        policy if policy.starts_with("allkeys") => report.note(
            format!(
                "eviction: with maxmemory-policy {policy}, a full Redis may delete keywall's keys"
            ),
            advice(Cause::Evicting),
        ),
        policy => report.fine(format!("eviction: maxmemory-policy is {policy}")),
    }
}

async fn check_writes(settings: &Settings, store: &Store, report: &mut Report) {
    let must_write = settings.startup.mqtt.is_some()
        || !settings.queues.is_empty()
        || !settings.lists.is_empty();
    match store.check_write_access().await {
        Ok(()) => match store.check_clock_access().await {
            Ok(()) => report.fine("permissions: this user may write and run scripts"),
            Err(error) if error.is_outage() => report.fault(&error, advice(error.cause)),
            Err(error) => report.fault(
                format!("scripts cannot run TIME, so no job or device's value is stored: {error}"),
                "add +time to this user's ACL, or drop `rename-command TIME` from Redis's settings",
            ),
        },
        Err(error) if must_write || (error.refuses_writes() && error.cause != Cause::ReadOnly) => {
            report.fault(format!("keywall cannot write: {error}"), advice(error.cause));
        }
        Err(error) => report.note(
            format!("the wall can only watch: {error}"),
            format!("to take readings, jobs or views, {}", advice(error.cause)),
        ),
    }
    for promotion in &settings.promotions {
        if let Err(error) = promotion.check(store).await {
            report.fault(error, "correct the [[promote]] table");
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
            "change detection: polling, so changes show up to a quarter of a second late",
            "allow this user CONFIG and SUBSCRIBE or, from Redis 6 on, CLIENT TRACKING",
        ),
        Ok(mode) => report.fine(format!("change detection: {}", mode.name())),
        Err(error) => report.fault(&error, advice(error.cause)),
    }
}
