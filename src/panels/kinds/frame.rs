//! Another page, such as a camera's.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::base::{Message, Period, message};
use crate::panels::{Files, Items, Kind, Query, View};

use crate::store;

/// The options of a `frame` panel.
#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Frame {
    url: String,
    reload_every: Option<Period>,
}

impl Kind for Frame {
    type Memory = ();
    type Data = Items;

    fn prepare(&mut self, _: &mut Query, _: &mut Files) -> Result<(), Message> {
        // The host goes into the page's content policy, where other signs would have a meaning.
        let is_plain =
            |host: &str| host.chars().all(|c| c.is_ascii_alphanumeric() || "-._[]:".contains(c));
        let is_web = |url: &Url| {
            matches!(url.scheme(), "http" | "https") && url.host_str().is_some_and(is_plain)
        };
        let url = Url::parse(self.url.trim()).ok().filter(is_web).ok_or(
            message!("`url` must be an address that starts with http:// or https://").about("url"),
        )?;
        if url.password().is_some() || !url.username().is_empty() {
            return Err(message!(
                "browsers refuse a frame whose `url` holds a user name or password"
            )
            .about("url"));
        }
        self.url = url.into();
        Ok(())
    }

    fn framed_origin(&self) -> Option<String> {
        Some(Url::parse(&self.url).ok()?.origin().ascii_serialization())
    }

    async fn draw(&self, (): &mut (), _: &mut View<'_>) -> store::Result<Items> {
        Ok(Items { items: Vec::new() })
    }
}
