//! `keywall kiosk`: keeps a browser open on the wall.
//!
//! Invariant: once it has started, only a signal or the end of the compositor ends it. After any
//! other fault it waits, and starts the browser again.

mod address;
mod browser;
mod compositor;
mod devtools;
mod folders;
mod monitor;
mod probe;
mod program;
mod waiting;
mod watchdog;

use std::{path::PathBuf, time::Duration};

use tokio::time::{Instant, sleep};
use tracing::{info, warn};
use url::Url;

use crate::base::Name;
use crate::base::process::stop_signals;
use crate::settings::WebAddress;
use address::Address;
use browser::{Browser, Launcher};
use folders::Profile;
use monitor::Monitor;
use probe::{Probe, ProbeResult};
use program::Program;
use watchdog::Watchdog;

const RETRY: Duration = Duration::from_secs(1);
/// A server on the same machine is up within this time, and then the waiting page never shows.
const WAITING_PAGE_DELAY: Duration = Duration::from_secs(3);
/// While browsers end within this time, as with no display, the pause between them doubles.
const SHORT_LIFE: Duration = Duration::from_secs(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// The arguments of `keywall kiosk`.
#[derive(clap::Args)]
pub struct Arguments {
    /// The wall's address, such as "http://10.0.0.5:8080/?name=lobby"
    #[arg(env = address::VARIABLE, hide_env_values = true)]
    url: WebAddress,
    /// The display's name in the roster, unless the address has one. --monitor is added to it
    #[arg(long, env = "KEYWALL_KIOSK_NAME")]
    name: Option<String>,
    /// A file that holds the view token, read again whenever the display is refused
    #[arg(long, env = "KEYWALL_KIOSK_TOKEN_FILE", value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// The monitor to fill, such as HDMI-1, under X11 or sway
    #[arg(long, env = "KEYWALL_KIOSK_MONITOR", value_name = "OUTPUT")]
    monitor: Option<Name>,
    /// [default: Chromium, Chrome or Edge, from PATH]
    #[arg(long, env = "KEYWALL_BROWSER", value_name = "PROGRAM")]
    browser: Option<PathBuf>,
    /// Where the browser's profile is kept [default: ~/.local/share/keywall]
    #[arg(long, env = "KEYWALL_DATA_DIR", value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// More flags for the browser
    #[arg(last = true)]
    flags: Vec<String>,
}

/// A browser on one monitor, and what it takes to keep it showing the wall.
struct Kiosk {
    probe: Probe,
    monitor: Option<Monitor>,
    launcher: Launcher,
    watchdog: Watchdog,
    browser: Option<Browser>,
}

pub async fn run(arguments: Arguments) -> anyhow::Result<()> {
    let Arguments { url: WebAddress(url), name, token_file, monitor, browser, data_dir, flags } =
        arguments;
    address::hide_from_process_list(&url);
    let mut stop_signal = stop_signals()?;
    let program = Program::find(browser)?;
    let folder = data_dir.unwrap_or_else(|| program.data_folder());
    let name = name.filter(|name| !name.is_empty()).map(|name| match &monitor {
        Some(monitor) => format!("{name}-{monitor}"),
        None => name,
    });
    let mut kiosk = Kiosk {
        probe: Probe::new(Address::new(url, name.as_deref()), token_file, &folder)?,
        monitor: monitor.map(Monitor::named).transpose()?,
        launcher: Launcher::new(program.path, Profile::claim(&folder)?, flags),
        watchdog: Watchdog::default(),
        browser: None,
    };
    let outcome = tokio::select! {
        biased;
        () = stop_signal() => Ok(()),
        () = compositor::end() => Err(anyhow::anyhow!("the compositor has ended")),
        outcome = kiosk.keep_open() => outcome,
    };
    kiosk.close().await;
    outcome
}

impl Kiosk {
    async fn keep_open(&mut self) -> anyhow::Result<()> {
        let mut pause = RETRY;
        loop {
            let placement = match &self.monitor {
                Some(monitor) => wait_for("the monitor", async || monitor.place().await).await,
                None => Vec::new(),
            };
            let probed = self.wait_for_server(&placement).await;
            let started_at = Instant::now();
            let fault = self.show(&probed.url, &placement).await;
            warn!(
                "{}; starting the browser again",
                fault.unwrap_or_else(|error| format!("{error:#}"))
            );
            self.close().await;
            if started_at.elapsed() >= SHORT_LIFE {
                pause = RETRY;
            }
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    /// Shows the waiting page until the server answers. A browser that is sent to the wall too
    /// early would stay on its own error page.
    async fn wait_for_server(&mut self, placement: &[String]) -> ProbeResult {
        let probe = &self.probe;
        let launcher = &mut self.launcher;
        let browser = &mut self.browser;
        let show_waiting_page = async {
            sleep(WAITING_PAGE_DELAY).await;
            loop {
                *browser = waiting::page(&probe.address)
                    .and_then(|page| launcher.start(&page, placement))
                    .ok();
                if let Some(browser) = browser
                    && let Ok(status) = browser.child.wait().await
                {
                    warn!("{}", launcher.explain(status));
                }
                sleep(LONGEST_PAUSE).await;
            }
        };
        let probed = tokio::select! {
            probed = wait_for("the server", async || probe.check().await) => probed,
            never = show_waiting_page => never,
        };
        self.close().await;
        probed
    }

    async fn close(&mut self) {
        if let Some(browser) = &mut self.browser {
            browser.close().await;
        }
        self.browser = None;
    }

    /// Opens the wall, and returns the fault that calls for a new browser.
    async fn show(&mut self, url: &Url, placement: &[String]) -> anyhow::Result<String> {
        let browser = self.browser.insert(self.launcher.start(url, placement)?);
        info!("opened {}", self.probe.address);
        Ok(tokio::select! {
            status = browser.child.wait() => self.launcher.explain(status?),
            fault = self.watchdog.until_fault(browser.devtools.as_mut(), &self.probe) => fault,
            fault = monitor::change(self.monitor.as_ref(), placement) => fault,
        })
    }
}

/// Tries until it succeeds, and logs the first failure.
async fn wait_for<T>(what: &str, attempt: impl AsyncFn() -> anyhow::Result<T>) -> T {
    let mut has_said = false;
    loop {
        match attempt().await {
            Ok(found) => return found,
            Err(error) if !has_said => info!("waiting for {what}: {error:#}"),
            Err(_) => {}
        }
        has_said = true;
        sleep(RETRY).await;
    }
}
