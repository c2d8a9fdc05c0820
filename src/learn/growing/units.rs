//! Hidden units are added where they explain the errors, and dropped where they explain nothing.
//!
//! Gradient steps take very long to sharpen a unit into a friction step, so units are picked ready-made from a pool.
//! A linear plant gets none, and keeps the small variance of a linear fit. For given units the last layer is a linear
//! fit, which judges a change quickly.

use super::{SETTINGS, Table};
use crate::learn::network::{Activation, Architecture};
use crate::learn::{Map, Model};
use crate::math::{Cholesky, Matrix, Random, Span, View, cross, dot, gram, product};
use crate::{Error, Result};

/// One tanh layer: for each unit, its weight from each scaled feature and then its bias.
#[derive(Debug, Clone)]
pub(crate) struct Hidden {
    pub units: Vec<Vec<f64>>,
    /// The deviation of the quietest scaled target's errors, so far.
    noise: f64,
}

/// The best last layer for some hidden units.
pub(crate) struct LastLayer {
    /// The block means of what it weighs, made orthonormal.
    basis: Matrix,
    factor: Cholesky,
    /// A column of weights for each target.
    pub weights: Matrix,
    /// What is left of each target.
    pub residuals: Matrix,
    blocks: f64,
}

/// A unit that reads one to three features, and bends at a random row or at the features' centre.
fn random_unit(relevance: &[f64], x: View, random: &mut Random) -> Vec<f64> {
    let (mut weights, reads) = (vec![0.0; relevance.len()], [1, 1, 2, 3][random.below(4)]);
    let [bluntest, sharpest] =
        [SETTINGS.sharpness[0], SETTINGS.sharpness[if reads == 1 { 2 } else { 1 }]].map(libm::log);
    let sharpness = libm::exp(random.uniform(bluntest, sharpest));
    for _ in 0..reads {
        let mut ticket = random.uniform(0.0, relevance.iter().sum());
        let drawn = relevance.iter().position(|share| {
            ticket -= share;
            ticket < 0.0
        });
        weights[drawn.unwrap_or(0)] = if reads == 1 { sharpness } else { sharpness * 0.7 * random.normal() };
    }
    let row = (random.uniform(0.0, 1.0) >= SETTINGS.centred).then(|| random.below(x.nrows()));
    weights
        .push(row.map_or(0.0, |row| -weights.iter().zip(x.row(row).iter()).map(|(weight, x)| weight * x).sum::<f64>()));
    weights
}

/// The network of these units with a bypass; with none, a linear map.
pub(super) fn architecture(inputs: usize, units: usize, outputs: usize) -> Architecture {
    let hidden = Vec::from_iter((units > 0).then_some(units));
    Architecture { inputs, hidden, outputs, activation: Activation::Tanh, bypass: units > 0 }
}

/// What a last layer weighs in every row: these units, a constant and the features; or the features and a constant.
pub(crate) fn last_features(units: &[Vec<f64>], x: View) -> Matrix {
    let (architecture, mut parameters) = (architecture(x.ncols(), units.len(), 1), units.concat());
    parameters.resize(architecture.parameters(), 0.0);
    architecture.last_features(&parameters, x)
}

impl Hidden {
    /// A model's units as functions of a table's features. Features are matched by name, and new ones have no weight.
    pub fn of(model: Option<&Model>, table: &Table) -> Self {
        let Some(Model { layout, scaling, map: Map::Network(network, _), noise, .. }) = model else {
            return Self { units: Vec::new(), noise: 1.0 };
        };
        let (old, parameters) = (network.architecture(), network.member::<f64>(0));
        let count = if old.hidden.len() == 1 && old.activation == Activation::Tanh { old.hidden[0] } else { 0 };
        let convert = |weights: &[f64]| {
            let (mut unit, mut bias) = (vec![0.0; table.x.ncols()], weights[old.inputs]);
            for ((name, axis), weight) in layout.features.names.iter().zip(&scaling.features).zip(weights) {
                if let Some(place) = table.layout.features.names.iter().position(|own| own == name) {
                    unit[place] = weight * table.scaling.features[place].half_width / axis.half_width;
                    bias += weight * axis.scale(table.scaling.features[place].centre);
                }
            }
            [unit, vec![bias]].concat()
        };
        let deviations = noise.iter().zip(&table.scaling.targets).map(|(noise, axis)| noise.sqrt() / axis.half_width);
        Self {
            units: parameters.chunks(old.inputs + 1).take(count).map(convert).collect(),
            noise: deviations.fold(1.0, f64::min),
        }
    }

    /// The last layer that suits these units.
    pub fn last_layer(&self, table: &Table) -> Result<LastLayer> {
        let (columns, blocks) =
            (table.blocks.average(&last_features(&self.units, table.x.as_ref())), table.blocks.count());
        // Units that nearly repeat each other must not cancel with huge weights.
        let ridge = |column: usize| {
            1e-13 * blocks + self.units.get(column).map_or(0.0, |_| SETTINGS.loose * self.noise * self.noise)
        };
        let factor = Cholesky::with_diagonal(gram(columns.as_ref()).as_ref(), ridge)
            .ok_or_else(|| Error::failed("the log's numbers are too large to fit").hint("use larger units"))?;
        let (basis, targets) = (factor.whiten(columns.as_ref()), table.blocks.average(&table.y));
        let coordinates = cross(basis.as_ref(), targets.as_ref());
        let weights = product(
            factor.whiten(Matrix::identity(factor.size(), factor.size()).as_ref()).as_ref(),
            coordinates.as_ref(),
        );
        Ok(LastLayer {
            residuals: targets - product(basis.as_ref(), coordinates.as_ref()),
            basis,
            factor,
            weights,
            blocks,
        })
    }

    /// Drops idle units and adds useful ones. Returns how many it added.
    pub(super) fn regrow(&mut self, table: &Table, random: &mut Random) -> Result<usize> {
        let (targets, blocks) = (table.y.ncols(), table.blocks.count());
        let chance = (SETTINGS.chance[0] + SETTINGS.chance[1] * targets as f64) / blocks;
        let mut layer = self.last_layer(table)?;
        while let Some((idlest, _)) = layer.idlest(self.units.len()).filter(|idlest| idlest.1 <= chance / 2.0) {
            self.units.remove(idlest);
            layer = self.last_layer(table)?;
        }
        let room = (SETTINGS.parameters * targets.max(2)).min((SETTINGS.crowding * blocks) as usize * targets);
        let (before, relevance) = (self.units.len(), table.layout.relevance());
        let most = (room / (table.x.ncols() + 1 + targets)).min(before + 1 + targets);
        let pool = (0..SETTINGS.pool * targets.min(3)).map(|_| random_unit(&relevance, table.x.as_ref(), random));
        let pool: Vec<Vec<f64>> = pool.collect();
        let sums = layer.offer(table.blocks.average(&last_features(&pool, table.x.as_ref())).subcols(0, pool.len()));
        let mut span = Span::new(&sums, pool.len());
        while self.units.len() < most
            && let Some((gain, best)) =
                (0..pool.len()).map(|unit| (layer.gain(&span, unit), unit)).max_by(|a, b| a.0.total_cmp(&b.0))
            && gain >= chance
        {
            span.take(best);
            self.units.push(pool[best].clone());
        }
        Ok(self.units.len() - before)
    }
}

impl LastLayer {
    /// The variance of each target's block errors.
    pub fn variances(&self) -> Vec<f64> {
        let squares = (0..self.residuals.ncols()).map(|target| self.residuals.col_as_slice(target)).map(|r| dot(r, r));
        squares.map(|squares| squares / self.blocks + SETTINGS.rounding * SETTINGS.rounding).collect()
    }

    /// −2 ln likelihood of one block.
    pub fn misfit(&self) -> f64 {
        self.variances().into_iter().map(libm::log).sum()
    }

    /// The Gram matrix from which to choose among further columns: what is new in each, and then the residuals. A ridge
    /// makes a column that would need a weight far above one count for little.
    pub fn offer(&self, columns: View) -> Matrix {
        let news = columns - product(self.basis.as_ref(), cross(self.basis.as_ref(), columns).as_ref());
        let mut sums = gram(faer::concat![[news, self.residuals]].as_ref());
        let ridge = SETTINGS.shyness * self.variances().into_iter().fold(f64::INFINITY, f64::min);
        (0..columns.ncols()).for_each(|column| sums[(column, column)] += ridge);
        sums
    }

    /// By how much the misfit would fall if a span of such an offer took this column.
    pub fn gain(&self, span: &Span, column: usize) -> f64 {
        let floor = self.blocks * SETTINGS.rounding * SETTINGS.rounding;
        (0..self.residuals.ncols())
            .map(|target| -libm::log1p(-span.gain(column, target) / (span.error(target) + floor)))
            .sum()
    }

    /// The unit without which the misfit would rise least, and by how much.
    fn idlest(&self, units: usize) -> Option<(usize, f64)> {
        let (spreads, variances) = (self.factor.inverse_diagonal(), self.variances());
        let rise = |unit: usize| {
            let shares =
                self.weights.row(unit).iter().zip(&variances).map(|(weight, variance)| weight * weight / variance);
            shares.map(|share| libm::log1p(share / (spreads[unit] * self.blocks))).sum::<f64>()
        };
        (0..units).map(|unit| (unit, rise(unit))).min_by(|a, b| a.1.total_cmp(&b.1))
    }
}
