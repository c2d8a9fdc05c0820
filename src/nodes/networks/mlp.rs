//! The network learner, and the ways to train it.

use crate::learn::Learner;
use crate::learn::network::{Activation, Descent, Mlp, Rule, SecondOrder, Training};
use crate::nodes::prelude::*;

impl Object for Training {
    const NAME: &'static str = "training";

    fn summary(&self) -> String {
        self.to_string()
    }
}

object! {
    /// A way to train a network.
    Training, cached;
}

impl FromValue for Activation {
    const TYPE: Type = Type::Text;

    fn from_value(value: &Value) -> Result<Self> {
        Self::named(&value.cast::<String>()?)
    }
}

/// A neural network: dense hidden layers and a linear output layer.
///
/// `fit` scales each feature and target to ±1, and starts from Glorot's weights.
#[apply(node!)]
#[runs(Folded)]
#[example("report learner = mlp(hidden: [16, 16], activation: \"silu\", training: adam(steps: 500))")]
fn mlp(
    _: &mut Call,
    /// The width of each hidden layer, or of the only one; [10, 10] if left out.
    hidden: Option<Widths>,
    /// "tanh", "relu", "sigmoid" or "silu".
    #[default("tanh")]
    activation: Activation,
    /// By default `levenberg_marquardt()` up to 1,000 parameters, and `adam()` beyond or with dropout.
    training: Option<Arc<Training>>,
    /// Whether a linear map of the features is added to the output. It starts as the least-squares fit, so the hidden
    /// layers learn only what is not linear.
    #[default(false)]
    bypass: bool,
) -> Result<Learner> {
    let hidden = hidden.map_or(Mlp::default().hidden, |widths| widths.0);
    let mlp = Mlp { hidden, activation, bypass, training: training.as_deref().copied() };
    // What is too large for one feature and one target is too large for any data.
    mlp.architecture(1, 1).map(|_| Learner::Mlp(mlp))
}

/// A network of one tanh layer beside a linear bypass, with as many units as the data asks for.
///
/// Units are picked from a random pool while they explain the errors, and dropped when they no longer do, so a linear
/// plant gets none. Levenberg–Marquardt trains it, with a ridge on each weight that the evidence sets. It scales its
/// features by itself. `fisher()` is then calibrated on held-out stretches of the log.
#[apply(node!)]
#[runs(Folded)]
#[example("report learner = growing()")]
fn growing(_: &mut Call) -> Result<Learner> {
    Ok(Learner::Growing)
}

/// Trains by stochastic gradient descent with momentum.
///
/// Each batch is drawn afresh, and the rate falls along a cosine to a hundredth of its first value.
#[apply(node!)]
#[runs(Folded)]
#[example("report training = sgd(steps: 5000, batch: 32, rate: 0.05)")]
fn sgd(
    _: &mut Call,
    /// How many steps to take.
    #[default(2000)]
    steps: usize,
    /// The rows in a step.
    #[default(64)]
    batch: usize,
    /// The first learning rate.
    #[default(0.01)]
    rate: f64,
    /// The share of the last step that is added to the next; 0 for plain descent.
    #[default(0.9)]
    momentum: f64,
    /// Each step shrinks the weights by this times the rate.
    #[default(0)]
    weight_decay: f64,
) -> Result<Training> {
    descent(Descent { rule: Rule::Sgd { momentum }, steps, batch, rate, weight_decay })
}

/// Trains by Adam.
///
/// Each batch is drawn afresh, and the rate falls along a cosine to a hundredth of its first value. The moments
/// decay by 0.9 and 0.999, and start afresh in each `fit`.
#[apply(node!)]
#[runs(Folded)]
#[example("report training = adam(steps: 2000, batch: 64, rate: 0.01)")]
fn adam(
    _: &mut Call,
    /// How many steps to take.
    #[default(2000)]
    steps: usize,
    /// The rows in a step.
    #[default(64)]
    batch: usize,
    /// The first learning rate.
    #[default(0.01)]
    rate: f64,
    /// Each step shrinks the weights by this times the rate, as in AdamW.
    #[default(0)]
    weight_decay: f64,
) -> Result<Training> {
    descent(Descent { rule: Rule::Adam, steps, batch, rate, weight_decay })
}

/// Trains by Levenberg–Marquardt, which fits a small network far more closely than Adam does.
///
/// Each iteration forms JᵀJ, so its cost grows with the square of the parameters; it takes at most 4,000. `fisher()`
/// reuses the last matrix.
#[apply(node!)]
#[runs(Folded)]
#[example("report training = levenberg_marquardt(iterations: 30, ridge: 1e-8)")]
fn levenberg_marquardt(
    _: &mut Call,
    /// The most steps to take.
    #[default(100)]
    iterations: usize,
    /// The weight of the parameters' squares beside the mean squared error; chosen from the data, by MacKay's evidence,
    /// if left out.
    ridge: Option<f64>,
    /// The most rows to train on, evenly spaced.
    #[default(20000)]
    rows: usize,
) -> Result<Training> {
    let settings = SecondOrder { iterations, ridge, rows };
    settings.check().map(|()| Training::SecondOrder(settings))
}

fn descent(settings: Descent) -> Result<Training> {
    settings.check().map(|()| Training::Descent(settings))
}

struct Widths(Vec<usize>);

impl FromValue for Widths {
    const TYPE: Type = Type::OneOf(&[Type::Number, Type::List(&Type::Number)]);

    fn from_value(value: &Value) -> Result<Self> {
        match value {
            Value::Number(_) => Ok(Self(vec![value.cast()?])),
            Value::List(_) => value.cast().map(Self),
            _ => Err(Self::TYPE.mismatch(value.describe())),
        }
    }
}
