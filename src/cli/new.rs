//! `atg new`: a starter folder.

use std::path::Path;

use super::arguments::Template;
use super::console::{self, Status};
use super::saves::write_saves;
use super::test::take_snapshot;
use crate::graph::{Settings, Workers};
use crate::output::snapshot::path_for;
use crate::{Error, Pipeline, Result, files};

const PIPELINE: &str = "pipeline.atg";
const PLANT: (&str, &str) = ("plant.rhai", include_str!("templates/plant.rhai"));

/// Simulates the recordings that the template for logs starts with.
const RECORDINGS: &str = include_str!("templates/recordings.atg");

pub fn command(folder: &Path, template: Template) -> Result<Status> {
    let real = files::resolve(folder);
    if real.exists()
        && !real
            .read_dir()
            .is_ok_and(|mut entries| entries.all(|entry| entry.is_ok_and(|entry| entry.file_name() == ".git")))
    {
        return Err(Error::invalid(format!("`{}` exists already", folder.display()))
            .hint("`atg new` never overwrites; name a new or empty folder"));
    }
    let text = match template {
        Template::Simulated => include_str!("templates/simulated.atg"),
        Template::Logs => include_str!("templates/logs.atg"),
        Template::Bench => include_str!("templates/bench.atg"),
    };
    let file = folder.join(PIPELINE);
    for (name, text) in [PLANT, (PIPELINE, text)] {
        files::write_new(&folder.join(name), text.as_bytes())?;
    }
    let workers = Workers::new(None)?;
    if template == Template::Logs {
        let recorder = Pipeline::from_text(&file, RECORDINGS.into(), &[]);
        let outcome = recorder.run(&Settings::default(), &workers, &|_| {});
        let unsaved = write_saves(folder, &outcome, |_, path, bytes| files::write_new(path, bytes));
        let failures: Vec<_> = outcome.errors().cloned().chain(unsaved).collect();
        if !failures.is_empty() {
            return Ok(console::diagnostics(&recorder, &failures));
        }
    }
    match take_snapshot(&Pipeline::load(&file, &[])?, false, &workers) {
        Ok((snapshot, _)) => files::write_new(&path_for(&file), snapshot.file(&file).as_bytes())?,
        Err(status) => return Ok(status),
    }
    let folder = folder.display();
    console::result(format!("Wrote {folder}. In that folder, run:\n  atg run {PIPELINE} --out out\n  atg test\n"))?;
    Ok(Status::Done)
}
