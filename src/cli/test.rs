//! `atg test`: pipelines against their snapshots.

use std::path::{Path, PathBuf};

use super::arguments::Test;
use super::console::{self, Status};
use crate::graph::{Outcome, Settings, Workers};
use crate::lang::Severity;
use crate::lang::syntax::StatementKind;
use crate::output::Destination;
use crate::output::snapshot::{Snapshot, path_for};
use crate::output::text::printable;
use crate::{Error, Pipeline, Result, files};

pub fn command(arguments: &Test) -> Result<Status> {
    let workers = Workers::new(arguments.threads.jobs)?;
    let mut statuses = Vec::new();
    for path in &arguments.paths {
        let mut found = Vec::new();
        find_pipelines(path, &mut found)?;
        for file in found {
            let tested = Pipeline::load(&file, &[]).and_then(|pipeline| {
                let is_library = file != *path && !has_results(&pipeline);
                if is_library { Ok(None) } else { test(&file, &pipeline, arguments, &workers).map(Some) }
            });
            statuses.extend(tested.unwrap_or_else(|error| Some(console::error(&error.context(file.display())))));
        }
    }
    if statuses.is_empty() {
        return Err(Error::invalid("there are no pipelines to test")
            .hint("name an `.atg` file with a `report`, or a folder of them"));
    }
    let passed = statuses.iter().filter(|&&status| status == Status::Done).count();
    console::result(format!("{passed} passed, {} failed\n", statuses.len() - passed))?;
    Ok(statuses.into_iter().max().unwrap_or(Status::Done))
}

/// The file itself, or every `.atg` file below a folder. Hidden folders and links to folders are left out.
fn find_pipelines(path: &Path, found: &mut Vec<PathBuf>) -> Result<()> {
    if !path.is_dir() {
        found.push(path.into());
        return Ok(());
    }
    let mut entries: Vec<_> =
        std::fs::read_dir(path).map_err(|cause| files::unreadable(path, &cause))?.flatten().collect();
    entries.sort_by_key(std::fs::DirEntry::file_name);
    for entry in entries.iter().filter(|entry| !entry.file_name().to_string_lossy().starts_with('.')) {
        let child = entry.path();
        let child = child.strip_prefix(".").unwrap_or(&child);
        if entry.file_type().is_ok_and(|kind| kind.is_dir())
            || (child.is_file() && child.extension() == Some("atg".as_ref()))
        {
            find_pipelines(child, found)?;
        }
    }
    Ok(())
}

fn has_results(pipeline: &Pipeline) -> bool {
    let program = pipeline.program();
    let mut own = program.statements.iter().filter(|statement| statement.span.source() == 0);
    !program.errors.is_empty()
        || own.any(|statement| !matches!(statement.kind, StatementKind::Let | StatementKind::Param))
}

/// Runs a pipeline with seed 0 and no cache, and returns its snapshot and outcome, or the status of its failure.
pub fn take_snapshot(pipeline: &Pipeline, allow_run: bool, workers: &Workers) -> Result<(Snapshot, Outcome), Status> {
    let settings = Settings { allow_run, unattended: Some("atg test"), digest_nodes: true, ..Settings::default() };
    let outcome = console::with_progress(|progress| pipeline.run(&settings, workers, progress));
    let mut diagnostics = Pipeline::diagnostics(&outcome);
    diagnostics.retain(|diagnostic| diagnostic.severity == Severity::Error);
    match console::diagnostics(pipeline, &diagnostics) {
        Status::Done => Ok((Snapshot::of(pipeline.program(), &outcome), outcome)),
        status => Err(status.max(Status::Failed)),
    }
}

fn test(file: &Path, pipeline: &Pipeline, arguments: &Test, workers: &Workers) -> Result<Status> {
    let verdict = |word: &str, lines: Vec<String>, status| {
        let details: String = lines.iter().map(|line| format!("    {line}\n")).collect();
        console::result(printable(&format!("{word:<8}{}\n{details}", file.display()))).map(|()| status)
    };
    let (new, outcome) = match take_snapshot(pipeline, arguments.allow_run, workers) {
        Ok(taken) => taken,
        Err(status) => return verdict("FAILED", Vec::new(), status),
    };
    let path = path_for(file);
    let stored = path.exists().then(|| files::read_source(&path).and_then(|text| Snapshot::parse(&text)));
    let (differences, causes) = match &stored {
        Some(Ok(old)) => (old.differences(&new), old.causes(&new)),
        Some(Err(error)) => (vec![error.message.clone()], Vec::new()),
        None => (vec![format!("there is no snapshot at {}", path.display())], Vec::new()),
    };
    let agrees = differences.is_empty();
    let mut lines = [differences, causes].concat();
    if arguments.update && !stored.is_some_and(|old| old.is_ok_and(|old| old.body() == new.body())) {
        let destination = Destination::new(path.parent().unwrap_or(&path));
        destination.protect_run(pipeline.program(), &outcome);
        destination.write(&path, new.file(file).as_bytes())?;
        verdict("updated", lines, Status::Done)
    } else if agrees {
        verdict("ok", lines, Status::Done)
    } else {
        lines.push(format!("if the new results are right, accept them with `atg test {} --update`", file.display()));
        verdict("FAILED", lines, Status::Failed)
    }
}
