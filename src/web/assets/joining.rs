//! The wall's modules as one script, and its styles as one sheet: half the bytes of ninety files.
//! A module may use only named imports and exports, at the start of a line, with no cycle.

use std::collections::BTreeSet;

use regex_lite::{Captures, Regex};

use super::Files;
use crate::panels::KINDS;

pub const SCRIPT: &str = "wall.js";
pub const SHEET: &str = "whole.css";

/// Modules outlast their script, so one that brings a further kind runs nothing a second time.
const PRELUDE: &str = "const $ = (globalThis.keywallModules ??= {});
const $kind = async (name) => ($[`panels/${name}.js`] ?? (await import(`./wall.js?kinds=${name}`)), $[`panels/${name}.js`]);";
const KIND_IMPORT: &str = "import(`./panels/${name}.js`)";

struct Joiner {
    imports: Regex,
    exports: Regex,
    names: Regex,
    joined: BTreeSet<String>,
    text: String,
}

pub fn script(kinds: &BTreeSet<&str>) -> String {
    let mut joiner = Joiner {
        imports: pattern(r"(?m)^(import|export) (?:\* as (\w+)|(\{[^}]*\})) from '(.+)';"),
        exports: pattern(
            r"(?m)^export (?:(\{[^}]*\});|((?:async function|function|class|const) (\w+|\[[^\]]*\])))",
        ),
        names: pattern(r"\w+"),
        joined: BTreeSet::new(),
        text: PRELUDE.into(),
    };
    joiner.add(SCRIPT);
    kinds.iter().for_each(|kind| joiner.add(&format!("panels/{kind}.js")));
    let text = format!("{}export const {{ start }} = $['{SCRIPT}'];", joiner.text);
    minifier::js::minify(&text).expect("the embedded scripts are valid").to_string()
}

/// Every kind's, since saved settings may bring any of them with no reload.
pub fn sheet() -> String {
    let frame = ["base", "wall", "panels", "banner", "charts/picture"].map(String::from);
    let kinds = KINDS.iter().map(|kind| format!("panels/{}", kind.name));
    let names = frame.into_iter().chain(kinds).chain(["showcase".into()]);
    let whole: String = names.map(|name| source(&format!("{name}.css"))).collect();
    pattern(r"(?ms)/\*.*?\*/|^ +").replace_all(&whole, "").into_owned()
}

impl Joiner {
    /// After the modules that it imports.
    fn add(&mut self, name: &str) {
        if !self.joined.insert(name.into()) {
            return;
        }
        let (source, mut imported, mut exported) = (source(name), Vec::new(), Vec::new());
        let body = self.imports.replace_all(&source, |found: &Captures| {
            let names = found.get(2).or(found.get(3)).map_or("", |names| names.as_str());
            if &found[1] == "export" {
                exported.push(names.to_owned());
            }
            imported.push(beside(name, &found[4]));
            format!("const {names} = $['{}'];", beside(name, &found[4]))
        });
        let body = self.exports.replace_all(&body, |found: &Captures| {
            exported.extend(found.get(1).or(found.get(3)).map(|names| names.as_str().to_owned()));
            found.get(2).map_or(String::new(), |declaration| declaration.as_str().to_owned())
        });
        let (body, exported) = (body.replace(KIND_IMPORT, "$kind(name)"), exported.join(" "));
        let exported =
            Vec::from_iter(self.names.find_iter(&exported).map(|name| name.as_str())).join(",");
        imported.iter().for_each(|other| self.add(other));
        self.text +=
            &format!("$['{name}'] ??= (() => {{\n{body}\nreturn {{ {exported} }};\n}})();\n");
    }
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

fn source(name: &str) -> String {
    String::from_utf8_lossy(&Files::get(name).expect("an embedded file").data).into_owned()
}

fn beside(module: &str, relative: &str) -> String {
    let mut path = Vec::from_iter(module.split('/'));
    path.pop();
    for step in relative.split('/') {
        match step {
            "." => {}
            ".." => _ = path.pop(),
            name => path.push(name),
        }
    }
    path.join("/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_module_is_joined_after_those_that_it_needs() {
        let script = script(&KINDS.iter().map(|kind| kind.name).collect());
        let mut defined = BTreeSet::new();
        for found in pattern(r"\$\['([^']+)'\](\?\?=)?").captures_iter(&script) {
            let name = found[1].to_owned();
            assert!(found.get(2).is_some() != defined.contains(&name), "{name}");
            defined.insert(name);
        }
        assert!(KINDS.iter().all(|kind| defined.contains(&format!("panels/{}.js", kind.name))));
        assert_eq!(pattern(r"\b(im|ex)port\b").find_iter(&script).count(), 2);
    }
}
