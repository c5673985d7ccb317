//! What the wall's settings need to know of the start-up settings.

use super::Startup;
use crate::base::{Message, Name};
use crate::sources::{Remote, app_name};
use crate::store::ReadingsList;

/// The sources that the start-up settings name, and that only a restart changes.
#[derive(Clone)]
pub struct StartupSources {
    /// The list that the intake writes or follows.
    pub readings: ReadingsList,
    /// The application's Redis.
    pub app: Option<Remote>,
}

impl StartupSources {
    pub fn of(startup: &Startup) -> Result<Self, Message> {
        Ok(Self { readings: startup.readings(), app: startup.app()? })
    }

    /// Where other programs' keys are, unless a setting says. `None` for keywall's own Redis.
    pub fn default_connection(&self) -> Option<Name> {
        self.app.is_some().then(app_name)
    }
}
