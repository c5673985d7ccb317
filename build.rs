//! Turns `static/` into the files that the binary embeds. Scripts are lowered to what the oldest
//! supported browser parses, and minified. The wall's styles become one sheet.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, anyhow, bail, ensure};
use oxc::allocator::Allocator;
use oxc::codegen::{Codegen, CodegenOptions};
use oxc::diagnostics::OxcDiagnostic;
use oxc::minifier::{CompressOptions, MangleOptions, Minifier, MinifierOptions};
use oxc::parser::{Parser, ParserReturn};
use oxc::semantic::SemanticBuilder;
use oxc::span::SourceType;
use oxc::transformer::{EngineTargets, TransformOptions, Transformer};
use walkdir::WalkDir;

const SOURCE: &str = "static";
/// `lint/floors.js` names the same browser to the linters.
const OLDEST_BROWSER: &str = "chrome66";

/// It holds every kind's styles, since saved settings may bring any kind with no reload.
const WALL_SHEET: &str = "whole.css";
/// What goes into it, in the order of the cascade. A folder stands for the sheets in it.
const WALL_SHEET_PARTS: [&str; 7] = [
    "base.css",
    "wall/wall.css",
    "wall/panels.css",
    "wall/banner.css",
    "charts/",
    "panels/",
    "wall/showcase.css",
];

/// Each file's text, by its path within the folder.
type Files = BTreeMap<String, String>;

/// A compiled script.
struct Module {
    code: String,
    /// The modules that it needs before it runs, as it names them.
    imports: BTreeSet<String>,
}

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed={SOURCE}");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let sources = read_sources()?;
    let mut served = sources.clone();
    let mut imports = BTreeMap::new();
    for (name, source) in sources.iter().filter(|(name, _)| name.ends_with(".js")) {
        let module = compile(name, source).with_context(|| format!("{SOURCE}/{name}"))?;
        let paths = module.imports.iter().map(|import| resolve(name, import, &sources));
        imports.insert(name, paths.collect::<Result<Vec<_>>>()?);
        served.insert(name.clone(), module.code);
    }
    served.insert(WALL_SHEET.into(), wall_sheet(&sources));
    fs::write(out.join("imports.json"), serde_json::to_string(&imports)?)?;
    replace_folder(&out.join("assets"), &served)
}

fn read_sources() -> Result<Files> {
    let mut files = Files::new();
    for entry in WalkDir::new(SOURCE) {
        let path = entry?.into_path();
        let name = path.strip_prefix(SOURCE)?.to_string_lossy().into_owned();
        if [".js", ".css", ".svg"].iter().any(|ending| name.ends_with(ending)) {
            files.insert(name, fs::read_to_string(path)?);
        }
    }
    Ok(files)
}

fn compile(name: &str, source: &str) -> Result<Module> {
    let allocator = Allocator::default();
    let parsed = parse(&allocator, source)?;
    let exports = exports_of(&parsed);
    let mut program = parsed.program;
    let analysed = SemanticBuilder::new().with_check_syntax_error(true).build(&program);
    refuse_any(&analysed.errors)?;
    let scoping = analysed.semantic.into_scoping();

    let lowering = TransformOptions::from_target(OLDEST_BROWSER).map_err(|error| anyhow!(error))?;
    let transformer = Transformer::new(&allocator, Path::new(name), &lowering);
    refuse_any(&transformer.build_with_scoping(scoping, &mut program).errors)?;

    // Without a target, the minifier would bring newer syntax back wherever that is shorter.
    let target = EngineTargets::from_target(OLDEST_BROWSER).map_err(|error| anyhow!(error))?;
    let minifier = Minifier::new(MinifierOptions {
        mangle: Some(MangleOptions { top_level: true, ..MangleOptions::default() }),
        compress: Some(CompressOptions { target, ..CompressOptions::safest() }),
    });
    let scoping = minifier.minify(&allocator, &mut program).scoping;
    let printer = Codegen::new().with_options(CodegenOptions::minify()).with_scoping(scoping);
    let code = printer.build(&program).code;

    let compiled = parse(&allocator, &code)?;
    // The minifier renames what `export const [a, b]` exports, and only a browser would notice.
    ensure!(exports_of(&compiled) == exports, "give each export a declaration of its own");
    let imports =
        compiled.module_record.requested_modules.keys().map(ToString::to_string).collect();
    Ok(Module { imports, code: code.clone() })
}

fn parse<'a>(allocator: &'a Allocator, source: &'a str) -> Result<ParserReturn<'a>> {
    let parsed = Parser::new(allocator, source, SourceType::mjs()).parse();
    refuse_any(&parsed.errors)?;
    Ok(parsed)
}

fn exports_of(parsed: &ParserReturn) -> BTreeSet<String> {
    parsed.module_record.exported_bindings.keys().map(ToString::to_string).collect()
}

fn refuse_any(errors: &[OxcDiagnostic]) -> Result<()> {
    ensure!(errors.is_empty(), "{errors:?}");
    Ok(())
}

/// The path of the file that `module` means by `import`.
fn resolve(module: &str, import: &str, files: &Files) -> Result<String> {
    let mut steps = Vec::from_iter(module.split('/'));
    steps.pop();
    for step in import.split('/') {
        match step {
            "." => {}
            ".." => _ = steps.pop(),
            name => steps.push(name),
        }
    }
    let path = steps.join("/");
    if !files.contains_key(&path) {
        // Lowering some syntax, such as class fields, imports a helper from a package.
        bail!("{SOURCE}/{module} needs {import}, which is not in {SOURCE}/");
    }
    Ok(path)
}

fn wall_sheet(files: &Files) -> String {
    let sheets_of = |part: &'static str| {
        files.iter().filter(move |(name, _)| name.starts_with(part) && name.ends_with(".css"))
    };
    WALL_SHEET_PARTS.into_iter().flat_map(sheets_of).map(|(_, sheet)| sheet.as_str()).collect()
}

/// A file that has left the source must leave the binary too.
fn replace_folder(folder: &Path, files: &Files) -> Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    for (name, text) in files {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::write(path, text)?;
    }
    Ok(())
}
