//! The variance that would be left on the task after one more experiment: tr(H·(M + M_new)⁻¹).
//!
//! M is the posterior precision of a model's parameters, M_new the information in the experiment's rows and H the mean
//! of g·gᵀ over the task, for the gradient g of the prediction.

use crate::Result;
use crate::data::Log;
use crate::learn::Model;
use crate::learn::growing::Blocks;
use crate::math::{Cholesky, Matrix, add_scaled, dot, gram, matrix, product, stats};
use crate::signal::Interval;

/// The constants of the criterion, in the model's scaled units.
struct Settings {
    /// The least size that a feature counts as having over the task, which may hardly move it.
    least_size: f64,
    /// The least noise that is planned for. Below it, a design would only chase rounding.
    least_noise: f64,
    /// A model that has found nonlinearity may lack this many times its noise of it.
    missing: f64,
    /// How fast a row's worth falls outside the task. Far from it a linear plant teaches as much as near it, but a
    /// nonlinear one only uses up units.
    wariness: f64,
    /// The most parameters that count, since a step's time grows with their square.
    parameters: usize,
}

const SETTINGS: Settings =
    Settings { least_size: 0.3, least_noise: 1e-4, missing: 3.0, wariness: 20.0, parameters: 500 };

/// The step in a scaled feature for the criterion's slope.
const STEP: f64 = 1e-5;

pub(super) struct Criterion<'a> {
    model: &'a Model,
    /// The parameters that count, each with its prior deviation over the noise.
    counted: Vec<(usize, f64)>,
    /// The box that the task's features lie in, and how fast a row's worth falls outside it.
    envelope: Vec<(Interval, f64)>,
    precision: Matrix,
    task: Matrix,
    /// The samples that make one independent error.
    pub spacing: usize,
}

impl<'a> Criterion<'a> {
    /// `task` holds the model's scaled features.
    pub fn new(model: &'a Model, log: &Log, task: Matrix) -> Result<Self> {
        let (blocks, relevance) = (Blocks::of(log, &model.layout)?, model.layout.relevance());
        let data = model.scaling.scale(blocks.rows(&model.layout, log)?);
        let errors = blocks.average(&(model.map.predict(data.x.as_ref()) - &data.y));
        let misfit = stats::rms(&matrix::entries(errors.as_ref()));
        let (noise, found) = (misfit.max(SETTINGS.least_noise), if model.map.is_linear() { 0.0 } else { misfit });
        let doubt = (SETTINGS.missing * found + unexplored(&data.x, &task)).max(noise);
        let side = |(feature, relevance): (usize, &f64)| {
            let extent = Interval::around(task.col_as_slice(feature));
            let rate = SETTINGS.wariness * (relevance * (1.0 - noise / doubt)).sqrt();
            (extent, rate / extent.width().max(SETTINGS.least_size))
        };
        let (envelope, counted) = (relevance.iter().enumerate().map(side).collect(), counted(model, &task, noise));
        let (precision, spacing) = (Matrix::new(), blocks.spacing);
        let criterion = Self { model, counted, envelope, precision, task: Matrix::new(), spacing };
        let precision = gram(blocks.average(&criterion.gradients(&data.x)).as_ref());
        Ok(Self { precision, task: gram(criterion.gradients(&task).as_ref()), ..criterion })
    }

    /// A column for each parameter that counts, in units of its prior deviation and of the noise.
    fn gradients(&self, x: &Matrix) -> Matrix {
        let own = self.model.map.by_parameters_of_sum(x.as_ref());
        let mut gradients = Matrix::zeros(x.nrows(), self.counted.len());
        for (index, &(parameter, gain)) in self.counted.iter().enumerate() {
            add_scaled(gradients.col_as_slice_mut(index), gain, own.col_as_slice(parameter));
        }
        gradients
    }

    /// The gradients of an experiment's rows, each of which stands for `blocks` independent errors.
    fn information(&self, x: &Matrix, blocks: f64) -> Matrix {
        let mut distances = vec![1.0; x.nrows()];
        for (feature, (extent, rate)) in self.envelope.iter().enumerate() {
            for (distance, &value) in distances.iter_mut().zip(x.col_as_slice(feature)) {
                let outside = rate * (value - extent.clamp(value));
                *distance += outside * outside;
            }
        }
        let (worth, mut gradients) =
            (Vec::from_iter(distances.iter().map(|distance| (blocks / distance).sqrt())), self.gradients(x));
        (0..gradients.ncols())
            .for_each(|column| crate::learn::network::multiply(gradients.col_as_slice_mut(column), &worth));
        gradients
    }

    fn covariance(&self, information: &Matrix) -> Option<Matrix> {
        let precision = &self.precision + gram(information.as_ref());
        Some(Cholesky::with_diagonal(precision.as_ref(), |index| 1.0 + 1e-12 * precision[(index, index)])?.inverse())
    }

    /// What would be left after an experiment with these scaled features, up to a factor.
    pub fn variance(&self, x: &Matrix, blocks: f64) -> f64 {
        self.covariance(&self.information(x, blocks)).map_or(f64::INFINITY, |covariance| {
            (0..covariance.ncols())
                .map(|column| dot(covariance.col_as_slice(column), self.task.col_as_slice(column)))
                .sum()
        })
    }

    /// Minus the slope of [`Criterion::variance`] by each feature in each row, up to a factor, feature after feature.
    /// With C the covariance, its slope by the rows' gradients G is −2·G·C·H·C.
    pub fn descent(&self, x: &Matrix, blocks: f64) -> Option<Vec<f64>> {
        let information = self.information(x, blocks);
        let covariance = self.covariance(&information)?;
        let pull = [&covariance, &self.task, &covariance]
            .into_iter()
            .fold(information.clone(), |left, right| product(left.as_ref(), right.as_ref()));
        let slope = |feature: usize| {
            let (mut moved, mut slopes) = (x.clone(), vec![0.0; x.nrows()]);
            moved.col_as_slice_mut(feature).iter_mut().for_each(|value| *value += STEP);
            let change = self.information(&moved, blocks) - &information;
            for column in 0..change.ncols() {
                for ((slope, change), pull) in
                    slopes.iter_mut().zip(change.col_as_slice(column)).zip(pull.col_as_slice(column))
                {
                    *slope += change * pull;
                }
            }
            slopes
        };
        Some((0..x.ncols()).flat_map(slope).collect())
    }
}

/// The size of the nonlinearity that may lie where the task leaves the data: up to a tenth of a target's.
fn unexplored(x: &Matrix, task: &Matrix) -> f64 {
    let seen: Vec<Interval> = (0..x.ncols()).map(|feature| Interval::around(x.col_as_slice(feature))).collect();
    let is_new = |row: &usize| task.row(*row).iter().zip(&seen).any(|(&value, seen)| !seen.contains(value));
    let share = (0..task.nrows()).filter(is_new).count() as f64 / task.nrows() as f64;
    0.5 * share * share.min(0.2)
}

/// The parameters worth an experiment. The evidence would give each a prior about as wide as its value is large. The
/// targets' gradients differ little but in their last weights, which are all alike, so one problem stands for them all.
fn counted(model: &Model, task: &Matrix, noise: f64) -> Vec<(usize, f64)> {
    let (gradients, values) = (model.map.by_parameters_of_sum(task.as_ref()), model.map.members().into_iter().next());
    let deviation = |parameter: usize| values.as_ref().map_or(1.0, |values| libm::hypot(values[parameter], 0.014));
    let mut counted: Vec<(usize, f64)> = (0..gradients.ncols()).map(|own| (own, deviation(own) / noise)).collect();
    counted.sort_by(|a, b| b.1.total_cmp(&a.1));
    let mut distinct = indexmap::IndexSet::new();
    counted.retain(|&(own, _)| distinct.insert(Vec::from_iter(gradients.col(own).iter().map(|value| value.to_bits()))));
    counted.truncate(SETTINGS.parameters);
    counted
}
