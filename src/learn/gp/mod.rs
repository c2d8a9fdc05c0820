//! Gaussian process regression, one process for each target.
//!
//! The process is written as Bayesian linear regression on φ(x) = [L⁻¹·k(Z, x); trend·x; trend], where Z are inducing
//! rows and L·Lᵀ = k(Z, Z). Rows are taken into Z until the others add nothing, which gives the exact process, or
//! until Z is full, which gives its deterministic training conditional. Time is then linear in the number of rows.

mod kernel;

pub use kernel::Kernel;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Layout, Rows, Scaling};
use crate::caps::Cap;
use crate::data::Log;
use crate::math::{self, Cholesky, Matrix, View};
use crate::{Error, Result};

const INDUCING: Cap = Cap { what: "inducing points", most: 2000, remedy: "use fewer, or an `mlp`" };
inventory::submit!(INDUCING);

const STEPS: Cap =
    Cap { what: "iterations of a Gaussian process", most: 10_000, remedy: "the search settles within a few hundred" };
inventory::submit!(STEPS);

/// Rows on which the hyperparameters are fitted.
const TUNING_ROWS: usize = 300;

/// Rows among which the inducing ones are chosen.
const POOL_ROWS: usize = 4000;

/// The settings of `gp`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Gp {
    /// The most inducing rows.
    pub points: usize,
    /// The most steps of the search for hyperparameters.
    pub iterations: usize,
}

impl Default for Gp {
    fn default() -> Self {
        Self { points: 400, iterations: 80 }
    }
}

/// One target's posterior. Its mean is Σⱼ weightsⱼ·smooth(x, inducingⱼ) + slopes·x + offset.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Process {
    /// The fitted hyperparameters.
    pub kernel: Kernel,
    /// Z, a row for each point.
    #[serde(with = "crate::math::matrix")]
    pub inducing: Matrix,
    /// One for each inducing point.
    pub weights: Vec<f64>,
    /// One for each feature.
    pub slopes: Vec<f64>,
    /// The constant.
    pub offset: f64,
    /// L.
    pub prior: Cholesky,
    /// The factor of ΦᵀΦ + noise²·I.
    pub precision: Cholesky,
}

impl Gp {
    /// Refuses settings that make no sense.
    pub fn check(&self) -> Result<()> {
        STEPS.check(self.iterations as f64).map_err(|error| error.argument("iterations"))?;
        match INDUCING.check(self.points as f64).map_err(|error| error.argument("points"))? {
            0 => Err(Error::invalid("`points` is at least 1").argument("points")),
            _ => Ok(()),
        }
    }

    pub(crate) fn fit(&self, (log, layout, scaling): (&Log, &Layout, &Scaling)) -> Result<Vec<Process>> {
        self.check()?;
        let tuning = scaling.scale(layout.spread_rows(log, TUNING_ROWS)?);
        let pool = scaling.scale(layout.spread_rows(log, POOL_ROWS)?).x;
        let rows = layout.count(log)?;
        let singular = || Error::failed("the Gaussian process is singular").hint("check the features for huge values");
        let fit_target = |target: usize| {
            let mut kernel = Kernel::fitted(&tuning.x, tuning.y.col_as_slice(target), self.iterations);
            let variance = kernel.signal * kernel.signal;
            let negligible = (1e-4 * kernel.noise * kernel.noise).max(1e-11 * variance).min(0.5 * variance);
            let column = |row: usize| kernel.smooth(pool.as_ref(), pool.subrows(row, 1)).col_as_slice(0).to_vec();
            let (chosen, _) = pivoted_cholesky(vec![variance; pool.nrows()], column, self.points, negligible);
            let inducing = Matrix::from_fn(chosen.len(), pool.ncols(), |i, j| pool[(chosen[i], j)]);
            let covariance = kernel.smooth(inducing.as_ref(), inducing.as_ref());
            let prior = Cholesky::with_diagonal(covariance.as_ref(), |_| 1e-13 * variance).ok_or_else(singular)?;

            let size = chosen.len() + pool.ncols() + 1;
            let mut gram = Matrix::zeros(size + 1, size + 1);
            layout.blocks(log, |_, rows| {
                let Rows { x, y } = scaling.scale(rows);
                let mut table = basis(&kernel, &inducing, &prior, x.as_ref());
                table.resize_with(x.nrows(), size + 1, |row, _| y[(row, target)]);
                gram += math::gram(table.as_ref());
                Ok(())
            })?;
            let moments = &gram.col_as_slice(size)[..size];
            let (precision, mean) = loop {
                let noise = |i: usize| kernel.noise * kernel.noise + 1e-14 * gram[(i, i)];
                let precision =
                    Cholesky::with_diagonal(gram.submatrix(0, 0, size, size), noise).ok_or_else(singular)?;
                let mean = precision.solve(moments);
                // The noise was tuned on a few rows. If the rest are rougher, fitting them that closely would swing wildly.
                let shown = ((gram[(size, size)] - math::dot(moments, &mean)) / rows as f64).sqrt();
                if shown.is_finite() && shown > 2.0 * kernel.noise {
                    kernel.noise = shown;
                } else {
                    break (precision, mean);
                }
            };

            let unwhiten = prior.whiten(Matrix::identity(chosen.len(), chosen.len()).as_ref());
            let weights = math::product(unwhiten.as_ref(), math::matrix::column(&mean[..chosen.len()]));
            let slopes = mean[chosen.len()..size - 1].iter().map(|weight| kernel.trend * weight).collect();
            let (weights, offset) = (weights.col_as_slice(0).to_vec(), kernel.trend * mean[size - 1]);
            Ok(Process { kernel, inducing, weights, slopes, offset, prior, precision })
        };
        (0..tuning.y.ncols()).into_par_iter().map(fit_target).collect::<Vec<_>>().into_iter().collect()
    }
}

impl Process {
    /// The posterior mean of the first `lanes` of `W` samples.
    #[inline(always)]
    pub(crate) fn mean<const W: usize>(&self, x: &[[f64; W]], lanes: usize) -> [f64; W] {
        let mut mean = [self.offset; W];
        for (slope, values) in self.slopes.iter().zip(x) {
            mean = std::array::from_fn(|lane| mean[lane] + slope * values[lane]);
        }
        for (point, weight) in self.weights.iter().enumerate() {
            let mut squares = [0.0; W];
            for (feature, (length, values)) in self.kernel.lengths.iter().zip(x).enumerate() {
                let (centre, rate) = (self.inducing[(point, feature)], 1.0 / length);
                let distances = values.map(|value| (value - centre) * rate);
                squares = std::array::from_fn(|lane| squares[lane] + distances[lane] * distances[lane]);
            }
            let height = weight * self.kernel.signal * self.kernel.signal;
            mean[..lanes].iter_mut().zip(squares).for_each(|(mean, square)| *mean += height * libm::exp(-0.5 * square));
        }
        mean
    }

    /// The mean's derivatives by the features, in every row.
    pub(crate) fn by_features(&self, x: View) -> Matrix {
        let smooth = self.kernel.smooth(x, self.inducing.as_ref());
        Matrix::from_fn(x.nrows(), x.ncols(), |row, f| {
            let pull = |j: usize| self.weights[j] * smooth[(row, j)] * (self.inducing[(j, f)] - x[(row, f)]);
            let length = self.kernel.lengths[f];
            self.slopes[f] + (0..self.weights.len()).map(pull).sum::<f64>() / (length * length)
        })
    }

    /// The posterior variance of the function, without the noise, in every row.
    pub(crate) fn variances(&self, x: View) -> Vec<f64> {
        let block = |start: usize| {
            let table = self.basis(x.subrows(start, (x.nrows() - start).min(1024)));
            let forms = self.precision.quadratic_forms(table.as_ref());
            let variance = |(form, rest): (f64, f64)| self.kernel.noise * self.kernel.noise * form + rest;
            forms.into_iter().zip(self.unexplained(&table)).map(variance).collect::<Vec<f64>>()
        };
        (0..x.nrows()).step_by(1024).flat_map(block).collect()
    }

    /// F with F·Fᵀ the posterior covariance between the rows. What the inducing points leave open enters with a rank
    /// of at most 100.
    pub(crate) fn covariance_factor(&self, x: View) -> Matrix {
        let table = self.basis(x);
        let (known, inducing) = (self.precision.whiten(table.as_ref()), table.subcols(0, self.weights.len()));
        let column = |row: usize| {
            let open = self.kernel.smooth(x, x.subrows(row, 1))
                - math::product(inducing, inducing.subrows(row, 1).transpose());
            open.col_as_slice(0).to_vec()
        };
        let (_, open) =
            pivoted_cholesky(self.unexplained(&table), column, 100, 1e-10 * self.kernel.signal * self.kernel.signal);
        Matrix::from_fn(x.nrows(), known.ncols() + open.len(), |i, j| match j.checked_sub(known.ncols()) {
            Some(j) => open[j][i],
            None => self.kernel.noise * known[(i, j)],
        })
    }

    pub(crate) fn basis(&self, x: View) -> Matrix {
        basis(&self.kernel, &self.inducing, &self.prior, x)
    }

    /// Each row's prior variance that the inducing points do not account for.
    fn unexplained(&self, table: &Matrix) -> Vec<f64> {
        let mut rest = vec![self.kernel.signal * self.kernel.signal; table.nrows()];
        for point in 0..self.weights.len() {
            rest.iter_mut().zip(table.col_as_slice(point)).for_each(|(rest, value)| *rest -= value * value);
        }
        rest.into_iter().map(|variance| variance.max(0.0)).collect()
    }
}

/// φ in every row.
fn basis(kernel: &Kernel, inducing: &Matrix, prior: &Cholesky, x: View) -> Matrix {
    let (mut table, points) = (prior.whiten(kernel.smooth(x, inducing.as_ref()).as_ref()), inducing.nrows());
    let linear = |row, column| kernel.trend * if column < points + x.ncols() { x[(row, column - points)] } else { 1.0 };
    table.resize_with(x.nrows(), points + x.ncols() + 1, linear);
    table
}

/// The pivots and columns of a Cholesky factor that always takes the row with the most variance left.
fn pivoted_cholesky(
    mut left: Vec<f64>,
    column: impl Fn(usize) -> Vec<f64>,
    most: usize,
    negligible: f64,
) -> (Vec<usize>, Vec<Vec<f64>>) {
    let (mut pivots, mut columns) = (Vec::new(), Vec::<Vec<f64>>::new());
    while pivots.len() < most
        && let Some(pivot) = (0..left.len()).reduce(|best, row| if left[row] > left[best] { row } else { best })
        && left[pivot] > negligible
    {
        let (mut next, root) = (column(pivot), left[pivot].sqrt());
        columns.iter().for_each(|earlier| math::add_scaled(&mut next, -earlier[pivot], earlier));
        for (entry, left) in next.iter_mut().zip(&mut left) {
            *entry /= root;
            *left -= *entry * *entry;
        }
        left[pivot] = 0.0;
        pivots.push(pivot);
        columns.push(next);
    }
    (pivots, columns)
}
