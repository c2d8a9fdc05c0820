//! Stochastic gradient descent and Adam in `f32`, as one in-place operation on the members' tensor.

use std::f64::consts::PI;
use std::ops::Range;

use candle_core::{CpuStorage, InplaceOp1, Layout};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::batches::Samples;
use super::pass::multiply;
use super::{Architecture, Pass, refuse};
use crate::Result;
use crate::caps::Cap;
use crate::math::kernel::{Aligned, USUAL, chunks};
use crate::math::simd::{Real, vectorized};
use crate::math::{Random, Stream, View};

const STEPS: Cap = Cap { what: "training steps", most: 100_000_000, remedy: "take fewer steps" };
inventory::submit!(STEPS);
const BATCH: Cap = Cap { what: "rows in a batch", most: 10_000_000, remedy: "use a smaller batch" };
inventory::submit!(BATCH);

/// Training on the mean squared error of random batches.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Descent {
    /// How a gradient becomes a step.
    pub rule: Rule,
    /// How many steps to take.
    pub steps: usize,
    /// The rows in a step.
    pub batch: usize,
    /// The first learning rate. It falls along a cosine to a hundredth of this.
    pub rate: f64,
    /// Each step shrinks the parameters by this times the rate, apart from the gradient (as in AdamW).
    pub weight_decay: f64,
}

/// How a gradient becomes a step.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Rule {
    /// Along the gradient, plus this share of the last step.
    Sgd {
        /// From 0 up to 1.
        momentum: f64,
    },
    /// Adam, with β₁ = 0.9, β₂ = 0.999 and ε = 1e-8.
    Adam,
}

impl Default for Descent {
    fn default() -> Self {
        Self { rule: Rule::Adam, steps: 2000, batch: 64, rate: 0.01, weight_decay: 0.0 }
    }
}

impl Descent {
    /// Refuses settings that cannot train.
    pub fn check(&self) -> Result<()> {
        STEPS.check(self.steps as f64).map_err(|error| error.argument("steps"))?;
        BATCH.check(self.batch as f64).map_err(|error| error.argument("batch"))?;
        match *self {
            Self { steps: 0, .. } => refuse("steps", "at least 1"),
            Self { batch: 0, .. } => refuse("batch", "at least 1"),
            Self { rate, .. } if !(rate > 0.0 && rate.is_finite()) => refuse("rate", "above 0"),
            Self { rate, weight_decay, .. } if !(0.0..1.0).contains(&(rate * weight_decay)) => {
                refuse("weight_decay", "at least 0 and below 1 / rate")
            }
            Self { rule: Rule::Sgd { momentum }, .. } if !(0.0..1.0).contains(&momentum) => {
                refuse("momentum", "at least 0 and below 1")
            }
            _ => Ok(()),
        }
    }
}

/// A whole run of training, for every row of a tensor of members.
pub(super) struct Run<'a> {
    settings: Descent,
    architecture: &'a Architecture,
    samples: Samples,
    /// Factors of 0 and 1 / (1 − rate) in random order, if units are dropped.
    masks: Vec<f32>,
    stream: Stream,
}

/// Dropout draws, for each unit, where in this many shuffled factors its masks begin. A draw for every row would cost
/// more than the network.
const MASKS: usize = 1 << 14;

/// The part of each batch that one thread takes.
struct Worker {
    rows: usize,
    pass: Pass<f32>,
    /// Room for a chunk's targets.
    targets: Vec<f32>,
    gradient: Aligned<f32>,
    random: Random,
}

impl InplaceOp1 for Run<'_> {
    fn name(&self) -> &'static str {
        "descent"
    }

    fn cpu_fwd(&self, storage: &mut CpuStorage, _: &Layout) -> candle_core::Result<()> {
        let CpuStorage::F32(members) = storage else { candle_core::bail!("descent trains in f32") };
        let members = members.par_chunks_mut(self.architecture.parameters()).with_max_len(1).enumerate();
        members.for_each(|(member, parameters)| self.train(parameters, self.stream.index(member as u64)));
        Ok(())
    }
}

impl<'a> Run<'a> {
    pub fn new(
        settings: Descent,
        architecture: &'a Architecture,
        x: View,
        y: View,
        dropout: f64,
        stream: Stream,
    ) -> Self {
        let (mut masks, mut random) = (Vec::new(), stream.child("masks").random());
        if dropout > 0.0 {
            masks = vec![(1.0 / (1.0 - dropout)) as f32; MASKS];
            masks[..(dropout * MASKS as f64).round() as usize].fill(0.0);
            (1..MASKS).for_each(|index| masks.swap(index, random.below(index + 1)));
            masks.extend_from_within(..256);
        }
        Self { settings, architecture, samples: Samples::new(x, y), masks, stream }
    }

    fn train(&self, stored: &mut [f32], stream: Stream) {
        let Descent { rule, steps, rate, weight_decay, .. } = self.settings;
        let mut workers = self.workers(stream);
        let [mut parameters, mut first, mut second] = [(); 3].map(|()| Aligned::zeros(workers[0].gradient.len()));
        parameters[..stored.len()].copy_from_slice(stored);
        // The schedule's cosine comes from turning a unit vector, since a call would take much of a small step.
        let ((turn_sine, turn_cosine), mut sine, mut cosine) = (libm::sincos(PI / steps as f64), 0.0, 1.0);
        let (mut first_bias, mut second_bias) = (1.0f64, 1.0f64);
        for _ in 0..steps {
            match &mut workers[..] {
                [worker] => self.add_gradient(worker, &parameters),
                all => all.par_iter_mut().for_each(|worker| self.add_gradient(worker, &parameters)),
            }
            let (Worker { gradient, .. }, others) = workers.split_first_mut().expect("there is a worker");
            for other in others {
                gradient.iter_mut().zip(other.gradient.iter_mut()).for_each(|(sum, part)| *sum += std::mem::take(part));
            }
            let rate = rate * (0.505 + 0.495 * cosine);
            (sine, cosine) = (sine * turn_cosine + cosine * turn_sine, cosine * turn_cosine - sine * turn_sine);
            let keep = (1.0 - rate * weight_decay) as f32;
            match rule {
                Rule::Sgd { momentum } => {
                    sgd(&mut parameters, gradient, &mut first, momentum as f32, keep, rate as f32)
                }
                Rule::Adam => {
                    (first_bias, second_bias) = ((0.9 * first_bias).max(1e-30), (0.999 * second_bias).max(1e-30));
                    let root = (1.0 - second_bias).sqrt();
                    let (rate, epsilon) = ((rate * root / (1.0 - first_bias)) as f32, (1e-8 * root) as f32);
                    adam(&mut parameters, gradient, [&mut first, &mut second], keep, rate, epsilon);
                }
            }
        }
        stored.copy_from_slice(&parameters[..stored.len()]);
    }

    /// A batch is split, by its size alone, only where a step is long enough to repay waking a thread.
    fn workers(&self, stream: Stream) -> Vec<Worker> {
        let (batch, parameters) = (self.settings.batch, self.architecture.parameters());
        let count = [4, 2].into_iter().find(|count| batch / count >= 128 && batch / count * parameters >= 300_000);
        // A small network's buffers fit the first-level cache at the usual height. A large one's fit at no height.
        let tallest = if parameters < 1000 { USUAL } else { 256 };
        let worker = |(index, share): (usize, Range<usize>)| {
            let height = share.len().div_ceil(share.len().div_ceil(tallest)).next_multiple_of(f32::LINE);
            let (pass, targets) = (Pass::new(self.architecture, height), vec![0.0; self.architecture.outputs * height]);
            // In whole lines, so that the update has no scalar remainder.
            let gradient = Aligned::zeros(parameters.next_multiple_of(f32::LINE));
            Worker { rows: share.len(), pass, targets, gradient, random: stream.index(index as u64).random() }
        };
        chunks(0..batch, batch.div_ceil(count.unwrap_or(1))).enumerate().map(worker).collect()
    }

    fn add_gradient(&self, worker: &mut Worker, parameters: &[f32]) {
        let Worker { rows, pass, targets, gradient, random } = worker;
        let weight = 2.0 / (self.settings.batch * self.architecture.outputs) as f32;
        let height = pass.height();
        for chunk in chunks(0..*rows, height) {
            self.samples.draw(pass.inputs_mut(), targets, height, random);
            pass.forward(parameters, |units, slopes| self.drop_units(units, slopes, height, random));
            let (predictions, seeds) = pass.outputs_and_seeds();
            for ((seed, prediction), target) in seeds.iter_mut().zip(predictions).zip(&*targets) {
                *seed = weight * (prediction - target);
            }
            if chunk.len() < height {
                seeds.chunks_exact_mut(height).for_each(|seeds| seeds[chunk.len()..].fill(0.0));
            }
            pass.backward(parameters);
            pass.add_gradient(gradient);
        }
    }

    fn drop_units(&self, units: &mut [f32], slopes: &mut [f32], height: usize, random: &mut Random) {
        if !self.masks.is_empty() {
            for (unit, slope) in units.chunks_exact_mut(height).zip(slopes.chunks_exact_mut(height)) {
                let masks = &self.masks[random.bits() as usize % MASKS..];
                multiply(unit, masks);
                multiply(slope, masks);
            }
        }
    }
}

/// A dead unit's moments decay into subnormal numbers, on which some CPUs are a hundred times slower.
#[inline(always)]
fn flush(value: f32) -> f32 {
    if value.abs() < 1e-30 { 0.0 } else { value }
}

/// Takes a step, and clears the gradient.
fn sgd(parameters: &mut [f32], gradient: &mut [f32], velocity: &mut [f32], momentum: f32, keep: f32, rate: f32) {
    vectorized(
        #[inline(always)]
        move || {
            for ((parameter, slope), velocity) in parameters.iter_mut().zip(gradient).zip(velocity) {
                *velocity = flush(velocity.mul_add(momentum, std::mem::take(slope)));
                *parameter = velocity.mul_add(-rate, *parameter * keep);
            }
        },
    );
}

/// Takes a step, and clears the gradient.
fn adam(
    parameters: &mut [f32],
    gradient: &mut [f32],
    [first, second]: [&mut [f32]; 2],
    keep: f32,
    rate: f32,
    epsilon: f32,
) {
    vectorized(
        #[inline(always)]
        move || {
            for (((parameter, slope), first), second) in parameters.iter_mut().zip(gradient).zip(first).zip(second) {
                let slope = std::mem::take(slope);
                *first = flush(first.mul_add(0.9, 0.1 * slope));
                *second = second.mul_add(0.999, slope.mul_add(0.001 * slope, 1e-30));
                *parameter = (*first / (second.sqrt() + epsilon)).mul_add(-rate, *parameter * keep);
            }
        },
    );
}
