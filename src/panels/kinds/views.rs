//! Page views: the total, today's, the last hour by the minute, and the top pages.

use std::cmp::Reverse;

use askama::Template;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::{Message, Within};
use crate::panels::{Files, Kind, Query, View};
use crate::sources::readers::views::{Minutes, Ranking, ViewTotals};
use crate::sources::{Source, Typed, Unreadable, WallSettings};
use crate::store::views::PageTotal;
use crate::store::{self, Key};

/// The options of a `views` panel.
#[derive(Deserialize, Template, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[template(path = "panels/views.html")]
pub struct Views {
    top: Within<1, 50>,
    /// Rank only the pages that have a display name.
    only_named: bool,
    /// Show another program's counters, under this prefix, instead of keywall's.
    prefix: Option<Key>,
}

impl Default for Views {
    fn default() -> Self {
        Self { top: Within(5), only_named: false, prefix: None }
    }
}

/// The totals and the ranking.
#[derive(Serialize)]
pub struct Data {
    total: u64,
    today: Option<u64>,
    minutes: Option<Minutes>,
    top: Vec<RankedPage>,
    /// Another program's counters are still being found.
    partial: bool,
    /// When another program's counters were read, if finding them all takes long.
    as_of: Option<i64>,
    #[serde(flatten)]
    unreadable: Unreadable,
}

/// One of the top pages.
#[derive(Serialize)]
struct RankedPage {
    id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    total: u64,
}

impl Kind for Views {
    type Memory = ();
    type Data = Data;

    fn prepare(&mut self, query: &mut Query, _: &mut Files) -> Result<(), Message> {
        let ranking = Ranking { top: self.top.0, only_named: self.only_named };
        query.source = Some(Source::Typed(match self.prefix.clone() {
            Some(prefix) => Typed::Counters { prefix, ranking },
            None => Typed::PageViews(ranking),
        }));
        Ok(())
    }

    async fn draw(&self, (): &mut (), view: &mut View<'_>) -> store::Result<Data> {
        let totals: &ViewTotals = view.contents.value();
        let mut pages = Vec::from_iter(totals.pages.iter().filter(|page| page.total > 0));
        pages.sort_by_key(|page| Reverse(page.total));
        let ranked = |PageTotal { id, total }: &PageTotal| RankedPage {
            id: id.clone(),
            name: view.settings.page_names.get(id).cloned(),
            total: *total,
        };
        Ok(Data {
            total: totals.total,
            today: totals.today,
            minutes: totals.minutes.clone(),
            top: pages.into_iter().take(self.top.0).map(ranked).collect(),
            partial: totals.is_partial,
            as_of: view.contents.freshness.as_of(),
            unreadable: totals.unreadable.clone(),
        })
    }

    fn html(&self, _: &WallSettings) -> Option<askama::Result<String>> {
        Some(self.render())
    }
}
