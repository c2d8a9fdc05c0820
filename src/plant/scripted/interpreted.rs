//! Runs a plant's script in the Rhai interpreter. The tape's failures are replayed here, to find their line.

use super::Scripted;
use crate::math::Random;
use crate::plant::compiled::Failure;
use crate::plant::{Rollouts, named_values};
use crate::script::{Draws, Entry, Returned, Returns};
use crate::{Error, Result};

struct Interpreted<'a> {
    plant: &'a Scripted,
    lanes: Vec<(Vec<f64>, Draws)>,
    /// The measured columns and the end flag.
    values: Vec<f64>,
    steps: usize,
}

impl Scripted {
    pub(super) fn interpret_init(&self, random: Option<Random>) -> Result<Vec<f64>> {
        let states = &self.description.states;
        if !self.has("init") {
            return Ok(vec![0.0; states.len()]);
        }
        let entry = Entry { name: "init", returns: Returns::Numbers(states) };
        let returned = self.script.call(entry, &[], &self.parameters, Some(&mut Draws::new(random)))?;
        self.finite(entry, states, returned)
    }

    pub(super) fn interpreted_rollouts(
        &self,
        starts: &[Vec<f64>],
        noise: Option<Vec<Random>>,
    ) -> Result<Box<dyn Rollouts + '_>> {
        let mut noise = noise.into_iter().flatten();
        let lanes = starts.iter().map(|start| (start.clone(), Draws::new(noise.next()))).collect();
        let values = vec![0.0; (self.computed.len() + self.observed.len() + 1) * starts.len()];
        let mut rollouts = Interpreted { plant: self, lanes, values, steps: 0 };
        for (lane, start) in starts.iter().enumerate() {
            rollouts.show(lane, &self.observe_start(start)?);
        }
        Ok(Box::new(rollouts))
    }

    pub(super) fn explain(&self, failure: Failure) -> Error {
        let Failure { step, state, input, draws } = failure;
        let replayed = match step {
            Some(step) => self.advance(step, &state, &input, &mut Draws::replay(&draws)).map(drop),
            None => self.observe_start(&state).map(drop),
        };
        replayed.err().unwrap_or_else(|| Error::failed("the plant's state stops being finite"))
    }

    /// The next state, and what is observed of it.
    fn advance(&self, step: usize, state: &[f64], input: &[f64], draws: &mut Draws) -> Result<(Vec<f64>, Vec<f64>)> {
        let mut attempt = || {
            let mut next = Returned { numbers: state.to_vec(), breakdown: None };
            for _ in 0..self.substeps {
                next.numbers = self.substep(&next.numbers, |state| {
                    draws.rewind();
                    let returned = self.script.call(self.motion(), &[state, input], &self.parameters, Some(draws))?;
                    next.breakdown = next.breakdown.take().or(returned.breakdown);
                    Ok(returned.numbers)
                })?;
            }
            let next = self.finite(self.motion(), &self.description.states, next)?;
            self.observe(&next).map(|observed| (next, observed))
        };
        let (states, inputs) = (&self.description.states, &self.description.inputs);
        attempt().map_err(|error| {
            error.context(format_args!(
                "at step {step}, with {} and {}",
                named_values(states, state),
                named_values(inputs, input)
            ))
        })
    }

    fn observe_start(&self, state: &[f64]) -> Result<Vec<f64>> {
        let states = &self.description.states;
        self.observe(state)
            .map_err(|error| error.context(format_args!("at the start, with {}", named_values(states, state))))
    }

    fn observe(&self, state: &[f64]) -> Result<Vec<f64>> {
        let mut results = Vec::new();
        for entry in self.observers() {
            let returned = self.script.call(entry, &[state], &self.parameters, None)?;
            results.extend(self.finite(entry, &self.computed, returned)?);
        }
        Ok(self.arrange(results, state, 0.0))
    }

    fn finite(&self, entry: Entry, names: &[String], returned: Returned) -> Result<Vec<f64>> {
        let Some((name, value)) = names.iter().zip(&returned.numbers).find(|(_, value)| !value.is_finite()) else {
            return Ok(returned.numbers);
        };
        let hint = match entry.name {
            "derivative" => {
                "guard the operation; if the state blew up although the plant is stable, raise `substeps` in `describe`"
            }
            _ => "guard the operation; if the state blew up, the plant or the loop around it is unstable",
        };
        let error = |cause: &str| Error::failed(format!("`{name}` is no longer finite but {value}{cause}")).hint(hint);
        Err(match returned.breakdown {
            Some((operation, position)) => self.script.at(error(&format!(", because {operation}")), position),
            None => self.script.at_result(error(""), entry.name),
        })
    }
}

impl Interpreted<'_> {
    fn show(&mut self, lane: usize, observed: &[f64]) {
        let slots = self.values.iter_mut().skip(lane).step_by(self.lanes.len());
        slots.zip(observed).for_each(|(slot, &value)| *slot = value);
    }
}

impl Rollouts for Interpreted<'_> {
    fn values(&self) -> &[f64] {
        &self.values
    }

    fn step(&mut self, inputs: &[f64]) -> Result<()> {
        for lane in 0..self.lanes.len() {
            let input: Vec<f64> = inputs.iter().skip(lane).step_by(self.lanes.len()).copied().collect();
            let (state, draws) = &mut self.lanes[lane];
            draws.forget();
            let observed;
            (*state, observed) = self.plant.advance(self.steps, state, &input, draws)?;
            self.show(lane, &observed);
        }
        self.steps += 1;
        Ok(())
    }

    fn ended(&self, lane: usize) -> bool {
        self.values[self.values.len() - self.lanes.len() + lane] != 0.0
    }
}
