//! Printing for people. `println!` panics once the reader, such as `head`, has gone; these let the
//! work finish, and its exit code stand.

use std::{fmt::Display, io::Write};

pub fn say(line: impl Display) {
    let _ = writeln!(std::io::stdout(), "{line}");
}

pub fn complain(line: impl Display) {
    let _ = writeln!(std::io::stderr(), "keywall: {line}");
}
