//! The default inverse while it is being learned: a bank, one hidden layer beside a linear bypass, and a Gaussian
//! prior on every weight. Units and features come and go.

use serde::{Deserialize, Serialize};

use super::bank::{Bank, Feature};
use super::samples::{Columns, Samples};
use crate::learn::Axis;
use crate::math::simd::vectorized;
use crate::math::{add_scaled, stats, tanh};

/// A weight, in scaled units.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Weight {
    /// Its value.
    pub value: f64,
    /// One over the variance of its prior.
    pub precision: f64,
}

impl Weight {
    /// With a prior that lets it take any ordinary size.
    pub(super) fn loose(value: f64) -> Self {
        Self { value, precision: 0.25 }
    }
}

/// A tanh unit.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Unit {
    /// From each feature, and last the bias.
    pub incoming: Vec<Weight>,
    /// To each target.
    pub outgoing: Vec<Weight>,
}

/// inputs = Σ outgoing·tanh(incoming·x) + bypass·x, where x is the scaled features and then 1.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Net {
    /// The features.
    pub bank: Bank,
    /// The scaling of each feature.
    pub feature_axes: Vec<Axis>,
    /// The scaling of each of the plant's inputs, which are the targets.
    pub target_axes: Vec<Axis>,
    /// The hidden layer.
    pub units: Vec<Unit>,
    /// For each feature and then the constant, its weight to each target.
    pub bypass: Vec<Vec<Weight>>,
    /// The standard deviation of each target's block errors, scaled.
    pub noise: Vec<f64>,
}

/// The axis that gives a column unit RMS about its mean. A derivative keeps its zero, where friction changes sign.
pub(super) fn standard_axis(feature: Option<Feature>, column: &[f64]) -> Axis {
    let centre =
        if matches!(feature, Some(Feature::Derivative { order: 1.., .. })) { 0.0 } else { stats::mean(column) };
    let spread = stats::rms(&column.iter().map(|value| value - centre).collect::<Vec<_>>());
    Axis::between(centre - spread, centre + spread)
}

/// Columns on their axes.
pub(super) fn scaled(mut columns: Columns, axes: &[Axis]) -> Columns {
    for (column, axis) in columns.iter_mut().zip(axes) {
        column.iter_mut().for_each(|value| *value = axis.scale(*value));
    }
    columns
}

/// tanh(weights·x) in every row.
pub fn activation(weights: impl IntoIterator<Item = f64>, x: &[Vec<f64>]) -> Vec<f64> {
    let mut sums = vec![0.0; x[0].len()];
    weights.into_iter().zip(x).filter(|term| term.0 != 0.0).for_each(|(weight, x)| add_scaled(&mut sums, weight, x));
    vectorized(
        #[inline(always)]
        || sums.iter_mut().for_each(|sum| *sum = tanh(*sum)),
    );
    sums
}

impl Net {
    /// A net that predicts the mean of each input.
    pub(super) fn constant(bank: Bank, samples: &Samples) -> Self {
        let target_axes: Vec<Axis> = samples.inputs().iter().map(|input| standard_axis(None, input)).collect();
        let (features, targets) = (bank.features().len(), target_axes.len());
        let bypass = vec![vec![Weight::loose(0.0); targets]; features + 1];
        let feature_axes = vec![Axis::UNIT; features];
        let mut net = Self { bank, feature_axes, target_axes, units: Vec::new(), bypass, noise: vec![1.0; targets] };
        net.standardize(samples);
        net
    }

    /// The scaled features in every row, and then a column of ones.
    pub fn x(&self, samples: &Samples) -> Columns {
        self.scale(samples.features(&self.bank))
    }

    /// Scales features, and adds the column of ones.
    pub fn scale(&self, features: Columns) -> Columns {
        let mut x = scaled(features, &self.feature_axes);
        x.push(vec![1.0; x[0].len()]);
        x
    }

    /// Each unit's output in every row.
    pub fn hidden(&self, x: &[Vec<f64>]) -> Columns {
        self.units.iter().map(|unit| activation(unit.incoming.iter().map(|weight| weight.value), x)).collect()
    }

    /// Each scaled target in every row.
    pub fn predict(&self, x: &[Vec<f64>], hidden: &[Vec<f64>]) -> Columns {
        let mut targets = vec![vec![0.0; x[0].len()]; self.noise.len()];
        for (weights, column) in self.last_layer().zip(hidden.iter().chain(x)) {
            targets.iter_mut().zip(weights).for_each(|(target, weight)| add_scaled(target, weight.value, column));
        }
        targets
    }

    /// The weights to the targets from each unit, then from each feature, then from the constant.
    pub fn last_layer(&self) -> impl Iterator<Item = &Vec<Weight>> {
        self.units.iter().map(|unit| &unit.outgoing).chain(&self.bypass)
    }

    pub(super) fn last_layer_mut(&mut self) -> impl Iterator<Item = &mut Vec<Weight>> {
        self.units.iter_mut().map(|unit| &mut unit.outgoing).chain(&mut self.bypass)
    }

    /// Every unit's incoming weights, and then the last layer.
    pub(super) fn weights(&self) -> impl Iterator<Item = &Weight> {
        self.units.iter().flat_map(|unit| &unit.incoming).chain(self.last_layer().flatten())
    }

    pub(super) fn for_each_weight(&mut self, mut change: impl FnMut(usize, &mut Weight)) {
        let mut index = 0;
        let mut visit = |weight: &mut Weight| {
            change(index, weight);
            index += 1;
        };
        self.units.iter_mut().flat_map(|unit| &mut unit.incoming).for_each(&mut visit);
        self.last_layer_mut().flatten().for_each(visit);
    }

    /// The net on another bank, and its [`Net::x`]. Shared features keep their weights, and new ones have none.
    pub(super) fn on_bank(&self, bank: Bank, samples: &Samples) -> (Self, Columns) {
        let (old, new, columns) = (self.bank.features(), bank.features(), samples.features(&bank));
        let places: Vec<Option<usize>> =
            new.iter().map(|feature| old.iter().position(|known| known == feature)).chain([Some(old.len())]).collect();
        let axis = |(index, column): (usize, &Vec<f64>)| {
            places[index].map_or_else(|| standard_axis(Some(new[index]), column), |place| self.feature_axes[place])
        };
        let (zero, mut net) = (Weight::loose(0.0), Self { bank, ..self.clone() });
        net.feature_axes = columns.iter().enumerate().map(axis).collect();
        net.bypass =
            places.iter().map(|at| at.map_or(vec![zero; self.noise.len()], |at| self.bypass[at].clone())).collect();
        for unit in &mut net.units {
            unit.incoming = places.iter().map(|place| place.map_or(zero, |place| unit.incoming[place])).collect();
        }
        let x = net.scale(columns);
        (net, x)
    }

    /// Moves the features' axes to these samples, without changing the function.
    pub(super) fn standardize(&mut self, samples: &Samples) {
        let (features, constant) = (self.bank.features(), self.feature_axes.len());
        for (index, column) in samples.features(&self.bank).iter().enumerate() {
            let new = standard_axis(Some(features[index]), column);
            let old = std::mem::replace(&mut self.feature_axes[index], new);
            let (stretch, shift) = (new.half_width / old.half_width, old.scale(new.centre));
            let convert = |weight: &mut Weight| {
                let moved = shift * weight.value;
                weight.value *= stretch;
                moved
            };
            for unit in &mut self.units {
                unit.incoming[constant].value += convert(&mut unit.incoming[index]);
            }
            for target in 0..self.noise.len() {
                self.bypass[constant][target].value += convert(&mut self.bypass[index][target]);
            }
        }
    }
}
