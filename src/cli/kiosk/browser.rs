//! Starts a browser, and ends it with all its processes.

use std::process::{Command, ExitStatus, Stdio};
use std::{path::PathBuf, time::Duration};

use anyhow::Context;
use rustix::process::{Pid, Signal, geteuid, kill_process};
use tokio::{process::Child, time::timeout};
use tracing::warn;
use url::Url;

use super::address;
use super::address::holds_secret;
use super::devtools::DevTools;
use super::folders::{Profile, write_private};
use crate::base::process::Group;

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
/// Chromium takes DevTools commands on descriptor 3, and answers on 4.
const WITH_PIPE: &str = r#"exec "$@" 3<&0 4>&1 </dev/null >&2"#;
/// Chromium's exit code when a wrapper, such as sudo, has closed those descriptors.
const PIPE_IS_CLOSED: i32 = 13;
const OPENER: &str = "keywall-opener.html";
const CLOSE_TIMEOUT: Duration = Duration::from_secs(3);

/// How to start the browser: its program, its profile and its flags.
pub struct Launcher {
    program: PathBuf,
    profile: Profile,
    flags: Vec<String>,
    has_pipe: bool,
}

/// A running browser. It is killed when dropped.
pub struct Browser {
    pub child: Child,
    pub devtools: Option<DevTools>,
    /// The page that redirects to an address with a secret in it.
    opener: PathBuf,
    _group: Group,
}

impl Launcher {
    pub fn new(program: PathBuf, profile: Profile, mut flags: Vec<String>) -> Self {
        if geteuid().is_root() {
            warn!("as root, Chromium runs only without its sandbox; prefer an ordinary user");
            flags.push("--no-sandbox".into());
        }
        Self { program, profile, flags, has_pipe: true }
    }

    pub fn start(&self, url: &Url, placement: &[String]) -> anyhow::Result<Browser> {
        let profile = &self.profile.path;
        // After a power cut, or a new host name, this lock makes Chromium ask before it starts.
        let _ = std::fs::remove_file(profile.join("SingletonLock"));
        // Each start that fails leaves 4 MiB there.
        let _ = std::fs::remove_dir_all(profile.join("BrowserMetrics"));
        let mut command = Command::new("/bin/sh");
        command.args(["-c", WITH_PIPE, "sh"]).arg(&self.program).args(FLAGS);
        command.arg(format!("--user-data-dir={}", profile.display()));
        command.args(self.has_pipe.then_some("--remote-debugging-pipe"));
        command.args(placement).args(&self.flags).env_remove(address::VARIABLE);
        // With no locale, as under a service, Chromium cannot read such a path.
        if !profile.as_os_str().is_ascii() {
            command.env_remove("LC_ALL").env("LC_CTYPE", "C.UTF-8");
        }
        let opener = profile.join(OPENER);
        if holds_secret(url) {
            // `ps` shows the browser's arguments to everyone.
            let page =
                format!("<script>location.replace({})</script>", serde_json::json!(url.as_str()));
            write_private(&opener, &page)
                .with_context(|| format!("cannot write {}", opener.display()))?;
            command.arg(&opener);
        } else {
            command.arg(url.as_str());
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let (mut child, group) = Group::spawn(command)
            .with_context(|| format!("cannot run {}", self.program.display()))?;
        let devtools = DevTools::of(&mut child).filter(|_| self.has_pipe);
        Ok(Browser { child, devtools, opener, _group: group })
    }

    /// Says why a browser ended. If it could not use the DevTools pipe, the next one starts
    /// without.
    pub fn explain(&mut self, status: ExitStatus) -> String {
        if status.code() == Some(PIPE_IS_CLOSED) && std::mem::take(&mut self.has_pipe) {
            return "the browser takes no DevTools pipe, so a crashed page will go unnoticed"
                .into();
        }
        format!("the browser ended ({status})")
    }
}

impl Browser {
    /// Asks first, since on a signal Chromium does not save its newest cookies.
    pub async fn close(&mut self) {
        let ending = async {
            let has_asked = match &mut self.devtools {
                Some(devtools) => devtools.ask_to_close().await,
                None => false,
            };
            let pid = self.child.id().and_then(|id| Pid::from_raw(id as i32));
            if let Some(pid) = pid.filter(|_| !has_asked) {
                let _ = kill_process(pid, Signal::TERM);
            }
            self.child.wait().await
        };
        let _ = timeout(CLOSE_TIMEOUT, ending).await;
        let _ = std::fs::remove_file(&self.opener);
    }
}
