//! Steps a model one sample at a time, as a controller on a robot does.

use super::Stepper;
use crate::learn::Model;
use crate::{Error, Result, words};

/// What a step reports beside its outputs. Where several apply, the last in this list is given.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    /// Nothing to report.
    Fine,
    /// A value or velocity limit changed an output.
    Clamped,
    /// A feature lies outside the training data.
    OutsideData,
    /// An input or a prediction is not finite. The outputs hold their last values.
    BadInput,
}

/// One run of a model, which begins at rest.
pub struct Runner<'m> {
    stepper: Stepper<'m, 1>,
    /// Each given column's number and newest shift.
    given: Vec<(usize, i32)>,
    oldest: i32,
    outputs: Vec<f64>,
}

impl Model {
    /// Begins a run at rest.
    pub fn runner(&self) -> Result<Runner<'_>> {
        let mut stepper = Stepper::new(self, 1)?;
        let given = self.layout.given().into_iter().map(|(name, newest)| (self.layout.column_number(name), newest));
        let outputs = stepper.written().as_flattened().to_vec();
        Ok(Runner { stepper, given: given.collect(), oldest: self.layout.reach().0, outputs })
    }
}

impl Runner<'_> {
    /// One step. `given` holds samples of each column that [`Layout::given`](crate::learn::Layout::given) lists,
    /// oldest first and ending at the newest shift that it names. Earlier samples are remembered, so the newest alone
    /// is enough once a preview has been given whole.
    pub fn step(&mut self, given: &[&[f64]]) -> Result<Status> {
        if given.len() != self.given.len() || given.iter().any(|samples| samples.is_empty()) {
            let wanted = words::count(self.given.len(), "column");
            return Err(Error::invalid(format!("a step of this model takes at least one sample each of {wanted}")));
        }
        if given.iter().any(|samples| samples.iter().any(|sample| !sample.is_finite())) {
            return Ok(Status::BadInput);
        }
        for (samples, &(column, newest)) in given.iter().zip(&self.given) {
            for (shift, &sample) in (self.oldest..=newest).rev().zip(samples.iter().rev()) {
                *self.stepper.sample(column, shift) = [sample];
            }
        }
        let (clamped, outside) = (self.stepper.clamped, self.stepper.outside);
        self.stepper.step()?;
        if self.stepper.written().iter().any(|[value]| !value.is_finite()) {
            return Ok(Status::BadInput);
        }
        self.outputs.copy_from_slice(self.stepper.written().as_flattened());
        Ok(match (self.stepper.outside != outside, self.stepper.clamped != clamped) {
            (true, _) => Status::OutsideData,
            (false, true) => Status::Clamped,
            (false, false) => Status::Fine,
        })
    }

    /// The columns that the last step produced: a plant's next outputs, or the reference to send.
    pub fn outputs(&self) -> &[f64] {
        &self.outputs
    }
}
