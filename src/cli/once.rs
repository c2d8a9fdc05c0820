//! `atg run` for one seed.

use super::arguments::Run;
use super::console::{self, Status};
use super::profile;
use super::saves::write_saves;
use crate::graph::{Outcome, Settings, Workers};
use crate::output::text::{self, Digits};
use crate::output::{json, report};
use crate::{Pipeline, Result};

/// Runs a pipeline, prints its results and writes its files.
pub fn once(arguments: &Run, pipeline: &Pipeline, settings: &Settings, workers: &Workers) -> Result<(Status, Outcome)> {
    let for_page = Settings { keep: report::shows, draw: true, ..settings.clone() };
    let outcome =
        console::run_with_progress(pipeline, if arguments.out.is_some() { &for_page } else { settings }, workers);
    let mut diagnostics = Pipeline::diagnostics(&outcome);
    let finished = outcome.errors().next().is_none();
    if finished && arguments.json {
        console::result(format!("{}\n", json::reports(&outcome)))?;
    } else if finished {
        let reports = outcome.reports.iter().map(|(_, name, value)| (name.as_str(), value));
        console::result(text::table(&text::rows(reports, Digits::Short)))?;
    }
    if finished {
        let (written, failures) = write_saves(arguments.folder(), &outcome);
        written.iter().for_each(|path| console::wrote(path));
        diagnostics.extend(failures);
    }
    if finished && outcome.reports.is_empty() && outcome.saves.is_empty() && outcome.assertions.is_empty() {
        console::remark("nothing to show: write `report name = …` for a result, or `save … to \"file\"`\n");
    }
    if arguments.profile {
        console::remark(profile::table(pipeline.program(), &outcome.steps));
    }
    let status = console::diagnostics(pipeline, &diagnostics);
    if status == Status::Waiting && arguments.json {
        console::result(format!("{}\n", json::waiting(&outcome)))?;
    }
    if let Some(folder) = arguments.out.as_deref().filter(|_| status != Status::Invalid) {
        let page = report::html(pipeline.program(), &outcome, settings.seed);
        console::write(&folder.join("report.html"), page.as_bytes())?;
    }
    Ok((status, outcome))
}
