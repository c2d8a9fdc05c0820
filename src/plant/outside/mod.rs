//! Plants outside the program: a bench that the user runs by hand, and a child process. Their experiments are effects.

mod alignment;
mod bench;
mod child;
mod evidence;
mod folder;
mod process;
mod protocol;
mod trial;

pub(super) use folder::Folder;
pub(super) use process::Process;
pub use process::ProcessOptions;

use self::protocol::Driver;
use super::law::Controller;
use super::{Kind, Plant};
use crate::data::Log;
use crate::math::{Stream, stats};
use crate::script::Formula;
use crate::signal::{Limits, Signal};
use crate::{Error, Result, words};

/// The circumstances of one experiment.
#[derive(Debug, Clone, Copy)]
pub struct Experiment<'a> {
    /// Its place among the plant's experiments, counted from 1.
    pub number: usize,
    /// For a simulated plant's noise, or a process's seed.
    pub stream: Stream,
    /// What an outside plant's reference has to keep, and the bounds on its outputs.
    pub limits: Option<&'a Limits>,
    /// The model's uncertainty after each episode so far, which is shown when the run stops.
    pub uncertainty: &'a [f64],
}

/// What really ran.
#[derive(Debug, Clone)]
pub struct Recording {
    /// The inputs and what was measured.
    pub log: Log,
    /// What the user should know of how it was obtained.
    pub notes: Vec<String>,
    /// The reference's sample at the log's first row: 0, unless the recording was begun late.
    pub first_sample: usize,
}

impl From<Log> for Recording {
    fn from(log: Log) -> Self {
        Self { log, notes: Vec::new(), first_sample: 0 }
    }
}

impl Plant {
    /// Runs `reference` on a plant of any kind. On a bench, the error may be that the experiment is waiting.
    pub fn experiment(&self, reference: &Signal, experiment: &Experiment) -> Result<Recording> {
        let recording = match &self.kind {
            Kind::Bench(folder) => bench::experiment(self, folder, reference, experiment),
            Kind::Process(process) => self
                .safe_samples(reference, experiment.limits)
                .and_then(|samples| process.run(self, Driver::Reference(&samples), experiment)),
            _ => return self.record(reference, None, experiment.stream).map(Recording::from),
        };
        recording.map_err(|error| experiment.with_progress(error))
    }

    /// For an outside plant, what tells it from any other. Plants that share a folder number their experiments as one.
    pub fn identity(&self) -> Option<String> {
        match &self.kind {
            Kind::Bench(folder) => Some(folder.identity()),
            Kind::Process(process) => Some(process.identity()),
            _ => None,
        }
    }

    /// Like [`Plant::experiment`], for `duration` seconds under `law`, a formula of the measured row and the time.
    /// What it sends is clamped to the value and velocity limits. Only a simulated plant takes a `start`.
    pub fn experiment_under(
        &self,
        law: &Formula,
        duration: f64,
        start: Option<&[f64]>,
        experiment: &Experiment,
    ) -> Result<Recording> {
        let (rows, mut controller) = (self.rows(duration)?, Controller::new(self, law, experiment.limits)?);
        match &self.kind {
            Kind::Process(process) if process.goes_step_by_step() => {
                let recording = process.run(self, Driver::Law(&mut controller, rows), experiment);
                let mut recording = recording.map_err(|error| experiment.with_progress(error))?;
                recording.notes.extend(controller.clamping_note());
                Ok(recording)
            }
            Kind::Process(_) | Kind::Bench(_) => {
                Err(Error::invalid("this plant takes whole references, so no control law can run around it")
                    .hint("give it a signal, or use a process that goes step by step"))
            }
            Kind::Script(_) | Kind::Other(_) => {
                self.close_loop(&mut controller, rows, start, experiment.stream)?;
                Ok(Recording { notes: Vec::from_iter(controller.clamping_note()), ..controller.into_log()?.into() })
            }
        }
    }

    /// The samples of a reference that may be sent outside: inside its limits, and from rest to rest at home.
    pub fn safe_samples(&self, reference: &Signal, limits: Option<&Limits>) -> Result<Vec<Vec<f64>>> {
        let samples = self.sample(reference)?;
        if let Some(limits) = limits {
            let checks = limits.check(reference).and(limits.check_rest(reference));
            checks.and(limits.check_samples(self.dt, &samples)).map_err(|error| error.context("nothing was sent"))?;
        }
        Ok(samples)
    }

    /// In words, the first output that passes its bound. `outputs` has one slice for each.
    fn breach<'a>(&self, outputs: impl Iterator<Item = &'a [f64]>, limits: Option<&Limits>) -> Result<Option<String>> {
        let Some(limits) = limits else { return Ok(None) };
        let mut bounded = outputs.zip(self.outputs()).zip(limits.outputs(self.outputs().len())?);
        Ok(bounded.find_map(|((values, name), bound)| {
            let (low, high) = stats::extent(values);
            let reached = if high > bound.high { high } else { Some(low).filter(|&low| low < bound.low)? };
            Some(format!("the measured `{name}` reached {}, past its bound {bound}", words::number(reached)))
        }))
    }
}

impl Experiment<'_> {
    /// Adds the uncertainty so far to a stop, so that the user can tell when to finish.
    fn with_progress(&self, error: Error) -> Error {
        if self.uncertainty.is_empty() {
            return error;
        }
        let figures: Vec<String> = self.uncertainty.iter().map(|&value| words::number(value)).collect();
        let progress = format!("The model's uncertainty after each episode so far: {}", figures.join(", "));
        let hint = error.hint.as_ref().map_or(progress.clone(), |hint| format!("{hint}\n{progress}"));
        error.hint(hint)
    }
}
