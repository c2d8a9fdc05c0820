//! A plant's linear response, learned from its log, with what remains uncertain about it.
//!
//! Each output is a weighted sum of fixed, stable filters of the inputs, so that the posterior over its impulse
//! response is Gaussian. There are three chains of filters: the output's own modes, as far as the log shows them; real
//! poles an octave apart, for creep and lags; and resonators over all frequencies, for delays and for whatever
//! resonance the log does not rule out. The evidence chooses how much each chain is used for each input.
//!
//! That gives the likeliest response. A safety margin cannot rest on it, since the evidence would switch off the
//! resonators wherever no resonance has been seen yet. [`Response::predict`] therefore keeps their prior wide.

mod basis;
mod modes;
mod samples;
mod stability;

use std::f64::consts::{PI, SQRT_2};

use rayon::prelude::*;

use crate::data::Log;
use crate::math::{Cholesky, Linearization, Marquardt, Matrix, Prior, Problem, add_scaled, dot, gram, matrix, stats};
use crate::{Error, Result};
use basis::{Chain, Pole};
use modes::{ModeSearch, Modes, RESOLUTION};
use samples::{Axis, Columns, Samples, independent};
pub use stability::check_stable;

/// The numbers of poles to choose among.
const ORDERS: [usize; 3] = [2, 4, 8];

/// The episodes in which the poles are sought. They only choose the filters, whose weights are fitted to all.
const SEARCHED: usize = 3;

/// The damping ratio of the resonators. Their memory is then about 60 radians of their own frequency.
const DAMPING: f64 = 0.05;

/// Beyond this multiple of the inputs' band the log says nothing, and a few broad resonators express that as well.
const BEYOND_THE_BAND: f64 = 4.0;
const BROAD_DAMPING: f64 = 0.3;

/// The wide prior's deviation of the gain at any frequency, over the log's RMS gain. A resonance with a damping ratio
/// of 0.05 peaks at two such deviations.
const PLAUSIBLE_GAIN: f64 = 5.0;

/// The share of an output's RMS below which the wide posterior trusts nothing, however clean the log.
const LEAST_NOISE: f64 = 1e-3;

/// Instants at which a prediction's deviation is computed.
const DEVIATIONS: usize = 500;

/// A linear model of a stable plant.
#[derive(Debug, Clone)]
pub struct Response {
    inputs: Vec<Axis>,
    outputs: Vec<Output>,
    /// The rows of the longest episode.
    longest: usize,
}

/// What one output is expected to do: `idle + driven`, give or take `deviation`.
#[derive(Debug, Clone)]
pub struct Prediction {
    /// What it would do if the inputs held their first values. That includes any settling with which the log's
    /// episodes begin.
    pub idle: Vec<f64>,
    /// What the inputs' motion adds.
    pub driven: Vec<f64>,
    /// The standard deviation of `driven`, were the plant linear. Noise and [`Errors::misfit`] come on top.
    pub deviation: Vec<f64>,
}

/// What the model leaves of one output in its log.
#[derive(Debug, Clone, Copy)]
pub struct Errors {
    /// The RMS of all of it.
    pub rms: f64,
    /// The standard deviation of its white part: the sensor noise.
    pub noise: f64,
    /// The largest error that noise does not explain: nonlinearity and disturbances. It is that of the modes alone,
    /// since the resonators can mimic a nonlinearity in a short log.
    pub misfit: f64,
}

/// The weights are those of each input's filters, then of the modes' free motions, then of a constant.
#[derive(Debug, Clone)]
struct Output {
    axis: Axis,
    filters: Filters,
    likeliest: Vec<f64>,
    wide: Posterior,
    errors: Errors,
}

#[derive(Debug, Clone)]
struct Posterior {
    mean: Vec<f64>,
    /// The covariance is `noise` times the inverse of this.
    precision: Cholesky,
    noise: f64,
}

impl Response {
    /// Fits the outputs of a log to its inputs, for predictions of up to `steps` samples or its longest episode.
    pub fn fit(log: &Log, steps: usize) -> Result<Self> {
        let samples = Samples::of(log)?;
        let fit = |output| Output::fit(&samples, output, steps.max(samples.longest) as f64);
        let outputs: Vec<_> = (0..samples.outputs.len()).into_par_iter().map(fit).collect();
        Ok(Self {
            inputs: samples.input_axes,
            outputs: outputs.into_iter().collect::<Result<_>>()?,
            longest: samples.longest,
        })
    }

    /// The likeliest outputs under these inputs, from rest at their first values.
    pub fn simulate(&self, inputs: &[Vec<f64>]) -> Vec<Vec<f64>> {
        let inputs = self.scale(inputs);
        let simulate = |output: &Output| output.unscale(output.filters.apply(&output.likeliest, &inputs));
        self.outputs.iter().map(simulate).collect()
    }

    /// Each output in an episode like the log's with these inputs, allowing for resonances that the log has not shown.
    pub fn predict(&self, inputs: &[Vec<f64>]) -> Vec<Prediction> {
        let inputs = self.scale(inputs);
        self.outputs.iter().map(|output| output.predict(&inputs)).collect()
    }

    /// The likeliest outputs over the log's longest episode, were the inputs held at these values throughout.
    pub fn idle(&self, inputs: &[f64]) -> Vec<Vec<f64>> {
        let held = self.scale(&inputs.iter().map(|&input| vec![input]).collect::<Vec<_>>());
        self.outputs.iter().map(|output| output.idle(&output.likeliest, &held, self.longest)).collect()
    }

    /// What it leaves of each output in its log.
    pub fn errors(&self) -> Vec<Errors> {
        self.outputs.iter().map(|output| output.errors).collect()
    }

    fn scale(&self, inputs: &[Vec<f64>]) -> Columns {
        assert_eq!(inputs.len(), self.inputs.len());
        self.inputs.iter().zip(inputs).map(|(axis, input)| axis.scale(input)).collect()
    }
}

impl Output {
    fn fit(samples: &Samples, output: usize, steps: f64) -> Result<Self> {
        let some = samples.liveliest(output, SEARCHED);
        let search = ModeSearch::new(&some, output);
        let candidates = search.candidates(&ORDERS, |pole| pole.reflected(0.01 / steps))?;
        let modes = &ModeSearch::new(samples, output).with_poles(search.choose(&candidates).poles.clone())?;
        let filters = Filters::new(&modes.poles, samples, steps);
        let (mut columns, groups) = filters.columns(samples);
        columns.push(samples.blocks(&samples.outputs[output]));
        let mut data = Regression(Linearization::from_gram(gram(matrix::from_columns(&columns).as_ref()).as_ref()));

        // What a linear model misses is smooth, so that only one block in several is news.
        let (blocks, residuals) = (modes.residuals.len() as f64, independent(&modes.residuals));
        let ridges = vec![modes.cost() * blocks / residuals; groups[groups.len() - 1] + 1];
        let method = Marquardt { iterations: 10, tolerance: 1e-3, damping: 1e-13, scaled: true };
        let prior = Prior::new(groups.clone(), ridges, residuals, 30.0);
        let fitted = method.minimize_under(prior, &mut data, vec![0.0; groups.len()])?;

        let noise = fitted.noise.max(LEAST_NOISE * LEAST_NOISE * blocks / residuals);
        let ridge = |weight: usize| {
            let likeliest = fitted.ridges[groups[weight]] * noise / fitted.noise;
            let is_gain = weight < samples.inputs.len() * filters.count();
            let ridge = if is_gain { likeliest.min(noise / (PLAUSIBLE_GAIN * PLAUSIBLE_GAIN)) } else { likeliest };
            ridge.max(1e-12 * data.0.gram[(weight, weight)])
        };
        let precision = Cholesky::with_diagonal(data.0.gram.as_ref(), ridge)
            .ok_or_else(|| Error::failed("no linear model fits the log").hint("record a longer episode"))?;
        let wide = Posterior { mean: precision.solve(&data.0.gradient), precision, noise };
        let (axis, likeliest) = (samples.output_axes[output], fitted.minimum.parameters);
        let errors = Errors::of(samples, output, &columns, &likeliest, modes);
        Ok(Self { axis, filters, likeliest, wide, errors })
    }

    fn unscale(&self, mut values: Vec<f64>) -> Vec<f64> {
        values.iter_mut().for_each(|value| *value = self.axis.origin + self.axis.size * *value);
        values
    }

    /// The output while the inputs hold their first values.
    fn idle(&self, weights: &[f64], inputs: &[Vec<f64>], steps: usize) -> Vec<f64> {
        let held: Columns = inputs.iter().map(|input| vec![input[0]]).collect();
        let mut idle = vec![self.filters.apply(weights, &held)[0]; steps];
        let settling = &weights[inputs.len() * self.filters.count()..weights.len() - 1];
        let modes = &self.filters.chains[0];
        modes.run(modes.struck(), &vec![0.0; steps], |row, states| idle[row] += dot(settling, states));
        self.unscale(idle)
    }

    fn predict(&self, inputs: &[Vec<f64>]) -> Prediction {
        let (Posterior { mean, precision, noise }, filters, steps) = (&self.wide, &self.filters, inputs[0].len());
        let (stride, mut driven) = (steps.div_ceil(DEVIATIONS), vec![0.0; steps]);
        let mut features = Matrix::zeros(steps.div_ceil(stride) + 1, mean.len());
        for (input, first) in inputs.iter().zip((0..).step_by(filters.count())) {
            let moves: Vec<f64> = input.iter().map(|value| value - input[0]).collect();
            filters.run(&moves, |row, from, states| {
                for (at, (state, scale)) in (first + from..).zip(states.iter().zip(&filters.scales[from..])) {
                    driven[row] += self.axis.size * mean[at] * scale * state;
                    if row % stride == 0 {
                        features[(row / stride, at)] = scale * state;
                    }
                }
            });
        }
        let variances = precision.quadratic_forms(features.as_ref());
        let deviation = |row: usize| (noise * variances[row / stride].max(variances[row / stride + 1])).sqrt();
        let deviation = (0..steps).map(|row| self.axis.size * deviation(row)).collect();
        Prediction { idle: self.idle(mean, inputs, steps), driven, deviation }
    }
}

impl Errors {
    /// The last of `columns` is the output's.
    fn of(samples: &Samples, output: usize, columns: &[Vec<f64>], weights: &[f64], modes: &Modes) -> Self {
        let mut residuals = columns[weights.len()].clone();
        columns.iter().zip(weights).for_each(|(column, weight)| add_scaled(&mut residuals, -weight, column));
        // The residuals' differences bound the noise where the output is not smooth.
        let changes: Vec<f64> = residuals.windows(2).map(|pair| pair[1] - pair[0]).collect();
        let averaging = (samples.block as f64).sqrt();
        let noise = samples.noise(output).min(averaging * stats::rms(&changes) / SQRT_2).max(0.0);
        let ((low, high), smooth) = (stats::extent(&modes.residuals), stats::rms(&residuals));
        // The largest of n normal draws is seldom above √(2·ln n) deviations.
        let explained = (2.0 * libm::log(residuals.len() as f64)).sqrt() * noise / averaging;
        let (size, averaged_out) = (samples.output_axes[output].size, 1.0 - 1.0 / samples.block as f64);
        Self {
            rms: size * (smooth * smooth + averaged_out * noise * noise).sqrt(),
            noise: size * noise,
            misfit: size * (high.max(-low) - explained).max(0.0),
        }
    }
}

/// The filters of one input: the input itself, then the modes, the real poles and the resonators.
#[derive(Debug, Clone)]
struct Filters {
    chains: [Chain; 3],
    /// A factor for each filter, under which weights of about 1 give a gain of about 1 at every frequency.
    scales: Vec<f64>,
}

impl Filters {
    fn new(modes: &[Pole], samples: &Samples, steps: f64) -> Self {
        let octaves = std::iter::successors(Some(1.0 / steps), |decay| Some(2.0 * decay));
        let lags: Vec<Pole> = octaves.take_while(|&decay| decay < 3.0).map(|decay| Pole { decay, turn: 0.0 }).collect();
        // The work grows with the cube of all inputs' filters, so many inputs share them out.
        let damping = DAMPING * (samples.inputs.len() as f64 / 2.0).max(1.0);
        let (mut resonators, mut edge) = (Vec::new(), 0.0);
        loop {
            // They stand two decays apart. An episode cannot resolve frequencies that are closer than 2π over its length.
            let damping = if edge < BEYOND_THE_BAND * samples.band { damping } else { damping.max(BROAD_DAMPING) };
            let decay = (damping * edge).max(2.5 / steps);
            if edge + decay >= PI {
                break;
            }
            resonators.push(Pole { decay, turn: edge + decay });
            edge += 2.0 * decay;
        }
        let poles = [modes, &lags, &resonators];
        let scale = |pole: &Pole| vec![(pole.decay.max(1.0 / steps).min(1.0) / PI).sqrt(); pole.order()];
        let scales = [1.0].into_iter().chain(poles.into_iter().flatten().flat_map(scale)).collect();
        Self { chains: poles.map(Chain::new), scales }
    }

    fn count(&self) -> usize {
        self.scales.len()
    }

    /// The blocks of everything that has a weight, and the group whose prior each shares.
    fn columns(&self, samples: &Samples) -> (Columns, Vec<usize>) {
        let mut groups: Vec<Columns> = Vec::new();
        for input in &samples.inputs {
            let mut own = vec![vec![samples.blocks(input)]];
            own.extend(self.chains.iter().map(|chain| samples.filtered(chain, input)));
            for (column, scale) in own.iter_mut().flatten().zip(&self.scales) {
                column.iter_mut().for_each(|value| *value *= scale);
            }
            groups.extend(own);
        }
        groups.extend([samples.free(&self.chains[0]), vec![vec![1.0; groups[0][0].len()]]]);
        let numbered = groups.into_iter().enumerate();
        numbered.flat_map(|(group, columns)| columns.into_iter().map(move |column| (column, group))).unzip()
    }

    /// Shows `visit` a row, the place of a filter, and the unscaled values of that filter and some after it.
    fn run(&self, input: &[f64], mut visit: impl FnMut(usize, usize, &[f64])) {
        input.iter().enumerate().for_each(|(row, &value)| visit(row, 0, &[value]));
        let mut from = 1;
        for chain in &self.chains {
            chain.run(chain.resting(input[0]), input, |row, states| visit(row, from, states));
            from += chain.order();
        }
    }

    /// The constant, plus each input's weighted filters.
    fn apply(&self, weights: &[f64], inputs: &[Vec<f64>]) -> Vec<f64> {
        let mut output = vec![weights[weights.len() - 1]; inputs[0].len()];
        for (input, weights) in inputs.iter().zip(weights.chunks(self.count())) {
            let weights: Vec<f64> = weights.iter().zip(&self.scales).map(|(weight, scale)| weight * scale).collect();
            self.run(input, |row, from, states| output[row] += dot(states, &weights[from..][..states.len()]));
        }
        output
    }
}

/// A linear problem, from the Gram matrix of its columns and its target.
struct Regression(Linearization);

impl Regression {
    /// Half the gradient of the cost, and the cost.
    fn at(&self, weights: &[f64]) -> (Vec<f64>, f64) {
        let Linearization { gram, gradient: moments, cost: squares } = &self.0;
        let slope = |(at, moment): (usize, &f64)| dot(gram.col_as_slice(at), weights) - moment;
        let gradient: Vec<f64> = moments.iter().enumerate().map(slope).collect();
        let cost = squares - dot(weights, moments) + dot(weights, &gradient);
        (gradient, cost.max(0.0) + RESOLUTION * RESOLUTION * squares.max(1.0))
    }
}

impl Problem for Regression {
    fn cost(&mut self, weights: &[f64]) -> Result<f64> {
        Ok(self.at(weights).1)
    }

    fn linearize(&mut self, weights: &[f64]) -> Result<Linearization> {
        let (gradient, cost) = self.at(weights);
        Ok(Linearization { gram: self.0.gram.clone(), gradient, cost })
    }
}
