//! The command line: arguments, progress and exit status. Knows nothing of numerics.

mod arguments;
mod console;
mod doc;
#[cfg(unix)]
mod interrupt;
mod merge;
mod new;
mod once;
mod profile;
mod run;
mod saves;
mod settings;
mod sweep;
mod test;
mod watch;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use self::arguments::{Arguments, Command, Overrides};
use self::console::Status;
use crate::graph::Settings;
use crate::{Pipeline, Result};

/// Runs the command that the process was given.
pub fn main() -> ExitCode {
    #[cfg(unix)]
    let _listener = match interrupt::Listener::start() {
        Ok(listener) => listener,
        Err(error) => return console::error(&error).into(),
    };
    let status = match Arguments::parse().command {
        Command::Run(arguments) => run::command(&arguments),
        Command::Check { files, overrides } => Ok(check(&files, &overrides)),
        Command::Graph { file, overrides } => graph(&file, &overrides),
        Command::Test(arguments) => test::command(&arguments),
        Command::Merge(arguments) => merge::command(&arguments),
        Command::Doc { name, all } => doc::command(name.as_deref(), all),
        Command::New { name, template } => new::command(&name, template),
        Command::Lsp { stdio: _ } => crate::lsp::serve().map(|()| Status::Done),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "atg", &mut script);
            console::result(String::from_utf8_lossy(&script)).map(|()| Status::Done)
        }
    };
    status.unwrap_or_else(|error| console::error(&error)).into()
}

fn check(files: &[PathBuf], overrides: &Overrides) -> Status {
    let check_one = |file: &PathBuf| {
        let pipeline = Pipeline::load(file, &overrides.set)?;
        let status = console::diagnostics(&pipeline, &pipeline.check(&Settings::default()).diagnostics);
        if status == Status::Done {
            console::remark(format!("{}: no mistakes found\n", file.display()));
        }
        Ok(status)
    };
    files
        .iter()
        .map(|file| check_one(file).unwrap_or_else(|error| console::error(&error)))
        .max()
        .unwrap_or(Status::Done)
}

fn graph(file: &Path, overrides: &Overrides) -> Result<Status> {
    let pipeline = Pipeline::load(file, &overrides.set)?;
    let outcome = pipeline.check(&Settings { draw: true, ..Settings::default() });
    let status = console::diagnostics(&pipeline, &outcome.diagnostics);
    if status == Status::Done {
        console::result(&outcome.drawing)?;
    }
    Ok(status)
}
