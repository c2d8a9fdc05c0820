//! Steps a model one sample at a time, as a controller on a robot does.

use std::ops::RangeInclusive;

use super::{Status, Step, Stepper};
use crate::learn::Model;
use crate::{Error, Result, words};

/// One run of a model.
pub struct Runner<'m> {
    stepper: Stepper<'m, 1>,
    /// Each given column's number, with the shifts that the last step took of it.
    fresh: Vec<(usize, RangeInclusive<i32>)>,
    lookahead: i32,
    oldest: i32,
}

impl Model {
    /// Begins a run. An inverse takes the machine to be at rest at the first desired sample, and a forward model rests
    /// where its log began.
    pub fn runner(&self) -> Result<Runner<'_>> {
        let layout = &self.layout;
        let fresh = layout.read_only().into_iter().map(|(name, newest)| (layout.column_number(name), newest..=newest));
        let stepper = Stepper::new(self, Step::guarded(self)?.into(), 1);
        Ok(Runner { stepper, fresh: fresh.collect(), lookahead: layout.lookahead as i32, oldest: layout.reach().0 })
    }

    /// Begins a run on a machine that holds these set points now. The outputs move on from them within the limits.
    pub fn runner_from(&self, set_points: &[f64]) -> Result<Runner<'_>> {
        let mut runner = self.runner()?;
        if set_points.len() != runner.outputs().len() || set_points.iter().any(|value| !value.is_finite()) {
            let wanted = words::count(runner.outputs().len(), "finite set point");
            return Err(Error::invalid(format!("a run of this model starts from {wanted}")));
        }
        runner.stepper.hold(set_points);
        Ok(runner)
    }
}

impl Runner<'_> {
    /// One step. `given` holds samples of each column that [`Layout::given`](crate::learn::Layout::given) lists,
    /// oldest first and ending at the newest shift that it names. Earlier samples are remembered, so the newest alone
    /// is enough once a preview has been given whole.
    pub fn step(&mut self, given: &[&[f64]]) -> Result<Status> {
        if given.len() != self.fresh.len() || given.iter().any(|samples| samples.is_empty()) {
            let wanted = words::count(self.fresh.len(), "column");
            return Err(Error::invalid(format!("a step of this model takes at least one sample each of {wanted}")));
        }
        for ((_, shifts), samples) in self.fresh.iter_mut().zip(given) {
            // With a lookahead, the samples before the prediction's own time have been used already.
            let (newest, count) = (*shifts.end(), samples.len().min(i32::MAX as usize) as i32);
            *shifts = (newest - (count - 1)).max(if self.lookahead > 0 { newest.min(0) } else { self.oldest })..=newest;
        }
        let sample = |column: usize, shift: i32| {
            let age = self.fresh[column].1.end() + self.lookahead - shift;
            [given[column][(given[column].len() - 1).saturating_sub(age as usize)]]
        };
        let is_finite = given.iter().all(|samples| samples.iter().all(|sample| sample.is_finite()));
        self.stepper.step(&self.fresh, is_finite.then_some(sample), |_| ())?;
        Ok(self.stepper.status(0))
    }

    /// The columns that the last step produced: a plant's next outputs, or the reference to send.
    pub fn outputs(&self) -> &[f64] {
        self.stepper.outputs().as_flattened()
    }
}
