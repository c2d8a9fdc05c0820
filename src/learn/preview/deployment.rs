//! Turns a fitted inverse into a [`Model`] like any other, with a Fisher variance that held-out data has calibrated.

use std::fmt;

use super::bank::FEWEST_ORDERS;
use super::fitted::Fitted;
use super::net::Net;
use super::samples::{Recording, Samples};
use super::training::Training;
use crate::data::Log;
use crate::learn::estimator::{Fisher, Posterior};
use crate::learn::network::{Activation, Architecture, Network};
use crate::learn::{Calibration, Extents, Layout, Map, Model, Scaling};
use crate::math::{Cholesky, Matrix, View, cross, dot, gram, matrix, product, stats};
use crate::signal::Interval;
use crate::{Result, words};

/// The blocks that are held out together: about half a period of the references.
const FOLD: usize = 12;

/// The jackknife overstates the variance where single folds carry much of the information. With this factor two
/// deviations cover about 95% of the errors on the plants of `pipelines/suite.atg`.
const SHRINK: f64 = 0.62;

/// A log of few folds may agree with itself by chance.
const LEAST_GAIN: f64 = 0.3;

impl Fitted {
    /// The chosen filters as a structure.
    pub fn layout(&self) -> Result<Layout> {
        self.net.bank.layout(&self.inputs, &self.outputs)
    }

    /// The model, given the log that it was fitted to.
    pub fn model(&self, log: &Log) -> Result<Model> {
        let (net, recording) = (&self.net, self.recording(log)?);
        let samples = Samples::new(&recording, self.spacing, net.bank.reach());
        let (architecture, places) = flat_places(net);
        let training = Training::new(net.clone(), &samples);
        let (mut parameters, mut precisions) = (vec![0.0; places.len()], vec![0.0; places.len()]);
        for (weight, &place) in net.weights().zip(&places) {
            (parameters[place], precisions[place]) = (weight.value, weight.precision);
        }
        let (jacobian, errors) = whole_jacobian(&training, &places);
        let sums = gram(jacobian.as_ref());
        let fisher =
            Fisher::with_damping(sums.as_ref(), |index| precisions[index] + 1e-12 * sums[(index, index)], 1.0)?;
        let calibration = calibrate(net, &fisher.factor(jacobian.as_ref()), &errors);

        let map = Map::Network(Network::new(architecture, &parameters)?, Some(Posterior::Fisher(fisher)));
        let scaling = Scaling { features: net.feature_axes.clone(), targets: net.target_axes.clone() };
        let mut model = Model::new(self.layout()?, scaling, map).trained_on(log, self.extents(&samples))?;
        for (name, output) in self.outputs.iter().zip(&recording.outputs) {
            model = model.resting_at(name, resting_level(&recording, output));
        }
        Ok(Model { calibration, notes: self.notes(log.dt()), ..model })
    }

    fn extents(&self, samples: &Samples) -> Extents {
        let ends = |column: &Vec<f64>| <[f64; 2]>::from(stats::extent(column));
        let mut features: Vec<[f64; 2]> = samples.features(&self.net.bank).iter().map(ends).collect();
        // Beyond the acceleration, any corner of a desired output leaves the range, and the inverse is nearly linear.
        for (index, ends) in features.iter_mut().enumerate().take(self.net.bank.orders * self.outputs.len()) {
            *ends = ends.map(|end| if index % self.net.bank.orders < FEWEST_ORDERS { end } else { 10.0 * end });
        }
        Extents { features, targets: samples.inputs().iter().map(ends).collect() }
    }

    /// Names an inverse that is unstable, as its tails into the future show.
    fn notes(&self, dt: Option<f64>) -> Vec<String> {
        let slowest =
            self.net.bank.tails.iter().filter(|tail| tail.ahead).map(|tail| 1.0 / tail.decay).fold(0.0, f64::max);
        if slowest < self.spacing as f64 {
            return Vec::new();
        }
        let (length, unit) = dt.map_or((slowest, "samples"), |dt| (slowest * dt, "s"));
        vec![format!(
            "the plant's inverse is unstable (a non-minimum-phase zero, with a time constant of about {} {unit}), so \
             the model works from a preview of the desired output and must start moving before it does",
            words::number((length * 100.0).round() / 100.0)
        )]
    }
}

/// What was chosen, in words.
impl fmt::Display for Fitted {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bank = &self.net.bank;
        let delays: Vec<String> = bank.delays.iter().map(usize::to_string).collect();
        let tails = words::count(bank.tails.len(), "slow mode");
        let (window, units) = (2 * bank.half_window + 1, words::count(self.net.units.len(), "hidden unit"));
        write!(
            out,
            "{} derivatives over {window} samples, {} ahead; {tails}; {units}",
            bank.orders - 1,
            delays.join(" and ")
        )
    }
}

/// The network's sizes, and where each of [`Net::weights`] lies among its flat parameters.
fn flat_places(net: &Net) -> (Architecture, Vec<usize>) {
    let (inputs, units, outputs) = (net.feature_axes.len(), net.units.len(), net.noise.len());
    let hidden = if units == 0 { Vec::new() } else { vec![units] };
    let architecture = Architecture { inputs, hidden, outputs, activation: Activation::Tanh, bypass: units > 0 };
    let last = architecture.output_layer();
    let linear = architecture.bypass_layer().unwrap_or(last);
    let mut places: Vec<usize> = (0..units * (inputs + 1)).collect();
    for (layer, count) in [(last, units), (linear, inputs)] {
        places.extend((0..count).flat_map(|from| (0..outputs).map(move |to| layer.weight(to, from))));
    }
    places.extend((0..outputs).map(|to| last.bias(to)));
    (architecture, places)
}

/// The Jacobian by the flat parameters and the errors, over the noise, with a row for each target of each block.
fn whole_jacobian(training: &Training, places: &[usize]) -> (Matrix, Vec<f64>) {
    let (shared, noise) = (training.jacobian(), &training.net.noise);
    let column = |parameter: usize| -> Vec<f64> {
        let entry = |row: usize| {
            let (column, factor) = shared.entries[row % noise.len()][parameter];
            factor * shared.basis[(row / noise.len(), column)] / noise[row % noise.len()]
        };
        (0..shared.basis.nrows() * noise.len()).map(entry).collect()
    };
    let errors = column(shared.entries[0].len() - 1);
    let mut jacobian = Matrix::zeros(errors.len(), places.len());
    for (parameter, &place) in places.iter().enumerate() {
        jacobian.col_as_slice_mut(place).copy_from_slice(&column(parameter));
    }
    (jacobian, errors)
}

/// Each target's correction to the Fisher variance, which takes the errors for independent and the net for right.
///
/// With Z the whitened Jacobian, leaving out a fold's rows F would turn their errors into e = (I − Z_F·Z_Fᵀ)⁻¹·r_F and
/// move the weights by Z_Fᵀ·e. The sum of the squared moves is the jackknife variance, and the gain is the ratio of
/// that to the Fisher variance, over the data.
fn calibrate(net: &Net, whitened: &Matrix, errors: &[f64]) -> Vec<Calibration> {
    let targets = net.noise.len();
    let shift = |(fold, errors): (usize, &[f64])| {
        let rows: View = whitened.subrows(fold * FOLD * targets, errors.len());
        let leverage = gram(rows.transpose()) * faer::Scale(-1.0);
        let held_out = Cholesky::with_diagonal(leverage.as_ref(), |_| 1.0 + 0.01)?.solve(errors);
        Some(matrix::entries(cross(rows, matrix::column(&held_out)).as_ref()))
    };
    let shifts: Vec<Vec<f64>> = errors.chunks(FOLD * targets).enumerate().filter_map(shift).collect();
    let moves = product(whitened.as_ref(), matrix::from_columns(&shifts).as_ref());
    let calibration = |target: usize| {
        let squares = |table: &Matrix| -> f64 {
            let row = |row: usize| table.row(row).iter().copied().collect::<Vec<_>>();
            (target..table.nrows()).step_by(targets).map(row).map(|row| dot(&row, &row)).sum()
        };
        Calibration { gain: SHRINK * (squares(&moves) / squares(whitened)).max(LEAST_GAIN), floor: 0.0 }
    };
    (0..targets).map(calibration).collect()
}

/// An output's mean over the start of each episode, before any input has moved.
fn resting_level(recording: &Recording, output: &[f64]) -> f64 {
    let slack: Vec<f64> = recording.inputs.iter().map(|input| 1e-5 * Interval::around(input).width()).collect();
    let still = recording.episodes.iter().flat_map(|episode| {
        let (first, inputs) = (episode.start, recording.inputs.iter().zip(&slack));
        episode
            .clone()
            .take_while(move |&row| inputs.clone().all(|(input, &slack)| (input[row] - input[first]).abs() <= slack))
    });
    stats::mean(&still.map(|row| output[row]).collect::<Vec<_>>())
}
