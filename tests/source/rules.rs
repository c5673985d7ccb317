//! Holds `src/` to two rules of `docs/architecture.md`. It runs with the unit tests.

mod examples;

use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// The folders of `src/`. Each may import only those after it.
const FOLDERS: [&str; 15] = [
    "cli", "web", "doctor", "settings", "panels", "sources", "alarms", "queues", "devices",
    "history", "views", "store", "rows", "decode", "base",
];

/// A Rust file of the product.
pub struct SourceFile {
    /// From the repository's root, as in `src/main.rs`.
    pub path: String,
    pub tokens: TokenStream,
}

/// Every file in `src/` that is not only for tests.
pub fn source_files() -> Vec<SourceFile> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(root.join("src")).sort_by_file_name() {
        let entry = entry.unwrap();
        let path = entry.path().strip_prefix(root).unwrap().to_str().unwrap().to_owned();
        let is_for_tests = ["/tests.rs", "/tests/", "/properties.rs", "/coverage.rs"];
        if path.ends_with(".rs") && !is_for_tests.iter().any(|part| path.contains(part)) {
            let tokens = std::fs::read_to_string(entry.path()).unwrap().parse().unwrap();
            files.push(SourceFile { path, tokens: without_tests(tokens) });
        }
    }
    files
}

/// Drops each item that is marked `#[cfg(test)]`.
fn without_tests(tokens: TokenStream) -> TokenStream {
    let mut is_in_test_item = false;
    let is_kept = |token: &TokenTree| {
        let was_in_test_item = is_in_test_item;
        match token {
            TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => {
                is_in_test_item = false;
            }
            TokenTree::Group(group) if group.to_string().replace(' ', "") == "[cfg(test)]" => {
                is_in_test_item = true;
            }
            TokenTree::Punct(sign) if sign.as_char() == ';' => is_in_test_item = false,
            _ => {}
        }
        !was_in_test_item
    };
    tokens.into_iter().filter(is_kept).collect()
}

/// The first name after each `crate::`, and each name directly inside `crate::{…}`.
fn imported_folders(tokens: TokenStream) -> Vec<String> {
    let tokens = Vec::from_iter(tokens);
    let mut names = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        let follows_crate = at >= 3 && tokens[at - 3].to_string() == "crate";
        match token {
            TokenTree::Ident(name) if follows_crate => names.push(name.to_string()),
            TokenTree::Group(group) if follows_crate => {
                let paths = group.stream().to_string();
                let first_name = |path: &str| path.split_whitespace().next().map(str::to_owned);
                names.extend(paths.split(',').filter_map(first_name));
            }
            TokenTree::Group(group) => names.extend(imported_folders(group.stream())),
            _ => {}
        }
    }
    names
}

#[test]
fn imports_point_down() {
    let rank = |name: &str| FOLDERS.iter().position(|folder| *folder == name);
    let mut upward = Vec::new();
    for file in source_files().into_iter().filter(|file| file.path != "src/main.rs") {
        let folder = file.path.split('/').nth(1).unwrap();
        let own_rank = rank(folder).unwrap_or_else(|| panic!("give {folder} a place in FOLDERS"));
        for name in imported_folders(file.tokens) {
            if rank(&name).is_some_and(|rank| rank < own_rank) {
                upward.push(format!("{} imports {name}", file.path));
            }
        }
    }
    assert_eq!(upward, [""; 0]);
}

#[test]
fn every_type_says_what_it_is() {
    let mut undocumented = Vec::new();
    for file in source_files() {
        let mut has_doc = false;
        let mut before = String::new();
        for token in file.tokens {
            match &token {
                TokenTree::Group(group) if group.delimiter() == Delimiter::Bracket => {
                    has_doc |= before == "#" && group.stream().to_string().starts_with("doc");
                }
                TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => has_doc = false,
                TokenTree::Punct(sign) if sign.as_char() == ';' => has_doc = false,
                TokenTree::Ident(name)
                    if ["struct", "enum", "trait", "type"].contains(&&*before) && !has_doc =>
                {
                    undocumented.push(format!("{name} in {}", file.path));
                }
                _ => {}
            }
            before = if matches!(token, TokenTree::Group(_)) {
                String::new()
            } else {
                token.to_string()
            };
        }
    }
    assert_eq!(undocumented, [""; 0]);
}
