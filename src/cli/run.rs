//! `atg run` for one seed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::arguments::Run;
use super::console::{self, Status};
use super::profile;
use crate::graph::{Cache, Outcome, Settings, Workers};
use crate::lang::Diagnostic;
use crate::output::text::{self, Digits};
use crate::output::{json, save};
use crate::{Error, Pipeline, Result};

const DEFAULT_CACHE_MEGABYTES: u64 = 1024;

pub fn command(arguments: &Run) -> Result<Status> {
    let workers = Workers::new(arguments.threads.jobs)?;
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
    let bar = console::progress_bar("nodes");
    let outcome = pipeline.run(settings, workers, &|progress| {
        bar.set_length(progress.total as u64);
        bar.set_position(progress.done as u64);
        bar.set_message(progress.node.to_owned());
    });
    bar.finish_and_clear();
    let mut diagnostics = Pipeline::diagnostics(&outcome);
    let finished = outcome.errors().next().is_none();
    if finished && arguments.json {
        console::result(format!("{}\n", json::reports(&outcome)))?;
    } else if finished {
        let reports = outcome.reports.iter().map(|(_, name, value)| (name.as_str(), value));
        console::result(text::table(&text::rows(reports, Digits::Short)))?;
    }
    if finished {
        let (written, failures) = write_saves(arguments.out.as_deref().unwrap_or("out".as_ref()), &outcome);
        written
            .iter()
            .for_each(|path| console::remark(format!("wrote {}\n", text::printable(&path.to_string_lossy()))));
        diagnostics.extend(failures);
    }
    if arguments.profile {
        console::remark(profile::table(pipeline.program(), &outcome.steps));
    }
    let status = console::diagnostics(pipeline, &diagnostics);
    if status == Status::Waiting && arguments.json {
        console::result(format!("{}\n", json::waiting(&outcome)))?;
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
