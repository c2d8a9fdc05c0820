//! `atg run --watch`: runs again whenever a file that the pipeline reads is saved.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;

use notify::{Event, RecursiveMode, Watcher};

use super::arguments::Run;
use super::console::{self, Status};
use super::once::once;
use super::settings::settings;
use crate::graph::{Settings, Workers};
use crate::{Error, Pipeline, Result, words};

/// An editor saves in several steps. A run starts when they have stopped for this long.
const QUIET: Duration = Duration::from_millis(100);

pub fn command(arguments: &Run, workers: &Workers) -> Result<Status> {
    let settings = Settings { unattended: Some("--watch"), ..settings(arguments)? };
    let cannot_watch = |cause: notify::Error| {
        Error::failed(format!("cannot watch for changes: {cause}")).hint("run without `--watch`")
    };
    let (sender, events) = mpsc::channel::<notify::Result<Event>>();
    let mut watcher = notify::recommended_watcher(sender).map_err(cannot_watch)?;
    let mut watched = BTreeSet::new();
    // Editors replace a file when they save it, so it is its folder that is watched.
    let mut follow = |path: &Path, watched: &mut BTreeSet<PathBuf>| match real_path(path) {
        Some(path) if watched.insert(path.clone()) => {
            watcher.watch(path.parent().unwrap_or(&path), RecursiveMode::NonRecursive).map_err(cannot_watch)
        }
        _ => Ok(()),
    };
    follow(&arguments.file, &mut watched)?;
    let mut pipeline = Ok(Pipeline::load(&arguments.file, &arguments.overrides.set)?);
    loop {
        match &pipeline {
            Ok(pipeline) => {
                let mut sources = pipeline.program().sources.iter().filter_map(|source| source.path.as_deref());
                sources.try_for_each(|path| follow(path, &mut watched))?;
                let (status, outcome) = once(arguments, pipeline, &settings, workers)?;
                if outcome.errors().any(|diagnostic| diagnostic.error.argument == Some(Settings::UNATTENDED)) {
                    return Ok(status);
                }
                outcome.inputs.keys().try_for_each(|path| follow(path, &mut watched))?;
            }
            Err(error) => _ = console::error(error),
        }
        console::remark(format!("watching {}; Ctrl-C stops\n", words::count(watched.len(), "file")));
        let is_change =
            |event: &Event| !event.kind.is_access() && event.paths.iter().any(|path| watched.contains(path));
        if !events.iter().flatten().any(|event| is_change(&event)) {
            return Ok(Status::Done);
        }
        while events
            .recv_timeout(QUIET)
            .is_ok_and(|event| event.is_ok_and(|event| event.paths.iter().any(|path| watched.contains(path))))
        {}
        pipeline = Pipeline::load(&arguments.file, &arguments.overrides.set);
    }
}

/// The path by which changes to a file are reported. The file need not exist yet.
fn real_path(path: &Path) -> Option<PathBuf> {
    let in_folder = || Some(std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(in_folder)
}
