//! The screens, the panels that they place, and the playlist.

use schemars::JsonSchema;
use serde::Deserialize;

use super::panels::{self, PanelContext};
use crate::base::tree::{Location, Named, Node, Problem, Result, Table, Value, known_name};
use crate::base::{Name, Period, message};
use crate::panels::{KINDS, Panel};
use crate::settings::wall::{Canvas, Grid, Lights, Playlist, Screen, Theme, replace_cells};

/// The settings of a wall that has no screen of its own.
pub const DEFAULT_SCREEN: &str = include_str!("../default_screen.toml");
const MAX_PANELS: usize = 200;
const MAX_SCREENS: usize = 100;
/// The settings of a screen that place panels.
const GRIDS: [&str; 3] = ["areas", "portrait", "wide"];

/// What is shown where.
#[derive(Default)]
pub struct Layout {
    pub panels: Vec<Panel>,
    pub screens: Vec<Screen>,
    pub playlist: Option<Playlist>,
}

/// A `[screens.NAME]` table.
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
    areas: Grid,
    columns: Option<Vec<f64>>,
    rows: Option<Vec<f64>>,
    portrait: Option<Grid>,
    wide: Option<Grid>,
}

/// The `[playlist]` table.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PlaylistTable {
    #[schemars(with = "Vec<Name>")]
    screens: Vec<String>,
    every: Option<Period>,
}

/// `canvas` is the look's, for the screens that have none of their own.
pub fn read(root: &mut Table, canvas: Canvas, context: &mut PanelContext) -> Result<Layout> {
    let mut layout = Layout::default();
    for (id, table) in root.take_named("panels", MAX_PANELS, message!("panels"))? {
        layout.panels.push(panels::read(id, table, context)?);
    }
    layout.add_screens(root, canvas, context)?;
    if layout.screens.is_empty() {
        layout.add_screens(&mut Table::of(&mut default_tree()), canvas, context)?;
    }
    layout.screens.sort_by_key(|screen| &*screen.name != "default");
    if let Some(playlist) = root.take_node("playlist")? {
        layout.playlist = Some(read_playlist(playlist, &layout.screens)?);
    }
    Ok(layout)
}

impl Layout {
    fn add_screens(
        &mut self,
        root: &mut Table,
        canvas: Canvas,
        context: &mut PanelContext,
    ) -> Result<()> {
        for (name, mut table) in root.take_named("screens", MAX_SCREENS, message!("screens"))? {
            let known = self.panel_names();
            for line in grid_lines(table.node_mut()) {
                *line = replace_cells(line, |cell| known_name(cell, &known));
            }
            let written: ScreenTable = table.rest()?;
            let grids = [Some(&written.areas), written.portrait.as_ref(), written.wide.as_ref()];
            for (setting, grid) in GRIDS.into_iter().zip(grids) {
                for id in grid.into_iter().flat_map(Grid::panels) {
                    self.ensure_panel(id, table.location_of(setting), context)?;
                }
            }
            let mut landscape = written.areas;
            set_shares(&mut landscape.columns, written.columns, table.location_of("columns"))?;
            set_shares(&mut landscape.rows, written.rows, table.location_of("rows"))?;
            self.screens.push(Screen {
                name,
                title: written.title,
                banner: written.banner.unwrap_or(true),
                theme: written.theme,
                lights: written.lights,
                canvas: written.canvas.unwrap_or(canvas).size(),
                portrait: written.portrait.unwrap_or_else(|| landscape.transposed()),
                wide: written.wide.unwrap_or_else(|| landscape.clone()),
                landscape,
            });
        }
        Ok(())
    }

    /// A kind's name stands for a panel of that kind with its default options.
    fn panel_names(&self) -> Vec<&str> {
        let defined = self.panels.iter().map(|panel| &*panel.id);
        defined.chain(KINDS.iter().map(|kind| kind.name)).collect()
    }

    fn ensure_panel(
        &mut self,
        id: &Name,
        grid: &Location,
        context: &mut PanelContext,
    ) -> Result<()> {
        if self.panels.iter().any(|panel| panel.id == *id) {
            return Ok(());
        }
        let known = self.panel_names();
        if !known.contains(&&**id) {
            return Err(grid.mistake(Problem::unknown(Named::Panel, id, &known)));
        }
        let no_options = &mut Node::empty_table(grid.clone());
        let panel = panels::read(id.clone(), Table::of(no_options), context);
        self.panels.push(panel.map_err(|mistake| grid.mistake(mistake.problem))?);
        Ok(())
    }
}

fn set_shares(tracks: &mut Vec<f64>, shares: Option<Vec<f64>>, location: &Location) -> Result<()> {
    let Some(shares) = shares else { return Ok(()) };
    let is_positive = |share: &f64| share.is_normal() && *share > 0.0;
    if shares.len() != tracks.len() || !shares.iter().all(is_positive) {
        let cause = message!("`areas` calls for {} positive numbers here", tracks.len());
        return Err(location.mistake(cause));
    }
    *tracks = shares;
    Ok(())
}

fn read_playlist(node: &mut Node, screens: &[Screen]) -> Result<Playlist> {
    let known = Vec::from_iter(screens.iter().map(|screen| &*screen.name));
    for name in node.get_mut("screens").into_iter().flat_map(Node::children_mut) {
        name.normalise_text(&known);
    }
    let written: PlaylistTable = node.read()?;
    let list = node.get("screens").unwrap_or(node);
    if written.screens.is_empty() {
        return Err(list.location.mistake(message!("a playlist needs at least one screen")));
    }
    let mut names = Vec::new();
    for (index, name) in written.screens.iter().enumerate() {
        let Some(screen) = screens.iter().find(|screen| *screen.name == **name) else {
            let item = list.children().nth(index).unwrap_or(list);
            return Err(item.location.mistake(Problem::unknown(Named::Screen, name, &known)));
        };
        names.push(screen.name.clone());
    }
    Ok(Playlist { screens: names, every: written.every.unwrap_or(Period::secs(30)) })
}

/// Each row of panel names that a screen has, in any of its shapes.
fn grid_lines(screen: &mut Node) -> Vec<&mut String> {
    let settings = screen.as_table_mut().into_iter().flatten();
    let grids = settings.filter(|(name, _)| known_name(name, &GRIDS).is_some());
    let lines = grids.flat_map(|(_, grid)| grid.children_mut());
    lines
        .filter_map(|line| if let Value::Text(text) = &mut line.value { Some(text) } else { None })
        .collect()
}

/// Leaves the panel's cells empty on every screen. Returns whether it had any.
pub fn unplace(tree: &mut Node, panel: &str) -> bool {
    let screens = tree.get_mut("screens").into_iter().flat_map(Node::children_mut);
    let mut was_placed = false;
    for line in screens.flat_map(grid_lines) {
        let emptied = replace_cells(line, |cell| (cell == panel).then_some("."));
        was_placed |= emptied != *line;
        *line = emptied;
    }
    was_placed
}

fn default_tree() -> Node {
    Node::from_toml(DEFAULT_SCREEN).expect("valid TOML")
}

/// The table of the screen that a wall with no screen shows.
pub fn default_screen() -> serde_json::Value {
    default_tree().to_sorted_json()["screens"]["default"].take()
}
