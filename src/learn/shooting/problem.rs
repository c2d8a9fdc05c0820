//! Simulation error over many stretches, as a sum of squares in the model's parameters.
//!
//! The outputs that begin a stretch are noisy too, so each stretch's start is an unknown of its own, tied to the logged
//! values by one residual each.

use rayon::prelude::*;

use super::sensitivity::{Run, Sensitivity};
use crate::Result;
use crate::data::Log;
use crate::learn::Model;
use crate::learn::run::{Replay, Stepper, Stretch};
use crate::math::{self, FirstStates, Linearization, Matrix, Problem, Reduced, stats};
use crate::script::{LANES, Unary};

/// Errors beyond this many deviations of an output mean that the run has diverged.
const DIVERGED: f64 = 1e6;

/// Parts into which the stretches are split for threads.
const SHARES: usize = 8;

pub(super) struct Shooting<'a> {
    model: Model,
    replay: Replay<'a>,
    stretches: Vec<Stretch>,
    sensitivity: Sensitivity,
    /// One over each output's deviation in the log.
    weights: Vec<f64>,
    /// The weight of the residual that ties each sample of a start to the log.
    ties: Vec<f64>,
    /// For each stretch, its start less the logged one.
    starts: FirstStates,
    /// The correlation between successive errors at the first parameters.
    autocorrelation: f64,
    /// Their RMS there.
    first_error: f64,
}

impl<'a> Shooting<'a> {
    /// `None` if the model diverges over these stretches.
    pub fn new(
        model: Model,
        parameters: &[f64],
        log: &'a Log,
        stretches: Vec<Stretch>,
        fitted_starts: bool,
    ) -> Result<Option<Self>> {
        let replay = Replay::new(&model, log)?;
        let sensitivity = Sensitivity::new(&model.layout, &replay.step, fitted_starts)?;
        let weight =
            |name: &str| Ok(Some(stats::deviation(log.column(name)?)).filter(|&d| d > 1e-300).map_or(1.0, f64::recip));
        let weights = replay.writes.iter().map(|(_, write)| weight(&write.column)).collect::<Result<Vec<f64>>>()?;
        let (starts, ties) = (FirstStates::new(vec![vec![0.0; sensitivity.start.len()]; stretches.len()]), Vec::new());
        let mut problem = Self {
            model,
            replay,
            stretches,
            sensitivity,
            weights,
            ties,
            starts,
            autocorrelation: 0.0,
            first_error: 0.0,
        };
        if !problem.set_parameters(parameters) {
            return Ok(None);
        }
        let runs = problem.simulate(false)?;
        let errors = |output: usize| runs.iter().flat_map(|run| &run.errors[output]).copied().collect::<Vec<f64>>();
        let all: Vec<Vec<f64>> = (0..problem.weights.len()).map(errors).collect();
        if !all.iter().all(|errors| stats::rms(errors) < DIVERGED) {
            return Ok(None);
        }
        // Where runs drift much further than their first step, the logged start is that much more certain than they.
        let tie = |&(output, _): &(usize, i32)| {
            let first: Vec<f64> = runs.iter().map(|run| run.errors[output][0]).collect();
            problem.weights[output] * (stats::rms(&all[output]) / stats::rms(&first).max(1e-12)).max(1.0)
        };
        problem.ties = problem.sensitivity.start.iter().map(tie).collect();
        let product = |lag: usize| all.iter().map(|e| math::dot(&e[lag..], &e[..e.len() - lag])).sum::<f64>();
        problem.autocorrelation = (product(1) / product(0).max(1e-300)).max(0.0);
        problem.first_error = (product(0) / problem.residuals() as f64).sqrt();
        Ok(Some(problem))
    }

    /// The RMS of the weighted errors at the first parameters.
    pub fn first_error(&self) -> f64 {
        self.first_error
    }

    /// The weight of an output's errors.
    pub fn weight(&self, output: usize) -> f64 {
        self.weights[output]
    }

    pub fn residuals(&self) -> usize {
        self.weights.len() * self.stretches.iter().map(|stretch| stretch.rows.len()).sum::<usize>()
    }

    /// Simulation errors are far from white, and tell as much as this many independent ones would.
    pub fn independent_residuals(&self) -> f64 {
        let all = self.residuals() as f64;
        (all * (1.0 - self.autocorrelation) / (1.0 + self.autocorrelation)).max(all.min(300.0))
    }

    fn set_parameters(&mut self, parameters: &[f64]) -> bool {
        self.model.map.set_members(vec![parameters.into()]).is_ok()
    }

    /// Runs every stretch from its trial start.
    fn simulate(&self, keep_values: bool) -> Result<Vec<Run>> {
        let lanes = if self.stretches.len() < 4 { 1 } else { LANES };
        let groups = self.stretches.par_chunks(lanes).zip(self.starts.trial().par_chunks(lanes));
        let runs = groups.map(|(stretches, starts)| match lanes {
            1 => self.simulate_group::<1>(stretches, starts, keep_values),
            _ => self.simulate_group::<LANES>(stretches, starts, keep_values),
        });
        Ok(runs.collect::<Result<Vec<Vec<Run>>>>()?.into_iter().flatten().collect())
    }

    fn simulate_group<const W: usize>(
        &self,
        stretches: &[Stretch],
        starts: &[Vec<f64>],
        keep_values: bool,
    ) -> Result<Vec<Run>> {
        let (mut stepper, writes) =
            (Stepper::<W>::new(&self.model, self.replay.step.clone(), stretches.len()), &self.replay.writes);
        self.replay.begin(&mut stepper, stretches);
        for (index, &(output, shift)) in self.sensitivity.start.iter().enumerate() {
            stepper
                .sample(writes[output].0, shift)
                .iter_mut()
                .zip(starts)
                .for_each(|(sample, start)| *sample += start[index]);
        }
        let steps = stretches.iter().map(|stretch| stretch.rows.len()).max().unwrap_or(0);
        let kept = if keep_values { stepper.slots().len() } else { 0 };
        let (mut written, mut values) = (Vec::with_capacity(steps * writes.len()), Vec::with_capacity(steps * kept));
        for step in 0..steps {
            self.replay.step(&mut stepper, stretches, step)?;
            written.extend_from_slice(stepper.outputs());
            values.extend_from_slice(&stepper.slots()[..kept]);
        }
        let run = |(lane, stretch): (usize, &Stretch)| {
            let steps = 0..stretch.rows.len();
            let errors = writes.iter().enumerate().map(|(output, (column, write))| {
                let error = |step: usize| {
                    let error = written[step * writes.len() + output][lane]
                        - self.replay.logged(*column, stretch, step, write.shift);
                    self.weights[output] * if write.angle { Unary::Wrap.apply(error) } else { error }
                };
                steps.clone().map(error).collect()
            });
            let values = (0..kept).map(|slot| steps.clone().map(|step| values[step * kept + slot][lane]).collect());
            Run { errors: errors.collect(), values: values.collect() }
        };
        Ok(stretches.iter().enumerate().map(run).collect())
    }

    /// Adds the residuals that tie a start to the log to the lower triangle of its stretch's Gram matrix.
    fn tied(&self, mut gram: Matrix, start: &[f64]) -> Matrix {
        let cost = gram.ncols() - 1;
        for (index, (tie, offset)) in self.ties.iter().zip(start).enumerate() {
            gram[(index, index)] += tie * tie;
            gram[(cost, index)] += tie * tie * offset;
            gram[(cost, cost)] += tie * tie * offset * offset;
        }
        gram
    }
}

impl Problem for Shooting<'_> {
    fn cost(&mut self, parameters: &[f64]) -> Result<f64> {
        if !self.set_parameters(parameters) {
            return Ok(f64::INFINITY);
        }
        self.starts.follow(parameters);
        let offsets = self.starts.trial().iter().flat_map(|start| self.ties.iter().zip(start));
        let cost: f64 = offsets.map(|(tie, offset)| tie * tie * offset * offset).sum();
        Ok(cost
            + self
                .simulate(false)?
                .iter()
                .flat_map(|run| &run.errors)
                .map(|errors| math::dot(errors, errors))
                .sum::<f64>())
    }

    fn linearize(&mut self, parameters: &[f64]) -> Result<Linearization> {
        self.set_parameters(parameters);
        let runs = self.simulate(true)?;
        let share = runs.len().div_ceil(SHARES);
        let reduce = |(runs, starts): (&[Run], &[Vec<f64>])| {
            let mut reduced = Reduced::new(parameters.len());
            for (gram, start) in self.sensitivity.grams(&self.model, runs, &self.weights, parameters.len()).zip(starts)
            {
                reduced.add(self.tied(gram?, start).as_ref(), Reduced::UNDAMPED);
            }
            Ok(reduced)
        };
        let parts: Vec<Reduced> =
            runs.par_chunks(share).zip(self.starts.trial().par_chunks(share)).map(reduce).collect::<Result<_>>()?;
        let mut reduced = Reduced::new(parameters.len());
        parts.into_iter().for_each(|part| reduced.merge(part));
        Ok(self.starts.accept(parameters, reduced))
    }
}
