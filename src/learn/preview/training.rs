//! Levenberg–Marquardt on the block errors, over the weights and the tails' poles.
//!
//! The cost is Σ (error / noise)² + Σ precision·weight². Each noise level and each precision is re-estimated on the
//! way by MacKay's evidence rule, so a weight that the data does not ask for is held near zero.

use super::net::{Net, scaled};
use super::samples::{Columns, Samples};
use crate::Result;
use crate::math::simd::vectorized;
use crate::math::{Cholesky, Linearization, Marquardt, Matrix, Problem, add_scaled, dot, gram};

/// Scaled errors below this are rounding.
pub(super) const LEAST_NOISE: f64 = 1e-8;

/// The precision of a pole's logarithm, about where it is: it only keeps an idle tail's equations regular.
const POLE_PRECISION: f64 = 1.0;

/// The step in a pole's logarithm for its finite difference.
const POLE_STEP: f64 = 1e-6;

/// A net and the data that it is fitted to.
pub(super) struct Training<'a> {
    pub net: Net,
    pub samples: &'a Samples<'a>,
    x: Columns,
    targets: Columns,
    linearizations: usize,
}

/// The Jacobian of the block errors. The targets share their columns up to a factor, so one Gram matrix serves all.
pub(super) struct Jacobian {
    /// The shared columns, and last each target's error.
    pub basis: Matrix,
    /// For each target and parameter, the column of `basis` and its factor.
    pub entries: Vec<Vec<(usize, f64)>>,
}

/// (1 − h²)·x for each unit and feature, then each unit's h, then x: what the weights' gradients are multiples of.
pub fn for_each_gradient(x: &[Vec<f64>], hidden: &[Vec<f64>], mut visit: impl FnMut(&[f64])) {
    let mut column = vec![0.0; x[0].len()];
    for (unit, feature) in hidden.iter().flat_map(|unit| x.iter().map(move |feature| (unit, feature))) {
        vectorized(
            #[inline(always)]
            || column.iter_mut().zip(unit.iter().zip(feature)).for_each(|(out, (h, x))| *out = (1.0 - h * h) * x),
        );
        visit(&column);
    }
    hidden.iter().chain(x).for_each(|column| visit(column));
}

impl<'a> Training<'a> {
    pub fn new(net: Net, samples: &'a Samples<'a>) -> Self {
        Self { x: net.x(samples), targets: scaled(samples.inputs(), &net.target_axes), net, samples, linearizations: 0 }
    }

    /// The net after this many steps at most.
    pub fn run(mut self, iterations: usize) -> Result<Net> {
        let quietest = self.net.noise.iter().copied().fold(f64::INFINITY, f64::min);
        let damping = 100.0 * quietest * quietest / self.samples.count();
        let poles = self.net.bank.tails.iter().flat_map(|tail| tail.coordinates());
        let start = self.net.weights().map(|weight| weight.value).chain(poles).collect();
        let method = Marquardt { iterations, tolerance: 1e-5, damping, scaled: false };
        let minimum = method.minimize(&mut self, start)?;
        self.set(&minimum.parameters);
        Ok(self.net)
    }

    fn set(&mut self, parameters: &[f64]) {
        self.net.for_each_weight(|index, weight| weight.value = parameters[index]);
        let (mut coordinates, mut feature) = (&parameters[self.net.weights().count()..], self.first_tail());
        for index in 0..self.net.bank.tails.len() {
            let (own, rest) = coordinates.split_at(self.net.bank.tails[index].parts());
            self.net.bank.tails[index] = self.net.bank.tails[index].moved(own, self.samples.recording.longest());
            let columns = self.tail_columns(&self.net.bank.tails[index], feature);
            self.x.splice(feature..feature + own.len(), columns);
            (coordinates, feature) = (rest, feature + own.len());
        }
    }

    fn first_tail(&self) -> usize {
        self.net.bank.orders * self.net.bank.delays.len()
    }

    fn tail_columns(&self, tail: &super::Tail, feature: usize) -> Columns {
        scaled(self.samples.tail(tail, self.net.bank.delays[tail.output]), &self.net.feature_axes[feature..])
    }

    /// Each target's block errors, given the features and the units' outputs.
    fn errors(&self, x: &[Vec<f64>], hidden: &[Vec<f64>]) -> Columns {
        let error = |(mut predicted, target): (Vec<f64>, &Vec<f64>)| {
            add_scaled(&mut predicted, -1.0, target);
            self.samples.average(&predicted)
        };
        self.net.predict(x, hidden).into_iter().zip(&self.targets).map(error).collect()
    }

    /// For each coordinate of each pole, the slope of each target's block errors.
    fn pole_slopes(&self, errors: &[Vec<f64>]) -> Columns {
        let (mut slopes, mut feature) = (Vec::new(), self.first_tail());
        for tail in &self.net.bank.tails {
            for part in 0..tail.parts() {
                let (mut coordinates, mut x) = (tail.coordinates(), self.x.clone());
                coordinates[part] += POLE_STEP;
                let moved = tail.moved(&coordinates, self.samples.recording.longest());
                x.splice(feature..feature + tail.parts(), self.tail_columns(&moved, feature));
                for (after, before) in self.errors(&x, &self.net.hidden(&x)).iter().zip(errors) {
                    slopes.push(after.iter().zip(before).map(|(after, before)| (after - before) / POLE_STEP).collect());
                }
            }
            feature += tail.parts();
        }
        slopes
    }

    pub fn jacobian(&self) -> Jacobian {
        let (net, hidden) = (&self.net, self.net.hidden(&self.x));
        let errors = self.errors(&self.x, &hidden);
        let (poles, width, targets) = (self.pole_slopes(&errors), self.x.len(), errors.len());
        let (slopes, shared) = (hidden.len() * width, hidden.len() * (width + 1) + width);
        let (mut basis, mut filled) = (Matrix::zeros(self.samples.blocks(), shared + poles.len() + targets), 0);
        for_each_gradient(&self.x, &hidden, |column| {
            self.samples.average_into(column, basis.col_as_slice_mut(filled));
            filled += 1;
        });
        for (index, column) in poles.iter().chain(&errors).enumerate() {
            basis.col_as_slice_mut(shared + index).copy_from_slice(column);
        }
        let entries = |target: usize| {
            let incoming = (0..slopes).map(|column| (column, net.units[column / width].outgoing[target].value));
            let last =
                (slopes..shared).flat_map(|column| (0..targets).map(move |to| (column, f64::from(to == target))));
            let poles = (0..poles.len() / targets).map(|pole| (shared + pole * targets + target, 1.0));
            incoming.chain(last).chain(poles).chain([(basis.ncols() - targets + target, 1.0)]).collect()
        };
        Jacobian { entries: (0..targets).map(entries).collect(), basis }
    }

    /// The prior precision of each parameter.
    pub fn precisions(&self) -> Vec<f64> {
        let poles = self.net.bank.tails.iter().flat_map(|tail| vec![POLE_PRECISION; tail.parts()]);
        self.net.weights().map(|weight| weight.precision).chain(poles).collect()
    }

    fn penalty(&self) -> f64 {
        self.net.weights().map(|weight| weight.precision * weight.value * weight.value).sum()
    }

    /// The factor of the posterior's precision, given the normal equations of the data alone.
    pub fn posterior(&self, data: &Linearization) -> Option<Cholesky> {
        let precisions = self.precisions();
        Cholesky::with_diagonal(data.gram.as_ref(), |index| precisions[index] + 1e-13 * data.gram[(index, index)])
    }

    /// −2 ln of the evidence, but for a constant that depends only on the samples.
    pub fn surprise(&self) -> f64 {
        let jacobian = self.jacobian();
        let data = jacobian.normal_equations(&gram(jacobian.basis.as_ref()), &self.net.noise);
        let spreads = self.net.noise.iter().zip(&self.net.target_axes).map(|(noise, axis)| noise * axis.half_width);
        let noise = 2.0 * self.samples.count() * spreads.map(libm::log).sum::<f64>();
        let prior: f64 = self.precisions().into_iter().map(libm::log).sum();
        let posterior = self.posterior(&data).map_or(f64::INFINITY, |factor| factor.log_determinant());
        data.cost + self.penalty() + noise + posterior - prior
    }

    /// precision = γ / weight² and noise² = Σ error² / (blocks − Σ γ), where γ is the share of a weight that the data
    /// determines.
    fn retune(&mut self, data: &Linearization, squares: &[f64]) {
        let Some(posterior) = self.posterior(data) else { return };
        let (variances, mut determined) = (posterior.inverse_diagonal(), 0.0);
        let (least_share, least_square) = (0.05, 1e-5);
        self.net.for_each_weight(|index, weight| {
            let share = (1.0 - weight.precision * variances[index]).max(0.0);
            let wanted = (share + least_share) / (weight.value * weight.value + least_square);
            weight.precision = wanted.min(10.0 * weight.precision).max(1e-4);
            determined += share;
        });
        let free = (self.samples.count() - determined / squares.len() as f64).max(0.2 * self.samples.count());
        self.net.noise = squares.iter().map(|squares| (squares / free).sqrt().max(LEAST_NOISE)).collect();
    }
}

impl Jacobian {
    /// The normal equations of the data alone, from the Gram matrix of the basis.
    pub fn normal_equations(&self, shared: &Matrix, noise: &[f64]) -> Linearization {
        let mut whole = Matrix::zeros(self.entries[0].len(), self.entries[0].len());
        for (entries, noise) in self.entries.iter().zip(noise) {
            for (parameter, &(column, factor)) in entries.iter().enumerate().filter(|(_, entry)| entry.1 != 0.0) {
                let (shared, factor) = (shared.col_as_slice(column), factor / (noise * noise));
                for (sum, &(row, other)) in whole.col_as_slice_mut(parameter).iter_mut().zip(entries) {
                    *sum += factor * other * shared[row];
                }
            }
        }
        Linearization::from_gram(whole.as_ref())
    }
}

impl Problem for Training<'_> {
    fn cost(&mut self, parameters: &[f64]) -> Result<f64> {
        self.set(parameters);
        let errors = self.errors(&self.x, &self.net.hidden(&self.x));
        let misfits = errors.iter().zip(&self.net.noise).map(|(error, noise)| dot(error, error) / (noise * noise));
        Ok(misfits.sum::<f64>() + self.penalty())
    }

    fn linearize(&mut self, parameters: &[f64]) -> Result<Linearization> {
        self.set(parameters);
        let jacobian = self.jacobian();
        let shared = gram(jacobian.basis.as_ref());
        if self.linearizations % 3 == 1 {
            let errors = shared.ncols() - self.targets.len()..shared.ncols();
            let squares: Vec<f64> = errors.map(|column| shared[(column, column)]).collect();
            self.retune(&jacobian.normal_equations(&shared, &self.net.noise), &squares);
        }
        self.linearizations += 1;
        let mut equations = jacobian.normal_equations(&shared, &self.net.noise);
        self.precisions().iter().enumerate().for_each(|(index, precision)| equations.gram[(index, index)] += precision);
        for (slope, weight) in equations.gradient.iter_mut().zip(self.net.weights()) {
            *slope += weight.precision * weight.value;
        }
        equations.cost += self.penalty();
        Ok(equations)
    }
}
