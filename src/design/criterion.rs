//! The variance that would be left on the task after one more experiment: tr(H·(M + M_new)⁻¹).
//!
//! M is the posterior precision of the weights, M_new the information in the experiment's rows and H the mean of g·gᵀ
//! over the task, for the gradient g of the prediction. A small network is sure of itself where it has never been, so g
//! also covers random units that it does not have yet, which stand for the nonlinearity still to be found.

use crate::learn::preview::{
    Columns, Feature, Fitted, Net, Recording, Samples, Weight, activation, for_each_gradient, random_unit,
};
use crate::math::{Cholesky, Matrix, Random, add_scaled, dot, gram, matrix, product, stats};
use crate::signal::Interval;

/// The step in a scaled feature for the criterion's slope.
const STEP: f64 = 1e-5;

pub(super) struct Criterion<'a> {
    net: &'a Net,
    /// The incoming weights of the units that stand for what is unknown.
    unknown: Columns,
    /// For each gradient, its weight's prior deviation over the noise; 0 leaves it out.
    gains: Vec<f64>,
    /// The box that the task's features lie in, and how fast a row's worth falls outside it.
    envelope: Vec<(Interval, f64)>,
    precision: Matrix,
    task: Matrix,
}

impl<'a> Criterion<'a> {
    /// `task` holds the net's scaled features.
    pub fn new(fitted: &'a Fitted, recording: &Recording, mut task: Columns, random: &mut Random) -> Self {
        let (net, features) = (&fitted.net, fitted.net.bank.features());
        let samples = Samples::new(recording, fitted.spacing, net.bank.reach());
        let x = net.x(&samples);
        // The task is only examples: the motions to come will reach further.
        let stretches: Vec<f64> = task[0].iter().map(|_| random.uniform(1.0, 1.35)).collect();
        for column in &mut task {
            let mean = stats::mean(column);
            column.iter_mut().zip(&stretches).for_each(|(value, stretch)| *value = mean + stretch * (*value - mean));
        }

        let count = 40 * net.bank.delays.len().min(3);
        let unknown = unknown_units(net, &task, count, random);
        let noise = stats::rms(&net.noise).max(1e-4);
        let doubt = doubt(net, &x, &task).max(noise);
        let mut gains = gains(net, noise);
        gains.extend(vec![doubt / noise / (count as f64).sqrt(); count]);

        // Far from the task a linear plant teaches as much as near it, but a nonlinear one only uses up units.
        let wariness = 20.0 * (1.0 - noise / doubt).sqrt();
        let side = |(feature, column): (&Feature, &Vec<f64>)| {
            let extent = Interval::around(column);
            (extent, wariness * feature.relevance().sqrt() / extent.width().max(0.3))
        };
        let envelope = features.iter().zip(&task).map(side).collect();
        let mut criterion = Self { net, unknown, gains, envelope, precision: Matrix::new(), task: Matrix::new() };
        criterion.task = gram(criterion.gradients(&task, |column| column.to_vec()).as_ref());
        criterion.precision = gram(criterion.gradients(&x, |column| samples.average(column)).as_ref());
        criterion
    }

    /// A column for each weight that counts, in units of its prior deviation and of the noise.
    fn gradients(&self, x: &[Vec<f64>], reduce: impl Fn(&[f64]) -> Vec<f64>) -> Matrix {
        let (mut columns, mut gains) = (Vec::new(), self.gains.iter());
        let mut add = |column: &[f64]| {
            if let Some(&gain) = gains.next().filter(|&&gain| gain > 0.0) {
                columns.push(reduce(column).into_iter().map(|value| gain * value).collect::<Vec<_>>());
            }
        };
        for_each_gradient(x, &self.net.hidden(x), &mut add);
        self.unknown.iter().for_each(|unit| add(&activation(unit.iter().copied(), x)));
        matrix::from_columns(&columns)
    }

    /// The gradients of an experiment's rows, each of which stands for `blocks` blocks.
    fn information(&self, x: &[Vec<f64>], blocks: f64) -> Matrix {
        let mut distances = vec![1.0; x[0].len()];
        for (column, (extent, rate)) in x.iter().zip(&self.envelope) {
            for (distance, &value) in distances.iter_mut().zip(column) {
                let outside = rate * (value - extent.clamp(value));
                *distance += outside * outside;
            }
        }
        let worth: Vec<f64> = distances.iter().map(|distance| (blocks / distance).sqrt()).collect();
        self.gradients(x, |column| column.iter().zip(&worth).map(|(value, worth)| value * worth).collect())
    }

    fn covariance(&self, information: &Matrix) -> Option<Matrix> {
        let precision = &self.precision + gram(information.as_ref());
        Some(Cholesky::with_diagonal(precision.as_ref(), |index| 1.0 + 1e-12 * precision[(index, index)])?.inverse())
    }

    /// What would be left after an experiment with these scaled features, up to a factor.
    pub fn variance(&self, x: &[Vec<f64>], blocks: f64) -> f64 {
        self.covariance(&self.information(x, blocks)).map_or(f64::INFINITY, |covariance| {
            (0..covariance.ncols())
                .map(|column| dot(covariance.col_as_slice(column), self.task.col_as_slice(column)))
                .sum()
        })
    }

    /// Minus the slope of [`Criterion::variance`] by each feature in each row, up to a factor. With C the covariance,
    /// its slope by the rows' gradients G is −2·G·C·H·C.
    pub fn descent(&self, mut x: Columns, blocks: f64) -> Option<Columns> {
        let information = self.information(&x, blocks);
        let covariance = self.covariance(&information)?;
        let pull = [&covariance, &self.task, &covariance]
            .into_iter()
            .fold(information.clone(), |left, right| product(left.as_ref(), right.as_ref()));
        let slope = |feature: usize| {
            let column = x[feature].clone();
            x[feature].iter_mut().for_each(|value| *value += STEP);
            let (mut change, mut slopes) = (self.information(&x, blocks), vec![0.0; column.len()]);
            x[feature] = column;
            for weight in 0..change.ncols() {
                let change = change.col_as_slice_mut(weight);
                add_scaled(change, -1.0, information.col_as_slice(weight));
                for ((slope, change), pull) in slopes.iter_mut().zip(change).zip(pull.col_as_slice(weight)) {
                    *slope += *change * pull;
                }
            }
            slopes
        };
        Some((0..self.envelope.len()).map(slope).collect())
    }
}

/// Random units that bend within the task, at its own scale.
fn unknown_units(net: &Net, task: &[Vec<f64>], count: usize, random: &mut Random) -> Columns {
    let sizes: Vec<f64> = task.iter().map(|column| stats::deviation(column).max(0.3)).collect();
    let features = net.bank.features();
    let unit = |_| {
        let mut weights = random_unit(&features, task, random);
        let row = random.below(task[0].len());
        weights.iter_mut().zip(&sizes).for_each(|(weight, size)| *weight /= size);
        weights[features.len()] = -(0..features.len()).map(|index| weights[index] * task[index][row]).sum::<f64>();
        weights
    };
    (0..count).map(unit).collect()
}

/// The size of the nonlinearity that may still be missing, in scaled units: a share of what has been found, and more
/// where the task leaves the data.
fn doubt(net: &Net, x: &[Vec<f64>], task: &[Vec<f64>]) -> f64 {
    let seen: Vec<Interval> = x.iter().map(|column| Interval::around(column)).collect();
    let is_new = |row: &usize| task.iter().zip(&seen).any(|(column, seen)| !seen.contains(column[*row]));
    let unexplored = (0..task[0].len()).filter(is_new).count() as f64 / task[0].len() as f64;
    let found = if net.units.is_empty() { 0.0 } else { 3.0 * stats::rms(&net.noise) };
    found + 0.5 * unexplored * unexplored.min(0.2)
}

/// The targets share their gradients up to the outgoing weights, so one scalar problem stands for all of them.
fn gains(net: &Net, noise: f64) -> Vec<f64> {
    let mut gains = Vec::new();
    for unit in &net.units {
        let size = stats::rms(&unit.outgoing.iter().map(|weight| weight.value).collect::<Vec<_>>());
        gains.extend(unit.incoming.iter().map(|weight| size / weight.precision.sqrt() / noise));
    }
    let loosest = |weights: &Vec<Weight>| weights.iter().map(|w| w.precision).fold(f64::INFINITY, f64::min);
    gains.extend(net.last_layer().map(|weights| 1.0 / loosest(weights).sqrt() / noise));
    // A weight whose whole prior range hides in the noise is not worth an experiment.
    gains.into_iter().map(|gain| if gain < 0.5 { 0.0 } else { gain }).collect()
}
