//! Wiring: starts every task, and stops them in order.

use std::net::{Ipv4Addr, SocketAddr};
use std::{sync::Arc, time::Duration};

use futures_util::FutureExt;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::{AbortOnDropHandle, TaskTracker};
use tracing::{info, warn};

use super::client::Api;
use super::demo::Demo;
use crate::alarms::Alarms;
use crate::alarms::notify::Notifier;
use crate::base::health::{Health, LinkState};
use crate::base::output::say;
use crate::base::{Context, Message, message, process, random_id};
use crate::devices::intake;
use crate::devices::intake::{Intake, mqtt};
use crate::history::Recorder;
use crate::panels::feed;
use crate::panels::feed::Feeds;
use crate::settings::published::{LiveWall, WallState};
use crate::settings::wall::Wall;
use crate::settings::{Settings, SettingsFile, Source};
use crate::sources::pull::Lists;
use crate::sources::{Connection, Connections, Readers};
use crate::store::backup::archive::Daily;
use crate::store::changes::Changes;
use crate::store::clock::Clock;
use crate::store::private_redis::PrivateServer;
use crate::store::views::PageLimit;
use crate::store::{Cause, Endpoint, Store, expiries};
use crate::web::{Hub, Listener, Web};
use crate::{queues, views, web};

/// How long the first request waits for Redis and the broker, so that a healthy start shows no fault.
const START_PATIENCE: Duration = Duration::from_secs(2);
/// For the private Redis to load a restored backup.
const RELOAD_PATIENCE: Duration = Duration::from_secs(60);
/// For receivers to hear that an outage has ended, which the next run will not know of.
const LAST_MESSAGE_TIME: Duration = Duration::from_secs(6);
const CONNECTIONS_PATIENCE: Duration = Duration::from_millis(1200);
/// Each writer gives up sooner on a Redis that does not answer.
const LAST_WRITES_PATIENCE: Duration = Duration::from_secs(7);
const CLOSING_PATIENCE: Duration = Duration::from_millis(300);

#[derive(PartialEq)]
pub enum End {
    Stopped,
    /// A backup has replaced the data, so nothing in memory may be kept.
    Restored,
}

pub async fn run(source: Source, follows_restore: bool) -> Result<End, Message> {
    let mut stop_signal = process::stop_signals()?;
    let (file, settings) = source.open_for_serving()?;
    let startup = &settings.startup;
    let broker = settings.startup.broker()?;
    let listener = Listener::bind(startup.address(), startup.tls()?, settings.limits.connections.0)
        .with_context(|| {
            message!("cannot listen on {}; choose another address with --listen", startup.address())
        })?;
    let address = listener.address()?;
    let health = Health::default();
    let (endpoint, _private_server) = match startup.endpoint()? {
        Some(endpoint) => (endpoint, None),
        None => {
            let fsync = startup.fsync.unwrap_or_default();
            let server = PrivateServer::start(&startup.data_folder(), fsync, health.clone())?;
            server.wait_until_listening(START_PATIENCE).await;
            (Endpoint::private(&server.socket, &startup.data_folder()), Some(server))
        }
    };

    let wall_folder = startup.wall_folder(&endpoint);
    let store = Store::new(endpoint.clone(), startup.keys(), health.clone());
    let is_trusting = startup.trust_clock == Some(true);
    let clock = Clock::start(store.clone(), health.clone(), startup.zone(), is_trusting);
    tokio::spawn(clock.clone().keep_watching());
    tokio::spawn(clock.clone().keep_saving());
    // Dropped before the private server, whose end it would otherwise report as a fault.
    let _link = AbortOnDropHandle::new(tokio::spawn(store.clone().keep_connected()));
    let _ = timeout(START_PATIENCE, store.link().changed()).await;
    if follows_restore {
        // The wall's copy in the data folder is the replaced one, and must not raise alarms.
        let mut link = store.link();
        tokio::select! {
            () = stop_signal() => return Ok(End::Stopped),
            () = store.until_restored() => return Ok(End::Restored),
            _ = timeout(RELOAD_PATIENCE, link.wait_for(Result::is_ok).map(drop)) => {}
        }
    }
    if let Err(error) = store.session()
        && error.cause == Cause::NewerFormat
    {
        return Err(error.into());
    }

    file.keep_as_last_good(startup);

    let last_writes = TaskTracker::new();
    let finish_writing = CancellationToken::new();
    let live_wall = LiveWall::open(
        file,
        settings.wall.clone(),
        store.clone(),
        health.clone(),
        wall_folder.clone(),
    )
    .await;
    let web =
        start_parts(live_wall, &settings, store, health, &clock, &last_writes, &finish_writing);
    tokio::spawn(expiries::keep_removing_expired(web.store.clone(), clock.clone()));
    if let kept @ 1.. = startup.kept_backups() {
        let daily = Daily::in_data_folder(&startup.data_folder(), startup.key_prefix());
        tokio::spawn(daily.keep_making(endpoint, startup.zone(), kept));
    }
    tokio::spawn(web.alarms.clone().keep_watching_for_loss(wall_folder));
    if let Some(broker) = broker {
        let broker = if web.is_demo {
            broker.as_observer()
        } else {
            broker.identified_by(address, &startup.keys().readings().0)
        };
        let client =
            mqtt::Client { broker, intake: web.intake.clone(), health: web.health.clone() };
        web.connections.spawn(web.stop.clone().run_until_cancelled_owned(client.run()));
    }
    let _ = timeout(START_PATIENCE, first_reads(&web, startup.mqtt.is_some())).await;
    tokio::spawn(listener.serve(web.clone()));
    if web.is_demo {
        start_demo(&web).await?;
    }
    announce(&web, address, startup.tls_cert.is_some());

    let end = tokio::select! {
        () = stop_signal() => End::Stopped,
        () = web.store.until_restored() => End::Restored,
    };
    if end == End::Restored && web.alarms.end_outage() {
        sleep(LAST_MESSAGE_TIME).await;
    }
    info!("stopping");
    web.stop.cancel();
    web.redis_servers.borrow().fleet.stop_surveys();
    web.connections.close();
    let _ = timeout(CONNECTIONS_PATIENCE, web.connections.wait()).await;
    finish_writing.cancel();
    last_writes.close();
    let _ = timeout(LAST_WRITES_PATIENCE, last_writes.wait()).await;
    let closing = timeout(CLOSING_PATIENCE, close_data(&web.store, &clock)).await;
    drop((_link, _private_server));
    closing.unwrap_or(Ok(()))?;
    Ok(stop_signal().now_or_never().map_or(end, |()| End::Stopped))
}

/// Fails if the private Redis is about to end with writes that are only in its memory.
async fn close_data(store: &Store, clock: &Clock) -> Result<(), Message> {
    let _ = tokio::join!(store.save_expiries(), clock.save());
    match store.confirm_on_disk().await {
        Err(error) if error.cause == Cause::DiskFailure => {
            Err(error).context(message!("the private Redis's last writes are lost"))
        }
        _ => Ok(()),
    }
}

fn start_parts(
    live_wall: Arc<LiveWall>,
    settings: &Settings,
    store: Store,
    health: Health,
    clock: &Arc<Clock>,
    last_writes: &TaskTracker,
    finish_writing: &CancellationToken,
) -> Arc<Web> {
    let Settings { startup, limits, .. } = settings;
    let WallState { wall, file, .. } = live_wall.current();
    let is_demo = file.source().is_demo;
    let changes = Changes::default();
    let stop = CancellationToken::new();
    let walls = watch::Sender::new(wall.clone());
    let rules = watch::Sender::new(wall.common.rules.clone());

    let mut connections = Connections::new(Connection::over(store.clone(), changes.clone()));
    connections.update(&wall.common.remotes, &health);
    let options = intake::Options {
        fleet: connections.fleet.clone(),
        list: startup.readings(),
        list_server: connections.of(&startup.readings().connection).clone(),
        clock: clock.clone(),
        max_devices: limits.devices.0,
        forget_devices_after: startup.forget_devices_after,
    };
    let (intake, intake_work) = Intake::new(
        store.clone(),
        options,
        rules.subscribe(),
        health.clone(),
        finish_writing.clone(),
    );
    last_writes.spawn(intake_work);

    let counter = Arc::new(views::Counter::new(limits.waiting_pages.0));
    let page_limit = PageLimit { pages: limits.pages.0, bytes: (limits.pages_mib.0 as u64) << 20 };
    last_writes.spawn(
        views::Flusher::new(store.clone(), counter.clone(), page_limit).run(finish_writing.clone()),
    );

    let jobs = Arc::new(queues::Jobs::new(store.clone(), settings.queues.clone(), limits.queues.0));
    tokio::spawn(jobs.clone().keep_discovering(changes.clone()));
    for promotion in &settings.promotions {
        tokio::spawn(promotion.clone().run(store.clone(), changes.clone()));
    }
    let lists = Lists { store: store.clone(), max_lists: limits.lists.0 };
    for (name, refresh) in &settings.lists {
        tokio::spawn(lists.clone().keep_refreshed(name.clone(), refresh.clone()));
    }

    let for_alarms = watch::Sender::new(wall.for_alarms(&file.digests));
    let for_receivers = watch::Sender::new(wall.for_receivers());
    let alarms = Alarms::new(
        store.clone(),
        connections.fleet.clone(),
        connections.alarms.clone(),
        health.clone(),
        for_alarms.subscribe(),
    );
    let notifier = Notifier::new(
        store.clone(),
        jobs.clone(),
        alarms.clone(),
        for_receivers.subscribe(),
        stop.clone(),
    );
    last_writes.spawn(notifier.run());
    last_writes.spawn(alarms.clone().run(startup.instance_name(), changes.clone(), stop.clone()));

    let recorder = Recorder::new(store.clone());
    last_writes.spawn(recorder.clone().run(finish_writing.clone()));

    let shared = feed::Shared {
        recorder: recorder.clone(),
        board: Arc::default(),
        readers: Readers::new(startup.reread_every()),
        pushes_per_second: limits.pushes_per_second.0 as u32,
        reread_every: startup.reread_every(),
        is_trial: false,
    };
    let servers = watch::Sender::new(connections);
    let web = Arc::new(Web {
        policy: web::access::Policy {
            own_token: is_demo.then(|| random_id().into()),
            ..web::access::Policy::of(startup)
        },
        wall: walls.subscribe(),
        redis_servers: servers.subscribe(),
        board: shared.board.clone(),
        hub: Hub::start(&shared.board, &stop),
        intake: Arc::new(intake),
        views: counter,
        roster: Arc::default(),
        budget: Default::default(),
        console: Arc::new(web::Console::new(live_wall.clone(), shared.clone())),
        is_demo,
        is_draft: false,
        connections: TaskTracker::new(),
        store: store.clone(),
        health: health.clone(),
        jobs,
        lists,
        recorder,
        alarms,
        stop,
    });
    tokio::spawn(web.roster.clone().run(store.clone(), changes.clone(), walls.subscribe()));
    tokio::spawn(web.clone().keep_posting_status());

    let hub = web.hub.clone();
    let mut feeds = Feeds::new(shared);
    let mut apply = move |file: &SettingsFile, wall: Arc<Wall>| {
        servers.send_modify(|connections| connections.update(&wall.common.remotes, &health));
        feeds.update(
            &wall.panels,
            |panel| wall.needs(panel),
            &wall.common,
            &servers.borrow().clone(),
        );
        rules.send_replace(wall.common.rules.clone());
        for_receivers.send_replace(wall.for_receivers());
        for_alarms.send_replace(wall.for_alarms(&file.digests));
        if !walls.send_replace(wall.clone()).has_same_subscriptions(&wall) {
            hub.resubscribe_all();
        }
    };
    apply(&file, wall);
    live_wall.start(apply);
    tokio::spawn(changes.keep_listening(store, startup.change_options()));
    web
}

/// Returns once every panel that is needed has been read and each link has been tried.
async fn first_reads(web: &Web, has_broker: bool) {
    let wall = web.wall();
    let panels = wall.panels.iter().filter(|panel| wall.needs(panel)).count();
    let _ = web.board.subscribe().wait_for(|posts| posts.latest.len() > panels).await;
    let mut health = web.health.subscribe();
    let _ = health
        .wait_for(|status| {
            status.changes.is_some() || matches!(status.redis, LinkState::Down { .. })
        })
        .await;
    let _ = health.wait_for(|status| !has_broker || status.mqtt != LinkState::Off).await;
}

/// The simulation has a loopback port of its own, so TLS and the connection limit do not stop it.
async fn start_demo(web: &Arc<Web>) -> Result<(), Message> {
    let listener = Listener::bind((Ipv4Addr::LOCALHOST, 0).into(), None, 64)?;
    let api =
        Api::new(format!("http://{}", listener.address()?).parse()?, web.policy.own_token.clone())
            .map_err(Message::verbatim)?;
    tokio::spawn(listener.serve(web.clone()));
    let zone = web.wall().common.rules.decoder.zone.clone();
    let demo = Demo { api, store: web.store.clone(), zone };
    let _ = timeout(START_PATIENCE, demo.fill()).await;
    tokio::spawn(web.stop.clone().run_until_cancelled_owned(demo.run()));
    Ok(())
}

fn announce(web: &Web, mut address: SocketAddr, has_tls: bool) {
    if web.policy.refuses_writes {
        warn!(
            "other machines can reach keywall, so HTTP writes are off until you set --write-token"
        );
    }
    for advice in web.wall.borrow().unplaced_panels() {
        warn!("{advice}");
    }
    if address.ip().is_unspecified() {
        info!("listening on {address}");
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    let scheme = if has_tls { "https" } else { "http" };
    let root = format!("{scheme}://{address}{}/", web.policy.base_path);
    match web.policy.has_console() {
        true => info!("the console is at {root}console"),
        false => info!("the console is off until you set --admin-token"),
    }
    for screen in web.wall().screens.iter().skip(1).filter(|_| web.is_demo) {
        info!("the screen {0} is at {root}s/{0}", screen.name);
    }
    say(format_args!("keywall is at {root}"));
}
