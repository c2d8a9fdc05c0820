//! Trials: runs on an outside plant that only judge a model.
//!
//! A campaign learns from whatever ran, but a trial is worthless unless it answers exactly the reference that is asked
//! for. So trials are kept apart, in `trials/`, and are found by their reference and not by their place in the run.

use std::ops::Range;

use super::folder::{Folder, LOG, REFERENCE};
use super::gate::{Feed, Gate, Pilot};
use super::process::Place;
use super::{Recording, bench};
use crate::math::Stream;
use crate::plant::{Kind, Plant};
use crate::signal::Limits;
use crate::{Error, Result};

/// The circumstances of one trial.
#[derive(Debug, Clone, Copy)]
pub struct Trial<'a> {
    /// What the outputs are to do: a column for each, with a row for each set point.
    pub desired: &'a [Vec<f64>],
    /// What is kept on the way there and back as well. Only a simulator may go without.
    pub limits: Option<&'a Limits>,
    /// The least samples of rest after a lead-in.
    pub settle: usize,
    /// For a process's seed.
    pub stream: Stream,
}

/// The part of a trial that is scored: without its lead-in and its way back.
#[derive(Debug, Clone)]
pub struct Tried {
    /// What was measured, up to the first gap.
    pub recording: Recording,
    /// What was sent, with a column for each input.
    pub sent: Vec<Vec<f64>>,
    /// The rows at which a limit changed the set points.
    pub clamped: usize,
}

/// Set points that are known beforehand.
struct Playback<'a> {
    columns: &'a [Vec<f64>],
    row: usize,
}

/// A pilot, and what was sent for it.
struct Witnessed<'a> {
    pilot: &'a mut dyn Pilot,
    sent: Vec<Vec<f64>>,
}

impl Plant {
    /// Tries a column of set points for each input on an outside plant, unless it has answered these very ones.
    pub fn trial(&self, set_points: &[Vec<f64>], trial: &Trial) -> Result<Tried> {
        let (gate, mut playback) = (Gate::new(self, trial.limits)?, Playback { columns: set_points, row: 0 });
        let mut passage = gate.escort_trial(&mut playback, trial.desired, trial.settle)?;
        let reference = gate.admit_passage(&mut passage)?;
        let scored = passage.piloted.clone();
        let recording = match &self.kind {
            Kind::Process(process) => {
                process.run(self, &gate, Feed::Whole(&reference), Place::Trial(scored.end), trial.stream)
            }
            Kind::Bench(bench) => bench::trial(self, bench, &gate, &reference, scored.end),
            Kind::Script(_) | Kind::Other(_) => {
                self.record_samples(reference.samples().to_vec(), None, trial.stream).map(Recording::from)
            }
        }?;
        let sent = reference.samples().iter().map(|column| column[scored.clone()].to_vec()).collect();
        Ok(Tried { recording: recording.part(scored)?, sent, clamped: passage.clamped })
    }

    /// Like [`Plant::trial`], where `pilot` chooses the set points from what is measured.
    pub fn trial_under(&self, pilot: &mut dyn Pilot, trial: &Trial) -> Result<Tried> {
        let Some(process) = self.step_by_step() else {
            return Err(Error::invalid("this model reads measurements, but the plant takes whole references").hint(
                "use a model that reads only the desired output, as `learn_inverse` gives by default; \
                 or a process that goes step by step",
            ));
        };
        let gate = Gate::new(self, trial.limits)?;
        let mut witnessed = Witnessed { pilot, sent: vec![Vec::new(); self.inputs().len()] };
        let mut passage = gate.escort_trial(&mut witnessed, trial.desired, trial.settle)?;
        let place = Place::Trial(passage.piloted.end);
        let recording = process.run(self, &gate, Feed::Live(&mut passage), place, trial.stream)?;
        let (recording, clamped) = (recording.part(passage.piloted.clone())?, passage.clamped);
        Ok(Tried { recording, clamped, sent: witnessed.sent })
    }
}

impl Recording {
    /// The rows of its first episode that answer these samples of the reference, which are counted anew.
    fn part(self, samples: Range<usize>) -> Result<Self> {
        let rows = self.log.episodes().next().map_or(0, |episode| episode.len());
        let row = |sample: usize| sample.saturating_sub(self.first_sample).min(rows);
        let log = self.log.take(std::iter::once(row(samples.start)..row(samples.end)))?;
        Ok(Self { log, notes: self.notes, first_sample: self.first_sample.saturating_sub(samples.start) })
    }
}

impl Playback<'_> {
    fn now(&self) -> Result<Vec<f64>> {
        let row: Option<_> = self.columns.iter().map(|column| column.get(self.row).copied()).collect();
        row.ok_or_else(|| Error::invalid("a trial has fewer set points than desired outputs"))
    }
}

impl Pilot for Playback<'_> {
    fn start(&mut self, _: &[f64]) -> Result<Option<Vec<f64>>> {
        self.now().map(Some)
    }

    fn steer(&mut self, _: &[f64]) -> Result<Vec<f64>> {
        self.now().inspect(|_| self.row += 1)
    }
}

impl Pilot for Witnessed<'_> {
    fn start(&mut self, measured: &[f64]) -> Result<Option<Vec<f64>>> {
        self.pilot.start(measured)
    }

    fn steer(&mut self, measured: &[f64]) -> Result<Vec<f64>> {
        self.pilot.steer(measured)
    }

    fn sent(&mut self, inputs: &[f64]) {
        self.sent.iter_mut().zip(inputs).for_each(|(column, &input)| column.push(input));
        self.pilot.sent(inputs);
    }

    fn restart(&mut self) {
        self.pilot.restart();
    }
}

impl Folder {
    pub fn trials(&self) -> Self {
        Self(self.0.join("trials"))
    }

    /// The number of the stored trial with these samples, or else the first after all that are taken. Once a trial is
    /// recorded, only the rows up to `scored` have to be the same, whichever way it went back.
    pub fn number_for(&self, plant: &Plant, samples: Option<&[Vec<f64>]>, scored: usize) -> usize {
        let references = self.numbers(REFERENCE);
        let has_samples = |&&number: &&usize| {
            let Some((samples, stored)) = samples.and_then(|ours| Some((ours, self.reference(plant, number).ok()?)))
            else {
                return false;
            };
            let begins_alike = || stored.iter().zip(samples).all(|(stored, ours)| stored.starts_with(&ours[..scored]));
            stored == samples || (self.has(number, LOG) && begins_alike())
        };
        let last = references.last().copied().max(self.numbers(LOG).pop());
        references.iter().find(has_samples).copied().unwrap_or(last.unwrap_or(0).saturating_add(1))
    }
}
