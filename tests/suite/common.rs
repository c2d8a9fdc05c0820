//! Ways to run a pipeline: in this process, and through the binary.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use atg::Pipeline;
use atg::graph::{Outcome, Settings, Workers};
use atg::output::json;
use serde_json::Value as Json;

pub static WORKERS: LazyLock<Workers> = LazyLock::new(|| Workers::new(Some(2)).unwrap());

/// A path in the repository.
pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A pipeline whose paths are relative to the repository, where cargo runs the tests.
pub fn pipeline(source: &str) -> Pipeline {
    Pipeline::from_text("test.atg".as_ref(), source.into(), &[])
}

/// Runs a pipeline with no cache, and returns its outcome and everything that it would tell the user.
pub fn run(pipeline: &Pipeline, settings: &Settings) -> (Outcome, String) {
    let outcome = pipeline.run(settings, &WORKERS, &|_| {});
    let messages =
        Pipeline::diagnostics(&outcome).iter().map(|diagnostic| pipeline.render(diagnostic, false)).collect();
    (outcome, messages)
}

pub fn succeeded(outcome: &Outcome) -> bool {
    outcome.errors().next().is_none() && outcome.assertions.iter().all(|assertion| assertion.passed)
}

/// The reports of a pipeline that must succeed.
#[track_caller]
pub fn reports(source: &str) -> Json {
    let (outcome, messages) = run(&pipeline(source), &Settings::default());
    assert!(succeeded(&outcome), "{messages}");
    json::value(&outcome.record())
}

/// The messages of a pipeline that must fail.
#[track_caller]
pub fn failure(source: &str) -> String {
    let (outcome, messages) = run(&pipeline(source), &Settings::default());
    assert!(!succeeded(&outcome), "it succeeded: {source}");
    messages
}

/// What the binary did.
#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    /// Standard output as JSON, from a command that must have succeeded.
    #[track_caller]
    pub fn json(&self) -> Json {
        assert_eq!(self.status, 0, "{}", self.stderr);
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// The binary, in `folder` and with its cache there.
pub fn command(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_atg"));
    command.args(arguments).current_dir(folder).env("ATG_CACHE_DIR", folder.join(".cache"));
    command
}

pub fn finish(command: &mut Command) -> Ran {
    let output = command.output().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Ran { status: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
}

/// Runs the binary in `folder`.
pub fn atg(folder: &Path, arguments: &[&str]) -> Ran {
    finish(&mut command(folder, arguments))
}

/// A temporary folder with these files.
pub fn folder(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        atg::files::write(&folder.path().join(name), text.as_bytes()).unwrap();
    }
    folder
}

/// Compares a text with `snapshots/NAME.snap`.
#[track_caller]
pub fn snapshot(name: &str, text: &str) {
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(project("snapshots"));
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| insta::assert_snapshot!(name, text));
}

/// What `atg test` would store for a pipeline that must succeed.
#[track_caller]
pub fn snapshot_body(path: &Path) -> String {
    let pipeline = Pipeline::load(path, &[]).unwrap();
    let (outcome, messages) = run(&pipeline, &Settings { digest_nodes: true, ..Settings::default() });
    assert!(succeeded(&outcome), "{messages}");
    atg::output::snapshot::Snapshot::of(pipeline.program(), &outcome).body()
}

/// The fenced blocks of a Markdown text, each with what follows its opening fence.
pub fn blocks(markdown: &str) -> impl Iterator<Item = (&str, &str)> {
    markdown.split("\n```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap_or((block, "")))
}
