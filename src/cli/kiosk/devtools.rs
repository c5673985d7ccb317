//! The Chrome DevTools Protocol, over a pipe. A port would let any local user drive the browser.

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdin, ChildStdout};

const MOST_MESSAGE_BYTES: u64 = 1 << 20;

/// A connection to one browser's DevTools.
pub struct DevTools {
    commands: ChildStdin,
    answers: BufReader<ChildStdout>,
    last_id: u64,
    /// The session with the page, once it is attached.
    session: Option<Value>,
    pub has_answered: bool,
}

/// Why a call gave no result.
pub enum Error {
    Crashed,
    /// As when the page is between two documents.
    NoAnswer,
}

impl DevTools {
    pub fn of(child: &mut Child) -> Option<Self> {
        let commands = child.stdin.take()?;
        let answers = BufReader::new(child.stdout.take()?);
        Some(Self { commands, answers, last_id: 0, session: None, has_answered: false })
    }

    /// The value of a script in the page, once it has settled.
    pub async fn evaluate(&mut self, script: &str) -> Result<Value, Error> {
        let params = json!({ "expression": script, "awaitPromise": true, "returnByValue": true });
        Ok(self.call_page("Runtime.evaluate", params).await?["result"]["value"].take())
    }

    pub async fn navigate(&mut self, url: &str) -> Result<(), Error> {
        self.call_page("Page.navigate", json!({ "url": url })).await.map(drop)
    }

    pub async fn ping(&mut self) {
        let _ = self.call("Browser.getVersion", json!({}), None).await;
    }

    /// Asks the browser to close. Returns whether it can be expected to.
    pub async fn ask_to_close(&mut self) -> bool {
        self.has_answered && self.send("Browser.close", json!({}), None).await.is_ok()
    }

    async fn call_page(&mut self, method: &str, params: Value) -> Result<Value, Error> {
        let session = match self.session.clone() {
            Some(session) => session,
            None => self.attach().await?,
        };
        self.call(method, params, Some(session)).await
    }

    async fn attach(&mut self) -> Result<Value, Error> {
        let targets = self.call("Target.getTargets", json!({}), None).await?;
        let mut targets = targets["targetInfos"].as_array().into_iter().flatten();
        let page = targets.find(|target| target["type"] == "page").ok_or(Error::NoAnswer)?;
        let params = json!({ "targetId": page["targetId"], "flatten": true });
        let session = self.call("Target.attachToTarget", params, None).await?["sessionId"].take();
        self.session = Some(session.clone());
        // It also tells of a crash that came before.
        self.call("Inspector.enable", json!({}), Some(session.clone())).await?;
        Ok(session)
    }

    async fn call(
        &mut self,
        method: &str,
        params: Value,
        session: Option<Value>,
    ) -> Result<Value, Error> {
        self.send(method, params, session).await?;
        loop {
            let mut message = self.receive().await?;
            self.has_answered = true;
            match message["method"].as_str() {
                Some("Inspector.targetCrashed") => return Err(Error::Crashed),
                Some("Target.detachedFromTarget") => {
                    self.session = None;
                    return Err(Error::NoAnswer);
                }
                _ if message["id"] != self.last_id => {}
                _ => return message.get_mut("result").map(Value::take).ok_or(Error::NoAnswer),
            }
        }
    }

    async fn send(
        &mut self,
        method: &str,
        params: Value,
        session: Option<Value>,
    ) -> Result<(), Error> {
        self.last_id += 1;
        let mut message = json!({ "id": self.last_id, "method": method, "params": params });
        if let Some(session) = session {
            message["sessionId"] = session;
        }
        let text = format!("{message}\0");
        self.commands.write_all(text.as_bytes()).await.map_err(|_| Error::NoAnswer)
    }

    async fn receive(&mut self) -> Result<Value, Error> {
        let mut bytes = Vec::new();
        let _ = (&mut self.answers).take(MOST_MESSAGE_BYTES).read_until(0, &mut bytes).await;
        let json = bytes.strip_suffix(b"\0").ok_or(Error::NoAnswer)?;
        serde_json::from_slice(json).map_err(|_| Error::NoAnswer)
    }
}
