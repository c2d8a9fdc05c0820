//! How informative candidate inputs of a model are: section IV-C of Zhou and Schoellig.

use std::f64::consts::{E, TAU};

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::learn::Model;
use crate::math::{Matrix, add_scaled, dot, matrix, product};

/// The most candidates over which the information gain is averaged.
const WITNESSES: usize = 400;

/// A measure of what would be learned at a point.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Utility {
    /// ½·ln(2πe·variance), summed over the targets.
    Entropy,
    /// The variance among the members, passes or plausible weights, summed over the scaled targets.
    Disagreement,
    /// The mean fall in entropy over all candidates, were the point observed.
    InformationGain,
}

/// One target's covariance between the candidates, F·Fᵀ + floor·I.
struct Covariance {
    factor: Matrix,
    floor: f64,
    /// The variance of an observation about the truth.
    noise: f64,
}

impl Covariance {
    /// As it would be with the candidates numbered in `given` observed.
    fn new(model: &Model, candidates: &Matrix, target: usize, given: &[usize]) -> Result<Self> {
        let (factor, floor) = model.covariance(candidates, target)?;
        let mut covariance = Self { factor, floor, noise: 0.0 };
        let mean = covariance.spreads().iter().sum::<f64>() / candidates.nrows() as f64;
        // A model from a file of format 1 does not know its noise.
        let noise = model.noise.get(target).copied().unwrap_or(0.01 * mean);
        covariance.noise = (noise + floor).max(1e-12 * mean).max(f64::MIN_POSITIVE);
        given.iter().for_each(|&row| covariance.observe(row));
        Ok(covariance)
    }

    /// The diagonal of F·Fᵀ.
    fn spreads(&self) -> Vec<f64> {
        let mut spreads = vec![0.0; self.factor.nrows()];
        for column in 0..self.factor.ncols() {
            spreads
                .iter_mut()
                .zip(self.factor.col_as_slice(column))
                .for_each(|(spread, value)| *spread += value * value);
        }
        spreads
    }

    /// Potter's square-root update: F ← F·(I − f·fᵀ / (s + √(s·noise))), with f the row and s = fᵀf + noise.
    fn observe(&mut self, row: usize) {
        let own: Vec<f64> = self.factor.row(row).iter().copied().collect();
        let total = dot(&own, &own) + self.noise;
        let shared = product(self.factor.as_ref(), matrix::column(&own));
        for (column, value) in own.iter().enumerate() {
            let step = -value / (total + (total * self.noise).sqrt());
            add_scaled(self.factor.col_as_slice_mut(column), step, shared.col_as_slice(0));
        }
    }

    fn information_gains(&self) -> Vec<f64> {
        let (spreads, mut gains) = (self.spreads(), vec![0.0; self.factor.nrows()]);
        let count = spreads.len().min(WITNESSES);
        for witness in (0..count).map(|index| index * spreads.len() / count) {
            let shared = product(self.factor.as_ref(), self.factor.row(witness).transpose().as_mat());
            for ((gain, shared), spread) in gains.iter_mut().zip(shared.col_as_slice(0)).zip(&spreads) {
                let explained = shared / (spread + self.noise) * shared / (spreads[witness] + self.noise);
                *gain -= 0.5 * libm::log1p(-explained.min(1.0 - f64::EPSILON)) / count as f64;
            }
        }
        gains
    }
}

/// Each target's variance at each candidate, as it would be with those numbered in `given` observed.
pub fn variances_given(model: &Model, candidates: &Matrix, given: &[usize]) -> Result<Matrix> {
    if given.is_empty() {
        return model.variances(candidates);
    }
    let variances = |target| {
        let covariance = Covariance::new(model, candidates, target, given)?;
        Ok(covariance.spreads().into_iter().map(|spread| spread + covariance.floor).collect::<Vec<_>>())
    };
    Ok(matrix::from_columns(&(0..model.scaling.targets.len()).map(variances).collect::<Result<Vec<_>>>()?))
}

impl Utility {
    /// The utility of each candidate, as it would be with those numbered in `given` observed.
    pub fn of(self, model: &Model, candidates: &Matrix, given: &[usize]) -> Result<Vec<f64>> {
        let mut utilities = vec![0.0; candidates.nrows()];
        if self == Self::InformationGain {
            for target in 0..model.scaling.targets.len() {
                add_scaled(
                    &mut utilities,
                    1.0,
                    &Covariance::new(model, candidates, target, given)?.information_gains(),
                );
            }
            return Ok(utilities);
        }
        let variances = variances_given(model, candidates, given)?;
        for (target, axis) in model.scaling.targets.iter().enumerate() {
            for (utility, variance) in utilities.iter_mut().zip(variances.col_as_slice(target)) {
                *utility += match self {
                    Self::Entropy => 0.5 * libm::log(TAU * E * variance.max(f64::MIN_POSITIVE)),
                    _ => variance / (axis.half_width * axis.half_width),
                };
            }
        }
        Ok(utilities)
    }
}
