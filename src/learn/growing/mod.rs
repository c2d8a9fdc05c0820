//! The growing network: one tanh layer beside a linear bypass, with as many units as the data asks for.

mod blocks;
mod training;
mod units;

pub(crate) use blocks::Blocks;
use rayon::prelude::*;
use training::Training;
pub(crate) use units::{Hidden, LastLayer, last_features};

use super::estimator::{Estimator, Fisher, Posterior};
use super::network::{Network, balance};
use super::{Axis, Extents, FitOptions, Layout, Map, Model, Rows, Scaling};
use crate::Result;
use crate::data::Log;
use crate::math::{Matrix, Regularized, Stream, stats};

/// The constants of the method. Features and targets have unit deviation.
struct Settings {
    /// Rounds of growing and training at most. A round adds one unit more than there are targets.
    rounds: usize,
    /// Steps of Levenberg–Marquardt in a round: enough for new units to settle.
    iterations: usize,
    /// A round that adds nothing and leaves this share of the error is the last.
    settled: f64,
    /// Random units to choose among, for each of up to three targets.
    pool: usize,
    /// The least weight of such a unit, the greatest of one that mixes features, and the greatest of one that does
    /// not: only a function of one feature, such as friction, is expected to be a sharp step.
    sharpness: [f64; 3],
    /// The share of them that bend at the features' centre, which for a rate is where friction changes sign.
    centred: f64,
    /// The −2 ln likelihood that the best of a pool of useless units gains by chance: in all, and for each target.
    chance: [f64; 2],
    /// The prior precision of a new unit's outgoing weight when it is judged. A unit that helps only at a huge weight
    /// does harm beyond the data.
    shyness: f64,
    /// The parameters for each of two or more targets. A round's time grows with their square.
    parameters: usize,
    /// The most parameters for each block error.
    crowding: f64,
    /// The prior precision of a weight that nothing is known of, which lets it take any ordinary size.
    loose: f64,
    /// The factor by which a ridge may change in one step, since early errors are misfit and not noise.
    pace: f64,
    /// Keeps a pruned weight's precision finite, and so its variance above zero.
    hyperprior: [f64; 2],
    /// Errors below this are rounding.
    rounding: f64,
    /// The blocks that are held out together: about half a period of the references.
    fold: usize,
    /// The jackknife overstates the variance where single folds carry much of the information. With this factor two
    /// deviations cover about 95% of the errors.
    shrink: f64,
    /// The least ratio of the jackknife's variance to Fisher's: a log of few folds may agree with itself by chance.
    least_gain: f64,
    /// By about this share a plant departs from its model, for each half-width that it moves beyond the data.
    stray: f64,
}

const SETTINGS: Settings = Settings {
    rounds: 8,
    iterations: 12,
    settled: 0.95,
    pool: 64,
    sharpness: [0.4, 1.5, 8.0],
    centred: 0.3,
    chance: [14.0, 3.0],
    shyness: 10.0,
    parameters: 160,
    crowding: 0.7,
    loose: 0.25,
    pace: 2.2,
    hyperprior: [0.05, 1e-5],
    rounding: 1e-10,
    fold: 12,
    shrink: 0.62,
    least_gain: 0.3,
    stray: 0.1,
};

/// A layout's scaled features and targets in the rows of some blocks.
pub(crate) struct Table {
    pub layout: Layout,
    pub blocks: Blocks,
    pub scaling: Scaling,
    pub x: Matrix,
    pub y: Matrix,
}

/// A network after a round of training.
pub(crate) struct Round {
    pub model: Model,
    /// Whether the round added no unit and gained little.
    pub is_settled: bool,
    pub fit: Regularized,
}

impl Table {
    pub fn new(log: &Log, layout: Layout, blocks: &Blocks) -> Result<Self> {
        let rows = blocks.rows(&layout, log)?;
        // A column that swings about zero keeps its zero.
        let axis = |column: &[f64]| {
            let (mean, deviation) = (stats::mean(column), stats::deviation(column));
            let centre = if mean.abs() < deviation / 2.0 { 0.0 } else { mean };
            Axis::between(centre - deviation, centre + deviation)
        };
        let axes = |table: &Matrix| (0..table.ncols()).map(|column| axis(table.col_as_slice(column))).collect();
        let scaling = Scaling { features: axes(&rows.x), targets: axes(&rows.y) };
        let Rows { x, y } = scaling.scale(rows);
        Ok(Self { layout, blocks: blocks.clone(), scaling, x, y })
    }

    /// One round from the units of an earlier model. Without a `stream` no unit comes or goes.
    pub fn round(&self, from: Option<&Model>, stream: Option<Stream>) -> Result<Round> {
        let mut hidden = Hidden::of(from, self);
        let added = stream.map_or(Ok(0), |stream| hidden.regrow(self, &mut stream.random()))?;
        let (layer, mut start) = (hidden.last_layer(self)?, hidden.units.concat());
        let architecture = units::architecture(self.x.ncols(), hidden.units.len(), self.y.ncols());
        start.resize(architecture.parameters(), 0.0);
        for (target, weights) in layer.weights.col_iter().enumerate() {
            weights
                .iter()
                .enumerate()
                .for_each(|(column, &weight)| start[architecture.last_weight(target, column)] = weight);
        }
        let (weights, before) = (balance(layer.variances()), libm::exp(layer.misfit() / self.y.ncols() as f64));
        let mut training = Training { table: self, blocks: self.blocks.clone(), architecture, weights };
        let mut fit = training.run(start, before, SETTINGS.iterations)?;
        fit.noise = fit.noise.max(SETTINGS.rounding * SETTINGS.rounding);
        let units = training.weights.iter().zip(&self.scaling.targets).map(|(weight, axis)| axis.half_width / weight);
        let noise = units.map(|unit| fit.noise * unit * unit).collect();
        let map = Map::Network(Network::new(training.architecture, &fit.minimum.parameters)?, None);
        let model = Model { noise, ..Model::new(self.layout.clone(), self.scaling.clone(), map) };
        Ok(Round { model, is_settled: added == 0 && (fit.noise / before).sqrt() > SETTINGS.settled, fit })
    }

    /// Beyond the acceleration, any corner of a desired output leaves the range, and an inverse is nearly linear.
    fn extents(&self) -> Extents {
        let ends = |((column, axis), relevance): ((usize, &Axis), f64)| {
            let ends = <[f64; 2]>::from(stats::extent(self.x.col_as_slice(column)));
            ends.map(|end| axis.unscale(end) * if relevance < 0.2 { 10.0 } else { 1.0 })
        };
        let features = self.scaling.features.iter().enumerate().zip(self.layout.relevance()).map(ends).collect();
        Extents { features, targets: Vec::new() }
    }
}

/// Grows and trains a network until it settles, and estimates its uncertainty.
pub(super) fn fit(log: &Log, layout: Layout, options: &FitOptions, stream: Stream) -> Result<Model> {
    let blocks = Blocks::of(log, &layout)?;
    let table = Table::new(log, layout, &blocks)?;
    let mut round = table.round(options.from, Some(stream.index(0)))?;
    for index in 1..SETTINGS.rounds as u64 {
        if !round.is_settled {
            round = table.round(Some(&round.model), Some(stream.index(index)))?;
        }
    }
    let Round { mut model, fit: Regularized { minimum, ridges, noise, .. }, .. } = round;
    let Map::Network(network, posterior) = &mut model.map else { unreachable!("a round gives a network") };
    let units =
        model.noise.iter().zip(&table.scaling.targets).map(|(noise, axis)| noise / (axis.half_width * axis.half_width));
    let (architecture, weights) = (network.architecture().clone(), balance(units));
    let training =
        |blocks| Training { table: &table, blocks, architecture: architecture.clone(), weights: weights.clone() };
    match options.estimator {
        Some(Estimator::Fisher { damping }) => {
            let gram = &minimum.linearization.gram;
            let prior = |index: usize| ridges[index] + damping.unwrap_or(0.0) + 1e-12 * gram[(index, index)];
            let fisher = Fisher::with_damping(gram.as_ref(), prior, vec![noise; weights.len()])?;
            model.calibration = Some(training(blocks).calibrate(&minimum.parameters, &fisher));
            *posterior = Some(Posterior::Fisher(fisher));
        }
        // Each member is trained on with a random weight on every fold: the Bayesian bootstrap.
        Some(Estimator::Bagging { members, control }) => {
            let member = |member: usize| {
                let (mut blocks, mut random) =
                    (blocks.clone(), stream.child("bootstrap").index(member as u64).random());
                for fold in blocks.weights.chunks_mut(SETTINGS.fold) {
                    let factor = random.exponential().sqrt();
                    fold.iter_mut().for_each(|weight| *weight *= factor);
                }
                Ok(training(blocks).run(minimum.parameters.clone(), noise, SETTINGS.iterations / 2)?.minimum.parameters)
            };
            let members: Vec<Vec<f64>> = (0..members).into_par_iter().map(member).collect::<Result<_>>()?;
            *network = Network::of_members(architecture.clone(), members, control)?;
            *posterior = Some(Posterior::Bagging);
        }
        Some(Estimator::Dropout { .. }) | None => {}
    }
    model.trained_on(log, &table.extents())
}
