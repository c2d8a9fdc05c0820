//! Rollouts of dynamics that are on a tape.

use std::ops::Range;

use super::Rollouts;
use crate::math::Random;
use crate::script::{Builder, Draw, LANES, Machine, Reg, Tape};
use crate::{Error, Result};

/// Dynamics as two tapes. Both give the measured columns, then whether the episode ends, then the state.
#[derive(Debug)]
pub(super) struct Compiled {
    /// Reads a state.
    observe: Tape,
    /// Reads a state, the inputs and the draws, and observes the state one substep later.
    advance: Tape,
    states: usize,
    inputs: usize,
    draws: Vec<Draw>,
    substeps: usize,
}

/// Where a rollout stopped being finite.
pub(super) struct Failure {
    /// How many steps had gone well; `None` if the start could not be observed.
    pub step: Option<usize>,
    pub state: Vec<f64>,
    pub input: Vec<f64>,
    pub draws: Vec<(Draw, f64)>,
}

/// Turns a failure into words.
pub(super) type Explain<'a> = Box<dyn Fn(Failure) -> Error + 'a>;

impl Compiled {
    /// `advance` maps the slots (state, inputs, draws) to the next state. `observe` maps a state to the measured
    /// columns and the end flag.
    pub fn new(advance: &Tape, observe: &Tape, inputs: usize, draws: Vec<Draw>, substeps: usize) -> Self {
        let states = advance.outputs().len();
        let mut tape = Builder::default();
        let slots: Vec<Reg> = (0..states + inputs + draws.len()).map(|slot| tape.input(slot)).collect();
        let next = tape.inline(advance, &slots);
        let mut observed = |state: &[Reg]| {
            let values = [&tape.inline(observe, state), state].concat();
            tape.finish(&values)
        };
        Self { observe: observed(&slots[..states]), advance: observed(&next), states, inputs, draws, substeps }
    }

    pub fn rollouts<'a>(
        &'a self,
        starts: &[Vec<f64>],
        noise: Option<Vec<Random>>,
        explain: Explain<'a>,
    ) -> Result<Box<dyn Rollouts + 'a>> {
        Ok(match starts.len() {
            1 => Box::new(Lanes::<1>::new(self, starts, noise, explain)?),
            _ => Box::new(Lanes::<LANES>::new(self, starts, noise, explain)?),
        })
    }
}

/// Rollouts in groups of `W`.
struct Lanes<'a, const W: usize> {
    code: &'a Compiled,
    machine: Machine<'a, W>,
    lanes: usize,
    /// The tape's outputs now.
    values: Vec<f64>,
    /// Where they are written during a step, so that the state before it outlives a failure.
    next: Vec<f64>,
    /// The channel at which the state begins.
    state: usize,
    noise: Vec<Random>,
    steps: usize,
    explain: Explain<'a>,
}

impl<'a, const W: usize> Lanes<'a, W> {
    fn new(code: &'a Compiled, starts: &[Vec<f64>], noise: Option<Vec<Random>>, explain: Explain<'a>) -> Result<Self> {
        let (lanes, channels) = (starts.len(), code.observe.outputs().len());
        let (mut values, mut row) = (vec![0.0; channels * lanes], vec![0.0; channels]);
        let mut observer = code.observe.machine();
        for (lane, start) in starts.iter().enumerate() {
            observer.run(start, &mut row)?;
            if row.iter().any(|value| !value.is_finite()) {
                return Err(explain(Failure { step: None, state: start.clone(), input: vec![], draws: vec![] }));
            }
            row.iter().enumerate().for_each(|(channel, &value)| values[channel * lanes + lane] = value);
        }
        Ok(Self {
            code,
            machine: Machine::new(&code.advance, code.states + code.inputs + code.draws.len()),
            lanes,
            next: values.clone(),
            values,
            state: channels - code.states,
            noise: noise.unwrap_or_default(),
            steps: 0,
            explain,
        })
    }

    /// One step, where `input(channel, lane)` gives the inputs.
    #[inline(always)]
    fn advance(&mut self, input: impl Fn(usize, usize) -> f64) -> Result<()> {
        let (code, lanes) = (self.code, if W == 1 { 1 } else { self.lanes });
        for first in (0..lanes.div_ceil(W)).map(|group| group * W) {
            let width = W.min(lanes - first);
            let (inputs, draws) = self.machine.slots_mut()[code.states..].split_at_mut(code.inputs);
            for (channel, slot) in inputs.iter_mut().enumerate() {
                (0..width).for_each(|lane| slot[lane] = input(channel, first + lane));
            }
            for (slot, draw) in draws.iter_mut().zip(&code.draws) {
                (0..width).for_each(|lane| slot[lane] = draw.take(self.noise.get_mut(first + lane)));
            }
            let mut finite = true;
            for substep in 0..code.substeps {
                let from = if substep == 0 { &self.values } else { &self.next };
                for (slot, state) in
                    self.machine.slots_mut().iter_mut().zip(from[self.state * lanes..].chunks_exact(lanes))
                {
                    slot[..width].copy_from_slice(&state[first..first + width]);
                }
                self.machine.evaluate(width)?;
                finite = true;
                for (results, next) in self.machine.outputs().zip(self.next.chunks_exact_mut(lanes)) {
                    next[first..first + width].copy_from_slice(&results[..width]);
                    results[..width].iter().for_each(|result| finite &= result.is_finite());
                }
            }
            if !finite {
                return Err(self.failure(first));
            }
        }
        std::mem::swap(&mut self.values, &mut self.next);
        self.steps += 1;
        Ok(())
    }

    /// The error of the first lane from `first` on that is no longer finite.
    #[cold]
    fn failure(&mut self, first: usize) -> Error {
        let of_lane = |values: &[f64], lane: usize| -> Vec<f64> {
            values.chunks_exact(self.lanes).map(|channel| channel[lane]).collect()
        };
        let broken = |&lane: &usize| of_lane(&self.next, lane).iter().any(|value| !value.is_finite());
        let lane = (first..self.lanes).find(broken).unwrap_or(first);
        let state = of_lane(&self.values, lane).split_off(self.state);
        let mut input: Vec<f64> =
            self.machine.slots_mut()[state.len()..].iter().map(|slot| slot[lane - first]).collect();
        let draws = self.code.draws.iter().copied().zip(input.split_off(self.code.inputs)).collect();
        (self.explain)(Failure { step: Some(self.steps), state, input, draws })
    }
}

impl<const W: usize> Rollouts for Lanes<'_, W> {
    fn values(&self) -> &[f64] {
        &self.values
    }

    fn step(&mut self, inputs: &[f64]) -> Result<()> {
        let lanes = self.lanes;
        self.advance(|channel, lane| inputs[channel * lanes + lane])
    }

    fn ended(&self, lane: usize) -> bool {
        self.values[(self.state - 1) * self.lanes + lane] != 0.0
    }

    fn run(&mut self, inputs: &[Vec<f64>], rows: Range<usize>, columns: &mut [Vec<f64>]) -> Result<()> {
        for row in rows.clone() {
            columns.iter_mut().zip(&self.values).for_each(|(column, &value)| column.push(value));
            if self.ended(0) || row + 1 == rows.end {
                break;
            }
            self.advance(|channel, _| inputs[channel][row])?;
        }
        Ok(())
    }
}
