//! A pipeline, ready to check or run: the library's way in.

use std::path::Path;

use crate::graph::{self, Outcome, Progress, Settings, Spec, Workers};
use crate::lang::{Diagnostic, Program};
use crate::output::{diagnostics, save};
use crate::{Result, files};

/// A parsed `.atg` file. Its mistakes are kept, and come out of [`Pipeline::check`] and [`Pipeline::run`].
#[derive(Debug)]
pub struct Pipeline {
    program: Program,
}

impl Pipeline {
    /// Reads a file. Each override is a parameter's name and its value as `--set` would give it.
    pub fn load(path: &Path, overrides: &[(String, String)]) -> Result<Self> {
        Ok(Self::from_text(path, files::read_source(path)?, overrides))
    }

    /// Takes text as if it were saved at `path`.
    pub fn from_text(path: &Path, text: String, overrides: &[(String, String)]) -> Self {
        Self { program: Program::load(path, text, overrides, &Spec::signatures()) }
    }

    /// The checked syntax.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// Finds the mistakes that need no numerical work.
    pub fn check(&self, settings: &Settings) -> Outcome {
        graph::check(&self.program, &with_formats(settings))
    }

    /// Runs it, without writing what it saves.
    pub fn run(&self, settings: &Settings, workers: &Workers, progress: &(dyn Fn(Progress) + Sync)) -> Outcome {
        graph::run(&self.program, &with_formats(settings), workers, progress, |_| true)
    }

    /// Like [`Pipeline::run`], but no node runs if `vet` refuses what [`Pipeline::check`] would have returned.
    pub(crate) fn run_vetted(
        &self,
        settings: &Settings,
        workers: &Workers,
        progress: &(dyn Fn(Progress) + Sync),
        vet: &(dyn Fn(&Outcome) -> Result<()> + Sync),
    ) -> Result<Outcome> {
        let mut verdict = Ok(());
        let outcome = graph::run(&self.program, &with_formats(settings), workers, progress, |checked| {
            verdict = vet(checked);
            verdict.is_ok()
        });
        verdict.map(|()| outcome)
    }

    /// Has every process that a pipeline started bring its machine to rest, for a program that is about to end. Returns,
    /// in words, where the finished episodes are kept.
    pub fn interrupt() -> Vec<String> {
        crate::plant::interrupt()
    }

    /// A run's diagnostics, and one for each assertion that failed.
    pub fn diagnostics(outcome: &Outcome) -> Vec<Diagnostic> {
        let failed = outcome.assertions.iter().filter(|assertion| !assertion.passed);
        outcome.diagnostics.iter().cloned().chain(failed.map(diagnostics::failed_assertion)).collect()
    }

    /// Draws a diagnostic with the source lines that it is about.
    pub fn render(&self, diagnostic: &Diagnostic, colour: bool) -> String {
        diagnostics::render(&self.program, diagnostic, colour)
    }
}

fn with_formats(settings: &Settings) -> Settings {
    Settings { vet_save: |file, ty| save::format(file, ty).map(drop), ..settings.clone() }
}
