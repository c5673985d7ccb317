//! `keywall serve`: connects to Redis, starts every part of the server, and stops them in order.
//!
//! Invariant: requests stop before the writers do, and the writers before Redis does, so that what
//! was accepted can still be written.

mod wiring;

use std::net::{Ipv4Addr, SocketAddr};
use std::{sync::Arc, time::Duration};

use futures_util::FutureExt;
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;
use tracing::{info, warn};

use super::client::Api;
use super::demo::Demo;
use crate::base::health::{Health, LinkState};
use crate::base::output::say;
use crate::base::{Context, Message, message, process};
use crate::devices::intake::mqtt;
use crate::settings::published::LiveWall;
use crate::settings::{Opened, Source};
use crate::store::backup::archive::Daily;
use crate::store::clock::Clock;
use crate::store::private_redis::PrivateServer;
use crate::store::{Cause, Endpoint, Store, expiries};
use crate::web::{Listener, Web};
use wiring::{Wiring, Writers};

/// How long the first request waits for Redis and the broker, so that a healthy start shows no fault.
const START_TIMEOUT: Duration = Duration::from_secs(2);
/// For the private Redis to load a restored backup.
const RELOAD_TIMEOUT: Duration = Duration::from_secs(60);
/// For receivers to hear that an outage has ended, which the next run will not know of.
const LAST_MESSAGE_TIME: Duration = Duration::from_secs(6);
const CONNECTIONS_TIMEOUT: Duration = Duration::from_millis(1200);
/// Each writer gives up sooner on a Redis that does not answer.
const LAST_WRITES_TIMEOUT: Duration = Duration::from_secs(7);
const CLOSING_TIMEOUT: Duration = Duration::from_millis(300);

/// Why one run of the server has ended.
#[derive(PartialEq)]
pub enum End {
    Stopped,
    /// A backup has replaced the data, so nothing in memory may be kept.
    Restored,
}

/// Runs the server until it is stopped, or until a backup is restored.
pub async fn run(source: Source, follows_restore: bool) -> Result<End, Message> {
    let mut stop_signal = process::stop_signals()?;
    let Opened { file, settings } = source.open_for_serving()?;
    let startup = &settings.startup;
    let broker = settings.startup.broker()?;
    let listener = Listener::bind(startup.address(), startup.tls()?, settings.limits.connections.0)
        .with_context(|| {
            message!("cannot listen on {}; choose another address with --listen", startup.address())
        })?;
    let address = listener.address()?;
    let health = Health::default();
    let mut private_server = None;
    let endpoint = match startup.endpoint()? {
        Some(endpoint) => endpoint,
        None => {
            let folder = startup.data_folder();
            let fsync = startup.fsync.unwrap_or_default();
            let server =
                private_server.insert(PrivateServer::start(&folder, fsync, health.clone())?);
            server.wait_until_listening(START_TIMEOUT).await;
            Endpoint::private(&server.socket, &folder)
        }
    };

    let wall_folder = startup.wall_folder(&endpoint);
    let store = Store::new(endpoint.clone(), startup.keys(), health.clone());
    let is_trusting = startup.trust_clock == Some(true);
    let clock = Clock::start(store.clone(), health.clone(), startup.zone(), is_trusting);
    tokio::spawn(clock.clone().keep_watching());
    tokio::spawn(clock.clone().keep_saving());
    // Dropped before the private server, whose end it would otherwise report as a fault.
    let connecting = AbortOnDropHandle::new(tokio::spawn(store.clone().keep_connected()));
    let _ = timeout(START_TIMEOUT, store.link().changed()).await;
    if follows_restore {
        // The wall's copy in the data folder is the replaced one, and must not raise alarms.
        let mut link = store.link();
        tokio::select! {
            () = stop_signal() => return Ok(End::Stopped),
            () = store.until_restored() => return Ok(End::Restored),
            _ = timeout(RELOAD_TIMEOUT, link.wait_for(Result::is_ok).map(drop)) => {}
        }
    }
    if let Err(error) = store.session()
        && error.cause == Cause::NewerFormat
    {
        return Err(error.into());
    }

    file.keep_as_last_good(startup);

    let live_wall = LiveWall::open(
        file,
        settings.wall.clone(),
        store.clone(),
        health.clone(),
        wall_folder.clone(),
    )
    .await;
    let writers = Writers::default();
    let wiring = Wiring {
        settings: &settings,
        store,
        health,
        clock: clock.clone(),
        writers: &writers,
        changes: Default::default(),
        stop: Default::default(),
    };
    let web = wiring.start(live_wall);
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
    let _ = timeout(START_TIMEOUT, wait_for_first_reads(&web, startup.mqtt.is_some())).await;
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
    stop_in_order(&web, &writers).await;
    let closing = timeout(CLOSING_TIMEOUT, close_data(&web.store, &clock)).await;
    drop(connecting);
    drop(private_server);
    closing.unwrap_or(Ok(()))?;
    // A signal that came meanwhile must not be lost to a restart.
    let was_signalled = stop_signal().now_or_never().is_some();
    Ok(if was_signalled { End::Stopped } else { end })
}

/// Stops taking requests and readings, and then lets the writers store what they hold.
async fn stop_in_order(web: &Web, writers: &Writers) {
    info!("stopping");
    web.stop.cancel();
    web.redis_servers.borrow().fleet.stop_surveys();
    web.connections.close();
    let _ = timeout(CONNECTIONS_TIMEOUT, web.connections.wait()).await;
    let _ = timeout(LAST_WRITES_TIMEOUT, writers.finish()).await;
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

/// Returns once every panel that is needed has been read and each link has been tried.
async fn wait_for_first_reads(web: &Web, has_broker: bool) {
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
    let _ = timeout(START_TIMEOUT, demo.fill()).await;
    tokio::spawn(web.stop.clone().run_until_cancelled_owned(demo.run()));
    Ok(())
}

/// Logs the server's addresses, and what the settings leave switched off.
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
