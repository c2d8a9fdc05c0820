//! `atg run` for one seed.

use super::arguments::Run;
use super::console::{self, Status};
use super::profile;
use super::saves::{vet_planned, write_saves};
use crate::graph::{Outcome, Settings, Workers};
use crate::output::text::{self, Digits};
use crate::output::{Destination, json, report};
use crate::{Pipeline, Result};

/// Runs a pipeline, prints its results and writes its files.
pub fn once(arguments: &Run, pipeline: &Pipeline, settings: &Settings, workers: &Workers) -> Result<(Status, Outcome)> {
    let for_page = Settings { keep: report::shows, draw: true, ..settings.clone() };
    let (folder, has_page) = (arguments.folder(), arguments.out.is_some());
    let destination = Destination::new(folder);
    // A refusal that can be foreseen comes before any time is spent or any machine moves.
    let vet = |checked: &Outcome| {
        destination.protect_run(pipeline.program(), checked);
        vet_planned(&destination, folder, &checked.planned)?;
        if has_page { destination.reserve(&report::FILE).map(drop) } else { Ok(()) }
    };
    let settings = if has_page { &for_page } else { settings };
    let outcome = match console::with_progress(|progress| pipeline.run_vetted(settings, workers, progress, &vet)) {
        Ok(outcome) => outcome,
        Err(refusal) => return Ok((console::error(&refusal), Outcome::default())),
    };
    destination.protect_run(pipeline.program(), &outcome);
    let mut diagnostics = Pipeline::diagnostics(&outcome);
    let finished = outcome.errors().next().is_none();
    if finished && arguments.json {
        console::result(format!("{}\n", json::reports(&outcome)))?;
    } else if finished {
        let reports = outcome.reports.iter().map(|(_, name, value)| (name.as_str(), value));
        console::result(text::table(&text::rows(reports, Digits::Short)))?;
    }
    if finished {
        diagnostics.extend(write_saves(folder, &outcome, |_, path, bytes| console::write(&destination, path, bytes)));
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
    if has_page && status != Status::Invalid {
        let page = report::html(pipeline.program(), &outcome, settings.seed);
        console::write(&destination, &destination.reserve(&report::FILE)?, page.as_bytes())?;
    }
    Ok((status, outcome))
}
