//! The network learner: its settings, the starting weights, and the choice of a method.

use std::fmt;

use candle_core::{DType, Device, Tensor};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::architecture::PARAMETERS;
use super::descent::Run;
use super::{Activation, Architecture, Descent, Network, Regression, Rule, refuse};
use crate::caps::Cap;
use crate::math::{Linearization, Marquardt, Matrix, Prior, Regularized, Stream, View, least_squares};
use crate::{Error, Result, words};

const SECOND_ORDER: Cap = Cap {
    what: "parameters for Levenberg–Marquardt",
    most: 4000,
    remedy: "its matrix grows with their square; use narrower layers, or `training: adam()`",
};
inventory::submit!(SECOND_ORDER);
const TABLE: Cap =
    Cap { what: "numbers to train a network on", most: 200_000_000, remedy: "`resample` or `slice` the log" };
inventory::submit!(TABLE);
const ITERATIONS: Cap = Cap { what: "Levenberg–Marquardt iterations", most: 1_000_000, remedy: "take fewer" };
inventory::submit!(ITERATIONS);

/// The most parameters for which Levenberg–Marquardt is the default. Beyond, Adam is faster to the same error.
const SMALL: usize = 1000;

/// A multilayer perceptron and the way to train it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Mlp {
    /// The width of each hidden layer.
    pub hidden: Vec<usize>,
    /// The hidden units' function.
    pub activation: Activation,
    /// Whether a linear map of the inputs is added to the outputs. It starts as the least-squares fit.
    pub bypass: bool,
    /// By default, Levenberg–Marquardt up to 1,000 parameters and Adam beyond.
    pub training: Option<Training>,
}

/// A way to train.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Training {
    /// SGD or Adam, in `f32`.
    Descent(Descent),
    /// Levenberg–Marquardt, in `f64`.
    SecondOrder(SecondOrder),
}

/// The settings of Levenberg–Marquardt training.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct SecondOrder {
    /// The most steps to take.
    pub iterations: usize,
    /// The weight of the parameters' squares beside the mean squared error. By default the evidence chooses it.
    pub ridge: Option<f64>,
    /// The most rows to use, evenly spaced.
    pub rows: usize,
}

/// What to train, beyond the learner's own settings.
#[derive(Debug, Clone, Copy)]
pub struct Plan<'a> {
    /// How many members. They differ in their first weights and their batches.
    pub members: usize,
    /// How many of them give the prediction.
    pub control: usize,
    /// The share of hidden units that is dropped in each row.
    pub dropout: f64,
    /// The network whose weights to go on from. Members that it lacks start afresh.
    pub from: Option<&'a Network>,
    /// The source of the first weights and the batches.
    pub stream: Stream,
}

/// The result of training.
#[derive(Debug, Clone)]
pub struct Trained {
    /// The network.
    pub network: Network,
    /// The method that was used.
    pub training: Training,
    /// The first member's normal equations on all the rows, where training has them already.
    pub normal_equations: Option<Linearization>,
    /// What the user should know.
    pub notes: Vec<String>,
}

impl Default for Mlp {
    fn default() -> Self {
        Self { hidden: vec![10, 10], activation: Activation::Tanh, bypass: false, training: None }
    }
}

impl Default for SecondOrder {
    fn default() -> Self {
        Self { iterations: 100, ridge: None, rows: 20_000 }
    }
}

impl fmt::Display for Mlp {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bypass = if self.bypass { " and a linear bypass" } else { "" };
        write!(out, "{} network with the hidden layers {:?}{bypass}", self.activation.name(), self.hidden)?;
        self.training.map_or(Ok(()), |training| write!(out, ", by {training}"))
    }
}

impl fmt::Display for Training {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Descent(Descent { rule, steps, batch, rate, .. }) => {
                let name = if rule == Rule::Adam { "Adam" } else { "SGD" };
                let (steps, rows) = (words::count(steps, "step"), words::count(batch, "row"));
                write!(out, "{name}: {steps} of {rows} from a rate of {}", words::number(rate))
            }
            Self::SecondOrder(SecondOrder { iterations, .. }) => {
                write!(out, "Levenberg–Marquardt: at most {}", words::count(iterations, "iteration"))
            }
        }
    }
}

impl Plan<'_> {
    /// One fresh member.
    pub fn single(stream: Stream) -> Self {
        Self { members: 1, control: 1, dropout: 0.0, from: None, stream }
    }
}

impl Mlp {
    /// The network's sizes on data of these widths.
    pub fn architecture(&self, inputs: usize, outputs: usize) -> Result<Architecture> {
        let (hidden, activation, bypass) = (self.hidden.clone(), self.activation, self.bypass);
        let architecture = Architecture { inputs, hidden, outputs, activation, bypass };
        architecture.check().map(|()| architecture)
    }

    /// Trains on rows of inputs and targets.
    pub fn train(&self, x: View, y: View, plan: Plan) -> Result<Trained> {
        assert_eq!(x.nrows(), y.nrows());
        let architecture = self.architecture(x.ncols(), y.ncols())?;
        PARAMETERS.check(architecture.parameters() as f64 * plan.members as f64)?;
        TABLE.check((x.nrows() * (x.ncols() + y.ncols())) as f64)?;
        if x.nrows() == 0 || !x.is_all_finite() || !y.is_all_finite() {
            return Err(Error::failed("a network needs at least one row to train on, of finite numbers")
                .hint("give a log that is longer than the structure's lags"));
        }
        let mut notes = Vec::new();
        let training = match self.training {
            Some(Training::SecondOrder(_)) if plan.dropout > 0.0 => {
                notes.push("dropout needs stochastic training, so `adam()` replaces Levenberg–Marquardt".into());
                Training::Descent(Descent::default())
            }
            Some(training) => training,
            None if plan.dropout > 0.0 || architecture.parameters() > SMALL => Training::Descent(Descent::default()),
            None => Training::SecondOrder(SecondOrder::default()),
        };
        let starts = starts(&architecture, x, y, plan)?;
        let (members, normal_equations) = match training {
            Training::Descent(descent) => {
                descent.check()?;
                let members = Tensor::new(starts, &Device::Cpu)?.to_dtype(DType::F32)?;
                let stream = plan.stream.child("batches");
                members.inplace_op1(&Run::new(descent, &architecture, x, y, plan.dropout, stream))?;
                (members, None)
            }
            Training::SecondOrder(settings) => settings.train(&architecture, x, y, starts)?,
        };
        // Scaled data needs no weight near this size.
        let weights = members.to_dtype(DType::F64)?.flatten_all()?.to_vec1::<f64>()?;
        if !weights.iter().all(|weight| weight.abs() < 1e12) {
            return Err(Error::failed("training diverged").hint("lower the `rate`, or use `levenberg_marquardt()`"));
        }
        Ok(Trained {
            network: Network::from_tensor(architecture, members, plan.control)?,
            training,
            normal_equations,
            notes,
        })
    }
}

/// Each member's first parameters. With a bypass a fresh member is the best linear model, and its hidden layers have
/// only the rest to learn.
fn starts(architecture: &Architecture, x: View, y: View, plan: Plan) -> Result<Vec<Vec<f64>>> {
    if let Some(other) = plan.from.map(Network::architecture).filter(|&other| other != architecture) {
        return Err(Error::invalid(format!("training cannot go on from a {other} to a {architecture}"))
            .hint("use the same structure and `mlp` settings, or leave `from:` out")
            .argument("from"));
    }
    let kept =
        plan.from.iter().flat_map(|from| (0..from.members().min(plan.members)).map(|member| from.member(member)));
    let mut starts: Vec<Vec<f64>> = kept.collect();
    let fresh = starts.len();
    starts.extend((fresh..plan.members).map(|member| architecture.initial(plan.stream.index(member as u64))));
    if let Some(bypass) = architecture.bypass_layer().filter(|_| fresh < plan.members) {
        let affine = Matrix::from_fn(x.nrows(), x.ncols() + 1, |i, j| if j < x.ncols() { x[(i, j)] } else { 1.0 });
        let linear = least_squares(affine.as_ref(), y, 1e-9 * x.nrows() as f64)?.coefficients;
        let last = architecture.output_layer();
        for start in &mut starts[fresh..] {
            start[last.range()].fill(0.0);
            for output in 0..y.ncols() {
                (0..x.ncols()).for_each(|input| start[bypass.weight(output, input)] = linear[(input, output)]);
                start[last.bias(output)] = linear[(x.ncols(), output)];
            }
        }
    }
    Ok(starts)
}

impl SecondOrder {
    /// Refuses settings that cannot train.
    pub fn check(&self) -> Result<()> {
        ITERATIONS.check(self.iterations as f64).map_err(|error| error.argument("iterations"))?;
        match *self {
            Self { iterations: 0, .. } => refuse("iterations", "at least 1"),
            Self { rows: 0, .. } => refuse("rows", "at least 1"),
            Self { ridge: Some(ridge), .. } if !(0.0..1e100).contains(&ridge) => {
                refuse("ridge", "0 or more, and finite")
            }
            _ => Ok(()),
        }
    }

    fn train(
        &self,
        architecture: &Architecture,
        x: View,
        y: View,
        starts: Vec<Vec<f64>>,
    ) -> Result<(Tensor, Option<Linearization>)> {
        self.check()?;
        SECOND_ORDER.check(architecture.parameters() as f64)?;
        let (all, rows) = (x.nrows(), x.nrows().min(self.rows));
        let spread = |data: View| Matrix::from_fn(rows, data.ncols(), |i, j| data[(i * all / rows, j)]);
        let (x, y) = (spread(x), spread(y));

        let residuals = (rows * y.ncols()) as f64;
        let (ridge, pace) = self.ridge.map_or((1e-6, 3.0), |ridge| (ridge, 1.0));
        let prior = Prior::new(architecture.groups(), vec![ridge * residuals; 2], residuals, pace);

        let method = Marquardt { iterations: self.iterations, tolerance: 1e-7, damping: 1e-3, scaled: false };
        let fit = |(member, start)| {
            let mut problem = Regression::new(architecture, x.as_ref(), y.as_ref());
            let Regularized { minimum, .. } = method.minimize_under(prior.clone(), &mut problem, start)?;
            Ok((minimum.parameters, (member == 0 && rows == all).then_some(minimum.linearization)))
        };
        let fits: Vec<_> = starts.into_par_iter().enumerate().map(fit).collect::<Result<_>>()?;
        let (members, normal_equations): (Vec<Vec<f64>>, Vec<_>) = fits.into_iter().unzip();
        Ok((Tensor::new(members, &Device::Cpu)?, normal_equations.into_iter().flatten().next()))
    }
}
