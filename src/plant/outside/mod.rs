//! Plants outside the program: a bench that the user runs by hand, and a child process. Their experiments are effects.

mod alignment;
mod archive;
mod bench;
mod child;
mod evidence;
mod folder;
mod gate;
mod interrupt;
mod lock;
mod manifest;
mod process;
mod protocol;
mod screening;
mod stop;
mod trial;

pub(super) use bench::Bench;
pub use gate::Pilot;
pub use interrupt::interrupt;
pub(super) use process::Process;
pub use process::ProcessOptions;
pub use trial::{Trial, Tried};

use self::gate::{Feed, Gate};
use self::process::Place;
use super::law::{self, Controller};
use super::{Kind, Plant};
use crate::data::Log;
use crate::math::Stream;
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
    /// What an outside plant's reference has to keep, and the bounds on its outputs. Only a simulator may go without.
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
        let (gate, place) = (|| Gate::new(self, experiment.limits), Place::Experiment(experiment.number));
        let recording = match &self.kind {
            Kind::Bench(bench) => bench::experiment(self, bench, &gate()?, reference, experiment.number),
            Kind::Process(process) => gate().and_then(|gate| {
                process.run(self, &gate, Feed::Whole(&gate.admit(reference)?), place, experiment.stream)
            }),
            _ => return self.record(reference, None, experiment.stream).map(Recording::from),
        };
        recording.map_err(|error| experiment.with_progress(error))
    }

    /// For an outside plant, what tells it from any other. Plants that share a folder number their experiments as one.
    pub fn identity(&self) -> Option<String> {
        match &self.kind {
            Kind::Bench(bench) => Some(bench.folder.identity()),
            Kind::Process(process) => Some(process.identity()),
            _ => None,
        }
    }

    /// Like [`Plant::experiment`], for `duration` seconds under `law`, a formula of the measured row and the time.
    /// What it sends keeps the limits, and an outside plant is led back home. Only a simulated plant takes a `start`.
    pub fn experiment_under(
        &self,
        law: &Formula,
        duration: f64,
        start: Option<&[f64]>,
        experiment: &Experiment,
    ) -> Result<Recording> {
        let rows = self.rows(duration)?;
        if !self.is_outside() {
            let mut controller = Controller::new(self, law)?;
            let clamped = self.close_loop(&mut controller, rows, start, experiment)?;
            return Ok(Recording {
                notes: Vec::from_iter(law::clamping_note(clamped)),
                ..controller.into_log()?.into()
            });
        }
        let Some(process) = self.step_by_step() else {
            return Err(Error::invalid("this plant takes whole references, so no control law can run around it")
                .hint("give it a signal, or use a process that goes step by step"));
        };
        let (gate, mut controller) = (Gate::new(self, experiment.limits)?, Controller::new(self, law)?);
        let (mut passage, place) = (gate.escort(&mut controller, rows)?, Place::Experiment(experiment.number));
        let recording = process.run(self, &gate, Feed::Live(&mut passage), place, experiment.stream);
        let Recording { mut log, mut notes, .. } = recording.map_err(|error| experiment.with_progress(error))?;
        if log.rows() > rows {
            log = log.take(std::iter::once(0..rows))?;
        }
        notes.extend(law::clamping_note(passage.clamped));
        Ok(Recording { notes, ..log.into() })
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
