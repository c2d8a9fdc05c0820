//! Results go to standard output; progress and diagnostics go to standard error.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::graph::Progress;
use crate::lang::{Diagnostic, Severity};
use crate::output::Destination;
use crate::output::diagnostics::render_plain;
use crate::output::text::printable;
use crate::{Error, Fault, Pipeline, Result, words};

/// The errors shown for one pipeline.
const MOST_ERRORS: usize = 50;

/// The notes shown for one place, which a loop may reach many times.
const MOST_NOTES: usize = 3;

/// How a command ended, from best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Done,
    Waiting,
    Failed,
    Invalid,
}

impl Status {
    pub fn of(error: &Error) -> Self {
        match error.fault {
            Fault::Waiting { .. } => Self::Waiting,
            Fault::Failed => Self::Failed,
            Fault::Invalid => Self::Invalid,
        }
    }
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        Self::from(match status {
            Status::Done => 0,
            Status::Failed => 1,
            Status::Invalid => 2,
            Status::Waiting => 3,
        })
    }
}

fn colour() -> bool {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    io::stderr().is_terminal() && !is_set("NO_COLOR") && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

/// Prints a result. A reader that has gone, such as `head`, is no failure.
pub fn result(text: impl AsRef<str>) -> Result<()> {
    let mut out = io::stdout().lock();
    match out.write_all(text.as_ref().as_bytes()).and_then(|()| out.flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::failed(format!("cannot write the results: {cause}")).hint("check where standard output goes"))
        }
        _ => Ok(()),
    }
}

/// Prints to standard error, where a failure has nowhere to be reported.
pub fn remark(text: impl AsRef<str>) {
    _ = io::stderr().write_all(text.as_ref().as_bytes());
}

pub fn error(error: &Error) -> Status {
    remark(render_plain(error, colour()));
    Status::of(error)
}

/// Prints diagnostics, and returns the worst of them.
pub fn diagnostics(pipeline: &Pipeline, diagnostics: &[Diagnostic]) -> Status {
    let (errors, remarks): (Vec<_>, Vec<_>) =
        diagnostics.iter().partition(|diagnostic| diagnostic.severity == Severity::Error);
    let status = errors.iter().map(|diagnostic| Status::of(&diagnostic.error)).max().unwrap_or(Status::Done);
    let mut seen = BTreeMap::new();
    let is_shown = |diagnostic: &&Diagnostic| match diagnostic.severity {
        Severity::Status => status == Status::Waiting,
        Severity::Note => *seen.entry(diagnostic.span).and_modify(|count| *count += 1).or_insert(1) <= MOST_NOTES,
        _ => true,
    };
    let shown: Vec<_> = remarks.into_iter().filter(is_shown).collect();
    shown.iter().for_each(|diagnostic| remark(pipeline.render(diagnostic, colour())));
    let hidden: usize = seen.values().map(|count: &usize| count.saturating_sub(MOST_NOTES)).sum();
    if hidden > 0 {
        remark(format!(
            "and {} from the same lines; `--out` puts all in the report\n",
            words::count(hidden, "more note")
        ));
    }
    errors.iter().take(MOST_ERRORS).for_each(|diagnostic| remark(pipeline.render(diagnostic, colour())));
    if errors.len() > MOST_ERRORS {
        remark(format!("and {} more errors\n", errors.len() - MOST_ERRORS));
    }
    status
}

/// Writes a file, and says so.
pub fn write(destination: &Destination, path: &Path, bytes: &[u8]) -> Result<()> {
    destination.write(path, bytes).map(|()| remark(format!("wrote {}\n", printable(&path.to_string_lossy()))))
}

/// Shows a bar while `run` runs, and gives it the function that moves the bar.
pub fn with_progress<T>(run: impl FnOnce(&(dyn Fn(Progress) + Sync)) -> T) -> T {
    let bar = progress_bar("nodes");
    let outcome = run(&|progress| {
        if !bar.is_hidden() {
            bar.set_length(progress.total as u64);
            bar.set_position(progress.done as u64);
            bar.set_message(progress.node.to_owned());
        }
    });
    bar.finish_and_clear();
    outcome
}

/// A bar that is drawn only on a terminal, and is cleared when it is dropped.
pub fn progress_bar(unit: &str) -> ProgressBar {
    let template = format!("{{bar:30}} {{pos}}/{{len}} {unit}  {{elapsed}}  {{msg}}");
    let style = ProgressStyle::with_template(&template).unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::new(0).with_style(style).with_finish(ProgressFinish::AndClear);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(200));
    }
    bar
}
