//! Starts the server's parts, and connects them to each other.

use std::sync::Arc;

use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::alarms::notify::{self, Notifier};
use crate::alarms::{self, Alarms};
use crate::base::health::Health;
use crate::base::random_id;
use crate::devices::intake::{self, Intake};
use crate::history::Recorder;
use crate::panels::feed::{self, Feeds};
use crate::queues::Jobs;
use crate::rows::Rules;
use crate::settings::published::{LiveWall, WallState};
use crate::settings::wall::Wall;
use crate::settings::{Settings, SettingsFile};
use crate::sources::lists::Lists;
use crate::sources::pull::Pulls;
use crate::sources::{Connection, Connections};
use crate::store::Store;
use crate::store::changes::Changes;
use crate::store::clock::Clock;
use crate::store::views::PageLimit;
use crate::views;
use crate::web::access::Policy;
use crate::web::{Console, Hub, Web};

/// The tasks that hold data in memory, and must write it to Redis before the server stops.
#[derive(Default)]
pub struct Writers {
    tasks: TaskTracker,
    finishing: CancellationToken,
}

impl Writers {
    /// Asks them to write what they hold, and waits until they have ended.
    pub async fn finish(&self) {
        self.finishing.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }
}

/// What the parts are started with.
pub struct Wiring<'a> {
    pub settings: &'a Settings,
    pub store: Store,
    pub health: Health,
    pub clock: Arc<Clock>,
    pub writers: &'a Writers,
    /// Tells the parts which of keywall's keys have changed.
    pub changes: Changes,
    /// Cancelled when the server begins to stop.
    pub stop: CancellationToken,
}

/// Passes each new wall on to the parts that follow it.
struct WallUpdates {
    walls: watch::Sender<Arc<Wall>>,
    rules: watch::Sender<Arc<Rules>>,
    for_alarms: watch::Sender<Arc<alarms::Settings>>,
    for_receivers: watch::Sender<Arc<notify::Settings>>,
    connections: watch::Sender<Connections>,
    pulls: Pulls,
    health: Health,
}

impl Wiring<'_> {
    /// Starts every part, and returns what the routes work with.
    pub fn start(self, live_wall: Arc<LiveWall>) -> Arc<Web> {
        let Settings { startup, limits, .. } = self.settings;
        let WallState { wall, file, .. } = live_wall.current();
        let is_demo = file.source().is_demo;

        let mut connections =
            Connections::new(Connection::over(self.store.clone(), self.changes.clone()));
        let lists = Lists { store: self.store.clone(), max_lists: limits.lists.0 };
        let pulls = Pulls::new(lists.clone(), self.health.clone());
        connections.pulls = Some(pulls.clone());
        connections.update(&wall.common, &self.health);
        let updates = WallUpdates {
            walls: watch::Sender::new(wall.clone()),
            rules: watch::Sender::new(wall.common.rules.clone()),
            for_alarms: watch::Sender::new(wall.for_alarms(&file.digests)),
            for_receivers: watch::Sender::new(wall.for_receivers()),
            connections: watch::Sender::new(connections),
            pulls,
            health: self.health.clone(),
        };

        let intake = self.start_intake(&updates);
        let views = self.start_view_counter();
        let jobs = self.start_queues();

        let alarms = self.start_alarms(&updates, &jobs);
        let recorder = Recorder::new(self.store.clone());
        self.writers.tasks.spawn(recorder.clone().run(self.writers.finishing.clone()));

        let shared = feed::FeedContext {
            recorder: recorder.clone(),
            board: Arc::default(),
            pushes_per_second: limits.pushes_per_second.0 as u32,
            reread_every: startup.reread_every(),
            is_draft: false,
        };
        let web = Arc::new(Web {
            policy: Policy {
                own_token: is_demo.then(|| random_id().into()),
                ..Policy::of(startup)
            },
            wall: updates.walls.subscribe(),
            redis_servers: updates.connections.subscribe(),
            board: shared.board.clone(),
            hub: Hub::start(&shared.board, &self.stop),
            roster: Arc::default(),
            budget: Default::default(),
            console: Arc::new(Console::new(live_wall.clone(), shared.clone())),
            is_demo,
            is_draft: false,
            connections: TaskTracker::new(),
            store: self.store.clone(),
            health: self.health,
            stop: self.stop,
            intake,
            views,
            jobs,
            lists,
            recorder,
            alarms,
        });
        tokio::spawn(web.roster.clone().run(
            self.store.clone(),
            self.changes.clone(),
            web.wall.clone(),
        ));
        tokio::spawn(web.clone().keep_posting_status());

        let hub = web.hub.clone();
        let mut feeds = Feeds::new(shared);
        updates.apply(&file, wall, &mut feeds, &hub);
        live_wall
            .start(move |file: &SettingsFile, wall| updates.apply(file, wall, &mut feeds, &hub));
        tokio::spawn(self.changes.keep_listening(self.store, startup.change_options()));
        web
    }

    fn start_intake(&self, updates: &WallUpdates) -> Arc<Intake> {
        let Settings { startup, limits, .. } = self.settings;
        let connections = updates.connections.borrow();
        let options = intake::Options {
            fleet: connections.fleet.clone(),
            list: startup.readings(),
            list_server: connections.of(&startup.readings().connection).clone(),
            clock: self.clock.clone(),
            max_devices: limits.devices.0,
            forget_devices_after: startup.forget_devices_after,
        };
        let (intake, writer) = Intake::new(
            self.store.clone(),
            options,
            updates.rules.subscribe(),
            self.health.clone(),
            self.writers.finishing.clone(),
        );
        self.writers.tasks.spawn(writer);
        Arc::new(intake)
    }

    fn start_view_counter(&self) -> Arc<views::Counter> {
        let limits = &self.settings.limits;
        let counter = Arc::new(views::Counter::new(limits.waiting_pages.0));
        let limit = PageLimit { pages: limits.pages.0, bytes: (limits.pages_mib.0 as u64) << 20 };
        let flusher = views::Flusher::new(self.store.clone(), counter.clone(), limit);
        self.writers.tasks.spawn(flusher.run(self.writers.finishing.clone()));
        counter
    }

    fn start_queues(&self) -> Arc<Jobs> {
        let Settings { queues, promotions, limits, .. } = self.settings;
        let jobs = Arc::new(Jobs::new(self.store.clone(), queues.clone(), limits.queues.0));
        tokio::spawn(jobs.clone().keep_discovering(self.changes.clone()));
        for promotion in promotions {
            tokio::spawn(promotion.clone().run(self.store.clone(), self.changes.clone()));
        }
        jobs
    }

    fn start_alarms(&self, updates: &WallUpdates, jobs: &Arc<Jobs>) -> Arc<Alarms> {
        let connections = updates.connections.borrow();
        let alarms = Alarms::new(
            self.store.clone(),
            connections.fleet.clone(),
            connections.alarms.clone(),
            self.health.clone(),
            updates.for_alarms.subscribe(),
        );
        let notifier = Notifier::new(
            self.store.clone(),
            jobs.clone(),
            alarms.clone(),
            updates.for_receivers.subscribe(),
            self.stop.clone(),
        );
        self.writers.tasks.spawn(notifier.run());
        let instance = self.settings.startup.instance_name();
        self.writers.tasks.spawn(alarms.clone().run(
            instance,
            self.changes.clone(),
            self.stop.clone(),
        ));
        alarms
    }
}

impl WallUpdates {
    /// Makes `wall` the one that every part works from.
    fn apply(&self, file: &SettingsFile, wall: Arc<Wall>, feeds: &mut Feeds, hub: &Hub) {
        self.connections.send_modify(|connections| connections.update(&wall.common, &self.health));
        self.pulls.update(&wall.common, &wall.lists);
        let connections = self.connections.borrow().clone();
        feeds.update(&wall.panels, |panel| wall.needs(panel), &wall.common, &connections);
        self.rules.send_replace(wall.common.rules.clone());
        self.for_receivers.send_replace(wall.for_receivers());
        self.for_alarms.send_replace(wall.for_alarms(&file.digests));
        let previous = self.walls.send_replace(wall.clone());
        if !previous.has_same_subscriptions(&wall) {
            hub.resubscribe_all();
        }
    }
}
