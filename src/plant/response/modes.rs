//! The poles of one output, by vector fitting in the time domain (the Steiglitz–McBride iteration).
//!
//! With B the filters that have the present poles, y + dᵀ·B(y) ≈ cᵀ·B(u) is linear in c and d, and the zeros of
//! 1 + dᵀ·B are the next poles. Where they stand still, the residual is that of a free run, so sensor noise does not
//! bias them as it does those of a difference equation.

use super::basis::{Chain, Pole};
use super::samples::{Columns, Samples, independent};
use crate::Result;
use crate::math::{Matrix, add_scaled, dot, eigenvalues, least_squares, matrix, stats};

const ITERATIONS: usize = 8;

/// Poles stand still once they move by less than this share of their decay.
const STILL: f64 = 0.01;

/// The share of an output's RMS below which errors count as equal.
pub(super) const RESOLUTION: f64 = 1e-5;

/// The least decay over an episode that the filters are given. Less cannot be told from none.
const LEAST_DECAY: f64 = 1e-6;

/// Some poles, and what the best linear model with them leaves of an output.
#[derive(Debug, Clone)]
pub(super) struct Modes {
    pub poles: Vec<Pole>,
    /// For each block.
    pub residuals: Vec<f64>,
}

impl Modes {
    /// The mean square of the residuals.
    pub fn cost(&self) -> f64 {
        dot(&self.residuals, &self.residuals) / self.residuals.len() as f64 + RESOLUTION * RESOLUTION
    }

    fn order(&self) -> usize {
        self.poles.iter().map(|pole| pole.order()).sum()
    }
}

/// The search for the modes of one output.
pub(super) struct ModeSearch<'a> {
    samples: &'a Samples,
    output: &'a [f64],
    /// The output's blocks.
    target: Vec<f64>,
    /// The columns that every model has, whatever its poles.
    pub common: Columns,
}

impl<'a> ModeSearch<'a> {
    pub fn new(samples: &'a Samples, output: usize) -> Self {
        let (output, mut common) = (&samples.outputs[output], Columns::new());
        let target = samples.blocks(output);
        common.extend(samples.inputs.iter().map(|input| samples.blocks(input)));
        common.push(vec![1.0; target.len()]);
        Self { samples, output, target, common }
    }

    /// A model of each order in turn, until one is exact. `adjust` is applied to each pole that is found.
    pub fn candidates(&self, orders: &[usize], adjust: impl Fn(Pole) -> Pole) -> Result<Vec<Modes>> {
        let mut candidates: Vec<Modes> = Vec::new();
        for &order in orders {
            let modes = self.with_poles(self.poles(order)?.into_iter().map(&adjust).collect())?;
            let is_exact = stats::rms(&modes.residuals) < RESOLUTION;
            candidates.push(modes);
            if is_exact {
                break;
            }
        }
        Ok(candidates)
    }

    /// The best by the Bayesian information criterion, which counts only independent residuals.
    pub fn choose<'m>(&self, candidates: &'m [Modes]) -> &'m Modes {
        let best_by = |score: &dyn Fn(&Modes) -> f64| {
            candidates.iter().min_by(|a, b| score(a).total_cmp(&score(b))).expect("there is an order to try")
        };
        let count = independent(&best_by(&Modes::cost).residuals);
        best_by(&|modes| self.score(modes, count))
    }

    /// That criterion, for so many independent residuals. Less is better.
    pub fn score(&self, modes: &Modes, count: f64) -> f64 {
        let parameters = modes.order() * (2 + self.samples.inputs.len());
        count * libm::log(modes.cost()) + parameters as f64 * libm::log(count)
    }

    /// The model with these poles that has the least error in a free run, from whatever state suits it.
    pub fn with_poles(&self, poles: Vec<Pole>) -> Result<Modes> {
        let chain = |grows: bool| self.chain(poles.iter().filter(|pole| (pole.decay < 0.0) == grows));
        let (mut columns, growing) = (self.driven(&chain(false)), chain(true));
        columns.extend(self.samples.free_backwards(&growing));
        columns.extend(self.samples.inputs.iter().flat_map(|input| self.samples.filtered_backwards(&growing, input)));
        let mut residuals = self.target.clone();
        for (column, weight) in columns.iter().zip(self.regress(&columns)?) {
            add_scaled(&mut residuals, -weight, column);
        }
        Ok(Modes { poles, residuals })
    }

    /// The filters with these poles, or their mirror images.
    pub fn chain<'p>(&self, poles: impl IntoIterator<Item = &'p Pole>) -> Chain {
        let least = LEAST_DECAY / self.samples.longest as f64;
        Chain::new(&poles.into_iter().map(|pole| pole.reflected(least)).collect::<Vec<_>>())
    }

    fn poles(&self, order: usize) -> Result<Vec<Pole>> {
        // They start evenly spread over the inputs' band, on a logarithmic scale.
        let slowest = 3.0 / self.samples.longest as f64;
        let span = (3.0 * self.samples.band).clamp(slowest, slowest.max(2.0)) / slowest;
        let start = |index| Pole { decay: slowest * libm::pow(span, (index as f64 + 0.5) / order as f64), turn: 0.0 };
        let mut poles: Vec<Pole> = (0..order).map(start).collect();
        for _ in 0..ITERATIONS {
            let next = self.relocate(&poles)?;
            let stays = |(old, new): (&Pole, &Pole)| {
                libm::hypot(old.decay - new.decay, old.turn - new.turn) < STILL * old.decay.abs()
            };
            let is_still = poles.iter().zip(&next).all(stays);
            poles = next;
            if is_still {
                break;
            }
        }
        Ok(poles)
    }

    /// The zeros of 1 + dᵀ·B are the poles of the chain under the feedback −dᵀ·states.
    fn relocate(&self, poles: &[Pole]) -> Result<Vec<Pole>> {
        let chain = self.chain(poles);
        let mut columns = self.samples.filtered(&chain, self.output);
        columns.extend(self.driven(&chain));
        let (weights, mut closed) = (self.regress(&columns)?, Matrix::identity(chain.order(), chain.order()));
        (0..chain.order()).for_each(|state| chain.step(closed.col_as_slice_mut(state), weights[state]));
        Ok(eigenvalues(closed.as_ref())?.into_iter().filter(|z| z.im >= 0.0).map(Pole::at).collect())
    }

    /// The columns of a model with the chain's poles.
    fn driven(&self, chain: &Chain) -> Columns {
        let filtered = self.samples.inputs.iter().flat_map(|input| self.samples.filtered(chain, input));
        filtered.chain(self.samples.free(chain)).chain(self.common.iter().cloned()).collect()
    }

    /// The columns' weights, with a ridge that only settles what the data leaves open.
    fn regress(&self, columns: &[Vec<f64>]) -> Result<Vec<f64>> {
        let lengths: Vec<f64> = columns.iter().map(|column| dot(column, column).sqrt().max(1e-100)).collect();
        let table = Matrix::from_fn(self.target.len(), columns.len(), |row, at| columns[at][row] / lengths[at]);
        let weights = least_squares(table.as_ref(), matrix::column(&self.target), 1e-16)?.coefficients;
        Ok(weights.col_as_slice(0).iter().zip(lengths).map(|(weight, length)| weight / length).collect())
    }
}
