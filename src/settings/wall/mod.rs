//! Everything that displays show, and that a saved settings file or a publication changes at once.

mod canvas;
mod grid;
mod look;

use std::collections::{BTreeMap, BTreeSet};
use std::{hash::Hash, sync::Arc};

use serde::Serialize;

use crate::alarms;
use crate::alarms::notify::{Receiver, Wording};
use crate::alarms::{SettingsDigests, notify};
use crate::base::calendar::Calendar;
use crate::base::{Language, Message, Name, Period, Size, digest, message};
use crate::panels::{File, Panel};
use crate::sources::WallSettings;
use crate::sources::pull::PulledList;
use crate::views::Pattern;
pub use canvas::Canvas;
pub use grid::Grid;
pub(super) use grid::replace_cells;
pub use look::{Lights, Look, Theme};

/// All that displays show, checked and ready to run.
pub struct Wall {
    pub calendar: Calendar,
    pub look: Look,
    pub panels: Vec<Panel>,
    /// The first is the default.
    pub screens: Vec<Screen>,
    pub playlist: Option<Playlist>,
    pub common: Arc<WallSettings>,
    /// The lists that the settings file fills.
    pub lists: BTreeMap<Name, PulledList>,
    /// The pictures and maps that panels name, by their hash.
    pub files: BTreeMap<String, File>,
    pub receivers: Vec<Receiver>,
    pub allowed_pages: Option<Pattern>,
    pub public: Public,
    /// The names of the displays that count as confirmed.
    pub displays: BTreeSet<Name>,
    /// Changes with the pages. Every viewer gets it, so it covers only what they hold.
    pub layout: String,
}

/// What viewers may read beside panels.
pub struct Public {
    pub lists: BTreeSet<Name>,
    /// Each page's total, and the top ten.
    pub views: bool,
}

/// One page of panels, with a layout for each shape of display.
#[derive(Serialize)]
pub struct Screen {
    pub name: Name,
    pub title: Option<String>,
    /// Whether critical alarms show across it.
    pub banner: bool,
    /// In place of the look's.
    pub theme: Option<Theme>,
    pub lights: Option<Lights>,
    /// The true size of the wall that it is stretched over, by its own `canvas` or else the look's.
    pub canvas: Option<Size>,
    pub landscape: Grid,
    pub portrait: Grid,
    pub wide: Grid,
}

/// The screens that the root address shows in turn.
#[derive(Serialize)]
pub struct Playlist {
    pub screens: Vec<Name>,
    pub every: Period,
}

impl Screen {
    pub fn shows(&self, id: &Name) -> bool {
        [&self.landscape, &self.portrait, &self.wide]
            .into_iter()
            .flat_map(Grid::panels)
            .any(|shown| shown == id)
    }
}

impl Wall {
    /// The named screen or, for no name, the playlist or the default. Empty for an unknown name.
    pub fn screens_at(&self, name: Option<&str>) -> Vec<&Screen> {
        let find = |name: &str| self.screens.iter().find(|screen| *screen.name == *name);
        match (name, &self.playlist) {
            (Some(name), _) => find(name).into_iter().collect(),
            (None, Some(playlist)) => {
                playlist.screens.iter().filter_map(|name| find(name)).collect()
            }
            (None, None) => self.screens.iter().take(1).collect(),
        }
    }

    pub fn panels_on(&self, screens: &[&Screen]) -> Vec<&Panel> {
        self.panels
            .iter()
            .filter(|panel| screens.iter().any(|screen| screen.shows(&panel.id)))
            .collect()
    }

    /// Whether a panel must be read although no client has asked for it.
    pub fn needs(&self, panel: &Panel) -> bool {
        panel.runs_unseen() || self.shows(panel)
    }

    pub fn is_for_viewers(&self, panel: &Panel) -> bool {
        panel.is_public || self.shows(panel)
    }

    fn shows(&self, panel: &Panel) -> bool {
        self.screens.iter().any(|screen| screen.shows(&panel.id))
    }

    /// `server` stands for what the pages take from the start-up settings.
    pub fn pages_digest(&self, server: impl Hash) -> String {
        let section = |panel: &Panel| {
            let body = panel.options.html(&self.common).ok();
            digest((&panel.id, panel.kind, &panel.title, &panel.empty, body))
        };
        let frame = serde_json::to_string(&(&self.look, &self.screens, &self.playlist)).ok();
        let sections = Vec::from_iter(self.panels.iter().map(section));
        format!("{:016x}", digest((frame, sections, server)))
    }

    /// Of every screen, since a display moves between screens under one content policy.
    pub fn framed_origins(&self) -> Vec<String> {
        let shown = self.panels.iter().filter(|panel| self.shows(panel));
        let mut origins: Vec<_> = shown.filter_map(|panel| panel.options.framed_origin()).collect();
        origins.sort();
        origins.dedup();
        origins
    }

    pub fn for_alarms(&self, digests: &SettingsDigests) -> Arc<alarms::Settings> {
        let language = self.language();
        let title = |panel: &Panel| match &panel.title {
            Some(title) => title.clone(),
            None if panel.has_kinds_title() => {
                language.phrase(&format!("title.{}", panel.kind), &[])
            }
            None => panel.id.to_string(),
        };
        let titles = self
            .panels
            .iter()
            .filter(|panel| panel.raises_alarms)
            .map(|panel| (panel.id.clone(), title(panel)))
            .collect();
        Arc::new(alarms::Settings {
            rules: self.common.rules.clone(),
            titles,
            addressees: self.receivers.iter().map(Receiver::addressee).collect(),
            digests: digests.clone(),
        })
    }

    pub fn for_receivers(&self) -> Arc<notify::Settings> {
        let zone = self.common.rules.decoder.zone.clone();
        let wording = Wording { title: self.look.title.clone(), language: self.language(), zone };
        Arc::new(notify::Settings { receivers: self.receivers.clone(), wording: wording.into() })
    }

    /// Where no browser says.
    fn language(&self) -> Language {
        self.look.language.unwrap_or_else(Language::of_locale)
    }

    pub fn utc_offset(&self) -> i32 {
        self.common.rules.decoder.zone.to_offset(crate::base::now()).seconds()
    }

    pub fn unplaced_panels(&self) -> impl Iterator<Item = Message> {
        let unplaced = self.panels.iter().filter(|panel| !self.is_for_viewers(panel));
        unplaced.map(|panel| message!("the panel {} is on no screen", panel.id))
    }

    /// Whether every open socket still has the panels that it would get if it connected now.
    pub fn has_same_subscriptions(&self, other: &Self) -> bool {
        let ids = |panels: Vec<&Panel>| {
            panels.into_iter().map(|panel| panel.id.clone()).collect::<Vec<_>>()
        };
        let at = |wall: &Self, name| ids(wall.panels_on(&wall.screens_at(name)));
        let mut addresses = self.screens.iter().map(|screen| Some(&*screen.name)).chain([None]);
        let for_viewers = |wall: &Self| {
            ids(wall.panels.iter().filter(|panel| wall.is_for_viewers(panel)).collect())
        };
        ids(self.panels.iter().collect()) == ids(other.panels.iter().collect())
            && for_viewers(self) == for_viewers(other)
            && addresses.all(|name| at(self, name) == at(other, name))
    }
}
