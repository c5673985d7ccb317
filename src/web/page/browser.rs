//! A browser's engine and system, as its `User-Agent` gives them.

use std::fmt;

use crate::web::request::Request;

/// A browser's engine and operating system. It holds only known names and digits, since any viewer
/// can send the header.
pub struct Browser {
    engine: Product,
    system: Option<Product>,
}

/// A name with its version, such as `Tizen 5.5`.
struct Product {
    name: &'static str,
    version: Option<String>,
}

/// The text in the header that names a product, and that its version follows.
struct Marker {
    text: &'static str,
    name: &'static str,
}

const CHROMIUM: &str = "Chromium";
const INTERNET_EXPLORER: &str = "Internet Explorer";
const LONGEST_VERSION: usize = 6;

/// The first that is found counts, since browsers also claim to be their forerunners.
const ENGINES: [Marker; 10] = [
    Marker { text: "Edge/", name: "Edge" },
    Marker { text: "MSIE ", name: INTERNET_EXPLORER },
    Marker { text: "Trident/7.0; rv:", name: INTERNET_EXPLORER },
    Marker { text: "Trident/", name: "Trident" },
    Marker { text: "Chrome/", name: CHROMIUM },
    // Some of LG's sets spell it so, to be sent no advertisements for Chrome.
    Marker { text: "Chr0me/", name: CHROMIUM },
    Marker { text: "Firefox/", name: "Firefox" },
    // Samsung's sets give Chromium's version with no name.
    Marker { text: "(KHTML, like Gecko) ", name: CHROMIUM },
    Marker { text: "Version/", name: "Safari" },
    Marker { text: "AppleWebKit/", name: "WebKit" },
];

const SYSTEMS: [Marker; 9] = [
    Marker { text: "Tizen ", name: "Tizen" },
    Marker { text: "Web0S", name: "webOS" },
    Marker { text: "HarmonyOS", name: "HarmonyOS" },
    Marker { text: "Android ", name: "Android" },
    Marker { text: "Windows", name: "Windows" },
    Marker { text: "like Mac OS X", name: "iOS" },
    Marker { text: "Macintosh", name: "macOS" },
    Marker { text: "CrOS", name: "ChromeOS" },
    Marker { text: "Linux", name: "Linux" },
];

impl Browser {
    pub fn of(request: &Request) -> Option<Self> {
        // Chinese boxes put their model's name in it.
        Self::parse(&String::from_utf8_lossy(request.headers.get("user-agent")?.as_bytes()))
    }

    fn parse(agent: &str) -> Option<Self> {
        let found = |marker: &Marker| marker.find_in(agent);
        let mut engine = ENGINES.iter().filter_map(found).find(|found| found.version.is_some())?;
        let system = SYSTEMS.iter().find_map(found);
        let is_apple =
            system.as_ref().is_some_and(|system| ["iOS", "macOS"].contains(&system.name));
        // Elsewhere, that number is the maker's own.
        if engine.name == "Safari" && !is_apple {
            engine = Product { name: "WebKit", version: None };
        }
        if let Some(version) = &mut engine.version {
            version.truncate(version.find('.').unwrap_or(version.len()));
        }
        Some(Self { engine, system })
    }

    pub fn is_internet_explorer(&self) -> bool {
        [INTERNET_EXPLORER, "Trident"].contains(&self.engine.name)
    }
}

impl Marker {
    fn find_in(&self, agent: &str) -> Option<Product> {
        let (_, rest) = agent.split_once(self.text)?;
        let digits = rest.chars().take_while(|sign| sign.is_ascii_digit() || *sign == '.');
        let version = String::from_iter(digits.take(LONGEST_VERSION));
        Some(Product { name: self.name, version: Some(version).filter(|text| !text.is_empty()) })
    }
}

impl fmt::Display for Product {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name)?;
        self.version.iter().try_for_each(|version| write!(f, " {version}"))
    }
}

impl fmt::Display for Browser {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.engine)?;
        self.system.iter().try_for_each(|system| write!(f, " ({system})"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_the_engine_and_the_system() {
        const WEBKIT: &str = "AppleWebKit/537.36 (KHTML, like Gecko)";
        let table = [
            (
                "(SMART-TV; LINUX; Tizen 5.5) * 69.0.3497.106/5.5 TV Safari/537.36",
                "Chromium 69 (Tizen 5.5)",
            ),
            (
                "(SMART-TV; Linux; Tizen 5.0) * SamsungBrowser/2.2 Chrome/63.0.3239.84 TV Safari/537.36",
                "Chromium 63 (Tizen 5.0)",
            ),
            ("(SMART-TV; LINUX; Tizen 4.0) * Version/4.0 TV Safari/537.36", "WebKit (Tizen 4.0)"),
            (
                "(Web0S; Linux/SmartTV) * Chrome/68.0.3440.106 Safari/537.36 WebAppManager",
                "Chromium 68 (webOS)",
            ),
            ("(Web0S; Linux/SmartTV) * Chr0me/79.0.3945.79 Safari/537.36", "Chromium 79 (webOS)"),
            (
                "(Linux; Android 9; 天猫魔盒; wv) * Version/4.0 Chrome/66.0.3359.158 Safari/537.36",
                "Chromium 66 (Android 9)",
            ),
            (
                "(Windows NT 10.0; Win64; x64) * Chrome/120.0.0.0 Safari/537.36 Edg/120.0.0.0",
                "Chromium 120 (Windows)",
            ),
            (
                "(Windows NT 10.0) * Chrome/70.0.3538.102 Safari/537.36 Edge/18.19041",
                "Edge 18 (Windows)",
            ),
            (
                "(X11; Linux x86_64) * HeadlessChrome/156.0.0.0 Safari/537.36",
                "Chromium 156 (Linux)",
            ),
            ("(X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0", "Firefox 140 (Linux)"),
            (
                "(iPad; CPU OS 17_4 like Mac OS X) * Version/17.4 Mobile/15E148 Safari/604.1",
                "Safari 17 (iOS)",
            ),
            (
                "(Windows NT 10.0; WOW64; Trident/7.0; rv:11.0) like Gecko",
                "Internet Explorer 11 (Windows)",
            ),
            (
                "(compatible; MSIE 9.0; Windows NT 6.1; Trident/5.0)",
                "Internet Explorer 9 (Windows)",
            ),
            ("Chrome/12345678901234567890<script>", "Chromium 123456"),
        ];
        for (agent, expected) in table {
            let agent = format!("Mozilla/5.0 {}", agent.replace('*', WEBKIT));
            assert_eq!(Browser::parse(&agent).unwrap().to_string(), expected, "{agent}");
        }
        for agent in ["", "curl/8.5.0", "Chrome/", "Chrome/版本"] {
            assert!(Browser::parse(agent).is_none(), "{agent}");
        }
    }
}
