//! `atg run`: once, over a sweep, or at every save.

use super::arguments::Run;
use super::console::Status;
use super::once::once;
use super::settings::settings;
use super::{sweep, watch};
use crate::graph::Workers;
use crate::{Pipeline, Result};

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
