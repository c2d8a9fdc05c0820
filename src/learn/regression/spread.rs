//! The uncertainty of a polynomial's coefficients.

use serde::{Deserialize, Serialize};

use super::{Polynomial, Sum};
use crate::data::Log;
use crate::learn::estimator::{Estimator, Fisher};
use crate::learn::{Layout, Scaling};
use crate::math::{self, Cholesky, Linearization, Matrix, Stream, View};
use crate::{Error, Result};

/// Stretches of consecutive rows that bagging draws from, so that correlated errors stay together.
const STRETCHES: usize = 50;

/// For each target, what gives the covariance of its coefficients.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Spread {
    /// The Fisher information.
    Fisher(Vec<Fisher>),
    /// Bagging: a column for each member, holding its coefficients less their mean, over √(members − 1).
    Members(Vec<Members>),
}

/// One target's members.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Members(#[serde(with = "crate::math::matrix")] pub Matrix);

impl Spread {
    pub(crate) fn estimate(
        polynomial: &Polynomial,
        data: (&Log, &Layout, &Scaling),
        estimator: Estimator,
        stream: Stream,
    ) -> Result<Self> {
        let (rows, targets) = (data.1.count(data.0)?, polynomial.sums.iter().enumerate());
        match estimator {
            Estimator::Fisher { damping } => {
                let fisher = |(target, sum)| {
                    let Linearization { gram, cost, .. } =
                        Linearization::from_gram(grams(sum, target, data, 1)?[0].as_ref());
                    Fisher::new(gram.as_ref(), &[cost], rows, damping)
                };
                targets.map(fisher).collect::<Result<_>>().map(Self::Fisher)
            }
            Estimator::Bagging { members, .. } => {
                let bag = |(target, sum): (usize, &Sum)| {
                    let stretches = STRETCHES.min(rows).min(20_000_000 / (sum.terms.len() * sum.terms.len() + 1));
                    Ok(bootstrap(&grams(sum, target, data, stretches)?, members, stream))
                };
                targets.map(bag).collect::<Result<_>>().map(Self::Members)
            }
            Estimator::Dropout { .. } => Err(Error::invalid("dropout needs hidden units, and a polynomial has none")
                .hint("use `fisher()` or `bagging()`")
                .argument("estimator")),
        }
    }

    /// F such that F·Fᵀ is one target's covariance between the rows.
    pub(crate) fn factor(&self, sum: &Sum, target: usize, x: View) -> Matrix {
        match self {
            Self::Fisher(fishers) => fishers[target].factor(sum.table(x).as_ref(), 0),
            Self::Members(members) => math::product(sum.table(x).as_ref(), members[target].0.as_ref()),
        }
    }

    pub(crate) fn variances(&self, sum: &Sum, target: usize, x: View) -> Vec<f64> {
        let mut variances = vec![0.0; x.nrows()];
        for (block, start) in variances.chunks_mut(1024).zip((0..).step_by(1024)) {
            for column in self.factor(sum, target, x.subrows(start, block.len())).col_iter() {
                block.iter_mut().zip(column.iter()).for_each(|(variance, entry)| *variance += entry * entry);
            }
        }
        variances
    }
}

/// The Gram matrix of the terms and the residual, over each of `count` equal stretches of the rows.
fn grams(
    sum: &Sum,
    target: usize,
    (log, layout, scaling): (&Log, &Layout, &Scaling),
    count: usize,
) -> Result<Vec<Matrix>> {
    let (size, total) = (sum.terms.len() + 1, layout.count(log)?);
    let (mut grams, mut seen) = (vec![Matrix::zeros(size, size); count], 0);
    layout.blocks(log, |_, rows| {
        let rows = scaling.scale(rows);
        let mut table = sum.table(rows.x.as_ref());
        let values = math::product(table.as_ref(), math::matrix::column(&sum.coefficients));
        table.resize_with(table.nrows(), size, |row, _| values[(row, 0)] - rows.y[(row, target)]);
        for (index, gram) in grams.iter_mut().enumerate() {
            let edge = |index: usize| (index * total / count).saturating_sub(seen).min(table.nrows());
            if edge(index) < edge(index + 1) {
                *gram += math::gram(table.subrows(edge(index), edge(index + 1) - edge(index)));
            }
        }
        seen += table.nrows();
        Ok(())
    })?;
    Ok(grams)
}

/// Each member refits with an exponentially distributed weight on every stretch: the Bayesian bootstrap.
fn bootstrap(grams: &[Matrix], members: usize, stream: Stream) -> Members {
    let terms = grams[0].ncols() - 1;
    let refit = |member: usize| {
        let mut random = stream.child("bootstrap").index(member as u64).random();
        let weighted = grams.iter().map(|gram| gram * faer::Scale(random.exponential()));
        let sum = weighted.fold(Matrix::zeros(terms + 1, terms + 1), |sum, gram| sum + gram);
        let Linearization { gram, gradient, .. } = Linearization::from_gram(sum.as_ref());
        let factor = Cholesky::with_diagonal(gram.as_ref(), |i| 1e-12 * gram[(i, i)] + 1e-200);
        factor.map_or_else(|| vec![0.0; terms], |factor| factor.solve(&gradient))
    };
    let moves: Vec<Vec<f64>> = (0..members).map(refit).collect();
    let means: Vec<f64> = (0..terms).map(|term| moves.iter().map(|m| m[term]).sum::<f64>() / members as f64).collect();
    Members(Matrix::from_fn(terms, members, |term, m| (moves[m][term] - means[term]) / ((members - 1) as f64).sqrt()))
}
