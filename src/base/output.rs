//! Printing for people. `println!` panics once the reader, such as `head`, has gone; these let the
//! work finish, and its exit code stand.

use std::{fmt::Display, io::Write};

pub fn say(line: impl Display) {
    let _ = writeln!(std::io::stdout(), "{line}");
}

pub fn complain(line: impl Display) {
    let _ = writeln!(std::io::stderr(), "keywall: {line}");
}

/// Keys, topics and payloads are other people's text, and must not steer the terminal.
pub fn printable(text: impl Display) -> String {
    text.to_string().replace(|c: char| c.is_control(), " ")
}
