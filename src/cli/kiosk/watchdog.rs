//! Notices a page that has crashed or stopped drawing, and leads one back from an error page.

use std::{future::pending, time::Duration};

use tokio::time::{Instant, sleep, timeout, timeout_at};
use tracing::{info, warn};

use super::devtools::{DevTools, Error};
use super::probe::{Answer, Probe};

const CHECK_PAGE: &str = include_str!("check-page.js");
const CHECK_EVERY: Duration = Duration::from_secs(2);
const SHORTEST_DRAW_TIMEOUT: Duration = Duration::from_secs(30);
const LONGEST_DRAW_TIMEOUT: Duration = Duration::from_secs(480);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);
/// The browser may fail where keywall does not, as on a certificate that it does not trust.
const REOPEN_EVERY: Duration = Duration::from_secs(15);

/// Checks the page through DevTools every few seconds.
pub struct Watchdog {
    /// How long a page may go without drawing.
    draw_timeout: Duration,
    /// Whether any browser has answered so far. Until then, a policy may be forbidding DevTools.
    was_answered: bool,
}

impl Default for Watchdog {
    fn default() -> Self {
        Self { draw_timeout: SHORTEST_DRAW_TIMEOUT, was_answered: false }
    }
}

impl Watchdog {
    /// Returns the fault that calls for a new browser.
    pub async fn until_fault(&mut self, devtools: Option<&mut DevTools>, probe: &Probe) -> String {
        let Some(devtools) = devtools else { return pending().await };
        let started_at = Instant::now();
        let mut drew_at = started_at;
        let mut reopen_at = started_at;
        let mut is_refused = false;
        loop {
            let checked = timeout_at(drew_at + self.draw_timeout, async {
                sleep(CHECK_EVERY).await;
                devtools.evaluate(CHECK_PAGE).await
            });
            let checked = checked.await;
            self.was_answered |= devtools.has_answered;
            let page = match checked {
                Ok(Ok(page)) => page,
                Ok(Err(Error::NoAnswer)) => continue,
                Ok(Err(Error::Crashed)) => return "the page crashed".into(),
                Err(_) if self.was_answered => return self.give_up(),
                Err(_) => {
                    wait_for_an_answer(devtools).await;
                    drew_at = Instant::now();
                    continue;
                }
            };
            let was_refused = std::mem::replace(&mut is_refused, page["kind"] == "token_refusal");
            if is_refused && !was_refused {
                warn!("the server refuses this display: its view token is missing or wrong");
            }
            if page["isDrawing"] == true {
                drew_at = Instant::now();
                if drew_at - started_at >= SHORTEST_DRAW_TIMEOUT {
                    self.draw_timeout = SHORTEST_DRAW_TIMEOUT;
                }
            }
            if let Some(kind) = page["kind"].as_str().filter(|kind| *kind != "wall")
                && Instant::now() >= reopen_at
                && let Ok(Ok(probed)) = timeout(REQUEST_TIMEOUT, probe.check()).await
            {
                if !is_better(probed.answer, kind) {
                    // Only a new token is worth asking for at every check.
                    if !is_refused {
                        reopen_at = Instant::now() + REOPEN_EVERY;
                    }
                    continue;
                }
                info!("the browser shows an error; opening {} again", probe.address);
                reopen_at = Instant::now() + REOPEN_EVERY;
                let opening = timeout(REQUEST_TIMEOUT, devtools.navigate(probed.url.as_str()));
                if let Ok(Err(Error::Crashed)) = opening.await {
                    return "the page crashed".into();
                }
            }
        }
    }

    /// Returns the fault. The timeout grows while restarts do not help, as on a slow machine or
    /// with a monitor that is off.
    fn give_up(&mut self) -> String {
        let fault = format!("the page has drawn nothing for {} s", self.draw_timeout.as_secs());
        self.draw_timeout = LONGEST_DRAW_TIMEOUT.min(self.draw_timeout * 2);
        fault
    }
}

/// Whether what the address gives now beats the kind of page that `check-page.js` has found.
fn is_better(answer: Answer, shown: &str) -> bool {
    match answer {
        Answer::Wall => true,
        Answer::Refusal => shown != "refusal",
        // The browser may have a token of its own.
        Answer::TokenRefusal => matches!(shown, "error" | "foreign"),
        // The address may be meant, as that of a page which frames the wall.
        Answer::ForeignPage => shown == "error",
        Answer::ForeignError => false,
    }
}

async fn wait_for_an_answer(devtools: &mut DevTools) {
    warn!("the browser does not answer DevTools; until it does, a crashed page goes unnoticed");
    while !devtools.has_answered {
        sleep(CHECK_EVERY).await;
        devtools.ping().await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_draw_timeout_doubles_up_to_eight_minutes() {
        let mut watchdog = Watchdog::default();
        for seconds in [30, 60, 120, 240, 480, 480] {
            assert_eq!(watchdog.give_up(), format!("the page has drawn nothing for {seconds} s"));
        }
    }
}
