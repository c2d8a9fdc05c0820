//! The three ways to estimate a model's uncertainty.

use crate::learn::estimator::Estimator;
use crate::nodes::prelude::*;

impl Object for Estimator {
    const NAME: &'static str = "estimator";

    fn summary(&self) -> String {
        match *self {
            Self::Fisher { .. } => "Fisher information".into(),
            Self::Bagging { members, control } => format!("bagging: {members} members, {control} in control"),
            Self::Dropout { rate, passes, .. } => {
                format!("dropout: {passes} passes at a rate of {}", words::number(rate))
            }
        }
    }
}

object! {
    /// A way to estimate a model's uncertainty.
    Estimator, cached;
}

fn checked(estimator: Estimator) -> Result<Estimator> {
    estimator.check().map(|()| estimator)
}

/// Uncertainty from the Fisher information (Zhou & Schoellig, eq. 5).
///
/// The variance is S²·gᵀ(JᵀJ + damping·I)⁻¹g, where g is the prediction's gradient by the parameters, J holds that
/// gradient for each training row, and S² is half the mean squared residual. For a network of more than 2,000
/// parameters it covers the output layer only.
#[apply(node!)]
#[runs(Folded)]
#[example("report estimator = fisher(damping: 0.001)")]
fn fisher(
    _: &mut Call,
    /// In scaled units; S² + 1e-14·tr(JᵀJ) if left out.
    damping: Option<f64>,
) -> Result<Estimator> {
    checked(Estimator::Fisher { damping })
}

/// Uncertainty from the spread of a committee.
///
/// Networks differ in their first weights and their batches. Linear and polynomial members are fitted to stretches of
/// the log that are drawn with replacement.
#[apply(node!)]
#[runs(Folded)]
#[example("report estimator = bagging(members: 10, control: 3)")]
fn bagging(
    _: &mut Call,
    /// How many members give the variance.
    #[default(20)]
    members: usize,
    /// How many of the first networks give the prediction, as their mean; 5, or all of fewer, if left out.
    control: Option<usize>,
) -> Result<Estimator> {
    checked(Estimator::Bagging { members, control: control.unwrap_or(members.min(5)) })
}

/// Uncertainty from dropping a network's hidden units at random (Zhou & Schoellig, eq. 6).
///
/// The network is trained with dropout. The variance is that of the passes plus 1/τ, with the precision
/// τ = (1 − rate)·length_scale² / (2·rows·weight_decay). With no weight decay in the training, that term is zero.
#[apply(node!)]
#[runs(Folded)]
#[example("report estimator = dropout(rate: 0.1, passes: 100)")]
fn dropout(
    _: &mut Call,
    /// The share of hidden units that is dropped.
    #[default(0.05)]
    rate: f64,
    /// How many passes give the variance.
    #[default(300)]
    passes: usize,
    /// The prior's length scale, in scaled units.
    #[default(1)]
    length_scale: f64,
) -> Result<Estimator> {
    checked(Estimator::Dropout { rate, passes, length_scale })
}
