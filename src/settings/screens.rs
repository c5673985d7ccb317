//! Panels, the screens that place them, and the playlist.

use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

use super::mistake::Mistake;
use super::panels::Surroundings;
use super::tables::{Result, Table};
use super::wall::{Canvas, Grid, Lights, Look, Playlist, Screen, Theme};
use super::{panels, tables};
use crate::base::{Name, Period};
use crate::panels::{KINDS, Panel, Registered};

pub(super) const DEFAULT_SCREEN: &str = include_str!("default_screen.toml");
const MAX_PANELS: usize = 200;
const MAX_SCREENS: usize = 100;

pub struct Screens {
    pub panels: Vec<Panel>,
    pub screens: Vec<Screen>,
    pub playlist: Option<Playlist>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ScreenTable {
    /// Tells the console which screen this is, whatever it is renamed to.
    #[expect(dead_code, reason = "only the console's editor reads it")]
    id: Option<String>,
    title: Option<String>,
    #[schemars(extend("default" = true))]
    banner: Option<bool>,
    theme: Option<Theme>,
    lights: Option<Lights>,
    canvas: Option<Canvas>,
    #[schemars(with = "Grid")]
    areas: Spanned<Grid>,
    #[schemars(with = "Option<Vec<f64>>")]
    columns: Option<Spanned<Vec<f64>>>,
    #[schemars(with = "Option<Vec<f64>>")]
    rows: Option<Spanned<Vec<f64>>>,
    #[schemars(with = "Option<Grid>")]
    portrait: Option<Spanned<Grid>>,
    #[schemars(with = "Option<Grid>")]
    wide: Option<Spanned<Grid>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PlaylistTable {
    #[schemars(with = "Vec<Name>")]
    screens: Spanned<Vec<Spanned<String>>>,
    every: Option<Period>,
}

/// The sections, as yet unchecked.
pub struct Layout<'a> {
    panels: Vec<(Name, Table<'a>)>,
    screens: Vec<(Name, Table<'a>)>,
    playlist: Option<PlaylistTable>,
}

impl<'a> Layout<'a> {
    pub fn take(root: &mut Table<'a>) -> Result<Self> {
        Ok(Self {
            panels: limited(root.take_named("panels")?, MAX_PANELS, "panels")?,
            screens: limited(root.take_named("screens")?, MAX_SCREENS, "screens")?,
            playlist: root.take("playlist")?,
        })
    }
}

impl Screens {
    pub fn parse(layout: Layout, look: &Look, around: &mut Surroundings) -> Result<Self> {
        let mut parsed = Self { panels: Vec::new(), screens: Vec::new(), playlist: None };
        for (id, table) in layout.panels {
            parsed.panels.push(panels::parse(id, table, around)?);
        }
        for (name, table) in layout.screens {
            parsed.add_screen(
                name,
                table.rest(|rest| ScreenTable::deserialize(rest))?,
                look,
                around,
            )?;
        }
        if parsed.screens.is_empty() {
            let default = tables::read(DEFAULT_SCREEN, |root| {
                root.rest(|rest| ScreenTable::deserialize(rest))
            });
            parsed.add_screen(
                "default".parse().expect("a valid name"),
                default.expect("a valid screen").0,
                look,
                around,
            )?;
        }
        parsed.screens.sort_by_key(|screen| &*screen.name != "default");
        parsed.playlist = layout.playlist.map(|table| parsed.playlist(table)).transpose()?;
        Ok(parsed)
    }

    fn add_screen(
        &mut self,
        name: Name,
        table: ScreenTable,
        look: &Look,
        around: &Surroundings,
    ) -> Result<()> {
        for grid in
            [Some(&table.areas), table.portrait.as_ref(), table.wide.as_ref()].into_iter().flatten()
        {
            for id in grid.get_ref().panels() {
                self.ensure_panel(id, grid.span(), around)?;
            }
        }
        let mut landscape = table.areas.into_inner();
        for (tracks, shares) in
            [(&mut landscape.columns, table.columns), (&mut landscape.rows, table.rows)]
        {
            let Some(shares) = shares else { continue };
            if shares.get_ref().len() != tracks.len()
                || !shares.get_ref().iter().all(|share| share.is_normal() && *share > 0.0)
            {
                return Err(Mistake::new(
                    shares.span(),
                    format!("`areas` calls for {} positive numbers here", tracks.len()),
                ));
            }
            *tracks = shares.into_inner();
        }
        let portrait = table.portrait.map_or_else(|| landscape.transposed(), Spanned::into_inner);
        let wide = table.wide.map_or_else(|| landscape.clone(), Spanned::into_inner);
        self.screens.push(Screen {
            name,
            title: table.title,
            banner: table.banner.unwrap_or(true),
            theme: table.theme,
            lights: table.lights,
            canvas: table.canvas.unwrap_or(look.canvas).size(),
            landscape,
            portrait,
            wide,
        });
        Ok(())
    }

    /// A kind's name stands for a panel of that kind with its default options.
    fn ensure_panel(
        &mut self,
        id: &Name,
        span: std::ops::Range<usize>,
        around: &Surroundings,
    ) -> Result<()> {
        if self.panels.iter().any(|panel| panel.id == *id) {
            return Ok(());
        }
        if Registered::named(id).is_none() {
            let known = self
                .panels
                .iter()
                .map(|panel| &*panel.id)
                .chain(KINDS.iter().map(|kind| kind.name));
            return Err(Mistake::unknown(span, "panel", id, known));
        }
        let files = &mut Default::default();
        let around = &mut Surroundings { files, console_from: usize::MAX, ..*around };
        self.panels.push(panels::parse(id.clone(), Table::empty(span), around)?);
        Ok(())
    }

    fn playlist(&self, table: PlaylistTable) -> Result<Playlist> {
        if table.screens.get_ref().is_empty() {
            return Err(Mistake::new(table.screens.span(), "a playlist needs at least one screen"));
        }
        let names = self.screens.iter().map(|screen| &screen.name);
        let find = |wanted: &Spanned<String>| {
            let unknown = || {
                Mistake::unknown(
                    wanted.span(),
                    "screen",
                    wanted.get_ref(),
                    names.clone().map(|name| &**name),
                )
            };
            names.clone().find(|name| ***name == *wanted.get_ref()).cloned().ok_or_else(unknown)
        };
        let screens = table.screens.get_ref().iter().map(find).collect::<Result<_>>()?;
        Ok(Playlist { screens, every: table.every.unwrap_or(Period::secs(30)) })
    }
}

pub fn default_screen() -> serde_json::Value {
    toml::from_str(DEFAULT_SCREEN).expect("a valid screen")
}

pub(super) fn limited<'a>(
    tables: Vec<(Name, Table<'a>)>,
    limit: usize,
    what: &str,
) -> Result<Vec<(Name, Table<'a>)>> {
    match tables.get(limit) {
        Some((_, table)) => {
            Err(Mistake::new(table.span.clone(), format!("there may be at most {limit} {what}")))
        }
        None => Ok(tables),
    }
}
