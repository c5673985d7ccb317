//! Tells a mistake to whoever can mend it: by its line in the file, or by its path in the console.

use schemars::JsonSchema;
use serde::Serialize;

use super::sections::is_general_setting;
use crate::base::tree::{Mistake, Named, Problem};
use crate::base::{Message, ToMessage, message};

/// A mistake in the console's document, as the API reports it.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Fault {
    /// Empty for one that lies in the file, or in what that names.
    pub path: Vec<String>,
    pub message: Message,
    message_zh: String,
}

impl Fault {
    pub(super) fn new(path: Vec<String>, message: Message) -> Self {
        Self { path, message_zh: message.chinese(), message }
    }
}

impl From<Mistake> for Fault {
    fn from(mistake: Mistake) -> Self {
        let message = mistake.problem.to_message();
        match mistake.line() {
            Some(line) => {
                Self::new(Vec::new(), message!("the settings file, line {line}: {}", line, message))
            }
            None => Self::new(mistake.path(), message),
        }
    }
}

impl ToMessage for Fault {
    fn to_message(&self) -> Message {
        match &self.path[..] {
            [] => self.message.clone(),
            path => message!("{}: {}", path.join("."), self.message),
        }
    }
}

/// For a mistake in the settings file that is called `file_name`.
pub fn in_file(file_name: &str, mistake: &Mistake) -> Message {
    // A general setting that is added at the end of a file lands under the last table.
    let rule = message!("a general setting must stand above the first [table]");
    let name = mistake.path().pop().unwrap_or_default();
    let advice = match &mistake.problem {
        Problem::Unknown { what: Named::Setting, .. } | Problem::NotNamedTables(_)
            if is_general_setting(&name) =>
        {
            message!("`{name}` is under a [table] here, and {rule}", name, rule)
        }
        Problem::NotATable if is_general_setting(&name) => {
            message!("{}; {}", mistake.problem, rule)
        }
        problem => problem.to_message(),
    };
    message!("{name}, line {line}: {message}", file_name, mistake.line().unwrap_or(1), advice)
}
