//! Feedforward networks and their training. Inputs and targets are already scaled to about ±1.

mod activation;
mod architecture;
mod batches;
mod committee;
mod descent;
mod evaluator;
mod module;
mod normal_equations;
mod pass;
mod training;

pub use activation::Activation;
pub use architecture::{Architecture, Layer};
pub use committee::Network;
pub use descent::{Descent, Rule};
pub use evaluator::Evaluator;
pub(crate) use normal_equations::{Regression, balance};
pub(crate) use pass::{Pass, multiply};
pub use training::{Mlp, Plan, SecondOrder, Trained, Training};

/// The error for a setting of training, or of an estimator, that is out of its range.
pub(super) fn refuse(name: &'static str, need: &str) -> crate::Result<()> {
    Err(crate::Error::invalid(format!("`{name}` must be {need}")).hint("leave it out for the default").argument(name))
}
