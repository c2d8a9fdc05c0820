//! Trials: runs on an outside plant that only judge a model.
//!
//! A campaign learns from whatever ran, but a trial is worthless unless it answers exactly the reference that is asked
//! for. So trials are kept apart, in `trials/`, and are found by their reference and not by their place in the run.

use super::folder::{Folder, LOG, REFERENCE};
use super::protocol::{Driver, Feedback};
use super::{Experiment, Recording, bench};
use crate::math::Stream;
use crate::plant::{Kind, Plant};
use crate::signal::Signal;
use crate::{Error, Result};

impl Plant {
    /// Sends one column of samples for each input to an outside plant, unless it has answered these very samples.
    pub fn trial(&self, samples: Vec<Vec<f64>>, stream: Stream) -> Result<Recording> {
        match &self.kind {
            Kind::Process(process) => process.trial(self, Driver::Reference(&samples), stream),
            Kind::Bench(folder) => {
                let trials = folder.trials();
                let number = trials.number_for(self, Some(&samples));
                let experiment = Experiment { number, stream, limits: None, uncertainty: &[] };
                bench::experiment(self, &trials, &Signal::from_samples(self.dt, samples)?, &experiment)
            }
            Kind::Script(_) | Kind::Other(_) => self.record_samples(samples, None, stream).map(Recording::from),
        }
    }

    /// Like [`Plant::trial`], where `feedback` chooses each input from the measured row until it gives none.
    pub fn trial_under(&self, feedback: Feedback, stream: Stream) -> Result<Recording> {
        match &self.kind {
            Kind::Process(process) if process.goes_step_by_step() => {
                process.trial(self, Driver::Feedback(feedback), stream)
            }
            _ => Err(Error::invalid("this model reads measurements, but the plant takes whole references").hint(
                "use a model that reads only the desired output, as `learn_inverse` gives by default; \
                 or a process that goes step by step",
            )),
        }
    }
}

impl Folder {
    pub fn trials(&self) -> Self {
        Self(self.0.join("trials"))
    }

    /// The number of the stored reference with these samples, or else the first after all that are taken.
    pub fn number_for(&self, plant: &Plant, samples: Option<&[Vec<f64>]>) -> usize {
        let references = self.numbers(REFERENCE);
        let has_samples = |&&number: &&usize| {
            samples.is_some_and(|samples| self.reference(plant, number).is_ok_and(|stored| stored == samples))
        };
        let last = references.last().copied().max(self.numbers(LOG).pop());
        references.iter().find(has_samples).copied().unwrap_or(last.unwrap_or(0).saturating_add(1))
    }
}
