//! Judges a recipe by the free run of its model on rows that it was not fitted to.

use std::ops::Range;

use rayon::prelude::*;

use super::{Recipe, SETTINGS};
use crate::Result;
use crate::data::Log;
use crate::learn::{Horizon, Model, Narx, forecast};
use crate::math::{Stream, stats};

pub(super) struct Validation {
    /// The rows that the search looks at.
    pub sample: Log,
    folds: Vec<Fold>,
    /// The sample under other inputs.
    stressed: Log,
    deviations: Vec<f64>,
    stream: Stream,
}

/// How a model ran free.
#[derive(Debug, Clone, Copy)]
pub(super) struct Verdict {
    /// The geometric mean over the outputs of the RMSE, each as a share of its output's deviation.
    pub error: f64,
    /// Whether what is left is rounding or white noise, which no model could remove.
    pub is_final: bool,
}

struct Fold {
    training: Log,
    held_out: Log,
    /// The first rows of each held-out episode, which only bring hidden states up to date.
    warmup: usize,
}

impl Validation {
    pub fn of(log: &Log, narx: &Narx, stream: Stream) -> Result<Self> {
        let (most, stretches) = (SETTINGS.sample_rows, SETTINGS.stretches);
        let stretch = |index: usize| {
            let start = index * (log.rows() - most / stretches) / (stretches - 1);
            start..start + most / stretches
        };
        let sample = if log.rows() > most { log.take((0..stretches).map(stretch))? } else { log.clone() };
        let rows = sample.rows();
        let (parts, first_held) = if rows <= SETTINGS.short_log { (5, 0) } else { (3, 2) };
        // An episode's edge is the better place to cut, since no lag crosses it anyway.
        let edge_near = |row: usize| sample.episodes().map(|episode| episode.end).min_by_key(|end| end.abs_diff(row));
        let cut = |part: usize| {
            let even = part * rows / parts;
            edge_near(even).filter(|end| end.abs_diff(even) < rows / (3 * parts)).unwrap_or(even)
        };
        let fold = |held: Range<usize>| {
            let lead = if sample.episodes().len() == 1 { held.start.min(rows / 10) } else { 0 };
            let (training, held_out) = (sample.take([0..held.start, held.end..rows])?, held.start - lead..held.end);
            Ok(Fold { training, held_out: sample.take([held_out])?, warmup: lead })
        };
        let folds = (first_held..parts).map(|part| fold(cut(part)..cut(part + 1))).collect::<Result<_>>()?;
        let deviation = |name: &String| Ok(stats::deviation(log.column(name)?));
        let deviations = narx.outputs.iter().map(deviation).collect::<Result<_>>()?;
        Ok(Self { stressed: stressed(&sample, &narx.inputs)?, sample, folds, deviations, stream })
    }

    /// The rows that each fit of one recipe is given.
    pub fn training_rows(&self) -> impl Iterator<Item = usize> {
        self.folds.iter().map(|fold| fold.training.rows())
    }

    /// The geometric mean of the folds' errors, so that one fold unlike all the others does not decide alone. `None` if
    /// the recipe cannot be fitted, or diverges.
    pub fn judge(&self, recipe: &Recipe) -> Option<Verdict> {
        let judge = |fold: &Fold| self.run(&recipe.fit(&fold.training, self.stream).ok()?, &fold.held_out, fold.warmup);
        let verdicts: Vec<Verdict> = self.folds.par_iter().map(judge).collect::<Option<_>>()?;
        let finals = verdicts.iter().filter(|verdict| verdict.is_final).count();
        let error = geometric_mean(verdicts.iter().map(|verdict| verdict.error));
        // A one-step fit needs extra lags to get down to the noise, which a fit on simulation error may do without.
        let may_be_shortest = recipe.horizon != Horizon::Steps(1) || error < SETTINGS.exact;
        Some(Verdict { error, is_final: may_be_shortest && 2 * finals > verdicts.len() })
    }

    /// `None` if the model diverges on this log or under the trial inputs.
    pub fn run(&self, model: &Model, log: &Log, warmup: usize) -> Option<Verdict> {
        let free = forecast(model, log, Horizon::Free, warmup).ok()?;
        let errors = free.rmse().ok()?;
        if !model.map.is_linear() {
            forecast(model, &self.stressed, Horizon::Free, 0).ok()?.rmse().ok()?;
        }
        let shares =
            errors.iter().zip(&self.deviations).map(|(error, deviation)| (error / deviation).max(SETTINGS.exact / 2.0));
        let error = geometric_mean(shares);
        // Noise is white, but so is the misfit to a white input. Only a slow output tells the two apart.
        let is_noise = |output: usize| {
            stats::autocorrelation(&free.errors(output)).abs() < SETTINGS.white
                && stats::autocorrelation(&free.measured[output]) > SETTINGS.slow
        };
        error
            .is_finite()
            .then(|| Verdict { error, is_final: error < SETTINGS.exact || (0..errors.len()).all(is_noise) })
    }
}

fn geometric_mean(values: impl IntoIterator<Item = f64>) -> f64 {
    libm::exp(stats::mean(&values.into_iter().map(libm::log).collect::<Vec<_>>()))
}

/// A log whose inputs are a little larger, and jump now and then. Held-out rows are often much like the rest, so a model
/// can pass on them that blows up on anything else. The outputs only start the run.
fn stressed(log: &Log, inputs: &[String]) -> Result<Log> {
    let (size, jumps) = SETTINGS.trial_jumps;
    let (mut random, hold) = (Stream::new(0).random(), (log.rows() / jumps).max(1));
    inputs.iter().try_fold(log.clone(), |log, name| {
        let input = log.column(name)?;
        let (mean, jump) = (stats::mean(input), size * stats::deviation(input));
        let shifted = input.chunks(hold).flat_map(|part| {
            let shift = random.uniform(-jump, jump);
            part.iter().map(move |value| mean + SETTINGS.trial_gain * (value - mean) + shift)
        });
        let (name, values) = (log.resolve(name)?.to_owned(), shifted.collect());
        log.with_column(name, values)
    })
}
