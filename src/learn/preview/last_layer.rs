//! The best last layer for given features and hidden units. It is a linear fit, so it judges a change quickly.

use super::net::{Net, scaled};
use super::samples::{Columns, Samples};
use super::training::LEAST_NOISE;
use crate::math::{Cholesky, Matrix, add_scaled, cross, dot, gram, matrix, product};

/// A net's last layer, refitted to the blocks.
pub(super) struct LastLayer {
    /// The block means of the units' outputs, the features and the constant, made orthonormal.
    basis: Matrix,
    factor: Cholesky,
    /// The targets' block means in that basis.
    coordinates: Matrix,
    /// What is left of each target.
    residuals: Columns,
    blocks: f64,
}

impl LastLayer {
    /// `None` if the features are not finite.
    pub fn fit(net: &Net, x: &[Vec<f64>], samples: &Samples) -> Option<Self> {
        let means = |columns: &[&Vec<f64>]| {
            matrix::from_columns(&columns.iter().map(|column| samples.average(column)).collect::<Vec<_>>())
        };
        let columns = means(&net.hidden(x).iter().chain(x).collect::<Vec<_>>());
        let targets = means(&scaled(samples.inputs(), &net.target_axes).iter().collect::<Vec<_>>());
        // Units that nearly repeat each other must not cancel with huge weights.
        let quietest = net.noise.iter().copied().fold(f64::INFINITY, f64::min);
        let ridge =
            |index: usize| 1e-13 * samples.count() + net.units.get(index).map_or(0.0, |_| 0.25 * quietest * quietest);
        let factor = Cholesky::with_diagonal(gram(columns.as_ref()).as_ref(), ridge)?;
        let basis = factor.whiten(columns.as_ref());
        let coordinates = cross(basis.as_ref(), targets.as_ref());
        let mut layer = Self { basis, factor, coordinates, residuals: Vec::new(), blocks: samples.count() };
        layer.residuals = layer.unexplained(&targets);
        Some(layer)
    }

    /// What the layer's columns cannot reproduce of each of these.
    pub fn unexplained(&self, columns: &Matrix) -> Columns {
        let explained = product(self.basis.as_ref(), cross(self.basis.as_ref(), columns.as_ref()).as_ref());
        let rest = |index: usize| {
            let mut rest = columns.col_as_slice(index).to_vec();
            add_scaled(&mut rest, -1.0, explained.col_as_slice(index));
            rest
        };
        (0..columns.ncols()).map(rest).collect()
    }

    fn variance(&self, residual: &[f64]) -> f64 {
        dot(residual, residual) / self.blocks + LEAST_NOISE * LEAST_NOISE
    }

    /// −2 ln likelihood of one block.
    pub fn misfit(&self) -> f64 {
        self.residuals.iter().map(|residual| libm::log(self.variance(residual))).sum()
    }

    /// By how much the misfit would fall with one more column, of which this is the [`LastLayer::unexplained`] part.
    /// A column that would need a weight far above one counts for little.
    pub fn gain(&self, column: &[f64]) -> f64 {
        let squares = dot(column, column);
        let gain = |residual: &Vec<f64>| {
            let (variance, overlap) = (self.variance(residual), dot(residual, column));
            -libm::log1p(-overlap * overlap / ((squares + 10.0 * variance) * variance * self.blocks))
        };
        self.residuals.iter().map(gain).sum()
    }

    /// Takes such a column's share out of the residuals and out of the `others`.
    pub fn absorb(&mut self, column: &[f64], others: &mut [Vec<f64>]) {
        remove(column, self.residuals.iter_mut().chain(others));
    }

    /// The gain from several such columns together.
    pub fn joint_gain(&self, mut columns: Columns) -> f64 {
        let mut rest = self.residuals.clone();
        while let Some(column) = columns.pop() {
            remove(&column, rest.iter_mut().chain(&mut columns));
        }
        self.misfit() - rest.iter().map(|residual| libm::log(self.variance(residual))).sum::<f64>()
    }

    /// For each unit, by how much the misfit would rise without it.
    pub fn saliences(&self, units: usize) -> Vec<f64> {
        let (variances, weights) = (self.factor.inverse_diagonal(), self.weights());
        let salience = |unit: usize| {
            let rise = |(target, residual): (usize, &Vec<f64>)| {
                let weight = weights[(unit, target)];
                libm::log1p(weight * weight / (variances[unit] * self.variance(residual) * self.blocks))
            };
            self.residuals.iter().enumerate().map(rise).sum()
        };
        (0..units).map(salience).collect()
    }

    fn weights(&self) -> Matrix {
        let size = self.factor.size();
        product(self.factor.whiten(Matrix::identity(size, size).as_ref()).as_ref(), self.coordinates.as_ref())
    }

    /// Writes the weights and the noise levels into the net.
    pub fn apply(&self, net: &mut Net) {
        let fitted = self.weights();
        for (column, weights) in net.last_layer_mut().enumerate() {
            for (target, weight) in weights.iter_mut().enumerate() {
                weight.value = fitted[(column, target)];
                weight.precision = weight.precision.min(1.0 / (weight.value * weight.value));
            }
        }
        net.noise = self.residuals.iter().map(|residual| self.variance(residual).sqrt()).collect();
    }
}

/// Makes the others orthogonal to a column.
fn remove<'a>(column: &[f64], others: impl Iterator<Item = &'a mut Vec<f64>>) {
    let squares = dot(column, column).max(f64::MIN_POSITIVE);
    for other in others {
        let share = dot(other, column) / squares;
        add_scaled(other, -share, column);
    }
}
