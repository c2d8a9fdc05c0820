//! The covariance function, and its hyperparameters by marginal likelihood.

use serde::{Deserialize, Serialize};

use crate::math::{self, Cholesky, Matrix, View};

/// k(a, b) = signal²·exp(−½ Σ ((aᵢ − bᵢ)/lengthᵢ)²) + trend²·(a·b + 1), with white noise on the targets. All in
/// scaled units. The linear part lets a prediction follow the data's trend where the first part has died away.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Kernel {
    /// One length scale for each feature.
    pub lengths: Vec<f64>,
    /// The deviation of the squared-exponential part.
    pub signal: f64,
    /// The deviation of the linear part's coefficients.
    pub trend: f64,
    /// The deviation of the noise.
    pub noise: f64,
}

/// Noise below this share of the prior deviation would leave the covariance matrix singular in rounding.
const QUIETEST: f64 = 1e-6;

impl Kernel {
    /// The squared-exponential part between each row of `a` and each row of `b`.
    pub(super) fn smooth(&self, a: View, b: View) -> Matrix {
        let (a, mut result) = (a.to_owned(), Matrix::zeros(a.nrows(), b.nrows()));
        for j in 0..b.nrows() {
            let column = result.col_as_slice_mut(j);
            for (feature, length) in self.lengths.iter().enumerate() {
                let (centre, rate) = (b[(j, feature)], 1.0 / length);
                for (sum, value) in column.iter_mut().zip(a.col_as_slice(feature)) {
                    let distance = (value - centre) * rate;
                    *sum += distance * distance;
                }
            }
            column.iter_mut().for_each(|sum| *sum = self.signal * self.signal * libm::exp(-0.5 * *sum));
        }
        result
    }

    /// Climbs the log marginal likelihood by resilient backpropagation, which follows only the signs of the slopes
    /// and so needs no line search. The best point seen is returned.
    pub(super) fn fitted(x: &Matrix, y: &[f64], iterations: usize) -> Self {
        let features = x.ncols();
        let mut logs = vec![0.5 * libm::log(features as f64) - 0.5; features];
        logs.extend([libm::log(0.5), libm::log(0.5), libm::log(0.1)]);
        let (mut steps, mut last) = (vec![0.2_f64; logs.len()], vec![0.0; logs.len()]);
        let mut best = (f64::NEG_INFINITY, Self::from_logs(&logs));
        let linear = math::gram(x.transpose());
        for _ in 0..iterations {
            let kernel = Self::from_logs(&logs);
            let Some((evidence, slopes)) = kernel.evidence(x, y, &linear) else { break };
            if evidence > best.0 {
                best = (evidence, kernel);
            }
            let mut moved: f64 = 0.0;
            for (index, &slope) in slopes.iter().enumerate() {
                let turned = slope * last[index] < 0.0;
                steps[index] = if turned { steps[index] * 0.5 } else { (steps[index] * 1.2).min(1.0) };
                last[index] = if turned { 0.0 } else { slope };
                let (low, high) = if index < features { (-4.0, 7.0) } else { (-14.0, 5.0) };
                let next = (logs[index] + steps[index].copysign(slope)).clamp(low, high);
                moved = moved.max((slope * (next - logs[index])).abs());
                logs[index] = if turned { logs[index] } else { next };
            }
            if moved < 1e-3 {
                break;
            }
        }
        best.1
    }

    fn from_logs(logs: &[f64]) -> Self {
        let mut lengths: Vec<f64> = logs.iter().map(|&log| libm::exp(log)).collect();
        let rest = lengths.split_off(logs.len() - 3);
        Self { lengths, signal: rest[0], trend: rest[1], noise: rest[2].max(QUIETEST * (rest[0] + rest[1])) }
    }

    /// ln p(y) up to a constant, and its slope ½·tr((ααᵀ − K⁻¹)·∂K) by the logarithm of each hyperparameter.
    fn evidence(&self, x: &Matrix, y: &[f64], linear: &Matrix) -> Option<(f64, Vec<f64>)> {
        let (rows, features) = x.shape();
        let smooth = self.smooth(x.as_ref(), x.as_ref());
        let trend = |i: usize, j: usize| self.trend * self.trend * (linear[(i, j)] + 1.0);
        let covariance = Matrix::from_fn(rows, rows, |i, j| smooth[(i, j)] + trend(i, j));
        let factor = Cholesky::with_diagonal(covariance.as_ref(), |_| self.noise * self.noise)?;
        let (alpha, inverse) = (factor.solve(y), factor.inverse());
        let (mut slopes, mut weighted, mut squares) = (vec![0.0; features + 3], vec![0.0; rows], vec![0.0; rows]);
        for j in 0..rows {
            for i in 0..rows {
                let weight = alpha[i] * alpha[j] - inverse[(i, j)];
                weighted[i] = weight * smooth[(i, j)];
                slopes[features] += weighted[i];
                slopes[features + 1] += weight * trend(i, j);
            }
            slopes[features + 2] += (alpha[j] * alpha[j] - inverse[(j, j)]) * self.noise * self.noise;
            for (feature, length) in self.lengths.iter().enumerate() {
                let column = x.col_as_slice(feature);
                squares.iter_mut().zip(column).for_each(|(square, a)| *square = (a - column[j]) * (a - column[j]));
                slopes[feature] += 0.5 * math::dot(&weighted, &squares) / (length * length);
            }
        }
        Some((-0.5 * (math::dot(&alpha, y) + factor.log_determinant()), slopes))
    }
}
