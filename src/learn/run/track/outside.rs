//! Tracking on an outside plant: each signal is one trial, scored on what was measured.

use super::{Follower, Job, Tracking};
use crate::math::Stream;
use crate::plant::Recording;
use crate::signal::Signal;
use crate::{Error, Result, words};

/// How many samples a recording may lack at either end.
const SLACK: usize = 2;

impl Job<'_> {
    pub(super) fn try_outside(&self, signal: &Signal, stream: Stream, keep_trace: bool) -> Result<Tracking> {
        let (signals, length) = (std::slice::from_ref(signal), signal.steps(self.plant.dt()));
        let mut follower = Follower::<1>::new(self, signals, keep_trace.into())?;
        let (mut sent, mut way_back) = (Vec::<Vec<f64>>::new(), None);
        let mut next_input = |measured: &[f64]| {
            if sent.len() == length {
                return Ok(way_back.get_or_insert_with(|| self.way_back(&sent).into_iter()).next());
            }
            let mut input = vec![0.0; self.plant.inputs().len()];
            follower.reference(sent.len(), measured, &mut input)?;
            if input.iter().any(|value| !value.is_finite()) {
                return Err(Error::failed("the model's reference is not finite, so it was not sent")
                    .hint("try the model on a simulated plant first"));
            }
            sent.push(input.clone());
            Ok(Some(input))
        };
        let Recording { log, notes, first_sample } = if !self.wiring.measured.is_empty() {
            self.plant.trial_under(&mut next_input, stream)?
        } else {
            let rows: Vec<Vec<f64>> = std::iter::from_fn(|| next_input(&[]).transpose()).collect::<Result<_>>()?;
            let samples = (0..rows[0].len()).map(|input| rows.iter().map(|row| row[input]).collect()).collect();
            self.plant.trial(samples, stream)?
        };

        let rows = log.episodes().next().map_or(0, |episode| episode.len());
        if first_sample > self.settling + SLACK || first_sample + rows + SLACK < length {
            let [from, to, whole] =
                [first_sample, first_sample + rows, length].map(|step| words::number(step as f64 * self.plant.dt()));
            return Err(Error::failed(format!(
                "the trial's recording covers {from} to {to} s of the signal's {whole} s"
            ))
            .hint("tracking is scored on the whole signal: move the recording out of `trials/` and run it again"));
        }
        let outputs = self.plant.outputs().iter().map(|name| log.column(name)).collect::<Result<Vec<_>>>()?;
        for step in 0..length {
            let row = step.saturating_sub(first_sample).min(rows - 1);
            follower.observe(step, &outputs.iter().map(|column| column[row]).collect::<Vec<_>>());
        }
        Ok(Tracking { notes, ..follower.finish()? })
    }

    /// Rows that lead from the last of `sent` back to home, or else to the first, no faster than `sent` ever moved.
    /// Without them the next reference would begin with a jump.
    fn way_back(&self, sent: &[Vec<f64>]) -> Vec<Vec<f64>> {
        /// The steepest slope of 3s² − 2s³.
        const PEAK: f64 = 1.5;
        let last = &sent[sent.len() - 1];
        let limits = |input: usize| self.model?.limits.get(self.wiring.inputs[input]);
        let home: Vec<f64> =
            (0..last.len()).map(|input| limits(input).map_or(sent[0][input], |limits| limits.home)).collect();
        let steps_for = |input: usize| {
            let path = || std::iter::once(home[input]).chain(sent.iter().map(|row| row[input]));
            let fastest = path().zip(path().skip(1)).map(|(from, to)| (to - from).abs()).fold(0.0, f64::max);
            if fastest > 0.0 { (PEAK * (last[input] - home[input]).abs() / fastest).ceil() as usize } else { 0 }
        };
        let steps = (0..last.len()).map(steps_for).max().unwrap_or(0);
        let row = |step: usize| {
            let left = 1.0 - step as f64 / steps as f64;
            last.iter().zip(&home).map(|(last, home)| home + (last - home) * left * left * (3.0 - 2.0 * left)).collect()
        };
        (1..=steps).map(row).collect()
    }
}
