//! `atg run` for one seed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::arguments::Run;
use super::console::{self, Status};
use super::{profile, sweep, watch};
use crate::graph::{Cache, Outcome, Settings, Workers};
use crate::lang::Diagnostic;
use crate::output::text::{self, Digits};
use crate::output::{json, report, save};
use crate::{Error, Pipeline, Result};

const DEFAULT_CACHE_MEGABYTES: u64 = 1024;

pub fn command(arguments: &Run) -> Result<Status> {
    let workers = Workers::new(arguments.threads.jobs)?;
    if arguments.seeds.is_some() || !arguments.sweep.is_empty() {
        return sweep::command(arguments, &workers);
    }
    if arguments.watch {
        return watch::command(arguments, &workers);
    }
    let pipeline = Pipeline::load(&arguments.file, &arguments.overrides.set)?;
    once(arguments, &pipeline, &settings(arguments)?, &workers).map(|(status, _)| status)
}

pub fn settings(arguments: &Run) -> Result<Settings> {
    let cache = if arguments.no_cache { None } else { cache()? };
    Ok(Settings { seed: arguments.seed, allow_run: arguments.allow_run, cache, ..Settings::default() })
}

fn cache() -> Result<Option<Arc<Cache>>> {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
    let megabytes =
        variable("ATG_CACHE_MB").map_or(Some(DEFAULT_CACHE_MEGABYTES), |value| value.to_str()?.parse().ok());
    let megabytes = megabytes.ok_or_else(|| {
        Error::invalid("ATG_CACHE_MB is not a whole number").hint("give the cache's size in megabytes, such as 4096")
    })?;
    let folder = variable("ATG_CACHE_DIR").map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("atg")));
    Ok(folder.map(|folder| Arc::new(Cache::new(folder, megabytes.saturating_mul(1 << 20)))))
}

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

/// Writes what a run saves, and returns the files written and the failures.
pub fn write_saves(folder: &Path, outcome: &Outcome) -> (Vec<PathBuf>, Vec<Diagnostic>) {
    let inputs: Vec<&Path> = outcome.inputs.keys().map(PathBuf::as_path).collect();
    let (mut written, mut failures, mut taken) = (Vec::new(), Vec::new(), BTreeMap::new());
    for saved in &outcome.saves {
        if let Some(first) = taken.insert(folder.join(&saved.file), saved.span) {
            let error = Error::invalid(format!("two values are saved to `{}`", saved.file))
                .hint("give one of them another name");
            failures.push(Diagnostic::new(error, saved.span).related(first, "the first"));
            continue;
        }
        match save::write(folder, &saved.file, &saved.value, &inputs) {
            Ok(path) => written.push(path),
            Err(error) => failures.push(Diagnostic::new(error, saved.span)),
        }
    }
    (written, failures)
}
