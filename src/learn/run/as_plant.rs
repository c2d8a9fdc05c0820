//! A forward model as a plant.

use std::sync::Arc;

use super::Stepper;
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
        if let Some((name, _)) = self.layout.given().into_iter().find(|&(_, newest)| newest >= next) {
            return Err(Error::invalid(format!("this model cannot be a plant: its outputs answer `{name}` at once"))
                .hint(
                    "a plant is a forward model whose inputs act after a sample: fit or identify it with `delay: 1`",
                ));
        }
        let inputs: Vec<String> = self.layout.given().into_iter().map(|(name, _)| name.into()).collect();
        let outputs: Vec<String> = writes.iter().map(|write| write.column.clone()).collect();
        let numbers = |names: &[String]| names.iter().map(|name| self.layout.column_number(name)).collect();
        let dynamics = Learned { model: self.clone(), next, inputs: numbers(&inputs), outputs: numbers(&outputs) };
        let roles = Roles { inputs, states: outputs.clone(), outputs };
        Plant::simulated(self.dt.unwrap_or(1.0), roles, Arc::new(dynamics))
    }
}

#[derive(Debug)]
struct Learned {
    model: Model,
    /// The shift at which a step yields the plant's next row.
    next: i32,
    inputs: Vec<usize>,
    outputs: Vec<usize>,
}

impl Dynamics for Learned {
    fn rollouts(&self, starts: &[Vec<f64>], _: Option<Vec<Random>>) -> Result<Box<dyn Rollouts + '_>> {
        Ok(match starts.len() {
            1 => Box::new(Running::<1>::new(self, 1)?),
            lanes => Box::new(Running::<LANES>::new(self, lanes)?),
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
    fn new(plant: &'a Learned, lanes: usize) -> Result<Self> {
        let steppers =
            (0..lanes.div_ceil(W)).map(|_| Stepper::new(&plant.model, lanes.min(W))).collect::<Result<_>>()?;
        let at_rest = plant.outputs.iter().flat_map(|&column| std::iter::repeat_n(plant.model.rest[column], lanes));
        Ok(Self { plant, steppers, lanes, values: at_rest.collect(), steps: 0 })
    }
}

impl<const W: usize> Rollouts for Running<'_, W> {
    fn values(&self) -> &[f64] {
        &self.values
    }

    fn step(&mut self, inputs: &[f64]) -> Result<()> {
        // The plant's present row is one before the next, both before a step and, as "now" moves on, after it.
        let present = self.plant.next - 1;
        for (stepper, first) in self.steppers.iter_mut().zip((0..).step_by(W)) {
            let count = W.min(self.lanes - first);
            for (&column, channel) in self.plant.inputs.iter().zip(inputs.chunks(self.lanes)) {
                stepper.sample(column, present)[..count].copy_from_slice(&channel[first..][..count]);
            }
            stepper.step()?;
            for (&column, channel) in self.plant.outputs.iter().zip(self.values.chunks_mut(self.lanes)) {
                channel[first..][..count].copy_from_slice(&stepper.sample(column, present)[..count]);
            }
        }
        self.steps += 1;
        if self.values.iter().all(|value| value.is_finite()) {
            return Ok(());
        }
        Err(Error::failed(format!("the model that serves as the plant is no longer finite at step {}", self.steps))
            .hint("keep the inputs within its training data, or fit it with `horizon: \"free\"`"))
    }
}
