//! Puts the browser on one monitor of several.

use std::{future::pending, process::Stdio, time::Duration};

use anyhow::{Context, anyhow, ensure};
use serde::Deserialize;
use tokio::process::Command;
use tokio::time::{sleep, timeout};

use crate::base::Name;
use crate::base::process::check_program;

const CHECK_EVERY: Duration = Duration::from_secs(3);
const TOOL_TIMEOUT: Duration = Duration::from_secs(10);

/// The monitor that `--monitor` names.
pub struct Monitor {
    name: Name,
    is_under_sway: bool,
}

/// A monitor's name, and the browser flags that lead to it.
struct Listed {
    name: String,
    flags: Vec<String>,
}

impl Monitor {
    pub fn named(name: Name) -> anyhow::Result<Self> {
        let is_under_sway = std::env::var_os("SWAYSOCK").is_some();
        if !is_under_sway {
            check_program("xrandr", None).context("--monitor needs sway, or X11 with xrandr")?;
        }
        Ok(Self { name, is_under_sway })
    }

    /// The flags for a browser that is about to start. Fails while the monitor is away.
    pub async fn place(&self) -> anyhow::Result<Vec<String>> {
        let name = &self.name;
        let all = self.list().await?;
        let flags = self.flags_among(&all).ok_or_else(|| {
            let names = Vec::from_iter(all.iter().map(|listed| listed.name.as_str()));
            anyhow!("there is no {name}; the monitors are {}", names.join(", "))
        })?;
        if self.is_under_sway {
            // Under Wayland a window cannot place itself.
            let rule = format!(r#"assign [app_id="^keywall-{name}$"] output "{name}""#);
            output_of("swaymsg", &[&rule]).await?;
        }
        Ok(flags.to_vec())
    }

    async fn list(&self) -> anyhow::Result<Vec<Listed>> {
        if self.is_under_sway {
            return from_sway(&output_of("swaymsg", &["--raw", "--type", "get_outputs"]).await?);
        }
        // Without --current, xrandr probes the hardware, which can stall the picture.
        let listing = output_of("xrandr", &["--current", "--listactivemonitors"]).await?;
        Ok(listing.lines().filter_map(from_xrandr).collect())
    }

    fn flags_among<'a>(&self, all: &'a [Listed]) -> Option<&'a [String]> {
        all.iter().find(|listed| *listed.name == *self.name).map(|listed| &listed.flags[..])
    }
}

/// Returns once the monitor has gone or moved, which leaves the browser over another one's.
pub async fn change(monitor: Option<&Monitor>, placement: &[String]) -> String {
    let Some(monitor) = monitor else { return pending().await };
    loop {
        sleep(CHECK_EVERY).await;
        if monitor.list().await.is_ok_and(|all| monitor.flags_among(&all) != Some(placement)) {
            return format!("the monitor {} has gone or moved", monitor.name);
        }
    }
}

async fn output_of(tool: &str, arguments: &[&str]) -> anyhow::Result<String> {
    let mut command = Command::new(tool);
    let running = command.args(arguments).stdin(Stdio::null()).kill_on_drop(true).output();
    let output = timeout(TOOL_TIMEOUT, running).await.with_context(|| format!("{tool} hangs"))?;
    let output = output.with_context(|| format!("cannot run {tool}"))?;
    ensure!(output.status.success(), "{tool}: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

fn from_sway(listing: &str) -> anyhow::Result<Vec<Listed>> {
    /// A monitor as sway lists it.
    #[derive(Deserialize)]
    struct Output {
        name: String,
        active: bool,
    }
    let flags =
        |name: &str| vec!["--ozone-platform=wayland".into(), format!("--class=keywall-{name}")];
    let outputs: Vec<Output> = serde_json::from_str(listing).context("swaymsg lists no outputs")?;
    let active = outputs.into_iter().filter(|output| output.active);
    Ok(active.map(|Output { name, .. }| Listed { flags: flags(&name), name }).collect())
}

/// From a line such as ` 1: +*HDMI-1 1920/527x1080/296+1920+0  HDMI-1`.
fn from_xrandr(line: &str) -> Option<Listed> {
    let mut words = line.split_whitespace().skip(1);
    let name = words.next()?.trim_start_matches(['+', '*']);
    let shape = words.next()?;
    let numbers = Vec::from_iter(shape.split(['/', 'x', '+']));
    let [width, _, height, _, left, top] = numbers[..] else { return None };
    let flags = [
        "--ozone-platform=x11".into(),
        format!("--window-position={left},{top}"),
        format!("--window-size={width},{height}"),
    ];
    Some(Listed { name: name.into(), flags: flags.into() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn xrandr_gives_a_name_a_place_and_a_size() {
        for (line, expected) in [
            ("Monitors: 2", None),
            ("", None),
            (" 0: +*eDP-1 1366/309x768/174+0+0  eDP-1", Some(("eDP-1", "0,0", "1366,768"))),
            (" 1: +DP-2 1080/296x1920/527+1366+20  DP-2", Some(("DP-2", "1366,20", "1080,1920"))),
            (" 2: left 960/1x540/1+-960+0 ", Some(("left", "-960,0", "960,540"))),
        ] {
            let found =
                from_xrandr(line).map(|Listed { name, flags }| (name, flags[1..].join(" ")));
            let expected = expected.map(|(name, place, size)| {
                (name.to_owned(), format!("--window-position={place} --window-size={size}"))
            });
            assert_eq!(found, expected, "{line}");
        }
    }
}
