//! Every example in the README, the manual and the reference runs.

use std::path::Path;

use atg::graph::{Outcome, Settings};
use atg::{Fault, Pipeline};

use super::files_below;
use crate::common::{blocks, folder, project, run};

/// A temporary folder with the files that examples read.
pub fn example_folder() -> tempfile::TempDir {
    let copy = folder(&[]);
    for (fixture, below) in [("tests/fixtures/examples", ""), ("tests/fixtures/bench", "earlier")] {
        std::fs::create_dir_all(copy.path().join(below)).unwrap();
        for entry in std::fs::read_dir(project(fixture)).unwrap().map(Result::unwrap) {
            std::fs::copy(entry.path(), copy.path().join(below).join(entry.file_name())).unwrap();
        }
    }
    copy
}

pub fn example(folder: &Path, source: &str) -> Pipeline {
    Pipeline::from_text(&folder.join("example.atg"), source.into(), &[])
}

/// An example may stop for a recording, or for the permission to start a process.
fn passes(outcome: &Outcome) -> bool {
    Pipeline::diagnostics(outcome).iter().filter(|diagnostic| diagnostic.severity == atg::lang::Severity::Error).all(
        |diagnostic| {
            matches!(diagnostic.error.fault, Fault::Waiting { .. })
                || diagnostic.error.to_string().contains("--allow-run")
        },
    )
}

/// Runs a page's blocks, and returns how many there were. `atg,check` is only checked; `…,file=NAME` is saved first.
fn run_page(markdown: &str, failures: &mut Vec<String>) -> usize {
    let files = example_folder();
    for (name, text) in blocks(markdown).filter_map(|(fence, text)| Some((fence.split_once("file=")?.1, text))) {
        atg::files::write(&files.path().join(name), text.as_bytes()).unwrap();
    }
    let examples: Vec<_> = blocks(markdown).filter(|(fence, _)| fence.split(',').next() == Some("atg")).collect();
    for (fence, source) in &examples {
        let (pipeline, settings) = (example(files.path(), source), Settings::default());
        let outcome = if fence.contains(",check") { pipeline.check(&settings) } else { run(&pipeline, &settings).0 };
        let saves = outcome.saves.iter().map(|save| atg::output::save::encode(&save.file, &save.value));
        failures.extend(saves.filter_map(Result::err).map(|error| format!("{source}\n{error}")));
        if !passes(&outcome) {
            let messages = Pipeline::diagnostics(&outcome).into_iter().map(|found| pipeline.render(&found, false));
            failures.push(format!("{source}\n{}", messages.collect::<String>()));
        }
    }
    examples.len()
}

#[test]
fn those_of_the_reference_run() {
    let mut failures = Vec::new();
    let count: usize =
        atg::output::manual::entries().iter().map(|entry| run_page(&entry.markdown, &mut failures)).sum();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(count > atg::graph::Spec::all().len());
}

#[test]
fn those_of_the_readme_and_the_manual_run() {
    let mut failures = Vec::new();
    let pages = files_below(&project("docs"), "md").into_iter().filter(|page| !page.ends_with("reference.md"));
    let texts = pages.chain([project("README.md")]).map(|page| std::fs::read_to_string(page).unwrap());
    let count: usize = texts.map(|text| run_page(&text, &mut failures)).sum();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(count > 10);
}

#[test]
fn links_between_pages_lead_somewhere() {
    for page in files_below(&project("docs"), "md").into_iter().chain([project("README.md")]) {
        let text = std::fs::read_to_string(&page).unwrap();
        let prose = text.split('`').step_by(2).collect::<String>();
        let targets = prose.split("](").skip(1).map(|rest| rest.split([')', '#']).next().unwrap());
        for target in targets.filter(|target| !target.contains("://")) {
            assert!(page.parent().unwrap().join(target).exists(), "{} links to {target}", page.display());
        }
    }
}
