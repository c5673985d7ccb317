//! Every message on the WebSocket. `docs/api.md` describes them; `static/shared/protocol.js` types them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::alarms::Banner;
use crate::base::Message;
use crate::base::health::Status;

/// A message from the server, other than a panel's.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum ToClient<'a> {
    Status {
        at: i64,
        /// Changes with an upgrade.
        build: &'a str,
        /// Changes when a saved setting alters the pages.
        layout: &'a str,
        /// The configured zone's, in seconds. A kiosk's own zone data may be years old.
        utc_offset: i32,
        banner: &'a Banner,
        #[serde(flatten)]
        status: &'a Status,
    },
    /// Ends the first messages, whose own times may be old, with the server's time now.
    Hello {
        at: i64,
    },
    Beat {
        at: i64,
    },
    Reload,
    /// Sends a named display to a screen, to the wall's root for `""`, or back to its own address.
    Show {
        screen: Option<&'a str>,
    },
}

/// A message from a page.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum FromClient {
    /// The page has just drawn a frame of this screen.
    Painted {
        screen: Option<crate::base::Name>,
        #[serde(flatten)]
        picture: crate::store::displays::Picture,
    },
}

/// Whether a panel shows what its source holds now.
#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "PanelState")]
pub enum State {
    Live,
    Stale,
    Error,
}

/// A panel's message, without its `data`.
#[derive(Serialize, JsonSchema)]
#[serde(tag = "type", rename = "panel")]
pub struct PanelHead<'a> {
    pub id: &'a str,
    pub kind: &'a str,
    pub state: State,
    pub at: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<&'a Message>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason_zh: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<&'a str>,
    /// When the data of a panel that is not live was last known to be true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub read_at: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub connection: Option<&'a str>,
}

/// A panel's message, read back.
#[derive(Deserialize)]
pub struct Posted<'a> {
    pub state: &'a str,
    pub at: i64,
    pub read_at: Option<i64>,
    #[serde(borrow)]
    pub data: &'a RawValue,
}

impl ToClient<'_> {
    pub fn encode(&self) -> String {
        serde_json::to_string(self).expect("messages have only string keys")
    }
}

impl PanelHead<'_> {
    /// `data` is JSON already, and is not parsed again.
    pub fn encode_with(&self, data: &str) -> String {
        let head = serde_json::to_string(self).expect("messages have only string keys");
        [&head[..head.len() - 1], r#","data":"#, data, "}"].concat()
    }
}
