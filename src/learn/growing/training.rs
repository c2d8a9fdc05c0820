//! Levenberg–Marquardt on a network's block errors, and the uncertainty that it leaves.
//!
//! Every weight has a ridge of its own, which the evidence sets, so a weight that the data does not ask for is held
//! near zero.

use super::{Blocks, SETTINGS, Table};
use crate::Result;
use crate::learn::Calibration;
use crate::learn::estimator::Fisher;
use crate::learn::network::{Architecture, balance};
use crate::math::simd::vectorized;
use crate::math::{Cholesky, Linearization, Marquardt, Matrix, Prior, Problem, Regularized};
use crate::math::{cross, dot, gram, matrix, product};

/// The block errors of a network with at most one hidden layer.
pub(super) struct Training<'a> {
    pub table: &'a Table,
    pub blocks: Blocks,
    pub architecture: Architecture,
    /// The weight of each target's errors, which makes them equally large.
    pub weights: Vec<f64>,
}

/// The Jacobian of the block errors. The targets share their columns up to a factor, so one Gram matrix serves all.
struct Jacobian {
    /// The shared columns, and last each target's error.
    basis: Matrix,
    /// For each target, the column of `basis` and its factor: for each parameter, and last for the error.
    entries: Vec<Vec<(usize, f64)>>,
}

impl Training<'_> {
    /// Descends from `start`, where the weighted errors have about this variance.
    pub fn run(&mut self, start: Vec<f64>, noise: f64, iterations: usize) -> Result<Regularized> {
        let precision = |&weight: &f64| if weight == 0.0 { SETTINGS.loose } else { 1.0 / (weight * weight + 1e-4) };
        let prior = Prior {
            groups: (0..start.len()).collect(),
            ridges: start.iter().map(|weight| noise * precision(weight)).collect(),
            residuals: self.blocks.count() * self.weights.len() as f64,
            pace: SETTINGS.pace,
            hyperprior: SETTINGS.hyperprior,
        };
        let damping = 100.0 * noise / self.blocks.count();
        Marquardt { iterations, tolerance: 1e-5, damping, scaled: false }.minimize_under(prior, self, start)
    }

    fn errors(&self, parameters: &[f64]) -> Matrix {
        self.blocks.average(&(self.architecture.predict(parameters, self.table.x.as_ref()) - &self.table.y))
    }

    /// The shared columns are (1 − h²)·x for each unit h and each of its inputs x, and then what the last layer weighs.
    fn jacobian(&self, parameters: &[f64]) -> Jacobian {
        let (architecture, x, errors) = (&self.architecture, &self.table.x, self.errors(parameters));
        let (last, output) = (architecture.last_features(parameters, x.as_ref()), architecture.output_layer());
        let (width, slopes) = (x.ncols() + 1, output.offset);
        let (mut basis, mut slope) = (Matrix::zeros(errors.nrows(), slopes), vec![0.0; x.nrows()]);
        for column in 0..slopes {
            let (unit, input) = (last.col_as_slice(column / width), column % width);
            let input = if input < x.ncols() { x.col_as_slice(input) } else { last.col_as_slice(output.inputs) };
            vectorized(
                #[inline(always)]
                || slope.iter_mut().zip(unit.iter().zip(input)).for_each(|(out, (h, x))| *out = (1.0 - h * h) * x),
            );
            self.blocks.average_into(&slope, basis.col_as_slice_mut(column));
        }
        let entries = |target: usize| {
            let mut entries = vec![(0, 0.0); parameters.len() + 1];
            (0..slopes)
                .for_each(|column| entries[column] = (column, parameters[output.weight(target, column / width)]));
            (0..last.ncols())
                .for_each(|column| entries[architecture.last_weight(target, column)] = (slopes + column, 1.0));
            entries[parameters.len()] = (slopes + last.ncols() + target, 1.0);
            entries
        };
        let entries = (0..errors.ncols()).map(entries).collect();
        Jacobian { basis: faer::concat![[basis, self.blocks.average(&last), errors]], entries }
    }

    /// Each target's correction to the Fisher variance, which takes the errors for independent and the net for right.
    ///
    /// With Z the whitened Jacobian, leaving out a fold's rows F would turn their errors into e = (I − Z_F·Z_Fᵀ)⁻¹·r_F
    /// and move the weights by Z_Fᵀ·e. The sum of the squared moves is the jackknife variance, and the gain is the
    /// ratio of that to the Fisher variance, over the data.
    pub fn calibrate(&self, parameters: &[f64], fisher: &Fisher) -> Calibration {
        let (Jacobian { basis, entries }, targets) = (self.jacobian(parameters), self.weights.len());
        let whole = Matrix::from_fn(basis.nrows() * targets, parameters.len() + 1, |row, parameter| {
            let (column, factor) = entries[row % targets][parameter];
            self.weights[row % targets] * factor * basis[(row / targets, column)]
        });
        let (whitened, fold) = (fisher.root.whiten(whole.subcols(0, parameters.len())), SETTINGS.fold * targets);
        let shift = |(index, errors): (usize, &[f64])| {
            let rows = whitened.subrows(index * fold, errors.len());
            let leverage = gram(rows.transpose()) * faer::Scale(-1.0);
            let held_out = Cholesky::with_diagonal(leverage.as_ref(), |_| 1.0 + 0.01)?.solve(errors);
            Some(matrix::entries(cross(rows, matrix::column(&held_out)).as_ref()))
        };
        let shifts: Vec<Vec<f64>> =
            whole.col_as_slice(parameters.len()).chunks(fold).enumerate().filter_map(shift).collect();
        let moves = product(whitened.as_ref(), matrix::from_columns(&shifts).as_ref());
        let gain = |target: usize| {
            let own =
                |column: &[f64]| column.iter().skip(target).step_by(targets).map(|value| value * value).sum::<f64>();
            let squares =
                |table: &Matrix| (0..table.ncols()).map(|column| own(table.col_as_slice(column))).sum::<f64>();
            SETTINGS.shrink * (squares(&moves) / (fisher.noise[0] * squares(&whitened))).max(SETTINGS.least_gain)
        };
        Calibration { gains: (0..targets).map(gain).collect(), stray: SETTINGS.stray }
    }
}

impl Problem for Training<'_> {
    fn cost(&mut self, parameters: &[f64]) -> Result<f64> {
        let errors = self.errors(parameters);
        let squares = (0..errors.ncols()).map(|target| errors.col_as_slice(target)).map(|error| dot(error, error));
        Ok(squares.zip(&self.weights).map(|(squares, weight)| weight * weight * squares).sum())
    }

    fn linearize(&mut self, parameters: &[f64]) -> Result<Linearization> {
        let Jacobian { basis, entries } = self.jacobian(parameters);
        let (shared, mut whole) = (gram(basis.as_ref()), Matrix::zeros(parameters.len() + 1, parameters.len() + 1));
        self.weights =
            balance(entries.iter().map(|entries| entries[parameters.len()].0).map(|error| shared[(error, error)]));
        for (entries, weight) in entries.iter().zip(&self.weights) {
            for (parameter, &(column, factor)) in entries.iter().enumerate().filter(|(_, entry)| entry.1 != 0.0) {
                let (shared, factor) = (shared.col_as_slice(column), factor * weight * weight);
                for (sum, &(row, other)) in whole.col_as_slice_mut(parameter).iter_mut().zip(entries) {
                    *sum += factor * other * shared[row];
                }
            }
        }
        Ok(Linearization::from_gram(whole.as_ref()))
    }
}
