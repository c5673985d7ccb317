//! Finds the settings that say who may connect and where the data is, in a file that may be broken.
//!
//! Someone who adds a token and restarts expects the token to count. So the last good settings may
//! stand in for a broken file only if both say the same here. A parser would skip the very line
//! that is wrong, so this reads lines, and also takes a name that is misspelt or in the wrong table.

use std::path::PathBuf;

use crate::base::plain_name;

/// A name that has one of these in it is critical.
const WORDS: [&str; 4] = ["token", "password", "tls", "origin"];
/// So is one of these, or a near miss.
const NAMES: &[&str] = &[
    "listen",
    "write_token",
    "write_token_file",
    "view_token",
    "view_token_file",
    "admin_token",
    "admin_token_file",
    "notice_token",
    "notice_token_file",
    "open_writes",
    "allow_origin",
    "base_path",
    "public_url",
    "tls_cert",
    "tls_key",
    "data_dir",
    "prefix",
    "readings_key",
    "readings_write",
    "app_redis",
    "app_redis_ca",
    "app_redis_cert",
    "app_redis_key",
    "redis",
    "redis_ca",
    "redis_cert",
    "redis_key",
    "mqtt",
    "mqtt_ca",
    "mqtt_cert",
    "mqtt_key",
];
/// UTF-8's, and what is left of another encoding's.
const BYTE_ORDER_MARKS: [char; 2] = ['\u{feff}', char::REPLACEMENT_CHARACTER];
const LONG_TEXT_QUOTES: [&str; 2] = ["\"\"\"", "'''"];

/// The critical settings of a file, each as it is written, in sorted order.
#[derive(PartialEq)]
pub struct CriticalSettings(Vec<String>);

impl CriticalSettings {
    pub fn find_in(text: &str) -> Self {
        let mut settings = Vec::new();
        let mut lines = text.lines().map(|line| line.trim_start_matches(BYTE_ORDER_MARKS).trim());
        while let Some(line) = lines.next() {
            if !names_in(line).iter().any(|name| is_critical(name)) {
                continue;
            }
            let mut setting = line.to_owned();
            let mut unclosed = Unclosed::default();
            unclosed.read(line);
            while unclosed.is_any()
                && let Some(next) = lines.next()
            {
                setting.extend(["\n", next]);
                unclosed.read(next);
            }
            settings.push(setting);
        }
        settings.sort();
        Self(settings)
    }

    /// The data folder, as the file writes it.
    pub fn data_dir(&self) -> Option<PathBuf> {
        let setting =
            self.0.iter().find(|setting| first_name(setting) == plain_name("data_dir"))?;
        let table: toml::Table = setting.parse().ok()?;
        Some(table.values().next()?.as_str()?.into())
    }
}

/// What the lines of one setting have opened and not yet closed: a list, or a long text.
#[derive(Default)]
struct Unclosed {
    brackets: isize,
    long_text_quotes: usize,
}

impl Unclosed {
    fn read(&mut self, line: &str) {
        self.brackets += line.matches('[').count() as isize - line.matches(']').count() as isize;
        for quote in LONG_TEXT_QUOTES {
            self.long_text_quotes += line.matches(quote).count();
        }
    }

    fn is_any(&self) -> bool {
        self.brackets > 0 || self.long_text_quotes % 2 == 1
    }
}

/// Whatever may be meant as a name: what the line starts with, and the word before any `=`.
/// A word too many can only keep keywall from using the copy.
fn names_in(line: &str) -> Vec<String> {
    // Curly quotes and invisible characters come along when a line is pasted.
    let line: String = line.replace('＝', "=").chars().filter(char::is_ascii).collect();
    if line.trim_start().starts_with('#') {
        return Vec::new();
    }
    // A name may have been typed with spaces in it, or with no `=` after it.
    let first_word = line.split_whitespace().next().unwrap_or_default();
    let mut names = vec![first_name(&line), first_name(first_word)];
    for (equals, _) in line.match_indices('=') {
        let before = line[..equals].trim_end_matches(['"', '\'', ' ', '\t']);
        let name = before.rsplit(|sign| !is_in_word(sign)).next().unwrap_or_default();
        names.push(plain_name(name));
    }
    names
}

fn first_name(line: &str) -> String {
    let signs = line.trim_start_matches(['"', '\'', '[']).chars();
    let name: String = signs.take_while(|sign| is_in_word(*sign) || *sign == ' ').collect();
    plain_name(&name)
}

fn is_in_word(sign: char) -> bool {
    sign.is_ascii_alphabetic() || sign == '_' || sign == '-'
}

fn is_critical(name: &str) -> bool {
    let is_near = |critical: &&str| {
        let critical = plain_name(critical);
        let max_typos = if critical.len() < 8 { 1 } else { 2 };
        name.len().abs_diff(critical.len()) <= max_typos
            && strsim::damerau_levenshtein(name, &critical) <= max_typos
    };
    WORDS.iter().any(|word| name.contains(word)) || NAMES.iter().any(is_near)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::Startup;

    const GOOD: &str = "title = 'A'\nwrite_token = 'w'\nallow_origin = [\n  'http://[::1]',\n  'b.test',\n]\n\
        [panels.p]\nlist = 'menu'\n";

    #[test]
    fn a_change_is_found_however_badly_it_is_written() {
        let added = [
            "view_token = 'v'",
            "View-Token = 'v'",
            "\"view_token\" = 'v'",
            "veiw_tokne = 'v'",
            "view token = 'v'",
            "view_token = “v”",
            "view_token＝'v'",
            "view_token: v",
            "view_token = 'v",
            "\u{3000}view_token 'v'",
            "--view-token v",
            "KEYWALL_VIEW_TOKEN=v",
            "token = 'v'",
            "listen localhost:80",
            "lisen = 80",
            "tls.cert = 'a.pem'",
            "theme = 'dark'view_token = 'v'",
            "“view_token” = 'v'",
            "access.view_token = 'v'",
            "access = { view_token = 'v' }",
            "[view_token]",
            "\u{200b}view_\u{200b}token = 'v'",
        ];
        let before = added.map(|line| format!("{line}\n{GOOD}"));
        let in_a_table = added.map(|line| format!("{GOOD}{line}"));
        let edited = [
            GOOD.replace("'w'", "'x'"),
            GOOD.replace("write_token", "# write_token"),
            GOOD.replace("  'b.test',\n", ""),
        ];
        for text in before.iter().chain(&in_a_table).chain(&edited) {
            assert!(CriticalSettings::find_in(text) != CriticalSettings::find_in(GOOD), "{text}");
        }
    }

    #[test]
    fn a_change_inside_a_long_text_is_found() {
        let with =
            |token: &str| CriticalSettings::find_in(&format!("view_token = '''\n{token}'''"));
        assert!(with("old") != with("new"));
    }

    #[test]
    fn other_edits_are_no_change() {
        for text in [
            GOOD.replace("'A'", "“token”"),
            GOOD.replace("title", "titel"),
            GOOD.replace("'menu'", "'menu"),
            GOOD.replace("[panels.p]", "[panels.tokens"),
            format!(
                "\u{feff}# view_token = 'v'\nreadings_length = 500\n{}",
                GOOD.replace('\n', "\r\n")
            ),
        ] {
            assert!(CriticalSettings::find_in(&text) == CriticalSettings::find_in(GOOD), "{text}");
        }
    }

    /// So that a new start-up setting cannot be forgotten here.
    #[test]
    fn every_start_up_setting_is_critical_but_these() {
        let others = Startup::NAMES.iter().copied().filter(|name| !is_critical(&plain_name(name)));
        let expected = "timezone trust_clock wait_replicas allow_eviction fsync daily_backups changes reread keep_redis_flags mqtt_client_id \
            sparkplug_rebirth readings_newest readings_length \
            forget_devices_after mqtt_topic";
        assert_eq!(Vec::from_iter(others).join(" "), expected);
    }
}
