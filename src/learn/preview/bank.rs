//! The filters through which the default inverse sees an output.
//!
//! Where a plant has no zeros, its input is a function of the output and a few of its derivatives, some delay later.
//! Those come from a local polynomial fit. Each zero adds a mode to the inverse, which is a [`Tail`].

use serde::{Deserialize, Serialize};

use super::tail::Tail;
use crate::Result;
use crate::learn::{Layout, Source};
use crate::math::{Cholesky, Matrix, gram};

/// The level, the rate and the acceleration.
pub(super) const FEWEST_ORDERS: usize = 3;
/// Up to the sixth derivative.
pub(super) const MOST_ORDERS: usize = 7;

/// A bank of linear filters over the outputs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Bank {
    /// The samples on each side of the window's centre.
    pub half_window: usize,
    /// How many derivatives of each output are features, counting its level.
    pub orders: usize,
    /// For each output, the samples by which the window's centre lies ahead of now.
    pub delays: Vec<usize>,
    /// The slow modes.
    pub tails: Vec<Tail>,
}

/// What one filter of a bank is. It stays the same feature when the window, the delay or a pole changes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Feature {
    /// A smoothed derivative, per sample.
    Derivative {
        /// Of which output.
        output: usize,
        /// 0 for the level.
        order: usize,
    },
    /// The real (0) or imaginary (1) `part` of the tail with this `serial`.
    Tail {
        /// See [`Tail::serial`].
        serial: usize,
        /// 0 or 1.
        part: usize,
    },
}

impl Feature {
    /// How likely a nonlinearity is to depend on it: gravity on the level, friction on the rate, little on the rest.
    pub fn relevance(self) -> f64 {
        match self {
            Self::Derivative { order, .. } => [1.0, 1.0, 0.5, 0.15].get(order).copied().unwrap_or(0.05),
            Self::Tail { .. } => 0.3,
        }
    }
}

impl Bank {
    /// The narrowest bank of this many orders, with no delay.
    pub(super) fn narrowest(orders: usize, outputs: usize) -> Self {
        Self { half_window: orders / 2 + orders % 2, orders, delays: vec![0; outputs], tails: Vec::new() }
    }

    /// The features, derivatives first.
    pub fn features(&self) -> Vec<Feature> {
        let derivatives = (0..self.delays.len())
            .flat_map(|output| (0..self.orders).map(move |order| Feature::Derivative { output, order }));
        let parts = |tail: &Tail| {
            let serial = tail.serial;
            (0..tail.parts()).map(move |part| Feature::Tail { serial, part })
        };
        derivatives.chain(self.tails.iter().flat_map(parts)).collect()
    }

    /// The samples at each end of an episode whose features would rest on guesses.
    pub fn reach(&self) -> usize {
        let tails = self.tails.iter().filter(|tail| tail.ahead).map(|tail| (3.0 / tail.decay) as usize).max();
        self.half_window.max(tails.unwrap_or(0)) + self.delays.iter().max().unwrap_or(&0)
    }

    /// The weights of each derivative over the window. The polynomial's degree is even and at least `orders`, and its
    /// fit is tapered, which lets far less noise through than the plain Savitzky–Golay filter.
    pub(super) fn stencils(&self) -> Vec<Vec<f64>> {
        let (half, terms) = (self.half_window as f64, self.orders + self.orders % 2 + 1);
        let taper = |row: usize| 1.0 - libm::pow((row as f64 - half) / (half + 1.0), 2.0);
        let entry = |row: usize, power: usize| taper(row) * libm::pow((row as f64 - half) / half, power as f64);
        let powers = Matrix::from_fn(2 * self.half_window + 1, terms, entry);
        let normal = Cholesky::new(gram(powers.as_ref()).as_ref()).expect("a window has a sample for each term");
        let mut stencils = vec![Vec::new(); self.orders];
        for row in 0..powers.nrows() {
            let coefficients = normal.solve(&powers.row(row).iter().copied().collect::<Vec<_>>());
            let mut factor = taper(row);
            for (order, stencil) in stencils.iter_mut().enumerate() {
                stencil.push(factor * coefficients[order]);
                factor *= (order + 1) as f64 / half;
            }
        }
        // A large offset of the output must not leak into a derivative through rounding.
        for (order, stencil) in stencils.iter_mut().enumerate() {
            stencil[self.half_window] += f64::from(order == 0) - stencil.iter().sum::<f64>();
        }
        stencils
    }

    /// The same filters as a structure.
    pub(super) fn layout(&self, inputs: &[String], outputs: &[String]) -> Result<Layout> {
        let (stencils, mut filters) = (self.stencils(), Vec::new());
        for (output, &delay) in outputs.iter().zip(&self.delays) {
            for (order, stencil) in stencils.iter().enumerate() {
                let source = Source::window(output, delay as i32 - self.half_window as i32, stencil.clone());
                filters.push((format!("{output}{}", "'".repeat(order)), source));
            }
        }
        for tail in &self.tails {
            let (output, side) = (&outputs[tail.output], if tail.ahead { "future" } else { "past" });
            for source in tail.sources(output, self.delays[tail.output]) {
                filters.push((format!("{output} {side} {}", filters.len() + 1 - outputs.len() * self.orders), source));
            }
        }
        Layout::filter_bank(filters, inputs)
    }
}
