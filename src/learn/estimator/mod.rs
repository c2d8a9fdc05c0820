//! Estimates of predictive uncertainty (Zhou & Schoellig, section IV-B). All variances are in the targets' scaled units.

mod fisher;
mod samples;

pub use fisher::Fisher;
pub use samples::Dropout;
use serde::{Deserialize, Serialize};

use super::network::{Mlp, Network, Plan, Trained, Training, refuse};
use crate::caps::Cap;
use crate::math::{Matrix, Stream, View};
use crate::{Error, Result};

const MEMBERS: Cap = Cap { what: "members", most: 10_000, remedy: "a few dozen are enough for a variance" };
inventory::submit!(MEMBERS);
const PASSES: Cap = Cap { what: "dropout passes", most: 10_000, remedy: "a few hundred are enough for a variance" };
inventory::submit!(PASSES);

/// A way to estimate a model's uncertainty.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Estimator {
    /// S²·gᵀ(JᵀJ + damping·I)⁻¹g, for the gradient g of the prediction by the parameters (eq. 5).
    Fisher {
        /// By default S² + 1e-14·tr(JᵀJ).
        damping: Option<f64>,
    },
    /// The variance among networks that start from different weights and see different batches.
    Bagging {
        /// How many networks.
        members: usize,
        /// How many of them give the prediction.
        control: usize,
    },
    /// The variance among passes with hidden units dropped at random, plus the inverse of the model's precision (eq. 6).
    Dropout {
        /// The share of units that is dropped.
        rate: f64,
        /// How many passes.
        passes: usize,
        /// The prior's length scale l in the precision (1 − rate)·l² / (2·rows·weight decay).
        length_scale: f64,
    },
}

/// What an [`Estimator`] keeps of a network's training, to give variances later.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Posterior {
    /// The factorised Fisher matrix.
    Fisher(Fisher),
    /// Nothing: the members are the samples.
    Bagging,
    /// The passes.
    Dropout(Dropout),
}

impl Estimator {
    /// Refuses settings that give no variance.
    pub fn check(&self) -> Result<()> {
        let is_positive = |value: f64| value > 0.0 && value.is_finite();
        match *self {
            Self::Fisher { damping: Some(damping) } if damping != 0.0 && !is_positive(damping) => {
                refuse("damping", "0 or more, and finite")
            }
            Self::Fisher { .. } => Ok(()),
            Self::Bagging { members: ..2, .. } => refuse("members", "at least 2"),
            Self::Bagging { members, control } if !(1..=members).contains(&control) => {
                refuse("control", "from 1 to the number of members")
            }
            Self::Bagging { members, .. } => {
                MEMBERS.check(members as f64).map(drop).map_err(|error| error.argument("members"))
            }
            Self::Dropout { rate, .. } if !(rate > 0.0 && rate < 1.0) => refuse("rate", "above 0 and below 1"),
            Self::Dropout { passes: ..2, .. } => refuse("passes", "at least 2"),
            Self::Dropout { length_scale, .. } if !(1e-100..1e100).contains(&length_scale) => {
                refuse("length_scale", "above 0, and finite")
            }
            Self::Dropout { passes, .. } => {
                PASSES.check(passes as f64).map(drop).map_err(|error| error.argument("passes"))
            }
        }
    }

    /// Trains a network in the way that this estimator needs, going on from `from` if that is given.
    pub fn fit(
        &self,
        mlp: &Mlp,
        x: View,
        y: View,
        from: Option<&Network>,
        stream: Stream,
    ) -> Result<(Trained, Posterior)> {
        self.check()?;
        let single = Plan { from, ..Plan::single(stream) };
        match *self {
            Self::Fisher { damping } => {
                let mut trained = mlp.train(x, y, single)?;
                let fisher = Fisher::of_network(&trained.network, x, y, trained.normal_equations.take(), damping)?;
                trained.notes.extend(fisher.caveat(&trained.network));
                Ok((trained, Posterior::Fisher(fisher)))
            }
            Self::Bagging { members, control } => {
                Ok((mlp.train(x, y, Plan { members, control, ..single })?, Posterior::Bagging))
            }
            Self::Dropout { rate, passes, length_scale } => {
                if mlp.hidden.is_empty() {
                    return Err(
                        Error::invalid("dropout needs a hidden layer to drop units from").hint("use `fisher()`")
                    );
                }
                let trained = mlp.train(x, y, Plan { dropout: rate, ..single })?;
                let decay = if let Training::Descent(descent) = trained.training { descent.weight_decay } else { 0.0 };
                let floor = 2.0 * x.nrows() as f64 * decay / ((1.0 - rate) * length_scale * length_scale);
                let mut random = stream.child("passes").random();
                let mut layer = |&width: &usize| (0..width).filter(|_| random.uniform(0.0, 1.0) < rate).collect();
                let dropped = (0..passes).map(|_| mlp.hidden.iter().map(&mut layer).collect()).collect();
                Ok((trained, Posterior::Dropout(Dropout { rate, floor, dropped })))
            }
        }
    }
}

impl Posterior {
    /// The predictive variance of each output, for each row of `x`.
    pub fn variances(&self, network: &Network, x: View) -> Matrix {
        match self {
            Self::Fisher(fisher) => fisher.network_variances(network, x),
            Self::Bagging => samples::variances(network, None, x),
            Self::Dropout(dropout) => samples::variances(network, Some(dropout), x),
        }
    }

    /// F such that F·Fᵀ is one output's covariance between the rows of `x`, without the [`floor`](Self::floor).
    pub fn factor(&self, network: &Network, x: View, output: usize) -> Matrix {
        match self {
            Self::Fisher(fisher) => fisher.network_factor(network, x, output),
            Self::Bagging => samples::factor(network, None, x, output),
            Self::Dropout(dropout) => samples::factor(network, Some(dropout), x, output),
        }
    }

    /// The part of every variance that is independent from row to row: dropout's inverse precision.
    pub fn floor(&self) -> f64 {
        if let Self::Dropout(dropout) = self { dropout.floor } else { 0.0 }
    }
}
