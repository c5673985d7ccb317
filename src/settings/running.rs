//! What the wall's settings need to know of the start-up settings, and only a restart changes.

use super::Startup;
use crate::base::Name;
use crate::sources::{Remote, app_name};
use crate::store::ReadingsList;

/// Where the running server reads from.
#[derive(Clone)]
pub struct Running {
    /// The list that the intake writes or follows.
    pub readings: ReadingsList,
    /// The application's Redis.
    pub app: Option<Remote>,
}

/// The connection that each kind of data is on, where a setting names none. `None` stands for
/// keywall's own Redis.
#[derive(Clone, Default)]
pub struct DefaultConnections {
    pub of_keys: Option<Name>,
    pub of_readings: Option<Name>,
}

impl Running {
    pub fn of(startup: &Startup) -> anyhow::Result<Self> {
        Ok(Self { readings: startup.readings(), app: startup.app()? })
    }

    pub fn default_connections(&self) -> DefaultConnections {
        DefaultConnections {
            of_keys: self.app.is_some().then(app_name),
            of_readings: self.readings.connection.clone(),
        }
    }
}

impl Startup {
    /// As `Running` would have them. It reads no file, and so cannot fail.
    pub(super) fn default_connections(&self) -> DefaultConnections {
        DefaultConnections {
            of_keys: self.app_redis.is_some().then(app_name),
            of_readings: self.readings().connection,
        }
    }
}
