//! What a learner has fitted: a function from scaled features to scaled targets, with what gives its variance.

use serde::{Deserialize, Serialize};

use super::estimator::Posterior;
use super::network::{self, Network};
use super::regression::Products;
use super::{Polynomial, Process, Spread};
use crate::math::{Matrix, View, matrix};
use crate::script::LANES;
use crate::{Error, Result};

/// A fitted function. A row of `x` is a sample of the scaled features.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Map {
    /// From `linear` or `polynomial`.
    Polynomial(Polynomial, Option<Spread>),
    /// From `mlp`.
    Network(Network, Option<Posterior>),
    /// From `gp`: one process for each target.
    Gp(Vec<Process>),
}

/// Evaluates a map on `W` samples again and again, without allocating.
pub(crate) enum Evaluator<'m, const W: usize> {
    Polynomial(&'m Polynomial, Products, Vec<[f64; W]>),
    Network(Box<network::Evaluator>),
    Gp(&'m [Process], usize),
}

impl<const W: usize> Evaluator<'_, W> {
    #[inline(always)]
    pub fn run(&mut self, x: &[[f64; W]], y: &mut [[f64; W]]) {
        match self {
            Self::Polynomial(polynomial, products, values) => {
                products.evaluate(x, values);
                polynomial.add_up(products, values, y);
            }
            Self::Network(evaluator) => evaluator.run(x.as_flattened(), W, y.as_flattened_mut()),
            Self::Gp(processes, lanes) => {
                y.iter_mut().zip(*processes).for_each(|(y, process)| *y = process.mean(x, *lanes))
            }
        }
    }
}

impl Map {
    /// An evaluator of which only the first `lanes` samples matter.
    pub(crate) fn evaluator<const W: usize>(&self, features: usize, lanes: usize) -> Evaluator<'_, W> {
        match self {
            Self::Polynomial(polynomial, _) => {
                let products = polynomial.products(features);
                let values = products.scratch();
                Evaluator::Polynomial(polynomial, products, values)
            }
            Self::Network(network, _) => Evaluator::Network(Box::new(network.evaluator(lanes))),
            Self::Gp(processes) => Evaluator::Gp(processes, lanes),
        }
    }

    /// How many targets it has.
    pub fn targets(&self) -> usize {
        match self {
            Self::Polynomial(polynomial, _) => polynomial.sums.len(),
            Self::Network(network, _) => network.architecture().outputs,
            Self::Gp(processes) => processes.len(),
        }
    }

    /// The scaled targets.
    pub fn predict(&self, x: View) -> Matrix {
        if let Self::Network(network, _) = self {
            return network.predict(x);
        }
        let (mut evaluator, mut y) =
            (self.evaluator(x.ncols(), x.nrows().min(LANES)), Matrix::zeros(x.nrows(), self.targets()));
        let (mut features, mut targets) = (vec![[0.0; LANES]; x.ncols()], vec![[0.0; LANES]; y.ncols()]);
        for start in (0..x.nrows()).step_by(LANES) {
            let count = LANES.min(x.nrows() - start);
            for (column, lanes) in features.iter_mut().enumerate() {
                (0..count).for_each(|lane| lanes[lane] = x[(start + lane, column)]);
            }
            crate::math::simd::vectorized(
                #[inline(always)]
                || evaluator.run(&features, &mut targets),
            );
            for (column, lanes) in targets.iter().enumerate() {
                y.col_as_slice_mut(column)[start..][..count].copy_from_slice(&lanes[..count]);
            }
        }
        y
    }

    /// Whether it can give variances.
    pub fn has_variance(&self) -> bool {
        !matches!(self, Self::Polynomial(_, None) | Self::Network(_, None))
    }

    /// The variance of each scaled target.
    pub fn variances(&self, x: View) -> Result<Matrix> {
        let by_target = |variances: &dyn Fn(usize) -> Vec<f64>| {
            matrix::from_columns(&(0..self.targets()).map(variances).collect::<Vec<_>>())
        };
        match self {
            Self::Polynomial(polynomial, Some(spread)) => {
                Ok(by_target(&|t| spread.variances(&polynomial.sums[t], t, x)))
            }
            Self::Network(network, Some(posterior)) => Ok(posterior.variances(network, x)),
            Self::Gp(processes) => Ok(by_target(&|target| processes[target].variances(x))),
            _ => Err(no_estimator()),
        }
    }

    /// F such that F·Fᵀ is one scaled target's covariance between the rows, without the [`floor`](Self::floor).
    pub fn factor(&self, x: View, target: usize) -> Result<Matrix> {
        match self {
            Self::Polynomial(polynomial, Some(spread)) => Ok(spread.factor(&polynomial.sums[target], target, x)),
            Self::Network(network, Some(posterior)) => Ok(posterior.factor(network, x, target)),
            Self::Gp(processes) => Ok(processes[target].covariance_factor(x)),
            _ => Err(no_estimator()),
        }
    }

    /// The part of every scaled variance that is independent from row to row.
    pub fn floor(&self) -> f64 {
        if let Self::Network(_, Some(posterior)) = self { posterior.floor() } else { 0.0 }
    }

    /// Each member's parameters. A polynomial is one member, and a Gaussian process has none.
    pub(crate) fn members(&self) -> Vec<Vec<f64>> {
        match self {
            Self::Polynomial(polynomial, _) => vec![polynomial.parameters()],
            Self::Network(network, _) => (0..network.members()).map(|member| network.member(member)).collect(),
            Self::Gp(_) => Vec::new(),
        }
    }

    /// Replaces what [`Self::members`] returns, by as many members or by one.
    pub(crate) fn set_members(&mut self, members: Vec<Vec<f64>>) -> Result<()> {
        match self {
            Self::Polynomial(polynomial, _) => polynomial.set_parameters(&members[0]),
            Self::Network(network, _) => {
                *network = Network::of_members(network.architecture().clone(), members, network.control())?
            }
            Self::Gp(_) => {}
        }
        Ok(())
    }

    /// One target's derivatives by the parameters: a network's first member's, or for a Gaussian process the weights
    /// of its basis functions.
    pub fn by_parameters(&self, x: View, target: usize) -> Matrix {
        match self {
            Self::Polynomial(polynomial, _) => polynomial.by_parameters(x, target),
            Self::Network(network, _) => network.architecture().jacobian(&network.member(0), x, target..target + 1),
            Self::Gp(processes) => processes[target].basis(x),
        }
    }

    /// The derivatives of the targets' sum by those parameters. A Gaussian process gives its first target's.
    pub(crate) fn by_parameters_of_sum(&self, x: View) -> Matrix {
        match self {
            Self::Polynomial(..) => {
                (1..self.targets()).fold(self.by_parameters(x, 0), |sum, t| sum + self.by_parameters(x, t))
            }
            Self::Network(network, _) => network.architecture().jacobian(&network.member(0), x, 0..self.targets()),
            Self::Gp(_) => self.by_parameters(x, 0),
        }
    }

    /// Whether it is affine in the features.
    pub fn is_linear(&self) -> bool {
        match self {
            Self::Polynomial(polynomial, _) => polynomial.degree() <= 1,
            Self::Network(network, _) => network.architecture().hidden.is_empty(),
            Self::Gp(_) => false,
        }
    }

    /// One target's derivatives by the features.
    pub fn by_features(&self, x: View, target: usize) -> Matrix {
        match self {
            Self::Polynomial(polynomial, _) => polynomial.by_features(x, target),
            Self::Network(network, _) => {
                let slopes = |member| network.architecture().input_jacobian(&network.member(member), x, target);
                let sum = (1..network.control()).fold(slopes(0), |sum, member| sum + slopes(member));
                sum * faer::Scale(1.0 / network.control() as f64)
            }
            Self::Gp(processes) => processes[target].by_features(x),
        }
    }
}

fn no_estimator() -> Error {
    Error::invalid("this model has no estimate of its uncertainty").hint("fit it with `estimator: fisher()`")
}
