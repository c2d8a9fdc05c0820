//! Tracking on an outside plant: each signal is one trial, scored on what was measured.

use super::{Follower, Job, Tracking, reordered};
use crate::math::Stream;
use crate::plant::{Pilot, Recording, Trial, Tried};
use crate::signal::Signal;
use crate::{Error, Result, words};

/// How many samples a recording may lack at either end.
const SLACK: usize = 2;

/// A follower of one signal, one step at a time.
struct Steering<'a> {
    follower: Follower<'a, 1>,
    signal: &'a Signal,
    step: usize,
}

impl Pilot for Steering<'_> {
    /// What the model would send first, if the machine rested at the first desired sample already.
    fn start(&mut self, measured: &[f64]) -> Result<Option<Vec<f64>>> {
        let mut arrived = measured.to_vec();
        arrived.iter_mut().zip(&self.follower.desired[0]).for_each(|(output, desired)| *output = desired[0]);
        Steering::new(self.follower.job, self.signal, false)?.steer(&arrived).map(Some)
    }

    fn steer(&mut self, measured: &[f64]) -> Result<Vec<f64>> {
        let mut inputs = vec![0.0; self.follower.job.plant.inputs().len()];
        self.follower.reference(self.step, measured, &mut inputs)?;
        self.step += 1;
        Ok(inputs)
    }
}

impl<'a> Steering<'a> {
    fn new(job: &'a Job<'a>, signal: &'a Signal, keep_trace: bool) -> Result<Self> {
        Ok(Self { follower: Follower::new(job, std::slice::from_ref(signal), keep_trace.into())?, signal, step: 0 })
    }
}

impl Job<'_> {
    pub(super) fn try_outside(&self, signal: &Signal, stream: Stream, keep_trace: bool) -> Result<Tracking> {
        let (dt, length) = (self.plant.dt(), signal.steps(self.plant.dt()));
        let (mut steering, desired) = (Steering::new(self, signal, keep_trace)?, signal.sample(dt, length)?);
        let limits = match self.model {
            Some(model) => model.kept_limits().map(|limits| reordered(&limits, &self.wiring.inputs)).transpose()?,
            None => self.options.limits.cloned(),
        };
        let trial = Trial { desired: &desired, limits: limits.as_ref(), settle: self.settling, stream };
        let Tried { recording: Recording { log, notes, first_sample }, sent, clamped } = if !self.wiring.has_feedback()
        {
            let rows = (0..length).map(|_| steering.steer(&[])).collect::<Result<Vec<_>>>()?;
            let column = |input: usize| rows.iter().map(|row| row[input]).collect();
            self.plant.trial(&Vec::from_iter((0..rows[0].len()).map(column)), &trial)?
        } else {
            self.plant.trial_under(&mut steering, &trial)?
        };

        let (rows, mut follower) = (log.rows(), steering.follower);
        if rows == 0 || first_sample > self.settling + SLACK || first_sample + rows + SLACK < length {
            let [from, to, whole] =
                [first_sample, first_sample + rows, length].map(|step| words::number(step as f64 * dt));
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
        let mut tracking = follower.finish()?;
        if let Some(trace) = tracking.traces.first_mut() {
            trace.reference = sent;
        }
        Ok(Tracking { notes, clamped: tracking.clamped.max(clamped), ..tracking })
    }
}
