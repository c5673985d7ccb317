//! How every page starts: which scripts it preloads, and what it shows if they never run.
//!
//! The notice, its styles and the script that retries are inside the page, so they need nothing
//! else to have loaded. `static/page/startup.js` takes the notice away.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use ring::digest::{SHA256, digest};

use super::assets;
use super::browser::Browser;
use super::server_root;
use crate::base::Language;
use crate::web::request::Request;

pub const WATCHDOG: &str = include_str!("../../../templates/startup/watchdog.js");
pub const NOTICE_STYLES: &str = include_str!("../../../templates/startup/notice.css");

/// The oldest browser that a page works in.
pub struct OldestBrowser {
    chromium: u32,
    /// A style that came with that version. The watchdog takes any browser that has it as new enough.
    pub css_test: &'static str,
}

impl OldestBrowser {
    pub const WALL: Self = Self { chromium: 66, css_test: "(row-gap: 0)" };
    pub const CONSOLE: Self = Self { chromium: 87, css_test: "(inset: 0)" };
}

/// What `templates/startup/` needs.
pub struct PageStartup {
    /// The way from the page to the folder of this build's files.
    pub assets: String,
    /// The module that the page runs.
    pub entry: &'static str,
    /// Asked for all at once, since a browser finds imports only one level at a time.
    pub preloads: BTreeSet<&'static str>,
    pub oldest_browser: OldestBrowser,
    /// The page's own language comes first.
    pub languages: [Language; 2],
    browser: Option<Browser>,
}

impl PageStartup {
    pub fn new(
        request: &Request,
        language: Language,
        entry: &'static str,
        oldest_browser: OldestBrowser,
    ) -> Self {
        let mut languages = [Language::English, Language::Chinese];
        languages.sort_by_key(|other| *other != language);
        Self {
            assets: format!("{}assets/{}", server_root(request), assets::build()),
            entry,
            preloads: assets::with_imports([entry]),
            oldest_browser,
            languages,
            browser: Browser::of(request),
        }
    }

    /// Adds a module that the page imports only once it runs.
    pub fn preload(&mut self, module: &str) {
        self.preloads.extend(assets::with_imports([module]));
    }

    /// The sentence that names this browser and the oldest that would do.
    pub fn versions(&self, language: &Language) -> String {
        let unknown = || language.phrase("startup.unknown_browser", &[]);
        let browser = self.browser.as_ref().map_or_else(unknown, Browser::to_string);
        let oldest_browser = self.oldest_browser.chromium.to_string();
        language.phrase("startup.versions", &[("browser", &browser), ("floor", &oldest_browser)])
    }

    /// Several Chinese browsers have an old engine and a new one, and a switch between them.
    pub fn may_have_another_engine(&self) -> bool {
        self.browser.as_ref().is_some_and(Browser::is_internet_explorer)
    }
}

/// How every page's content policy begins: keywall's own scripts and styles, and no others.
pub fn base_content_policy() -> &'static str {
    static POLICY: LazyLock<String> = LazyLock::new(|| {
        let hash = |text: &str| BASE64_STANDARD.encode(digest(&SHA256, text.as_bytes()));
        format!(
            "default-src 'none'; script-src 'self' 'sha256-{}'; style-src 'self' 'sha256-{}'; \
             base-uri 'none'; form-action 'none'",
            hash(WATCHDOG),
            hash(NOTICE_STYLES)
        )
    });
    &POLICY
}
