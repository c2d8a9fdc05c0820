//! The invariants of `src/lib.rs` that can be read off the source.

use std::collections::{BTreeMap, BTreeSet};

use atg::graph::{Kind, Spec};

use super::files_below;
use crate::common::project;

/// A module may import only those after it.
const ORDER: [&str; 18] = [
    "cli", "lsp", "pipeline", "nodes", "output", "graph", "lang", "design", "learn", "plant", "signal", "data",
    "script", "math", "files", "caps", "words", "error",
];

/// What the engine must not know, though it comes later in [`ORDER`].
const NUMERICS: [&str; 5] = ["design", "learn", "plant", "signal", "data"];

/// Each source file's name, top-level module and code.
fn sources() -> Vec<(String, String, String)> {
    let read = |path: std::path::PathBuf| {
        let name = path.strip_prefix(project("src")).unwrap().to_string_lossy().replace('\\', "/");
        let text = std::fs::read_to_string(&path).unwrap();
        let code: Vec<&str> = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
        (name.clone(), name.split(['/', '.']).next().unwrap().to_owned(), code.join("\n"))
    };
    let all = files_below(&project("src"), "rs").into_iter().map(read);
    all.filter(|(_, module, _)| module != "lib" && module != "main").collect()
}

/// The names after each `prefix`: the first of a path, or of each path in braces.
fn heads<'a>(code: &'a str, prefix: &str) -> Vec<&'a str> {
    let paths = code.split(prefix).skip(1).flat_map(|rest| {
        let Some(group) = rest.strip_prefix('{') else { return vec![rest] };
        let mut depth = 0;
        let separates = |c| {
            depth += i32::from(c == '{') - i32::from(c == '}');
            c == ',' && depth == 0
        };
        group.split(';').next().unwrap().split(separates).collect()
    });
    paths.map(|path| path.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap()).collect()
}

/// The top-level modules that follow `crate::`, alone or in braces.
fn imports(code: &str) -> BTreeSet<&str> {
    let names = heads(code, "crate::").into_iter();
    names.map(|name| if name == "Pipeline" { "pipeline" } else { name }).filter(|name| ORDER.contains(name)).collect()
}

#[test]
fn imports_point_one_way() {
    assert_eq!(imports("use crate::{Error, cli::main}; crate::lang::Span"), ["cli", "lang"].into());
    let rank = |module: &str| ORDER.iter().position(|name| *name == module).expect("every module has a place");
    for (file, module, code) in sources() {
        for import in imports(&code) {
            let is_engine = ["cli", "graph", "lang"].contains(&module.as_str());
            assert!(rank(import) >= rank(&module), "{file} imports `{import}`, which is above it");
            assert!(!(is_engine && NUMERICS.contains(&import)), "{file} imports the numerics of `{import}`");
        }
    }
}

/// The files of a folder, given by their stems and code, that lie on a circle of imports or import from one.
fn in_circles<'a>(folder: &str, files: &BTreeMap<&'a str, &'a str>) -> Vec<&'a str> {
    // A name is a file, is passed on from one by `mod.rs`, or else is declared in `mod.rs`, which holds all the files.
    let home = |name: &str| {
        let gives = |stem: &&str| *stem == name || heads(files["mod"], &format!("pub use {stem}::")).contains(&name);
        files.keys().copied().find(gives).unwrap_or("mod")
    };
    let needs = |stem: &str| -> Vec<&str> {
        let names = ["super::".into(), format!("crate::{folder}::")].map(|prefix| heads(files[stem], &prefix)).concat();
        let homes = names.into_iter().filter(|name| !name.is_empty()).map(home);
        if stem == "mod" { files.keys().copied().collect() } else { homes.collect() }
    };
    let mut left: Vec<&str> = files.keys().copied().collect();
    let is_free = |stem: &str, left: &[&str]| needs(stem).iter().all(|need| *need == stem || !left.contains(need));
    while let Some(free) = left.iter().position(|stem| is_free(stem, &left)) {
        left.remove(free);
    }
    left
}

#[test]
fn the_files_of_the_command_line_and_of_the_language_import_in_no_circle() {
    let circle = [("mod", "pub use a::{A, Other};"), ("a", "use super::b::B;"), ("b", "use super::{c, A};"), ("c", "")];
    assert_eq!(in_circles("example", &circle.into()), ["a", "b", "mod"]);
    let sources = sources();
    for folder in ["cli", "lang"] {
        let own = sources.iter().filter(|(_, module, _)| module == folder);
        let files = own.map(|(file, _, code)| (file.split(['/', '.']).nth(1).unwrap(), code.as_str())).collect();
        assert_eq!(in_circles(folder, &files), [""; 0], "in `{folder}`");
    }
}

#[test]
fn the_clock_and_processes_enter_at_known_places() {
    for (file, _, code) in sources() {
        // The sandbox's deadline can end a script with an error, but cannot change a result.
        let may = ["cli/", "graph/", "plant/outside/", "script/host/sandbox.rs"]
            .iter()
            .any(|folder| file.starts_with(folder));
        let does = ["Instant::", "SystemTime::", "Command::new"].iter().any(|word| code.contains(word));
        assert!(may || !does, "{file} reads the clock or starts a process");
    }
}

#[test]
fn results_replace_files_in_one_place() {
    for (file, _, code) in sources() {
        // The others write only under names of their own, in folders of their own.
        let may = ["output/destination.rs", "files.rs", "graph/cache.rs", "lsp/document.rs", "plant/outside/"];
        let ways =
            ["files::write(", "fs::write", "fs::copy", "fs::rename", "File::create", "OpenOptions", "remove_file"];
        let does = ways.iter().any(|way| code.contains(way));
        assert!(!does || may.iter().any(|place| file.starts_with(place)), "{file} should write through `Destination`");
    }
}

#[test]
fn every_name_is_declared_once() {
    let manual = atg::output::manual::entries();
    let callable: Vec<_> = manual.iter().filter(|entry| !entry.is_kind()).map(|entry| entry.name.as_str()).collect();
    assert!(callable.len() > Spec::all().len());
    for mut names in [callable, Kind::all().map(|kind| kind.name).collect()] {
        names.sort_unstable();
        names.windows(2).for_each(|pair| assert_ne!(pair[0], pair[1]));
    }
}
