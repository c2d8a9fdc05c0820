//! The files that runs save.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use crate::graph::Outcome;
use crate::lang::{Diagnostic, Span};
use crate::output::{Destination, save};
use crate::{Error, Result, files};

/// Refuses, before anything runs, the files that could not be saved under `folder` afterwards.
pub fn vet_planned(destination: &Destination, folder: &Path, planned: &[String]) -> Result<()> {
    planned.iter().try_for_each(|file| destination.vet(&save::place(folder, file)?))
}

/// Gives `write` the statement, the path under `folder` and the bytes of each file that a run saves. Returns the failures.
pub fn write_saves(
    folder: &Path,
    outcome: &Outcome,
    mut write: impl FnMut(Span, &Path, &[u8]) -> Result<()>,
) -> Vec<Diagnostic> {
    let (mut failures, mut taken) = (Vec::new(), BTreeMap::new());
    for saved in &outcome.saves {
        let path = folder.join(&saved.file);
        let place = files::resolve(path.parent().unwrap_or(folder)).join(path.file_name().unwrap_or_default());
        if let Some(first) = taken.insert(place, saved.span) {
            let error = Error::invalid(format!("two values are saved to `{}`", saved.file))
                .hint("give one of them another name");
            failures.push(Diagnostic::new(error, saved.span).related(first, "the first"));
            continue;
        }
        let written = save::place(folder, &saved.file)
            .and_then(|path| write(saved.span, &path, &save::encode(&saved.file, &saved.value)?));
        failures.extend(written.err().map(|error| Diagnostic::new(error, saved.span)));
    }
    failures
}

/// Saves that replace a file. They wait for the end of a sweep, since any later run may turn out to read that file.
#[derive(Default)]
pub struct Replacements {
    /// Their bytes, in a file without a name, so that they take no memory and a killed sweep leaves nothing behind.
    spool: Option<File>,
    waiting: Vec<Replacement>,
}

struct Replacement {
    run: usize,
    statement: Span,
    path: PathBuf,
    start: u64,
    length: usize,
}

impl Replacements {
    pub fn push(&mut self, run: usize, statement: Span, path: &Path, bytes: &[u8]) -> Result<()> {
        let mut append = || {
            let spool = match &mut self.spool {
                Some(spool) => spool,
                None => self.spool.insert(tempfile::tempfile_in(path.parent().unwrap_or(path))?),
            };
            let start = spool.stream_position()?;
            spool.write_all(bytes).map(|()| start)
        };
        let start = append().map_err(|cause: io::Error| files::unwritable(path, &cause))?;
        self.waiting.push(Replacement { run, statement, path: path.into(), start, length: bytes.len() });
        Ok(())
    }

    /// Writes those that are allowed, and returns the failures, each with the number of its run.
    pub fn write(self, destination: &Destination) -> Vec<(usize, Diagnostic)> {
        let Some(mut spool) = self.spool else { return Vec::new() };
        let failure = |Replacement { run, statement, path, start, length }| {
            let mut bytes = vec![0; length];
            let read = spool.seek(io::SeekFrom::Start(start)).and_then(|_| spool.read_exact(&mut bytes));
            let written =
                read.map_err(|cause| files::unwritable(&path, &cause)).and_then(|()| destination.write(&path, &bytes));
            Some((run, Diagnostic::new(written.err()?, statement)))
        };
        self.waiting.into_iter().filter_map(failure).collect()
    }
}
