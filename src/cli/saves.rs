//! The files that a run saves.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::Error;
use crate::graph::Outcome;
use crate::lang::Diagnostic;
use crate::output::save;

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
