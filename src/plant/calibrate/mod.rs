//! Fits a script's parameters to a log by nonlinear least squares.
//!
//! Simulating whole episodes is the maximum-likelihood fit under sensor noise, which biases one-step prediction.
//! Under process noise, or on an unstable plant, it is the other way round. So both are fitted where the log allows,
//! and the one with the smaller errors wins.

mod data;
mod problem;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use self::data::{Data, Fit, Horizon};
use super::Plant;
use crate::data::Log;
use crate::math::{Cholesky, Matrix, Stop, stats};
use crate::script::Datum;
use crate::{Error, Result, words};

/// Parameters estimated from a log.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Calibration {
    /// The estimates.
    pub params: IndexMap<String, f64>,
    /// Their standard errors.
    pub standard_errors: IndexMap<String, f64>,
    /// The RMS error that is left in each compared column.
    pub rmse: IndexMap<String, f64>,
    /// Whether the errors are those of whole episodes in free run, and not of single steps.
    pub free_run: bool,
    /// Whether the search had ended when its iterations ran out.
    pub converged: bool,
}

impl Plant {
    /// Estimates the named parameters from `log`. Each starts from its guess, or else from its present value.
    pub fn calibrate(&self, log: &Log, guesses: &[(String, Option<f64>)]) -> Result<Calibration> {
        let guesses = self.first_guesses(guesses).map_err(|error| error.argument("params"))?;
        let data = Data::new(self, log, &guesses).map_err(|error| error.argument("log"))?;
        let mut starts = vec![data.start(guesses.values().copied().collect())];
        let one_step = data.has_whole_state().then(|| data.fit(Horizon::OneStep, &starts));
        starts.extend(one_step.iter().flatten().map(|fit| data.start(fit.minimum.parameters.clone())));

        // A long simulation from a poor guess has many minima, so the episodes are taken on a piece at a time.
        let longest = log.episodes().map(|episode| episode.len()).max().unwrap_or(0);
        for rows in [longest / 64, longest / 16, longest / 4].into_iter().filter(|&rows| rows >= 16) {
            starts.extend(data.fit(Horizon::Free(rows), &starts).map(|fit| fit.point));
        }
        let best = match (one_step, data.fit(Horizon::Free(longest), &starts)) {
            (Some(Ok(one_step)), Ok(free)) if one_step.log_error < free.log_error => one_step,
            (Some(Ok(one_step)), Err(_)) => one_step,
            (_, free) => free?,
        };
        let names = || guesses.keys().cloned();
        Ok(Calibration {
            standard_errors: names().zip(standard_errors(&best, &guesses)?).collect(),
            params: names().zip(best.minimum.parameters.iter().copied()).collect(),
            rmse: data.compared().zip(best.errors.iter().map(|errors| stats::rms(errors))).collect(),
            free_run: best.horizon != Horizon::OneStep,
            converged: best.minimum.stop != Stop::OutOfIterations,
        })
    }

    /// The value from which each parameter's search begins. The error says why one cannot be fitted.
    pub fn first_guesses(&self, guesses: &[(String, Option<f64>)]) -> Result<IndexMap<String, f64>> {
        let Some(known) = self.parameters() else {
            return Err(Error::invalid("only a plant from a script has parameters to calibrate")
                .hint("`fit` or `identify` learns a model without them")
                .argument("plant"));
        };
        if guesses.is_empty() {
            return Err(
                Error::invalid("no parameter is named").hint(format!("choose among {}", words::list(known.keys())))
            );
        }
        let first = |(name, guess): &(String, Option<f64>)| match known.get(name) {
            Some(Datum::Number(value)) if guess.unwrap_or(*value).is_finite() => {
                Ok((name.clone(), guess.unwrap_or(*value)))
            }
            Some(_) => {
                Err(Error::invalid(format!("the parameter `{name}` is not a finite number, so it cannot be fitted")))
            }
            None => Err(words::unknown("parameter", name, known.keys().map(String::as_str))),
        };
        guesses.iter().map(first).collect()
    }
}

/// √diag(s²·(JᵀJ)⁻¹), widened by √((1 + ρ)/(1 − ρ)) where neighbouring errors have the correlation ρ: such errors
/// count for fewer than their number.
fn standard_errors(fit: &Fit, params: &IndexMap<String, f64>) -> Result<Vec<f64>> {
    /// Keeps the factorisation going where a parameter has no effect.
    const RIDGE: f64 = 1e-13;
    /// How many times other unknowns may multiply a parameter's variance before it counts as undetermined.
    const MOST_INFLATION: f64 = 1e11;
    let (gram, cost) = (&fit.minimum.linearization.gram, fit.minimum.linearization.cost);
    let scales: Vec<f64> = fit.sensitivities.iter().map(|square| square.sqrt().max(1e-150)).collect();
    let scaled = Matrix::from_fn(gram.nrows(), gram.nrows(), |i, j| gram[(i, j)] / scales[i] / scales[j]);
    let inflation = Cholesky::with_diagonal(scaled.as_ref(), |_| RIDGE).map(|factor| factor.inverse_diagonal());
    let inflation = inflation.unwrap_or(vec![f64::INFINITY; scales.len()]);
    let free: Vec<&String> =
        params.keys().zip(&inflation).filter(|pair| *pair.1 > MOST_INFLATION).map(|pair| pair.0).collect();
    if !free.is_empty() {
        return Err(Error::failed(format!("the log does not determine {}", words::list(free)))
            .hint("record a motion on which it has an effect; of parameters that only act together, fit one"));
    }
    let count: usize = fit.errors.iter().map(Vec::len).sum();
    let correlation = fit
        .errors
        .iter()
        .map(|errors| stats::autocorrelation(errors))
        .fold(0.0, f64::max)
        .min(1.0 - 2.0 / count as f64);
    let variance = cost / fit.degrees_of_freedom as f64 * (1.0 + correlation) / (1.0 - correlation);
    Ok((0..params.len()).map(|i| (variance * inflation[i]).sqrt() / scales[i]).collect())
}
