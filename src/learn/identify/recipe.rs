//! One candidate of the search: the arguments of a call of `fit`.

use std::fmt;

use super::SETTINGS;
use crate::Result;
use crate::data::Log;
use crate::learn::estimator::Estimator;
use crate::learn::network::{Mlp, SecondOrder, Training};
use crate::learn::{FitOptions, Horizon, Learner, Model, Narx, Regression, fit};
use crate::math::Stream;

/// A structure, a learner and a horizon.
#[derive(Debug, Clone, PartialEq)]
pub struct Recipe {
    pub(super) narx: Narx,
    pub(super) family: Family,
    pub(super) horizon: Horizon,
}

/// The learners that are searched.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Family {
    Linear,
    Polynomial {
        degree: usize,
        terms: Option<usize>,
    },
    /// The mean of `members` networks, each with one hidden layer and a bypass.
    Network {
        units: usize,
        members: usize,
    },
}

impl Recipe {
    /// The name of the random stream that its call of `fit` draws from.
    pub const STREAM: &str = "identify";

    pub(super) fn fit(&self, log: &Log, stream: Stream) -> Result<Model> {
        let (learner, estimator) = match self.family {
            Family::Linear => (Learner::Regression(Regression::LINEAR), None),
            Family::Polynomial { degree, terms } => {
                (Learner::Regression(Regression { degree, terms, ..Regression::LINEAR }), None)
            }
            Family::Network { units, members } => {
                let training = Some(Training::SecondOrder(SETTINGS.first_fit));
                let mlp = Mlp { hidden: vec![units], bypass: true, training, ..Mlp::default() };
                (Learner::Mlp(mlp), (members > 1).then_some(Estimator::Bagging { members, control: members }))
            }
        };
        let options = FitOptions { estimator, horizon: Some(self.horizon), ..FitOptions::default() };
        fit(log, &self.narx.layout()?.into(), &learner, &options, stream)
    }

    pub(super) fn features(&self) -> usize {
        self.narx.layout().map_or(0, |layout| layout.features.names.len())
    }

    /// The numbers that one member fits.
    pub(super) fn parameters(&self) -> f64 {
        let (features, outputs) = (self.features() as f64, self.narx.outputs.len() as f64);
        match self.family {
            Family::Linear => outputs * (features + 1.0),
            Family::Polynomial { terms: Some(terms), .. } => outputs * (terms as f64 + 1.0),
            Family::Polynomial { degree, terms: None } => outputs * Regression::candidates(self.features(), degree),
            Family::Network { units, .. } => (outputs + units as f64) * (features + 1.0) + units as f64 * outputs,
        }
    }

    /// How many ways it has to fit by chance. Averaging members takes from them.
    pub(super) fn degrees_of_freedom(&self) -> f64 {
        match self.family {
            Family::Network { members, .. } => self.parameters() / members as f64,
            _ => self.parameters(),
        }
    }

    /// What is judged in its place.
    pub(super) fn on_trial(&self) -> Self {
        self.with(|trial| {
            if let Family::Network { members, .. } = &mut trial.family {
                *members = SETTINGS.judged_members.min(*members);
            }
        })
    }

    pub(super) fn with(&self, change: impl FnOnce(&mut Self)) -> Self {
        let mut changed = self.clone();
        change(&mut changed);
        changed
    }
}

/// The call of `fit` that gives the same model.
impl fmt::Display for Recipe {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "fit(log, {}, ", self.narx)?;
        match self.family {
            Family::Linear => write!(out, "linear()")?,
            Family::Polynomial { degree, terms: None } => write!(out, "polynomial(degree: {degree})")?,
            Family::Polynomial { degree, terms: Some(terms) } => {
                write!(out, "polynomial(degree: {degree}, terms: {terms})")?;
            }
            Family::Network { units, members } => {
                let SecondOrder { iterations, rows, .. } = SETTINGS.first_fit;
                let training = format!("levenberg_marquardt(iterations: {iterations}, rows: {rows})");
                write!(out, "mlp(hidden: [{units}], bypass: true, training: {training}), stream: {:?}", Self::STREAM)?;
                if members > 1 {
                    write!(out, ", estimator: bagging(members: {members}, control: {members})")?;
                }
            }
        }
        match self.horizon {
            Horizon::Steps(1) => write!(out, ")"),
            Horizon::Steps(steps) => write!(out, ", horizon: {steps})"),
            Horizon::Free => write!(out, ", horizon: \"free\")"),
        }
    }
}

/// The call of `narx` that gives the same structure. Numbers are written in full, so that it gives the same bits.
impl fmt::Display for Narx {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quoted = |name: &String| format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\""));
        let names = |names: &[String]| format!("[{}]", names.iter().map(quoted).collect::<Vec<_>>().join(", "));
        let bounded = self.outputs.iter().zip(&self.saturation);
        let bounds = bounded.map(|(name, ends)| format!("{}: {:?}", quoted(name), [ends.low, ends.high]));
        let (inputs, outputs) = (names(&self.inputs), names(&self.outputs));
        write!(out, "narx(inputs: {inputs}, outputs: {outputs}, nu: {}, ny: {}", self.nu, self.ny)?;
        let options = [
            ("delay", self.delay != 1, self.delay.to_string()),
            ("differences", self.differences > 0, self.differences.to_string()),
            ("integrating", !self.integrating.is_empty(), names(&self.integrating)),
            ("angles", !self.angles.is_empty(), names(&self.angles)),
            ("friction", !self.friction.is_empty(), format!("{:?}", self.friction)),
            ("memory", !self.memory.is_empty(), format!("{:?}", self.memory)),
            ("saturation", !self.saturation.is_empty(), format!("{{{}}}", bounds.collect::<Vec<_>>().join(", "))),
        ];
        for (name, _, value) in options.iter().filter(|(_, is_set, _)| *is_set) {
            write!(out, ", {name}: {value}")?;
        }
        write!(out, ")")
    }
}
