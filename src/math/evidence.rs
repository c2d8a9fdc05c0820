//! Nonlinear least squares with ridges chosen from the data, by MacKay's evidence framework.
//!
//! The cost is Σr² + Σ λ_g·|w_g|², with one ridge λ for each group g of parameters. With A = JᵀJ + Λ, the data determines
//! γ_g = Σ (1 − λ_g·A⁻¹ᵢᵢ) of a group's parameters. The evidence is stationary where σ² = Σr² / (N − γ) and
//! λ_g = γ_g·σ² / |w_g|², and each iteration moves the ridges toward that.

use super::{Cholesky, Linearization, Marquardt, Minimum, Problem};
use crate::Result;

/// A Gaussian prior on the parameters, centred on zero.
#[derive(Debug, Clone)]
pub struct Prior {
    /// The group of each parameter, counted from 0.
    pub groups: Vec<usize>,
    /// Each group's λ at the start.
    pub ridges: Vec<f64>,
    /// N: how many independent residuals there are.
    pub residuals: f64,
    /// The factor by which a ridge may change in one iteration; 1 holds them. Early residuals are misfit and not
    /// noise, so a ridge that followed them at once would flatten the model before it had learned anything.
    pub pace: f64,
    /// The a and b of a gamma prior on each precision, which makes the rule λ = (γ + a)·σ² / (|w|² + b).
    pub hyperprior: [f64; 2],
}

/// A minimum under a [`Prior`].
#[derive(Debug, Clone)]
pub struct Regularized {
    /// The parameters, with the normal equations of the data alone.
    pub minimum: Minimum,
    /// Each group's final λ.
    pub ridges: Vec<f64>,
    /// σ²: the variance of a residual.
    pub noise: f64,
    /// γ: how many parameters the data determines.
    pub effective: f64,
    /// The logarithm of the data's probability under this model and these ridges, in Laplace's approximation.
    pub log_evidence: f64,
}

impl Marquardt {
    /// Descends from `start` on the problem's cost plus the prior's.
    pub fn minimize_under(&self, prior: Prior, problem: &mut dyn Problem, start: Vec<f64>) -> Result<Regularized> {
        assert_eq!(prior.groups.len(), start.len());
        let mut penalized = Penalized { problem, prior, latest: None };
        let mut minimum = self.minimize(&mut penalized, start)?;
        let Penalized { problem, prior, latest } = penalized;
        let data = match latest {
            Some((at, data)) if at == minimum.parameters => data,
            _ => problem.linearize(&minimum.parameters)?,
        };

        let factor = prior.factor(&data);
        let effective: f64 = factor.iter().flat_map(|factor| prior.determined(factor)).sum();
        let occam = factor.map_or(f64::INFINITY, |factor| {
            factor.log_determinant() - (0..factor.size()).map(|i| libm::log(prior.ridge(i, &data))).sum::<f64>()
        });
        let likeliest_noise = (minimum.linearization.cost / prior.residuals).max(f64::MIN_POSITIVE);
        let misfit = prior.residuals * (1.0 + libm::log(std::f64::consts::TAU * likeliest_noise));
        let noise = prior.noise(&data, effective);
        minimum.linearization = data;
        Ok(Regularized { minimum, ridges: prior.ridges, noise, effective, log_evidence: -(misfit + occam) / 2.0 })
    }
}

impl Prior {
    /// With no preference among ridges.
    pub fn new(groups: Vec<usize>, ridges: Vec<f64>, residuals: f64, pace: f64) -> Self {
        Self { groups, ridges, residuals, pace, hyperprior: [0.0; 2] }
    }

    /// A parameter's λ, raised to where rounding cannot make A indefinite.
    fn ridge(&self, parameter: usize, data: &Linearization) -> f64 {
        self.ridges[self.groups[parameter]].max(1e-13 * data.gram[(parameter, parameter)]).max(1e-200)
    }

    fn factor(&self, data: &Linearization) -> Option<Cholesky> {
        Cholesky::with_diagonal(data.gram.as_ref(), |i| self.ridge(i, data))
    }

    fn noise(&self, data: &Linearization, effective: f64) -> f64 {
        data.cost / (self.residuals - effective).max(1.0)
    }

    /// γ of each group.
    fn determined(&self, factor: &Cholesky) -> Vec<f64> {
        let mut determined = vec![0.0; self.ridges.len()];
        for (&group, inverse) in self.groups.iter().zip(factor.inverse_diagonal()) {
            determined[group] += (1.0 - self.ridges[group] * inverse).max(0.0);
        }
        determined
    }

    fn retune(&mut self, data: &Linearization, parameters: &[f64]) {
        let Some(determined) = self.factor(data).map(|factor| self.determined(&factor)) else { return };
        let noise = self.noise(data, determined.iter().sum());
        let mut squares = vec![self.hyperprior[1]; self.ridges.len()];
        self.groups.iter().zip(parameters).for_each(|(&group, value)| squares[group] += value * value);
        // Beyond these bounds a ridge is lost in rounding, or has already switched its group off.
        let typical = (0..parameters.len()).map(|i| data.gram[(i, i)]).sum::<f64>() / parameters.len() as f64;
        for ((ridge, determined), squares) in self.ridges.iter_mut().zip(determined).zip(squares) {
            if squares > 0.0 {
                let paced = ((determined + self.hyperprior[0]) * noise / squares)
                    .max(*ridge / self.pace)
                    .min(*ridge * self.pace);
                *ridge = paced.max(1e-13 * typical).min(1e3 * typical);
            }
        }
    }

    fn penalty(&self, parameters: &[f64]) -> f64 {
        self.groups.iter().zip(parameters).map(|(&group, value)| self.ridges[group] * value * value).sum()
    }
}

struct Penalized<'a> {
    problem: &'a mut dyn Problem,
    prior: Prior,
    /// The last point that was linearised, with the data's own normal equations there.
    latest: Option<(Vec<f64>, Linearization)>,
}

impl Problem for Penalized<'_> {
    fn cost(&mut self, parameters: &[f64]) -> Result<f64> {
        Ok(self.problem.cost(parameters)? + self.prior.penalty(parameters))
    }

    fn linearize(&mut self, parameters: &[f64]) -> Result<Linearization> {
        let data = self.problem.linearize(parameters)?;
        if self.prior.pace > 1.0 {
            self.prior.retune(&data, parameters);
        }
        let mut sum = data.clone();
        for (i, (&group, value)) in self.prior.groups.iter().zip(parameters).enumerate() {
            sum.gram[(i, i)] += self.prior.ridges[group];
            sum.gradient[i] += self.prior.ridges[group] * value;
        }
        sum.cost += self.prior.penalty(parameters);
        self.latest = Some((parameters.to_vec(), data));
        Ok(sum)
    }
}
