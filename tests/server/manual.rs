//! The manual's settings, commands and links. `tests/ui/manual.spec.js` runs those that draw something.

use std::path::{Path, PathBuf};

use regex_lite::Regex;

use crate::support::*;

fn pages() -> Vec<(PathBuf, String)> {
    let entries = [".", "docs"].into_iter().flat_map(|dir| std::fs::read_dir(dir).unwrap());
    let paths = entries.map(|entry| entry.unwrap().path());
    let pages = paths.filter(|path| path.extension().is_some_and(|ending| ending == "md"));
    pages.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap())).collect()
}

fn blocks(language: &str) -> Vec<(PathBuf, String)> {
    let fence = format!("```{language}\n");
    let of_page = |(path, text): (PathBuf, String)| {
        let blocks = text.split(&fence).skip(1).map(|rest| rest.split("```").next().unwrap());
        Vec::from_iter(blocks.map(|block| (path.clone(), block.to_owned())))
    };
    pages().into_iter().flat_map(of_page).collect()
}

#[test]
fn every_example_of_settings_is_valid() {
    let examples = blocks("toml");
    let files = std::env::current_dir().unwrap().join("docs/examples");
    assert!(examples.len() > 30);
    for (page, mut example) in examples {
        for name in ["floor.svg", "skyline.svg"] {
            example = example.replace(&format!("\"{name}\""), &format!("{:?}", files.join(name)));
        }
        assert_eq!(run(&["decode"], &example, "1").2, "", "{page:?}");
    }
}

#[test]
fn the_chinese_starter_is_valid_also_with_every_line_switched_on() {
    let starter = include_str!("../../packaging/starter.zh.toml");
    let switched_on = Regex::new(r"(?m)^# ([a-z_]+ = |\[)").unwrap().replace_all(starter, "$1");
    for settings in [starter, &switched_on] {
        assert_eq!(run(&["doctor", "--settings-only"], settings, ""), (0, "".into(), "".into()));
    }
    assert_eq!(run(&["doctor", "--settings-only"], &format!("{starter}a = b"), "").0, 1);
}

#[test]
fn every_command_has_only_subcommands_and_flags_that_exist() {
    let command = Regex::new(r"(?m)(?:^|`|sudo |keywall |\| )keywall ([a-z][^`#\n]*)").unwrap();
    let code = pages().into_iter().flat_map(|(page, text)| {
        let pieces = text.split('`').skip(1).step_by(2).map(|code| (page.clone(), code.to_owned()));
        Vec::from_iter(pieces)
    });
    let mut count = 0;
    for (page, code) in code {
        for found in command.captures_iter(&code).filter(|found| !found[1].starts_with("backup 1"))
        {
            let words =
                Vec::from_iter(found[1].split_whitespace().take_while(|word| *word != "--"));
            let is_name = |word: &&&str| word.bytes().all(|byte| byte.is_ascii_lowercase());
            let mut asked = Vec::from_iter(words.iter().take_while(is_name).take(2).copied());
            asked.push("--help");
            let (status, help, error) = run(&asked, "", "");
            assert_eq!(status, 0, "{page:?}: {error}");
            for flag in words.iter().filter(|word| word.starts_with("--")) {
                let listed = Regex::new(&format!(r"{}[\s\[=]", flag.split('=').next().unwrap()));
                assert!(listed.unwrap().is_match(&help), "{page:?}: {flag} in {}", &found[0]);
            }
            count += 1;
        }
    }
    assert!(count > 40, "{count}");
}

#[test]
fn a_shown_session_prints_what_is_shown() {
    let sessions = blocks("console");
    assert!(!sessions.is_empty());
    for (_, session) in sessions {
        let (command, shown) = session.strip_prefix("$ ").unwrap().split_once('\n').unwrap();
        let command = command.replace("keywall", env!("CARGO_BIN_EXE_keywall")) + " 2>&1";
        let output = std::process::Command::new("sh").args(["-c", &command]).env_clear().finish("");
        assert_eq!(String::from_utf8_lossy(&output.stdout), shown);
    }
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]+))?\)").unwrap();
    let anchor = |heading: &str| {
        let kept = heading.trim().chars().filter(|c| c.is_alphanumeric() || " -_".contains(*c));
        String::from_iter(kept).to_lowercase().replace(' ', "-")
    };
    for (page, text) in pages() {
        for found in link.captures_iter(&text) {
            let file =
                if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            assert!(Path::exists(&file), "{page:?}: {}", &found[0]);
            let Some(wanted) = found.get(2) else { continue };
            let target = std::fs::read_to_string(file).unwrap();
            let mut headings = target.lines().filter(|line| line.starts_with('#'));
            let is_it = |line: &str| anchor(line.trim_start_matches('#')) == wanted.as_str();
            assert!(headings.any(is_it), "{page:?}: {}", &found[0]);
        }
    }
}

#[test]
fn bundles_and_images_are_named_with_this_version() {
    let named = Regex::new(r"keywall[-:](\d+\.\d+\.\d+)").unwrap();
    let compose = include_str!("../../packaging/compose.yaml").to_owned();
    let all = String::from_iter(pages().into_iter().map(|(_, text)| text).chain([compose]));
    let mut versions = Vec::from_iter(named.captures_iter(&all).map(|found| found[1].to_owned()));
    versions.dedup();
    assert_eq!(versions, [env!("CARGO_PKG_VERSION")]);
}
