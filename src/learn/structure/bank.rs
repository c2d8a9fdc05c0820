//! The structure of the default inverse: a bank of linear filters over the desired outputs, with no feedback.
//!
//! Where a plant has no zeros, its input is a function of the output and a few of its derivatives, some delay later.
//! Those come from a local polynomial fit. Each zero adds a mode to the inverse.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Layout, Sketch, Source, layout::SPAN, low_pass, resonator};
use crate::data::filter::weighted_polynomial;
use crate::script::Reg;
use crate::{Error, Result, words};

/// An anticausal mode reads this many of its time constants of the preview, beyond which 1e-4 of it is left.
const TIME_CONSTANTS: f64 = 9.0;

/// A bank of linear filters over the outputs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Bank {
    /// The columns to produce.
    pub inputs: Vec<String>,
    /// The columns to track.
    pub outputs: Vec<String>,
    /// The samples on each side of the window's centre.
    pub half_window: usize,
    /// How many derivatives of each output are features, counting its level.
    pub orders: usize,
    /// For each output, the samples by which the window's centre lies ahead of now.
    pub delays: Vec<usize>,
    /// The slow modes.
    pub modes: Vec<Mode>,
    /// The samples over which a fit averages its errors, to look past the noise that the derivatives amplify.
    pub averaging: usize,
}

/// z(k) = p·z(k ∓ 1) + (1 − |p|)·y(k + delay), with the pole p = exp(−decay + i·frequency) per sample.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Mode {
    /// Names its features, so that they stay the same ones when the pole moves.
    pub serial: usize,
    /// The output that it reads.
    pub output: usize,
    /// Whether it runs backwards in time over the preview, as an unstable zero needs. Its pole is then real.
    pub anticausal: bool,
    /// Per sample.
    pub decay: f64,
    /// In radians per sample; 0 for a real pole.
    pub frequency: f64,
}

impl Mode {
    /// How many features it gives, and how many numbers fix its pole.
    pub fn parts(&self) -> usize {
        if self.frequency == 0.0 { 1 } else { 2 }
    }

    fn features(&self, sketch: &mut Sketch, column: &str, delay: i32) -> Result<Vec<Reg>> {
        if !self.anticausal {
            let filter =
                if self.parts() == 1 { low_pass(1.0 / self.decay) } else { resonator(self.decay, self.frequency) };
            let tap = sketch.tap(column, delay);
            return Ok(sketch.remember(&filter, &[tap]));
        }
        let length = SPAN.check((TIME_CONSTANTS / self.decay).ceil())?;
        // The farthest sample stands in for all beyond it.
        let weight = |age: usize| {
            libm::exp(-self.decay * age as f64) * if age < length { -libm::expm1(-self.decay) } else { 1.0 }
        };
        Ok(vec![sketch.source(Source::window(column, delay, (0..=length).map(weight).collect()))])
    }
}

impl Bank {
    /// The level, the rate and the acceleration.
    pub const FEWEST_ORDERS: usize = 3;
    /// Up to the sixth derivative.
    pub const MOST_ORDERS: usize = 7;

    /// The narrowest half-window that determines its polynomial.
    pub fn narrowest(&self) -> usize {
        self.orders.div_ceil(2)
    }

    /// The samples at each end of an episode whose features would rest on guesses.
    pub fn margin(&self) -> usize {
        let ahead = self.modes.iter().filter(|mode| mode.anticausal).map(|mode| (3.0 / mode.decay) as usize);
        ahead.fold(self.half_window, usize::max) + self.delays.iter().max().unwrap_or(&0)
    }

    /// For each feature, how likely a nonlinearity is to depend on it: gravity on the level, friction on the rate, and
    /// little on the rest.
    pub fn relevance(&self) -> Vec<f64> {
        let derivatives = (0..self.orders).map(|order| [1.0, 1.0, 0.5, 0.15].get(order).copied().unwrap_or(0.05));
        let modes = self.modes.iter().flat_map(|mode| vec![0.3; mode.parts()]);
        derivatives.cycle().take(self.orders * self.outputs.len()).chain(modes).collect()
    }

    /// The weights of one derivative over the window. The polynomial's degree is even and at least `orders`, and its
    /// fit is tapered, which lets far less noise through than the plain Savitzky–Golay filter.
    pub fn stencil(&self, order: usize) -> Vec<f64> {
        let half = self.half_window as f64;
        let taper = |row: usize| 1.0 - (row as f64 - half) * (row as f64 - half) / ((half + 1.0) * (half + 1.0));
        let taper: Vec<f64> = (0..=2 * self.half_window).map(|row| taper(row) * taper(row)).collect();
        let mut stencil = weighted_polynomial(&taper, self.orders.next_multiple_of(2), order, half);
        // A large offset of the output must not leak into a derivative through rounding.
        stencil[self.half_window] += f64::from(order == 0) - stencil.iter().sum::<f64>();
        stencil
    }

    /// The features are each output's derivatives, and then the modes.
    pub fn layout(&self) -> Result<Layout> {
        SPAN.check(
            self.delays.iter().fold(self.half_window.max(self.averaging), |most, &delay| most.max(delay)) as f64
        )?;
        let is_mode = |mode: &Mode| {
            mode.output < self.outputs.len() && mode.decay > 0.0 && !(mode.anticausal && mode.parts() > 1)
        };
        let has_orders = (1..=Self::MOST_ORDERS).contains(&self.orders) && self.half_window >= self.narrowest();
        if !has_orders || self.delays.len() != self.outputs.len() || !self.modes.iter().all(is_mode) {
            return Err(Error::invalid("the bank's filters do not fit together"));
        }
        let (mut sketch, stencils) =
            (Sketch::default(), Vec::from_iter((0..self.orders).map(|order| self.stencil(order))));
        for (output, &delay) in self.outputs.iter().zip(&self.delays) {
            for (order, stencil) in stencils.iter().enumerate() {
                let derivative =
                    sketch.source(Source::window(output, delay as i32 - self.half_window as i32, stencil.clone()));
                sketch.features.push((format!("{output}{}", "'".repeat(order)), derivative));
            }
        }
        for mode in &self.modes {
            let (output, side) = (&self.outputs[mode.output], if mode.anticausal { "future" } else { "past" });
            let parts = mode.features(&mut sketch, output, self.delays[mode.output] as i32)?;
            let names = ["", "i"].map(|part| format!("{output} {side} {}{part}", mode.serial));
            sketch.features.extend(names.into_iter().zip(parts));
        }
        sketch.targets = self.inputs.iter().map(|input| (input.clone(), sketch.tap(input, 0))).collect();
        Ok(Layout { feedforward: true, bank: Some(self.clone()), ..sketch.finish()? })
    }
}

impl fmt::Display for Bank {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let delays = self.delays.iter().map(usize::to_string).collect::<Vec<_>>().join(" and ");
        let (window, modes) = (2 * self.half_window + 1, words::count(self.modes.len(), "slow mode"));
        write!(out, "{} derivatives over {window} samples, {delays} ahead, and {modes}", self.orders - 1)
    }
}
