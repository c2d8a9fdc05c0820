//! Correlation tests on one-step residuals. A model that has caught all the dynamics leaves residuals that are
//! uncorrelated with past inputs; one that has also caught the noise leaves them white.

use serde::{Deserialize, Serialize};

use super::Forecast;
use crate::Result;
use crate::data::Log;
use crate::learn::Layout;
use crate::math::{dot, stats};

const LAGS: usize = 25;

/// Rows that enter the tests. More would only make them reject errors too small to matter.
const MOST_ROWS: usize = 100_000;

/// The deviations beyond which any of [`LAGS`] normal values lies once in a hundred tests.
const DEVIATIONS: f64 = 3.54;

/// One output's residual correlations.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Residuals {
    /// With themselves, at lags from 1.
    pub autocorrelation: Vec<f64>,
    /// With each given column, at lags from 0.
    pub input_correlation: Vec<(String, Vec<f64>)>,
    /// The size that chance exceeds, at any lag, in one test in a hundred.
    pub bound: f64,
    /// Whether every autocorrelation is within the bound.
    pub white: bool,
    /// Whether every correlation with an input is within the bound, widened by Bartlett's formula for the
    /// autocorrelation of both signals.
    pub independent: bool,
}

impl Residuals {
    /// Tests one output of a one-step forecast.
    pub(super) fn of(one_step: &Forecast, output: usize, layout: &Layout, log: &Log) -> Result<Self> {
        let rows = &one_step.rows[..one_step.rows.len().min(MOST_ROWS)];
        let mut errors = one_step.errors(output);
        errors.truncate(rows.len());
        if stats::rms(&errors) <= 1e-12 * stats::rms(&one_step.measured[output]) {
            errors.fill(0.0);
        }
        let errors = standardised(errors);
        // Lags never cross a gap between rows, which is where an episode ends.
        let runs: Vec<usize> = rows.chunk_by(|a, b| a + 1 == *b).map(<[usize]>::len).collect();
        let correlate = |now: &[f64], earlier: &[f64]| -> Vec<f64> {
            let at_lag = |lag: usize| {
                let (mut start, mut sum) = (0, 0.0);
                for &length in &runs {
                    if length > lag {
                        sum += dot(&now[start + lag..start + length], &earlier[start..start + length - lag]);
                    }
                    start += length;
                }
                sum
            };
            (0..=LAGS).map(at_lag).collect()
        };
        let autocorrelation = correlate(&errors, &errors).split_off(1);
        let bound = DEVIATIONS / (rows.len() as f64).sqrt();
        let within = |values: &[f64], bound: f64| values.iter().all(|value| value.abs() <= bound);
        let (mut input_correlation, mut independent) = (Vec::new(), true);
        for (name, _) in layout.read_only().into_iter().filter(|_| layout.restore.is_some()) {
            let column = log.column(name)?;
            let input = standardised(rows.iter().map(|&row| column[row]).collect());
            let inflation = (1.0 + 2.0 * dot(&autocorrelation, &correlate(&input, &input)[1..])).max(1.0);
            let correlation = correlate(&errors, &input);
            independent &= within(&correlation, bound * inflation.sqrt());
            input_correlation.push((name.to_owned(), correlation));
        }
        Ok(Self { white: within(&autocorrelation, bound), autocorrelation, input_correlation, bound, independent })
    }
}

/// With mean 0 and length 1, or all zero if constant.
fn standardised(mut values: Vec<f64>) -> Vec<f64> {
    let mean = stats::mean(&values);
    values.iter_mut().for_each(|value| *value -= mean);
    let length = dot(&values, &values).sqrt();
    let varies = length.is_finite() && length > 1e-12 * mean.abs() * (values.len() as f64).sqrt();
    values.iter_mut().for_each(|value| *value = if varies { *value / length } else { 0.0 });
    values
}
