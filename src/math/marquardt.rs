//! The Levenberg–Marquardt method for nonlinear least squares.
//!
//! Each iteration solves (JᵀJ + μ·D)·δ = −Jᵀr, and raises the damping μ until the step lowers the cost.

use super::{Cholesky, Matrix, View, dot};
use crate::{Error, Result};

/// A sum of squares to minimise.
pub trait Problem {
    /// Σr² at these parameters. A cost that is not finite rejects the step that led there.
    fn cost(&mut self, parameters: &[f64]) -> Result<f64>;

    /// The normal equations at these parameters. A problem may retune itself here, if its cost then follows.
    fn linearize(&mut self, parameters: &[f64]) -> Result<Linearization>;

    /// What unknowns that were eliminated from the last normal equations expect to gain, even if the parameters stay.
    fn eliminated_gain(&self) -> f64 {
        0.0
    }
}

/// The normal equations of a [`Problem`] at one point, with J = ∂r/∂parameters.
#[derive(Debug, Clone)]
pub struct Linearization {
    /// JᵀJ.
    pub gram: Matrix,
    /// Jᵀr: half the gradient of the cost.
    pub gradient: Vec<f64>,
    /// Σr².
    pub cost: f64,
}

impl Linearization {
    /// Takes apart the Gram matrix of [J r].
    pub fn from_gram(gram: View) -> Self {
        let count = gram.ncols() - 1;
        Self {
            gram: gram.submatrix(0, 0, count, count).to_owned(),
            gradient: gram.col(count).iter().take(count).copied().collect(),
            cost: gram[(count, count)],
        }
    }
}

/// The method's settings.
#[derive(Debug, Clone, Copy)]
pub struct Marquardt {
    /// The most steps to take.
    pub iterations: usize,
    /// It has converged when a lightly damped step gains less than this share of the cost.
    pub tolerance: f64,
    /// The first μ.
    pub damping: f64,
    /// Whether D is the diagonal of JᵀJ, which suits parameters in different units. Otherwise D is the mean of that
    /// diagonal, which suits networks: a weight with little effect is then not thrown far.
    pub scaled: bool,
}

impl Default for Marquardt {
    fn default() -> Self {
        Self { iterations: 100, tolerance: 1e-10, damping: 1e-3, scaled: true }
    }
}

/// Why the method stopped.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stop {
    /// The last step gained less than the tolerance.
    Converged,
    /// No step lowers the cost: a minimum to within rounding, or a kink.
    NoDescent,
    /// It was still descending when the iterations ran out.
    OutOfIterations,
}

/// The best point found.
#[derive(Debug, Clone)]
pub struct Minimum {
    /// Where it is.
    pub parameters: Vec<f64>,
    /// The normal equations there, from which standard errors follow.
    pub linearization: Linearization,
    /// The steps taken.
    pub iterations: usize,
    /// Why there were no more.
    pub stop: Stop,
}

const LEAST_DAMPING: f64 = 1e-15;
const MOST_DAMPING: f64 = 1e10;

impl Marquardt {
    /// Descends from `start`.
    pub fn minimize(&self, problem: &mut dyn Problem, start: Vec<f64>) -> Result<Minimum> {
        let linearization = problem.linearize(&start)?;
        if !is_finite(&linearization) {
            return Err(Error::failed("the fit cannot begin: its errors or their slopes are not finite at the start")
                .hint("start from values at which the model does not diverge"));
        }
        let mut best = Minimum { parameters: start, linearization, iterations: 0, stop: Stop::OutOfIterations };
        let (mut damping, mut metric) = (self.damping, vec![0.0; best.parameters.len()]);
        while best.iterations < self.iterations && best.stop == Stop::OutOfIterations {
            self.update_metric(&mut metric, &best.linearization.gram);
            let Some((parameters, cost)) = descend(problem, &best, &metric, &mut damping)? else {
                best.stop = Stop::NoDescent;
                break;
            };
            let linearization = problem.linearize(&parameters)?;
            if !is_finite(&linearization) {
                best.stop = Stop::NoDescent;
                break;
            }
            let converged = best.linearization.cost - cost <= self.tolerance * cost && damping <= self.damping;
            let stop = if converged { Stop::Converged } else { Stop::OutOfIterations };
            best = Minimum { parameters, linearization, iterations: best.iterations + 1, stop };
        }
        Ok(best)
    }

    /// D never shrinks, so that a parameter whose effect fades is still held back (Moré's rule).
    fn update_metric(&self, metric: &mut [f64], gram: &Matrix) {
        let mean = (0..metric.len()).map(|i| gram[(i, i)]).sum::<f64>() / metric.len() as f64;
        for (i, entry) in metric.iter_mut().enumerate() {
            *entry = entry.max(if self.scaled { gram[(i, i)] } else { mean });
        }
    }
}

/// The first step that lowers the cost, with that cost.
fn descend(
    problem: &mut dyn Problem,
    from: &Minimum,
    metric: &[f64],
    damping: &mut f64,
) -> Result<Option<(Vec<f64>, f64)>> {
    let Linearization { gram, gradient, cost } = &from.linearization;
    while *damping <= MOST_DAMPING {
        let extra = |i: usize| if metric[i] > 0.0 { *damping * metric[i] } else { 1.0 };
        if let Some(factor) = Cholesky::with_diagonal(gram.as_ref(), extra) {
            let step = factor.solve(gradient);
            if dot(&step, gradient) + problem.eliminated_gain() <= f64::EPSILON * cost {
                break;
            }
            let trial: Vec<f64> = from.parameters.iter().zip(&step).map(|(value, step)| value - step).collect();
            let trial_cost = problem.cost(&trial)?;
            if trial_cost < *cost {
                *damping = (*damping / 5.0).max(LEAST_DAMPING);
                return Ok(Some((trial, trial_cost)));
            }
        }
        *damping = (*damping * 4.0).max(LEAST_DAMPING);
    }
    Ok(None)
}

fn is_finite(Linearization { gram, gradient, cost }: &Linearization) -> bool {
    cost.is_finite() && gradient.iter().all(|slope| slope.is_finite()) && gram.is_all_finite()
}
