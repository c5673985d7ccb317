//! Notices a page that has crashed or stopped drawing, and leads one back from an error page.

use std::{future::pending, time::Duration};

use tokio::time::{Instant, sleep, timeout, timeout_at};
use tracing::{info, warn};

use super::devtools::{DevTools, Error};
use super::door::{Answer, Door};

const LOOK: &str = include_str!("look.js");
const LOOK_EVERY: Duration = Duration::from_secs(2);
const LEAST_PATIENCE: Duration = Duration::from_secs(30);
const MOST_PATIENCE: Duration = Duration::from_secs(480);
const KNOCK_PATIENCE: Duration = Duration::from_secs(5);
/// The browser may fail where keywall does not, as on a certificate that it does not trust.
const REOPEN_EVERY: Duration = Duration::from_secs(15);

pub struct Watch {
    /// How long a page may go without drawing.
    patience: Duration,
    /// By any browser so far. Until one does, silence may mean that a policy forbids DevTools.
    was_answered: bool,
}

impl Default for Watch {
    fn default() -> Self {
        Self { patience: LEAST_PATIENCE, was_answered: false }
    }
}

impl Watch {
    /// Returns what calls for a new browser.
    pub async fn until_fault(&mut self, devtools: Option<&mut DevTools>, door: &Door) -> String {
        let Some(devtools) = devtools else { return pending().await };
        let started_at = Instant::now();
        let mut drew_at = started_at;
        let mut reopen_at = started_at;
        let mut is_refused = false;
        loop {
            let looked = timeout_at(drew_at + self.patience, async {
                sleep(LOOK_EVERY).await;
                devtools.evaluate(LOOK).await
            });
            let looked = looked.await;
            self.was_answered |= devtools.has_answered;
            let page = match looked {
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
                if drew_at - started_at >= LEAST_PATIENCE {
                    self.patience = LEAST_PATIENCE;
                }
            }
            if let Some(kind) = page["kind"].as_str().filter(|kind| *kind != "wall")
                && Instant::now() >= reopen_at
                && let Ok(Ok(entry)) = timeout(KNOCK_PATIENCE, door.knock()).await
            {
                if !is_better(entry.answer, kind) {
                    // Only a new token is worth asking for at every look.
                    if !is_refused {
                        reopen_at = Instant::now() + REOPEN_EVERY;
                    }
                    continue;
                }
                info!("the browser shows an error; opening {} again", door.address);
                reopen_at = Instant::now() + REOPEN_EVERY;
                let opening = timeout(KNOCK_PATIENCE, devtools.navigate(entry.url.as_str()));
                if let Ok(Err(Error::Crashed)) = opening.await {
                    return "the page crashed".into();
                }
            }
        }
    }

    /// Patience grows while restarts do not help, as on a slow machine or with a monitor that is off.
    fn give_up(&mut self) -> String {
        let fault = format!("the page has drawn nothing for {} s", self.patience.as_secs());
        self.patience = MOST_PATIENCE.min(self.patience * 2);
        fault
    }
}

/// Whether what the address gives now beats the kind of page that `look.js` has found.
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
        sleep(LOOK_EVERY).await;
        devtools.greet().await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patience_doubles_up_to_eight_minutes() {
        let mut watch = Watch::default();
        for seconds in [30, 60, 120, 240, 480, 480] {
            assert_eq!(watch.give_up(), format!("the page has drawn nothing for {seconds} s"));
        }
    }
}
