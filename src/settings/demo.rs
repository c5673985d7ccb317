//! What `keywall demo` uses when there is no settings file: its own screens, and the shipped example.

use crate::panels::{File, Files};
use crate::store::Keys;

const EXAMPLE: &str = include_str!("../../docs/examples/showcase.toml");
const SITE: &[u8] = include_bytes!("../../docs/examples/site.svg");

/// The park comes second, and the two tables of translations become one.
pub fn settings(keys: &Keys) -> String {
    let default_screen = ["[screens.default]\n", crate::settings::screens::DEFAULT_SCREEN].concat();
    let (own, own_phrases) = (include_str!("demo.toml").split_once("[translations.zh]"))
        .expect("the demo has translations");
    let (own_start, own_screens) = own.split_once("[screens.").expect("the demo has a screen");
    let (example, phrases) = EXAMPLE.split_once("[translations.zh]").expect("it has translations");
    format!("{own_start}{default_screen}{example}[screens.{own_screens}[translations.zh]{phrases}{own_phrases}")
        .replace("\"park:", &format!("\"{}", keys.simulated("")))
}

pub fn with_pictures(files: Files) -> Files {
    files.with("site.svg", File::of(SITE.into()).expect("a picture"))
}
