//! `keywall kiosk`.

use std::path::{Path, PathBuf};
use std::{process::Command, time::Duration};

use anyhow::Context;
use rustix::process::{Pid, Signal, kill_process};
use tokio::time::{sleep, timeout};
use tracing::{info, warn};

use crate::client::Api;
use crate::config::{Startup, WebAddress};
use crate::process::{end_with_parent, stop_signals};

const BROWSERS: [&str; 5] =
    ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge"];
const FLAGS: [&str; 10] = [
    "--kiosk",
    "--no-first-run",
    "--no-default-browser-check",
    "--noerrdialogs",
    "--hide-crash-restore-bubble",
    "--disable-session-crashed-bubble",
    "--disable-features=Translate",
    "--disable-background-networking",
    "--password-store=basic",
    "--check-for-update-interval=31536000",
];
const RETRY: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Arguments {
    /// The wall's address, such as "http://10.0.0.5:8080/?name=lobby"
    #[arg(env = "KEYWALL_KIOSK_URL", hide_env_values = true)]
    url: WebAddress,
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

pub async fn run(
    Arguments { url: WebAddress(mut url), browser, data_dir, flags }: Arguments,
) -> anyhow::Result<()> {
    let browser = browser.or_else(find_browser).context(
        "no Chromium is on PATH: install it with `sudo apt-get install chromium`, or name one with --browser",
    )?;
    let profile = Startup { data_dir, ..Startup::default() }.data_folder().join("kiosk");
    let mut bare_url = url.clone();
    bare_url.set_query(None);
    let (server, mut stop_signal) = (Api::new(bare_url.clone(), None)?, stop_signals()?);
    if !url.query_pairs().any(|(name, _)| name == "kiosk") {
        url.query_pairs_mut().append_key_only("kiosk");
    }
    loop {
        tokio::select! {
            () = wait_for(&server) => {}
            () = stop_signal() => return Ok(()),
        }
        let mut command = command(&browser, &profile);
        command.args(&flags).arg(url.as_str());
        let started = tokio::process::Command::from(command).kill_on_drop(true).spawn();
        let mut child = started.with_context(|| format!("cannot run {}", browser.display()))?;
        info!("opened {}{}", bare_url.origin().ascii_serialization(), bare_url.path());
        tokio::select! {
            status = child.wait() => warn!("the browser ended ({}); starting it again", status?),
            () = stop_signal() => {
                if let Some(pid) = child.id().and_then(|id| Pid::from_raw(id as i32)) {
                    let _ = kill_process(pid, Signal::TERM);
                }
                let _ = timeout(Duration::from_secs(3), child.wait()).await;
                return Ok(());
            }
        }
        sleep(RETRY).await;
    }
}

fn find_browser() -> Option<PathBuf> {
    let folders: Vec<_> = std::env::split_paths(&std::env::var_os("PATH")?).collect();
    BROWSERS
        .iter()
        .flat_map(|name| folders.iter().map(move |folder| folder.join(name)))
        .find(|path| path.is_file())
}

/// A browser opened too early would stay on its own error page.
async fn wait_for(server: &Api) {
    let mut has_said = false;
    while let Err(error) = server.probe().await {
        if !std::mem::replace(&mut has_said, true) {
            info!("waiting for the server: {error:#}");
        }
        sleep(RETRY).await;
    }
}

fn command(browser: &Path, profile: &Path) -> Command {
    // After a power cut, or a new host name, this lock makes Chromium ask before it starts.
    let _ = std::fs::remove_file(profile.join("SingletonLock"));
    let mut command = Command::new(browser);
    command.args(FLAGS).arg(format!("--user-data-dir={}", profile.display()));
    if rustix::process::geteuid().is_root() {
        warn!("as root, Chromium runs only without its sandbox; prefer an ordinary user");
        command.arg("--no-sandbox");
    }
    end_with_parent(&mut command);
    command
}
