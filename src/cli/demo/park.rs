//! The park's own application: the keys that a Spring service with a JSON serializer would write.

use jiff::tz::TimeZone;
use serde_json::json;

use super::day::{activity, hour_at, load_kw, since_midnight, solar_kw};
use super::{pause, time_series, wave};
use crate::base::now_ms;
use crate::store::simulated::Write;
use crate::store::{Result, Store};

const USES: [(&str, f64); 4] =
    [("Cooling", 0.41), ("Equipment", 0.29), ("Lighting", 0.19), ("Charging", 0.11)];
const TENANTS: [(&str, f64); 5] = [
    ("Data centre", 0.27),
    ("Biotech labs", 0.19),
    ("Robotics", 0.14),
    ("Optics works", 0.10),
    ("Design hub", 0.06),
];
/// With the percent that is taken at night, and at the day's peak.
const ZONES: [(&str, f64, f64); 4] = [
    ("Zone A", 24.0, 82.0),
    ("Zone B", 15.0, 67.0),
    ("Visitors", 6.0, 48.0),
    ("EV bays", 58.0, 74.0),
];
const GATES: [&str; 3] = ["Main gate", "North gate", "Dock"];
const GATE_EVENTS: usize = 20;
const QUARTER_MS: i64 = 900_000;
const NOTICE: &str =
    "Welcome to Riverside Smart Park. The guided tour leaves the Atrium on the hour.";

/// Everything, with a past at the gates.
pub async fn fill(store: &Store, zone: &TimeZone) -> Result<()> {
    for back in (0..GATE_EVENTS as i64).rev() {
        pass_gate(store, now_ms() - back * 7000 - fastrand::i64(0..5000)).await?;
    }
    write_figures(store, zone).await?;
    write_curve(store, zone).await
}

pub async fn run(store: &Store, zone: &TimeZone) {
    for round in 1_u64.. {
        pause(2000..2001).await;
        let _ = write_figures(store, zone).await;
        if round % 5 == 0 {
            let _ = write_curve(store, zone).await;
        }
        if fastrand::u8(..3) == 0 {
            let _ = pass_gate(store, now_ms()).await;
        }
    }
}

async fn write_figures(store: &Store, zone: &TimeZone) -> Result<()> {
    let hour = hour_at(now_ms(), zone);
    let busy = activity(hour);
    let kwh = since_midnight(load_kw, hour);
    let overview = json!({
        "@class": "com.example.park.Overview",
        "peopleOnSite": (212.0 + 4650.0 * busy + 14.0 * wave(53.0, 0.0) + 6.0 * wave(17.0, 1.0)) as u64,
        "vehiclesToday": since_midnight(|hour| 14.0 + 290.0 * activity(hour), hour) as u64,
        "solarKwhToday": since_midnight(solar_kw, hour) as u64,
    });
    store.simulate("overview", Write::Text(overview.to_string())).await?;
    let uses = USES.map(|(name, share)| (name, format!("{:.0}", kwh * share)));
    store.simulate("energy:today", Write::Fields(uses.into())).await?;
    let tenants = TENANTS.map(|(name, share)| ((kwh * share).round(), name));
    store.simulate("energy:rank", Write::Scores(tenants.into())).await?;
    let taken = |(name, night, peak): (_, f64, f64)| {
        (name, format!("{:.0}", night + (peak - night) * busy + 1.5 * wave(70.0 + peak, peak)))
    };
    store.simulate("parking", Write::Fields(ZONES.map(taken).into())).await?;
    store.simulate("notice", Write::Text(json!(NOTICE).to_string())).await
}

async fn write_curve(store: &Store, zone: &TimeZone) -> Result<()> {
    let point = |at| {
        let hour = hour_at(at, zone);
        json!({ "time": at, "load": load_kw(hour) as u64, "solar": solar_kw(hour) as u64 })
    };
    store.simulate("power:24h", time_series(QUARTER_MS, 96, point)).await
}

async fn pass_gate(store: &Store, at: i64) -> Result<()> {
    let event = json!({
        "@class": "com.example.park.GateEvent",
        "time": at,
        "gate": fastrand::choice(GATES),
        "badge": format!("{}", fastrand::u32(1000..10_000)),
        "direction": if fastrand::bool() { "IN" } else { "OUT" },
    });
    store.simulate("gate:events", Write::Push(event.to_string(), GATE_EVENTS)).await
}
