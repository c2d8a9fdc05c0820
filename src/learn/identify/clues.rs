//! What a log shows before any model is fitted: how finely it is sampled, and where its outputs meet a stop.

use super::SETTINGS;
use crate::Result;
use crate::data::Log;
use crate::learn::{Horizon, Narx};
use crate::math::stats;
use crate::script::Unary;
use crate::signal::Interval;

pub(super) struct Clues {
    /// The samples in which the slowest output turns by one radian.
    time_scale: f64,
    rows: usize,
    /// Each output's RMS change per sample.
    rates: Vec<f64>,
    /// The stops of each output; empty if none has any.
    pub saturation: Vec<Interval>,
    /// What to train over.
    pub horizon: Horizon,
}

impl Clues {
    pub fn of(log: &Log, narx: &Narx) -> Result<Self> {
        let (mut time_scale, mut rates, mut saturation) = (1.0f64, Vec::new(), Vec::new());
        let inputs = narx.inputs.iter().map(|name| Ok(&log.column(name)?[..])).collect::<Result<Vec<_>>>()?;
        for name in &narx.outputs {
            let (output, is_angle) = (log.column(name)?, narx.angles.contains(name));
            let pairs = log.episodes().flat_map(|rows| output[rows].windows(2));
            let changes = pairs.map(|pair| pair[1] - pair[0]).map(|d| if is_angle { Unary::Wrap.apply(d) } else { d });
            let rate = stats::rms(&changes.collect::<Vec<_>>());
            time_scale = time_scale.max(stats::deviation(output) / rate).min(log.rows() as f64);
            rates.push(rate);
            let Interval { low, high } = Interval::around(output);
            let stop = |end: f64, open: f64| if !is_angle && is_stop(end, output, &inputs) { end } else { open };
            saturation.push(Interval::new(stop(low, f64::NEG_INFINITY), stop(high, f64::INFINITY)));
        }
        if saturation.iter().all(|ends| *ends == Interval::ALL) {
            saturation.clear();
        }
        let steps = ((SETTINGS.horizon * time_scale) as usize).next_power_of_two();
        let is_whole = log.episodes().all(|episode| episode.len() <= 2 * steps);
        Ok(Self {
            time_scale,
            rows: log.rows(),
            rates,
            saturation,
            horizon: if is_whole { Horizon::Free } else { Horizon::Steps(steps) },
        })
    }

    fn is_fine(&self) -> bool {
        self.time_scale >= SETTINGS.fine_sampling
    }

    /// How often to difference outputs with this many lags.
    pub fn differences(&self, ny: usize) -> usize {
        if self.is_fine() { ny.min(2) } else { 0 }
    }

    /// The input lags of the smallest structure of this order. Finely sampled, neighbours add little but noise.
    pub fn short_window(&self, ny: usize) -> usize {
        if self.is_fine() { 1 } else { ny.max(1) }
    }

    /// Widths at which a Coulomb friction might saturate, for each output. It needs a rate, and so fine sampling.
    pub fn frictions(&self) -> Vec<Vec<f64>> {
        let widths = |share: &f64| self.rates.iter().map(|rate| round(share * rate)).collect();
        SETTINGS.friction_widths.iter().filter(|_| self.is_fine()).map(widths).collect()
    }

    /// Time constants that a hidden state might have.
    pub fn memories(&self) -> Vec<f64> {
        let memories = SETTINGS.memories.map(|factor| round(factor * self.time_scale.max(2.0)));
        memories.into_iter().filter(|memory| SETTINGS.memory_repeats * memory <= self.rows as f64).collect()
    }

    /// How many time scales the log holds.
    pub fn swings(&self) -> f64 {
        (self.rows as f64 / self.time_scale).max(SETTINGS.fewest_swings)
    }
}

/// To two digits, so that the printed call is readable.
fn round(value: f64) -> f64 {
    format!("{value:.1e}").parse().unwrap_or(value)
}

/// Whether an output is held at this extreme while the inputs move. Validation could not refute a stop at the edge of
/// the data, so the evidence must be plain: far more samples lie on it than the peak of a rounded signal would have.
fn is_stop(end: f64, output: &[f64], inputs: &[&[f64]]) -> bool {
    let moves = |row: usize| inputs.iter().any(|input| input[row] != input[row - 1]);
    let held = (1..output.len()).filter(|&row| output[row - 1] == end && output[row] == end && moves(row)).count();
    let distances = || output.iter().map(|value| (value - end).abs()).filter(|&distance| distance > 0.0);
    let ((fewest, least_share), (share, steps)) = (SETTINGS.stop_samples, SETTINGS.stop_band);
    let band = (share * Interval::around(output).width()).max(steps * distances().fold(f64::INFINITY, f64::min));
    held >= fewest.max((least_share * output.len() as f64) as usize)
        && held > distances().filter(|&distance| distance <= band).count()
}
