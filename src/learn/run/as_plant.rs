//! A forward model as a plant.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::{Status, Step, Stepper};
use crate::data::Roles;
use crate::learn::Model;
use crate::math::Random;
use crate::plant::{Dynamics, Plant, Rollouts};
use crate::script::LANES;
use crate::{Error, Result};

impl Model {
    /// The plant whose inputs are the columns that the model is given and whose outputs are those that it predicts.
    /// It starts at rest.
    pub fn as_plant(&self) -> Result<Plant> {
        let writes = &self.layout.steppable()?.writes;
        let next = writes.iter().map(|write| write.shift).min().unwrap_or(0);
        if let Some((name, _)) = self.layout.read_only().into_iter().find(|&(_, newest)| newest >= next) {
            return Err(Error::invalid(format!("this model cannot be a plant: its outputs answer `{name}` at once"))
                .hint(
                    "a plant is a forward model whose inputs act after a sample: fit or identify it with `delay: 1`",
                ));
        }
        let inputs: Vec<String> = self.layout.read_only().into_iter().map(|(name, _)| name.into()).collect();
        let outputs: Vec<String> = writes.iter().map(|write| write.column.clone()).collect();
        let fresh = inputs.iter().map(|name| (self.layout.column_number(name), next - 1..=next - 1)).collect();
        let dynamics = Learned { model: self.clone(), step: Step::guarded(self)?.into(), next, fresh };
        let roles = Roles { inputs, states: outputs.clone(), outputs };
        Plant::simulated(self.dt.unwrap_or(1.0), roles, Arc::new(dynamics))
    }
}

#[derive(Debug)]
struct Learned {
    model: Model,
    step: Arc<Step>,
    /// The shift at which a step yields the plant's next row.
    next: i32,
    /// The inputs' columns, with the shift of the plant's present row.
    fresh: Vec<(usize, RangeInclusive<i32>)>,
}

impl Dynamics for Learned {
    fn rollouts(&self, starts: &[Vec<f64>], _: Option<Vec<Random>>) -> Result<Box<dyn Rollouts + '_>> {
        Ok(match starts.len() {
            1 => Box::new(Running::<1>::new(self, 1)),
            lanes => Box::new(Running::<LANES>::new(self, lanes)),
        })
    }
}

struct Running<'a, const W: usize> {
    plant: &'a Learned,
    steppers: Vec<Stepper<'a, W>>,
    lanes: usize,
    values: Vec<f64>,
    steps: usize,
}

impl<'a, const W: usize> Running<'a, W> {
    fn new(plant: &'a Learned, lanes: usize) -> Self {
        let steppers = (0..lanes.div_ceil(W)).map(|_| Stepper::new(&plant.model, plant.step.clone(), lanes.min(W)));
        let at_rest =
            plant.step.pushes.iter().flat_map(|&(line, _)| std::iter::repeat_n(plant.step.lines[line], lanes));
        Self { plant, steppers: steppers.collect(), lanes, values: at_rest.collect(), steps: 0 }
    }
}

impl<const W: usize> Rollouts for Running<'_, W> {
    fn values(&self) -> &[f64] {
        &self.values
    }

    fn step(&mut self, inputs: &[f64]) -> Result<()> {
        self.steps += 1;
        for (stepper, first) in self.steppers.iter_mut().zip((0..).step_by(W)) {
            let count = W.min(self.lanes - first);
            let given =
                |input: usize, _| std::array::from_fn(|lane| inputs[input * self.lanes + first + lane.min(count - 1)]);
            stepper.step(&self.plant.fresh, Some(given), |_| ())?;
            if (0..count).any(|lane| stepper.status(lane) == Status::BadInput) {
                let message = format!("the model that serves as the plant is no longer finite at step {}", self.steps);
                return Err(Error::failed(message)
                    .hint("keep the inputs within its training data, or fit it with `horizon: \"free\"`"));
            }
            // "Now" has moved on, so the plant's present row is again one before the next.
            for (&(line, _), channel) in self.plant.step.pushes.iter().zip(self.values.chunks_mut(self.lanes)) {
                channel[first..][..count].copy_from_slice(&stepper.sample(line, self.plant.next - 1)[..count]);
            }
        }
        Ok(())
    }
}
