//! Prometheus metrics.

use std::sync::LazyLock;

use prometheus_client::metrics::{counter::Counter, family::Family, gauge::Gauge};
use prometheus_client::registry::Registry;

/// A metric with a value for each receiver of alarms.
type ByReceiver<M> = Family<[(&'static str, String); 1], M>;

macro_rules! metrics {
    ($($name:ident: $kind:ty = $help:literal,)*) => {
        /// Every metric that `/metrics` reports.
        pub struct Metrics {
            registry: Registry,
            $(pub $name: $kind,)*
        }

        pub static METRICS: LazyLock<Metrics> = LazyLock::new(|| {
            let mut registry = Registry::with_prefix("keywall");
            $(
                let $name = <$kind>::default();
                registry.register(stringify!($name), $help, $name.clone());
            )*
            Metrics { registry, $($name,)* }
        });
    };
}

metrics! {
    redis_up: Gauge = "1 while Redis answers",
    mqtt_up: Gauge = "1 while subscribed to the broker",
    readings_accepted: Counter = "Readings written to Redis",
    messages_ignored: Counter = "Messages with nothing to show, retained replays included",
    messages_rejected: Counter = "Messages that could not be read, in whole or in part",
    devices_untracked: Counter = "Device updates dropped at the device limit",
    panel_reads: Counter = "Times a panel's data was made",
    source_reads: Counter = "Times a source was read, for all of its panels",
    panel_pushes: Counter = "Panel changes sent to screens",
    sockets: Gauge = "Open WebSockets",
    sockets_stalled: Counter = "WebSockets closed because they stopped reading",
    socket_writes_blocked: Counter = "Frames that did not fit a socket's send buffer at once",
    connections_refused: Counter = "Connections refused at the connection limit",
    jobs_enqueued: Counter = "Jobs accepted",
    jobs_claimed: Counter = "Jobs handed to workers",
    jobs_acked: Counter = "Jobs done",
    jobs_failed: Counter = "Attempts that a worker failed",
    leases_expired: Counter = "Attempts whose lease ran out",
    claims_waiting: Gauge = "Claims waiting for a job",
    alarms_open: Gauge = "Open alarms",
    swings_dropped: Counter = "Saves whose changes of level were dropped before they became alarms",
    notify_up: ByReceiver<Gauge> = "0 while a receiver's last message failed",
    notify_waiting: ByReceiver<Gauge> = "Jobs that wait for a receiver",
    notify_sent: ByReceiver<Counter> = "Messages that a receiver took",
    notify_failures: ByReceiver<Counter> = "Attempts to send a message that failed",
    notify_refused: ByReceiver<Counter> = "Messages that a receiver refused for their content",
    views_accepted: Counter = "Page views accepted",
    views_waiting: Gauge = "Page views not yet in Redis",
}

impl Metrics {
    pub fn text(&self) -> String {
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry)
            .expect("writing to a String cannot fail");
        text
    }
}

/// Counts one in a gauge for as long as it lives.
pub struct GaugeGuard(&'static Gauge);

impl GaugeGuard {
    pub fn of(gauge: &'static Gauge) -> Self {
        gauge.inc();
        Self(gauge)
    }
}

impl Drop for GaugeGuard {
    fn drop(&mut self) {
        self.0.dec();
    }
}
